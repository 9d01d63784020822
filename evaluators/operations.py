"""Speed, failures and cost, as the system recorded them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ragjury import Case, Evaluator, Metric, Score

# Name: the column, the reducer and the meaning.
TIMES = {
    "latency_p50_ms": ("latency_ms", "p50", "The time within which half of the answers came."),
    "latency_p95_ms": ("latency_ms", "p95", "The time within which 95% of the answers came."),
    "latency_mean_ms": ("latency_ms", "mean", "The mean time to a whole answer."),
    "first_token_p95_ms": ("first_token_ms", "p95", "The time within which 95% of answers began."),
    "routing_mean_ms": ("routing_ms", "mean", "The mean time to choose a tool."),
}


@dataclass(frozen=True)
class Operations(Evaluator):
    """Percentiles interpolate as NumPy does by default. A missing time is skipped, never 0."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        times = [
            Metric(
                name,
                meaning,
                (column,),
                bounds=(0, None),
                higher_is_better=False,
                reducer=reducer,
                unit="ms",
                stage="operations",
                headline=name == "latency_p95_ms",
            )
            for name, (column, reducer, meaning) in TIMES.items()
        ]
        errors = Metric(
            "error_rate",
            "Share of the cases on which the system failed or gave no output.",
            higher_is_better=False,
            stage="operations",
            headline="error" in columns,
        )
        return [*times, errors]

    def score(self, case: Case) -> dict[str, Score]:
        scores = {
            name: Score(case.get(column), f"This case's {column}, as recorded.")
            for name, (column, _, _) in TIMES.items()
        }
        return scores | {"error_rate": Score(float(bool(case.error)), "No failure was recorded.")}


TOKENS = ("input_tokens", "output_tokens")


def _amount(name: str, meaning: str, needs: tuple[str, ...], unit: str = "") -> Metric:
    return Metric(
        name,
        meaning,
        needs,
        bounds=(0, None),
        higher_is_better=False,
        unit=unit,
        stage="operations",
        headline=name == "cost_mean",
    )


@dataclass(frozen=True)
class Tokens(Evaluator):
    """`tokens_mean` needs both counts."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [_amount("tokens_mean", "The mean tokens of a case, in and out.", TOKENS)]

    def score(self, case: Case) -> dict[str, Score]:
        read, written = map(case.get, TOKENS)
        return {"tokens_mean": Score(read + written, f"{read:,.0f} in and {written:,.0f} out.")}


@dataclass(frozen=True)
class Cost(Evaluator):
    """A recorded `cost` is in US dollars; without one, the tokens are priced by `model`, and an
    unknown price is a skip. `rate` is how much of `currency` a dollar buys."""

    currency: str = "USD"
    rate: float | None = None
    # By model, dollars a million tokens in and out. Filled from [prices] in the settings.
    _prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.currency == "USD") != (self.rate is None):
            raise ValueError("a currency other than USD and its rate go together")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise ValueError("the rate must be above 0")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        priced, unit = (*TOKENS, "model"), self.currency
        return [
            _amount(
                "cost_mean", "The mean cost of a case.", () if "cost" in columns else priced, unit
            ),
            _amount("input_cost_mean", "The mean price of a case's input tokens.", priced, unit),
            _amount("output_cost_mean", "The mean price of a case's output tokens.", priced, unit),
        ]

    def score(self, case: Case) -> dict[str, Score]:
        parts = [self._priced(case, index) for index in range(len(TOKENS))]
        if case.cost is not None:
            total = Score(case.cost * (self.rate or 1), f"{case.cost:.6g} USD, as recorded.")
        elif parts[0].value is None or parts[1].value is None:
            total = parts[0]
        else:
            total = Score(parts[0].value + parts[1].value, " ".join(p.reason for p in parts))
        return {"cost_mean": total, "input_cost_mean": parts[0], "output_cost_mean": parts[1]}

    def _priced(self, case: Case, index: int) -> Score:
        if case.model is None or None in map(case.get, TOKENS):
            return Score.skipped("The case has no cost, nor a model and both counts of tokens.")
        try:
            price = self._prices[case.model][index]
        except KeyError:
            return Score.skipped(f"{case.model} has no price. Add one to [prices] in ragjury.toml.")
        tokens, kind = case.get(TOKENS[index]), TOKENS[index].replace("_", " ")
        return Score(
            tokens * price / 1e6 * (self.rate or 1),
            f"{tokens:,.0f} {kind} at {price:g} USD a million.",
        )
