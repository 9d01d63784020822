"""The judge's part of `ragjury.toml`, and what its models cost."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass

from ragjury._paths import bundled


@dataclass(frozen=True)
class JudgeOptions:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads this as it is)

    # Calls at once.
    concurrency: int = 16
    timeout_s: float = 120
    # Further tries after a 429, a 5xx or a lost connection.
    retries: int = 5
    # The longest reply.
    max_tokens: int = 4096
    temperature: float = 0
    # US dollars that one job may spend, unless it names its own budget.
    budget: float | None = None
    # Here only so that whoever tries it is told where it belongs.
    model: str | None = None

    def __post_init__(self) -> None:
        if self.model is not None:
            raise ValueError("the model is set in the environment, as RAGJURY_JUDGE_MODEL")
        for name, (least, most) in {
            "concurrency": (1, 512),
            "timeout_s": (0.1, 86_400),
            "retries": (0, 20),
            "max_tokens": (1, 1_000_000),
            "temperature": (0, 2),
            "budget": (0, 1_000_000),
        }.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise ValueError(f"{name} must be from {least:,} to {most:,}")


@dataclass(frozen=True)
class Price:
    """US dollars a million tokens."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    input: float
    output: float = 0

    def __post_init__(self) -> None:
        if not (0 <= self.input < math.inf and 0 <= self.output < math.inf):
            raise ValueError("a price must be 0 or more")

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


class PriceList(dict[str, tuple[float, float]]):
    """By model, the prices in and out. A dated name has its family's, unless it is listed."""

    def __missing__(self, model: str) -> tuple[float, float]:
        if (family := re.sub(r"-\d{4}-\d\d-\d\d$", "", model)) == model:
            raise KeyError(model)
        return self[family]


def price_list(own: Mapping[str, Price]) -> PriceList:
    listed = tomllib.loads(bundled("data", "prices.toml").read_text(encoding="utf-8"))
    prices = {name: Price(**price) for name, price in listed.items()} | dict(own)
    return PriceList({name: (price.input, price.output) for name, price in prices.items()})


def price_of(model: str, own: Mapping[str, Price]) -> Price | None:
    try:
        return Price(*price_list(own)[model])
    except KeyError:
        return None
