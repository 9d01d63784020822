"""Erasing stored cases: a record's own, and the golden cases that were made from it."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Text, bindparam, delete, exists, func, select, update

from ragjury._records.case import GoldenRow, erased_id
from ragjury._records.stream import SAMPLED_FROM, TOPIC
from ragjury._store.bulk import batches, ids_by_hash, store_once
from ragjury._store.database import Transaction
from ragjury._store.datasets import case_hashes, golden_of
from ragjury._store.erasure.marks import is_erased_key
from ragjury._store.schema import (
    cases,
    dataset_changes,
    dataset_members,
    dataset_versions,
    datasets,
    outputs,
    pending_outputs,
    slices,
    stream_records,
    to_json,
)


class Use(NamedTuple):
    """An output on a stored case, and whether it is a stream's record."""

    output_id: int
    run_id: int
    is_record: bool


def with_keys(tx: Transaction, keys: Collection[str]) -> dict[int, GoldenRow]:
    """Every stored case that has one of these ids, by its row's id."""
    query = select(*cases.c["id", "key", "question", "fields"])
    return {
        case_id: golden_of(*columns)
        for batch in batches(keys)
        for case_id, *columns in tx.execute(query.where(cases.c.key.in_(batch)))
    }


def uses(tx: Transaction, case_ids: Collection[int]) -> dict[int, list[Use]]:
    """The outputs on each of these cases, in any run."""
    is_record = exists().where(stream_records.c.output_id == outputs.c.id)
    query = select(outputs.c.case_id, outputs.c.id, outputs.c.run_id, is_record)
    found = defaultdict(list)
    for batch in batches(case_ids):
        for case_id, *columns in tx.execute(query.where(outputs.c.case_id.in_(batch))):
            found[case_id].append(Use(*columns))
    return found


def holders(tx: Transaction, case_ids: Collection[int]) -> dict[int, dict[str, datetime]]:
    """For each of these cases, the datasets that have had it, even in a draft, and since when."""
    of_versions = (
        select(dataset_members.c.case_id, datasets.c.name, func.min(dataset_versions.c.created_at))
        .select_from(dataset_members.join(dataset_versions).join(datasets))
        .group_by(dataset_members.c.case_id, datasets.c.name)
    )
    of_drafts = select(dataset_changes.c.case_id, datasets.c.name, dataset_changes.c.created_at)
    found: dict[int, dict[str, datetime]] = defaultdict(dict)
    for query, table in (
        (of_versions, dataset_members),
        (of_drafts.join(datasets), dataset_changes),
    ):
        for batch in batches(case_ids):
            for case_id, name, since in tx.execute(query.where(table.c.case_id.in_(batch))):
                found[case_id][name] = min(since, found[case_id].get(name, since))
    return found


def _unused_hash() -> str:
    """A hash for a row that no case's content leads to."""
    return secrets.token_hex(16)


def erase(tx: Transaction, keys_by_case: Mapping[int, str]) -> None:
    """Leave nothing of these cases but the digests of their ids."""
    rows = [
        {"case": case_id, "new_key": erased_id(key), "new_hash": _unused_hash()}
        for case_id, key in keys_by_case.items()
    ]
    if rows:
        emptied = update(cases).filter_by(id=bindparam("case")).values(question=None, fields={})
        tx.execute(emptied.values(key=bindparam("new_key"), hash=bindparam("new_hash")), rows)


def detach(tx: Transaction, keys_by_output: Mapping[int, str]) -> None:
    """Move outputs from cases that others still need onto erased cases of their own."""
    if not keys_by_output:
        return
    hashes = {output_id: _unused_hash() for output_id in keys_by_output}
    new = {hashes[each]: (erased_id(key), None, "{}") for each, key in keys_by_output.items()}
    case_ids = store_once(tx, cases, ("key", "question", "fields"), new)
    tx.execute(
        update(outputs).filter_by(id=bindparam("output")).values(case_id=bindparam("case")),
        [{"output": each, "case": case_ids[row_hash]} for each, row_hash in hashes.items()],
    )


def erase_changes(tx: Transaction, dataset: str, keys: Collection[str]) -> None:
    """Take a batch of erased cases' ids out of a dataset's history, and the cases off its draft."""
    dataset_id = tx.scalar(select(datasets.c.id).filter_by(name=dataset))
    query = select(*dataset_changes.c["id", "key", "version_id"]).filter_by(dataset_id=dataset_id)
    rows = [
        {"change": row.id, "new_key": erased_id(row.key), "drop": row.version_id is None}
        for row in tx.execute(query.where(dataset_changes.c.key.in_(keys)))
    ]
    if rows:
        change = update(dataset_changes).filter_by(id=bindparam("change"))
        tx.execute(change.values(key=bindparam("new_key"), discarded=bindparam("drop")), rows)


def forget_pending(tx: Transaction, keys: Collection[str]) -> None:
    """Delete what interrupted live runs have collected on cases with these ids."""
    if not keys:
        return
    # With repeats, the number of the repeat and a space come before the id.
    doomed = [
        stored
        for stored in tx.scalars(select(pending_outputs.c.case_key).distinct())
        if stored in keys or stored.partition(" ")[2] in keys
    ]
    for batch in batches(doomed):
        tx.execute(delete(pending_outputs).where(pending_outputs.c.case_key.in_(batch)))


def intact_members(tx: Transaction, version_id: int) -> list[int]:
    """The ids of the rows of a version's cases that are not erased, in order."""
    query = select(cases.c.id).join(dataset_members).where(~is_erased_key(cases.c.key))
    in_order = query.filter_by(version_id=version_id).order_by(dataset_members.c.position)
    return list(tx.scalars(in_order))


def sampled_from(tx: Transaction, stream: str) -> dict[int, GoldenRow]:
    """Every stored case that was sampled from a stream, by its row's id."""
    tag_json = to_json({SAMPLED_FROM: stream})[1:-1]
    query = select(*cases.c["id", "key", "question", "fields"])
    rows = tx.execute(query.where(cases.c.fields.cast(Text).contains(tag_json, autoescape=True)))
    found = {case_id: golden_of(*columns) for case_id, *columns in rows}
    return {
        i: case for i, case in found.items() if case.get("tags", {}).get(SAMPLED_FROM) == stream
    }


def rename_topic(tx: Transaction, case_ids: Collection[int], old: str, new: str) -> None:
    """Give the sampled cases of one topic another name for it, in their runs' slices too."""
    for batch in batches(case_ids):
        query = select(*cases.c["id", "key", "question", "fields"]).where(cases.c.id.in_(batch))
        for case_id, key, question, fields in tx.execute(query).all():
            if fields.get("tags", {}).get(TOPIC) != old:
                continue
            fields["tags"][TOPIC] = new
            (row_hash,) = case_hashes([golden_of(key, question, fields)])
            if ids_by_hash(tx, cases, [row_hash]):
                row_hash = _unused_hash()
            tx.execute(update(cases).filter_by(id=case_id).values(fields=fields, hash=row_hash))
        run_ids = select(outputs.c.run_id).where(outputs.c.case_id.in_(batch))
        of_topic = update(slices).filter_by(tag=TOPIC, value=old)
        tx.execute(of_topic.where(slices.c.run_id.in_(run_ids)).values(value=new))
