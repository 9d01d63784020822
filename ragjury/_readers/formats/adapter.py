"""What the format adapters share: their contract, and the means of rewriting a table."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from ragjury._errors import InputError
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table
from ragjury._spool import Spool

Record = Mapping[str, Any]
Rows = Iterator[dict[str, Any]]

# A record with one of these is in RagJury's own format, whatever else it resembles.
NATIVE_FIELDS = frozenset({"reference", "contexts", "context_ids", "relevant_ids", "latency_ms"})


@dataclass(frozen=True)
class Adapter:
    """How one format is told from others, and how it is read.

    Attributes:
        recognises: Whether a file's first record, or its whole document, is in this format.
        read: Gives a table with one row per case, whose `format_fields` say what its columns
            hold. It may be the table that it was given, whose `source_format` is set already.
    """

    source_format: SourceFormat
    recognises: Callable[[Record], bool]
    read: Callable[[Table], Table]


@contextmanager
def explaining_faults(table: Table, row: int | None = None) -> Iterator[None]:
    """Turn the error of a record that lacks its format's shape into one that names the place."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        assert table.source_format is not None
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
        place = f"{table.name}, row {row}" if row and len(table.rows) > 1 else table.name
        raise InputError(
            f"{place}: it looks like {table.source_format.display_name}, "
            f"but {cause.removesuffix('.')}."
        ) from None


def rewritten(table: Table, rows_of: Callable[[Record], Iterable[Record]]) -> Table:
    """A typed table of the rows that each record gives, under that record's row number."""
    cases = replace(table, rows=Spool(), typed=True)
    for number, record in table.rows:
        with explaining_faults(table, number):
            for row in rows_of(record):
                # The rows of a single document are numbered in their order.
                _add_row(cases, number if len(table.rows) > 1 else len(cases.rows) + 1, row)
    return cases


def with_rows(table: Table, rows: Iterable[Record]) -> Table:
    """A typed table of these rows, numbered in their order."""
    cases = replace(table, rows=Spool(), typed=True)
    for number, row in enumerate(rows, 1):
        _add_row(cases, number, row)
    return cases


def _add_row(table: Table, number: int, row: Record) -> None:
    table.add(
        number, {name: cell for name, cell in row.items() if name != "id" or cell is not None}
    )


def change_cells(table: Table, columns: Iterable[str], change: Callable[[Any], Any]) -> None:
    """Replace each cell of these columns by what `change` makes of it."""
    if not (columns := set(columns)):
        return
    table.rows = Spool(
        (number, {**row, **{name: change(row[name]) for name in columns & {*row}}})
        for number, row in table.rows
    )


def records_of(table: Table) -> Iterator[Record]:
    """The rows of a table, without their numbers."""
    return (record for _, record in table.rows)


def headers_of(table: Table) -> list[str]:
    """The columns that any row has, in the order in which they first occur."""
    return list(dict.fromkeys(header for record in records_of(table) for header in record))


def filled_cells(table: Table, column: str) -> list[Any]:
    """The cells of a column that hold a value."""
    return [cell for record in records_of(table) if not is_nothing(cell := record.get(column))]


def holds_numbers(table: Table, column: str) -> bool:
    """Whether a column has values, and each is a number or a boolean."""
    try:
        return bool([Cells(table).number(cell) for cell in filled_cells(table, column)])
    except ValueError:
        return False


def declare_first(table: Table, destinations: Mapping[str, Iterable[str]]) -> None:
    """Declare for each destination the first of its possible columns that has values."""
    headers = headers_of(table)
    for destination, columns in destinations.items():
        free = [name for name in columns if name in headers and name not in table.format_fields]
        if column := next((name for name in free if filled_cells(table, name)), None):
            table.format_fields[column] = destination


def declare_all(table: Table, columns: Iterable[str], destination: str) -> None:
    """Declare one destination for those of these columns that the table has."""
    headers = headers_of(table)
    table.format_fields |= {column: destination for column in columns if column in headers}


def score_destination(name: str, *, is_lower_better: bool) -> str:
    """An imported score as `--map` writes it."""
    return f"scores.{name}:lower" if is_lower_better else f"scores.{name}"


def first_item_has(value: Any, *keys: str) -> bool:
    """Whether a value is a list of objects, the first of which has these keys."""
    is_objects = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
    return is_objects and all(key in value[0] for key in keys)


def decoded_json(cell: Any) -> Any:
    """The value that a text of JSON spells. Any other cell is returned as it is."""
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, parse_constant=str)
    return cell


def milliseconds_at(time: Any) -> float | None:
    """A time as milliseconds since 1970, from ISO 8601 or from the number that pandas writes."""
    if is_nothing(time):
        return None
    if isinstance(time, int | float):
        return float(time)
    return datetime.fromisoformat(time).timestamp() * 1000


def milliseconds_between(start: Any, end: Any) -> float | None:
    """The time from `start` to `end`, if both are known and in that order."""
    began, ended = milliseconds_at(start), milliseconds_at(end)
    if began is None or ended is None or ended < began:
        return None
    return round(ended - began, 3)
