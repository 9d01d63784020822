"""Moving a whole workspace through a backup."""

import sqlite3
from pathlib import Path

import pytest
from sqlalchemy import select

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.review import rate_answer
from ragjury._features.runs import delete_run
from ragjury._store import migrate, schema
from ragjury._store.database import Database, _parse
from ragjury._store.upkeep import copying
from tests.support.filling import fill_every_table
from tests.support.judged import CASE
from tests.support.samples import GOLDEN, HOSTILE, OUTPUTS

# A restore must also create the tables.
pytestmark = pytest.mark.unmigrated


def contents(address):
    with open_workspace(address).read() as tx:
        return {
            table.name: sorted(map(repr, tx.execute(select(table))))
            for table in schema.metadata.sorted_tables
        }


def test_a_workspace_goes_from_sqlite_to_postgres_and_back_whole(postgres, judge, cli, monkeypatch):
    full = fill_every_table()
    source = full.db.display_name
    ragjury.Project(source).datasets.check(full.run("run").dataset)
    odd = CASE | {"answer": f"{HOSTILE}\t\r\n😀", "latency_ms": 0.1 + 0.2}
    ragjury.evaluate([odd], name="odd", metrics="all", database=source)
    rate_answer(full, full.run("odd"), "paris", 2, HOSTILE)
    deleted = full.run(ragjury.evaluate([CASE], database=source).name)
    delete_run(full, full.run(deleted.name))
    before = contents(source)
    assert all(before.values()), [name for name, rows in before.items() if not rows]

    ragjury.backup("first.db", database=source)
    monkeypatch.setenv("RAGJURY_DATABASE_URL", url := postgres.new_database())
    assert cli("restore", "first.db", "--json")["rows"]["runs"] == len(full.runs())
    assert contents(url) == before
    cli("backup", "second")
    ragjury.restore("second", database="again.db")
    assert contents("again.db") == before
    assert sorted(path.name for path in Path().glob("[fs.][!u]*")) == ["first.db", "second"]

    # Work continues, and a deleted run's id is not given out again.
    for address in (url, "again.db"):
        restored = open_workspace(address)
        assert (
            restored.run(ragjury.evaluate(OUTPUTS, GOLDEN, database=address).name).id > deleted.id
        )
        rate_answer(restored, restored.run("run"), "a", 4)


def test_nothing_is_replaced_and_a_bad_file_restores_nothing(database, cli, write):
    ragjury.evaluate(OUTPUTS, GOLDEN, database="source.db")
    ragjury.backup("good", database="source.db")
    whole = Path("good").read_bytes()
    write("half", whole[: len(whole) // 2])
    with sqlite3.connect(write("newer", whole)) as newer:
        newer.execute("UPDATE alembic_version SET version_num = '9999'")
    for arguments, expected in [
        (("backup", "good"), "exists already"),
        (("backup", "absent/b"), "Cannot write"),
        (("restore", "absent"), "no file"),
        (("restore", "half"), "not a complete RagJury backup"),
        (("restore", write("empty", "")), "not a complete RagJury backup"),
        (("restore", write("notes", "Some notes. " * 50)), "not a complete RagJury backup"),
        (("restore", "newer"), "newer was written by a newer release"),
    ]:
        assert expected in cli(*arguments, status=2).stderr
    ragjury.diagnose()
    cli("restore", "good")
    assert len(contents(None)["diagnoses"]) == 1
    assert "not empty" in cli("restore", "good", status=2).stderr
    assert Path("good").read_bytes() == whole


def test_a_copy_that_differs_is_not_kept(database, monkeypatch):
    ragjury.evaluate(OUTPUTS, GOLDEN, database="source.db")
    ragjury.backup("b", database="source.db")
    convert_row = copying._with_times_as_text

    def corrupt_row(row, tx):
        return tuple("Mars" if value == "Saturn" else value for value in convert_row(row, tx))

    monkeypatch.setattr(copying, "_with_times_as_text", corrupt_row)
    with pytest.raises(ragjury.ServiceError, match="outputs differs"):
        ragjury.restore("b")
    assert not any(contents(None).values())


def test_a_backup_of_an_earlier_format_is_brought_up_to_date_but_not_changed(database):
    earlier = Database(_parse("old.db"))
    with earlier.write() as tx:
        migrate.upgrade(tx, "old.db", "0001")
        tx.execute(schema.datasets.insert().values(name="kept"))
    earlier.engine.dispose()
    before = Path("old.db").read_bytes()
    assert ragjury.restore("old.db")["datasets"] == 1
    assert Path("old.db").read_bytes() == before
