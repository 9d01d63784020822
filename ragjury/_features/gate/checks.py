"""The checks that the gate reports, one class for each kind. `_render.gate` words them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ragjury._features.compare import MetricDifference
from ragjury._features.gate.criteria import Threshold
from ragjury._features.scoring import MetricAvailability
from ragjury._records.metric import Aggregate, Metric

Status = Literal["met", "missed", "incomplete", "not measured"]
# A part of a run: the cases that have all of these values of these tags. Empty for the whole run.
TagValues = tuple[tuple[str, str], ...]

# A human rating that some cases lack meets a threshold only with at least this many labels, on
# different cases and conversations.
MIN_LABELS = 20
# With fewer cases than this, no difference can be significant, however large it is.
_MIN_CASES_TO_DETECT = 6


@dataclass(frozen=True, kw_only=True)
class GateCheck:
    """One thing that the gate checked. The gate passes if none of its checks fails."""

    status: Status

    @property
    def fails(self) -> bool:
        return self.status != "met"


# Checks against the criteria's thresholds


@dataclass(frozen=True, kw_only=True)
class MeasuredCriterion(GateCheck):
    """A criterion that was measured, with the threshold that decided it."""

    title: str
    slice: TagValues
    threshold: Threshold
    metric: Metric
    aggregate: Aggregate
    # The metric that the criterion is really about, if the run lacks it and this one replaces it.
    stands_in_for: str | None = None
    # People's rating of that metric's name, if the run has one. The criterion does not go by it.
    unused_rating: str | None = None
    # The ratings behind the value that cover only some cases, not all of them drawn at random.
    picked_ratings: tuple[str, ...] = ()

    @property
    def is_close(self) -> bool:
        """Whether the interval holds the threshold, so that other cases could turn the outcome."""
        low, high, limit = self.aggregate.low, self.aggregate.high, self.threshold.limit
        if limit in self.metric.bounds:
            return False
        return low is None or high is None or low < limit < high


@dataclass(frozen=True)
class UnknownSlice:
    """The criterion names a tag, or a value of a tag, that the run does not have."""

    # The message of the error that looking it up raised.
    message: str


@dataclass(frozen=True)
class UnknownMetric:
    """The criterion names a metric that does not exist."""

    metric: str
    known: Sequence[str]


@dataclass(frozen=True)
class MisspeltAlternative:
    """One of the criterion's alternative thresholds names a metric that is probably misspelt."""

    metric: str
    known: Sequence[str]


@dataclass(frozen=True)
class MetricUnavailable:
    """The metric exists, but the run was not scored with it, or it skipped every case."""

    availability: MetricAvailability


@dataclass(frozen=True)
class NoValue:
    """The run has the metric, but none of the cases in question has a value."""

    metric: str


@dataclass(frozen=True)
class NotRated:
    """Nobody has rated the run on this criterion. `rated` are those that people did rate."""

    metric: str
    rated: Sequence[str]


@dataclass(frozen=True)
class TooFewLabels:
    """A human rating has fewer than `MIN_LABELS` labels, and some cases have none."""

    metric: str
    labels: int


@dataclass(frozen=True)
class NonRandomLabels:
    """A human rating covers only some cases, which were not drawn at random."""

    metric: str


@dataclass(frozen=True)
class LowCoverage:
    """The share of the cases that have a value is below the criteria's `min_coverage`."""

    metric: str
    scored: int
    cases: int


UnmeasuredReason = (
    UnknownSlice
    | UnknownMetric
    | MisspeltAlternative
    | MetricUnavailable
    | NoValue
    | NotRated
    | TooFewLabels
    | NonRandomLabels
    | LowCoverage
)


@dataclass(frozen=True, kw_only=True)
class UnmeasuredCriterion(GateCheck):
    """A criterion that could not be measured, or only on too little evidence."""

    status: Status = "not measured"
    title: str
    slice: TagValues = ()
    reason: UnmeasuredReason
    # A user's own criteria must be measured. The built-in ones need not all apply to a run.
    is_required: bool

    @property
    def fails(self) -> bool:
        return self.is_required


# Checks of the run as a whole


@dataclass(frozen=True, kw_only=True)
class UnfinishedScoring(GateCheck):
    """These metrics have pending scores, or more errors than the criteria allow."""

    status: Status = "incomplete"
    metrics: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class NothingMeasured(GateCheck):
    """Nothing about the run's quality or speed was measured, so there is no evidence to pass on."""

    status: Status = "missed"


# Checks against the baseline


@dataclass(frozen=True, kw_only=True)
class BaselineNotNamed(GateCheck):
    """The criteria have rules for a baseline, but no baseline run was named."""

    status: Status = "not measured"


@dataclass(frozen=True, kw_only=True)
class Regression(GateCheck):
    """A metric is significantly worse than in the baseline, by more than its tolerance."""

    status: Status = "missed"
    difference: MetricDifference
    # The tolerance that it exceeds: in the metric's own unit, or else as a share of the baseline.
    tolerance: float | None = None
    relative_tolerance: float | None = None


@dataclass(frozen=True, kw_only=True)
class NotCompared(GateCheck):
    """No case has a value of these metrics in both runs; or of any metric, if none is listed."""

    status: Status = "not measured"
    metrics: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class UnusableBaseline(GateCheck):
    """The comparison with the baseline leaves out too much to be relied on."""

    status: Status = "incomplete"
    # The baseline's metrics that have pending scores or too many errors.
    unfinished: Sequence[str]
    # The baseline's metrics that this run has on too few of the same cases.
    lost: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class NoRegression(GateCheck):
    """None of the metrics that were compared has regressed."""

    status: Status = "met"
    compared: Sequence[MetricDifference]

    @property
    def tolerated(self) -> list[MetricDifference]:
        """The metrics that are significantly worse, but within their tolerance."""
        return [difference for difference in self.compared if difference.verdict == "worse"]

    @property
    def sample_sizes(self) -> list[int]:
        """The numbers of cases that the metrics were compared on, in ascending order."""
        sizes = {min(d.unpaired_sizes) if d.unpaired_sizes else d.pairs for d in self.compared}
        return sorted(sizes)

    @property
    def has_too_few_cases(self) -> bool:
        """Whether not even a large regression could have been detected."""
        return max(difference.units for difference in self.compared) < _MIN_CASES_TO_DETECT
