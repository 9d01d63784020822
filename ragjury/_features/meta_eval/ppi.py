"""What people would say of a whole run, from a random sample of their labels and a metric."""

import math
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.results import (
    load_results,
    load_score_vector,
    run_metrics,
    tag_named,
    tag_value_counts,
)
from ragjury._features.review import (
    FinalLabels,
    QueueLabels,
    Selection,
    add_to_queue,
    criterion_named,
    final_labels_of,
    has_non_random_items,
    is_model_labelled,
    label_source,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._records.review import Queue, QueuedAnswer
from ragjury._records.run import RunInfo
from ragjury._statistics.ppi import FEWEST_TO_TUNE, Correction, correct, is_atypical
from ragjury._store import queues, runs

# Shares of the criterion's scale: the second where the run is too small for the first.
_USUAL_PRECISIONS = (0.05, 0.1)
_LEAST_REACH = 0.7
_PROVEN_FROM = 30


@dataclass(frozen=True)
class PpiEstimate:
    queue: Queue
    run: RunInfo
    whose: str
    rating: Metric
    metric: str
    found: Correction
    # The wanted half-width of the interval, on the rating's scale.
    precision: float
    # The run's sampled items that have no label yet.
    waiting: int
    notes: list[str]

    @property
    def corrected(self) -> Aggregate:
        return Aggregate(*self.found.corrected, self.found.labels, 0, 0)

    @property
    def alone(self) -> Aggregate:
        return Aggregate(*self.found.alone, self.found.labels, 0, 0)

    def more_labels(self, *, with_metric: bool = True) -> int | None:
        """`None` where even a label on every case would not reach the precision."""
        needed = self.found.labels_for(self.precision, with_metric=with_metric)
        return None if needed is None else max(needed - self.found.labels, 0)

    @property
    def to_queue(self) -> int:
        return max((self.more_labels() or 0) - self.waiting, 0)

    def __str__(self) -> str:
        ours, alone = (
            f"{format_value(a.value, self.rating)} (95% interval {format_interval(a, self.rating)})"
            for a in (self.corrected, self.alone)
        )
        labels = pluralize(self.found.labels, "label")
        start = (
            f"On all {pluralize(self.run.cases, 'case')}, "
            f"{self.whose} would give {self.rating.name}"
        )
        if not self.found.weight:
            return f"{start} {alone}, going by the {labels} alone."
        return f"{start} {ours}, going by {labels} and {self.metric}. The labels alone say {alone}."

    @property
    def advice(self) -> str:
        wanted, more, alone = (
            f"±{self.precision:g}",
            self.more_labels(),
            self.more_labels(with_metric=False),
        )
        if more is None:
            return f"{wanted} needs more cases than the run has."
        if not more:
            return f"That is within {wanted} already."
        words = f"{wanted} needs about {pluralize(more, 'more label')}"
        if self.found.weight and alone is not None:
            words += f", or {alone:,} without the metric"
        return f"{words}." + f" {self.waiting:,} are in the queue already." * bool(self.waiting)

    def to_dict(self) -> dict[str, Any]:
        names = ("value", "low", "high")
        return {
            **dict(zip(names, self.found.corrected, strict=True)),
            "labelled": self.found.labels,
            "human_only": dict(zip(names, self.found.alone, strict=True)),
            "queue": self.queue.name,
            "run": self.run.name,
            "cases": self.run.cases,
            "criterion": self.rating.name,
            "metric": self.metric,
            "weight": self.found.weight,
            "precision": self.precision,
            "more_labels": self.more_labels(),
            "more_labels_human_only": self.more_labels(with_metric=False),
            "summary": f"{self} {self.advice}",
            "notes": self.notes,
        }


def queues_with_labels(workspace: Workspace, run: RunInfo) -> list[str]:
    """Those that sampled the run at random first."""
    with workspace.read() as tx:
        return queues.names_with_labels_on(tx, run.id)


def metrics_for_ppi(workspace: Workspace, run: RunInfo) -> list[str]:
    """The likeliest to help first."""
    found = load_results(workspace, run).values()
    usable = [r.metric for r in found if r.aggregate.scored and not r.source.from_labels]
    constant = {r.metric for r in found if r.aggregate.value in r.metric.bounds}
    usable.sort(
        key=lambda m: (m in constant, m.name != "answer_match", m.stage != "answer", not m.headline)
    )
    return [metric.name for metric in usable if metric.reducer == "mean"]


def ppi_estimate(
    ledger: QueueLabels, run: RunInfo, criterion: str, metric: str, precision: float | None = None
) -> PpiEstimate:
    labels = criterion_named(final_labels_of(ledger), criterion)
    least, greatest = labels.bounds
    if precision is not None and not 0 < precision < math.inf:
        raise InputError("The precision is half the interval's width, and must be above 0.")
    with ledger.workspace.read() as tx:
        known = {m.name: m for m in run_metrics(tx, run) if not m.from_labels}
        if metric not in known:
            raise not_found_error(f"computed metric of {short_repr(run.name)}", metric, known)
        sample = load_score_vector(tx, run, known[metric])
        own_outputs = set(runs.output_ids(tx, run))
        places = [p for p in queues.queued_answers(tx, ledger.queue) if p.output_id in own_outputs]
    notes: list[str] = []
    weights = _weights(ledger.queue, run, places, labels, notes)
    # A stream grows, and a window moves on.
    if run.is_stream and (reach := sum(weights.values())) < _LEAST_REACH * run.cases:
        raise InputError(
            f"The sample stands for about {reach:,.0f} of the {run.cases:,} records of "
            f"{short_repr(run.name, 100)}. Name the window that it was drawn from, by its dates."
        )
    if not len(scores := sample.numbers):
        raise InputError(f"{metric} has no value on {short_repr(run.name)}. Choose another metric.")
    # Any stand-in leaves the estimate unbiased, so long as labelled cases get the same one.
    usual = float(np.mean(scores))
    if lacking := run.cases - len(scores):
        notes.append(f"{metric} has no value on {pluralize(lacking, 'case')}; its mean stands in.")
    own = np.nan_to_num(sample.at(np.array([place.output_id for place in weights]))[0], nan=usual)
    every = np.append(scores, np.full(lacking, usual))
    if any(place.sampling == "imported" for place in weights) and is_atypical(own, every):
        raise InputError(
            f"The imported ratings of {short_repr(ledger.queue.name)} are no random sample: "
            f"{metric} "
            f"averages {own.mean():.3g} on their cases, and {usual:.3g} on the run. "
            "No estimate can generalise from them."
        )
    given = np.array([labels.final[place.item_id] for place in weights])
    found = correct(given, own, np.array(list(weights.values())), every, labels.bounds)
    if found.labels == run.cases:
        notes.append("Every case is labelled, so there is nothing for the metric to add.")
    elif not found.weight and found.labels >= FEWEST_TO_TUNE:
        notes.append(f"{metric} does not follow these labels well enough to help.")
    if found.labels < _PROVEN_FROM:
        notes.append(f"With under {_PROVEN_FROM} labels, the interval may be too narrow.")
    if is_model_labelled(ledger):
        notes.append("These ratings are model-labelled, so this says nothing about people.")
    if precision is None:
        fine, coarse = (round(share * (greatest - least), 6) for share in _USUAL_PRECISIONS)
        precision = fine if found.labels_for(fine) else coarse
    waiting = sum(p.probability is not None and p.item_id not in ledger.by_item for p in places)
    return PpiEstimate(
        ledger.queue,
        run,
        label_source(ledger),
        labels.metric,
        metric,
        found,
        precision,
        waiting,
        notes,
    )


def _weights(
    queue: Queue, run: RunInfo, places: list[QueuedAnswer], labels: FinalLabels, notes: list[str]
) -> dict[QueuedAnswer, float]:
    """For each label that chance picked, how many of the run's cases it stands for."""
    labelled = [place for place in places if place.item_id in labels.final]
    if not labelled:
        raise InputError(
            f"{short_repr(queue.name)} has no label of {labels.name} on {short_repr(run.name)}."
        )
    drawn = [place for place in places if place.probability is not None]
    imported = [place for place in labelled if place.sampling == "imported"]
    done = [place for place in drawn if place.item_id in labels.final]
    is_even = len({place.probability for place in drawn}) < 2
    # Picked cases that a later sample took in were labelled first, and so are too many until then.
    if len(done) < len(drawn) and has_non_random_items(queue):
        done = []
    if imported and (is_even or not done):
        weights = dict.fromkeys(imported + done, 1.0)
        notes.append(
            "The imported ratings are treated as a random sample. Make sure that they are."
        )
    elif done:
        planned, given = (Counter(p.probability or 1 for p in side) for side in (drawn, done))
        if unseen := sum(size / chance for chance, size in planned.items() if chance not in given):
            raise InputError(
                f"No label has come yet from a part of the sample that stands for about "
                f"{pluralize(round(unseen), 'case')}. Label more of {short_repr(queue.name)} first."
            )
        weights = {p: planned[c] / given[c] / c for p in done for c in [p.probability or 1]}
    else:
        raise InputError(_why_not(queue, run, labelled, has_sample=bool(drawn)))
    if has_non_random_items(queue):
        notes.append("As the queue has picked cases too, any that are added must all be labelled.")
    if left_out := len(labelled) - len(weights):
        notes.append(f"Left out {pluralize(left_out, 'label')} that a random sample did not draw.")
    return weights


def _why_not(queue: Queue, run: RunInfo, labelled: list[QueuedAnswer], *, has_sample: bool) -> str:
    how = {"lowest": "worst first", "filter": "by a filter"}.get(labelled[0].sampling, "by choice")
    if has_sample:
        return (
            f"{short_repr(queue.name)} also holds cases that were picked, and labelled first, "
            "so its "
            "labels are no random sample until all of its sampled cases have one."
        )
    return (
        f"The cases of {short_repr(queue.name)} were picked {how}, not at random. "
        "They are not typical "
        "of the run, and the others had no chance to be drawn, so no estimate can generalise from "
        "them. Label a random sample: "
        f"ragjury review create QUEUE --run {short_repr(run.name, 100)} "
        "--sample 100"
    )


def queue_more_cases(workspace: Workspace, found: PpiEstimate) -> int:
    """Add random cases, drawn as the queue's others were, until enough wait. Returns how many."""
    queue, run = found.queue, found.run
    designs = [design for design in queue.designs if run.name in design[0]]
    names, tag = designs[0] if designs else ([run.name], None)
    everything = sum(workspace.run(name).cases for name in names)

    def queued() -> int:
        with workspace.read() as tx:
            own = set(runs.output_ids(tx, run))
            return sum(place.output_id in own for place in queues.queued_answers(tx, queue))

    before = now = queued()
    wanted = min(before + found.to_queue, run.cases)
    seeds = random.Random(before)
    sizes = (tag_value_counts(workspace, workspace.run(name)) for name in names)
    strata = 1 + sum(tags[tag_named(tag, list(tags))] for tags in sizes) if tag else 1
    while now < wanted:
        # A draw also hits cases that are in the queue already, and those of its other runs.
        size = math.ceil((wanted - now) * everything / (run.cases - now))
        drawn = Selection(names, max(size, strata), tag, seed=seeds.randrange(10**6))
        add_to_queue(workspace, queue.name, drawn)
        now = queued()
    return now - before
