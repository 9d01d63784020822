"""Whether an agent chose the right tools."""

from collections.abc import Collection
from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score

from ._label_normalisation import normalise_labels, required_columns
from ._sources import records


@dataclass(frozen=True)
class Agent(Evaluator):
    """Letter case does not count. Choosing no tool where one was expected is wrong."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            Metric(
                name,
                description,
                required_columns(label, columns),
                stage="agent",
                version=2,
                role="task",
                priority=-10,
                # Where whole calls are recorded, tool_call.f1 tells which cases fail, and why.
                pass_mark=None if label == "tools" and records("tool_calls", columns) else 0.5,
            )
            for name, label, description in (
                ("tool.accuracy", "tool", "Whether the tool that was used is the expected one."),
                ("tool.sequence_match", "tools", "Whether just the expected tools ran, in order."),
            )
        ]

    def score(self, case: Case) -> dict[str, Score]:
        expected, used = _expected_and_used(case, "tool")
        accuracy = Score(float(set(expected) == set(used)), _reason(expected, used, ", "))
        expected, used = _expected_and_used(case, "tools")
        sequence_match = Score(float(expected == used), _reason(expected, used, " → "))
        return {"tool.accuracy": accuracy, "tool.sequence_match": sequence_match}


def _expected_and_used(case: Case, label: str) -> tuple[list[str], list[str]]:
    return normalise_labels(case.expected.get(label)), normalise_labels(case.predicted.get(label))


def _reason(expected: list[str], used: list[str], separator: str) -> str:
    return f"Expected {separator.join(expected) or 'none'}; used {separator.join(used) or 'none'}."
