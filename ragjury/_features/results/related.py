"""The rows that are shown with a case: its other repeats, and its conversation's other turns."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ragjury._core.workspace import Workspace
from ragjury._features.results.grouping import load_grouping
from ragjury._features.results.reliability import is_yes_or_no
from ragjury._features.results.roles import value_passes
from ragjury._features.results.score_vector import load_score_vector
from ragjury._records.case import Case
from ragjury._records.metric import Metric, Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import runs, scores
from ragjury._store.database import Transaction

# Of a longer series, only the rows nearest to the current one are loaded.
_MAX_ROWS = 50


class RelatedRow(NamedTuple):
    """A row of a series, with its place in it from 1, and its scores by metric name."""

    number: int
    case: Case
    scores: Mapping[str, Score]


@dataclass(frozen=True)
class Series:
    """Repeats or turns, in order. `total` also counts those that are not loaded."""

    earlier: list[RelatedRow]
    current: RelatedRow
    later: list[RelatedRow]
    total: int
    # The imported metrics whose values are all 0 or 1. They declare no pass mark.
    yes_or_no: Container[str]

    def passes(self, metric: Metric, value: float | None) -> bool | None:
        """Whether a value is a pass, or `None` if its metric does not say."""
        if value is None:
            return None
        if metric.name in self.yes_or_no:
            return bool(value) == metric.higher_is_better
        return value_passes(metric, value)

    @property
    def rows(self) -> list[RelatedRow]:
        return [*self.earlier, self.current, *self.later]


class Related(NamedTuple):
    """What a row belongs with. Each is `None` where it stands alone."""

    repeats: Series | None = None
    turns: Series | None = None


def related_rows(
    workspace: Workspace, run: RunInfo, output_id: int, metrics: Sequence[RunMetric]
) -> Related:
    """Load the attempts at a row's case and the turns of its conversation, with some scores."""
    with workspace.read() as tx:
        grouping = load_grouping(tx, run)
        if grouping is None:
            return Related()
        return Related(
            _series(tx, run, grouping.repeats_of(output_id), output_id, metrics),
            _series(tx, run, grouping.turns_of(output_id), output_id, metrics),
        )


def _series(
    tx: Transaction, run: RunInfo, ids: list[int], current_id: int, metrics: Sequence[RunMetric]
) -> Series | None:
    if len(ids) < 2:
        return None
    start = max(0, min(ids.index(current_id) - _MAX_ROWS // 2, len(ids) - _MAX_ROWS))
    shown = ids[start : start + _MAX_ROWS]
    cases = runs.load_cases(tx, shown)
    scored = scores.load_scores(tx, run.id, metrics, shown)
    rows = [
        RelatedRow(number, cases[output_id], scored[output_id])
        for number, output_id in enumerate(shown, start + 1)
    ]
    place = shown.index(current_id)
    yes_or_no = {
        source.name
        for source in metrics
        if source.metric.stage == "imported" and is_yes_or_no(load_score_vector(tx, run, source))
    }
    return Series(rows[:place], rows[place], rows[place + 1 :], len(ids), yes_or_no)


def untold_history(case: Case, earlier_turns: Iterable[Case]) -> Sequence[Mapping[str, str]]:
    """A case's history, unless its earlier turns or its own steps have every message of it."""
    told = {text for turn in earlier_turns for text in (turn.question, turn.answer)}
    told |= {step.get("content") for step in case.steps or ()}
    history = case.history or []
    return [] if all(message["content"] in told for message in history) else history
