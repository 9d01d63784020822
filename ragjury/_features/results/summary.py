"""A run's numbers: overall, by slice, and case by case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.results.score_vector import load_score_vector
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.table import plain_name
from ragjury._records.job import JobKind
from ragjury._records.llm import Usage
from ragjury._records.metric import STAGES, Aggregate, Metric
from ragjury._records.run import UNTAGGED, Result, RunInfo, RunMetric
from ragjury._statistics.intervals import Values
from ragjury._store import jobs, labels, runs, scores
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class Slice:
    cases: int
    metrics: dict[str, Aggregate]


def run_metrics(tx: Transaction, run: RunInfo) -> list[RunMetric]:
    both = labels.list_metrics(tx, run.id) + scores.list_metrics(tx, run.id)
    return sorted(both, key=lambda metric: STAGES.index(metric.metric.stage))


def load_results(workspace: Workspace, run: RunInfo) -> dict[str, Result]:
    with workspace.read() as tx:
        return {
            metric.name: Result(
                metric, metric.aggregate or load_score_vector(tx, run, metric).aggregate()
            )
            for metric in run_metrics(tx, run)
        }


def error_notes(workspace: Workspace, run: RunInfo) -> list[str]:
    """For each judged metric with errors, their commonest cause."""
    notes = []
    with workspace.read() as tx:
        for metric in scores.list_metrics(tx, run.id):
            if metric.judge and (metric.aggregate is None or metric.aggregate.errors):
                reason, times = scores.commonest_reason(tx, metric.id, "error")
                if times:
                    notes.append(
                        f"{metric.name} has errors. On {pluralize(times, 'case')}: {reason}"
                    )
    return notes


def judge_usage(workspace: Workspace, run: RunInfo) -> Usage:
    """What judging the run has taken."""
    with workspace.read() as tx:
        return sum(
            (job.usage for job in jobs.list_jobs(tx, run_id=run.id, kind=JobKind.SCORE)), Usage()
        )


def leading_results(found: Iterable[Result], most: int = 8) -> list[Result]:
    """The handful that a summary starts with."""
    measured = [result for result in found if result.aggregate.value is not None]
    metrics = headline_metrics([result.metric for result in measured], most)
    return [result for result in measured if result.metric in metrics]


def headline_metrics(metrics: Sequence[Metric], most: int) -> list[Metric]:
    """In their own order, but taken from each stage in turn, so that none crowds out the rest."""
    marked = [metric for metric in metrics if metric.headline] or list(metrics)
    turn = {m.name: [o for o in marked if o.stage == m.stage].index(m) for m in marked}
    return sorted(sorted(marked, key=lambda metric: turn[metric.name])[:most], key=marked.index)


def default_sort_metric(found: dict[str, Result]) -> str | None:
    """What "worst first" means until the user says otherwise: the answer's quality, if measured."""
    computed = leading_results(result for result in found.values() if not result.source.from_labels)
    by_preference = sorted(computed, key=lambda result: result.metric.stage != "answer")
    return by_preference[0].metric.name if by_preference else None


def metric_values(workspace: Workspace, run: RunInfo, metric: RunMetric) -> Values:
    with workspace.read() as tx:
        return load_score_vector(tx, run, metric).numbers


def tag_value_counts(workspace: Workspace, run: RunInfo) -> dict[str, int]:
    """How many values each tag takes."""
    with workspace.read() as tx:
        return runs.tags(tx, run.id)


def tag_named(name: str, known: Sequence[str]) -> str:
    """The tag that a user means, whatever its letter case."""
    if name in known:
        return name
    for tag in known:
        if plain_name(tag) == plain_name(name):
            return tag
    if not known:
        raise InputError(f"Cannot slice by {short_repr(name)}: these cases have no tags.")
    raise not_found_error("tag", name, known, f"The tags are {format_list(known, 20)}.")


def slice_members(tx: Transaction, run: RunInfo, tag: str) -> dict[str, Ids]:
    """Largest first. Cases without the tag come last, so that none drops out unseen."""
    members = runs.slice_outputs(tx, run, tag_named(tag, list(runs.tags(tx, run.id))))
    tagged = [ids for value, ids in members.items() if value != UNTAGGED]
    every = runs.output_array(tx, run)
    if len(rest := every[~np.isin(every, np.concatenate([every[:0], *tagged]))]):
        members[UNTAGGED] = rest
    return members


def load_slices(
    workspace: Workspace, run: RunInfo, tag: str, metrics: Sequence[RunMetric]
) -> dict[str, Slice]:
    with workspace.read() as tx:
        members = slice_members(tx, run, tag)
        sliced = {value: Slice(len(ids), {}) for value, ids in members.items()}
        for metric in metrics:
            sample = load_score_vector(tx, run, metric)
            for value, ids in members.items():
                sliced[value].metrics[metric.name] = sample.aggregate(ids)
    return sliced


def results_revision(workspace: Workspace, run: RunInfo) -> str:
    """Changes whenever any of the run's numbers may have."""
    with workspace.read() as tx:
        which = f"{workspace.db.display_name} {run.id} {run.created_at} {run.name} {run.window}"
        return f"{which} {run.revision} {labels.revision(tx)}"
