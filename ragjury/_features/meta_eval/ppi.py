"""Prediction-powered inference (PPI): people's mean rating of a whole run, from a sample of labels.

A metric that is known on every case corrects the sample's mean, and narrows its interval. This
module checks that the labels are a random sample; `_statistics.ppi` has the mathematics.
"""

import math
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.results import (
    ScoreVector,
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
    load_queue_labels,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.review import Queue, QueuedAnswer
from ragjury._records.run import Result, RunInfo
from ragjury._statistics.ppi import MIN_LABELS_TO_TUNE, Correction, correct, is_atypical
from ragjury._store import runs
from ragjury._store.database import Transaction
from ragjury._store.review import queues

# The interval's coverage has been checked by simulation from this many labels.
MIN_RELIABLE_LABELS = 30
# The default precision as a share of the criterion's scale, and the one for a run too small for it.
_FINE_PRECISION = 0.05
_COARSE_PRECISION = 0.1
# The share of a stream's records that the sample must stand for.
_MIN_STREAM_COVERAGE = 0.7

# For each labelled answer of a random sample, the number of the run's cases that it stands for.
_Weights = dict[QueuedAnswer, float]


@dataclass(frozen=True)
class PpiEstimate:
    """An estimate of the mean rating that reviewers would give all of a run's cases."""

    queue: Queue
    run: RunInfo
    # The criterion that was rated, and the name of the metric that helps.
    rating: Metric
    metric: str
    correction: Correction
    # The half-width that the interval should have, on the rating's scale.
    precision: float
    # The run's sampled items that have no label yet.
    waiting: int
    # The labels that were left out because no random sample drew them.
    unused_labels: int
    # The cases without a value of the metric, for which its mean stands in.
    unscored_cases: int
    # Whether imported ratings were taken to be a random sample, which cannot be verified.
    uses_imported_labels: bool
    has_non_random_items: bool
    is_model_labelled: bool

    @property
    def labels(self) -> int:
        return self.correction.labels

    @property
    def metric_helps(self) -> bool:
        return self.correction.weight != 0

    @property
    def metric_was_tried(self) -> bool:
        """Whether there were enough labels to give the metric a weight."""
        return self.labels >= MIN_LABELS_TO_TUNE

    @property
    def corrected(self) -> Aggregate:
        """The estimate from the labels and the metric."""
        return Aggregate(*self.correction.corrected, scored=self.labels, skipped=0, errors=0)

    @property
    def labels_only(self) -> Aggregate:
        """The estimate from the labels alone."""
        return Aggregate(*self.correction.labels_only, scored=self.labels, skipped=0, errors=0)

    def more_labels(self, *, with_metric: bool = True) -> int | None:
        """How many more labels the precision needs; None if labelling every case would not do."""
        needed = self.correction.labels_for(self.precision, with_metric=with_metric)
        return None if needed is None else max(needed - self.labels, 0)

    @property
    def cases_to_queue(self) -> int:
        """How many cases must be added to the queue, beyond those that wait in it already."""
        return max((self.more_labels() or 0) - self.waiting, 0)


def queues_with_labels(workspace: Workspace, run: RunInfo) -> list[str]:
    """List the queues that have labels on a run, those that sampled it at random first."""
    with workspace.read() as tx:
        return queues.names_with_labels_on(tx, run.id)


def metrics_for_ppi(workspace: Workspace, run: RunInfo) -> list[str]:
    """List the metrics that could correct an estimate, the likeliest to help first."""

    def likeliest_first(result: Result) -> tuple[bool, ...]:
        metric = result.metric
        is_constant = result.aggregate.value in metric.bounds
        is_answer_match = metric.name == "answer_match"
        return is_constant, not is_answer_match, metric.stage != "answer", not metric.headline

    usable = [
        result
        for result in load_results(workspace, run).values()
        if result.aggregate.scored
        and not result.source.from_labels
        and result.metric.reducer == "mean"
    ]
    return [result.metric.name for result in sorted(usable, key=likeliest_first)]


def ppi_estimate(
    queue_labels: QueueLabels,
    run: RunInfo,
    criterion: str,
    metric: str,
    precision: float | None = None,
) -> PpiEstimate:
    """Estimate the mean rating of a criterion over a whole run, with the help of a metric.

    Raises:
        InputError: The labels are not a random sample of the run.
    """
    queue = queue_labels.queue
    labels = criterion_named(final_labels_of(queue_labels), criterion)
    if precision is not None and not 0 < precision < math.inf:
        raise InputError("The precision is half the interval's width, and must be above 0.")
    with queue_labels.workspace.read() as tx:
        scores = _load_computed_metric(tx, run, metric)
        queued = _queued_answers_of(tx, queue, run)

    weights = _sampling_weights(queue, run, queued, labels)
    # A stream grows and a window moves on, so an old sample may no longer stand for it.
    represented = sum(weights.values())
    if run.is_stream and represented < _MIN_STREAM_COVERAGE * run.cases:
        raise InputError(
            f"The sample stands for about {represented:,.0f} of the {run.cases:,} records of "
            f"{short_repr(run.name, 100)}. Name the window that it was drawn from, by its dates."
        )
    if not len(scores.numbers):
        raise InputError(f"{metric} has no value on {short_repr(run.name)}. Choose another metric.")

    # The mean stands in for a missing score. Any stand-in leaves the estimate unbiased, so long as
    # the labelled cases get the same one.
    mean_score = float(np.mean(scores.numbers))
    unscored_cases = run.cases - len(scores.numbers)
    all_scores = np.append(scores.numbers, np.full(unscored_cases, mean_score))
    sample_scores, _ = scores.at(np.array([answer.output_id for answer in weights]))
    sample_scores = np.nan_to_num(sample_scores, nan=mean_score)

    uses_imported_labels = any(answer.sampling == "imported" for answer in weights)
    if uses_imported_labels and is_atypical(sample_scores, all_scores):
        raise InputError(
            f"The imported ratings of {short_repr(queue.name)} are not a random sample: {metric} "
            f"averages {sample_scores.mean():.3g} on their cases, and {mean_score:.3g} on the run. "
            "No estimate can generalise from them."
        )
    correction = correct(
        labels=np.array([labels.final[answer.item_id] for answer in weights]),
        scores=sample_scores,
        weights=np.array(list(weights.values())),
        all_scores=all_scores,
        bounds=labels.bounds,
    )
    sampled = [answer for answer in queued if answer.probability is not None]
    return PpiEstimate(
        queue=queue,
        run=run,
        rating=labels.metric,
        metric=metric,
        correction=correction,
        precision=_default_precision(correction, labels) if precision is None else precision,
        waiting=sum(answer.item_id not in queue_labels.by_item for answer in sampled),
        unused_labels=sum(answer.item_id in labels.final for answer in queued) - len(weights),
        unscored_cases=unscored_cases,
        uses_imported_labels=uses_imported_labels,
        has_non_random_items=has_non_random_items(queue),
        is_model_labelled=is_model_labelled(queue_labels),
    )


def _load_computed_metric(tx: Transaction, run: RunInfo, name: str) -> ScoreVector:
    computed = {metric.name: metric for metric in run_metrics(tx, run) if not metric.from_labels}
    if name not in computed:
        raise not_found_error(f"computed metric of {short_repr(run.name)}", name, computed)
    return load_score_vector(tx, run, computed[name])


def _queued_answers_of(tx: Transaction, queue: Queue, run: RunInfo) -> list[QueuedAnswer]:
    outputs = set(runs.output_ids(tx, run))
    return [answer for answer in queues.queued_answers(tx, queue) if answer.output_id in outputs]


def _default_precision(correction: Correction, labels: FinalLabels) -> float:
    lowest, highest = labels.bounds
    fine = round(_FINE_PRECISION * (highest - lowest), 6)
    coarse = round(_COARSE_PRECISION * (highest - lowest), 6)
    return fine if correction.labels_for(fine) else coarse


def _sampling_weights(
    queue: Queue, run: RunInfo, queued: list[QueuedAnswer], labels: FinalLabels
) -> _Weights:
    """Choose the labels that are a random sample of the run, and weigh them."""
    labelled = [answer for answer in queued if answer.item_id in labels.final]
    if not labelled:
        raise InputError(
            f"{short_repr(queue.name)} has no label of {labels.name} on {short_repr(run.name)}."
        )
    imported = [answer for answer in labelled if answer.sampling == "imported"]
    sampled = [answer for answer in queued if answer.probability is not None]
    usable = [answer for answer in sampled if answer.item_id in labels.final]
    # Picked cases that a later sample took in were labelled first. They are over-represented until
    # the whole sample has its labels.
    if len(usable) < len(sampled) and has_non_random_items(queue):
        usable = []

    has_equal_probabilities = len({answer.probability for answer in sampled}) < 2
    if imported and (has_equal_probabilities or not usable):
        return dict.fromkeys(imported + usable, 1.0)
    if usable:
        return _inverse_probability_weights(queue, sampled, usable)
    if sampled:
        raise InputError(
            f"{short_repr(queue.name)} also holds picked cases, which were labelled first. Its "
            "labels are not a random sample until all of its sampled cases have one."
        )
    ways = {"lowest": "worst first", "filter": "by a filter"}
    raise InputError(
        f"The cases of {short_repr(queue.name)} were picked "
        f"{ways.get(labelled[0].sampling, 'by choice')}, not at random. They are not typical of "
        "the run, and the others had no chance to be drawn, so no estimate can generalise from "
        "them. Label a random sample: "
        f"ragjury review create QUEUE --run {short_repr(run.name, 100)} --sample 100"
    )


def _inverse_probability_weights(
    queue: Queue, sampled: list[QueuedAnswer], labelled: list[QueuedAnswer]
) -> _Weights:
    """Weigh each label by the inverse of its probability of being drawn and labelled.

    The answers that were drawn with the same probability are one stratum.
    """
    sampled_counts = Counter(answer.probability or 1 for answer in sampled)
    labelled_counts = Counter(answer.probability or 1 for answer in labelled)
    unrepresented = sum(
        count / probability
        for probability, count in sampled_counts.items()
        if probability not in labelled_counts
    )
    if unrepresented:
        raise InputError(
            "No label has come yet from a part of the sample that stands for about "
            f"{pluralize(round(unrepresented), 'case')}. "
            f"Label more of {short_repr(queue.name)} first."
        )
    weights = {}
    for answer in labelled:
        probability = answer.probability or 1
        weights[answer] = sampled_counts[probability] / labelled_counts[probability] / probability
    return weights


def queue_more_cases(workspace: Workspace, estimate: PpiEstimate) -> int:
    """Add as many random cases to the queue as the estimate's precision needs, and count them.

    They are drawn like the queue's earlier sample: from the same runs, stratified by the same tag.
    """
    queue, run = estimate.queue, estimate.run
    designs = [(run_names, tag) for run_names, tag in queue.designs if run.name in run_names]
    run_names, tag = designs[0] if designs else ([run.name], None)
    sampled_runs = [workspace.run(name) for name in run_names]
    population = sum(sampled_run.cases for sampled_run in sampled_runs)
    # A stratified draw needs a case for each value of the tag, and one for the untagged cases.
    min_draw = 1
    if tag:
        for sampled_run in sampled_runs:
            value_counts = tag_value_counts(workspace, sampled_run)
            min_draw += value_counts[tag_named(tag, list(value_counts))]

    def count_queued() -> int:
        with workspace.read() as tx:
            return len(_queued_answers_of(tx, queue, run))

    queued_before = queued = count_queued()
    goal = min(queued_before + estimate.cases_to_queue, run.cases)
    seeds = random.Random(queued_before)
    while queued < goal:
        # A draw also hits cases that are in the queue already, and those of its other runs.
        size = math.ceil((goal - queued) * population / (run.cases - queued))
        selection = Selection(run_names, max(size, min_draw), tag, seed=seeds.randrange(10**6))
        add_to_queue(workspace, queue.name, selection)
        queued = count_queued()
    return queued - queued_before


def default_estimates(workspace: Workspace, run: RunInfo) -> list[PpiEstimate]:
    """Estimate each criterion of the first queue whose labels are a random sample of the run."""
    metrics = metrics_for_ppi(workspace, run)
    if not metrics:
        return []
    for queue in queues_with_labels(workspace, run):
        if estimates := _estimates_from(load_queue_labels(workspace, queue), run, metrics[0]):
            return estimates
    return []


def _estimates_from(queue_labels: QueueLabels, run: RunInfo, metric: str) -> list[PpiEstimate]:
    """Estimate those of a queue's criteria whose labels allow it."""
    try:
        criteria = final_labels_of(queue_labels)
    except InputError:  # the queue has no ratings of answers
        return []
    estimates = []
    for criterion in criteria:
        with suppress(InputError):
            estimates.append(ppi_estimate(queue_labels, run, criterion, metric))
    return estimates
