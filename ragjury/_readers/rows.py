"""Sorting a table's columns into the golden and the output half of each case."""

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
    Naming,
    Role,
    is_field,
    is_known,
    name_columns,
)
from ragjury._readers.files import Source, read_table
from ragjury._readers.format_adapters import reshape
from ragjury._readers.table import RowError, Table, plain_name
from ragjury._records.case import GOLDEN_FIELDS, CaseRow

_AMOUNTS = ("latency_ms", "routing_ms", "first_token_ms", "input_tokens", "output_tokens", "cost")
_FIELDS: dict[str, Callable[[Cells, Any], Any]] = {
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
} | dict.fromkeys(_AMOUNTS, Cells.amount)
_LONGEST_NAME = 200
_TOTALS = r"((grand )?totals?|sum|average|mean|합계|평균):?"


@dataclass
class Row:
    number: int
    golden: CaseRow
    output: Mapping[str, Any]
    tags: dict[str, str | list[str]]


@dataclass
class Sheet:
    """A file's rows. `columns` are the ones we know, under our names."""

    table: Table
    rows: list[Row]
    columns: set[str]
    naming: Naming

    @property
    def name(self) -> str:
        return self.table.name

    def lacks(self, wanted: str) -> InputError:
        found = format_list(
            dict.fromkeys(name for _, row in self.table.rows[:50] for name in row), 12
        )
        return InputError(
            f"{self.name} needs {wanted}. Its columns are {found}; --map COLUMN=FIELD renames one."
        )


def read_sheet(
    source: Source, label: str, role: Role = "outputs", chosen: ColumnMap | None = None
) -> Sheet:
    chosen = chosen or ColumnMap()
    named = {plain_name(side).removeprefix(f"{role}.") for pair in chosen.pairs for side in pair}
    table = reshape(read_table(source, lambda name: is_known(name) or name in named, label))
    naming = name_columns(table, role, chosen)
    _check_names(table, naming)
    cells = _cell_readers(table, naming.names)
    fields = set(filter(is_field, naming.names.values()))
    rows = []
    for number, record in table.rows:
        row, output = Row(number, {}, {}, {}), dict[str, Any]()
        taken: dict[str, str] = {}
        for header, cell in record.items():
            name = naming.names[header]
            if name in fields and (other := taken.setdefault(name, header)) != header:
                raise table.fault(number, header, f"it means the same as {short_repr(other)}.")
            try:
                _place(row, output, naming, header, cell, cells[header])
            except ValueError as error:
                raise table.fault(number, header, str(error)) from None
        row.output = table.hold(output)
        rows.append(row)
    _refuse_totals(table, rows[-1])
    flagged = (name for name, _ in naming.flags.values())
    return Sheet(table, rows, set(filter(is_field, [*naming.names.values(), *flagged])), naming)


def read_single_row(fields: Mapping[str, Any], name: str) -> Row:
    """Read one record as a file's row is read. An error names the record, and no row number."""
    try:
        return read_sheet([dict(fields)], name).rows[0]
    except RowError as error:
        raise RowError(error.table_name, None, error.column, error.cause) from None


def _cell_readers(table: Table, names: dict[str, str]) -> dict[str, Cells]:
    """One for each header, which for a column of numbers knows how they are written."""
    columns: dict[str, list[tuple[int, Any]]] = {
        header: []
        for header, name in names.items()
        if name in _AMOUNTS or name.startswith("scores.")
    }
    for number, row in table.rows if columns else ():
        for header, column in columns.items():
            if not is_nothing(cell := row.get(header)):
                column.append((number, cell))
    in_file = decimal_mark(cell for column in columns.values() for _, cell in column)
    readers = dict.fromkeys(names, Cells(table))
    for header, column in columns.items():
        readers[header] = Cells(table, decimal_mark(cell for _, cell in column), in_file)
        percent = {str(cell).strip().endswith("%"): number for number, cell in reversed(column)}
        if len(percent) > 1:
            raise table.fault(
                max(percent.values()), header, "only some of these numbers have a % sign."
            )
    return readers


def _refuse_totals(table: Table, last: Row) -> None:
    """A spreadsheet's closing sum would count as one more case."""
    label = last.golden.get("id") or last.golden.get("question") or ""
    has_words = re.search(r"[^\W\d]", last.output.get("answer", ""))
    if not table.typed and not has_words and re.fullmatch(_TOTALS, label, re.IGNORECASE):
        raise table.fault(last.number, None, "this looks like a row of totals. Remove it.")


def _check_names(table: Table, naming: Naming) -> None:
    if words := naming.in_words():
        table.notes.append(words)
    absent = [name for name in _FIELDS if name not in naming.names.values()]
    for header, name in naming.names.items():
        if name == TAG and (close := get_close_matches(plain_name(header), absent, 1, 0.85)):
            table.notes.append(f"{short_repr(header)} is kept as a tag. Was {close[0]} meant?")


def _place(row: Row, output: CaseRow, naming: Naming, header: str, cell: Any, cells: Cells) -> None:
    name = naming.names[header]
    if header in naming.prepare:
        cell = naming.prepare[header](cell)
    if header in naming.flags and (truth := cells.boolean(cell)) is not None:
        flag, is_opposite = naming.flags[header]
        _place_field(row, output, flag, truth != is_opposite, cells)
        cell = truth
    if name in _FIELDS or is_field(name):
        _place_field(row, output, name, cell, cells)
    elif name == TAG and not _is_by_product(plain_name(header), cell):
        row.tags.update(_tags(header.strip(), cell, cells))


def _place_field(row: Row, output: CaseRow, name: str, cell: Any, cells: Cells) -> None:
    if name in _FIELDS:
        if (value := _FIELDS[name](cells, cell)) is not None:
            (row.golden if name in GOLDEN_FIELDS else output)[name] = value
    elif name == "scores":
        scores = {} if is_nothing(cell) else cells.structure(cell)
        if not isinstance(scores, dict):
            raise ValueError(f"expected {{name: number}}, found {short_repr(cell)}.")
        for key, score in scores.items():
            _place_score(output, key, cells.number(score))
    elif name.startswith("scores."):
        _place_score(output, name.partition(".")[2], cells.number(cell))
    else:
        group, _, key = _checked(name).partition("_")
        if (label := cells.label(cell)) is not None:
            (row.golden if group == "expected" else output).setdefault(group, {})[key] = label


def _is_by_product(name: str, cell: Any) -> bool:
    """The index that pandas saves, and what our own export adds to a case."""
    return bool(re.fullmatch(r"|unnamed:_\d+|__index_level_\d+__", name)) or (
        name in ("evidence", "reasons", "verdicts") and isinstance(cell, dict)
    )


def _place_score(output: CaseRow, name: str, value: float | None) -> None:
    if value is not None:
        output.setdefault("scores", {})[_checked(name.strip())] = value


def _tags(name: str, cell: Any, cells: Cells) -> Iterator[tuple[str, str | list[str]]]:
    if isinstance(cell, dict):
        for key, item in cell.items():
            yield from _tags(f"{name}.{key}", item, cells)
    elif (value := cells.label(cell)) not in (None, []):
        yield _checked(name), value if isinstance(value, list | str) else str(value).lower()


def _checked(name: str) -> str:
    if not 0 < len(name) <= _LONGEST_NAME:
        raise ValueError(f"a name needs 1 to {_LONGEST_NAME} characters: {short_repr(name)}.")
    return name
