"""The judge's cached replies. A reply's key is the hash of its whole request."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, select

from ragjury._records.llm import Subject
from ragjury._store.bulk import batches, digest, insert_if_new
from ragjury._store.database import Transaction
from ragjury._store.schema import replies, reply_subjects

_FIND = select(*replies.c["key", "text", "finish"]).where(
    replies.c.key.in_(bindparam("keys", expanding=True))
)
# Embeddings are made of a question's beginning, so no more than that may decide its subject.
_SUBJECT_LENGTH = 2_000


def find(tx: Transaction, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return the text and the finish reason of each reply that is cached, by its key."""
    return {key: (text, finish) for key, text, finish in tx.execute(_FIND, {"keys": keys})}


def keep(tx: Transaction, rows: Sequence[Mapping[str, Any]]) -> None:
    """Store replies, except those whose keys are there already."""
    # They are sorted because two jobs with the same requests could otherwise deadlock.
    if rows:
        tx.execute(insert_if_new(tx, replies), sorted(rows, key=lambda row: row["key"]))


def _subject_of(question: str, case_id: str | None) -> str:
    """What a reply is filed under. With the id, others who ask the same keep their replies."""
    beginning = question[:_SUBJECT_LENGTH]
    return digest(beginning if case_id is None else json.dumps([case_id, beginning]))


def subjects_of(case_id: str, question: str) -> set[str]:
    """All that the replies about a case may be filed under."""
    return {_subject_of(question, case_id), _subject_of(question, None)}


def _filed_under(about: Subject) -> list[str]:
    if about.any_of:
        return [about.any_of.value]
    return [_subject_of(question, about.case_id) for question in about.questions]


def add_subjects(tx: Transaction, keys_and_subjects: Iterable[tuple[str, Subject]]) -> None:
    """Record what some stored replies are about."""
    pairs = sorted(
        {(key, each) for key, about in keys_and_subjects for each in _filed_under(about)}
    )
    if pairs:
        statement = insert_if_new(tx, reply_subjects)
        tx.execute(statement, [{"key": key, "subject": subject} for key, subject in pairs])


def forget(tx: Transaction, keys: Collection[str]) -> None:
    """Delete replies, so that their requests are sent again."""
    for batch in batches(sorted(keys)):
        tx.execute(delete(replies).where(replies.c.key.in_(batch)))
