"""Named judges, their versions, and the verdicts with which they are measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._records.rubric import Answer, Criterion


@dataclass(frozen=True)
class Example:
    """A labelled case that the judge is shown. It is a copy, so a later label does not change it.

    Attributes:
        item: The id of the queue's item that it was made from.
        question: The key by which labels are split. No case with this key measures the version.
        shown: The case's texts, as the judge gets any case's.
        reason: The reviewers' comments.
    """

    item: int
    question: str
    shown: Mapping[str, Any]
    label: Answer
    reason: str


@dataclass(frozen=True)
class Definition:
    """All that decides what a judge says. `question` is the criterion in the judge's wording."""

    question: str
    instructions: str
    model: str
    examples: tuple[Example, ...] = ()
    temperature: float = 0.0


class Origin(StrEnum):
    """How a version came about. The values are stored."""

    WRITTEN = "written"
    EXAMPLE = "example"
    LEARNED = "learned"
    # Its verdicts were written in advance, for the demo. No model can be asked as this version.
    RECORDED = "recorded"


@dataclass(frozen=True)
class JudgeVersion:
    """One version of a judge. `parent` is the number of the version that it was made from."""

    id: int
    number: int
    definition: Definition
    origin: Origin
    parent: int | None
    author: str | None
    created_at: datetime


@dataclass(frozen=True)
class NamedJudge:
    """A judge of one criterion, with all its versions, oldest first.

    Attributes:
        mode: What it judges, as a queue's mode says: "answers", "pairs" or "passages".
        queue: The name of the queue whose labels measure it.
    """

    id: int
    name: str
    mode: str
    criterion: Criterion
    queue: str | None
    number_in_force: int
    versions: Sequence[JudgeVersion]

    @property
    def in_force(self) -> JudgeVersion:
        """The version that scores runs."""
        return self.version(None)

    def version(self, number: int | None) -> JudgeVersion:
        """The version of this number, or for `None` the one in force."""
        wanted = self.number_in_force if number is None else number
        for version in self.versions:
            if version.number == wanted:
                return version
        raise InputError(
            f"The judge {short_repr(self.name)} has no version {number!r}. "
            f"Its newest is {self.versions[-1].number}."
        )


class Asking(StrEnum):
    """How a case was put to the judge. The values are stored."""

    PLAIN = "plain"
    AGAIN = "again"
    PASSAGES_REVERSED = "passages reversed"
    # To compare two runs. These verdicts measure nothing, even where a pair has a label.
    TWO_RUNS = "two runs"


@dataclass(frozen=True)
class JudgeVerdict:
    """What a judge said of one case. If it failed, `answer` is `None` and `reasoning` the cause.

    Attributes:
        by_order: For a pair, its choice when A was shown first, and when B was. In both, "A"
            means the pair's own A.
        question: For a pair, the key of its question or conversation, if it has one.
    """

    answer: Answer | None
    reasoning: str
    by_order: Sequence[str] = ()
    question: str = ""

    @property
    def has_flipped(self) -> bool:
        """Whether its choice changed with the order of the two answers."""
        return len(set(self.by_order)) > 1
