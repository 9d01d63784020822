"""The store as a whole: its schema, migrations, imports and connection failures."""

import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import Column, MetaData, Table, func, inspect, select, text
from sqlalchemy.exc import IntegrityError

import ragjury
from ragjury import InputError, ServiceError
from ragjury._api.run import run_of
from ragjury._core.short_writes import ShortWrites
from ragjury._core.workspace import open_workspace
from ragjury._features.review import rate_answer
from ragjury._features.runs import staging
from ragjury._features.scoring.local_runner import pack_older_metrics
from ragjury._features.scoring.runner import ScoringRunner
from ragjury._store import columns, migrate, schema, scores
from ragjury._store.database import Database, LockName, _parse, advisory_lock
from tests.store.sqlite_schema import schema_after
from tests.support.filling import fill_every_table
from tests.support.postgres import PASSWORD, free_port
from tests.support.processes import ForkedProcess, ragjury_command
from tests.support.samples import GOLDEN, OUTPUTS


def row_counts(workspace):
    with workspace.db.read() as tx:
        return {
            name: tx.scalar(select(func.count()).select_from(table))
            for name, table in schema.metadata.tables.items()
        }


@pytest.mark.unmigrated
def test_the_migrations_build_the_schema(workspace):
    with workspace.db.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), schema.metadata) == []


def test_an_import_is_all_or_nothing(workspace, monkeypatch):
    def fail(*arguments):
        raise MemoryError

    monkeypatch.setattr(ScoringRunner, "record_plan", fail)  # This is the import's last step.
    with pytest.raises(MemoryError):
        ragjury.evaluate(OUTPUTS, GOLDEN)
    assert not any(row_counts(workspace).values())


@pytest.mark.slow
def test_a_large_import_shows_only_whole_and_leaves_no_run_behind(workspace, monkeypatch):
    def after_each_commit(action):
        def commit_and_act(writes):
            was_open = writes._tx is not None
            commit(writes)
            if was_open:
                action()

        monkeypatch.setattr(ShortWrites, "commit", commit_and_act)

    commit = ShortWrites.commit

    def between_batches():
        rate_answer(workspace, workspace.run("first"), "a", 4)  # The import holds no lock now.
        seen.append([run.name for run in workspace.runs()])

    seen = []
    whole = ragjury.evaluate(OUTPUTS, GOLDEN, name="first").summary("level")
    monkeypatch.setattr(staging, "BATCH_SIZE", 1)
    after_each_commit(between_batches)
    assert ragjury.evaluate(OUTPUTS, GOLDEN).summary("level").equals(whole)
    assert seen == [["first"]] * 4

    after_each_commit(sys.exit)
    with pytest.raises(SystemExit):
        ragjury.evaluate(OUTPUTS, GOLDEN)
    assert row_counts(workspace)["outputs"] == 8
    with monkeypatch.context() as killed:
        killed.setattr(staging.new_runs, "unstage", lambda *_: None)
        with pytest.raises(SystemExit):
            ragjury.evaluate(OUTPUTS, GOLDEN)
    assert (len(workspace.runs()), row_counts(workspace)["outputs"]) == (2, 9)
    monkeypatch.setattr(staging, "ABANDONED_AFTER", timedelta(0))
    ragjury.evaluate([{"id": "z", "answer": "So."}])
    assert (len(workspace.runs()), row_counts(workspace)["outputs"]) == (3, 9)


# The readers refuse a number of 1e100 or more.
READABLE_NUMBERS = st.floats(-1e100, 1e100, exclude_min=True, exclude_max=True)


@given(st.lists(READABLE_NUMBERS | st.none(), min_size=1, max_size=6))
@settings(max_examples=15)
def test_packed_scores_are_the_stored_ones(values):
    rows = [{"id": n, "scores": {"x": value, "y": 1}} for n, value in enumerate(values)]
    workspace = open_workspace()
    run = workspace.run(ragjury.evaluate(rows).name)
    with workspace.read() as tx:
        for metric in scores.list_metrics(tx, run.id):
            packed = columns.load(tx, run, metric)
            plain = columns.load(tx, run, replace(metric, aggregate=None))
            np.testing.assert_equal(tuple(packed), tuple(plain))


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


@pytest.mark.unmigrated
def test_another_applications_tables_are_left_alone(database):
    theirs = Database(_parse(database))
    with theirs.write() as tx:
        tx.execute(text("CREATE TABLE chunks (body text)"))
    theirs.engine.dispose()
    with pytest.raises(InputError, match="already has tables named 'chunks'"):
        open_workspace()


@pytest.mark.slow
@pytest.mark.unmigrated
def test_several_processes_can_create_the_database_at_once(database):
    processes = [ForkedProcess(ragjury_command("runs")) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]


def test_the_database_refuses_nan(workspace):
    ragjury.evaluate(OUTPUTS, GOLDEN)
    with pytest.raises(IntegrityError), workspace.db.write() as tx:
        tx.execute(schema.scores.update().filter_by(status="ok").values(value=float("nan")))


def test_both_spellings_of_a_postgres_url_work(postgres):
    url = postgres.new_database()
    ragjury.evaluate(OUTPUTS, GOLDEN, database=url)
    assert len(ragjury.load_run("run", database=url.replace("postgresql:", "postgres:"))) == 4


def test_advisory_locks_keep_the_keys_of_earlier_releases(postgres):
    with open_workspace(postgres.new_database()).write() as tx:
        for name in LockName:
            advisory_lock(tx, name, 7 if name is LockName.QUEUE else None)
        held = text(
            "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
        )
        keys = set(tx.scalars(held))
    subjects = ["imports", "measures", "migrations", "people", "queue 7", "queues", "rubrics"]
    subjects += ["judges", "corpora", "themes", "blends", "database setups", "replies"]
    subjects += ["queue items", "queue reviewers"]
    assert keys == {zlib.crc32(f"ragjury {subject}".encode()) for subject in subjects}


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


@pytest.fixture(scope="module")
def full_store(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("full")):
        return fill_every_table().db.display_name


def copy_to_revision(today, database, revision):
    """Fill a database of an earlier revision from a workspace. Returns the rows, by query."""
    earlier = Database(_parse(database))
    kept = {}
    with earlier.write() as tx, today.read() as source:
        migrate.upgrade(tx, "the test's database", revision)
        inspector = inspect(tx)
        for table in schema.metadata.sorted_tables:
            # The filling has no queue of golden cases, which most earlier revisions would refuse.
            if inspector.has_table(table.name) and table is not schema.queued_cases:
                old_columns = [
                    table.c[column["name"]] for column in inspector.get_columns(table.name)
                ]
                query = select(*old_columns).order_by(*table.primary_key)
                kept[query] = source.execute(query).all()
                old_table = Table(
                    table.name, MetaData(), *(Column(c.name, c.type) for c in old_columns)
                )
                if kept[query]:
                    tx.execute(old_table.insert(), [row._asdict() for row in kept[query]])
    earlier.engine.dispose()
    return kept


@pytest.mark.slow
@pytest.mark.parametrize("revision", migrate.revisions()[:-1])
@pytest.mark.unmigrated
def test_what_an_earlier_revision_stored_opens_whole(database, full_store, revision):
    def shown(workspace):
        run = run_of(workspace, workspace.run("run"))
        return run.summary().to_json(), run.summary("level").to_json(), run.cases().to_json()

    today = open_workspace(full_store)
    kept = copy_to_revision(today, database, revision)
    with (upgraded := open_workspace()).read() as tx:
        for query, rows in kept.items():
            assert sorted(map(repr, tx.execute(query))) == sorted(map(repr, rows)) != []
    assert shown(upgraded) == shown(today)
    pack_older_metrics(upgraded, upgraded.run("run"))
    assert row_counts(upgraded)["packed_scores"] > 0
    assert shown(upgraded) == shown(today)


@pytest.mark.slow
@pytest.mark.unmigrated
def test_repeats_and_turns_that_were_stored_as_cases_get_honest_intervals(database):
    rows = [
        {"question": f"Q{n % 6}?", "reference": "yes", "answer": "yes" if n % 2 else "no"}
        for n in range(30)
    ]
    rows.append({"question": "Q0?", "reference": "another", "answer": "no"})
    turns = [row | {"id": f"t{n}", "conversation_id": f"c{n % 6}"} for n, row in enumerate(rows)]
    today = ragjury.Project("today.db")
    right = {
        name: today.evaluate(source, name=name, metrics="exact_match").to_dict()
        for name, source in (("asked", rows), ("talked", turns))
    }
    with open_workspace("today.db").write() as tx:
        tx.execute(schema.aggregates.update().values(value=0.48, low=0.3, high=0.6))
    copy_to_revision(open_workspace("today.db"), database, "0018")

    assert [shown["metrics"]["exact_match"]["units"] for shown in right.values()] == [7, 6]
    for name, shown in right.items():
        assert ragjury.load_run(name).to_dict() == shown


@pytest.mark.slow
@pytest.mark.unmigrated
def test_repeats_that_a_tag_numbered_pair_with_those_of_a_new_run(database):
    rows = [
        {"id": f"t{n}-{attempt}", "repeat": attempt, "steps": 3, "question": f"Q{n}?"}
        | {"reference": "yes", "answer": "yes" if n % 2 else "no"}
        for n in range(6)
        for attempt in range(5)
    ]
    ragjury.Project("today.db").evaluate(rows, name="old", columns={"repeat": "tag"})
    ragjury.Project("today.db").evaluate(rows, name="new")
    with open_workspace("today.db").write() as tx:
        columns = tx.scalar(select(schema.runs.c.columns).filter_by(name="old"))
        columns.remove("tags.steps")
        tx.execute(schema.runs.update().filter_by(name="old").values(columns=columns))
    copy_to_revision(open_workspace("today.db"), database, "0018")

    assert ragjury.load_run("old").metrics["exact_match"].units == 6
    assert "tags.steps" in open_workspace().run("old").columns
    assert "over 6 paired cases" in ragjury.gate("new", baseline="old")["checks"][-1]["detail"]


@pytest.mark.slow
def test_a_new_sqlite_store_is_what_the_migrations_make():
    script = migrate.SQLITE_SCHEMA.read_text("utf-8")
    revision = script.removesuffix("')" + migrate.STATEMENT_END)[-4:]
    assert script == schema_after(revision)
