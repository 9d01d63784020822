"""What a system under test is asked, and what it must offer to be asked."""

from typing import Any, NamedTuple, Protocol

Row = dict[str, Any]


class Call(NamedTuple):
    """One attempt at one case."""

    case_id: str
    repeat: int


class Question(NamedTuple):
    """What a system is given of a case. It has none of the golden answers.

    Attributes:
        history: The earlier messages of its conversation.
        tags: The case's values of the tags that the user named.
        thread_id: It is the same for the turns of one conversation, and new for each repeat.
        is_follow_up: Whether the system has been asked before on this thread.
    """

    call: Call
    text: str
    history: list[Any]
    tags: dict[str, Any]
    thread_id: str
    is_follow_up: bool

    @property
    def messages(self) -> list[Any]:
        """The history and the question, as chat messages."""
        return [*self.history, {"role": "user", "content": self.text}]


class Failed(Exception):
    """The system failed on one question."""


class Unreachable(Failed):
    """A failure that, before any success, means that the system is not there."""


class System(Protocol):
    """A target that has been set up for one round of questions."""

    # It identifies the system's index, if the system tells that.
    index_fingerprint: str | None
    # Whether it can be given the earlier turns of a conversation.
    takes_history: bool
    # Whether it keeps a conversation itself, under the thread's id.
    has_memory: bool

    def ask(self, question: Question) -> Row:
        """Get the system's reply to one question. Several threads may call this at once."""

    def close(self) -> None:
        """Release what the system holds."""
