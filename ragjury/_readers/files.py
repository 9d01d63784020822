"""Reading a file, a DataFrame or a list of dicts into a `Table`."""

import io
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._readers import file_io, formats, limits, rankings
from ragjury._readers.decoding import decode
from ragjury._readers.file_io import opened, text_lines
from ragjury._readers.spool import Spool
from ragjury._readers.table import Table, plain_name
from ragjury._readers.tabular import (
    HEADER_SEARCH_ROWS,
    Recognises,
    count_known_columns,
    first_duplicate,
    read_delimited,
    read_grid,
)
from ragjury._records.storable import storable

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, Any]]"


def is_path(source: object) -> bool:
    """Whether a source is a path, rather than data in memory."""
    return isinstance(source, str | os.PathLike)


def is_file(name: str) -> bool:
    """Whether a name is that of an existing file. It may be a dataset's or a rubric's instead."""
    try:
        return Path(name).expanduser().is_file()
    except (OSError, RuntimeError):  # The name is too long for a path, or has an unknown ~user.
        return False


def read_table(source: Source, recognises: Recognises, label: str = "the data") -> Table:
    """Read a source into a table with at least one row.

    Args:
        source: A file's path, a DataFrame or a list of dicts.
        recognises: Tells the column names that the caller knows. It is used to find the header, the
            delimiter and the sheet.
        label: What messages call a source that is not a file.
    """
    if isinstance(source, str | os.PathLike):
        table = Table(storable(os.fspath(source)))
        _read_file(Path(source).expanduser(), table, recognises)
    else:
        table = Table(label)
        _read_objects(source, table)
    if not table.rows:
        raise InputError(f"{table.name} has no rows.")
    return table


def read_text(path: Path) -> str:
    """Read a small text file, such as the settings, in whatever encoding it was saved."""
    with opened(path, str(path)) as stream:
        return decode(limits.read_whole(stream, str(path)), Table(str(path)))


def _read_file(path: Path, table: Table, recognises: Recognises) -> None:
    """Read a file in the format that its suffix or its first bytes show."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with opened(path, table.name) as stream:
        magic = stream.peek(4)[:4]
        if suffix == ".parquet" or magic == b"PAR1":
            if path.suffix.lower() == ".gz":
                # Parquet is read by seeking, which a gzip stream does not allow.
                _read_parquet(io.BytesIO(limits.read_whole(stream, table.name)), table)
            else:
                _read_parquet(stream, table)
        elif suffix in (".xlsx", ".xls", ".ods") or magic == b"PK\x03\x04":
            _read_workbook(limits.read_whole(stream, table.name), table, recognises)
        elif magic.startswith((b"\x1f\x8b", b"%PDF", b"\x89PNG")):
            raise InputError(
                f"{table.name} is not a CSV, TSV, JSON, JSON Lines, XLSX or Parquet file."
            )
        else:
            _read_lines(text_lines(stream, table), suffix, table, recognises)


def _read_lines(lines: Iterator[str], suffix: str, table: Table, recognises: Recognises) -> None:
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
        _read_json(filled_head, all_lines, table, recognises)
        return
    ranking_format = rankings.detect_format(head)
    # A title above a header can look like a line of qrels.
    if ranking_format and not _has_header(filled_head[1:], recognises):
        rankings.read(ranking_format, all_lines, table)
    else:
        read_delimited(head, all_lines, table, recognises)


def _has_header(lines: list[str], recognises: Recognises) -> bool:
    return any(count_known_columns(re.split("[,;\t|]", line), recognises) for line in lines)


def _read_json(head: list[str], lines: Iterator[str], table: Table, recognises: Recognises) -> None:
    """Read JSON Lines or one JSON document. `head` is the first non-blank lines, stripped."""
    table.typed = True
    records: Iterable[tuple[int, Any]]
    if _is_json_lines(head):
        records = (
            (number, _parse_json(line.rstrip("\r\n"), table, number))
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
    else:
        document = _parse_json(_join_lines(lines, table), table)
        records = enumerate(_records_in(document, recognises), 1)
    for number, record in records:
        if not isinstance(record, dict):
            as_json = short_repr(json.dumps(record, ensure_ascii=False))
            raise table.fault(number, None, f"expected an object of fields, found {as_json}.")
        table.add(number, record)


def _is_json_lines(head: list[str]) -> bool:
    """Whether the first line is a whole object, or a broken one with another after it."""
    if len(head) < 2 or not head[0].startswith("{") or head[0].endswith("["):
        return False
    return head[0].endswith("}") or head[1].startswith("{")


def _join_lines(lines: Iterator[str], table: Table) -> str:
    text = io.StringIO()
    for line in lines:
        if text.tell() + len(line) > limits.WHOLE_BYTES:
            what = "a single JSON document is read into memory, and this one is"
            raise limits.too_large(table.name, what, limits.WHOLE_BYTES, "Use JSON Lines.")
        text.write(line)
    return text.getvalue()


def _parse_json(text: str, table: Table, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at character {error.colno} ({error.msg.removesuffix(' at')})."
        raise table.fault(line or error.lineno, None, cause) from None
    except (ValueError, RecursionError) as error:
        cause = "values are nested too deeply." if isinstance(error, RecursionError) else str(error)
        if line:
            raise table.fault(line, None, cause) from None
        raise InputError(f"{table.name}: {cause}") from None


def _dict_without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        duplicate = first_duplicate([key for key, _ in pairs])
        raise ValueError(f"the key {short_repr(duplicate)} appears twice.")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_dict_without_duplicates)


def _records_in(document: Any, recognises: Recognises) -> list[Any]:
    """The rows of a JSON document: an array, one row, or an object around one array of rows."""
    if isinstance(document, dict) and not formats.detect_format(document):
        arrays = [
            value
            for key, value in document.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
            if not recognises(plain_name(key))
            if any(recognises(plain_name(name)) for name in value[0])
        ]
        if len(arrays) == 1 and not {"question", "answer"} & set(document):
            return arrays[0]
    return document if isinstance(document, list) else [document]


def _read_workbook(content: bytes, table: Table, recognises: Recognises) -> None:
    """Read the sheet of a workbook whose header has the most known column names."""
    from python_calamine import CalamineError, CalamineWorkbook

    limits.check_workbook(content, table.name)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{table.name} is not a workbook that can be read: {error}") from None

    def known_columns(name: str) -> int:
        return max(
            (count_known_columns(row, recognises) for row in sheets[name][:HEADER_SEARCH_ROWS]),
            default=0,
        )

    if sheets:
        name = max(sheets, key=known_columns)
        if len(sheets) > 1:
            table.notes.append(f"Read the sheet {short_repr(name)}, one of {len(sheets)}.")
        read_grid(
            [[_to_json_types(cell) for cell in row] for row in sheets[name]], table, recognises
        )


def _read_parquet(file: IO[bytes], table: Table) -> None:
    import pyarrow
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        if (size := sum(group.total_byte_size for group in groups)) > limits.UNPACKED_BYTES:
            raise limits.too_large(table.name, "unpacked, it is", limits.UNPACKED_BYTES)
        table.spool = Spool() if size > file_io.IN_MEMORY_BYTES else None
        batches = parquet.iter_batches(batch_size=1_000)
        records = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
        _add_records(records, table)
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{table.name} is not a Parquet file that can be read: {error}") from None


def _read_objects(source: Any, table: Table) -> None:
    """Read a DataFrame or a list of dicts."""
    is_frame = hasattr(source, "columns")
    # A DataFrame may have come from a CSV, with its lists still written as text.
    table.typed = not is_frame
    if is_frame:
        if any(source.index.names) and not set(source.index.names) & set(source.columns):
            source = source.reset_index()
        if duplicate := first_duplicate([str(name) for name in source.columns]):
            raise InputError(f"{table.name} has two columns named {short_repr(duplicate)}.")
        source = source.to_dict("records")
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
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
        table.add(number, _to_json_types(record))


def _to_json_types(value: Any) -> Any:
    """Convert NumPy's, pandas' and Python's many types to the few that JSON has."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, Mapping):
        return {key: _to_json_types(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_to_json_types, value), key=str)
    if isinstance(value, list | tuple):
        return [_to_json_types(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
