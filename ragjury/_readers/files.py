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
from ragjury._readers import file_io, format_adapters, limits, rankings
from ragjury._readers.decoding import decode
from ragjury._readers.file_io import opened, text_lines
from ragjury._readers.spool import Spool
from ragjury._readers.table import Table, plain_name
from ragjury._readers.tabular import (
    ROWS_ABOVE_HEADER,
    Recognises,
    known_in,
    read_delimited,
    read_grid,
    repeated,
)
from ragjury._records.storable import storable

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, Any]]"


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_file(name: str) -> bool:
    """Whether a name that could also be a dataset's or a rubric's is a file's."""
    try:
        return Path(name).expanduser().is_file()
    except (OSError, RuntimeError):  # too long for a path, or ~ of no user
        return False


def read_table(source: Source, recognises: Recognises, label: str = "the data") -> Table:
    """`label` names the source in messages when it is not a file."""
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
    """A small text file, such as settings, in whatever encoding it was saved."""
    with opened(path, str(path)) as stream:
        return decode(limits.read_whole(stream, str(path)), Table(str(path)))


def _read_file(path: Path, table: Table, recognises: Recognises) -> None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with opened(path, table.name) as stream:
        start = stream.peek(4)[:4]
        if suffix == ".parquet" or start == b"PAR1":
            is_packed = path.suffix.lower() == ".gz"
            _read_parquet(
                io.BytesIO(limits.read_whole(stream, table.name)) if is_packed else stream, table
            )
        elif suffix in (".xlsx", ".xls", ".ods") or start == b"PK\x03\x04":
            _read_workbook(limits.read_whole(stream, table.name), table, recognises)
        elif start.startswith((b"\x1f\x8b", b"%PDF", b"\x89PNG")):
            raise InputError(
                f"{table.name} is not a CSV, TSV, JSON, JSON Lines, XLSX or Parquet file."
            )
        else:
            _read_lines(text_lines(stream, table), suffix, table, recognises)


def _read_lines(rest: Iterator[str], suffix: str, table: Table, recognises: Recognises) -> None:
    head: list[str] = []
    filled: list[str] = []
    for line in rest:
        head.append(line)
        filled += [line.strip()] if line.strip() else []
        if len(filled) == 2 * ROWS_ABOVE_HEADER or (len(filled) > 1 and filled[0][0] == "{"):
            break
    if not filled:
        return
    lines = chain(head, rest)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(
        r"\{|\[\s*\{", "".join(f[:9] for f in filled[:2])
    ):
        _read_json(filled, lines, table, recognises)
    # A title above a header can look like a line of qrels.
    elif (kind := rankings.kind_of(head)) and not any(
        known_in(re.split("[,;\t|]", line), recognises) for line in filled[1:]
    ):
        rankings.read(kind, lines, table)
    else:
        read_delimited(head, lines, table, recognises)


def _read_json(head: list[str], lines: Iterator[str], table: Table, recognises: Recognises) -> None:
    table.typed = True
    first = head[0]
    # In JSON Lines the first line is a whole object, or a broken one with another after it.
    is_one_a_line = len(head) > 1 and first[0] == "{" and first[-1] != "["
    records: Iterable[tuple[int, Any]]
    if is_one_a_line and (first[-1] == "}" or head[1][0] == "{"):
        numbered = ((n, line.rstrip("\r\n")) for n, line in enumerate(lines, 1) if line.strip())
        records = ((number, _parse(line, table, number)) for number, line in numbered)
    else:
        whole = io.StringIO()
        for line in lines:
            if whole.tell() + len(line) > limits.WHOLE_BYTES:
                what, advice = "one JSON document is read whole, and is", "Use JSON Lines."
                raise limits.too_large(table.name, what, limits.WHOLE_BYTES, advice)
            whole.write(line)
        records = enumerate(_unwrap(_parse(whole.getvalue(), table), recognises), 1)
    for number, record in records:
        if not isinstance(record, dict):
            found = short_repr(json.dumps(record, ensure_ascii=False))
            raise table.fault(number, None, f"expected an object of fields, found {found}.")
        table.add(number, record)


def _parse(text: str, table: Table, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at character {error.colno} ({error.msg.removesuffix(' at')})."
        raise table.fault(line or error.lineno, None, cause) from None
    except (ValueError, RecursionError) as error:
        cause = "values are nested too deeply." if isinstance(error, RecursionError) else str(error)
        raise (
            table.fault(line, None, cause) if line else InputError(f"{table.name}: {cause}")
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError(
            f"the key {short_repr(repeated([key for key, _ in pairs]))} appears twice."
        )
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _unwrap(document: Any, recognises: Recognises) -> list[Any]:
    """The rows of a JSON document: an array, one row, or an object around one array of rows."""
    if isinstance(document, dict) and not format_adapters.kind_of(document):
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

    def fit(name: str) -> int:
        return max(
            (known_in(row, recognises) for row in sheets[name][:ROWS_ABOVE_HEADER]), default=0
        )

    if sheets:
        name = max(sheets, key=fit)
        if len(sheets) > 1:
            table.notes.append(f"Read the sheet {short_repr(name)}, one of {len(sheets)}.")
        read_grid([[_plain(cell) for cell in row] for row in sheets[name]], table, recognises)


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
        _add_records((row for b in batches for row in b.to_pylist(maps_as_pydicts="strict")), table)
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{table.name} is not a Parquet file that can be read: {error}") from None


def _read_objects(source: Any, table: Table) -> None:
    # A DataFrame may have come from a CSV, with its lists still written as text.
    table.typed = not hasattr(source, "columns")
    if hasattr(source, "columns"):
        if any(source.index.names) and not set(source.index.names) & set(source.columns):
            source = source.reset_index()
        if twice := repeated([str(name) for name in source.columns]):
            raise InputError(f"{table.name} has two columns named {short_repr(twice)}.")
        source = source.to_dict("records")
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        found = type(source).__name__
        raise InputError(f"Expected a path, a DataFrame or a list of dicts, not {found}.")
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
        table.add(number, _plain(record))


def _plain(value: Any) -> Any:
    """NumPy's, pandas' and Python's many types as the few that JSON has."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
