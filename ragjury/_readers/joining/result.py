"""A golden set with the outputs that were paired with its cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Self

from ragjury._readers.remedies import ReadWarning
from ragjury._records.case import GoldenRow
from ragjury._records.repeats import first_repeats
from ragjury._spool import LazySequence, Spool

# The error that is stored for a golden case that has no output.
NO_OUTPUT = "The system gave no output for this case."

# A case as it was asked, and what the system did. A simulated user may word each repeat anew.
Attempt = tuple[GoldenRow, Mapping[str, Any]]


class Attempts(LazySequence[Attempt]):
    """Attempts at cases. Their halves are kept apart, since most checks read only one of them."""

    def __init__(self, golden: Sequence[GoldenRow], outputs: Sequence[Mapping[str, Any]]) -> None:
        self.golden = golden
        self.outputs = outputs

    @classmethod
    def of(cls, attempts: Iterable[Attempt]) -> Self:
        golden: Spool[GoldenRow] = Spool()
        outputs: Spool[Mapping[str, Any]] = Spool()
        for case, output in attempts:
            golden.append(case)
            outputs.append(output)
        return cls(golden, outputs)

    def __len__(self) -> int:
        return len(self.outputs)

    def __iter__(self) -> Iterator[Attempt]:
        return zip(self.golden, self.outputs, strict=True)

    def _item(self, position: int) -> Attempt:
        return self.golden[position], self.outputs[position]

    def by_case(self) -> Iterator[tuple[str, list[Attempt]]]:
        """Each id, with the attempts that have it and follow each other."""
        for case_id, attempts in groupby(self, lambda attempt: attempt[0]["id"]):
            yield case_id, list(attempts)

    @cached_property
    def first_repeats(self) -> dict[int, int]:
        """By the position of each attempt that repeats an earlier one's case, that of the first."""
        return first_repeats(self)


@dataclass
class Pairing:
    """A golden set and the outputs that were paired with its cases.

    Attributes:
        golden: The golden rows, as the run scores them.
        rows: The attempts at those that have any, in the same order. Several under one id follow
            each other, by their `repeat`, which each has and no two share.
        notes: What the user should know about how the files were read.
        strays: How many outputs have no golden case.
        unanswered: How many golden cases have no output.
        warnings: The signs that a file was misread.
        golden_as_given: The golden set itself, if the outputs have added to its rows, as they do
            with a question that it lacks. One run must not change a dataset.
        has_other_chunk_ids: Whether the system finds gold passages under ids of its own.
        is_freely_worded: Whether another run of the same cases may word their questions otherwise.
    """

    golden: Sequence[GoldenRow]
    rows: Attempts
    notes: list[str] = field(default_factory=list)
    strays: int = 0
    unanswered: int = 0
    warnings: list[ReadWarning] = field(default_factory=list)
    golden_as_given: Sequence[GoldenRow] | None = None
    has_other_chunk_ids: bool = False
    is_freely_worded: bool = False

    @property
    def all_notes(self) -> list[str]:
        """The notes, and after them the warnings with their remedies."""
        return [*self.notes, *map(str, self.warnings)]
