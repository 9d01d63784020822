"""Reading a corpus: a folder of text files, or a table with a row a document."""

import os
import re
from pathlib import Path

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.files import is_file, read_table, read_text
from ragjury._readers.format_adapters import reshape
from ragjury._readers.table import Table, is_blank, plain_name

_SUFFIXES = (".txt", ".md", ".markdown")
_TEXTS = ("text", "content", "contents", "page_content", "body", "passage")
_IDS = ("id", "_id", "doc_id")


def read_corpus(source: str | os.PathLike[str]) -> dict[str, str]:
    """The documents' texts by their ids.

    Args:
        source: A text or Markdown file, a folder of them, or a table with a column `text` and
            perhaps `id` and `title`. Also a BEIR folder, or a SQuAD or HotpotQA file.

    Raises:
        InputError: It cannot be read, or holds no text.
    """
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (leaves ~ of no user as it is)
    if is_file(str(path / "corpus.jsonl")):  # BEIR
        path /= "corpus.jsonl"
    if os.path.isdir(path):  # noqa: PTH112 (false for a name that is too long)
        files = sorted(f for f in path.rglob("[!.]*") if f.suffix.lower() in _SUFFIXES)
        texts = {f.relative_to(path).as_posix(): read_text(f) for f in files if f.is_file()}
    elif path.suffix.lower() in _SUFFIXES:
        texts = {path.name: read_text(path)}
    else:
        table = reshape(read_table(path, lambda name: plain_name(name) in _TEXTS + _IDS))
        texts = table.corpus or _from_table(table)
    clean = Table(str(path)).clean
    # The same documents saved on Windows are the same corpus.
    tidy = {
        clean(name): re.sub(r"[ \t]*(\r\n?|\n)", "\n", clean(text)) for name, text in texts.items()
    }
    if documents := {name: text.strip() for name, text in tidy.items() if text.strip()}:
        return documents
    raise InputError(f"{path} holds no text.")


def unread_files(source: str | os.PathLike[str]) -> list[str]:
    """Those in a folder of documents that are neither text nor Markdown."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if not os.path.isdir(path) or is_file(str(path / "corpus.jsonl")):  # noqa: PTH112
        return []
    others = (f for f in path.rglob("[!.]*") if f.suffix.lower() not in _SUFFIXES and f.is_file())
    return sorted(file.relative_to(path).as_posix() for file in others)


def _from_table(table: Table) -> dict[str, str]:
    texts: dict[str, str] = {}
    columns = {plain_name(name): name for _, cells in table.rows for name in cells}
    if not (text_column := next((name for name in _TEXTS if name in columns), None)):
        raise InputError(
            f"{table.name} has no column 'text'; it has {format_list(columns.values())}."
        )
    if all(is_blank(cells.get(columns[text_column])) for _, cells in table.rows):
        raise InputError(f"{table.name} holds no text in {short_repr(columns[text_column])}.")
    for number, row in table.rows:
        cells = {plain_name(name): cell for name, cell in row.items() if not is_blank(cell)}
        name = str(next((cells[key] for key in _IDS if key in cells), f"row {number}")).strip()
        if name in texts:
            raise table.fault(
                number, None, f"the id {short_repr(name)} is taken by an earlier row."
            )
        if isinstance(cells.get(text_column), list | dict):
            raise table.fault(number, columns[text_column], "expected text.")
        texts[name] = "\n".join(str(cells[key]) for key in ("title", text_column) if key in cells)
    return texts
