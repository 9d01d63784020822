"""Whether an agent chose the right tool."""

from collections.abc import Collection
from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score


@dataclass(frozen=True)
class Agent(Evaluator):
    """Letter case does not count. Choosing no tool where one was expected is wrong."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        # Once a run records its choices, a case without one is a miss, not a skip.
        needs = ("expected_tool",) + (() if "predicted_tool" in columns else ("predicted_tool",))
        meaning = "Whether the tool that was used is the expected one."
        return [Metric("tool.accuracy", meaning, needs, stage="agent")]

    def score(self, case: Case) -> dict[str, Score]:
        expected, used = case.expected["tool"], case.predicted.get("tool", [])
        right = _names(expected) == _names(used)
        return {
            "tool.accuracy": Score(
                float(right), f"Expected {expected or 'none'}; used {used or 'none'}."
            )
        }


def _names(tools: object) -> set[str]:
    return {str(tool).casefold() for tool in (tools if isinstance(tools, list) else [tools])}
