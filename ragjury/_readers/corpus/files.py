"""Reading files into passages. A file that cannot be read is set aside, and the others go on."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ragjury._errors import InputError
from ragjury._readers import limits
from ragjury._readers.corpus import formats
from ragjury._readers.corpus.chunk_tables import is_chunk_column, passages_of_table
from ragjury._readers.corpus.passages import cut_into_passages
from ragjury._readers.files import Source, read_table
from ragjury._readers.formats import reshape
from ragjury._readers.table_file import WORKBOOK_SUFFIXES, TableFile
from ragjury._records.corpus import CorpusPassage
from ragjury._records.storable import normalised

_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", *WORKBOOK_SUFFIXES)
# What stands for the file's name when the chunks come as a DataFrame or a list.
_TABLE_IN_MEMORY = "table"


class CorpusFile(NamedTuple):
    """A file's passages, and what the user should know about how it was read."""

    name: str
    passages: list[CorpusPassage]
    notes: list[str]


class SkippedFile(NamedTuple):
    """A file that gave no passages. The `reason` names it, and is only ever shown."""

    name: str
    reason: str


@dataclass
class CorpusReading:
    """What came of reading some files.

    Attributes:
        adds_rows: Whether these are chunks from memory. Having no file's name that would say which
            earlier ones they replace, they replace only those with the same ids.
    """

    files: list[CorpusFile] = field(default_factory=list)
    skipped: list[SkippedFile] = field(default_factory=list)
    adds_rows: bool = False


def read_passages(
    source: Source | Mapping[str, Path], progress: Callable[[int, int], None] | None = None
) -> CorpusReading:
    """Read a folder, a file, files by their names, or a table of chunks that is in memory."""
    if isinstance(source, str | os.PathLike):
        paths = _paths_by_name(Path(os.path.expanduser(source)))  # noqa: PTH111
    elif isinstance(source, Mapping):
        paths = {normalised(name): path for name, path in source.items()}
    else:
        table = read_table(source, is_chunk_column, "The table")
        passages = passages_of_table(table, _TABLE_IN_MEMORY)
        return CorpusReading([CorpusFile(_TABLE_IN_MEMORY, passages, table.notes)], adds_rows=True)

    reading = CorpusReading()
    passage_count = 0
    for done, (name, path) in enumerate(paths.items(), 1):
        try:
            reading.files.append(_read_file(name, path))
            passage_count += len(reading.files[-1].passages)
        except InputError as error:
            reading.skipped.append(SkippedFile(name, str(error)))
        limits.check_corpus(passage_count)
        if progress:
            progress(done, len(paths))
    return reading


def _paths_by_name(path: Path) -> dict[str, Path]:
    if not formats.is_folder(path):
        return {normalised(path.name): path}
    files = formats.files_in(path)
    # The other files of a BEIR folder are its questions and their answers.
    if {"corpus.jsonl", "queries.jsonl"} <= files.keys():
        return {"corpus.jsonl": files["corpus.jsonl"]}
    if files:
        return files
    raise InputError(f"The folder {path} has no files.")


def _read_file(name: str, path: Path) -> CorpusFile:
    if len(name) > limits.NAME_CHARACTERS:
        raise InputError(f"{name} has a name of over {limits.NAME_CHARACTERS} characters.")
    if formats.is_document(path):
        notes: list[str] = []
        paragraphs = formats.read_paragraphs(path, name, notes)
        return CorpusFile(name, cut_into_passages(name, paragraphs), notes)
    # A path that leads nowhere is left to the reader, which says so.
    if os.path.lexists(path) and not path.name.lower().removesuffix(".gz").endswith(
        _TABLE_SUFFIXES
    ):
        raise InputError(f"{name} is not {formats.DOCUMENT_FORMATS}, or a table of chunks.")
    table = reshape(read_table(TableFile(path, None, None, name), is_chunk_column))
    return CorpusFile(name, passages_of_table(table, name), table.notes)
