"""Parsing a table's cells, and splitting each row into a golden row, an output row and tags."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.cells import Cells, decimal_mark, is_nothing
from ragjury._readers.column_mapping import (
    TAG,
    ColumnMap,
    ResolvedColumns,
    Role,
    is_field,
    is_known,
    resolve_columns,
)
from ragjury._readers.files import Source, read_table
from ragjury._readers.formats import reshape
from ragjury._readers.table import RowError, Table, plain_name
from ragjury._records.case import GOLDEN_FIELDS, GoldenRow, OutputRow

_AMOUNT_FIELDS = (
    "latency_ms",
    "routing_ms",
    "first_token_ms",
    "input_tokens",
    "output_tokens",
    "cost",
)
_PARSERS: dict[str, Callable[[Cells, Any], Any]] = {
    "id": Cells.id,
    "question": Cells.text,
    "history": Cells.history,
    "reference": Cells.references,
    "relevant_ids": Cells.grades,
    "reference_contexts": Cells.references,
    "answerable": Cells.boolean,
    "answer": Cells.text,
    "contexts": Cells.texts,
    "context_ids": Cells.ids,
    "model": Cells.text,
    "error": Cells.error,
    "logprobs": Cells.sequence,
    "samples": Cells.texts,
    "test_results": Cells.sequence,
} | dict.fromkeys(_AMOUNT_FIELDS, Cells.amount)
_MAX_NAME_LENGTH = 200
_TOTALS_LABEL = r"((grand )?totals?|sum|average|mean|합계|평균):?"


@dataclass
class Row:
    """One parsed row of a file. `number` is the row's number as the user sees it."""

    number: int
    golden: GoldenRow
    output: Mapping[str, Any]
    tags: dict[str, str | list[str]]


@dataclass
class Sheet:
    """A file's parsed rows. `columns` are the fields that it has, under RagJury's names."""

    table: Table
    rows: list[Row]
    columns: set[str]
    mapping: ResolvedColumns

    @property
    def name(self) -> str:
        return self.table.name

    def missing_column_error(self, needed: str) -> InputError:
        """The error for a file that lacks a column, listing the columns that it has."""
        headers = dict.fromkeys(header for _, row in self.table.rows[:50] for header in row)
        return InputError(
            f"{self.name} needs {needed}. Its columns are {format_list(headers, 12)}; "
            "--map COLUMN=FIELD renames one."
        )


def read_sheet(
    source: Source, label: str, role: Role = "outputs", column_map: ColumnMap | None = None
) -> Sheet:
    """Read a source of cases, map its columns to fields, and parse every cell.

    Args:
        source: A file's path, a DataFrame or a list of dicts.
        label: What messages call a source that is not a file.
        role: Whether the source is a golden set or a system's outputs.
        column_map: The user's column mapping, if any.
    """
    column_map = column_map or ColumnMap()
    mapped_names = {
        plain_name(side).removeprefix(f"{role}.") for pair in column_map.pairs for side in pair
    }
    table = reshape(read_table(source, lambda name: is_known(name) or name in mapped_names, label))
    mapping = resolve_columns(table, role, column_map)
    _note_mapping(table, mapping)
    cells = _parsers_by_header(table, mapping.fields)
    fields = set(filter(is_field, mapping.fields.values()))
    rows = []
    for number, record in table.rows:
        row = Row(number, golden={}, output={}, tags={})
        output: OutputRow = {}
        headers_by_field: dict[str, str] = {}
        for header, cell in record.items():
            name = mapping.fields[header]
            if (
                name in fields
                and (first_header := headers_by_field.setdefault(name, header)) != header
            ):
                raise table.fault(
                    number, header, f"it means the same as {short_repr(first_header)}."
                )
            try:
                _add_cell(row, output, mapping, header, cell, cells[header])
            except ValueError as error:
                raise table.fault(number, header, str(error)) from None
        row.output = table.spooled(output)
        rows.append(row)
    _refuse_totals(table, rows[-1])
    flag_fields = {flag.field for flag in mapping.flags.values()}
    return Sheet(table, rows, fields | flag_fields, mapping)


def read_single_row(fields: Mapping[str, Any], name: str) -> Row:
    """Read one record as a file's row is read. An error names the record, and no row number."""
    try:
        return read_sheet([dict(fields)], name).rows[0]
    except RowError as error:
        raise RowError(error.table_name, None, error.column, error.cause) from None


def _parsers_by_header(table: Table, fields: dict[str, str]) -> dict[str, Cells]:
    """The cell parsers for each header. Those of a numeric column know its decimal mark."""
    parsers = dict.fromkeys(fields, Cells(table))
    # For each numeric column, its filled cells with their row numbers.
    numeric_columns: dict[str, list[tuple[int, Any]]] = {
        header: []
        for header, name in fields.items()
        if name in _AMOUNT_FIELDS or name.startswith("scores.")
    }
    if not numeric_columns:
        return parsers
    for number, row in table.rows:
        for header, column in numeric_columns.items():
            if not is_nothing(cell := row.get(header)):
                column.append((number, cell))

    file_mark = decimal_mark(cell for column in numeric_columns.values() for _, cell in column)
    for header, column in numeric_columns.items():
        parsers[header] = Cells(table, decimal_mark(cell for _, cell in column), file_mark)
        _refuse_mixed_percentages(table, header, column)
    return parsers


def _refuse_mixed_percentages(table: Table, header: str, column: list[tuple[int, Any]]) -> None:
    """Refuse a column in which only some numbers are percentages, since its scale is unclear."""
    first_rows: dict[bool, int] = {}
    for number, cell in column:
        first_rows.setdefault(str(cell).strip().endswith("%"), number)
    if len(first_rows) > 1:
        cause = "only some of these numbers have a % sign."
        raise table.fault(max(first_rows.values()), header, cause)


def _refuse_totals(table: Table, last: Row) -> None:
    """Refuse a spreadsheet's closing row of totals, which would count as one more case."""
    label = last.golden.get("id") or last.golden.get("question") or ""
    has_words = re.search(r"[^\W\d]", last.output.get("answer", ""))
    if not table.typed and not has_words and re.fullmatch(_TOTALS_LABEL, label, re.IGNORECASE):
        raise table.fault(last.number, None, "this looks like a row of totals. Remove it.")


def _note_mapping(table: Table, mapping: ResolvedColumns) -> None:
    """Tell the user how the columns were mapped, and which tags look like misspelt fields."""
    renamed = [
        f"{header} as {name}"
        for header, name in mapping.fields.items()
        if name not in (TAG, plain_name(header), header)
    ]
    for header, flag in mapping.flags.items():
        meaning = f"not {flag.field}" if flag.is_negated else flag.field
        renamed.append(f"{header} as {meaning}")
    sentences = []
    if mapping.source_format:
        sentences.append(f"Read as {mapping.source_format.display_name}.")
    if renamed:
        sentences.append(f"Took {', '.join(renamed)}.")
    if sentences:
        table.notes.append(" ".join(sentences))

    absent_fields = [name for name in _PARSERS if name not in mapping.fields.values()]
    for header, name in mapping.fields.items():
        if name != TAG:
            continue
        if close := get_close_matches(plain_name(header), absent_fields, n=1, cutoff=0.85):
            table.notes.append(f"{short_repr(header)} is kept as a tag. Was {close[0]} meant?")


def _add_cell(
    row: Row, output: OutputRow, mapping: ResolvedColumns, header: str, cell: Any, cells: Cells
) -> None:
    name = mapping.fields[header]
    if header in mapping.preprocessors:
        cell = mapping.preprocessors[header](cell)
    if header in mapping.flags and (truth := cells.boolean(cell)) is not None:
        flag = mapping.flags[header]
        _add_field(row, output, flag.field, not truth if flag.is_negated else truth, cells)
        cell = truth
    if name in _PARSERS or is_field(name):
        _add_field(row, output, name, cell, cells)
    elif name == TAG and not _is_export_artefact(plain_name(header), cell):
        row.tags.update(_tags(header.strip(), cell, cells))


def _add_field(row: Row, output: OutputRow, name: str, cell: Any, cells: Cells) -> None:
    if name in _PARSERS:
        if (value := _PARSERS[name](cells, cell)) is not None:
            destination = row.golden if name in GOLDEN_FIELDS else output
            destination[name] = value
    elif name == "scores":
        scores = {} if is_nothing(cell) else cells.structure(cell)
        if not isinstance(scores, dict):
            raise ValueError(f"expected {{name: number}}, found {short_repr(cell)}.")
        for key, score in scores.items():
            _add_score(output, key, cells.number(score))
    elif name.startswith("scores."):
        _add_score(output, name.partition(".")[2], cells.number(cell))
    else:
        group, _, key = _checked_name(name).partition("_")
        if (label := cells.label(cell)) is not None:
            destination = row.golden if group == "expected" else output
            destination.setdefault(group, {})[key] = label


def _is_export_artefact(name: str, cell: Any) -> bool:
    """Whether a cell is the index that pandas saves, or what RagJury's own export adds."""
    return bool(re.fullmatch(r"|unnamed:_\d+|__index_level_\d+__", name)) or (
        name in ("evidence", "reasons", "verdicts") and isinstance(cell, dict)
    )


def _add_score(output: OutputRow, name: str, value: float | None) -> None:
    if value is not None:
        output.setdefault("scores", {})[_checked_name(name.strip())] = value


def _tags(name: str, cell: Any, cells: Cells) -> Iterator[tuple[str, str | list[str]]]:
    """The (tag, value) pairs of a cell. A mapping gives one per key, as in `who.age`."""
    if isinstance(cell, dict):
        for key, item in cell.items():
            yield from _tags(f"{name}.{key}", item, cells)
    elif (value := cells.label(cell)) not in (None, []):
        yield _checked_name(name), value if isinstance(value, list | str) else str(value).lower()


def _checked_name(name: str) -> str:
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise ValueError(f"a name needs 1 to {_MAX_NAME_LENGTH} characters: {short_repr(name)}.")
    return name
