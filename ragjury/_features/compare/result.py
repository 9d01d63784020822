"""The result of comparing two runs: one verdict, and the difference on each metric."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Literal, Self

import numpy as np

from ragjury._features.compare.comparability import (
    ComparisonWarning,
    ComparisonWarningKind,
    SettingChange,
)
from ragjury._records.metric import WORD_SIGNALS, Metric
from ragjury._records.run import RunInfo
from ragjury._statistics.paired import Delta
from ragjury._store.bulk import Ids

Verdict = Literal["better", "worse", "inconclusive"]
OverallVerdict = Literal["better", "worse", "mixed", "inconclusive"]

# Few systems return more passages than this, so a deeper metric mostly repeats a shallower one.
_MAX_LEADING_DEPTH = 10
_ABOUT_COVERAGE_OF_METRICS = (
    ComparisonWarningKind.METRICS_OF_ONE_RUN,
    ComparisonWarningKind.UNMATCHED_VALUES,
    ComparisonWarningKind.ONE_SIDED_LABELS,
)


class Family(Enum):
    """The metrics whose tests are corrected together."""

    PRIMARY = auto()
    OTHER_QUALITY = auto()
    # Time, tokens and cost.
    PRICE = auto()


def family_of(metric: Metric, primary: Collection[str]) -> Family:
    """The family that a metric is in, given the names of the primary metrics."""
    if metric.name in primary:
        return Family.PRIMARY
    return Family.PRICE if metric.is_price else Family.OTHER_QUALITY


@dataclass(frozen=True)
class MetricDifference:
    """How one metric differs between two runs, on the cases that have a value in both.

    Wins and losses are the candidate's. A case that was repeated counts once, with its mean.
    """

    metric: Metric
    # None if the metric is not defined for both runs on any common case.
    delta: Delta | None
    wins: int = 0
    ties: int = 0
    losses: int = 0
    # The p-value after Holm's correction, and the number of tests that it was corrected for.
    adjusted_p: float = 1.0
    tests: int = 1
    # Two metrics whose pairs differ in just the same way have the same signature.
    signature: int = 0
    # The number of values in the base and in the candidate, if the comparison is unpaired.
    unpaired_sizes: tuple[int, int] | None = None
    # The independent units that were tested: the cases, with a conversation's turns as one.
    units: int = 0

    @property
    def pairs(self) -> int:
        return self.wins + self.ties + self.losses

    @property
    def verdict(self) -> Verdict:
        if not self.delta or not self.delta.is_significant(self.adjusted_p) or self.is_negligible:
            return "inconclusive"
        went_up = self.delta.difference > 0
        return "better" if went_up == self.metric.higher_is_better else "worse"

    @property
    def is_negligible(self) -> bool:
        """Whether it is under a millisecond, by which times vary with the machine's state alone."""
        return self.metric.unit == "ms" and bool(self.delta and abs(self.delta.difference) < 1)

    @property
    def relative_change(self) -> float | None:
        """The difference as a share of the base's value, unless that is 0."""
        if not self.delta or not self.delta.base:
            return None
        return self.delta.difference / abs(self.delta.base)

    @property
    def min_detectable(self) -> float | None:
        """The minimum detectable difference, at 80% power."""
        return self.delta.min_detectable(self.tests) if self.delta else None


@dataclass(frozen=True)
class Pairing:
    """The cases that two runs share, matched by their ids, or failing that by their questions."""

    # The id of each case's first output in each run, in the same order.
    base_outputs: Ids
    candidate_outputs: Ids
    # The case ids under which the two runs were asked different questions.
    reworded: list[str]
    is_by_question: bool = False

    @property
    def size(self) -> int:
        return len(self.base_outputs)


# The differences within the slices of one tag: by the tag's value, then by metric name.
SliceDifferences = dict[str, dict[str, MetricDifference]]


@dataclass(frozen=True)
class Comparison:
    """Two runs compared on every metric that they share."""

    base: RunInfo
    candidate: RunInfo
    metrics: dict[str, MetricDifference]
    # The names of the metrics that decide the verdict.
    primary: list[str]
    changes: list[SettingChange]
    warnings: list[ComparisonWarning]
    slices: dict[str, SliceDifferences]
    # None if the runs are two samples of traffic, which have no case to pair.
    pairing: Pairing | None = field(default=None, repr=False, compare=False)
    has_long_references: bool = False

    @property
    def pairs(self) -> int:
        """The number of cases that both runs have; 0 in an unpaired comparison."""
        return self.pairing.size if self.pairing else 0

    def without_cases(self) -> Self:
        """The same verdict, small enough to keep hundreds of. Its pairs are only counted."""
        if self.pairing is None:
            return self
        # Such an array has a length, and takes no memory.
        counted = np.broadcast_to(np.int64(0), self.pairing.size)
        return replace(
            self, pairing=replace(self.pairing, base_outputs=counted, candidate_outputs=counted)
        )

    @property
    def tested(self) -> list[MetricDifference]:
        """The metrics that have a value in both runs."""
        return [difference for difference in self.metrics.values() if difference.delta]

    def family(self, family: Family) -> list[MetricDifference]:
        """The tested metrics of one family, those to read first at the front."""
        members = [d for d in self.tested if family_of(d.metric, self.primary) is family]
        if family is Family.PRIMARY:
            return sorted(members, key=lambda d: self.primary.index(d.metric.name))
        return sorted(members, key=_reading_order)

    @property
    def primary_differences(self) -> list[MetricDifference]:
        return self.family(Family.PRIMARY)

    @property
    def other_differences(self) -> list[MetricDifference]:
        return self.family(Family.OTHER_QUALITY)

    @property
    def price_differences(self) -> list[MetricDifference]:
        return self.family(Family.PRICE)

    @property
    def verdict(self) -> OverallVerdict:
        """The one verdict on the candidate, from the primary metrics alone."""
        verdicts = {difference.verdict for difference in self.primary_differences}
        if {"better", "worse"} <= verdicts:
            return "mixed"
        if "better" in verdicts:
            return "better"
        return "worse" if "worse" in verdicts else "inconclusive"

    def concerns_the_verdict(self, warning: ComparisonWarning) -> bool:
        """Whether a warning is about the runs or a primary metric, and not just another metric."""
        if warning.kind not in _ABOUT_COVERAGE_OF_METRICS:
            return True
        return any(name in self.primary for name in warning.names)

    @property
    def rests_on_shared_words(self) -> bool:
        """Whether only word overlap with long references speaks for the verdict."""
        deciding = [d.metric for d in self.primary_differences if d.verdict != "inconclusive"]
        signals = {metric.signal for metric in deciding}
        return self.has_long_references and bool(signals) and signals <= WORD_SIGNALS

    @property
    def main_difference(self) -> MetricDifference | None:
        """The metric to look into first: a primary one with a verdict, or else one that moved."""
        return min(
            self.primary_differences or self.tested,
            key=lambda d: (d.verdict == "inconclusive", not (d.delta and d.delta.changed)),
            default=None,
        )


def _reading_order(difference: MetricDifference) -> tuple[bool, bool, bool]:
    metric = difference.metric
    return (
        difference.verdict == "inconclusive",
        not metric.headline,
        (metric.depth or 0) > _MAX_LEADING_DEPTH,
    )
