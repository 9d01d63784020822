"""Golden cases and the versions that list them."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, insert, select

from ragjury._records.case import CaseRow
from ragjury._records.dataset import Version
from ragjury._records.names import numbered
from ragjury._store.bulk import digest, insert_rows, store_once
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import cases, dataset_members, dataset_versions, datasets, to_json

_canonical = json.JSONEncoder(sort_keys=True).encode


def case_hash(golden: CaseRow) -> str:
    return digest(_canonical(golden))


def store_cases(tx: Transaction, golden: Sequence[CaseRow]) -> list[int]:
    advisory_lock(tx, LockName.IMPORTS)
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


def golden_of(key: str, question: str | None, fields: dict[str, Any]) -> CaseRow:
    return {"id": key} | ({} if question is None else {"question": question}) | fields


def _fingerprints(golden: Sequence[CaseRow], case_ids: Sequence[int]) -> dict[str, str]:
    """Neither depends on the order of the rows."""
    questions = sorted((case["id"], case.get("question", "")) for case in golden)
    return {
        "fingerprint": digest(to_json(sorted(case_ids))),
        "questions_fingerprint": digest(to_json(questions)),
    }


def version_for(
    tx: Transaction,
    golden: Sequence[CaseRow],
    case_ids: Sequence[int],
    name: str,
    note: str,
    author: str | None,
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
    return add_version(
        tx,
        relative.name if relative else _kindred(tx, name, golden),
        golden,
        case_ids,
        note,
        author,
    )


def _kindred(tx: Transaction, name: str, golden: Sequence[CaseRow]) -> str:
    """The name, numbered if it belongs to a dataset that shares no question with these."""
    newest = {version.dataset: version.id for version in list_versions(tx)}
    asked = {case.get("question", case["id"]) for case in golden}
    return next(
        candidate
        for candidate in numbered(name)
        if candidate not in newest
        or any(case.get("question", case["id"]) in asked for case in members(tx, newest[candidate]))
    )


def _has(prints: dict[str, str], column: str) -> ColumnElement[bool]:
    return dataset_versions.c[column] == prints[column]


def add_version(
    tx: Transaction,
    name: str,
    golden: Sequence[CaseRow],
    case_ids: Sequence[int],
    note: str,
    author: str | None,
    *,
    is_study_split: bool = False,
) -> int:
    dataset_id = tx.scalar(select(datasets.c.id).where(datasets.c.name == name)) or tx.scalar(
        insert(datasets).values(name=name).returning(datasets.c.id)
    )
    last = tx.scalar(
        select(func.max(dataset_versions.c.number)).where(
            dataset_versions.c.dataset_id == dataset_id
        )
    )
    version = {
        "dataset_id": dataset_id,
        "number": (last or 0) + 1,
        "note": note,
        "author": author,
        "is_study_split": is_study_split,
    }
    version_id: int = tx.execute(
        insert(dataset_versions)
        .values(version | _fingerprints(golden, case_ids))
        .returning(dataset_versions.c.id)
    ).scalar_one()
    members = ((version_id, position, case_id) for position, case_id in enumerate(case_ids))
    insert_rows(tx, dataset_members, ("version_id", "position", "case_id"), members)
    return version_id


def empty_version(tx: Transaction) -> int:
    """What a run is on until its cases have all come. No user can give a dataset this name."""
    own = select(dataset_versions.c.id).join(datasets).where(datasets.c.name == "none@0")
    return tx.scalar(own) or add_version(tx, "none@0", [], [], "", None)


def list_versions(tx: Transaction) -> list[Version]:
    """Of every dataset, oldest first."""
    size = select(func.max(dataset_members.c.position) + 1).where(
        dataset_members.c.version_id == dataset_versions.c.id
    )
    rows = tx.execute(
        select(*dataset_versions.c["id", "dataset_id"], datasets.c.name, dataset_versions.c.number)
        .add_columns(size.scalar_subquery(), *dataset_versions.c["note", "author", "created_at"])
        .add_columns(dataset_versions.c.is_study_split)
        .join(datasets)
        .order_by(dataset_versions.c.id)
    )
    # An empty one is a stream's, or an unfinished import's.
    return [version for row in rows if (version := Version(*row)).cases]


def members(tx: Transaction, version_id: int) -> list[CaseRow]:
    rows = tx.execute(
        select(cases.c.key, cases.c.question, cases.c.fields)
        .join(dataset_members)
        .where(dataset_members.c.version_id == version_id)
        .order_by(dataset_members.c.position)
    )
    return [golden_of(*row) for row in rows]
