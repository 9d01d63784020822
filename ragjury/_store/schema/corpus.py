"""Corpora: their passages, and the index that searches them."""

from sqlalchemy import (
    BigInteger,
    Column,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from ragjury._store.schema.parts import (
    UtcTime,
    created_at,
    foreign_key,
    id_column,
    metadata,
    required,
)

corpora = Table(
    "corpora",
    metadata,
    id_column(),
    required("name", Text, unique=True),
    required("passages", Integer, default=0),
    # The sum of the passages' lengths in search terms, for BM25.
    required("terms", BigInteger, default=0),
    # The number of the next passage. A number is never used again.
    required("next_number", BigInteger, default=0),
    created_at(),
    # When it last grew, while it is a hidden copy. It is NULL once the corpus is published.
    Column("staged_at", UtcTime),
)

# `key` is the id that users know a passage by. A file's passages are numbered in reading order.
corpus_passages = Table(
    "corpus_passages",
    metadata,
    foreign_key("corpus_id", "corpora", cascade=True, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    required("key", Text),
    # The file that it came from, which is its document unless the file is a table of chunks.
    required("file", Text),
    required("document", Text),
    Column("page", Integer),
    required("text", Text),
    UniqueConstraint("corpus_id", "key"),
    Index(None, "corpus_id", "file", "document", "page"),
    Index(None, "corpus_id", "document", "number"),
)

# The search index: for each term, the passages that have it. See `_store/corpus/postings.py`.
corpus_terms = Table(
    "corpus_terms",
    metadata,
    foreign_key("corpus_id", "corpora", cascade=True, primary_key=True),
    Column("term", Text, primary_key=True),
    required("postings", Text),
)
