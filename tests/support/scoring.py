"""Scoring cases without a store, through the same checks as in a run."""

from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score, Span
from ragjury._core.settings import Settings
from ragjury._features.scoring.apply import apply
from ragjury._features.scoring.registry import select_metrics
from ragjury._records.case import columns_of


def scores(name, cases, **settings):
    """One metric's score on each case. `settings` are the evaluators', by family."""
    cases = [Case(id="x", **fields) for fields in cases]
    columns = {column for case in cases for column in columns_of(case)}
    (bound,) = select_metrics(Settings(evaluators=settings), columns, [name])
    return [by_name[name] for by_name in apply(bound.evaluator, [bound.metric], cases, columns)]


def score(name, **fields):
    return scores(name, [fields])[0]


@dataclass(frozen=True)
class Length(Evaluator):
    """A user's evaluator. Certain answers make it raise, or return something that is no score."""

    limit: int = 10

    def metrics(self, columns):
        return [Metric("short", "Whether the answer is short.", ("answer",))]

    def score(self, case):
        odd = {"nan": float("nan"), "big": 5, "none": None, "text": "x"}
        if case.answer == "raise":
            raise RuntimeError("no luck")
        short = Score(len(case.answer) <= self.limit, "Counted.", [Span("answer", 0, 2)])
        return {"short": odd.get(case.answer, short)}


def values(run):
    """The value of each of a run's metrics."""
    return {name: result.value for name, result in run.metrics.items()}
