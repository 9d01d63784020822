"""The wordings of a criterion, and the metric that each one's labels give.

Labels that were given under other words meant something else, so they are not pooled. The wording
that is labelled first keeps `human.NAME`, and the next becomes `human.NAME_2`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ragjury._core.workspace import Workspace
from ragjury._features.review.queues import queue_named
from ragjury._records.names import numbered
from ragjury._records.review import labelled_metric
from ragjury._records.rubric import Criterion, Measure, Rubric
from ragjury._records.run import RunInfo
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, labels, queues


@dataclass(frozen=True)
class Wording:
    """A criterion as one version of a rubric words it, and the names of its labels' metrics."""

    criterion: Criterion
    rubric: str
    version: int
    # One name, or for categories one per option.
    metrics: list[str]
    # Whether the runs or the queue in question have labels under this wording.
    is_in_view: bool


@dataclass(frozen=True)
class RewordedCriterion:
    """A criterion's name that has been labelled under several wordings, the first one first."""

    name: str
    wordings: list[Wording]


@dataclass(frozen=True)
class Renaming:
    """A criterion whose labels would not join those of the metric that has its name."""

    criterion: str
    taken_metric: str
    new_metric: str
    # Whether the other wording has labels. If not, the one that is labelled first keeps the name.
    is_certain: bool


def reworded_in_runs(workspace: Workspace, runs: Iterable[RunInfo]) -> list[RewordedCriterion]:
    """The criteria with several wordings, of which these runs have labels under at least one."""
    with workspace.read() as tx:
        # Every page of results asks, and most stores have no name that ends in a number.
        if not any(name[-1].isdigit() for name in judgments.measure_names(tx).values()):
            return []
        run_ids = {run.id for run in runs} & labels.labelled_runs(tx)
        rated = [metric for run_id in run_ids for metric in labels.list_metrics(tx, run_id)]
        by_models = all(metric.by_models for metric in rated)
        reworded = _reworded(tx, {metric.fingerprint for metric in rated}, by_models=by_models)
    return _in_view(reworded)


def reworded_in_queue(
    workspace: Workspace, name: str, *, by_models: bool
) -> list[RewordedCriterion]:
    """The criteria of a queue that have also been labelled under another wording."""
    with workspace.read() as tx:
        queue = queue_named(tx, name)
        criteria = queue.rubric.criteria if queue.mode == "answers" else ()
        keys = {measure.key for criterion in criteria for measure in criterion.measures}
        return _in_view(_reworded(tx, keys, by_models=by_models))


def _in_view(reworded: list[RewordedCriterion]) -> list[RewordedCriterion]:
    return [each for each in reworded if any(wording.is_in_view for wording in each.wordings)]


def _reworded(
    tx: Transaction, keys_in_view: Collection[str], *, by_models: bool
) -> list[RewordedCriterion]:
    names_by_key = judgments.measure_names(tx)
    # By the key of its first measure: a labelled wording, and the first rubric version that has it.
    sources: dict[str, tuple[Criterion, str, int]] = {}
    for rubric_name, versions in queues.rubric_versions(tx).items():
        for version, rubric in enumerate(versions, 1):
            for criterion in rubric.criteria:
                for measure in criterion.measures[:1]:
                    sources.setdefault(measure.key, (criterion, rubric_name, version))

    by_name: dict[str, list[Wording]] = defaultdict(list)
    with_suffix = set()
    for key in filter(sources.__contains__, names_by_key):
        criterion, rubric_name, version = sources[key]
        stored = {measure: names_by_key[measure.key] for measure in criterion.measures}
        metrics = [_metric_name(measure, name, by_models) for measure, name in stored.items()]
        wording = Wording(criterion, rubric_name, version, metrics, key in keys_in_view)
        by_name[criterion.name].append(wording)
        if any(measure.metric.name != name for measure, name in stored.items()):
            with_suffix.add(criterion.name)
    return [
        RewordedCriterion(name, wordings)
        for name, wordings in by_name.items()
        if name in with_suffix and len(wordings) > 1
    ]


def _metric_name(measure: Measure, stored_name: str, by_models: bool = False) -> str:
    return labelled_metric(replace(measure.metric, name=stored_name), by_models=by_models).name


def foresee_renamings(workspace: Workspace, rubric: Rubric) -> list[Renaming]:
    """The criteria of a rubric whose labels would become a metric with a number in its name."""
    with workspace.read() as tx:
        names_by_key = judgments.measure_names(tx)
        queued = [
            measure
            for queue in queues.list_queues(tx)
            if queue.mode == "answers"
            for criterion in queue.rubric.criteria
            for measure in criterion.measures
        ]
    labelled_names = set(names_by_key.values())
    renamings: dict[str, Renaming] = {}
    for criterion in rubric.criteria:
        for measure in criterion.measures:
            name = measure.metric.name
            is_labelled = name in labelled_names
            is_queued = any(
                other.metric.name == name and other.key != measure.key for other in queued
            )
            if measure.key in names_by_key or not (is_labelled or is_queued):
                continue
            free_name = next(n for n in numbered(name, "_") if n not in {name, *labelled_names})
            taken, new = _metric_name(measure, name), _metric_name(measure, free_name)
            renamings.setdefault(criterion.name, Renaming(criterion.name, taken, new, is_labelled))
    return list(renamings.values())
