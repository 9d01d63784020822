"""Finding a stored corpus, and listing, reading and searching its documents."""

from typing import NamedTuple

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.corpus.bm25 import best_passages
from ragjury._records.corpus import CorpusDocument, CorpusPassage, StoredCorpus
from ragjury._records.storable import storable
from ragjury._store.corpus import passages
from ragjury._store.database import Transaction

MAX_TOP = 1_000
MAX_QUERY_LENGTH = 5_000


class Hit(NamedTuple):
    """A passage that a search found, with its BM25 score."""

    passage: CorpusPassage
    score: float


def corpus_named(tx: Transaction, name: str) -> StoredCorpus:
    """The corpus of this name. Raises an `InputError` if there is none."""
    if corpus := passages.find_corpus(tx, tidy_name(name)):
        return corpus
    known = [corpus.name for corpus in passages.list_corpora(tx)]
    raise not_found_error("corpus", name, known, "" if known else "None has been imported yet.")


def list_corpora(workspace: Workspace) -> list[StoredCorpus]:
    """Every corpus, oldest first."""
    with workspace.read() as tx:
        return passages.list_corpora(tx)


def list_documents(workspace: Workspace, name: str) -> list[CorpusDocument]:
    """A corpus's documents, in the order of their names."""
    with workspace.read() as tx:
        return passages.list_documents(tx, corpus_named(tx, name))


def read_document(
    workspace: Workspace, name: str, document: str, offset: int, limit: int
) -> list[CorpusPassage]:
    """Some of a document's passages, in reading order."""
    with workspace.read() as tx:
        return passages.of_document(tx, corpus_named(tx, name), document, offset, limit)


def corpus_passages(workspace: Workspace, name: str) -> list[CorpusPassage]:
    """Every passage of a corpus."""
    with workspace.read() as tx:
        return passages.all_passages(tx, corpus_named(tx, name))


def search_corpus(workspace: Workspace, name: str, query: str, top: int) -> list[Hit]:
    """The passages that match a query best, from the best."""
    if not isinstance(query, str) or not query.strip():
        raise InputError("Give the words to search for.")
    if len(query) > MAX_QUERY_LENGTH:
        raise InputError(f"A query has at most {MAX_QUERY_LENGTH:,} characters.")
    if not 1 <= top <= MAX_TOP:
        raise InputError(f"The number of hits is from 1 to {MAX_TOP:,}, not {top:,}.")
    with workspace.read() as tx:
        return find_hits(tx, corpus_named(tx, name), query, top)


def find_hits(tx: Transaction, corpus: StoredCorpus, query: str, top: int) -> list[Hit]:
    """As `search_corpus`, in a transaction whose opener has checked the right to search."""
    scores = best_passages(tx, corpus, storable(query), top)
    found = passages.with_numbers(tx, corpus, scores)
    return [Hit(found[number], score) for number, score in scores.items() if number in found]
