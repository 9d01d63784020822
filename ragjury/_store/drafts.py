"""A dataset's draft: its newest version with the unpublished changes laid over it."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    and_,
    func,
    insert,
    select,
    union_all,
    update,
)

from ragjury._records.case import CaseRow
from ragjury._records.dataset import SILVER, STATUS_TAG, Change, Version
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.datasets import golden_of, store_cases
from ragjury._store.listing import containing
from ragjury._store.schema import (
    cases,
    dataset_changes,
    dataset_members,
    to_json,
)

# New cases come after every published one.
_NEW_POSITIONS = 2**31


def _is_pending(newest: Version) -> ColumnElement[bool]:
    changes = dataset_changes.c
    return and_(
        changes.dataset_id == newest.dataset_id, changes.version_id.is_(None), ~changes.discarded
    )


def _cases(newest: Version, *, draft: bool = True) -> Select[Any]:
    published = (
        select(cases.c.key, dataset_members.c.case_id, dataset_members.c.position)
        .join(cases)
        .where(dataset_members.c.version_id == newest.id)
    )
    listed = published.subquery()
    if draft:
        last = select(func.max(dataset_changes.c.id)).where(_is_pending(newest))
        changed = (
            select(*dataset_changes.c["id", "key", "case_id"])
            .where(dataset_changes.c.id.in_(last.group_by(dataset_changes.c.key)))
            .subquery()
        )
        position = func.coalesce(listed.c.position, changed.c.id + _NEW_POSITIONS)
        listed = union_all(
            published.where(cases.c.key.not_in(select(changed.c.key))),
            select(changed.c.key, changed.c.case_id, position).outerjoin(
                listed, listed.c.key == changed.c.key
            ),
        ).subquery()
    query = select(*cases.c["key", "question", "fields"]).join(
        listed, listed.c.case_id == cases.c.id
    )
    return query.order_by(listed.c.position)


def _matching(tx: Transaction, newest: Version, search: str, only_silver: bool) -> Select[Any]:
    fields = cases.c.fields.cast(Text)
    # With no change pending, the list comes in the order of its key, and need not be sorted.
    is_draft = tx.scalar(select(dataset_changes.c.id).where(_is_pending(newest)).limit(1))
    query = _cases(newest, draft=bool(is_draft))
    query = query.where(*containing(tx, search, cases.c.key, cases.c.question, fields))
    silver = to_json({STATUS_TAG: SILVER})[1:-1]
    return query.where(fields.contains(silver, autoescape=True)) if only_silver else query


def count_cases(tx: Transaction, newest: Version, search: str, only_silver: bool) -> int:
    matching = _matching(tx, newest, search, only_silver).order_by(None).subquery()
    return tx.execute(select(func.count()).select_from(matching)).scalar_one()


def list_cases(
    tx: Transaction,
    newest: Version,
    search: str = "",
    only_silver: bool = False,
    offset: int = 0,
    limit: int | None = None,
) -> list[CaseRow]:
    query = _matching(tx, newest, search, only_silver).offset(offset).limit(limit)
    return [golden_of(row.key, row.question, row.fields) for row in tx.execute(query)]


def find_cases(
    tx: Transaction, newest: Version, keys: Iterable[str], *, draft: bool = True
) -> dict[str, CaseRow]:
    return {
        row.key: golden_of(row.key, row.question, row.fields)
        for batch in batches(keys)
        for row in tx.execute(_cases(newest, draft=draft).where(cases.c.key.in_(batch)))
    }


def add_changes(
    tx: Transaction,
    newest: Version,
    changes: Mapping[str, CaseRow | None],
    action: str,
    author: str,
) -> None:
    """By case id, what each case becomes; `None` takes it out."""
    ids = iter(store_cases(tx, [golden for golden in changes.values() if golden]))
    shared = {"dataset_id": newest.dataset_id, "action": action, "author": author}
    rows = [
        shared | {"key": key, "case_id": golden and next(ids)} for key, golden in changes.items()
    ]
    if rows:
        tx.execute(insert(dataset_changes), rows)


def discard(tx: Transaction, newest: Version, key: str) -> None:
    own = update(dataset_changes).where(_is_pending(newest), dataset_changes.c.key == key)
    tx.execute(own.values(discarded=True))


def mark_published(tx: Transaction, newest: Version, version_id: int) -> None:
    tx.execute(update(dataset_changes).where(_is_pending(newest)).values(version_id=version_id))


def _changes(tx: Transaction, which: ColumnElement[bool]) -> list[Change]:
    query = select(*dataset_changes.c["key", "action", "author", "created_at"]).where(which)
    return [Change(*row) for row in tx.execute(query.order_by(dataset_changes.c.id))]


def pending_changes(tx: Transaction, newest: Version) -> list[Change]:
    return _changes(tx, _is_pending(newest))


def published_changes(tx: Transaction, version: Version) -> list[Change]:
    return _changes(tx, dataset_changes.c.version_id == version.id)
