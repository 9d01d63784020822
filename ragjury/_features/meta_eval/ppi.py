"""Prediction-powered inference (PPI): people's mean rating of a whole run, from a sample of labels.

A metric that is known on every case corrects the sample's mean, and narrows its interval.
`estimator` makes the estimate, and `_statistics.ppi` has the mathematics.
"""

import math
import random
from dataclasses import dataclass
from enum import Enum, auto

from ragjury._core.workspace import Workspace
from ragjury._features.meta_eval.sample import queued_answers_of
from ragjury._features.results import tag_named, tag_value_counts
from ragjury._features.review import Selection, add_to_queue
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.review import Queue
from ragjury._records.run import RunInfo
from ragjury._statistics.ppi import MIN_LABELS_TO_TUNE, Correction

# The interval's coverage has been checked by simulation from this many labels.
MIN_RELIABLE_LABELS = 30


class ChoiceReason(Enum):
    """Why an estimate has its metric."""

    NAMED = auto()
    # Alignment recommends it for the criterion.
    RECOMMENDED = auto()
    # The recommended metric is of no use on this run.
    NEXT_BEST = auto()
    # Alignment recommends no metric.
    CLOSEST = auto()
    # No metric of the run correlates with the labels, so there is none.
    NO_METRIC = auto()


@dataclass(frozen=True)
class MetricChoice:
    """The metric of an estimate, and the alignment that it was chosen by."""

    reason: ChoiceReason
    metric: str | None = None
    # Its Spearman's rho with the ratings, on this many answers of these runs.
    spearman: float | None = None
    answers: int = 0
    runs: tuple[str, ...] = ()
    # The metric that Alignment recommends.
    recommended: str | None = None


@dataclass(frozen=True)
class PpiEstimate:
    """An estimate of the mean rating that reviewers would give all of a run's cases."""

    queue: Queue
    run: RunInfo
    # The criterion that was rated: its name in the rubric, and its metric.
    criterion: str
    rating: Metric
    choice: MetricChoice
    # It counts units: a case with all its repeats is one, and so is a conversation.
    correction: Correction
    # The labelled rows that it rests on.
    labels: int
    # The half-width that the interval should have, on the rating's scale.
    precision: float
    # The run's sampled items that have no label yet.
    waiting: int
    # Those that have none because reviewers skipped them. They are taken to be missing at random.
    skipped: int
    # The labels that carried over from another run's answers.
    reused_labels: int
    # The labels that were left out because no random sample drew them.
    unused_labels: int
    # The cases without a value of the metric, for which its mean stands in.
    unscored_cases: int
    # Whether the metric was computed mainly for the labelled cases, and so was given no weight.
    metric_favours_sample: bool
    # The rating's mean over all queues, if they have labelled every case and this queue has not.
    mean_of_all_queues: float | None
    # Whether imported ratings were taken to be a random sample, which cannot be verified.
    uses_imported_labels: bool
    has_non_random_items: bool
    is_model_labelled: bool

    @property
    def metric(self) -> str | None:
        return self.choice.metric

    @property
    def is_exact(self) -> bool:
        """Whether every case is labelled, so that nothing is left to estimate."""
        return self.labels == self.run.cases

    @property
    def units(self) -> int:
        """The number of labelled cases and conversations, which are independent."""
        return self.correction.labels

    @property
    def metric_helps(self) -> bool:
        return self.correction.weight != 0

    @property
    def metric_was_tried(self) -> bool:
        """Whether there was a metric, and there were enough labels to give it a weight."""
        is_usable = self.metric is not None and not self.metric_favours_sample
        return is_usable and self.units >= MIN_LABELS_TO_TUNE

    @property
    def corrected(self) -> Aggregate:
        """The estimate from the labels and the metric."""
        return Aggregate(
            *self.correction.corrected, self.labels, skipped=0, errors=0, units=self.units
        )

    @property
    def labels_only(self) -> Aggregate:
        """The estimate from the labels alone."""
        return Aggregate(
            *self.correction.labels_only, self.labels, skipped=0, errors=0, units=self.units
        )

    def more_labels(self, *, with_metric: bool = True) -> int | None:
        """How many more labels the precision needs; None if labelling every case would not do."""
        needed = self.correction.labels_for(self.precision, with_metric=with_metric)
        if needed is None:
            return None
        rows_per_unit = self.run.cases / self.correction.cases
        return round(max(needed - self.units, 0) * rows_per_unit)

    @property
    def cases_to_queue(self) -> int:
        """How many cases must be added to the queue, beyond those that wait in it already."""
        return max((self.more_labels() or 0) - self.waiting, 0)


def queue_more_cases(workspace: Workspace, estimate: PpiEstimate) -> int:
    """Add as many random cases to the queue as the estimate's precision needs, and count them.

    They are drawn like the queue's earlier sample: from the same runs, stratified by the same tag.
    """
    queue, run = estimate.queue, estimate.run
    designs = [(run_names, tag) for run_names, tag in queue.designs if run.name in run_names]
    run_names, tag = designs[0] if designs else ([run.name], None)
    sampled_runs = [workspace.run(name) for name in run_names]
    # A draw is of whole cases and conversations, which may have several rows.
    units_per_row = min(estimate.correction.cases / run.cases, 1)
    population = sum(sampled_run.cases for sampled_run in sampled_runs) * units_per_row
    # A stratified draw needs a case for each value of the tag, and one for the untagged cases.
    min_draw = 1
    if tag:
        for sampled_run in sampled_runs:
            value_counts = tag_value_counts(workspace, sampled_run)
            min_draw += value_counts[tag_named(tag, list(value_counts))]

    def count_queued() -> int:
        with workspace.read() as tx:
            return len(queued_answers_of(tx, queue, run))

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
