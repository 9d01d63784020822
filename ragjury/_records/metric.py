"""What a metric declares, what it gives for one case, and what it gives for many."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

Status = Literal["ok", "skipped", "error"]
STAGES = ("people", "prompt", "retrieval", "answer", "agent", "operations", "imported")


@dataclass(frozen=True)
class Metric:
    """The declaration of one number.

    Attributes:
        name: How users ask for it.
        meaning: One line for people.
        needs: The columns without which a case is skipped.
        bounds: The least and the greatest value; `None` leaves that side open.
        reducer: How cases combine: "mean", or a percentile such as "p95".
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
        if not re.fullmatch(r"mean|p[1-9]\d?", self.reducer):
            raise ValueError(f"reducer must be 'mean' or 'p1' to 'p99', not {self.reducer!r}")
        if self.stage not in STAGES:
            raise ValueError(f"stage must be one of {', '.join(STAGES)}, not {self.stage!r}")
        if isinstance(self.needs, str):
            raise ValueError(f"needs must be a tuple, such as ({self.needs!r},)")
        low, high = self.bounds
        if low is not None and high is not None and low >= high:
            raise ValueError(f"bounds must be (least, greatest), not {self.bounds}")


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
    """Evidence from a judge: a statement, its verdict in words, and whether that is a good one."""

    text: str
    verdict: str
    holds: bool | None = None
    reason: str = ""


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
    def skipped(cls, reason: str) -> Self:
        """The metric does not apply to this case."""
        return cls(None, reason, (), "skipped")

    @classmethod
    def error(cls, reason: str) -> Self:
        """The metric applies, but could not be worked out."""
        return cls(None, reason, (), "error")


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
    if size >= 1e12 or (0 < size < 0.01 and metric.bounds != (0, 1)):
        text = f"{value:.3g}"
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
