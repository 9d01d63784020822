"""Migration 0014 finds the version that each change of a draft was made on."""

import pytest
from sqlalchemy import insert, select

from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import DatasetDraft
from ragjury._store import datasets, schema
from ragjury._store.database import Database, _parse
from ragjury._store.migrate import upgrade


def publish(tx, reference):
    cases = [{"id": key, "question": f"{key}?", "reference": [reference]} for key in "ab"]
    datasets.add_version(tx, "gold", cases, datasets.store_cases(tx, cases), "", None)


def remove(tx, key):
    dataset_id = tx.scalar(select(schema.datasets.c.id))
    change = {"dataset_id": dataset_id, "key": key, "action": "removed", "author": "One"}
    tx.execute(insert(schema.dataset_changes).values(change))


@pytest.mark.unmigrated
def test_an_old_draft_still_conflicts_with_a_later_import_only(database):
    old = Database(_parse(database))
    with old.write() as tx:
        upgrade(tx, "the test's database", "0013")
        publish(tx, "first")
        remove(tx, "a")
        publish(tx, "second")
        remove(tx, "b")
    old.engine.dispose()

    with pytest.raises(InputError, match="A newer version changed 'a' after"):
        DatasetDraft(open_workspace(), "gold").publish()
