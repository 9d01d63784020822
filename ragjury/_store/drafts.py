"""A dataset's draft: its newest version with the unpublished changes laid over it."""

import json
from collections.abc import Collection, Iterable, Mapping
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

from ragjury._records.case import GoldenRow
from ragjury._records.dataset import APPROVED, SILVER, STATUS_TAG, Change, Version, is_approved
from ragjury._store.bulk import batches, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.datasets import golden_of, store_cases
from ragjury._store.listing import containing
from ragjury._store.schema import cases, dataset_changes, dataset_members, to_json

# New cases come after every published one.
_FIRST_NEW_POSITION = 2**31
# The tag of a silver case as it stands in the stored JSON, without the braces around it.
_SILVER_TAG_JSON = to_json({STATUS_TAG: SILVER})[1:-1]
_APPROVED_TAG_JSON = to_json({STATUS_TAG: APPROVED})[1:-1]


def _is_pending(newest: Version) -> ColumnElement[bool]:
    return and_(
        dataset_changes.c.dataset_id == newest.dataset_id,
        dataset_changes.c.version_id.is_(None),
        ~dataset_changes.c.discarded,
    )


def _cases(version: Version, *, with_changes: bool) -> Select[Any]:
    """A query of a version's cases in order, with or without the dataset's pending changes."""
    published = (
        select(cases.c.key, dataset_members.c.case_id, dataset_members.c.position)
        .join(cases)
        .where(dataset_members.c.version_id == version.id)
    )
    members = published.subquery()
    if with_changes:
        last_change_ids = (
            select(func.max(dataset_changes.c.id))
            .where(_is_pending(version))
            .group_by(dataset_changes.c.key)
        )
        changes = (
            select(dataset_changes.c.id, dataset_changes.c.key, dataset_changes.c.case_id)
            .where(dataset_changes.c.id.in_(last_change_ids))
            .subquery()
        )
        position = func.coalesce(members.c.position, changes.c.id + _FIRST_NEW_POSITION)
        unchanged = published.where(cases.c.key.not_in(select(changes.c.key)))
        changed = select(changes.c.key, changes.c.case_id, position).outerjoin(
            members, members.c.key == changes.c.key
        )
        members = union_all(unchanged, changed).subquery()
    # A removed case has no `case_id`, so this join drops it.
    return (
        select(cases.c.key, cases.c.question, cases.c.fields)
        .join(members, members.c.case_id == cases.c.id)
        .order_by(members.c.position)
    )


def _matching(tx: Transaction, newest: Version, search: str, only_silver: bool) -> Select[Any]:
    # With no change pending, the cases come in the order of their index, and need no sorting.
    any_change = tx.scalar(select(dataset_changes.c.id).where(_is_pending(newest)).limit(1))
    query = _cases(newest, with_changes=any_change is not None)
    fields_json = cases.c.fields.cast(Text)
    query = query.where(*containing(tx, search, cases.c.key, cases.c.question, fields_json))
    if only_silver:
        query = query.where(fields_json.contains(_SILVER_TAG_JSON, autoescape=True))
    return query


def count_cases(tx: Transaction, newest: Version, search: str, only_silver: bool) -> int:
    """The number of the draft's cases that match."""
    matching = _matching(tx, newest, search, only_silver).order_by(None).subquery()
    return tx.execute(select(func.count()).select_from(matching)).scalar_one()


def list_cases(
    tx: Transaction,
    newest: Version,
    search: str = "",
    only_silver: bool = False,
    offset: int = 0,
    limit: int | None = None,
) -> list[GoldenRow]:
    """The draft's cases that match, in order."""
    query = _matching(tx, newest, search, only_silver).offset(offset).limit(limit)
    rows = plain_rows(tx, query)
    # Parsing all the cases as one document is several times faster.
    all_fields = json.loads(f"[{','.join(fields for _, _, fields in rows)}]")
    return [
        golden_of(key, question, fields)
        for (key, question, _), fields in zip(rows, all_fields, strict=True)
    ]


def stored_ids(tx: Transaction, newest: Version) -> dict[str, int]:
    """By the id that users know each of the draft's cases by, in order, that of its stored row."""
    query = _matching(tx, newest, "", only_silver=False)
    return dict(plain_rows(tx, query.with_only_columns(cases.c.key, cases.c.id)))


def approved_keys(tx: Transaction, newest: Version) -> set[str]:
    """The ids of the draft's cases that are approved."""
    may_be_approved = cases.c.fields.cast(Text).contains(_APPROVED_TAG_JSON, autoescape=True)
    query = _matching(tx, newest, "", only_silver=False).where(may_be_approved).order_by(None)
    return {key for key, _, fields in plain_rows(tx, query) if is_approved(json.loads(fields))}


def find_cases(
    tx: Transaction, version: Version, keys: Iterable[str], *, with_changes: bool = True
) -> dict[str, GoldenRow]:
    """The cases with these ids, by id: as the draft has them, or else as they were published."""
    query = _cases(version, with_changes=with_changes)
    return {
        row.key: golden_of(row.key, row.question, row.fields)
        for batch in batches(keys)
        for row in tx.execute(query.where(cases.c.key.in_(batch)))
    }


def add_changes(
    tx: Transaction,
    newest: Version,
    changes: Mapping[str, GoldenRow | None],
    action: str,
    author: str,
    token: str | None = None,
) -> None:
    """Add changes to the draft. By case id, they say what a case becomes; `None` removes it.

    Only a single change can have a `token`.
    """
    kept = {key: golden for key, golden in changes.items() if golden}
    case_ids = dict(zip(kept, store_cases(tx, list(kept.values())), strict=True))
    common = {
        "dataset_id": newest.dataset_id,
        "base_number": newest.number,
        "action": action,
        "author": author,
        "token": token,
    }
    rows = [common | {"key": key, "case_id": case_ids.get(key)} for key in changes]
    if rows:
        tx.execute(insert(dataset_changes), rows)


def has_token(tx: Transaction, token: str) -> bool:
    """Whether the change that a browser sent with this token is stored."""
    return tx.scalar(select(dataset_changes.c.id).filter_by(token=token)) is not None


def change_ids(tx: Transaction, newest: Version, key: str) -> list[int]:
    """The ids of the pending changes to one case, oldest first."""
    query = select(dataset_changes.c.id).where(_is_pending(newest), dataset_changes.c.key == key)
    return list(tx.scalars(query.order_by(dataset_changes.c.id)))


def pending_ids(tx: Transaction, newest: Version) -> set[int]:
    """The ids of all the changes in the draft."""
    return set(tx.scalars(select(dataset_changes.c.id).where(_is_pending(newest))))


def last_change(tx: Transaction, newest: Version, key: str) -> tuple[int, str | None] | None:
    """The id and the token of the last pending change to one case, if it has any."""
    query = select(dataset_changes.c.id, dataset_changes.c.token).where(
        _is_pending(newest), dataset_changes.c.key == key
    )
    row = tx.execute(query.order_by(dataset_changes.c.id.desc()).limit(1)).first()
    return (row.id, row.token) if row else None


def set_discarded(tx: Transaction, ids: Collection[int], is_discarded: bool) -> None:
    """Take changes out of the draft, or put them back. They stay on record."""
    chosen = update(dataset_changes).where(dataset_changes.c.id.in_(ids))
    tx.execute(chosen.values(discarded=is_discarded))


def questions(tx: Transaction, newest: Version) -> list[tuple[str, str]]:
    """The id and the question of each of the draft's cases that has a question."""
    query = _cases(newest, with_changes=True).with_only_columns(cases.c.key, cases.c.question)
    return list(plain_rows(tx, query.where(cases.c.question.is_not(None)).order_by(None)))


def pending_states(tx: Transaction, newest: Version) -> list[tuple[Change, GoldenRow | None]]:
    """The changes in the draft, oldest first, each with what its case became."""
    columns = dataset_changes.c
    query = (
        select(columns.key, columns.action, columns.author, columns.created_at)
        .add_columns(cases.c.question, cases.c.fields)
        .select_from(dataset_changes.outerjoin(cases))
        .where(_is_pending(newest))
    )
    return [
        (Change(*row[:4]), None if row.fields is None else golden_of(row.key, *row[4:]))
        for row in tx.execute(query.order_by(columns.id))
    ]


def last_changed_by(tx: Transaction, newest: Version, author: str, limit: int) -> list[str]:
    """The ids of the cases that someone has changed last in the draft, newest first."""
    query = (
        select(dataset_changes.c.key)
        .where(_is_pending(newest), dataset_changes.c.author == author)
        .group_by(dataset_changes.c.key)
        .order_by(func.max(dataset_changes.c.id).desc())
    )
    return list(tx.scalars(query.limit(limit)))


def last_authors(tx: Transaction, newest: Version, key: str | None = None) -> dict[str, str]:
    """For each case that was ever changed in a draft, or for one, who changed it last."""
    columns = dataset_changes.c
    query = select(columns.key, columns.author).filter_by(
        dataset_id=newest.dataset_id, discarded=False
    )
    if key is not None:
        query = query.filter_by(key=key)
    return dict(tx.execute(query.order_by(columns.id)).all())


def mark_published(tx: Transaction, newest: Version, version_id: int) -> None:
    """File the pending changes under the version that they became, which empties the draft."""
    tx.execute(update(dataset_changes).where(_is_pending(newest)).values(version_id=version_id))


def pending_changes(tx: Transaction, newest: Version) -> list[Change]:
    """The changes in the draft, oldest first."""
    return _changes(tx, _is_pending(newest))


def base_numbers(tx: Transaction, version: Version) -> dict[str, int | None]:
    """For each case in the draft, the number of the version that it was taken from."""
    columns = dataset_changes.c
    query = select(columns.key, columns.base_number).where(_is_pending(version))
    numbers: dict[str, int | None] = {}
    for key, number in tx.execute(query.order_by(columns.id)):
        # Later changes to a case build on the draft's own copy of it.
        numbers.setdefault(key, number)
    return numbers


def published_changes(tx: Transaction, version: Version) -> list[Change]:
    """The changes that a version was published with, oldest first."""
    return _changes(tx, dataset_changes.c.version_id == version.id)


def _changes(tx: Transaction, condition: ColumnElement[bool]) -> list[Change]:
    columns = dataset_changes.c
    query = select(columns.key, columns.action, columns.author, columns.created_at)
    return [Change(*row) for row in tx.execute(query.where(condition).order_by(columns.id))]
