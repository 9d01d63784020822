"""What comes out of a database is read or refused: a plan's conditions, and a damaged backup."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ragjury
from ragjury._diagnostics.rag.filters import _AND, _split
from tests.support.fuzzing import fuzzed, read_or_refused

pytestmark = pytest.mark.slow
QUOTED = st.lists(st.sampled_from(["a", " AND ", "(", ")", "''", '"']), max_size=4).map(
    lambda pieces: f"(topic = '{''.join(pieces)}'::text)"
)
CONDITIONS = QUOTED | st.lists(QUOTED, min_size=2, max_size=2).map(
    lambda inner: f"(({' AND '.join(inner)}) OR flag)"
)


@fuzzed(st.lists(CONDITIONS, min_size=2, max_size=3))
def test_a_plans_filter_is_split_only_between_its_conditions(conditions):
    assert _split(f"({' AND '.join(conditions)})", _AND) == conditions


@pytest.fixture
def backup():
    ragjury.evaluate([{"question": "Why?", "answer": "So.", "topic": "a"}], metrics=["error_rate"])
    ragjury.backup("backup.db")
    return Path("backup.db")


COLUMNS = [
    ("alembic_version", "version_num"),
    ("runs", "columns"),
    ("runs", "created_at"),
    ("runs", "version_id"),
    ("outputs", "fields"),
    ("outputs", "answer"),
    ("cases", "fields"),
    ("slices", "cases"),
    ("run_metrics", "declaration"),
]


# A restore takes far longer than a parse.
@settings(max_examples=settings().max_examples // 60)
@given(st.sampled_from(COLUMNS), st.sampled_from([b"{", b"\xff", b"", b"77"]))
@example(("runs", "created_at"), b"77")
@example(("runs", "version_id"), b"77")
def test_a_backup_with_a_damaged_value(backup, place, text):
    table, column = place
    damaged = shutil.copy(backup, "damaged.db")
    with closing(sqlite3.connect(damaged)) as connection, connection:
        connection.execute(f'UPDATE {table} SET "{column}" = CAST(? AS TEXT)', [text])
    destination = f"{uuid4()}.db"
    read_or_refused(ragjury.restore, damaged, database=destination, refusal=ragjury.RagJuryError)
