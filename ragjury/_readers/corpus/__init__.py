"""Reading a corpus: documents in their usual formats, or a table with a row per chunk."""

from ragjury._readers.corpus.files import (
    CorpusFile,
    CorpusReading,
    SkippedFile,
    read_passages,
)
from ragjury._readers.corpus.texts import read_corpus, read_corpus_with_notes

__all__ = [
    "CorpusFile",
    "CorpusReading",
    "SkippedFile",
    "read_corpus",
    "read_corpus_with_notes",
    "read_passages",
]
