"""Corpora: documents cut into passages, and searched with BM25."""

from ragjury._features.corpus.importing import (
    CorpusChange,
    delete_corpus,
    import_corpus,
    remove_files,
)
from ragjury._features.corpus.lookup import (
    MAX_QUERY_LENGTH,
    Hit,
    corpus_named,
    corpus_passages,
    find_hits,
    list_corpora,
    list_documents,
    read_document,
    search_corpus,
)

__all__ = [
    "MAX_QUERY_LENGTH",
    "CorpusChange",
    "Hit",
    "corpus_named",
    "corpus_passages",
    "delete_corpus",
    "find_hits",
    "import_corpus",
    "list_corpora",
    "list_documents",
    "read_document",
    "remove_files",
    "search_corpus",
]
