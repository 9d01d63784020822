"""Reading a source of cases from end to end: its table, its columns and its parsed rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers import agent_rows
from ragjury._readers.columns import account
from ragjury._readers.columns.column import Basis, Columns, Role
from ragjury._readers.columns.destination import (
    AGENT_FIELDS,
    AS_IS,
    IGNORE,
    LOWER,
    MESSAGES,
    PASSAGE_FIELDS,
    TAG,
    TEXT_FIELDS,
    Destination,
    is_field,
)
from ragjury._readers.columns.names import is_column_name
from ragjury._readers.columns.readers import add_cell_readers, remedies_inside
from ragjury._readers.columns.resolve import resolve_columns
from ragjury._readers.columns.suggestions import likely_columns, other_readings
from ragjury._readers.columns.survey import Survey
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.files import Source, read_table
from ragjury._readers.formats import reshape
from ragjury._readers.formats.nested_rows import unnested
from ragjury._readers.own_export import is_own_export, join_parts
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._readers.rows import RowParser, Rows
from ragjury._readers.table import RowError, Table, plain_name
from ragjury._readers.table_file import TableFile
from ragjury._records.case import GoldenRow, is_golden

_MAIN_FIELDS = {
    "outputs": ("id", "question", "answer", "reference", "contexts", "context_ids", "relevant_ids"),
    "golden": ("id", "question", "reference", "relevant_ids"),
}


@dataclass
class Sheet:
    """A file's parsed rows. `columns` are the fields that it has, under RagJury's names."""

    table: Table
    rows: Rows
    columns: set[str]
    mapping: Columns

    @property
    def name(self) -> str:
        return self.table.name

    def header_of(self, field: str) -> str:
        """The name that the file has for a field."""
        holder = self.mapping.holder_of(field)
        if holder is None and field in self.columns:
            source = "reference_tool_calls" if field == "expected_tools" else MESSAGES
            holder = self.mapping.holder_of(source)
        return holder.name if holder else field

    @property
    def asks_in_messages(self) -> bool:
        """Whether its questions are what users said, which a simulated one words anew each time."""
        return bool(self.mapping.holder_of(MESSAGES)) and not self.mapping.holder_of("question")

    def complete(self, golden: Sequence[GoldenRow] = ()) -> None:
        """Fill in what an agent's messages and calls give. `golden` is what it is joined to."""
        self.rows, given = agent_rows.complete(self.rows, self.mapping, golden)
        self.columns |= given
        self.columns.discard(MESSAGES)

    def other_answers(self, likely: dict[str, str]) -> list[Remedy]:
        """Remedies like the likely mapping, each with another column that could be the answer."""
        remedies = []
        for reading in other_readings(self.mapping, likely):
            answer = next(name for name, field in reading.items() if field == "answer")
            remedies.append(self.table.remedy(f"If {short_repr(answer)} is the answer", reading))
        return remedies

    def missing_column_error(self, needed: str, *fields: str) -> MappingError:
        """The error for a file that needs one of some fields, with the likely mapping."""
        missing = [name for name in _MAIN_FIELDS[self.mapping.role] if name not in self.columns]
        likely = likely_columns(self.mapping, missing)
        table = self.table
        is_data = bool(table.header_row) and _looks_like_data(self.mapping.survey.headers)
        remedies = []
        if set(likely.values()) & set(fields) and not is_data:
            remedies.append(table.remedy("To read the likeliest columns", likely))
            remedies += self.other_answers(likely)
        remedies += [
            remedy for warning in table.warnings for remedy in warning.remedies if remedy.sheet
        ]
        places = [f"of {short_repr(table.sheet)}"] if table.sheets[1:] else []
        places += [f"in row {table.header_row}"] if table.header_row else []
        headers = format_list(self.mapping.survey.headers, 12)
        advice = "--map COLUMN=FIELD says what a column holds"
        prefix = "--" if table.scope in ("", "outputs.") else "--golden-"
        if table.header_row:
            advice += f". {prefix}header-row N names another row as the header"
        if others := [name for name in table.sheets if name != table.sheet]:
            advice += f". {prefix}sheet reads one of {format_list(others)} instead"
        text = f"{self.name} needs {needed}. {' '.join(['The columns', *places])} are {headers}."
        if is_data:
            text += " That row looks like data, so the header may be another."
        return MappingError(text, remedies, f"{advice}.")


def is_result(field: str) -> bool:
    """Whether a field is something that a system did, and so can be evaluated."""
    return not is_golden(field) and field not in ("model", "repeat")


def _looks_like_data(headers: Collection[str]) -> bool:
    values = [name for name in headers if re.search(r"^[\d.,]+$|\w \w+\.$|^[\[{]", name)]
    return 3 * len(values) >= len(headers)


def read_sheet(
    source: Source,
    label: str,
    role: Role = "outputs",
    column_map: ColumnMap | None = None,
    scope: str = "",
) -> Sheet:
    """Read a source of cases, map its columns to fields, and parse every cell.

    The caller then has the sheet `complete` its rows.

    Args:
        source: A file's path, a DataFrame or a list of dicts.
        label: What messages call a source that is not a file.
        role: Whether the source is a golden set or a system's outputs.
        column_map: The user's column mapping, if any.
        scope: What `--map` needs before a column's name to mean only this source.
    """
    column_map = column_map or ColumnMap()
    own_pairs = source.columns if isinstance(source, TableFile) else ()
    mapped_names = column_map.names(role) | {plain_name(column) for column, _ in own_pairs}
    table = read_table(
        source, lambda name: name in mapped_names or is_column_name(name), label, scope
    )
    join_parts(table)
    infers = not is_own_export(table)
    survey = Survey(unnested(reshape(table)) if infers else table)
    mapped = column_map.apply(survey, role, own_pairs)

    rejected: list[str] = []
    while True:
        columns = resolve_columns(survey, role, mapped, infers=infers, rejected=rejected)
        column_map.resolved[survey.table.name, role] = columns
        try:
            return _parsed(columns, infers=infers)
        except RowError as error:
            if error.column is None or not _may_stay_tag(columns, error.column):
                raise _with_remedies(error, columns) from None
            rejected.append(error.column)
            survey.table.warn(
                f"{short_repr(error.column)} is not read as {columns[error.column].field} because "
                f"of row {error.row}: {error.cause}"
            )


def _may_stay_tag(columns: Columns, name: str) -> bool:
    """Whether a column was only guessed to be its field, and the file is of use without that."""
    column = columns.get(name)
    if column.basis is Basis.NAME and column.field in AGENT_FIELDS:
        return _can_do_without(columns, column.field)
    return column.basis is Basis.INFERRED


def read_single_row(fields: Mapping[str, Any], name: str, tags: Collection[str] = ()) -> Sheet:
    """Read one record by its field names alone. An error names the record, and no row number.

    `tags` are keys that stay tags, whatever they are named.
    """
    try:
        survey = Survey(reshape(read_table([dict(fields)], is_column_name, name)))
        return _single_row(survey, {tag: Destination(TAG) for tag in tags if tag in fields})
    except RowError as error:
        raise RowError(error.table_name, None, error.column, error.cause) from None


def _single_row(survey: Survey, mapped: Mapping[str, Destination]) -> Sheet:
    columns = resolve_columns(survey, "outputs", mapped, infers=False)
    try:
        sheet = _sheet_of(columns, RowParser(columns).parse())
    except RowError as error:
        if error.column is None or not _may_stay_tag(columns, error.column):
            raise
        return _single_row(survey, {**mapped, error.column: Destination(TAG)})
    sheet.complete()
    return sheet


def _parsed(columns: Columns, *, infers: bool) -> Sheet:
    table = columns.survey.table
    readers = add_cell_readers(columns, only_mapped=not infers)
    parser = RowParser(columns)
    rows = parser.parse()
    if not rows:
        raise InputError(f"{table.name} has no rows, once those with an empty cell are left out.")

    for column in columns:
        if LOWER in column.destination.options:
            table.lower_is_better.add(column.field.removeprefix("scores."))
    if parser.skipped_rows:
        table.notes.append(
            f"Left out {pluralize(len(parser.skipped_rows), 'row')} with an empty cell."
        )
    table.warnings += [warning for reader in readers.values() for warning in reader.warnings()]
    # A reader has warned of the cells that it read as empty.
    empty_rows = {
        field: numbers
        for field, numbers in parser.empty_rows.items()
        if field not in readers or len(numbers) > readers[field].dropped
    }
    table.warnings += account.empty_cell_warnings(columns, empty_rows, len(rows))
    return _sheet_of(columns, rows)


def _sheet_of(columns: Columns, rows: Rows) -> Sheet:
    fields = {name for column in columns for name in (column.field, column.also or "")}
    fields |= {column.flag.field for column in columns if column.flag}
    return Sheet(columns.survey.table, rows, set(filter(is_field, fields)), columns)


def _with_remedies(error: RowError, columns: Columns) -> RowError:
    """The error for a cell, with the ways to read its column otherwise."""
    if error.column is None or error.remedies:
        return error
    table = columns.survey.table
    column = columns.get(error.column)
    remedies: list[Remedy] = []
    if column.field in (*TEXT_FIELDS, *PASSAGE_FIELDS):
        remedies += remedies_inside(columns, column)
        if _reads_as_is(columns, error):
            destination = str(Destination(column.field, (AS_IS,)))
            remedies.append(
                table.remedy("To read each cell as one text", {column.name: destination})
            )
    if _can_do_without(columns, column.field):
        remedies.append(table.remedy("To go on without this column", {column.name: IGNORE}))
    return table.fault(error.row or 0, error.column, error.cause, *remedies)


def _reads_as_is(columns: Columns, error: RowError) -> bool:
    """Whether the cell of an error is one that can be taken as a text."""
    survey = columns.survey
    record = next(record for number, record in survey.table.rows if number == error.row)
    cell = survey.cell(record, error.column or "")
    return isinstance(cell, str) or (
        isinstance(cell, dict) and columns.get(error.column or "").field in TEXT_FIELDS
    )


def _can_do_without(columns: Columns, field: str) -> bool:
    others: Sequence[str] = [
        column.field for column in columns if is_field(column.field) and column.field != field
    ]
    has_key = not {"id", "question", MESSAGES}.isdisjoint(others)
    has_output = any(map(is_result, others))
    return has_key and (has_output or columns.role == "golden")
