"""Reading a whole conversation as one case: its last turn, with the earlier ones as history."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ragjury._readers import payloads
from ragjury._readers.formats.adapter import Record

NOTE = (
    "Each conversation is one case: its last turn, with the earlier ones as its history. "
    "A score that came with it is for all its turns."
)


class LastTurn(NamedTuple):
    """The last message of the user and the last reply to it. Each is empty if there is none."""

    history: list[dict[str, Any]]
    question: Record
    reply: Record

    @property
    def fields(self) -> dict[str, Any]:
        """The case's question, answer and history."""
        return {
            "question": payloads.text_in(self.question, payloads.QUESTION),
            "answer": payloads.text_in(self.reply, payloads.ANSWER),
            "history": self.history,
        }


def last_turn(messages: Iterable[Record]) -> LastTurn:
    """Split a conversation. The system's and the tools' messages are left out."""
    turns = [turn for turn in messages if payloads.role_of(turn) in ("user", "assistant")]
    asked_at = [place for place, turn in enumerate(turns) if payloads.role_of(turn) == "user"]
    if not asked_at:
        return LastTurn([], {}, {})
    earlier, (question, *replies) = turns[: asked_at[-1]], turns[asked_at[-1] :]
    history = [
        {"role": payloads.role_of(turn), "content": text}
        for turn in earlier
        # A message that only calls a tool has no text.
        if (text := payloads.text_in(turn, payloads.ANSWER))
    ]
    return LastTurn(history, question, replies[-1] if replies else {})
