"""A run's numbers: overall, by slice, and case by case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.results.grouping import load_grouping
from ragjury._features.results.score_vector import load_score_vector
from ragjury._formatting import format_list, short_repr
from ragjury._readers.table import plain_name
from ragjury._records.case import CONVERSATION, is_read_as_field
from ragjury._records.job import JobKind
from ragjury._records.llm import Usage
from ragjury._records.metric import STAGES, Aggregate
from ragjury._records.run import UNTAGGED, Result, RunInfo, RunMetric
from ragjury._statistics.intervals import Values
from ragjury._store import datasets, jobs, runs, scores
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction
from ragjury._store.review import labels

_MAX_SUBGROUPS = 12
# These tell apart the attempts at one case, and no kinds of cases.
_OF_ATTEMPTS = ("repeat", "tool_calls")


@dataclass(frozen=True)
class Slice:
    """The cases that share one value of a tag: their number, and each metric over them."""

    cases: int
    metrics: dict[str, Aggregate]
    # `cases` counts rows. This counts each case once, however often it was repeated.
    distinct_cases: int


@dataclass(frozen=True)
class JudgeErrors:
    """The commonest reason for a judged metric's errors, and the number of cases that have it."""

    metric: str
    reason: str
    cases: int


def run_metrics(tx: Transaction, run: RunInfo) -> list[RunMetric]:
    """The run's metrics by stage: those of people's labels and the computed ones."""
    return _by_stage(labels.list_metrics(tx, run.id) + scores.list_metrics(tx, run.id))


def _by_stage(metrics: Iterable[RunMetric]) -> list[RunMetric]:
    return sorted(metrics, key=lambda metric: STAGES.index(metric.metric.stage))


def load_results(workspace: Workspace, run: RunInfo) -> dict[str, Result]:
    """Every metric of the run with its aggregate, by name."""
    with workspace.read() as tx:
        return results_of(tx, run, run_metrics(tx, run))


def results_by_run(tx: Transaction, many: Sequence[RunInfo]) -> dict[str, dict[str, Result]]:
    """What `load_results` gives for each of many runs, by the run's name, in a few queries."""
    computed = scores.metrics_by_run(tx, [run.id for run in many])
    labelled = labels.labelled_runs(tx)
    results = {}
    for run in many:
        rated = labels.list_metrics(tx, run.id) if run.id in labelled else []
        results[run.name] = results_of(tx, run, _by_stage(rated + computed[run.id]))
    return results


def results_of(tx: Transaction, run: RunInfo, metrics: Iterable[RunMetric]) -> dict[str, Result]:
    """Some of the run's metrics with their aggregates, by name."""
    results = {}
    for metric in metrics:
        aggregate = metric.aggregate
        if aggregate is None or metric.is_aggregate_outdated:
            aggregate = load_score_vector(tx, run, metric).aggregate()
        is_partly_labelled = metric.from_labels and aggregate.skipped > 0
        is_picked = is_partly_labelled and labels.has_non_random_labels(tx, run.id, metric)
        results[metric.name] = Result(metric, aggregate, rests_on_picked_cases=is_picked)
    return results


def judge_errors(workspace: Workspace, run: RunInfo) -> list[JudgeErrors]:
    """Find the commonest cause of errors for each judged metric that has any."""
    errors = []
    with workspace.read() as tx:
        for metric in scores.list_metrics(tx, run.id):
            if metric.judge and (metric.aggregate is None or metric.aggregate.errors):
                reason, cases = scores.commonest_reason(tx, metric.id, "error")
                if cases:
                    errors.append(JudgeErrors(metric.name, reason, cases))
    return errors


def judge_usage(workspace: Workspace, run: RunInfo) -> Usage:
    """The calls, tokens and cost that judging the run has taken."""
    with workspace.read() as tx:
        scoring_jobs = jobs.list_jobs(tx, run_id=run.id, kind=JobKind.SCORE)
    return sum((job.usage for job in scoring_jobs), Usage())


def metric_values(workspace: Workspace, run: RunInfo, metric: RunMetric) -> Values:
    """A metric's values, on the cases that have one."""
    with workspace.read() as tx:
        return load_score_vector(tx, run, metric).numbers


def tag_value_counts(workspace: Workspace, run: RunInfo) -> dict[str, int]:
    """By tag, the number of distinct values that it takes."""
    with workspace.read() as tx:
        return runs.tags(tx, run.id)


def common_tags(workspace: Workspace, run: RunInfo) -> dict[str, int]:
    """The `tag_value_counts` of the tags to offer. Among very many, the rare ones are left out."""
    with workspace.read() as tx:
        return runs.common_tags(tx, run)


def tag_named(name: str, known: Sequence[str]) -> str:
    """Find the tag that a user means, whatever its letter case."""
    if name in known:
        return name
    for tag in known:
        if plain_name(tag) == plain_name(name):
            return tag
    if not known:
        raise InputError(f"Cannot slice by {short_repr(name)}: these cases have no tags.")
    raise not_found_error("tag", name, known, f"The tags are {format_list(known, 20)}.")


def slice_members(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    """By each value of the tag, its output ids, the largest slice first.

    Cases without the tag come last, so that none drops out unseen.
    """
    members = runs.slice_outputs(tx, run, tag)
    if not members:
        members = runs.slice_outputs(tx, run, tag_named(tag, list(runs.tags(tx, run.id))))
    tagged = [ids for value, ids in members.items() if value != UNTAGGED]
    untagged = runs.output_array(tx, run)
    if tagged:
        untagged = untagged[~np.isin(untagged, np.concatenate(tagged))]
    if len(untagged):
        members[UNTAGGED] = untagged
    return members


def load_slices(
    workspace: Workspace, run: RunInfo, tag: str, metrics: Sequence[RunMetric]
) -> dict[str, Slice]:
    """Aggregate the metrics over each value of the tag."""
    return _slices_by_tag(workspace, run, [tag], metrics)[tag]


def _slices_by_tag(
    workspace: Workspace, run: RunInfo, tags: Iterable[str], metrics: Sequence[RunMetric]
) -> dict[str, dict[str, Slice]]:
    with workspace.read() as tx:
        members = {tag: slice_members(tx, run, tag) for tag in tags}
        grouping = load_grouping(tx, run)
        slices = {
            tag: {
                value: Slice(len(ids), {}, grouping.count_cases(ids) if grouping else len(ids))
                for value, ids in by_value.items()
            }
            for tag, by_value in members.items()
        }
        for metric in metrics:
            vector = load_score_vector(tx, run, metric)
            for tag, by_value in members.items():
                aggregates = vector.aggregates(list(by_value.values()))
                for part, aggregate in zip(slices[tag].values(), aggregates, strict=True):
                    part.metrics[metric.name] = aggregate
    return slices


def subgroup_tags(workspace: Workspace, run: RunInfo) -> list[str]:
    """The tags that divide the run into few enough subgroups to show them all.

    One that has a value for each case, or that repeats a score or a label, is left out.
    """
    return [
        tag
        for tag, count in common_tags(workspace, run).items()
        if 1 < count <= _MAX_SUBGROUPS and count < run.distinct_cases
        if not is_read_as_field(tag, run.columns)
        if tag != CONVERSATION and not (tag in _OF_ATTEMPTS and run.later_repeats)
    ]


def load_subgroups(
    workspace: Workspace, run: RunInfo, tags: Iterable[str], results: Sequence[Result]
) -> dict[str, dict[str, Slice]]:
    """By tag and then by its value, the aggregates of these results' metrics."""
    return _slices_by_tag(workspace, run, tags, [result.source for result in results])


def against_whole_run(in_slice: Aggregate, whole_run: Result) -> Literal["better", "worse"] | None:
    """How a subgroup stands on a metric, if its interval excludes the value of the whole run."""
    overall = whole_run.aggregate.value
    if overall is None or in_slice.low is None or in_slice.high is None:
        return None
    if in_slice.low <= overall <= in_slice.high:
        return None
    is_higher = in_slice.low > overall
    return "better" if is_higher == whole_run.metric.higher_is_better else "worse"


def results_revision(workspace: Workspace, run: RunInfo) -> str:
    """A key for caches, which changes whenever any of the run's numbers or settings may have."""
    return results_revisions(workspace, [run])[run.name]


def results_revisions(workspace: Workspace, many: Sequence[RunInfo]) -> dict[str, str]:
    """The `results_revision` of each of many runs, by the run's name."""
    with workspace.read() as tx:
        shared = f"{workspace.db.display_name} {labels.revision(tx)} {workspace.settings.primary}"
        primary = {name: datasets.primary_metrics(tx, name) for name in {r.dataset for r in many}}
    return {run.name: f"{shared} {primary[run.dataset]} {run!r}" for run in many}
