"""What a metric declares, what it gives for one case, and what it gives for many."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

Status = Literal["ok", "skipped", "error"]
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
# These count classes over all the cases, so they are no mean of the cases' values.
CLASS_REDUCERS = ("macro_f1", "micro_f1", "precision", "recall")


@dataclass(frozen=True)
class Metric:
    """The declaration of one number.

    Attributes:
        name: How users ask for it.
        meaning: One line for people.
        needs: The columns without which a case is skipped.
        bounds: The least and the greatest value; `None` leaves that side open.
        reducer: How cases combine: "mean"; a percentile such as "p95"; or, for scores made by
            `Score.classes`, "macro_f1", "micro_f1", "precision" or "recall".
        stage: The part of the system that it judges; pages group by it.
        headline: Whether summaries lead with it.
        version: Raise it when the definition changes, so that old scores are told from new ones.
    """

    name: str
    meaning: str
    needs: tuple[str, ...] = ()
    bounds: tuple[float | None, float | None] = (0, 1)
    higher_is_better: bool = True
    reducer: str = "mean"
    unit: str = ""
    stage: str = "answer"
    headline: bool = True
    version: int = 1

    def __post_init__(self) -> None:
        if not (re.fullmatch(r"mean|p[1-9]\d?", self.reducer) or self.counts_classes):
            known = f"mean, p1 to p99, {', '.join(CLASS_REDUCERS)}"
            raise ValueError(f"reducer must be one of {known}, not {self.reducer!r}")
        if self.counts_classes and self.bounds != (0, 1):
            raise ValueError(f"the bounds of {self.reducer} are (0, 1)")
        if self.stage not in STAGES:
            raise ValueError(f"stage must be one of {', '.join(STAGES)}, not {self.stage!r}")
        if isinstance(self.needs, str):
            raise ValueError(f"needs must be a tuple, such as ({self.needs!r},)")
        low, high = self.bounds
        if low is not None and high is not None and low >= high:
            raise ValueError(f"bounds must be (least, greatest), not {self.bounds}")

    @property
    def counts_classes(self) -> bool:
        return self.reducer in CLASS_REDUCERS


def metric_from(declaration: dict[str, Any]) -> Metric:
    """Rebuild a metric from its fields as JSON gave them back."""
    tuples: dict[str, Any] = {name: tuple(declaration[name]) for name in ("needs", "bounds")}
    return Metric(**(declaration | tuples))


class Span(NamedTuple):
    """Evidence: code points `start` to `end` of a field such as `answer` or `contexts.0`."""

    field: str
    start: int
    end: int


class Claim(NamedTuple):
    """Evidence: a statement or a class, its verdict in words, and whether that is a good one."""

    text: str
    verdict: str
    holds: bool | None = None
    reason: str = ""


# What became of a class in one case.
FOUND, MISSED, FALSE_ALARM, FAILED = "found", "missed", "false alarm", "failed"
# How the two classes of a yes/no label may be written.
SPELLINGS = {"true": ("true", "yes", "y", "t", "1"), "false": ("false", "no", "n", "f", "0")}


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
        holding = sum(bool(claim.holds) for claim in claims)
        return cls(holding / len(claims), f"{holding} of {len(claims)} {what}.", claims=claims)

    @classmethod
    def classes(cls, expected: Collection[str], predicted: Collection[str] | None) -> Self:
        """The F1 of one case's labels. `predicted` is `None` where the system failed."""
        wanted, given = set(expected), set(predicted or ())
        words = [", ".join(sorted(side)) or "none" for side in (wanted, given)]
        if predicted is None:
            claims = [Claim(name, FAILED, False) for name in sorted(wanted) or [""]]
            return cls(0.0, f"Expected {words[0]}; the system failed.", claims=claims)
        claims = [
            Claim(name, verdict, verdict == FOUND)
            for verdict, names in (
                (FOUND, wanted & given),
                (MISSED, wanted - given),
                (FALSE_ALARM, given - wanted),
            )
            for name in sorted(names)
        ]
        value = 2 * len(wanted & given) / (len(wanted) + len(given)) if claims else 1.0
        return cls(value, f"Expected {words[0]}; predicted {words[1]}.", claims=claims)

    @classmethod
    def skipped(cls, reason: str) -> Self:
        """The metric does not apply to this case."""
        return cls(None, reason, (), "skipped")

    @classmethod
    def error(cls, reason: str) -> Self:
        """The metric applies, but could not be worked out."""
        return cls(None, reason, (), "error")


class Calibration(NamedTuple):
    """A team's own weights for the grounding detector, as a version of the metrics."""

    version: int
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Aggregate:
    """A metric over many cases, with its 95% interval. `None` means undefined, never zero."""

    value: float | None
    low: float | None
    high: float | None
    scored: int
    skipped: int
    errors: int
    pending: int = 0


def format_value(value: float | None, metric: Metric, *, unit: bool = True) -> str:
    """A value at the precision that a reader can use."""
    if value is None:
        return "–"
    size = abs(value)
    if size >= 1e12 or (0 < size < 1e-7 and metric.bounds != (0, 1)):
        text = f"{value:.3g}"
    elif 0 < size < 0.1 and metric.bounds != (0, 1):  # a cost, which two decimals would make 0
        text = f"{value:.{2 - math.floor(math.log10(size))}f}".rstrip("0")
    elif size >= 100:
        text = f"{value:,.0f}"
    else:
        text = f"{value:.{1 if size >= 10 else 2 if size > 1 or metric.unit else 3}f}"
    return f"{text} {metric.unit}" if unit and metric.unit else text


def format_interval(aggregate: Aggregate, metric: Metric) -> str:
    if aggregate.low is None or aggregate.high is None:
        return "–"
    low, high = (format_value(end, metric, unit=False) for end in (aggregate.low, aggregate.high))
    return f"{low} to {high}"


def goodness(metric: Metric, value: float) -> float:
    """From 0, the worst value, to 1. The metric must have both bounds."""
    least, greatest = metric.bounds
    assert least is not None
    assert greatest is not None
    share = (value - least) / (greatest - least)
    return share if metric.higher_is_better else 1 - share
