"""Golden cases, and the dataset versions that list them."""

import json
from array import array
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import count
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, func, insert, select, update

from ragjury._records.case import GoldenRow, fields_of
from ragjury._records.dataset import Version
from ragjury._records.names import numbered
from ragjury._store.bulk import (
    batches,
    digest,
    digest_of_list,
    ids_by_hash,
    insert_rows,
    plain_rows,
    store_once,
)
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import cases, dataset_members, dataset_versions, datasets, now, to_json

_canonical_json = json.JSONEncoder(sort_keys=True).encode
# No user can give a dataset this name, since it is written like a version.
# It has the empty version of runs that are being imported, and the versions that are.
_PLACEHOLDER_DATASET = "none@0"
# In place of the fingerprint of a staged version that is to be deleted.
_DISCARDED = "discarded"
_MEMBERS_PER_PAGE = 5_000


def store_cases(tx: Transaction, golden: Sequence[GoldenRow]) -> list[int]:
    """Store the cases that are new, and return every case's id. Equal cases are stored once."""
    return _store_under(tx, case_hashes(golden), golden)


def store_repeated_cases(tx: Transaction, repeated: Sequence[tuple[GoldenRow, int]]) -> list[int]:
    """Store a copy of a case for each of its later repeats, and return the copies' ids.

    A run has one output for a stored case. Only the hash tells a copy from the case itself.
    """
    hashes = case_hashes([golden | {"repeat": number} for golden, number in repeated])
    return _store_under(tx, hashes, [golden for golden, _ in repeated])


def _store_under(tx: Transaction, hashes: Sequence[str], golden: Sequence[GoldenRow]) -> list[int]:
    if not golden:
        return []
    advisory_lock(tx, LockName.IMPORTS)
    rows = dict(zip(hashes, map(_case_columns, golden), strict=True))
    ids = store_once(tx, cases, ("key", "question", "fields"), rows)
    return [ids[case_hash] for case_hash in hashes]


def find_all_cases(tx: Transaction, golden: Sequence[GoldenRow]) -> Sequence[int] | None:
    """The id of each of the cases, if all are stored."""
    case_ids = array("q")
    for batch in batches(golden, 1_000):
        hashes = case_hashes(batch)
        ids = ids_by_hash(tx, cases, hashes)
        if len(ids) < len(set(hashes)):
            return None
        case_ids.extend(ids[case_hash] for case_hash in hashes)
    return case_ids


def case_hashes(golden: Sequence[GoldenRow]) -> list[str]:
    """The hashes under which cases are stored."""
    return [digest(_canonical_json(case)) for case in golden]


def _case_columns(case: GoldenRow) -> tuple[str, str | None, str]:
    fields = dict(case)
    return fields.pop("id"), fields.pop("question", None), to_json(fields)


def golden_of(key: str, question: str | None, fields: dict[str, Any]) -> GoldenRow:
    """A golden case from the columns that store it."""
    if question is None:
        return {"id": key, **fields}
    return {"id": key, "question": question, **fields}


def cases_fingerprint(case_ids: Sequence[int]) -> str:
    """What identifies a set of stored cases, in any order."""
    return digest_of_list(sorted(case_ids))


def questions_fingerprint(golden: Sequence[GoldenRow]) -> str:
    """What identifies the ids and the questions of a version's cases, in any order."""
    keys = [case["id"] for case in golden]
    in_order = (golden[position] for position in sorted(range(len(keys)), key=keys.__getitem__))
    return digest_of_list((case["id"], case.get("question", "")) for case in in_order)


def state(tx: Transaction) -> object:
    """A value that changes whenever a dataset is begun, or a version is added or withdrawn."""
    return list_versions(tx, with_withdrawn=True), empty_beginnings(tx)


def _versions_in_use(name: str) -> Select[int, str]:
    """The ids and datasets of the versions that are not withdrawn: `name`'s first, newest first."""
    return (
        select(dataset_versions.c.id, datasets.c.name)
        .join(datasets)
        .where(dataset_versions.c.withdrawn_at.is_(None))
        .order_by((datasets.c.name == name).desc(), dataset_versions.c.id.desc())
    )


def version_with(tx: Transaction, case_ids: Sequence[int], name: str) -> int | None:
    """The id of a version with exactly these cases, if possible one of the dataset `name`."""
    has_same_cases = dataset_versions.c.fingerprint == cases_fingerprint(case_ids)
    version_id: int | None = tx.scalar(_versions_in_use(name).where(has_same_cases))
    return version_id


def dataset_for(tx: Transaction, golden: Sequence[GoldenRow], fingerprint: str, name: str) -> str:
    """The dataset of which a run's cases become a version, if no version has exactly those.

    They join a dataset that has had the same questions, whatever its name, unless that would take
    a whole field, such as the references, out of it. Withdrawn versions do not count.
    `fingerprint` is that of their questions.
    """
    has_same_questions = dataset_versions.c.questions_fingerprint == fingerprint
    rows = tx.execute(_versions_in_use(name).where(has_same_questions))
    related = dict.fromkeys(row.name for row in rows)
    dataset = name if name in related else _fullest_within(tx, related, golden)
    return dataset or _free_or_related_name(tx, name, golden)


def _fullest_within(
    tx: Transaction, names: Collection[str], golden: Sequence[GoldenRow]
) -> str | None:
    """The dataset with the most fields, of those named that have none beyond `golden`'s."""
    newest = {
        version.dataset: version.id for version in list_versions(tx) if version.dataset in names
    }
    fields = {
        name: fields_of(each_member(tx, newest[name])) - {"tags"}
        for name in names
        if name in newest
    }
    own_fields = fields_of(golden) if fields else set()
    within = [name for name in fields if fields[name] <= own_fields]
    return max(within, key=lambda name: len(fields[name]), default=None)


def _free_or_related_name(tx: Transaction, name: str, golden: Sequence[GoldenRow]) -> str:
    """The name, numbered if it belongs to a dataset that shares no question with these cases."""
    newest_ids = {version.dataset: version.id for version in list_versions(tx)}
    being_written = {version.dataset for version in empty_beginnings(tx)}

    @cache
    def own_questions() -> set[int]:
        return set(map(_question_hash, golden))

    def is_usable(candidate: str) -> bool:
        if candidate not in newest_ids:
            return candidate not in being_written
        stored = each_member(tx, newest_ids[candidate])
        return any(_question_hash(case) in own_questions() for case in stored)

    return next(filter(is_usable, numbered(name)))


def _question_hash(case: GoldenRow) -> int:
    return hash(case.get("question", case["id"]))


def exists(tx: Transaction, name: str) -> bool:
    """Whether a dataset has this name, even one with no version in use."""
    return tx.scalar(select(datasets.c.id).filter_by(name=name)) is not None


def add_empty(tx: Transaction, name: str) -> None:
    """Store a dataset that has no version yet."""
    tx.execute(insert(datasets).values(name=name))


def empty_beginnings(tx: Transaction) -> list[Version]:
    """A version 0, with no cases, for each dataset that was started empty and is not published."""
    query = select(datasets).where(datasets.c.id.not_in(select(dataset_versions.c.dataset_id)))
    return [
        Version(0, row.id, row.name, 0, 0, "", None, row.created_at, is_study_split=False)
        for row in tx.execute(query.order_by(datasets.c.id))
    ]


def next_number(tx: Transaction, name: str) -> int:
    """The number of a dataset's next version. That of a withdrawn version is not used again."""
    query = select(func.max(dataset_versions.c.number)).join(datasets)
    return int(tx.scalar(query.where(datasets.c.name == name)) or 0) + 1


def add_version(
    tx: Transaction,
    name: str,
    golden: Sequence[GoldenRow],
    case_ids: Sequence[int],
    note: str,
    author: str | None,
    *,
    is_study_split: bool = False,
) -> int:
    """Add the next version of a dataset, and the dataset if it is new. Returns the version's id."""
    fingerprints = cases_fingerprint(case_ids), questions_fingerprint(golden)
    columns = _as_next_version(tx, name, fingerprints, note, author)
    statement = insert(dataset_versions).values(**columns, is_study_split=is_study_split)
    version_id: int = tx.execute(statement.returning(dataset_versions.c.id)).scalar_one()
    add_members(tx, version_id, case_ids)
    return version_id


def _as_next_version(
    tx: Transaction, name: str, fingerprints: tuple[str, str], note: str, author: str | None
) -> dict[str, Any]:
    """The columns of a dataset's next version. The dataset is added if it is new."""
    dataset_id = tx.scalar(select(datasets.c.id).where(datasets.c.name == name))
    if dataset_id is None:
        dataset_id = tx.scalar(insert(datasets).values(name=name).returning(datasets.c.id))
    return {
        "dataset_id": dataset_id,
        "number": next_number(tx, name),
        "fingerprint": fingerprints[0],
        "questions_fingerprint": fingerprints[1],
        "note": note,
        "author": author,
        "created_at": now(),
    }


def add_members(tx: Transaction, version_id: int, case_ids: Sequence[int], first: int = 0) -> None:
    """Add stored cases to a version, from the position `first` on."""
    rows = ((version_id, position, case_id) for position, case_id in enumerate(case_ids, first))
    insert_rows(tx, dataset_members, ("version_id", "position", "case_id"), rows)


def empty_version(tx: Transaction) -> int:
    """The id of the placeholder version that a run has until all its cases are stored."""
    query = select(dataset_versions.c.id).join(datasets).where(dataset_versions.c.number == 1)
    version_id = tx.scalar(query.where(datasets.c.name == _PLACEHOLDER_DATASET))
    return version_id or add_version(tx, _PLACEHOLDER_DATASET, [], [], "", None)


# A staged version is a later one of the placeholder dataset. Its fingerprint is a token that only
# its import knows, and its `created_at` the time when that was last alive.


def stage_version(tx: Transaction, token: str) -> int:
    """Add an empty version that nothing lists, and return its id."""
    empty_version(tx)
    columns = _as_next_version(tx, _PLACEHOLDER_DATASET, (token, ""), "", None)
    statement = insert(dataset_versions).values(**columns).returning(dataset_versions.c.id)
    version_id: int = tx.execute(statement).scalar_one()
    return version_id


def keep_staged(tx: Transaction, token: str) -> bool:
    """Record that a staged version's import is alive. Returns whether the version still exists."""
    staged = update(dataset_versions).filter_by(fingerprint=token)
    return tx.execute(staged.values(created_at=now())).rowcount > 0


def publish_version(
    tx: Transaction,
    version_id: int,
    name: str,
    fingerprints: tuple[str, str],
    note: str,
    author: str | None,
) -> None:
    """Make a staged version the next of a dataset. No version may be newer than it by its id."""
    columns = _as_next_version(tx, name, fingerprints, note, author)
    tx.execute(update(dataset_versions).filter_by(id=version_id).values(**columns))


def discard_staged(tx: Transaction, token: str) -> None:
    """Give up a staged version, unless a commit whose reply was lost has published it after all."""
    tx.execute(update(dataset_versions).filter_by(fingerprint=token).values(fingerprint=_DISCARDED))


def is_staged() -> ColumnElement[bool]:
    """The condition that a version is staged, or was given up."""
    placeholder = select(datasets.c.id).filter_by(name=_PLACEHOLDER_DATASET)
    return dataset_versions.c.dataset_id.in_(placeholder) & (dataset_versions.c.number > 1)


def discard_abandoned(tx: Transaction, before: datetime) -> None:
    """Give up the staged versions whose imports were last alive before this time."""
    abandoned = update(dataset_versions).where(is_staged(), dataset_versions.c.created_at < before)
    tx.execute(abandoned.values(fingerprint=_DISCARDED))


def delete_some_discarded(tx: Transaction) -> bool:
    """Delete some rows of the versions that were given up. Returns whether any may be left."""
    for version_id in tx.scalars(
        select(dataset_versions.c.id).filter_by(fingerprint=_DISCARDED)
    ).all():
        is_member = dataset_members.c.version_id == version_id
        last = tx.scalar(select(func.max(dataset_members.c.position)).where(is_member)) or 0
        kept = last - 4 * _MEMBERS_PER_PAGE
        tx.execute(delete(dataset_members).where(is_member, dataset_members.c.position > kept))
        if kept >= 0:
            return True
        tx.execute(delete(dataset_versions).filter_by(id=version_id))
    return False


def list_versions(tx: Transaction, *, with_withdrawn: bool = False) -> list[Version]:
    """The versions of every dataset, oldest first."""
    case_count = select(func.max(dataset_members.c.position) + 1).where(
        dataset_members.c.version_id == dataset_versions.c.id
    )
    rows = tx.execute(
        select(
            dataset_versions.c.id,
            dataset_versions.c.dataset_id,
            datasets.c.name,
            dataset_versions.c.number,
            case_count.scalar_subquery(),
            dataset_versions.c.note,
            dataset_versions.c.author,
            dataset_versions.c.created_at,
            dataset_versions.c.is_study_split,
            dataset_versions.c.withdrawn_at,
            dataset_versions.c.withdrawn_by,
        )
        .select_from(dataset_versions.join(datasets))
        .where(datasets.c.name != _PLACEHOLDER_DATASET)
        .order_by(dataset_versions.c.id)
    )
    versions = [Version(*row) for row in rows]
    # An empty version belongs to a stream.
    filled = [version for version in versions if version.cases]
    return [version for version in filled if with_withdrawn or not version.is_withdrawn]


def withdrawn_twin(tx: Transaction, version: Version) -> int | None:
    """The number of the dataset's last withdrawn version that has exactly this one's cases."""
    columns = dataset_versions.c
    fingerprint = tx.scalar(select(columns.fingerprint).where(columns.id == version.id))
    number: int | None = tx.scalar(
        select(func.max(columns.number)).where(
            columns.dataset_id == version.dataset_id,
            columns.fingerprint == fingerprint,
            columns.withdrawn_at.is_not(None),
        )
    )
    return number


def withdraw(tx: Transaction, version_id: int, author: str) -> None:
    """Mark a version as withdrawn."""
    version = update(dataset_versions).filter_by(id=version_id)
    tx.execute(version.values(withdrawn_at=now(), withdrawn_by=author))


def bring_back(tx: Transaction, version_id: int) -> None:
    """Undo a version's withdrawal."""
    version = update(dataset_versions).filter_by(id=version_id)
    tx.execute(version.values(withdrawn_at=None, withdrawn_by=None))


def primary_metrics(tx: Transaction, dataset: str) -> list[str]:
    """The primary metrics that a user has named for a dataset, if any."""
    return tx.scalar(select(datasets.c.primary_metrics).where(datasets.c.name == dataset)) or []


def set_primary_metrics(tx: Transaction, dataset: str, names: Sequence[str]) -> None:
    """Name the primary metrics of all of a dataset's versions. No names clears them."""
    chosen = list(names) or None
    tx.execute(update(datasets).where(datasets.c.name == dataset).values(primary_metrics=chosen))


def members(tx: Transaction, version_id: int) -> list[GoldenRow]:
    """A version's cases, in order."""
    return list(each_member(tx, version_id))


def each_member(tx: Transaction, version_id: int) -> Iterator[GoldenRow]:
    """A version's cases, in order, with only a few in memory at a time."""
    position = dataset_members.c.position
    query = (
        select(cases.c.key, cases.c.question, cases.c.fields)
        .join(dataset_members)
        .where(dataset_members.c.version_id == version_id)
        .order_by(position)
    )
    for first in count(0, _MEMBERS_PER_PAGE):
        rows = plain_rows(tx, query.where(position.between(first, first + _MEMBERS_PER_PAGE - 1)))
        for key, question, fields in rows:
            yield golden_of(key, question, json.loads(fields))
        if len(rows) < _MEMBERS_PER_PAGE:
            return
