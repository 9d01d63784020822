"""Golden cases and the versions that list them."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, insert, select

from ragjury._records.case import Half
from ragjury._store.bulk import digest, insert_rows, store_once
from ragjury._store.database import Transaction, take_turns
from ragjury._store.schema import cases, dataset_members, dataset_versions, datasets, to_json


def case_hash(golden: Half) -> str:
    return digest(json.dumps(golden, sort_keys=True))


def store_cases(tx: Transaction, golden: Sequence[Half]) -> list[int]:
    take_turns(tx, "imports")
    hashes = [case_hash(case) for case in golden]
    rows = {
        key: (
            case["id"],
            case.get("question"),
            to_json(
                {name: value for name, value in case.items() if name not in ("id", "question")}
            ),
        )
        for key, case in zip(hashes, golden, strict=True)
    }
    ids = store_once(tx, cases, ("key", "question", "fields"), rows)
    return [ids[key] for key in hashes]


def golden_of(key: str, question: str | None, fields: dict[str, Any]) -> Half:
    return {"id": key} | ({} if question is None else {"question": question}) | fields


def _fingerprints(golden: Sequence[Half], case_ids: Sequence[int]) -> dict[str, str]:
    """Neither depends on the order of the rows."""
    questions = sorted((case["id"], case.get("question", "")) for case in golden)
    return {
        "fingerprint": digest(to_json(sorted(case_ids))),
        "questions_fingerprint": digest(to_json(questions)),
    }


def version_for(
    tx: Transaction, golden: Sequence[Half], case_ids: Sequence[int], name: str, note: str
) -> int:
    """The version with exactly these cases; else a new one, beside any with these questions."""
    prints = _fingerprints(golden, case_ids)
    newest = (
        select(dataset_versions.c.id, datasets.c.name)
        .join(datasets)
        .order_by((datasets.c.name == name).desc(), dataset_versions.c.id.desc())
    )
    if same := tx.execute(newest.where(_has(prints, "fingerprint"))).first():
        return int(same.id)
    relative = tx.execute(newest.where(_has(prints, "questions_fingerprint"))).first()
    return add_version(tx, relative.name if relative else name, golden, case_ids, note)


def _has(prints: dict[str, str], column: str) -> ColumnElement[bool]:
    return dataset_versions.c[column] == prints[column]


def add_version(
    tx: Transaction, name: str, golden: Sequence[Half], case_ids: Sequence[int], note: str
) -> int:
    dataset_id = tx.scalar(select(datasets.c.id).where(datasets.c.name == name)) or tx.scalar(
        insert(datasets).values(name=name).returning(datasets.c.id)
    )
    last = tx.scalar(
        select(func.max(dataset_versions.c.number)).where(
            dataset_versions.c.dataset_id == dataset_id
        )
    )
    version = {"dataset_id": dataset_id, "number": (last or 0) + 1, "note": note}
    version_id: int = tx.execute(
        insert(dataset_versions)
        .values(version | _fingerprints(golden, case_ids))
        .returning(dataset_versions.c.id)
    ).scalar_one()
    members = ((version_id, position, case_id) for position, case_id in enumerate(case_ids))
    insert_rows(tx, dataset_members, ("version_id", "position", "case_id"), members)
    return version_id


def names(tx: Transaction) -> list[str]:
    return list(tx.scalars(select(datasets.c.name).order_by(datasets.c.name)))


def find_version(tx: Transaction, name: str, number: int | None = None) -> int | None:
    """The id of a dataset's version; without a number, of its newest."""
    query = select(dataset_versions.c.id).join(datasets).where(datasets.c.name == name)
    if number is not None:
        query = query.where(dataset_versions.c.number == number)
    return tx.scalars(query.order_by(dataset_versions.c.number.desc())).first()


def members(tx: Transaction, version_id: int) -> list[Half]:
    rows = tx.execute(
        select(cases.c.key, cases.c.question, cases.c.fields)
        .join(dataset_members)
        .where(dataset_members.c.version_id == version_id)
        .order_by(dataset_members.c.position)
    )
    return [golden_of(*row) for row in rows]
