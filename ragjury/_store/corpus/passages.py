"""Corpora and their passages. Whoever changes one holds the lock `CORPORA`."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, delete, func, insert, literal, select, update

from ragjury._records.corpus import CorpusDocument, CorpusPassage, StoredCorpus
from ragjury._store.bulk import batches, insert_rows, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import corpora, corpus_passages, datasets, now
from ragjury._store.upkeep import sweeping

_columns = corpus_passages.c
_CORPUS = corpora.c["id", "name", "passages", "terms", "next_number"]
_PASSAGE = (_columns.key, _columns.document, _columns.page, _columns.text)


def list_corpora(tx: Transaction, *conditions: ColumnElement[bool]) -> list[StoredCorpus]:
    """The corpora that meet the conditions, oldest first."""
    query = select(*_CORPUS).where(corpora.c.staged_at.is_(None), *conditions)
    rows = tx.execute(query.order_by(corpora.c.created_at, corpora.c.id))
    return [StoredCorpus(*row) for row in rows]


def find_corpus(tx: Transaction, name: str) -> StoredCorpus | None:
    """The corpus with exactly this name, if there is one."""
    return next(iter(list_corpora(tx, corpora.c.name == name)), None)


def add_corpus(tx: Transaction, name: str) -> StoredCorpus:
    """Store a corpus that has no passages yet."""
    tx.execute(insert(corpora).values(name=name))
    return list_corpora(tx, corpora.c.name == name)[0]


def stage_corpus(tx: Transaction, abandoned_before: datetime) -> StoredCorpus:
    """Store an empty, hidden corpus, and discard those that killed imports left behind."""
    # Added first, so that it cannot get the id of one that is discarded here.
    statement = insert(corpora).values(name=sweeping.hidden_name(), staged_at=now())
    staged = StoredCorpus(*tx.execute(statement.returning(*_CORPUS)).one())
    sweeping.discard_corpora(tx, corpora.c.staged_at < abandoned_before)
    return staged


def keep_staged(tx: Transaction, staged: StoredCorpus) -> bool:
    """Record that a hidden corpus's import is alive. Returns whether the corpus still exists."""
    statement = update(corpora).filter_by(name=staged.name).values(staged_at=now())
    return tx.execute(statement).rowcount > 0


def unstage(tx: Transaction, staged: StoredCorpus) -> None:
    """Discard a hidden corpus, unless it was published."""
    sweeping.discard_corpora(tx, corpora.c.name == staged.name)


def publish(tx: Transaction, staged: StoredCorpus, name: str, old: StoredCorpus | None) -> None:
    """Make a hidden corpus visible under a name, in the place of the one that had it."""
    published = update(corpora).filter_by(id=staged.id).values(name=name, staged_at=None)
    if old:
        created_at = tx.scalar(select(corpora.c.created_at).filter_by(id=old.id))
        published = published.values(created_at=created_at)
        tx.execute(update(datasets).filter_by(corpus_id=old.id).values(corpus_id=staged.id))
        delete_corpus(tx, old)
    tx.execute(published)


def save_counts(tx: Transaction, corpus: StoredCorpus) -> None:
    """Store a corpus's counts, after its passages have changed."""
    counts = {"passages": corpus.passages, "terms": corpus.terms, "next_number": corpus.next_number}
    tx.execute(update(corpora).filter_by(id=corpus.id).values(counts))


def refresh_statistics(tx: Transaction) -> None:
    """Tell PostgreSQL of a large import, or it reads all of a new corpus to find a few rows."""
    if tx.dialect.name == "postgresql":
        tx.exec_driver_sql("ANALYZE corpus_passages (corpus_id, number), corpus_terms (corpus_id)")


def delete_corpus(tx: Transaction, corpus: StoredCorpus) -> None:
    """Delete a corpus. The datasets that were written from it stay."""
    tx.execute(update(datasets).filter_by(corpus_id=corpus.id).values(corpus_id=None))
    sweeping.discard_corpora(tx, corpora.c.id == corpus.id)


def corpus_of_dataset(tx: Transaction, dataset: str) -> StoredCorpus | None:
    """The corpus that a dataset's cases are written from, if it has one."""
    corpus_id = select(datasets.c.corpus_id).filter_by(name=dataset).scalar_subquery()
    return next(iter(list_corpora(tx, corpora.c.id == corpus_id)), None)


def datasets_of_corpus(tx: Transaction, corpus: StoredCorpus) -> list[str]:
    """The names of the datasets that are written from a corpus, oldest first."""
    query = select(datasets.c.name).filter_by(corpus_id=corpus.id)
    return list(tx.scalars(query.order_by(datasets.c.id)))


def set_corpus_of_dataset(tx: Transaction, dataset: str, corpus: StoredCorpus | None) -> None:
    """Choose the corpus that a dataset's cases are written from."""
    corpus_id = corpus.id if corpus else None
    tx.execute(update(datasets).filter_by(name=dataset).values(corpus_id=corpus_id))


def list_documents(tx: Transaction, corpus: StoredCorpus) -> list[CorpusDocument]:
    """A corpus's documents, in the order of their names."""
    query = (
        select(_columns.document, _columns.file, func.count(), func.max(_columns.page))
        .where(_columns.corpus_id == corpus.id)
        .group_by(_columns.file, _columns.document)
    )
    return sorted(CorpusDocument(*row) for row in plain_rows(tx, query))


def _numbered(
    tx: Transaction, corpus: StoredCorpus, *conditions: ColumnElement[bool]
) -> dict[int, CorpusPassage]:
    query = select(_columns.number, *_PASSAGE).where(_columns.corpus_id == corpus.id, *conditions)
    rows = sorted(plain_rows(tx, query))
    return {number: CorpusPassage(*values) for number, *values in rows}


def all_passages(tx: Transaction, corpus: StoredCorpus) -> list[CorpusPassage]:
    """Every passage of a corpus."""
    return list(_numbered(tx, corpus).values())


def of_file(tx: Transaction, corpus: StoredCorpus, file: str) -> dict[int, CorpusPassage]:
    """The passages that came from a file, by their numbers and in order."""
    return _numbered(tx, corpus, _columns.file == file)


def with_numbers(
    tx: Transaction, corpus: StoredCorpus, numbers: Iterable[int]
) -> dict[int, CorpusPassage]:
    """The passages that have these numbers, by number."""
    return {
        number: passage
        for batch in batches(numbers)
        for number, passage in _numbered(tx, corpus, _columns.number.in_(batch)).items()
    }


def with_ids(tx: Transaction, corpus: StoredCorpus, ids: Iterable[str]) -> dict[str, CorpusPassage]:
    """The passages that have these ids, by id."""
    return {
        passage.id: passage
        for batch in batches(ids)
        for passage in _numbered(tx, corpus, _columns.key.in_(batch)).values()
    }


def files_by_id(tx: Transaction, corpus: StoredCorpus, ids: Iterable[str]) -> dict[str, str]:
    """For each of these ids that a passage has, the file that it came from."""
    query = select(_columns.key, _columns.file).where(_columns.corpus_id == corpus.id)
    return {
        key: file
        for batch in batches(ids)
        for key, file in plain_rows(tx, query.where(_columns.key.in_(batch)))
    }


def of_document(
    tx: Transaction, corpus: StoredCorpus, document: str, offset: int, limit: int
) -> list[CorpusPassage]:
    """Some of a document's passages, in reading order."""
    query = select(*_PASSAGE).filter_by(corpus_id=corpus.id, document=document)
    rows = tx.execute(query.order_by(_columns.number).offset(offset).limit(limit))
    return [CorpusPassage(*row) for row in rows]


def position_in_document(tx: Transaction, corpus: StoredCorpus, passage: CorpusPassage) -> int:
    """The number of passages that come before this one in its document."""
    own_number = tx.scalar(select(_columns.number).filter_by(corpus_id=corpus.id, key=passage.id))
    earlier = select(func.count()).where(
        _columns.corpus_id == corpus.id,
        _columns.document == passage.document,
        _columns.number < own_number,
    )
    return tx.execute(earlier).scalar_one()


def numbers(tx: Transaction, corpus: StoredCorpus) -> list[int]:
    """The numbers of a corpus's passages."""
    return list(tx.scalars(select(_columns.number).filter_by(corpus_id=corpus.id)))


def copy_passages(
    tx: Transaction, source: StoredCorpus, copy: StoredCorpus, numbers: Sequence[int]
) -> None:
    """Copy the passages that have these numbers into another corpus."""
    others = [column for column in _columns if column.name != "corpus_id"]
    rows = select(literal(copy.id), *others).where(
        _columns.corpus_id == source.id, _columns.number.in_(numbers)
    )
    tx.execute(insert(corpus_passages).from_select([_columns.corpus_id, *others], rows))


def add_passages(
    tx: Transaction, corpus: StoredCorpus, by_file: Iterable[tuple[str, CorpusPassage]]
) -> None:
    """Store passages, each with its file, numbered in order from the corpus's next number."""
    rows = ((file, *passage) for file, passage in by_file)
    numbered = ((corpus.id, number, *row) for number, row in enumerate(rows, corpus.next_number))
    columns = ("corpus_id", "number", "file", "key", "document", "page", "text")
    insert_rows(tx, corpus_passages, columns, numbered)


def remove_passages(tx: Transaction, corpus: StoredCorpus, numbers: Iterable[int]) -> None:
    """Delete the passages that have these numbers."""
    for batch in batches(numbers):
        chosen = (_columns.corpus_id == corpus.id) & _columns.number.in_(batch)
        tx.execute(delete(corpus_passages).where(chosen))
