"""The `[judge]` and `[prices]` tables of `ragjury.toml`, and the built-in prices of models."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass

from ragjury._paths import bundled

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


class PriceList(dict[str, tuple[float, float]]):
    """The input and output price of each model.

    A dated name, such as gpt-4o-2024-08-06, has its family's price unless it is listed itself.
    """

    def __missing__(self, model: str) -> tuple[float, float]:
        family = re.sub(r"-\d{4}-\d\d-\d\d$", "", model)
        if family == model:
            raise KeyError(model)
        return self[family]


def price_list(configured: Mapping[str, Price]) -> PriceList:
    """Return the built-in prices, overridden by those that are configured."""
    built_in = tomllib.loads(bundled("data", "prices.toml").read_text(encoding="utf-8"))
    prices = {name: Price(**price) for name, price in built_in.items()} | dict(configured)
    return PriceList({name: (price.input, price.output) for name, price in prices.items()})


def price_of(model: str, configured: Mapping[str, Price]) -> Price | None:
    """Return a model's price, or `None` if it is neither built in nor configured."""
    try:
        return Price(*price_list(configured)[model])
    except KeyError:
        return None
