"""The cases and passages that deleted runs and streams have left behind.

Whoever stores one refers to it in the same transaction, and holds the lock `IMPORTS` meanwhile.
So whoever deletes them must hold it too.
"""

from collections.abc import Collection, Iterator

from sqlalchemy import Row, and_, delete, exists, select

from ragjury._store.database import Transaction
from ragjury._store.schema import (
    cases,
    chunks,
    dataset_changes,
    dataset_members,
    outputs,
    queued_cases,
    retrievals,
)

# PostgreSQL makes a quick join of each of these, which it would not of a negated OR.
_CASE_IS_UNUSED = and_(
    *(
        ~exists().where(table.c.case_id == cases.c.id)
        for table in (outputs, dataset_members, dataset_changes, queued_cases)
    )
)
_PASSAGE_IS_UNUSED = ~exists().where(retrievals.c.chunk_id == chunks.c.id)


def case_ids(tx: Transaction) -> list[int]:
    """The ids of the rows of the cases that no run, dataset or queue has."""
    return list(tx.scalars(select(cases.c.id).where(_CASE_IS_UNUSED)))


def questions(tx: Transaction) -> Iterator[Row[int, str, str]]:
    """The row's id, the id and the question of every stored case that has one, used or not."""
    query = select(*cases.c["id", "key", "question"]).where(cases.c.question.is_not(None))
    yield from tx.execute(query.execution_options(yield_per=5_000))


def delete_cases(tx: Transaction, ids: Collection[int]) -> None:
    """Delete those of a batch of cases that are unused."""
    tx.execute(delete(cases).where(cases.c.id.in_(ids), _CASE_IS_UNUSED))


def passage_ids(tx: Transaction) -> list[int]:
    """The ids of the rows of the passages that no output has retrieved."""
    return list(tx.scalars(select(chunks.c.id).where(_PASSAGE_IS_UNUSED)))


def delete_passages(tx: Transaction, ids: Collection[int]) -> None:
    """Delete those of a batch of passages that are unused."""
    tx.execute(delete(chunks).where(chunks.c.id.in_(ids), _PASSAGE_IS_UNUSED))
