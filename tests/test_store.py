import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, inspect, select, text
from sqlalchemy.exc import IntegrityError

import ragjury
from ragjury import InputError, ServiceError
from ragjury._core import scoring, verdicts
from ragjury._core.workspace import open_workspace
from ragjury._store import migrate, schema
from ragjury._store.database import Database, _parse
from tests.support.postgres import PASSWORD, free_port
from tests.support.samples import GOLDEN, OUTPUTS


def row_counts(workspace):
    with workspace.db.read() as tx:
        return {
            name: tx.scalar(select(func.count()).select_from(table))
            for name, table in schema.metadata.tables.items()
        }


def test_the_migrations_build_the_schema(workspace):
    with workspace.db.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), schema.metadata) == []


def test_an_import_is_all_or_nothing(workspace, monkeypatch):
    def fail(*arguments):
        raise MemoryError

    monkeypatch.setattr(scoring.Scoring, "plan", fail)  # the last step of the import
    with pytest.raises(MemoryError):
        ragjury.evaluate(OUTPUTS, GOLDEN)
    assert not any(row_counts(workspace).values())


def test_chunks_and_cases_are_stored_once(workspace):
    with ThreadPoolExecutor() as pool:
        names = set(pool.map(lambda _: ragjury.evaluate(OUTPUTS, GOLDEN).name, range(3)))
    counts = row_counts(workspace)
    assert names == {"run", "run-2", "run-3"}
    assert (counts["chunks"], counts["cases"], counts["outputs"]) == (3, 4, 12)


def test_deleting_a_run_takes_its_rows_and_leaves_the_others(workspace, cli):
    kept = ragjury.evaluate(OUTPUTS, GOLDEN)
    before = row_counts(workspace), kept.to_dict("level")
    cli("delete", ragjury.evaluate(OUTPUTS, GOLDEN).name)
    assert (row_counts(workspace), kept.to_dict("level")) == before


def test_a_database_from_a_newer_release_is_refused(workspace, cli):
    with workspace.db.write() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert "newer release" in cli("runs", status=2).stderr


def test_another_applications_tables_are_left_alone(database):
    theirs = Database(_parse(database))
    with theirs.write() as tx:
        tx.execute(text("CREATE TABLE chunks (body text)"))
    theirs.engine.dispose()
    with pytest.raises(InputError, match="already has tables named 'chunks'"):
        open_workspace()


def test_several_processes_can_create_the_database_at_once(database):
    processes = [subprocess.Popen([sys.executable, "-m", "ragjury", "runs"]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]


def test_the_database_refuses_nan(workspace):
    ragjury.evaluate(OUTPUTS, GOLDEN)
    with pytest.raises(IntegrityError), workspace.db.write() as tx:
        tx.execute(schema.scores.update().filter_by(status="ok").values(value=float("nan")))


def test_both_spellings_of_a_postgres_url_work(postgres):
    url = postgres.new_database()
    ragjury.evaluate(OUTPUTS, GOLDEN, database=url)
    assert len(ragjury.load_run("run", database=url.replace("postgresql:", "postgres:"))) == 4


def test_failures_name_the_cause_and_never_the_password(postgres, cli, monkeypatch):
    url = postgres.url("postgres")
    for broken, status, cause in [
        (url.replace("tester", "nobody"), 3, "password authentication failed"),
        (postgres.url("absent"), 3, "does not exist"),
        (url.replace(str(postgres.port), str(free_port())), 3, "refused"),
        (url.replace(PASSWORD, f"p@{PASSWORD}?x"), 2, "must look like"),
        (f"{url}?port=abc", 2, "must look like"),
        (url.replace("postgresql", "mysql"), 2, "must look like"),
        (url.replace(PASSWORD, f"p@{PASSWORD}"), 2, "must look like"),
    ]:
        monkeypatch.setenv("RAGJURY_DATABASE_URL", broken)
        message = cli("runs", status=status).output
        assert cause in message
        assert PASSWORD not in message


def test_a_file_that_is_no_database(write):
    with pytest.raises(ServiceError, match="not a database"):
        open_workspace(write("notes.db", "just some notes, long enough to have a header" * 9))


@pytest.mark.parametrize("revision", migrate.revisions()[:-1])
def test_what_an_earlier_revision_stored_opens_whole(database, tmp_path, revision):
    def contents(workspace):
        run = ragjury.Run(workspace, "run")
        return run.to_dict("level"), run.scores().to_json(), run.cases().to_json()

    today = open_workspace(tmp_path / "today.db")
    ragjury.evaluate(OUTPUTS, GOLDEN, database=today.db.label)
    verdicts.rate(today, today.run("run"), "a", 4, "Good")

    earlier = Database(_parse(database))
    with earlier.write() as tx, today.read() as source:
        migrate.upgrade(tx, "the test's database", revision)
        found = inspect(tx)
        for table in schema.metadata.sorted_tables:
            if found.has_table(table.name):
                columns = [table.c[column["name"]] for column in found.get_columns(table.name)]
                if rows := source.execute(select(*columns)).mappings().all():
                    tx.execute(table.insert(), rows)
    earlier.engine.dispose()
    assert contents(open_workspace()) == contents(today)
