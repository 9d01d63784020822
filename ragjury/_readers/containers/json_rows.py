"""Reading JSON and JSON Lines, and finding the rows wherever a document keeps them."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers import formats, limits
from ragjury._readers.columns.agents import begins_as
from ragjury._readers.columns.destination import MESSAGES
from ragjury._readers.containers.header import Recognises
from ragjury._readers.containers.table_choice import note_choice, sheet_named
from ragjury._readers.containers.tabular import first_duplicate
from ragjury._readers.table import Table, needs_no_cleaning, plain_name

# An object with a text under one of these keys is a row itself, whatever lists it holds.
_ROW_KEYS = frozenset({"question", "answer", "query", "input", "user_input", "response"})
_MAX_WRAPPERS = 4
_SPACE = re.compile(r"\s*")


def read_json(
    head: list[str], lines: Iterator[str], sheet: str | None, table: Table, recognises: Recognises
) -> None:
    """Read JSON Lines or one JSON document. `head` is the first non-blank lines, stripped."""
    table.typed = True
    if not _is_json_lines(head):
        document = _parse(_join_lines(lines, table), table)
        for number, record in enumerate(rows_in(document, table, recognises, sheet), 1):
            table.add(number, _as_object(record, table, number))
        return
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            record = _as_object(_parse(line.rstrip("\r\n"), table, number), table, number)
            table.add(number, record, is_clean=_gives_clean_values(line))


def _as_object(record: Any, table: Table, number: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        as_json = short_repr(json.dumps(record, ensure_ascii=False))
        raise table.fault(number, None, f"expected an object of fields, found {as_json}.")
    return record


def _gives_clean_values(line: str) -> bool:
    """Whether a line of JSON shows at a glance that its values need no cleaning."""
    has_escapes = "\\" in line and "\\u" in line
    is_shallow = line.count("[") + line.count("{") < limits.NESTING
    return is_shallow and not has_escapes and needs_no_cleaning(line)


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


def _parse(text: str, table: Table, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(text) if line else _parse_document(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at character {error.colno} ({error.msg.removesuffix(' at')})."
        raise table.fault(line or error.lineno, None, cause) from None
    except (ValueError, RecursionError) as error:
        cause = "values are nested too deeply." if isinstance(error, RecursionError) else str(error)
        if line:
            raise table.fault(line, None, cause) from None
        raise InputError(f"{table.name}: {cause}") from None


def _parse_document(text: str) -> Any:
    """One value, or the list of several that follow each other, as `jq` prints JSON Lines."""
    values = []
    position = _after_space(text, 0)
    while position < len(text):
        value, end = _DECODER.raw_decode(text, position)
        values.append(value)
        position = _after_space(text, end)
    return values[0] if len(values) == 1 else values


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _dict_without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        duplicate = first_duplicate([key for key, _ in pairs])
        raise ValueError(f"the key {short_repr(duplicate)} appears twice.")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_dict_without_duplicates)


def rows_in(
    document: Any, table: Table, recognises: Recognises, sheet: str | None = None
) -> list[Any]:
    """The rows of a document: itself, or a list under one of its keys. `sheet` names that list."""
    lists: dict[str, list[Any]] = {}
    if isinstance(document, dict) and (sheet is not None or not _is_one_record(document)):
        rows = _as_rows(document, table, recognises)
        if rows is not None and sheet is None:
            return rows
        lists = dict(_lists_under(document, "", table, recognises))
    table.sheets = list(lists)
    if sheet is not None:
        table.sheet = sheet_named(sheet, table, "list")
        return lists[table.sheet]

    known_names = {path: _count_known(rows[0], recognises) for path, rows in lists.items()}
    if not lists or (not any(known_names.values()) and _count_known(document, recognises) > 1):
        rows = _as_rows(document, table, recognises) if isinstance(document, list) else [document]
        return document if rows is None else rows
    table.sheet = max(
        lists, key=lambda path: (known_names[path], _size_if_unknown(path, lists, known_names))
    )
    chosen_names = set(lists[table.sheet][0])
    alike = [path for path in lists if known_names[path] > 1 or set(lists[path][0]) == chosen_names]
    note_choice(table, "list", alike)
    return lists[table.sheet]


def _size_if_unknown(
    path: str, lists: Mapping[str, list[Any]], known_names: Mapping[str, int]
) -> int:
    """Length decides only among lists with no known name. Otherwise the first of equals is read."""
    return 0 if known_names[path] else len(lists[path])


def _is_one_record(document: dict[str, Any]) -> bool:
    """Whether a document is one row, or another tool's export that has an adapter."""
    has_own_text = any(
        plain_name(str(key)) in _ROW_KEYS and isinstance(value, str | int | float)
        for key, value in document.items()
    )
    has_messages = begins_as(MESSAGES, document.get(MESSAGES) or None, Table(MESSAGES))
    return has_own_text or has_messages or formats.detect_format(document) is not None


def _lists_under(
    wrapper: dict[str, Any], prefix: str, table: Table, recognises: Recognises
) -> Iterator[tuple[str, list[Any]]]:
    """Each table of rows inside an object, with the path of keys that leads to it."""
    for key, value in wrapper.items():
        rows = _as_rows(value, table, recognises)
        if rows and isinstance(rows[0], dict):
            yield f"{prefix}{key}", rows
        elif isinstance(value, dict) and prefix.count(".") < _MAX_WRAPPERS:
            yield from _lists_under(value, f"{prefix}{key}.", table, recognises)


def _as_rows(value: Any, table: Table, recognises: Recognises) -> list[Any] | None:
    """The rows of a value that is a table in one of the ways in which JSON writes tables."""
    if isinstance(value, list):
        has_header = len(value) > 1 and _is_names(value[0]) and _count_known(value[0], recognises)
        return _under_header(value[0], value[1:], table) if has_header else value
    if not isinstance(value, dict) or not value:
        return None
    # This is how MLflow writes a table, as does pandas with orient="split".
    cells = value.get("data", value.get("rows"))
    if _is_names(value.get("columns")) and isinstance(cells, list):
        return _under_header(value["columns"], cells, table)
    if all(isinstance(item, dict) and item for item in value.values()):
        return _rows_of_objects(value, recognises)
    if _is_predictions(value, recognises):
        table.notes.append("Took the keys as id, and their values as answer.")
        return [{"id": key, "answer": answer} for key, answer in value.items()]
    return _rows_of_columns(value, table, recognises)


def _under_header(names: list[str], rows: list[Any], table: Table) -> list[Any]:
    if duplicate := first_duplicate(names):
        raise InputError(f"{table.name} has two columns named {short_repr(duplicate)}.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict) and not (isinstance(row, list) and len(row) == len(names)):
            raise table.fault(number, None, f"expected a value for each of {format_list(names)}.")
    return [row if isinstance(row, dict) else dict(zip(names, row, strict=True)) for row in rows]


def _rows_of_objects(
    objects: dict[str, dict[str, Any]], recognises: Recognises
) -> list[Any] | None:
    """The rows of `{column: {index: cell}}`, which is pandas' default, or of `{id: row}`."""
    first = next(iter(objects.values()))
    has_same_keys = all(item.keys() == first.keys() for item in objects.values())
    known_outside = _count_known(list(objects), recognises)
    known_inside = _count_known(list(first), recognises)
    is_indexed = known_outside > 1 or all(str(key).isdecimal() for key in first)
    if len(objects) > 1 and has_same_keys and is_indexed and not known_inside:
        return [{name: cells[index] for name, cells in objects.items()} for index in first]

    holds_text = any(isinstance(cell, str) for cell in first.values())
    is_keyed = (known_inside > 0 and holds_text) or (
        len(objects) > 2 and has_same_keys and holds_text
    )
    shares_keys = all(item.keys() & first.keys() for item in objects.values())
    if is_keyed and shares_keys and not known_outside:
        return [row if "id" in row else {"id": key} | row for key, row in objects.items()]
    return None


def _rows_of_columns(
    columns: dict[str, Any], table: Table, recognises: Recognises
) -> list[Any] | None:
    """The rows of `{column: [cell, ...]}`, as Hugging Face's datasets and Ragas write them."""
    lists = {name: cells for name, cells in columns.items() if isinstance(cells, list)}
    if "id" in columns and "id" not in lists:
        return None
    texts = [name for name, cells in lists.items() if cells and isinstance(cells[0], str)]
    lengths = {len(cells) for cells in lists.values()}
    has_known_column = any(plain_name(str(name)) in _ROW_KEYS for name in texts)
    is_all_columns = len(texts) > 1 and len(lists) == len(columns) and len(lengths) == 1
    has_only_questions = len(lists) == 1 and _count_known(texts, recognises)
    if not (has_known_column or is_all_columns or has_only_questions):
        return None
    if len(lengths) > 1:
        sizes = ", ".join(f"{short_repr(name)} has {len(cells):,}" for name, cells in lists.items())
        raise InputError(f"{table.name}: its columns are lists of different lengths: {sizes}.")
    return [
        columns | {name: cells[index] for name, cells in lists.items()}
        for index in range(lengths.pop())
    ]


def _is_predictions(value: dict[str, Any], recognises: Recognises) -> bool:
    """Whether an object is `{id: answer}`, as SQuAD's evaluation script takes predictions."""
    return (
        len(value) > 1
        and all(isinstance(answer, str) for answer in value.values())
        and all(re.search(r"\d", str(key)) for key in value)
        and not _count_known(value, recognises)
    )


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(name, str) for name in value)


def _count_known(row: Any, recognises: Recognises) -> int:
    """How many known names a row has, with those one level down, or a list of names."""
    names = list(row)
    if isinstance(row, dict):
        names += [key for value in row.values() if isinstance(value, dict) for key in value]
    return sum(recognises(plain_name(str(name))) for name in names)
