"""Finding a corpus's files, and reading one document by the format that its name ends in."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from ragjury._errors import InputError
from ragjury._readers import limits
from ragjury._readers.corpus import markup
from ragjury._readers.corpus.passages import Paragraph
from ragjury._readers.file_io import decode, opened
from ragjury._readers.table import Table
from ragjury._records.storable import normalised

_HTML_SUFFIXES = (".htm", ".html", ".xhtml")
_DECLARES_OTHER_ENCODING = re.compile(rb"""charset=["']?(?!utf)\w""", re.IGNORECASE)
_PARAGRAPHS_OF_TEXT: dict[str, Callable[[str], list[Paragraph]]] = {
    **dict.fromkeys(_HTML_SUFFIXES, markup.html_paragraphs),
    ".markdown": markup.markdown_paragraphs,
    ".md": markup.markdown_paragraphs,
    ".txt": markup.text_paragraphs,
}
_DOCUMENT_SUFFIXES = (".pdf", ".docx", *_PARAGRAPHS_OF_TEXT)
DOCUMENT_FORMATS = "PDF, DOCX, HTML, Markdown or text"


def is_document(path: Path) -> bool:
    """Whether a file's name says that it is a document that can be read."""
    return path.suffix.lower() in _DOCUMENT_SUFFIXES


def is_folder(path: Path) -> bool:
    """Whether this is a folder. `Path.is_dir` would raise for a name that is too long."""
    return os.path.isdir(path)  # noqa: PTH112


def files_in(folder: Path) -> dict[str, Path]:
    """A folder's files by their paths inside it, less the hidden ones and Word's lock files."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    inside = {path.relative_to(folder): path for path in paths}
    return {
        normalised(relative.as_posix()): path
        for relative, path in inside.items()
        if not any(part.startswith((".", "~$", "__MACOSX")) for part in relative.parts)
    }


def read_paragraphs(path: Path, name: str, notes: list[str]) -> list[Paragraph]:
    """A document's paragraphs. Raises an `InputError` that names it, if it has none to give."""
    suffix = path.suffix.lower()
    limit = limits.MARKUP_BYTES if suffix in _PARAGRAPHS_OF_TEXT else limits.DOCUMENT_BYTES
    with opened(path, name) as stream:
        content = stream.read(limit + 1)
    if len(content) > limit:
        raise limits.too_large(name, "the file is", limit)
    if not content:
        raise InputError(f"{name} is empty.")

    if suffix == ".pdf":
        # PDFium takes a moment to load, and most commands never need it.
        from ragjury._readers.corpus.pdf import pdf_paragraphs

        paragraphs = pdf_paragraphs(content, name, notes)
    elif suffix == ".docx":
        paragraphs = markup.docx_paragraphs(content, name, notes)
    elif suffix in _HTML_SUFFIXES and _DECLARES_OTHER_ENCODING.search(content[:1024]):
        paragraphs = markup.html_paragraphs(content)
    else:
        paragraphs = _PARAGRAPHS_OF_TEXT[suffix](decode(content, Table(name, notes=notes)))
    for paragraph in paragraphs:
        paragraph.text = normalised(paragraph.text)
    if filled := [paragraph for paragraph in paragraphs if paragraph.text.strip()]:
        return filled
    raise InputError(f"{name} holds no text.")
