"""A corpus's inverted index: a row per term, which lists the passages that have the term.

Neither database's own full-text search would do. They rank differently, and neither finds a word
inside a Korean compound.
"""

import base64
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, func, select

from ragjury._records.corpus import StoredCorpus
from ragjury._store.bulk import batches, insert_rows, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import corpus_terms

# A passage's number, how often it has the term, and its length in terms. A row holds an array of
# these in base64.
POSTING = np.dtype([("number", "<u4"), ("count", "u1"), ("length", "<u2")])
Postings: TypeAlias = NDArray[Any]


def load(tx: Transaction, corpus: StoredCorpus, terms: Iterable[str]) -> dict[str, Postings]:
    """The postings of those of the terms that the corpus has."""
    query = select(corpus_terms.c.term, corpus_terms.c.postings).filter_by(corpus_id=corpus.id)
    return {
        term: np.frombuffer(base64.b64decode(packed), POSTING)
        for batch in batches(terms)
        for term, packed in plain_rows(tx, query.where(corpus_terms.c.term.in_(batch)))
    }


def terms(tx: Transaction, corpus: StoredCorpus) -> list[str]:
    """Every term of a corpus."""
    return list(tx.scalars(select(corpus_terms.c.term).filter_by(corpus_id=corpus.id)))


def stored_size(tx: Transaction, corpus: StoredCorpus, terms: Iterable[str]) -> int:
    """The number of bytes that these terms' postings take."""
    query = select(func.sum(func.length(corpus_terms.c.postings))).filter_by(corpus_id=corpus.id)
    return sum(
        tx.scalar(query.where(corpus_terms.c.term.in_(each))) or 0 for each in batches(terms)
    )


def save(tx: Transaction, corpus: StoredCorpus, by_term: Mapping[str, Postings]) -> None:
    """Replace the postings of a few thousand terms at most. A term with none is deleted."""
    old = (corpus_terms.c.corpus_id == corpus.id) & corpus_terms.c.term.in_(by_term)
    tx.execute(delete(corpus_terms).where(old))
    rows = (
        (corpus.id, term, base64.b64encode(postings.tobytes()).decode())
        for term, postings in by_term.items()
        if len(postings)
    )
    insert_rows(tx, corpus_terms, ("corpus_id", "term", "postings"), rows)
