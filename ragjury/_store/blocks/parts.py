"""What is packed: a run's cases, and a stream's times, users, feedback and questions."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, and_, case, extract, select

from ragjury._records.case import is_erased_id, plain_question
from ragjury._records.run import RunInfo
from ragjury._records.stream import UP
from ragjury._store.blocks import storage
from ragjury._store.blocks.storage import Arrays, Part
from ragjury._store.bulk import Ids, integer_columns, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import cases, feedback, outputs, stream_records
from ragjury._store.windows import records_of

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
# In place of the hash of a user, where the application named none.
NO_USER = 0
NO_KEY_ID = "-"


class Reaction(IntEnum):
    """What a user did about an answer. The numbers are stored."""

    CLICK = 0
    THUMB_UP = 1
    THUMB_DOWN = 2
    REPORT = 3


class Timeline(NamedTuple):
    """The records of a stream or a window, in the order of their output ids."""

    run_id: int
    output_ids: Ids
    # In microseconds since the `EPOCH`.
    times: Ids

    def load(self, tx: Transaction, part: Part) -> Arrays:
        """Load another part of these records."""
        ids = self.output_ids
        first, last = (int(ids[0]), int(ids[-1])) if len(ids) else (0, 0)
        arrays = storage.load(tx, self.run_id, part, storage.numbers_between(first, last))
        if np.array_equal(arrays[0], ids):
            return arrays
        is_in_window = np.isin(arrays[0], ids)
        return [array[is_in_window] for array in arrays]


def load_timeline(tx: Transaction, run: RunInfo) -> Timeline:
    """Load the output ids and the times of a stream or a window."""
    if run.window and run.cases < storage.BLOCK_SIZE:
        # The index finds a few records sooner than the blocks of the whole stream load.
        return Timeline(run.id, *_times(tx, records_of(run)))
    ids, times = storage.load(tx, run.id, TIMES, storage.all_numbers(tx, run.id))
    if run.window is None:
        return Timeline(run.id, ids, times)
    is_in = np.ones(len(ids), dtype=bool)
    if run.window.since:
        is_in &= times >= (run.window.since - EPOCH) // MICROSECOND
    if run.window.until:
        is_in &= times < (run.window.until - EPOCH) // MICROSECOND
    if run.window.outputs:
        first, last = run.window.outputs
        is_in &= (first <= ids) & (ids <= last)
    return Timeline(run.id, ids[is_in], times[is_in])


def _times(tx: Transaction, condition: ColumnElement[bool]) -> Arrays:
    logged_at: ColumnElement[Any] = stream_records.c.logged_at
    is_postgres = tx.dialect.name == "postgresql"
    if is_postgres:
        logged_at = (extract("epoch", logged_at) * 1_000_000).cast(BigInteger)
    rows = plain_rows(tx, select(stream_records.c.output_id, logged_at).where(condition))
    ids = _first_column(rows)
    # SQLite has a time as a text, which NumPy reads.
    times = np.array([time for _, time in rows], "datetime64[us]").astype(np.int64)
    order = np.argsort(ids)
    return [ids[order], times[order]]


def _records_between(run_id: int, first: int, last: int) -> ColumnElement[bool]:
    # Adding 0 keeps SQLite from going through the whole stream by an index on `run_id`.
    is_of_stream = stream_records.c.run_id + 0 == run_id
    return and_(is_of_stream, stream_records.c.output_id.between(first, last))


def _read_times(tx: Transaction, run_id: int, first: int, last: int) -> Arrays:
    """Each record's time."""
    return _times(tx, _records_between(run_id, first, last))


def _read_users_and_failures(tx: Transaction, run_id: int, first: int, last: int) -> Arrays:
    """For each record, a hash of its user or `NO_USER`, and whether the system failed on it."""
    rows = plain_rows(
        tx,
        select(outputs.c.id, stream_records.c.user_hash, outputs.c.error.is_not(None))
        .join(stream_records)
        .where(_records_between(run_id, first, last), outputs.c.id.between(first, last))
        .order_by(stream_records.c.output_id),
    )
    users = np.array([_hash(user) if user else NO_USER for _, user, _ in rows], np.int64)
    return [_first_column(rows), users, np.array([failed for _, _, failed in rows], bool)]


def _read_key_ids(tx: Transaction, run_id: int, first: int, last: int) -> Arrays:
    """For each record that is not erased, the id of the key that its user is hashed with.

    It is empty for a hash without a key, and `NO_KEY_ID` where there is no user.
    """
    query = select(*stream_records.c["output_id", "key", "user_hash"]).order_by("output_id")
    rows = plain_rows(tx, query.where(_records_between(run_id, first, last)))
    intact = [row for row in rows if not is_erased_id(row[1])]
    # A keyed hash is its key's id of 8 characters, a colon and the digest.
    key_ids = [user.rpartition(":")[0] if user else NO_KEY_ID for _, _, user in intact]
    return [_first_column(intact), np.array(key_ids, "S8")]


def _read_reactions(tx: Transaction, run_id: int, first: int, last: int) -> Arrays:
    """Each `Reaction` to a record. Those to one record are in the order in which they came."""
    reaction = case(
        (feedback.c.kind == "click", Reaction.CLICK.value),
        (feedback.c.kind == "report", Reaction.REPORT.value),
        (feedback.c.value == UP, Reaction.THUMB_UP.value),
        else_=Reaction.THUMB_DOWN.value,
    )
    is_its_record = and_(feedback.c.run_id == run_id, feedback.c.key == stream_records.c.key)
    rows = plain_rows(
        tx,
        select(stream_records.c.output_id, reaction)
        .join_from(stream_records, feedback, is_its_record)
        .where(_records_between(run_id, first, last))
        .order_by(stream_records.c.output_id, feedback.c.id),
    )
    return [_first_column(rows), np.array([reaction for _, reaction in rows], np.int8)]


def _read_questions(tx: Transaction, run_id: int, first: int, last: int) -> Arrays:
    """For each output that has a question, a hash that is equal where one user repeats it.

    The run need not be a stream. Without a user, nothing counts as repeated.
    """
    rows = plain_rows(
        tx,
        select(outputs.c.id, stream_records.c.user_hash, cases.c.question)
        .select_from(outputs.join(cases).outerjoin(stream_records))
        .where(outputs.c.run_id == run_id, outputs.c.id.between(first, last))
        .where(cases.c.question != "")
        .order_by(outputs.c.id),
    )
    hashes = [
        _hash(f"{user} {plain_question(question)}") if user else output_id
        for output_id, user, question in rows
    ]
    return [_first_column(rows), np.array(hashes, np.int64)]


def _read_cases(tx: Transaction, run_id: int, first: int, last: int) -> Arrays:
    """The id of each output's stored case."""
    query = select(outputs.c.id, outputs.c.case_id).filter_by(run_id=run_id)
    ids, case_ids = integer_columns(tx, query.where(outputs.c.id.between(first, last)))
    order = np.argsort(ids)
    return [ids[order], case_ids[order]]


def load_cases(tx: Transaction, run: RunInfo) -> Arrays:
    """The sorted ids of a run's outputs, and those of their stored cases. It is no stream."""
    return storage.load(tx, run.id, CASES, storage.all_numbers(tx, run.id))


def _first_column(rows: Iterable[Any]) -> Ids:
    return np.array([row[0] for row in rows], np.int64)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


CASES = Part("cases", _read_cases)
TIMES = Part("times", _read_times)
USERS_AND_FAILURES = Part("users and failures", _read_users_and_failures)
KEY_IDS = Part("key ids", _read_key_ids)
REACTIONS = Part("reactions", _read_reactions)
QUESTIONS = Part("questions", _read_questions)
OF_RECORDS = (TIMES, USERS_AND_FAILURES, KEY_IDS, REACTIONS, QUESTIONS)
