"""Reading a corpus as whole texts by their ids, for a target, a metric or a generation."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.corpus import formats
from ragjury._readers.files import Source, is_file, read_table, read_text
from ragjury._readers.formats import reshape
from ragjury._readers.table import Table, is_blank, plain_name

_TEXT_SUFFIXES = (".txt", ".md", ".markdown")
_TEXT_COLUMNS = ("text", "content", "contents", "page_content", "body", "passage")
_ID_COLUMNS = ("id", "_id", "doc_id")


def read_corpus(source: Source) -> dict[str, str]:
    """The documents' texts by their ids.

    Args:
        source: A PDF, DOCX, HTML, Markdown or text file, a folder of them, or a table with a
            column `text` and perhaps `id` and `title`. Also a BEIR folder, or a SQuAD or HotpotQA
            file. A table may be a DataFrame or a list of dicts. A folder's PDF, DOCX or HTML file
            that cannot be read is left out.

    Raises:
        InputError: It cannot be read, or holds no text.
    """
    return read_corpus_with_notes(source)[0]


def read_corpus_with_notes(source: Source) -> tuple[dict[str, str], list[str]]:
    """What `read_corpus` gives, and what the user should know about how the files were read."""
    if not isinstance(source, str | os.PathLike):
        table = read_table(source, lambda _: True, "The corpus")
        return _tidied(_from_table(table), table.name), table.notes
    notes_by_file: dict[str, list[str]] = defaultdict(list)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path raises for an unknown ~user)
    if is_file(str(path / "corpus.jsonl")):  # BEIR
        path /= "corpus.jsonl"
    left_out: list[str] = []
    if formats.is_folder(path):
        texts, left_out = _from_folder(path, notes_by_file)
    elif formats.is_document(path):
        texts = {path.name: _text_of(path, path.name, notes_by_file[path.name])}
    else:
        table = reshape(
            read_table(path, lambda name: plain_name(name) in _TEXT_COLUMNS + _ID_COLUMNS)
        )
        texts = table.corpus or _from_table(table)
        notes_by_file[path.name] = table.notes
    if left_out and not texts:
        raise InputError(" ".join([f"{path} holds no text.", *left_out]))
    return _tidied(texts, str(path)), left_out + _grouped(notes_by_file)


def _from_folder(
    folder: Path, notes_by_file: Mapping[str, list[str]]
) -> tuple[dict[str, str], list[str]]:
    """The texts of a folder's documents, and notes on the files that were left out."""
    files = formats.files_in(folder)
    texts = {}
    left_out = []
    if others := [name for name, file in files.items() if not formats.is_document(file)]:
        left_out.append(f"Left out {format_list(others)}: only {formats.DOCUMENT_FORMATS} is read.")
    for name, file in files.items():
        if not formats.is_document(file):
            continue
        try:
            texts[name] = _text_of(file, name, notes_by_file[name])
        except InputError as error:
            # `read_corpus` gives no notes, so a text that is lost must stop it.
            if file.suffix.lower() in _TEXT_SUFFIXES:
                raise
            left_out.append(f"Left out: {error}")
    return texts, left_out


def _text_of(file: Path, name: str, notes: list[str]) -> str:
    if file.suffix.lower() in _TEXT_SUFFIXES:
        return read_text(file, notes)
    return "\n\n".join(paragraph.text for paragraph in formats.read_paragraphs(file, name, notes))


def _tidied(texts: Mapping[str, str], source_name: str) -> dict[str, str]:
    clean = Table(source_name).clean
    # Line endings are normalised, so that the same documents saved on Windows are the same corpus.
    normalised = {
        clean(name): re.sub(r"(?<![ \t])[ \t]*+(\r\n?|\n)", "\n", clean(text))
        for name, text in texts.items()
    }
    if documents := {name: text.strip() for name, text in normalised.items() if text.strip()}:
        return documents
    raise InputError(f"{source_name} holds no text.")


def _grouped(notes_by_file: Mapping[str, list[str]]) -> list[str]:
    """Each note once, after the names of the files that it is about."""
    files_by_note = defaultdict(list)
    for file, notes in notes_by_file.items():
        for note in notes:
            files_by_note[note].append(file)
    return [f"{format_list(files)}: {note}" for note, files in files_by_note.items()]


def _from_table(table: Table) -> dict[str, str]:
    """Each row's title and text, by its id. A row without an id is named by its number."""
    headers = {plain_name(header): header for _, row in table.rows for header in row}
    text_column = next((name for name in _TEXT_COLUMNS if name in headers), None)
    if text_column is None:
        raise InputError(
            f"{table.name} has no column 'text'; it has {format_list(headers.values())}."
        )
    text_header = headers[text_column]
    if all(is_blank(row.get(text_header)) for _, row in table.rows):
        raise InputError(f"{table.name} holds no text in {short_repr(text_header)}.")

    texts: dict[str, str] = {}
    for number, row in table.rows:
        cells = {plain_name(header): cell for header, cell in row.items() if not is_blank(cell)}
        ids = [cells[name] for name in _ID_COLUMNS if name in cells]
        doc_id = str(ids[0]).strip() if ids else f"row {number}"
        if doc_id in texts:
            cause = f"the id {short_repr(doc_id)} is taken by an earlier row."
            raise table.fault(number, None, cause)
        if isinstance(cells.get(text_column), list | dict):
            raise table.fault(number, text_header, "expected text.")
        parts = [str(cells[name]).strip() for name in ("title", text_column) if name in cells]
        texts[doc_id] = "\n".join(parts)
    return texts
