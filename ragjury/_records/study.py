"""A study that tunes a system round by round, with the evidence for each of its decisions.

These classes are stored as JSON, so their fields' names must stay. Release 995a227 stored some of
the evidence as sentences. The fields that say so may hold such a sentence, which is only shown.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from ragjury._records.metric import Aggregate, Metric

# Proposers see the tuning split. The validation split decides each round, and the final split
# is used once, to confirm the gain.
TUNING = "tuning"
VALIDATION = "validation"
FINAL = "final"
SPLITS = (TUNING, VALIDATION, FINAL)

# Round 0 is the start. A round with "no proposal" has no run.
Decision = Literal["start", "accepted", "rolled back", "no proposal"]
StudyVerdict = Literal["gain", "inconclusive", "worse", "unchanged"]


@dataclass(frozen=True)
class MetricChange:
    """The paired comparison of one metric between two of a study's runs.

    The numbers that may be `None` are so if the metric has no value on both runs.
    """

    metric: Metric
    verdict: Literal["better", "worse", "inconclusive"]
    base: float | None
    candidate: float | None
    # The 95% interval of the difference.
    low: float | None
    high: float | None
    p: float | None
    # The p-value after Holm's correction for `tests` tests.
    adjusted_p: float | None
    # The minimum detectable difference.
    detectable: float | None
    wins: int
    ties: int
    losses: int
    # The number of pairs that differ.
    changed: int = 0
    tests: int = 1
    # The independent units among the pairs. An older study did not record them.
    units: int | None = None
    # A sentence from release 995a227.
    summary: str = ""

    @property
    def pairs(self) -> int:
        """The number of cases that have a value in both runs."""
        return self.wins + self.ties + self.losses


@dataclass(frozen=True)
class MissedThreshold:
    """A threshold of the gate that a run does not meet."""

    metric: Metric
    aggregate: Aggregate
    limit: float
    is_minimum: bool
    # The tag values of the cases that it applies to. It is empty for the whole run.
    slice: dict[str, str]
    # Whether it is unmet because scores are pending or too many are errors, whatever the value.
    is_incomplete: bool


class UncheckedCause(StrEnum):
    """Why the gate could not check something."""

    # These concern one criterion.
    UNKNOWN_NAME = "unknown_name"
    NO_VALUE = "no_value"
    ALL_SKIPPED = "all_skipped"
    LOW_COVERAGE = "low_coverage"
    NOT_RATED = "not_rated"
    TOO_FEW_LABELS = "too_few_labels"
    NON_RANDOM_LABELS = "non_random_labels"
    # These concern the run as a whole.
    UNFINISHED = "unfinished"
    NOTHING_MEASURED = "nothing_measured"
    # These concern the comparison with the baseline.
    NOT_COMPARED = "not_compared"
    UNFINISHED_BASELINE = "unfinished_baseline"
    LOST_CASES = "lost_cases"


@dataclass(frozen=True)
class Unchecked:
    """Something that the gate could not check. Each cause fills only the fields that it needs."""

    cause: UncheckedCause
    # The metrics in question. For an unknown slice, it is the criterion's title.
    names: list[str]
    # The error that looking up an unknown name raised, or an evaluator's commonest reason to skip.
    message: str = ""
    # How many of the `cases` have a value, a label, or that reason to be skipped.
    count: int = 0
    cases: int = 0


@dataclass(frozen=True)
class GateFailure:
    """Everything that kept a run from passing the study's gate."""

    run: str
    # The share of a metric's scores that the gate allowed to be errors.
    max_error_rate: float
    missed: list[MissedThreshold]
    unchecked: list[Unchecked]
    regressions: list[MetricChange]


class ReasonKind(StrEnum):
    """What decided a round."""

    START = "start"
    # The round was accepted.
    GAINED = "gained"
    # The round was rolled back.
    TARGET_FAILED = "target_failed"
    NO_VALUE = "no_value"
    NO_GAIN_ON_TUNING = "no_gain_on_tuning"
    NO_GAIN_ON_VALIDATION = "no_gain_on_validation"
    FAILED_GATE = "failed_gate"
    # The round had no proposal.
    ALREADY_TRIED = "already_tried"
    SEARCH_EXHAUSTED = "search_exhausted"
    NO_FAILING_CASE = "no_failing_case"
    NOTHING_PROPOSED = "nothing_proposed"
    INVALID_VALUE = "invalid_value"
    UNUSABLE_REPLY = "unusable_reply"


@dataclass(frozen=True)
class Reason:
    """Why a round was decided as it was. Each kind fills only the fields that it needs."""

    kind: ReasonKind
    # The objectives on the validation split: those that gained, or else all of them.
    changes: list[MetricChange] = field(default_factory=list)
    gate_failure: GateFailure | None = None
    # The round that has tried the same parameters.
    earlier_round: int | None = None
    # The parameter whose proposed value is invalid.
    parameter: str = ""
    # The message of the error that the target, the model's reply or the value caused.
    error: str = ""


@dataclass(frozen=True)
class FailureCount:
    """How many cases of the tuning split failed, and the key of their commonest cause."""

    failing: int
    checked: int
    commonest_cause: str


@dataclass(frozen=True)
class Round:
    """One set of parameters, its scores, and the decision on it."""

    number: int
    proposer: str
    parameters: dict[str, Any]
    # The number of the round that was the best when this one began.
    against: int | None = None
    # The reasoning of the model that proposed it, if a model did.
    idea: str = ""
    # What was failing when it began. It may be a sentence from release 995a227.
    diagnosis: FailureCount | str | None = None
    # A round with no decision is under way.
    decision: Decision | None = None
    # It may be a sentence from release 995a227.
    reason: Reason | str | None = None
    # The name of its run on each split.
    runs: dict[str, str] = field(default_factory=dict)
    # For each split and objective, its `value`, `low` and `high`.
    scores: dict[str, dict[str, dict[str, float | None]]] = field(default_factory=dict)

    @property
    def was_in_force(self) -> bool:
        """Whether its parameters were the best at some time."""
        return self.decision in ("start", "accepted")

    def objective_values(self, split: str) -> list[float] | None:
        """Return the objectives' values on a split, or `None` unless each of them has one."""
        scores = self.scores.get(split, {})
        values = [value for score in scores.values() if (value := score["value"]) is not None]
        if not values or len(values) < len(scores):
            return None
        return values


@dataclass(frozen=True)
class Setup:
    """What is settled when a study begins."""

    # A hash of the study's file, target and corpus, which must not change while it runs.
    fingerprint: str
    target: str
    apply_to: str
    rounds: int
    objectives: list[str]
    # The dataset version of each split, and its number of cases.
    splits: dict[str, str]
    sizes: dict[str, int]
    # Whether an earlier study has used cases of the final split, and the names of those studies.
    reuses_final_split: bool = False
    earlier_studies: list[str] = field(default_factory=list)
    silver_cases: int = 0
    # Sentences from release 995a227, which stand for the two fields above.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    """How a study ended: what the final split showed of the best round against the start."""

    verdict: StudyVerdict
    # Each objective's change, and the two runs. Both are empty if the final split was not used.
    metrics: dict[str, MetricChange] = field(default_factory=dict)
    runs: list[str] = field(default_factory=list)
    gate_failure: GateFailure | None = None
    # Whether the parameter file has the starting parameters again.
    rolled_back: bool = False
    # A sentence from release 995a227.
    summary: str = ""


@dataclass(frozen=True)
class Study:
    """A study as it is stored. It has an outcome once it has ended."""

    id: int
    name: str
    setup: Setup
    # The job of the process that ran it last.
    job_id: int
    # A round's number is its position in this list.
    rounds: list[Round]
    outcome: Outcome | None

    @property
    def start(self) -> Round:
        """Round 0, with the parameters that the study began with."""
        return self.rounds[0]

    @property
    def best(self) -> Round:
        """The last round that was accepted, or else the start."""
        accepted = [round_ for round_ in self.rounds if round_.decision == "accepted"]
        return accepted[-1] if accepted else self.start

    @property
    def in_force(self) -> Round:
        """The round whose parameters the system has now."""
        if self.outcome and self.outcome.rolled_back:
            return self.start
        return self.best
