"""The result of comparing two runs: a difference and a verdict for each metric."""

from dataclasses import dataclass, field
from typing import Literal

from ragjury._features.compare.comparability import ComparisonWarning, SettingChange
from ragjury._features.results import headline_metrics
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo
from ragjury._statistics.paired import Delta
from ragjury._store.bulk import Ids

Verdict = Literal["better", "worse", "inconclusive"]

_MAX_LEADING_METRICS = 8


@dataclass(frozen=True)
class MetricDifference:
    """How one metric differs between two runs, on the cases that have a value in both.

    Wins and losses are the candidate's.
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
    def min_detectable(self) -> float | None:
        """The minimum detectable difference, at 80% power."""
        return self.delta.min_detectable(self.tests) if self.delta else None


@dataclass(frozen=True)
class Pairing:
    """The cases that two runs share, matched by their ids."""

    # The ids of the cases' outputs in each run, in the same order.
    base_outputs: Ids
    candidate_outputs: Ids
    # The case ids under which the two runs were asked different questions.
    reworded: list[str]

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
    changes: list[SettingChange]
    warnings: list[ComparisonWarning]
    slices: dict[str, SliceDifferences]
    # None if the runs are two samples of traffic, which have no case to pair.
    pairing: Pairing | None = field(default=None, repr=False, compare=False)

    @property
    def pairs(self) -> int:
        """The number of cases that both runs have; 0 in an unpaired comparison."""
        return self.pairing.size if self.pairing else 0

    @property
    def tests(self) -> int:
        """The number of tests that the verdicts are corrected for."""
        return max((difference.tests for difference in self.metrics.values()), default=1)

    @property
    def tested(self) -> list[MetricDifference]:
        """The metrics that have a value in both runs."""
        return [difference for difference in self.metrics.values() if difference.delta]

    def names_with_verdict(self, verdict: Verdict) -> list[str]:
        """The names of the metrics that have this verdict, headline metrics first."""
        metrics = [d.metric for d in self.metrics.values() if d.verdict == verdict]
        return [metric.name for metric in sorted(metrics, key=lambda metric: not metric.headline)]

    @property
    def leading(self) -> list[MetricDifference]:
        """The handful of metrics that a summary starts with.

        No verdict is hidden by the choice: it includes every human rating that has a verdict, and
        at least the clearest metric that got better and the clearest that got worse.
        """
        tested = self.tested
        headlines = headline_metrics([d.metric for d in tested], _MAX_LEADING_METRICS)
        names = {metric.name for metric in headlines}
        for verdict in ("better", "worse"):
            significant = [d for d in tested if d.verdict == verdict]
            names |= {d.metric.name for d in significant if d.metric.stage == "people"}
            if significant and names.isdisjoint(d.metric.name for d in significant):
                names.add(min(significant, key=lambda d: d.adjusted_p).metric.name)
        return [d for d in tested if d.metric.name in names]

    @property
    def main_difference(self) -> MetricDifference | None:
        """The metric to look into first: one with a verdict, and about the answer's quality."""
        stage_order = {"people": 0, "answer": 1}
        return min(
            self.leading,
            key=lambda d: (d.verdict == "inconclusive", stage_order.get(d.metric.stage, 2)),
            default=None,
        )
