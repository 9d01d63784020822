"""A study's rounds and outcome as text tables."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from ragjury._features.compare import MetricDifference
from ragjury._features.gate import GateOutcome, checks
from ragjury._features.tuning import StudyStatus, short_value
from ragjury._formatting import format_list
from ragjury._records.metric import Metric, format_value
from ragjury._records.study import TUNING, VALIDATION, Round
from ragjury._render.compare import difference_document, difference_interval
from ragjury._render.console import plain, table
from ragjury._render.gate import check_detail, check_title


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


class StudyLogWording:
    """Words comparisons and gates for a study's log: the `EvidenceWording` that a study needs."""

    def changes(self, differences: list[MetricDifference]) -> str:
        return "; ".join(_change(difference) for difference in differences) + "."

    def gate_failure(self, outcome: GateOutcome) -> str:
        first, *others = outcome.failures
        sentences = [f"It fails the gate: {check_detail(outcome, first)}"]
        if others:
            names = [_short_name(outcome, check) for check in others]
            sentences.append(f"It also fails on {format_list(names)}.")
        if outcome.regressions:
            sentences.append("gate.baseline.tolerance can allow a loss.")
        return " ".join(sentences)

    def difference_document(self, difference: MetricDifference) -> dict[str, Any]:
        return difference_document(difference)


def _change(difference: MetricDifference) -> str:
    metric, delta = difference.metric, difference.delta
    if delta is None:
        return f"{metric.name} has no value"
    evidence = f"95% interval of the change {difference_interval(difference)}"
    if difference.verdict == "inconclusive":
        # The interval may exclude zero though too few cases changed, or several were compared.
        evidence += f"; p = {difference.adjusted_p:.2f}"
    before = format_value(delta.base, metric)
    after = format_value(delta.candidate, metric)
    return f"{metric.name} {before} → {after} ({evidence})"


def _short_name(outcome: GateOutcome, check: checks.GateCheck) -> str:
    if isinstance(check, checks.Regression):
        return check.difference.metric.name
    return check_title(outcome, check)
