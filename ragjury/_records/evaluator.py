"""The contract that every evaluator, built-in or a user's, is written against."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from ragjury._records.aliases import link_alias
from ragjury._records.case import Case
from ragjury._records.metric import Calibration, Metric, Score


@dataclass(frozen=True, kw_only=True)
class EvaluatorContext:
    """What an evaluator may need beyond its own settings: prices, and state from the database.

    Attributes:
        prices: By model, US dollars per million input tokens and per million output tokens. Look
            a model up with `[]` or `get`, since only a few of the known models are listed.
        calibration: The grounding weights that `ragjury calibrate` last saved, if any.
        run_settings: By metric name, the settings with which this run was scored before.
        lower_is_better: The names of the imported scores in which the run's file counts less as
            better.
    """

    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    calibration: Calibration | None = None
    run_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    lower_is_better: tuple[str, ...] = ()


@dataclass(frozen=True)
class Evaluator:
    """One piece of work on cases that yields one or more metrics.

    A subclass is a frozen dataclass whose fields are its settings. They enter each metric's
    fingerprint, except those declared with `field(compare=False)`.

    It is given only cases that have what at least one of its metrics requires. An exception, or a
    value that is not a number within the metric's bounds, becomes an error on that case.

    `quick` is another name for `default`, and `including` for `with_metric`. A subclass may define
    either name of a pair.
    """

    # The name that `--metrics` and the settings know it by. The default is its file's name.
    family: ClassVar[str] = ""
    # Whether it runs when no metrics are named. An annotation here would move a subclass's
    # setting of the same name to the front of its constructor.
    default = True
    # RagJury itself reads this name, because a subclass may have a setting called `default`.
    quick: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        link_alias(cls, "quick", "default", lambda value: isinstance(value, bool))
        link_alias(cls, "including", "with_metric", callable)

    def metrics(self, columns: Collection[str]) -> Iterable[Metric]:
        """Declare the metrics. `columns` are those of the run, for metrics named after them."""
        raise NotImplementedError("an evaluator must define metrics(self, columns)")

    def bind_context(self, context: EvaluatorContext) -> Self:
        """Return a copy that holds what it needs of the context. This is called first."""
        return self

    def with_metric(self, name: str) -> Self:
        """Return a copy that also offers a metric that was asked for by name, such as recall@7."""
        return self

    including = with_metric

    def for_metrics(self, names: Collection[str]) -> Self:
        """Return a copy for the metrics that were chosen, which can leave out the others' work."""
        return self

    def score_failure(self, name: str, case: Case) -> Score | None:
        """Score a case on which the system failed. `None` gives it the worst value."""
        return None

    def score(self, case: Case) -> Mapping[str, Score | float]:
        """Score one case, by metric name."""
        raise NotImplementedError("an evaluator must define score(self, case) or score_batch")

    def score_batch(self, cases: Sequence[Case]) -> Sequence[Mapping[str, Score | float]]:
        """Score many cases. Override it where that is cheaper; batching must not change a score."""
        return [self.score(case) for case in cases]
