"""The contract that every evaluator, ours or a user's, is written against."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from ragjury._records.case import Case
from ragjury._records.metric import Metric, Score


@dataclass(frozen=True)
class Evaluator:
    """One piece of work on cases that yields one or more metrics.

    A subclass is a frozen dataclass whose fields are its settings. They enter each metric's
    fingerprint, except those declared with `field(compare=False)`.

    It is given only cases that have what at least one of its metrics needs. An exception, or a
    value that is not a number within the metric's bounds, becomes an error on that case.
    """

    # The name that `--metrics` and the settings know it by. The default is its file's name.
    family: ClassVar[str] = ""
    # Whether it runs when no metrics are named.
    quick: ClassVar[bool] = True

    def metrics(self, columns: Collection[str]) -> Iterable[Metric]:
        """Declare the metrics. `columns` are those of the run, for metrics named after them."""
        raise NotImplementedError("an evaluator must define metrics(self, columns)")

    def including(self, name: str) -> Self:
        """Widen the settings to offer a metric that was asked for by name, such as recall@7."""
        return self

    def for_metrics(self, names: Collection[str]) -> Self:
        """Told which of its metrics were chosen, so that it can leave out the others' work."""
        return self

    def score_failure(self, name: str, case: Case) -> Score | None:
        """Score a case on which the system failed. `None` gives it the worst value."""
        return None

    def score(self, case: Case) -> Mapping[str, Score | float]:
        """Score one case, by metric name."""
        raise NotImplementedError("an evaluator must define score(self, case) or score_batch")

    def score_batch(self, cases: Sequence[Case]) -> Sequence[Mapping[str, Score | float]]:
        """Override this where many cases at once are cheaper. Batching must not change a score."""
        return [self.score(case) for case in cases]
