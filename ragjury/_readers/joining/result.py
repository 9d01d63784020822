"""A golden set with the outputs that were paired with its cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ragjury._readers.remedies import ReadWarning
from ragjury._records.case import GoldenRow

# The error that is stored for a golden case that has no output.
NO_OUTPUT = "The system gave no output for this case."


@dataclass
class Pairing:
    """A golden set and the outputs that were paired with its cases.

    Attributes:
        golden: The golden rows, as the run scores them.
        outputs: The output rows, by the id of their case.
        notes: What the user should know about how the files were read.
        strays: How many outputs have no golden case.
        unanswered: How many golden cases have no output.
        warnings: The signs that a file was misread.
        golden_as_given: The golden set itself, if the outputs have added to its rows, as they do
            with a question that it lacks. One run must not change a dataset.
        repeats: The further rows of the cases that have several under one id, by that id. Each
            has its own golden row, since a simulated user may word the question anew. All the
            output rows of such a case have a `repeat`, and no two the same.
        has_other_chunk_ids: Whether the system finds gold passages under ids of its own.
        is_freely_worded: Whether another run of the same cases may word their questions otherwise.
    """

    golden: list[GoldenRow]
    outputs: dict[str, Mapping[str, Any]]
    notes: list[str]
    strays: int = 0
    unanswered: int = 0
    warnings: list[ReadWarning] = field(default_factory=list)
    golden_as_given: list[GoldenRow] | None = None
    has_other_chunk_ids: bool = False
    is_freely_worded: bool = False
    repeats: dict[str, list[tuple[GoldenRow, Mapping[str, Any]]]] = field(default_factory=dict)

    @property
    def rows(self) -> list[tuple[GoldenRow, Mapping[str, Any]]]:
        """The golden row and the output row of each case that has both, and of each repeat."""
        return [pair for golden in self.golden for pair in self.rows_of(golden)]

    def rows_of(self, golden: GoldenRow) -> list[tuple[GoldenRow, Mapping[str, Any]]]:
        """The golden row and the output row of each attempt at a case. It may have none."""
        if golden["id"] not in self.outputs:
            return []
        return [(golden, self.outputs[golden["id"]]), *self.repeats.get(golden["id"], ())]

    @property
    def all_notes(self) -> list[str]:
        """The notes, and after them the warnings with their remedies."""
        return [*self.notes, *map(str, self.warnings)]
