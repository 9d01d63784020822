"""Speed, failures and cost, as the system recorded them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ragjury import Case, Evaluator, EvaluatorContext, Metric, Score

TOKEN_COLUMNS = ("input_tokens", "output_tokens")


def _resource(name: str, description: str, requires: tuple[str, ...], unit: str = "") -> Metric:
    """Declare an amount of time, tokens or money, of which less is better."""
    return Metric(
        name,
        description,
        requires,
        bounds=(0, None),
        higher_is_better=False,
        unit=unit,
        stage="operations",
        headline=False,
        role="resource",
        priority=-100,
        monitored=False,
    )


def _time(name: str, column: str, reducer: str, description: str) -> Metric:
    return replace(_resource(name, description, (column,), unit="ms"), reducer=reducer)


TIMES = [
    _time("latency_p50_ms", "latency_ms", "p50", "The time within which half of the answers came."),
    replace(
        _time(
            "latency_p95_ms", "latency_ms", "p95", "The time within which 95% of the answers came."
        ),
        headline=True,
        priority=-90,
        monitored=True,
    ),
    _time("latency_mean_ms", "latency_ms", "mean", "The mean time to a whole answer."),
    _time(
        "first_token_p95_ms", "first_token_ms", "p95", "The time within which 95% of answers began."
    ),
    _time("routing_mean_ms", "routing_ms", "mean", "The mean time to choose a tool."),
]


@dataclass(frozen=True)
class Operations(Evaluator):
    """Percentiles interpolate as NumPy does by default. A missing time is skipped, never 0."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        error_rate = Metric(
            "error_rate",
            "Share of the cases on which the system failed or gave no output.",
            higher_is_better=False,
            stage="operations",
            headline="error" in columns,
            role="resource",
            priority=-80,
            signal="errors",
        )
        return [*TIMES, error_rate]

    def score(self, case: Case) -> dict[str, Score]:
        scores = {"error_rate": Score(float(bool(case.error)), "No failure was recorded.")}
        for metric in TIMES:
            (column,) = metric.requires
            scores[metric.name] = Score(case.get(column), f"This case's {column}, as recorded.")
        return scores


@dataclass(frozen=True)
class Tokens(Evaluator):
    """`tokens_mean` needs both the input and the output count."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [_resource("tokens_mean", "The mean tokens of a case, in and out.", TOKEN_COLUMNS)]

    def score(self, case: Case) -> dict[str, Score]:
        read, written = map(case.get, TOKEN_COLUMNS)
        return {"tokens_mean": Score(read + written, f"{read:,.0f} in and {written:,.0f} out.")}


@dataclass(frozen=True)
class Cost(Evaluator):
    """A recorded `cost` is in US dollars. Without one, the tokens are priced by `model`, and a case
    with an unknown price is skipped. `rate` is how much of `currency` one dollar buys."""

    currency: str = "USD"
    rate: float | None = None
    # The context's prices. As a field, they enter the fingerprint.
    _prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.currency == "USD") != (self.rate is None):
            raise ValueError("a currency other than USD and its rate go together")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise ValueError("the rate must be above 0")

    def bind_context(self, context: EvaluatorContext) -> Self:
        return replace(self, _prices=context.prices)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        for_pricing = (*TOKEN_COLUMNS, "model")
        for_total = () if "cost" in columns else for_pricing
        total = _resource("cost_mean", "The mean cost of a case.", for_total, self.currency)
        sides = [
            _resource(
                f"{side}_cost_mean",
                f"The mean price of a case's {side} tokens.",
                for_pricing,
                self.currency,
            )
            for side in ("input", "output")
        ]
        return [replace(total, headline=True), *sides]

    def score(self, case: Case) -> dict[str, Score]:
        read, written = self._price_tokens(case)
        if case.cost is not None:
            total = Score(case.cost * (self.rate or 1), f"{case.cost:.6g} USD, as recorded.")
        elif read.value is None or written.value is None:
            total = read
        else:
            total = Score(read.value + written.value, f"{read.reason} {written.reason}")
        return {"cost_mean": total, "input_cost_mean": read, "output_cost_mean": written}

    def _price_tokens(self, case: Case) -> tuple[Score, Score]:
        """The cost of the case's input tokens and of its output tokens, or why it is unknown."""
        if case.model is None or case.input_tokens is None or case.output_tokens is None:
            skip = Score.skipped("The case has no cost, nor a model and both counts of tokens.")
            return skip, skip
        try:
            input_price, output_price = self._prices[case.model]
        except KeyError:
            skip = Score.skipped(f"{case.model} has no price. Add one to [prices] in ragjury.toml.")
            return skip, skip
        return (
            self._cost(case.input_tokens, "input", input_price),
            self._cost(case.output_tokens, "output", output_price),
        )

    def _cost(self, tokens: float, side: str, price: float) -> Score:
        return Score(
            tokens * price / 1e6 * (self.rate or 1),
            f"{tokens:,.0f} {side} tokens at {price:g} USD per million.",
        )
