"""Whether an agent did what it was asked to, as a judge reads its steps."""

from collections.abc import Collection
from dataclasses import dataclass

from pydantic import BaseModel

from ragjury import Case, Claim, Judge, LLMEvaluator, Metric, Score

from ._sources import without_those_on_tags

PROMPT = (
    "Judge whether an agent completed the user's goal. Work out the goal from everything that the "
    "user said. Go by what the tools' results show to have happened, and not by what the agent "
    "says that it did. Detours, and errors that it recovered from, do not matter; an action that "
    "the user did not want does. Declining what the agent's instructions forbid counts as "
    "completing the goal. If there are `reference_answers` or `expected_calls`, they show the "
    "right outcome, which the agent may reach in another way.\n\n"
    "State the goal in one sentence, and reason briefly. Then say whether it was completed."
)


# The reply model has no docstring, because that and its name would enter the prompt.
class Completion(BaseModel):
    goal: str
    reasoning: str
    completed: bool


@dataclass(frozen=True)
class Goal(LLMEvaluator):
    """The [judge](judges.md) reads the steps, with the reference and the expected calls if the case
    has them."""

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        completion = Metric(
            "goal_completion",
            "Whether the agent completed the user's goal.",
            ("steps",),
            stage="agent",
            role="correctness",
            priority=-15,
            signal="outcome",
            monitored=False,
        )
        return without_those_on_tags([completion], columns)

    def fingerprint_inputs(self, metric: str) -> object:
        return PROMPT

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        if not case.question and not any(step.get("role") == "user" for step in case.steps or ()):
            return Score.skipped("The case has no question, so its goal is unknown.")
        material = {
            "earlier_turns": case.history,
            "question": case.question,
            "reference_answers": case.reference,
            "expected_calls": case.expected_calls,
            "steps": case.transcript,
            "answer": case.answer,
        }
        data = {name: value for name, value in material.items() if value}
        reply = await judge.ask(PROMPT, Completion, data)
        verdict = "completed" if reply.completed else "not completed"
        claim = Claim(reply.goal, verdict, reply.completed, reply.reasoning)
        return Score(float(reply.completed), f"The goal was {verdict}.", claims=[claim])
