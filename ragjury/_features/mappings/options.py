"""The options of every command that reads a file of cases, and what carries them out."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._features.mappings import saved
from ragjury._formatting import short_repr
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.remedies import MappingError
from ragjury._readers.table_file import with_layout
from ragjury._records.column_mapping import Pair

_MAX_OFFERED = 3


@dataclass(frozen=True)
class ReadOptions:
    """What a user has said about how to read their files.

    Attributes:
        columns: Each column with what to read it as.
        mapping: The name of a saved mapping, over which `columns` are laid.
        save_mapping: The name under which to save the mapping, once the files are read.
        sheet: The sheet of the file of outputs. `golden_sheet` is that of the golden set.
        header_row: The row of its header. `golden_header_row` is that of the golden set.
    """

    columns: Sequence[Pair] = ()
    mapping: str | None = None
    save_mapping: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    golden_sheet: str | int | None = None
    golden_header_row: int | None = None

    def for_golden_alone(self) -> "ReadOptions":
        """The options where there are no outputs, so that `sheet` means the golden set's."""
        return replace(
            self,
            sheet=None,
            header_row=None,
            golden_sheet=self.sheet if self.golden_sheet is None else self.golden_sheet,
            golden_header_row=self.golden_header_row or self.header_row,
        )

    def located_outputs(self, outputs: Any) -> Any:
        """A source of outputs, with its sheet and its header row."""
        return with_layout(outputs, self.sheet, self.header_row)

    def located_golden(self, golden: Any) -> Any:
        """A source of golden cases, with its sheet and its header row."""
        return with_layout(golden, self.golden_sheet, self.golden_header_row)


@dataclass
class Reading:
    """One reading of an import's files. Its `notes` name the mapping saved, or those that fit."""

    column_map: ColumnMap
    notes: list[str] = field(default_factory=list)


@contextmanager
def reading_with(workspace: Workspace, options: ReadOptions) -> Iterator[Reading]:
    """Give the column map to read files with. Then save it, or offer the saved ones that fit."""
    if options.save_mapping is not None:
        checked_name("mapping", options.save_mapping)
        if not options.columns and options.mapping is None:
            raise InputError("No column has been mapped, so there is no mapping to save.")
    files = () if options.mapping is None else saved.mapping_named(workspace, options.mapping).files
    reading = Reading(ColumnMap(list(options.columns), files))

    def offers() -> list[str]:
        if options.mapping is not None:
            return []
        mappings = saved.offered_mappings(workspace, reading.column_map.files)
        return [
            f"The saved mapping {short_repr(mapping.name)} fits these columns. To use it, add "
            f"--mapping {shlex.quote(mapping.name)}"
            for mapping in mappings[:_MAX_OFFERED]
        ]

    try:
        yield reading
    except MappingError as error:
        error.advice = "\n  ".join(filter(None, [*offers(), error.advice]))
        raise
    if options.save_mapping is None:
        reading.notes += offers()
    else:
        name = saved.save_mapping(workspace, options.save_mapping, reading.column_map.files)
        reading.notes.append(f"Saved the mapping as {short_repr(name)}.")
