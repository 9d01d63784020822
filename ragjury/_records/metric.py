"""A metric's declaration, its score on one case, and its aggregate over many."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeVar, get_args

if TYPE_CHECKING:
    from numpy.typing import NDArray

Status = Literal["ok", "skipped", "error"]
Bounds = tuple[float | None, float | None]
Role = Literal["correctness", "faithfulness", "retrieval", "task", "refusal", "safety", "resource"]
Signal = Literal[
    "word_overlap",
    "short_answer",
    "reciprocal_rank",
    "ndcg",
    "recall",
    "personal_data",
    "errors",
    "outcome",
    "tool_calls",
]
# The signals of the metrics that only count shared words.
WORD_SIGNALS: frozenset[Signal] = frozenset({"word_overlap", "short_answer"})
Marks = Literal["unsupported", "used", "relevant", "hidden"]

STAGE_TITLES = {
    "people": "Ratings",
    "prompt": "Prompt",
    "retrieval": "Retrieval",
    "answer": "Answer",
    "agent": "Tools and predicted labels",
    "operations": "Operations",
    "imported": "Imported",
}
STAGES = tuple(STAGE_TITLES)
MAX_PRIMARY_METRICS = 5
# These reducers count classes over all the cases, so they are not a mean of the cases' values.
CLASS_REDUCERS = ("macro_f1", "micro_f1", "precision", "recall")


@dataclass(frozen=True, init=False)
class Metric:
    """The declaration of one number.

    Attributes:
        name: The name by which users ask for it.
        description: One line that explains it. `meaning` is the same attribute.
        requires: The columns without which a case is skipped. `needs` is the same attribute.
        bounds: The minimum and the maximum value; `None` leaves that side open.
        reducer: How cases combine: "mean"; a percentile such as "p95"; or, for scores made by
            `Score.classes`, "macro_f1", "micro_f1", "precision" or "recall".
        stage: The part of the system that it measures; pages group by it.
        headline: Whether it is preferred as a primary metric, and shown to reviewers.
        version: Raise it when the definition changes, so that old scores are told from new ones.
        role: The question that it answers: "correctness", "faithfulness", "retrieval", "task",
            "refusal", "safety" or "resource". Primary metrics are chosen by it, and so are those
            of failure analysis, highlights, the safety report and monitoring. Neither the role nor
            the attributes below enter the fingerprint.
        priority: Of several metrics with one role, the highest decides a case. Built-in metrics
            are below 0, and people's labels are at 100.
        pass_mark: How good a case must be to pass, from 0 (the worst value) to 1 (the best).
            With `None`, the value does not decide whether a case passes.
        signal: What the value is, where the role alone does not say: "word_overlap",
            "short_answer", "reciprocal_rank", "ndcg", "recall", "personal_data", "errors",
            "outcome" or "tool_calls".
        depth: How many of the top passages a retrieval metric looks at, such as 5 for recall@5.
        marks: How the case page highlights its spans: as "unsupported", "used" or "relevant"
            text, or not at all ("hidden").
        monitored: Whether a stream may track it by default, if its role is one that streams track.
    """

    # `meaning` and `needs` are the fields, because stored declarations and JSON have those keys.
    name: str
    meaning: str
    needs: tuple[str, ...] = ()
    bounds: Bounds = (0, 1)
    higher_is_better: bool = True
    reducer: str = "mean"
    unit: str = ""
    stage: str = "answer"
    headline: bool = True
    version: int = 1
    role: Role | None = None
    _: KW_ONLY
    priority: int = 0
    pass_mark: float | None = 0.5
    signal: Signal | None = None
    depth: int | None = None
    marks: Marks | None = None
    monitored: bool = True

    def __init__(
        self,
        name: str,
        meaning: str = "",
        needs: tuple[str, ...] = (),
        bounds: Bounds = (0, 1),
        higher_is_better: bool = True,
        reducer: str = "mean",
        unit: str = "",
        stage: str = "answer",
        headline: bool = True,
        version: int = 1,
        role: Role | None = None,
        *,
        priority: int = 0,
        pass_mark: float | None = 0.5,
        signal: Signal | None = None,
        depth: int | None = None,
        marks: Marks | None = None,
        monitored: bool = True,
        description: str | None = None,
        requires: tuple[str, ...] | None = None,
    ) -> None:
        # An alias wins over its field, because `dataclasses.replace` passes the old field too.
        vars(self).update(
            name=name,
            meaning=meaning if description is None else description,
            needs=needs if requires is None else requires,
            bounds=bounds,
            higher_is_better=higher_is_better,
            reducer=reducer,
            unit=unit,
            stage=stage,
            headline=headline,
            version=version,
            role=role,
            priority=priority,
            pass_mark=pass_mark,
            signal=signal,
            depth=depth,
            marks=marks,
            monitored=monitored,
        )
        self.__post_init__()

    def __post_init__(self) -> None:
        if not (re.fullmatch(r"mean|p[1-9]\d?", self.reducer) or self.counts_classes):
            reducers = f"mean, p1 to p99, {', '.join(CLASS_REDUCERS)}"
            raise ValueError(f"reducer must be one of {reducers}, not {self.reducer!r}")
        if self.counts_classes and self.bounds != (0, 1):
            raise ValueError(f"the bounds of {self.reducer} are (0, 1)")
        _check_choice("stage", self.stage, STAGES)
        if isinstance(self.requires, str):
            raise ValueError(f"requires (or needs) must be a tuple, such as ({self.requires!r},)")
        minimum, maximum = self.bounds
        if minimum is not None and maximum is not None and minimum >= maximum:
            raise ValueError(f"bounds must be (minimum, maximum), not {self.bounds}")
        self._check_role()

    def _check_role(self) -> None:
        for attribute, choices in (("role", Role), ("signal", Signal), ("marks", Marks)):
            if (value := getattr(self, attribute)) is not None:
                _check_choice(attribute, value, get_args(choices))
        if not isinstance(self.priority, int):
            raise ValueError(f"priority must be a whole number, not {self.priority!r}")
        if self.pass_mark is not None and not 0 <= self.pass_mark <= 1:
            raise ValueError(f"pass_mark must be from 0 to 1, not {self.pass_mark!r}")
        if self.depth is not None and self.depth < 1:
            raise ValueError(f"depth must be at least 1, not {self.depth!r}")
        if self.role == "safety" and self.pass_mark is not None and self.best_value is None:
            raise ValueError(
                "a safety metric needs a bound on its good side, such as bounds=(0, None) for a "
                "count of findings; or pass_mark=None, to flag the cases that have spans"
            )

    @property
    def description(self) -> str:
        """One line that explains the metric."""
        return self.meaning

    @property
    def requires(self) -> tuple[str, ...]:
        """The columns without which a case is skipped."""
        return self.needs

    @property
    def is_price(self) -> bool:
        """Whether it is time, tokens or money. The system's failures count as quality instead."""
        return self.role == "resource" and self.signal != "errors"

    @property
    def best_value(self) -> float | None:
        """The bound on the better side, if it has one."""
        minimum, maximum = self.bounds
        return maximum if self.higher_is_better else minimum

    @property
    def counts_classes(self) -> bool:
        """Whether its reducer counts classes over all the cases, as F1 does."""
        return self.reducer in CLASS_REDUCERS


def _check_choice(attribute: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{attribute} must be one of {', '.join(choices)}, not {value!r}")


class Span(NamedTuple):
    """Evidence: code points `start` to `end` of `answer`, `contexts.0`, `steps.0` or the like."""

    field: str
    start: int
    end: int


class _ClaimFields(NamedTuple):
    text: str
    verdict: str
    holds: bool | None = None
    reason: str = ""


class Claim(_ClaimFields):
    """Evidence: a statement or a class, its verdict in words, and whether that is a good one.

    `passage` is the rank, from 1, of the passage that supports the statement. It is an attribute
    outside the tuple, so that a claim always unpacks into four values.
    """

    passage: int | None = None

    def __new__(
        cls,
        text: str,
        verdict: str,
        holds: bool | None = None,
        reason: str = "",
        *,
        passage: int | None = None,
    ) -> Self:
        claim = tuple.__new__(cls, (text, verdict, holds, reason))
        if passage is not None:
            claim.passage = passage
        return claim

    def _replace(self, **changes: Any) -> Self:
        fields: dict[str, Any] = {**self._asdict(), "passage": self.passage, **changes}
        return type(self)(**fields)


# The verdicts on a class in one case.
FOUND = "found"
MISSED = "missed"
FALSE_ALARM = "false alarm"
FAILED = "failed"


class Score(NamedTuple):
    """One metric on one case. Only an "ok" score has a value."""

    value: float | None
    reason: str = ""
    spans: Sequence[Span] = ()
    status: Status = "ok"
    claims: Sequence[Claim] = ()

    @classmethod
    def share(cls, claims: Sequence[Claim], what: str) -> Self:
        """The share of the claims that hold. `what` ends the reason: "claims are supported"."""
        holding = sum(1 for claim in claims if claim.holds)
        return cls(holding / len(claims), f"{holding} of {len(claims)} {what}.", claims=claims)

    @classmethod
    def classes(cls, expected: Collection[str], predicted: Collection[str] | None) -> Self:
        """The F1 of one case's labels. `predicted` is `None` where the system failed."""
        gold = set(expected)
        if predicted is None:
            # Even with no class expected, one claim records that the system failed.
            claims = [Claim(name, FAILED, False) for name in sorted(gold) or [""]]
            return cls(0.0, f"Expected {_list_classes(gold)}; the system failed.", claims=claims)
        chosen = set(predicted)
        claims = [Claim(name, FOUND, True) for name in sorted(gold & chosen)]
        claims += [Claim(name, MISSED, False) for name in sorted(gold - chosen)]
        claims += [Claim(name, FALSE_ALARM, False) for name in sorted(chosen - gold)]
        f1 = 2 * len(gold & chosen) / (len(gold) + len(chosen)) if claims else 1.0
        reason = f"Expected {_list_classes(gold)}; predicted {_list_classes(chosen)}."
        return cls(f1, reason, claims=claims)

    @classmethod
    def skipped(cls, reason: str) -> Self:
        """The score of a case to which the metric does not apply."""
        return cls(None, reason, (), "skipped")

    @classmethod
    def error(cls, reason: str) -> Self:
        """The score of a case to which the metric applies, but on which it failed."""
        return cls(None, reason, (), "error")


def _list_classes(classes: Collection[str]) -> str:
    return ", ".join(sorted(classes)) or "none"


class Calibration(NamedTuple):
    """A team's own weights for the grounding detector, and the metrics' version under them."""

    version: int
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Aggregate:
    """A metric over many cases, with its 95% interval. `None` means undefined, never zero.

    Attributes:
        scored: The rows that have a value. Like the next three counts, it counts every repeat.
        distinct_cases: The cases among the scored rows.
        units: The independent units that the interval rests on: those cases, with the turns of a
            conversation counted as one.
    """

    value: float | None
    low: float | None
    high: float | None
    scored: int
    skipped: int
    errors: int
    pending: int = 0
    distinct_cases: int = 0
    units: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "distinct_cases", self.distinct_cases or self.scored)
        object.__setattr__(self, "units", self.units or self.distinct_cases)


def format_value(value: float | None, metric: Metric, *, unit: bool = True) -> str:
    """Write a value at the precision that a reader can use."""
    if value is None:
        return "–"
    text = _rounded(value, metric)
    return f"{text} {metric.unit}" if unit and metric.unit else text


def format_against(value: float | None, limit: float, metric: Metric, *, unit: bool = True) -> str:
    """Write a value with enough digits to show on which side of a limit it lies."""
    if value is None:
        return "–"
    text = digits_against(value, limit, _rounded(value, metric))
    return f"{text} {metric.unit}" if unit and metric.unit else text


def format_apart(first: float, second: float, metric: Metric) -> tuple[str, str]:
    """Write two values without their unit, and with enough digits to tell which is higher."""
    first_text = format_against(first, second, metric, unit=False)
    # The second is held against the first as it is printed, or both could round to one number.
    printed = float(first_text.replace(",", ""))
    return first_text, format_against(second, printed, metric, unit=False)


def digits_against(value: float, limit: float, rounded: str) -> str:
    """Add decimals to a rounded value for as long as rounding carries it onto or over a limit."""

    def side(number: float) -> int:
        if math.isclose(number, limit, rel_tol=1e-9):
            return 0
        return 1 if number > limit else -1

    text = rounded
    decimals = len(rounded.partition(".")[2])
    while side(float(text.replace(",", ""))) != side(value):
        decimals += 1
        text = f"{value:,.{decimals}f}"
    return text


def _rounded(value: float, metric: Metric) -> str:
    size = abs(value)
    is_share = metric.bounds == (0, 1)
    if size >= 1e12 or (0 < size < 1e-7 and not is_share):
        return f"{value:.3g}"
    if 0 < size < 0.1 and not is_share:
        # Two decimals would turn a small cost into 0, so it keeps three significant digits.
        decimals = 2 - math.floor(math.log10(size))
        return f"{value:.{decimals}f}".rstrip("0")
    if size >= 100:
        return f"{value:,.0f}"
    if size >= 10:
        return f"{value:.1f}"
    if size > 1 or metric.unit:
        return f"{value:.2f}"
    return f"{value:.3f}"


def format_interval(aggregate: Aggregate, metric: Metric) -> str:
    """Write an aggregate's 95% interval, or a dash where it has none."""
    if aggregate.low is None or aggregate.high is None:
        return "–"
    low = format_value(aggregate.low, metric, unit=False)
    high = format_value(aggregate.high, metric, unit=False)
    return f"{low} to {high}"


_Values = TypeVar("_Values", float, "NDArray[Any]")


def goodness(metric: Metric, value: _Values, bounds: Bounds | None = None) -> _Values:
    """Scale a value, or an array of them, from 0 (the worst) to 1 (the best).

    The metric must have both bounds, or else `bounds` must stand in for them.
    """
    minimum, maximum = bounds or metric.bounds
    assert minimum is not None
    assert maximum is not None
    share: _Values = (value - minimum) / (maximum - minimum)
    if not metric.higher_is_better:
        share = 1 - share
    return share
