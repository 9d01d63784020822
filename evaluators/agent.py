"""Whether an agent chose the right tools."""

from collections.abc import Collection
from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score

from ._label_normalisation import listed, needs


@dataclass(frozen=True)
class Agent(Evaluator):
    """Letter case does not count. Choosing no tool where one was expected is wrong."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            Metric(name, meaning, needs(label, columns), stage="agent", version=2)
            for name, label, meaning in (
                ("tool.accuracy", "tool", "Whether the tool that was used is the expected one."),
                ("tool.sequence_match", "tools", "Whether just the expected tools ran, in order."),
            )
        ]

    def score(self, case: Case) -> dict[str, Score]:
        tool, tools = (
            (listed(case.expected.get(label)), listed(case.predicted.get(label)))
            for label in ("tool", "tools")
        )
        return {
            "tool.accuracy": Score(float(set(tool[0]) == set(tool[1])), _reason(*tool, ", ")),
            "tool.sequence_match": Score(float(tools[0] == tools[1]), _reason(*tools, " → ")),
        }


def _reason(expected: list[str], used: list[str], joint: str) -> str:
    return f"Expected {joint.join(expected) or 'none'}; used {joint.join(used) or 'none'}."
