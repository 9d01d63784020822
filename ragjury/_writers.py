"""Writing rows to the file format that a name's ending asks for."""

import csv
import errno
import io
import json
import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

from ragjury._disks import full_disk, is_full
from ragjury._errors import DiskFullError, InputError, RagJuryError
from ragjury._formatting import short_repr
from ragjury._records.case import rare_names
from ragjury._records.steps import STEP_COLUMNS, part_name

Rows = list[dict[str, Any]]

_LOOKS_LIKE_A_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_MAX_XLSX_CELL_LENGTH = 32_767
# Excel counts an emoji as two characters.
_XLSX_PART_LENGTH = _MAX_XLSX_CELL_LENGTH // 2
_MAX_XLSX_ROWS = 1_048_575
_MAX_RARE_COLUMNS = 100


def write_rows(rows: Iterable[dict[str, Any]], path: Path) -> int:
    """Write the file whole or not at all, and return the number of rows."""
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_WRITERS)}.")
    listed = list(rows) if keeps_nesting(path) else with_rare_keys_nested(list(rows))
    _replace({path: lambda partial: writer(listed, partial)})
    return len(listed)


def write_text(text: str, path: Path, *, like: Path | None = None) -> None:
    """Write a text file whole or not at all, with the permissions of `like` if that exists."""
    _replace({path: _writer_of(text)}, like)


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write text files that belong together: all of them whole, or none."""
    _replace({path: _writer_of(text) for path, text in texts.items()})


def _writer_of(text: str) -> Callable[[Path], object]:
    return lambda path: path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def _replace(writers: Mapping[Path, Callable[[Path], object]], like: Path | None = None) -> None:
    """Write to hidden files beside the paths and rename them, so that nobody sees half a file."""
    partials: dict[Path, Path] = {}
    try:
        for path, write in writers.items():
            if "\0" in str(path):
                raise InputError(f"Cannot write {str(path)!r}: a path cannot hold a NUL character.")
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
            partial = partials[path] = path.parent / f".{uuid4().hex}.partial"
            with partial.open("wb") as file:
                # A private file stays private.
                model = like or path
                mode = stat.S_IMODE(model.stat().st_mode) if model.is_file() else None
                if mode is not None:
                    partial.chmod(mode | stat.S_IWUSR)
                write(partial)
                os.fsync(file.fileno())  # or a power cut could leave the name on an empty file
            if mode is not None:
                partial.chmod(mode)
        for path, partial in partials.items():
            partial.replace(path)
    except OSError as error:
        raise write_error(path, error) from None
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()


def write_error(path: Path, error: OSError) -> RagJuryError:
    """The error for a file that could not be written."""
    if is_full(error):
        return DiskFullError(f"Cannot write {path}. {full_disk(path.parent)}")
    if error.errno in (errno.EROFS, errno.EACCES):
        folder = path.parent.absolute()
        return InputError(
            f"Cannot write {path}: the folder {folder} is read-only for this user. Choose another."
        )
    return InputError(f"Cannot write {path}: {error.strerror or error}.")


def keeps_nesting(path: Path) -> bool:
    """Whether the file's format can hold lists and mappings as they are."""
    return path.suffix.lower() in (".jsonl", ".json")


def with_rare_keys_nested(rows: Rows) -> Rows:
    """Put rare columns such as `doc_scores.d17` back into an object, in a column `doc_scores`.

    If each row has keys of its own, a column per key makes the table grow with its rows' square.
    """
    rows_by_name = Counter(chain.from_iterable(rows))
    nested = {name: count for name, count in rows_by_name.items() if "." in name}
    rare = rare_names(nested, len(rows))
    if len(rare) <= _MAX_RARE_COLUMNS:
        return rows
    narrow_rows = []
    for row in rows:
        narrow = {name: value for name, value in row.items() if name not in rare}
        for name in filter(rare.__contains__, row):
            column, _, key = name.partition(".")
            while column in rows_by_name:
                column += "_"
            narrow.setdefault(column, {})[key] = row[name]
        narrow_rows.append(narrow)
    return narrow_rows


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _cell(value: Any) -> Any:
    return _json(value) if isinstance(value, list | tuple | dict) else value


def _write_jsonl(rows: Rows, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_json(row) + "\n" for row in rows)


def _write_json(rows: Rows, path: Path) -> None:
    path.write_text(_json(rows, indent=1) + "\n", encoding="utf-8")


def _write_csv(rows: Rows, path: Path) -> None:
    def guarded(value: Any) -> Any:
        is_risky = isinstance(value, str) and _LOOKS_LIKE_A_FORMULA.match(value)
        return f"'{value}" if is_risky else _cell(value)

    columns = _columns(rows)
    # Without the byte-order mark, Excel misreads everything but ASCII.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(guarded, columns))
        writer.writerows([guarded(row.get(name)) for name in columns] for row in rows)


def _write_xlsx(rows: Rows, path: Path) -> None:
    import xlsxwriter

    advice = "Export to .csv, .jsonl or .parquet instead."
    if len(rows) > _MAX_XLSX_ROWS:
        raise InputError(f"A workbook holds at most {_MAX_XLSX_ROWS:,} rows. {advice}")
    rows = [_with_steps_in_parts(row) for row in rows]
    columns = _columns(rows)
    content = io.BytesIO()
    # The library would otherwise put its parts in the temporary folder, and leave them if it fails.
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row_number, row in enumerate([{name: name for name in columns}, *rows]):
            for column_number, name in enumerate(columns):
                cell = _cell(row.get(name))
                if not isinstance(cell, str):
                    sheet.write(row_number, column_number, cell)
                elif len(cell) <= _MAX_XLSX_CELL_LENGTH:
                    sheet.write_string(
                        row_number, column_number, cell
                    )  # write() would take "=..." for a formula
                else:
                    raise InputError(
                        f"The {short_repr(name)} of {short_repr(row.get('id', row_number))} "
                        f"has {len(cell):,} characters; "
                        f"a workbook's cell holds {_MAX_XLSX_CELL_LENGTH:,}. {advice}"
                    )
    path.write_bytes(content.getbuffer())


def _with_steps_in_parts(row: dict[str, Any]) -> dict[str, Any]:
    """The row with steps that are too long for one cell in several, which the reader joins."""
    parts = {}
    for column in STEP_COLUMNS:
        text = _cell(row[column]) if isinstance(row.get(column), list) else ""
        if len(text.encode("utf-16-le")) > 2 * _MAX_XLSX_CELL_LENGTH:
            for number, start in enumerate(range(0, len(text), _XLSX_PART_LENGTH), 1):
                name = part_name(column, number) if start else column
                parts[name] = text[start : start + _XLSX_PART_LENGTH]
    return row | parts


def _write_parquet(rows: Rows, path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    def column(name: str) -> Any:
        values = [row.get(name) for row in rows]
        # Arrow would make a struct with a field for every key of every mapping.
        lists = [value for value in values if name in STEP_COLUMNS and isinstance(value, list)]
        if not any(isinstance(value, dict) for value in chain(values, *lists)):
            try:
                return pyarrow.array(values) if _one_type(values) else _as_text(values)
            except pyarrow.ArrowException:
                pass
        return _as_text(values)

    pyarrow.parquet.write_table(
        pyarrow.table({name: column(name) for name in _columns(rows)}), path
    )


def _one_type(values: list[Any]) -> bool:
    """Whether the values are all text, or none is. Among lists, Arrow would split a text."""
    return len({isinstance(value, str) for value in values if value is not None}) < 2


def _as_text(values: list[Any]) -> list[str | None]:
    return [value if value is None or isinstance(value, str) else _json(value) for value in values]


_WRITERS: dict[str, Callable[[Rows, Path], None]] = {
    ".jsonl": _write_jsonl,
    ".json": _write_json,
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
}
