"""Migration 0011 finds the budget that a stream has spent in its stored error message."""

from dataclasses import asdict

import pytest
from sqlalchemy import insert, update

from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring import list_streams
from ragjury._records.stream import StreamSettings
from ragjury._store import datasets, new_runs, schema
from ragjury._store.database import Database, _parse
from ragjury._store.migrate import upgrade

SPENT = (
    "The judge has used up the stream's budget of {}. "
    "`ragjury stream set NAME --budget USD` raises it."
)
# Each stream's own budget, its stored message, and the budget that it has spent.
OLD_STREAMS = [
    (0.123456, SPENT.format("$0.12"), 0.123456),
    (0.0, SPENT.format("$0.00"), 0.0),
    (None, SPENT.format("$1,200.50"), 1200.5),
    (5.0, "The judge rejected the key.", None),
    (5.0, "", None),
]


@pytest.mark.unmigrated
def test_a_spent_budget_becomes_a_number(database):
    old = Database(_parse(database))
    with old.write() as tx:
        upgrade(tx, "the test's database", "0010")
        version_id = datasets.add_version(tx, "streams", [], [], "", None)
        for number, (budget, problem, _) in enumerate(OLD_STREAMS):
            run_id = new_runs.stage(tx, f"stream {number}", version_id)
            tx.execute(update(schema.runs).filter_by(id=run_id).values(staged_at=None))
            settings = asdict(StreamSettings(budget=budget))
            row = {"run_id": run_id, "settings": settings, "problem": problem}
            tx.execute(insert(schema.streams).values(row))
    old.engine.dispose()

    converted = [(stream.problem, stream.spent_budget) for stream in list_streams(open_workspace())]
    assert converted == [(problem, spent) for _, problem, spent in OLD_STREAMS]
