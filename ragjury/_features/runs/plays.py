"""Playing a golden set's conversations turn by turn, with the system's own answers as history."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragjury._records.case import CONVERSATION, GoldenRow, OutputRow
from ragjury._targets.system import Call, Question

# The error that is stored for the turns after a failed one.
_NOT_ASKED = "It was not asked, because an earlier turn of its conversation failed."


def scripts_of(cases: Sequence[GoldenRow], *, own_history: bool) -> list[list[GoldenRow]]:
    """Group the cases into the turns that are asked one after the other, in the set's order.

    A turn with a golden history does not depend on the earlier answers, so it begins anew.
    """
    scripts: list[list[GoldenRow]] = []
    latest: dict[str, list[GoldenRow]] = {}
    for case in cases:
        conversation = case.get("tags", {}).get(CONVERSATION)
        if not isinstance(conversation, str):
            scripts.append([case])
        elif conversation in latest and (own_history or not case.get("history")):
            latest[conversation].append(case)
        else:
            latest[conversation] = [case]
            scripts.append(latest[conversation])
    return scripts


@dataclass
class Play:
    """One attempt at some consecutive turns. A case by itself is a play of one turn."""

    turns: Sequence[GoldenRow]
    repeat: int
    # Those of the turns that are done.
    outputs: list[OutputRow] = field(default_factory=list)
    # The answers as the system gave them, since the outputs may be masked.
    _answers: list[str | None] = field(default_factory=list)
    _thread_id: str | None = None

    @property
    def is_over(self) -> bool:
        """Whether every turn has an output."""
        return len(self.outputs) == len(self.turns)

    @property
    def next_call(self) -> Call:
        """The turn that is to be asked next."""
        return Call(self.turns[len(self.outputs)]["id"], self.repeat)

    def next_question(
        self, worded: Callable[[str], str], tags: Mapping[str, dict[str, Any]]
    ) -> Question:
        """Make the next question. `worded` perturbs a text, and `tags` are by the case's id."""
        position = len(self.outputs)
        case = self.turns[position]
        is_follow_up = self._thread_id is not None
        self._thread_id = self._thread_id or str(uuid.uuid4())
        return Question(
            self.next_call,
            worded(case["question"]),
            self._history(worded, self._answers),
            tags.get(case["id"], {}),
            self._thread_id,
            is_follow_up,
        )

    def advance(self, output: OutputRow, answer: str | None) -> None:
        """Take the next turn's output. After a failure, the conversation cannot go on."""
        self.outputs.append(output)
        self._answers.append(answer)
        while "error" in output and not self.is_over:
            self.outputs.append({"error": _NOT_ASKED})

    @property
    def asked_outputs(self) -> list[OutputRow]:
        """The outputs of the turns that were really asked."""
        return self.outputs[: len(self._answers)]

    def rewind(self) -> None:
        """Forget the turns that are done."""
        self.outputs.clear()
        self._answers.clear()

    def cases_as_asked(self, worded: Callable[[str], str]) -> list[GoldenRow]:
        """The turns of a finished play, each with the history that it was sent."""
        answers = [output.get("answer") for output in self.asked_outputs]
        asked = [
            self.turns[position] | {"history": self._history(worded, answers[:position])}
            for position in range(1, len(answers))
        ]
        return [self.turns[0], *asked, *self.turns[len(answers) :]]

    def _history(self, worded: Callable[[str], str], answers: Sequence[str | None]) -> list[Any]:
        # The messages are copies, in case the system changes them.
        history = [dict(message) for message in self.turns[0].get("history", ())]
        for turn, answer in zip(self.turns, answers, strict=False):
            history.append({"role": "user", "content": worded(turn["question"])})
            if answer:
                history.append({"role": "assistant", "content": answer})
        return history
