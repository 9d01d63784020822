"""Reading the user's own table of chunks, which keep their ids and are not cut again."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers import limits
from ragjury._readers.corpus.passages import with_derived_ids
from ragjury._readers.table import Table, is_blank, plain_name
from ragjury._records.corpus import CorpusPassage

# The names of each column, the likeliest first. `metadata` may hold any but the text.
_TEXT_COLUMNS = (
    "text",
    "content",
    "contents",
    "page_content",
    "body",
    "passage",
    "chunk_text",
    "chunk",
)
_ID_COLUMNS = ("id", "chunk_id", "passage_id", "node_id", "_id", "id_", "uuid")
# These are the chunks' own ids if no two rows share one, and otherwise name their documents.
_DOCUMENT_ID_COLUMNS = ("doc_id", "document_id")
_DOCUMENT_COLUMNS = (
    *("document", "document_name", "source", "file_name", "filename", "file", "title", "url"),
    *("doc", *_DOCUMENT_ID_COLUMNS),
)
_PAGE_COLUMNS = ("page", "page_number", "page_no", "page_label")
_KNOWN_COLUMNS = {*_TEXT_COLUMNS, *_ID_COLUMNS, *_DOCUMENT_COLUMNS, *_PAGE_COLUMNS}
# A spreadsheet may group the thousands, or add decimals of zero.
_PAGE_NUMBER = re.compile(r"(\d{1,3}[,.'\s]\d{3}|\d{1,6})(?:[.,]0{1,2})?")


def is_chunk_column(header: str) -> bool:
    """Whether a table of chunks may have a column of this name."""
    return plain_name(header) in _KNOWN_COLUMNS


def passages_of_table(table: Table, file: str) -> list[CorpusPassage]:
    """A passage for each row that has text. A row that names no document belongs to `file`."""
    if table.corpus:
        chunks = table.corpus.items()
        return [
            CorpusPassage(key, file, None, text.strip()) for key, text in chunks if text.strip()
        ]

    rows = {number: _filled_cells(row) for number, row in table.rows}
    columns = {name for cells in rows.values() for name in cells}
    text_column = _first_of(_TEXT_COLUMNS, columns)
    if text_column is None:
        headers = dict.fromkeys(header for _, row in table.rows for header in row)
        raise InputError(f"{table.name} has no column 'text'; it has {format_list(headers)}.")
    if blank := [number for number, cells in rows.items() if text_column not in cells]:
        table.notes.append(
            f"Left out {pluralize(len(blank), 'row')} with no text, from row {blank[0]}."
        )
    rows = {number: cells for number, cells in rows.items() if text_column in cells}
    id_column = _id_column(columns, list(rows.values()))
    if id_column is None:
        table.notes.append("No column is named 'id', so the ids come from the texts.")
    elif len(columns.intersection(_ID_COLUMNS)) > 1:
        table.notes.append(f"Several columns could be the ids; {short_repr(id_column)} is used.")
    document_column = _first_of(_DOCUMENT_COLUMNS, columns - {text_column, id_column})
    page_column = _first_of(_PAGE_COLUMNS, columns)

    passages = []
    rows_by_id: dict[str, int] = {}
    for number, cells in rows.items():
        if isinstance(cells[text_column], list | dict):
            raise table.fault(number, text_column, "expected text.")
        chunk_id = _name_in(table, number, cells, id_column)
        if id_column and not chunk_id:
            raise table.fault(number, id_column, "the chunk has no id.")
        if chunk_id and rows_by_id.setdefault(chunk_id, number) != number:
            cause = f"the id {short_repr(chunk_id)} is that of row {rows_by_id[chunk_id]} too."
            raise table.fault(number, id_column, cause)
        document = _name_in(table, number, cells, document_column) or file
        text = "\n".join(str(cells[text_column]).strip().splitlines())
        passages.append(CorpusPassage(chunk_id, document, _page(cells.get(page_column)), text))
    page_cells = [cells[page_column] for cells in rows.values() if page_column in cells]
    if unread := [cell for cell in page_cells if _page(cell) is None]:
        table.notes.append(f"Pages that are not numbers were left out: {format_list(unread, 3)}.")
    return with_derived_ids(passages)


def _filled_cells(row: Mapping[str, Any]) -> dict[str | None, Any]:
    """The known cells that are not blank, with those inside `metadata`, by their plain names."""
    cells = {plain_name(header).removeprefix("metadata."): cell for header, cell in row.items()}
    metadata = cells.get("metadata")
    if isinstance(metadata, str):
        with suppress(ValueError, RecursionError):
            metadata = json.loads(metadata)
    if isinstance(metadata, dict):
        cells = {plain_name(name): cell for name, cell in metadata.items()} | {
            name: cell for name, cell in cells.items() if not is_blank(cell)
        }
    return {
        name: cell for name, cell in cells.items() if name in _KNOWN_COLUMNS and not is_blank(cell)
    }


def _first_of(names: Iterable[str], columns: set[str | None]) -> str | None:
    return next((name for name in names if name in columns), None)


def _id_column(columns: set[str | None], rows: list[dict[str | None, Any]]) -> str | None:
    """The first column that tells the rows apart. `chunk_id` may restart in each document."""

    def is_unique(name: str) -> bool:
        return len({str(cells.get(name)) for cells in rows}) == len(rows)

    unique = [name for name in _ID_COLUMNS if name in columns and is_unique(name)]
    if own := _first_of([*unique, *_ID_COLUMNS], columns):
        return own
    document_id = _first_of(_DOCUMENT_ID_COLUMNS, columns)
    return document_id if document_id and is_unique(document_id) else None


def _name_in(table: Table, number: int, cells: Mapping[str | None, Any], column: str | None) -> str:
    cell = cells.get(column, "")
    if isinstance(cell, list | dict):
        raise table.fault(number, column, "expected one name or number.")
    # pandas turns a column of whole numbers into floats.
    name = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
    if len(name) > limits.NAME_CHARACTERS:
        raise table.fault(number, column, f"it is over {limits.NAME_CHARACTERS} characters long.")
    return name


def _page(cell: object) -> int | None:
    """A page's number. A label such as "iv" gives none."""
    number = _PAGE_NUMBER.fullmatch(str(cell).strip())
    return int(re.sub(r"\D", "", number[1])) if number else None
