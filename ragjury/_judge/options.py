"""The `[judge]` and `[prices]` tables of `ragjury.toml`, and what a budget may be."""

import math
from dataclasses import dataclass
from numbers import Real

from ragjury._errors import InputError
from ragjury._formatting import short_repr

# The minimum and maximum of each numeric option.
_OPTION_RANGES = {
    "concurrency": (1, 512),
    "timeout_s": (0.1, 86_400),
    "retries": (0, 20),
    "max_tokens": (1, 1_000_000),
    "temperature": (0, 2),
    "budget": (0, 1_000_000),
}


@dataclass(frozen=True)
class JudgeOptions:
    """The settings under `[judge]`."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads this as it is)

    # The maximum number of calls in flight.
    concurrency: int = 16
    timeout_s: float = 120
    # The number of further tries after a 429, a 5xx or a lost connection.
    retries: int = 5
    # The maximum length of a reply.
    max_tokens: int = 4096
    temperature: float = 0
    # The US dollars that one job may spend, unless it names its own budget.
    budget: float | None = None
    # This is not a setting. It is here so that whoever tries it is told where the model is set.
    model: str | None = None

    def __post_init__(self) -> None:
        if self.model is not None:
            raise ValueError("the model is set as RAGJURY_JUDGE_MODEL, or by the argument judge")
        for name, (minimum, maximum) in _OPTION_RANGES.items():
            value = getattr(self, name)
            if value is not None and not minimum <= value <= maximum:
                raise ValueError(f"{name} must be from {minimum:,} to {maximum:,}")


@dataclass(frozen=True)
class Price:
    """A model's price, in US dollars per million tokens."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    input: float
    output: float = 0

    def __post_init__(self) -> None:
        if not (0 <= self.input < math.inf and 0 <= self.output < math.inf):
            raise ValueError("a price must be 0 or more")

    def of(self, input_tokens: float, output_tokens: float) -> float:
        """Return the cost of these tokens, in US dollars."""
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


def check_budget(budget: object) -> None:
    """Raise an `InputError` unless this is no budget, or an amount that can stop the judge."""
    if budget is None:
        return
    is_number = isinstance(budget, Real) and not isinstance(budget, bool)
    # NaN fails every comparison, so nothing would ever exceed it.
    if not (is_number and 0 <= budget < math.inf):  # type: ignore[operator]
        raise InputError(
            f"A budget is 0 or more US dollars, not {short_repr(budget)}. For no limit, give none."
        )
