"""The user's own column mapping, as `--map` gives it or as it was saved."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import PurePath

from ragjury._errors import InputError, not_found_error
from ragjury._formatting import format_list, short_repr
from ragjury._readers.columns.column import Columns, Role
from ragjury._readers.columns.destination import (
    IGNORE,
    MESSAGES,
    TAG,
    Destination,
    is_field,
    options_of,
)
from ragjury._readers.columns.survey import Survey
from ragjury._readers.remedies import MappingError
from ragjury._readers.table import plain_name
from ragjury._records.case import CONVERSATION, GOLDEN_FIELDS, OUTPUT_FIELDS
from ragjury._records.column_mapping import FileMapping, Pair, best_fit


@dataclass
class ColumnMap:
    """One mapping for all the files of an import.

    Attributes:
        pairs: Each column with its destination. A column written as `golden.COLUMN`,
            `outputs.COLUMN` or `FILE:COLUMN` is mapped only in those files. A later pair wins.
        saved: The files of a saved mapping. Each applies to the file that has its columns.
        files: For each file read so far, its columns and the pairs that applied to it.
        resolved: By each such file's name and role, how its columns were read, even in vain.
    """

    pairs: list[Pair] = field(default_factory=list)
    saved: Sequence[FileMapping] = ()
    files: list[FileMapping] = field(default_factory=list)
    resolved: dict[tuple[str, Role], Columns] = field(default_factory=dict)
    _used_pairs: set[Pair] = field(default_factory=set)
    _used_saved: list[FileMapping] = field(default_factory=list)
    _seen_names: list[str] = field(default_factory=list)

    def names(self, role: Role) -> set[str]:
        """The plain names that the mapping uses. They show which row is the header."""
        sides = [side for pair in self.pairs for side in pair]
        sides += [column for saved in self.saved for column in saved.columns]
        plain = {plain_name(side) for side in sides} - {TAG, IGNORE}
        return plain | {name.rpartition(":")[2].removeprefix(f"{role}.") for name in plain}

    def apply(
        self, survey: Survey, role: Role, own_pairs: Sequence[Pair] = ()
    ) -> dict[str, Destination]:
        """The destination of each column that the user mapped. `own_pairs` are this file's."""
        mapped: dict[str, Destination] = {}
        unused_saved = [saved for saved in self.saved if saved not in self._used_saved]
        if saved := best_fit(unused_saved, survey.headers):
            self._used_saved.append(saved)
            mapped = _resolved(saved.pairs, survey)

        # A page keeps its pairs when another sheet is chosen, which may lack their columns.
        given = _resolved(own_pairs, survey)
        for pair in self.pairs:
            # FIELD=COLUMN is accepted too, where COLUMN=FIELD makes no sense.
            for column, text in (pair, pair[::-1]):
                destination = Destination.parse(text)
                if destination and (name := _find(column, survey, role)):
                    given[name] = destination
                    self._used_pairs.add(pair)
                    break
        if any(pair not in self._used_pairs for pair in self.pairs):
            self._seen_names += [*survey.headers, *survey.paths]

        given_fields = {destination.field for destination in given.values()} - {TAG, IGNORE}
        if saved:
            _require_columns(saved, given_fields, survey)
        mapped = {name: to for name, to in mapped.items() if to.field not in given_fields} | given
        pairs = tuple((name, str(destination)) for name, destination in mapped.items())
        self.files.append(FileMapping(tuple(survey.headers), pairs))
        return mapped

    def forget_files(self) -> None:
        """Start anew, in order to read the same files in another way."""
        for seen in (
            self.files,
            self.resolved,
            self._used_pairs,
            self._used_saved,
            self._seen_names,
        ):
            seen.clear()

    def require_all_used(self) -> None:
        """Raise `InputError` if a pair matched no file, naming the side that seems misspelt."""
        if self.saved and not any(saved.pairs for saved in self._used_saved):
            columns = next(saved.columns for saved in self.saved if saved.pairs)
            raise InputError(
                f"The saved mapping is for a file with the columns {format_list(columns, 12)}, "
                "and no file here has them."
            )
        unused = [pair for pair in self.pairs if pair not in self._used_pairs]
        if not unused:
            return
        column, destination = unused[0]
        if Destination.parse(destination):
            raise not_found_error("column", column, self._seen_names)
        field_name, _, option = plain_name(destination).partition(":")
        if is_field(field_name) and option:
            options = format_list(options_of(field_name), 12) or "none"
            raise InputError(f"{field_name} has no option {short_repr(option)}. It has {options}.")
        if is_field(plain_name(column)) and column not in self._seen_names:
            raise not_found_error("column", destination, self._seen_names)
        fields = [*GOLDEN_FIELDS, *OUTPUT_FIELDS, MESSAGES, CONVERSATION, TAG, IGNORE]
        raise not_found_error("field", destination, fields)


def _resolved(pairs: Sequence[Pair], survey: Survey) -> dict[str, Destination]:
    """Those pairs, of one file's own, whose columns it has."""
    mapped = {}
    for column, text in pairs:
        name = survey.header_named(column) or survey.path_named(column)
        if name and (destination := Destination.parse(text)):
            mapped[name] = destination
    return mapped


def _require_columns(saved: FileMapping, given_fields: Collection[str], survey: Survey) -> None:
    """Refuse a file that lacks a column of a saved mapping, unless another is given its field."""
    for column, text in saved.pairs:
        destination = Destination.parse(text)
        if destination is None or destination.field in (TAG, IGNORE, *given_fields):
            continue
        if not _resolved([(column, text)], survey):
            new_headers = [header for header in survey.headers if header not in saved.columns]
            raise MappingError(
                f"{survey.table.name} has no column {short_repr(column)}, which the saved mapping "
                f"reads as {text}. Its columns are {format_list(survey.headers, 12)}.",
                [
                    survey.table.remedy(f"If it is now {short_repr(header)}", {header: text})
                    for header in get_close_matches(column, new_headers, n=1, cutoff=0.5)
                ],
            )


def _find(column: str, survey: Survey, role: Role) -> str | None:
    """The header or the path that a pair names in this file, if any."""
    spellings = [column]
    name = survey.table.name
    for scope in (f"{role}.", f"{name}:", f"{PurePath(name).name}:"):
        if column.casefold().startswith(scope.casefold()):
            spellings.append(column[len(scope) :])
    found = [*map(survey.header_named, spellings)]
    return next(filter(None, found), None) or next(
        filter(None, map(survey.path_named, spellings)), None
    )


def pairs_from(options: Iterable[str]) -> list[Pair]:
    """Parse `--map` options. Each is `COLUMN=FIELD`, or several of those separated by commas."""
    pairs = []
    for option in options:
        # Unless each part has an equals sign, a comma belongs to the column's name. So does one
        # in brackets, as in "Clarity (1=poor, 5=good)".
        parts = re.split(r",(?![^(\[]*[)\]])", option)
        for part in parts if all("=" in part for part in parts) else [option]:
            column, equals_sign, destination = part.rpartition("=")
            if not (equals_sign and column.strip() and destination.strip()):
                raise InputError(f"--map takes COLUMN=FIELD, not {short_repr(part)}.")
            pairs.append((column.strip(), destination.strip()))
    return pairs
