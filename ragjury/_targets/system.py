"""What a system under test is asked, and what it must offer to be asked."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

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
        has_uuids: Whether the golden set knows its passages by UUIDs, as a vector store does.
    """

    call: Call
    text: str
    history: list[Any]
    tags: dict[str, Any]
    thread_id: str
    is_follow_up: bool
    has_uuids: bool = False

    @property
    def messages(self) -> list[Any]:
        """The history and the question, as chat messages."""
        return [*self.history, {"role": "user", "content": self.text}]


class Failed(Exception):
    """The system failed on one question."""


class Unreachable(Failed):
    """A failure that, before any success, means that the system is not there."""


class System(ABC):
    """A target that has been set up for one round of questions."""

    # It identifies the system's index, if the system tells that.
    index_fingerprint: str | None = None
    # Whether it can be given the earlier turns of a conversation.
    takes_history = False
    # Whether it keeps a conversation itself, under the thread's id.
    has_memory = False

    @property
    def notes(self) -> list[str]:
        """What was guessed about how to ask the system or to read its replies."""
        return []

    @abstractmethod
    def ask(self, question: Question) -> Row:
        """Get the system's reply to one question. Several threads may call this at once."""

    def recorded_so_far(self, call: Call) -> Row:
        """The steps on a question that is still under way, if they can be seen."""
        return {}

    @abstractmethod
    def close(self) -> None:
        """Release what the system holds."""
