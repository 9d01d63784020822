"""Reading a file, a DataFrame or a list of dicts into a `Table`."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._readers import limits
from ragjury._readers.containers import rankings
from ragjury._readers.containers.header import HEADER_SEARCH_ROWS, Recognises, count_known_columns
from ragjury._readers.containers.json_rows import read_json, rows_in
from ragjury._readers.containers.tabular import first_duplicate, read_delimited
from ragjury._readers.containers.workbooks import read_workbook
from ragjury._readers.file_io import decode, opened, text_lines
from ragjury._readers.own_export import SCORE_COLUMNS
from ragjury._readers.table import Table, to_json_types
from ragjury._readers.table_file import WORKBOOK_SUFFIXES, TableFile, as_table_file
from ragjury._records.storable import storable

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = Union[str, os.PathLike[str], "DataFrame", Iterable[Mapping[str, Any]]]


class Layout(NamedTuple):
    """A file's sheets, the one that is read, and the row of its header."""

    sheets: list[str]
    sheet: str | None
    header_row: int | None


def is_path(source: object) -> bool:
    """Whether a source is a path, rather than data in memory."""
    return isinstance(source, str | os.PathLike)


def is_file(name: str) -> bool:
    """Whether a name is that of an existing file. It may be a dataset's or a rubric's instead."""
    try:
        return Path(name).expanduser().is_file()
    except (OSError, RuntimeError):  # The name is too long for a path, or has an unknown ~user.
        return False


def read_table(
    source: Source, recognises: Recognises, label: str = "the data", scope: str = ""
) -> Table:
    """Read a source into a table with at least one row.

    Args:
        source: A file's path or a `TableFile`, a DataFrame or a list of dicts.
        recognises: Tells the column names that the caller knows. It is used to find the header, the
            delimiter and the sheet.
        label: What messages call a source that is not a file.
        scope: What `--map` needs before a column's name to mean only this source.
    """
    if isinstance(source, str | os.PathLike):
        file = as_table_file(source)
        table = Table(storable(file.display_name), scope=scope)
        _read_file(file, table, recognises)
    else:
        table = Table(label, scope=scope)
        _read_objects(source, table, recognises)
    if not table.rows:
        where = f" in {short_repr(table.sheet)}" if table.sheet else ""
        below = f" below its header, row {table.header_row}" if table.header_row else ""
        raise InputError(f"{table.name} has no rows{where}{below}.")
    return table


def read_layout(file: TableFile, recognises: Recognises) -> Layout:
    """Find where a file's rows are, even if they cannot all be read."""
    table = Table(storable(file.display_name))
    with suppress(InputError):
        _read_file(file, table, recognises)
    return Layout(table.sheets, table.sheet, table.header_row)


def read_text(path: Path, notes: list[str] | None = None) -> str:
    """Read a small text file, such as the settings, in whatever encoding it was saved.

    An encoding other than UTF-8 is added to `notes`.
    """
    name = storable(str(path))
    with opened(path, name) as stream:
        table = Table(name, notes=[] if notes is None else notes)
        return decode(limits.read_whole(stream, name), table)


def _read_file(file: TableFile, table: Table, recognises: Recognises) -> None:
    """Read a file in the format that its suffix or its first bytes show."""
    path = Path(os.path.expanduser(file))  # noqa: PTH111 (Path raises for an unknown ~user)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with opened(path, table.name) as stream:
        magic = stream.peek(4)[:4]
        if suffix == ".parquet" or magic == b"PAR1":
            if path.suffix.lower() == ".gz":
                # Parquet is read by seeking, which a gzip stream does not allow.
                _read_parquet(io.BytesIO(limits.read_whole(stream, table.name)), table)
            else:
                _read_parquet(stream, table)
        elif suffix in WORKBOOK_SUFFIXES or magic == b"PK\x03\x04":
            read_workbook(limits.read_whole(stream, table.name), file, table, recognises)
        elif magic.startswith((b"\x1f\x8b", b"%PDF", b"\x89PNG")):
            raise InputError(
                f"{table.name} is not a CSV, TSV, JSON, JSON Lines, XLSX or Parquet file."
            )
        else:
            _read_lines(text_lines(stream, table), suffix, file, table, recognises)
    if table.rows and file.sheet is not None and table.sheet is None:
        raise InputError(f"{table.name} is one table, so there is no sheet to choose.")
    if table.rows and file.header_row is not None and table.header_row is None:
        raise InputError(f"{table.name} is not a spreadsheet, so it has no header row to choose.")


def _read_lines(
    lines: Iterator[str], suffix: str, file: TableFile, table: Table, recognises: Recognises
) -> None:
    """Read a text file as JSON, as a TREC or BEIR file, or as CSV, by its first lines."""
    head: list[str] = []
    filled_head: list[str] = []
    for line in lines:
        head.append(line)
        if line.strip():
            filled_head.append(line.strip())
        # Two lines are enough to recognise JSON Lines, whose lines can be very long.
        has_two_json_lines = len(filled_head) > 1 and filled_head[0][0] == "{"
        if has_two_json_lines or len(filled_head) == 2 * HEADER_SEARCH_ROWS:
            break
    if not filled_head:
        return
    all_lines = chain(head, lines)

    opening = "".join(line[:9] for line in filled_head[:2])
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r"\{|\[\s*\{", opening):
        read_json(filled_head, all_lines, file.sheet, table, recognises)
        return
    ranking_format = rankings.detect_format(head)
    # A title above a header can look like a line of qrels.
    if ranking_format and not (file.header_row or _has_header(filled_head[1:], recognises)):
        rankings.read(ranking_format, all_lines, table)
    else:
        read_delimited(head, all_lines, table, recognises, file.header_row)


def _has_header(lines: list[str], recognises: Recognises) -> bool:
    return any(count_known_columns(re.split("[,;\t|]", line), recognises) for line in lines)


def _read_parquet(file: IO[bytes], table: Table) -> None:
    import pyarrow
    import pyarrow.parquet

    table.is_columnar = True
    try:
        # Without a buffer, each column of a row group is read whole, and a group may be the file.
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limits.UNPACKED_BYTES:
            raise limits.too_large(table.name, "unpacked, it is", limits.UNPACKED_BYTES)
        batches = parquet.iter_batches(batch_size=1_000, use_threads=False)
        records = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
        _add_records(records, table)
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{table.name} is not a Parquet file that can be read: {error}") from None


def _read_objects(source: Any, table: Table, recognises: Recognises) -> None:
    """Read a DataFrame, a list of dicts, or a dict that holds rows as a JSON document would."""
    is_frame = hasattr(source, "columns")
    # A DataFrame may have come from a CSV, with its lists still written as text.
    table.typed = not is_frame
    if is_frame:
        if earlier_scores := getattr(source, "attrs", {}).get(SCORE_COLUMNS):
            source = source.drop(columns=earlier_scores, errors="ignore")
        if any(source.index.names) and not set(source.index.names) & set(source.columns):
            source = source.reset_index()
        if duplicate := first_duplicate([str(name) for name in source.columns]):
            raise InputError(f"{table.name} has two columns named {short_repr(duplicate)}.")
        source = source.to_dict("records")
    if isinstance(source, Mapping):
        source = rows_in(to_json_types(source), table, recognises)
    if not isinstance(source, Iterable):
        type_name = type(source).__name__
        raise InputError(f"Expected a path, a DataFrame or a list of dicts, not {type_name}.")
    _add_records(source, table)


def _add_records(records: Iterable[Any], table: Table) -> None:
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise table.fault(
                number, None, f"expected a dict of fields, found {short_repr(record)}."
            )
        for name in ("contexts", "context_ids"):
            if isinstance(record.get(name), set | frozenset):
                raise table.fault(number, name, "a set has no order, so it is not a ranking.")
        table.add(number, to_json_types(record))
