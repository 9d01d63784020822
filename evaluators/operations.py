"""Speed and failures, as the system recorded them."""

from collections.abc import Collection
from dataclasses import dataclass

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
