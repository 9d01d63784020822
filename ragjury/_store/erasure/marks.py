"""Telling what is erased. A case is erased if its id says so, and with it its outputs and items."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select, exists, func, select

from ragjury._records.case import ERASED_ID_LENGTH, ERASED_PREFIX, erased_id
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.schema import cases, erased_ids, erasures, outputs, queue_items, queued_cases

T = TypeVar("T")


def is_erased_key(key: ColumnElement[Any]) -> ColumnElement[bool]:
    """The condition that the id of a case or a record is that of an erased one."""
    has_prefix = func.substr(key, 1, len(ERASED_PREFIX)) == ERASED_PREFIX
    return has_prefix & (func.length(key) == ERASED_ID_LENGTH)


# Building it takes longer than running it, and every save of a label needs it.
@cache
def is_erased_item() -> ColumnElement[bool]:
    """The condition that a row of `queue_items` shows anything that is erased."""
    output, case = outputs.alias(), cases.alias()
    is_erased = is_erased_key(case.c.key)
    shows_output = exists().where(
        output.c.id.in_([queue_items.c.output_id, queue_items.c.rival_id]),
        case.c.id == output.c.case_id,
        is_erased,
    )
    shows_case = exists().where(
        queued_cases.c.item_id == queue_items.c.id, case.c.id == queued_cases.c.case_id, is_erased
    )
    return shows_output | shows_case


def revision(tx: Transaction) -> int:
    """A number that rises whenever something is erased. It is 0 until then."""
    return int(tx.scalar(select(func.sum(erasures.c.erased))) or 0)


def _has_any(tx: Transaction) -> bool:
    """Most stores never erase, and are spared the joins below."""
    return tx.scalar(select(erasures.c.id).limit(1)) is not None


def erased_outputs(tx: Transaction, output_ids: Iterable[int]) -> set[int]:
    """Those of the outputs that are erased."""
    query = select(outputs.c.id).join(cases).where(is_erased_key(cases.c.key))
    return _among(tx, query, outputs.c.id, output_ids)


def erased_items(tx: Transaction, item_ids: Iterable[int]) -> set[int]:
    """Those of the queues' items that are erased."""
    return _among(tx, select(queue_items.c.id).where(is_erased_item()), queue_items.c.id, item_ids)


def _among(
    tx: Transaction, query: Select[T], column: ColumnElement[T], values: Iterable[T]
) -> set[T]:
    if not _has_any(tx):
        return set()
    return {
        each for batch in batches(values) for each in tx.scalars(query.where(column.in_(batch)))
    }


def erased_records(tx: Transaction, run_id: int, keys: Collection[str]) -> set[str]:
    """Those of the ids, as the application knows them, under which a stream has erased."""
    query = select(erased_ids.c.key).filter_by(run_id=run_id)
    found = _among(tx, query, erased_ids.c.key, map(erased_id, keys))
    return {key for key in keys if erased_id(key) in found} if found else set()


def erased_cases(tx: Transaction, keys: Collection[str]) -> set[str]:
    """Those of the former ids of cases under which any case was erased, in whichever run."""
    found = _among(tx, select(cases.c.key), cases.c.key, map(erased_id, keys))
    return {key for key in keys if erased_id(key) in found} if found else set()
