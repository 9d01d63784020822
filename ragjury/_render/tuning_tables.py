"""A study's rounds and outcome as text tables."""

from collections.abc import Iterator

from rich.console import RenderableType

from ragjury._features.tuning import StudyStatus, short_value
from ragjury._records.metric import Metric, format_value
from ragjury._records.study import TUNING, VALIDATION, Round
from ragjury._render.console import plain, table


def study_tables(status: StudyStatus) -> Iterator[RenderableType]:
    def cell(one: Round, part: str, metric: Metric) -> str:
        return format_value(one.scores.get(part, {}).get(metric.name, {}).get("value"), metric)

    yield plain(status.title, "bold")
    yield plain(status)
    yield from (plain(f"Note: {note}", "yellow") for note in status.study.setup.notes)
    columns = [(part, metric) for metric in status.objectives for part in (TUNING, VALIDATION)]
    rows = (
        [
            *(one.number, one.proposer, one.decision or "under way"),
            ", ".join(
                f"{k} = {short_value(now, 30)}" for k, (_, now) in status.changes(one).items()
            ),
            *(cell(one, *column) for column in columns),
        ]
        for one in status.study.rounds
    )
    numbers = [f"{metric.name}\n{part}" for part, metric in columns]
    yield table(["Round", "Proposer", "Decision", "Changed"], numbers, rows)
    if status.study.best.number:
        yield plain(
            f"{status.study.setup.apply_to} was given round {status.study.in_force.number}."
        )
