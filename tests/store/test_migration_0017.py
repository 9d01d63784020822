"""Migration 0017 makes SQLite's tables of queues again, without giving out an old id."""

import pytest
from sqlalchemy import text

from ragjury._core.workspace import open_workspace
from ragjury._store.database import Database, _parse
from ragjury._store.migrate import upgrade

ADD_QUEUE = text(
    "INSERT INTO queues (name, rubric_id, mode, settings, created_at) "
    "VALUES (:name, 1, :mode, '{}', '2026-01-01') RETURNING id"
)


@pytest.mark.unmigrated
def test_a_deleted_queues_id_is_not_used_again(database):
    old = Database(_parse(database))
    with old.write() as tx:
        upgrade(tx, "the test's database", "0016")
        tx.execute(text("INSERT INTO rubrics VALUES (1, 'r', 1, '{}', '2026-01-01')"))
        for name in ("kept", "deleted"):
            tx.scalar(ADD_QUEUE, {"name": name, "mode": "answers"})
        tx.execute(text("DELETE FROM queues WHERE name = 'deleted'"))
    old.engine.dispose()
    with open_workspace().write() as tx:
        assert tx.scalar(ADD_QUEUE, {"name": "new", "mode": "cases"}) == 3
