"""People's verdict on a change, by prediction-powered inference on the paired differences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ragjury._errors import InputError
from ragjury._features.compare import PairedScores, paired_cases
from ragjury._features.meta_eval.estimator import Estimator, default_precision
from ragjury._features.meta_eval.paired_sample import (
    PairedUnit,
    Side,
    paired_units,
    units_of_pairs,
    weights_of,
)
from ragjury._features.meta_eval.sample import favours_sample, sampled_answers
from ragjury._features.review import (
    FinalLabels,
    QueueLabels,
    absent_counts,
    criterion_named,
    imported_sample,
    may_lack_rows,
)
from ragjury._formatting import short_repr
from ragjury._records.metric import Metric
from ragjury._records.review import Queue
from ragjury._records.run import RunInfo
from ragjury._statistics import paired, sequential
from ragjury._statistics.intervals import Values, Z
from ragjury._statistics.ppi import Correction, correct_by_best
from ragjury._store.review import slots

Verdict = Literal["better", "worse", "inconclusive"]


@dataclass(frozen=True)
class Look:
    """A planned test on the first `cases` of a queue. Its verdict is `None` until they are in."""

    cases: int
    # The labels that must come before it, from the start of the queue.
    awaited_labels: int
    verdict: Verdict | None


@dataclass(frozen=True)
class PeoplesVerdict:
    """The difference that people would find between two runs over all their shared cases.

    Attributes:
        correction: The run's mean rating less the baseline's. It is `None` until a pair is in.
        metric: The metric whose differences narrow the interval, if one does.
        is_metric_chosen: Whether these labels chose it, which the interval allows for.
        looks: The planned tests, if the queue was made to ask this question.
        cases: The cases that the runs share.
        pairs: The cases with a known difference, of which `unchanged` needed no label.
        waiting: The sampled cases that still wait for a label.
        skipped: Those that will get none. They are taken to be missing at random.
        unpaired_labels: The labels that are left out, since the other run has none on their case.
    """

    queue: Queue
    base: RunInfo
    run: RunInfo
    criterion: str
    rating: Metric
    correction: Correction | None
    metric: str | None
    is_metric_chosen: bool
    verdict: Verdict
    looks: list[Look]
    precision: float
    cases: int
    pairs: int
    unchanged: int
    waiting: int
    skipped: int
    unpaired_labels: int
    wins: int
    losses: int
    uses_imported_labels: bool
    is_model_labelled: bool

    @property
    def excludes_zero(self) -> bool:
        """Whether the 95% interval does, which is not always enough for a verdict."""
        _, low, high = self.correction.corrected if self.correction else (None, None, None)
        return (low or 0) > 0 or (high or 0) < 0

    @property
    def rises(self) -> bool:
        """Whether the verdict is that the rating is higher in the run."""
        return (self.verdict == "better") == self.rating.higher_is_better

    @property
    def is_contradicted(self) -> bool:
        """Whether the labels that came after an early verdict point the other way."""
        value = self.correction.corrected[0] if self.correction else None
        return self.verdict != "inconclusive" and bool(value) and ((value or 0) > 0) != self.rises

    @property
    def is_of_an_option(self) -> bool:
        """Whether the rating is how often one option of a category was chosen."""
        return all(self.criterion != criterion.name for criterion in self.queue.rubric.criteria)

    @property
    def next_look(self) -> Look | None:
        """The planned test that may still give a verdict."""
        pending = (look for look in self.looks if look.verdict is None)
        return next(pending, None) if self.verdict == "inconclusive" else None

    def more_pairs(self, *, with_metric: bool = True) -> int | None:
        """How many more cases the precision needs; `None` if all of them would not do."""
        if self.correction is None:
            return None
        needed = self.correction.labels_for(self.precision, with_metric=with_metric)
        if needed is None:
            return None
        return round(max(needed - self.correction.labels, 0) * self.cases / self.correction.cases)


class DifferenceEstimator:
    """Estimates, from the labels of one queue, how people's rating differs between two runs."""

    def __init__(self, queue_labels: QueueLabels, base: RunInfo, run: RunInfo) -> None:
        self.queue = queue_labels.queue
        with queue_labels.workspace.read() as tx:
            self._pairing = paired_cases(tx, base, run)
            unfinished = slots.unfinished_items(tx, self.queue)
        self._sides = Estimator(queue_labels, base), Estimator(queue_labels, run)
        self.criteria = self._sides[1].criteria
        # A skipped item may never be labelled, and must not hold up a look.
        self._awaited = unfinished - {
            item_id
            for item_id, item in queue_labels.by_item.items()
            if item.labels or item.skips or item.adjudications
        }
        self._clusters = units_of_pairs(self._pairing, *(side.grouping for side in self._sides))
        self._differences: dict[str, tuple[Values, Values]] = {}

    @cached_property
    def metrics(self) -> list[str]:
        """The computed metrics that both runs have a value of on a case."""
        base, run = self._sides
        return [name for name in run.metrics if name in base.metrics]

    @property
    def default_criterion(self) -> str:
        """The criterion that the queue was made to ask about, or else the best followed."""
        planned = self.queue.planned_criterion
        return planned if planned in self.criteria else self._sides[1].default_criterion

    def estimate(
        self, criterion: str, metric: str | None = None, precision: float | None = None
    ) -> PeoplesVerdict:
        """Estimate the difference in a criterion, with this metric or else the one that helps most.

        Raises:
            InputError: The labels are not a random sample of the cases of both runs.
        """
        labels = criterion_named(self.criteria, criterion)
        if precision is not None and not 0 < precision < math.inf:
            raise InputError("The precision is half the interval's width, and must be above 0.")
        base, run = (
            Side(sampled_answers(self.queue, side.run, side.queued, labels), side.grouping)
            for side in self._sides
        )
        units = paired_units(
            self._pairing, self._clusters, (base, run), labels.final, self._awaited
        )
        if not units:
            both = " and ".join(short_repr(side.run.name) for side in self._sides)
            raise InputError(
                f"{short_repr(self.queue.name)} has no case from both {both}, so there is "
                "nothing to pair. Reuse its labels on the other run, or ask people afresh."
            )
        names = self.metrics if metric is None else [metric]
        correction, chosen = self._corrected(units, run, labels, names)
        has_imported = any(a.sampling == "imported" for a in (*base.sampled, *run.sampled))
        has_imported |= any(may_lack_rows(self.queue, side.run.whole_name) for side in self._sides)
        if has_imported and correction:
            for side in self._sides:
                side.require_typical(labels, names)

        looks = self._looks(units, run, labels)
        verdict = _verdict(correction, units, labels.metric)
        if looks:
            decided = (look.verdict for look in looks if look.verdict in ("better", "worse"))
            verdict = next(decided, "inconclusive")
        known = [unit for unit in units if unit.difference is not None]
        sign = 1 if labels.metric.higher_is_better else -1
        gains = [sign * (unit.difference or 0) for unit in known]
        if precision is None:
            precision = default_precision(correction, labels)
        return PeoplesVerdict(
            queue=self.queue,
            base=self._sides[0].run,
            run=self._sides[1].run,
            criterion=labels.name,
            rating=labels.metric,
            correction=correction,
            metric=metric or chosen,
            is_metric_chosen=metric is None,
            verdict=verdict,
            looks=looks,
            precision=precision,
            cases=self._pairing.size,
            pairs=sum(unit.cases for unit in known),
            unchanged=sum(unit.cases for unit in known if unit.is_unchanged),
            waiting=sum(unit.cases for unit in units if unit.awaited_labels),
            skipped=sum(u.cases for u in units if u.difference is None and not u.awaited_labels),
            unpaired_labels=self._count_unpaired(labels, units),
            wins=sum(gain > 0 for gain in gains),
            losses=sum(gain < 0 for gain in gains),
            uses_imported_labels=has_imported,
            is_model_labelled=self._sides[1].is_model_labelled,
        )

    def _corrected(
        self, units: Sequence[PairedUnit], run: Side, labels: FinalLabels, names: Sequence[str]
    ) -> tuple[Correction | None, str | None]:
        """The estimate from some units, and the metric that it was corrected by."""
        candidates = {name: self._metric_differences(name) for name in names}
        imported = imported_sample(self.queue, self._sides[1].run.whole_name)
        weights = weights_of(units, run.sampled, absent_counts(imported))
        if weights is None:
            return None, None
        known = [unit for unit in units if unit.difference is not None]
        numbers = np.array([unit.number for unit in known])
        differences = np.array([unit.difference for unit in known])
        usable = {
            name: of_units
            for name, (of_units, coverage) in candidates.items()
            if not favours_sample(
                coverage[numbers], weights, coverage.mean(), len(coverage), len(known)
            )
        }
        lowest, highest = labels.bounds
        bounds = lowest - highest, highest - lowest
        if not differences.any():
            # As between metrics, only the scale tells how much an unseen case may differ.
            alike = paired.of_means(differences, differences, labels.bounds)
            estimate = 0.0, alike.low, alike.high
            return Correction(estimate, estimate, 1.0, 0.0, len(known), self._clusters.count), None
        return correct_by_best(
            differences, numbers, weights, usable, bounds, self._clusters.weights
        )

    def _metric_differences(self, name: str) -> tuple[Values, Values]:
        """For each shared unit: a metric's difference, and the share of its cases that have one.

        The mean stands in for a missing difference, which leaves the estimate unbiased.
        """
        if name not in self._differences:
            base, run = (side.vector(name) for side in self._sides)
            gains = PairedScores(base, run, self._pairing).gains()
            is_known = ~np.isnan(gains)
            filled = np.where(is_known, gains, gains[is_known].mean() if is_known.any() else 0)
            means = self._clusters.means
            self._differences[name] = means(filled), means(is_known.astype(np.float64))
        return self._differences[name]

    def _looks(self, units: Sequence[PairedUnit], run: Side, labels: FinalLabels) -> list[Look]:
        """Make each planned test whose cases are all in. Later labels do not change it."""
        sizes = self.queue.planned_looks
        names = [name for name in self.metrics if name in self.queue.planned_metrics]
        looks = []
        for size in sizes:
            first = units[:size]
            awaited = sum(unit.awaited_labels for unit in first)
            verdict = None
            if not awaited:
                correction, _ = self._corrected(first, run, labels, names)
                boundary = sequential.boundary(size, sizes[-1])
                verdict = _verdict(correction, first, labels.metric, boundary)
            looks.append(Look(size, awaited, verdict))
        return looks

    def _count_unpaired(self, labels: FinalLabels, units: Sequence[PairedUnit]) -> int:
        used = {item_id for unit in units for item_id in unit.item_ids}
        return sum(
            answer.item_id in labels.final and answer.item_id not in used
            for side in self._sides
            for answer in side.queued
        )


def _verdict(
    correction: Correction | None, units: Sequence[PairedUnit], rating: Metric, boundary: float = Z
) -> Verdict:
    differing = sum(bool(unit.difference) for unit in units)
    direction = correction and sequential.direction(correction.corrected, differing, boundary)
    if not direction:
        return "inconclusive"
    return "better" if (direction == 1) == rating.higher_is_better else "worse"
