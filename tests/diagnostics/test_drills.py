"""The drills, on real servers with the real pg_dump."""

import shutil
import subprocess
import threading
import time
from datetime import timedelta
from pathlib import Path

import pytest

from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.db_health.diagnose import diagnosis_history, find_database
from ragjury._features.db_health.jobs import submit_drill
from ragjury._store import schema
from ragjury._worker.loop import work_once
from tests.support.database_under_test import PAPERS_CHECKS, named, only_check
from tests.support.postgres import PASSWORD
from tests.support.processes import ForkedProcess, ragjury_command


@pytest.fixture(autouse=True)
def nothing_is_left_behind(user_db):
    yield
    assert user_db.scratch_objects() == []


def test_inserts_and_upserts_write_every_row_and_touch_nothing_real(user_db):
    user_db.papers(30)
    user_db.sql(
        """ALTER TABLE papers ADD COLUMN "Year" int GENERATED ALWAYS AS (extract(year FROM publish_date)) STORED,
               ADD COLUMN n int GENERATED ALWAYS AS IDENTITY, ADD COLUMN tags text[] DEFAULT '{a,"b c"}',
               ADD CHECK (paper_id <> 3) NOT VALID;
           TRUNCATE glossary"""
    )
    state = "SELECT count(*), nextval('papers_paper_id_seq'), nextval('papers_n_seq') FROM papers"
    ((rows, key, number),) = user_db.sql(state)
    diagnosis = user_db.diagnose(PAPERS_CHECKS, drills="writes")
    checks = named(diagnosis, "insert_latency") + named(diagnosis, "upsert_latency")
    assert len(checks) == 4
    assert all(0 < check.p50 <= check.value and check.rows_a_second > 0 for check in checks)
    assert all(int(check.detail.split()[1]) >= 200 for check in checks)
    assert ["made-up" in c.detail for c in checks] == [
        c.subject.endswith("glossary") for c in checks
    ]
    assert user_db.sql(state) == [(rows, key + 1, number + 1)]


def test_a_table_with_no_key_has_no_upsert_and_a_slow_one_fails(user_db):
    user_db.sql(
        "CREATE FUNCTION slow(int) RETURNS bool LANGUAGE sql AS 'SELECT pg_sleep(0.002) IS NOT NULL';"
        "CREATE TABLE t (a int CHECK (slow(a))); INSERT INTO t VALUES (1)"
    )
    diagnosis = user_db.diagnose("targets.insert_p95_ms = 1", drills="writes")
    assert only_check(diagnosis, "insert_latency").status == "fail"
    assert only_check(diagnosis, "upsert_latency").status == "unavailable"


def test_a_backup_is_compared_at_one_snapshot_while_the_source_takes_writes(user_db, wrap):
    user_db.papers(2000)
    user_db.sql(
        f"""CREATE TABLE "Odd one" (t float8, b bytea, i interval); CREATE TABLE heir () INHERITS ("Odd one");
            INSERT INTO heir VALUES (0.1 + 0.2, 'x', '1 day'); CREATE TABLE bare ();
            ALTER DATABASE {user_db.name} SET timezone = 'Asia/Seoul';
            ALTER DATABASE {user_db.name} SET datestyle = 'German'"""
    )
    wrap("pg_dump", 'echo "$@" > arguments; $REAL "$@"')
    writer, stop, written = user_db.connect(), threading.Event(), []

    def write():
        while not stop.wait(0.005):
            writer.cursor().execute("INSERT INTO papers (title) VALUES ('x')")
            written.append(writer.commit())

    (thread := threading.Thread(target=write)).start()
    try:
        diagnosis = user_db.diagnose(drills="backup")
    finally:
        stop.set()
        thread.join()
    assert only_check(diagnosis, "backup_restore").status == "pass", only_check(
        diagnosis, "backup_restore"
    )
    assert len(written) > 10
    assert "--snapshot" in Path("arguments").read_text()
    assert PASSWORD not in Path("arguments").read_text()


@pytest.mark.parametrize(
    ("program", "script", "said"),
    [
        # `pg_restore -l` would accept this half of a dump.
        ("pg_dump", '$REAL "$@"; f=/dev/fd/3; exec 3>&1; truncate -s $(($(stat -L -c %s $f) / 2)) $f', "pg_restore ended"),
        ("pg_restore", '$REAL "$@"; exit 1', "status 1"),
        # The row counts still match after this.
        ("pg_restore", '$REAL "$@"; ${REAL%/*}/psql "$2" -c "UPDATE papers SET url = 1 WHERE paper_id = 7"', "1 table differ"),
        ("pg_dump", '$REAL "$@" --exclude-table=glossary*', "1 table differ"),
    ],
)  # fmt: skip
def test_a_restore_that_is_not_whole_fails(user_db, wrap, program, script, said):
    user_db.papers(5000)
    wrap(program, script)
    check = only_check(user_db.diagnose(drills="backup"), "backup_restore")
    assert check.status == "fail"
    assert said in check.detail


def test_the_success_rate_is_kept_and_an_old_drill_warns(user_db, wrap):
    wrap("pg_restore", "exit 1")
    user_db.diagnose(drills="backup")
    assert only_check(user_db.diagnose(), "backup_success_rate").status == "fail"
    wrap("pg_restore", '$REAL "$@"')
    diagnosis = user_db.diagnose(drills="backup")
    rate = only_check(diagnosis, "backup_success_rate")
    assert (rate.status, rate.value, only_check(diagnosis, "backup_drill_age").status) == (
        "pass",
        0.5,
        "pass",
    )
    with open_workspace().write() as tx:
        tx.execute(schema.diagnoses.update().values(created_at=schema.now() - timedelta(days=8)))
    assert only_check(user_db.diagnose(), "backup_drill_age").status == "warn"


def test_an_older_pg_dump_is_no_failed_backup(user_db, wrap, monkeypatch):
    monkeypatch.setenv("SAYS", "its own version")
    wrap("pg_dump", "echo 'pg_dump (PostgreSQL) 11.2'")
    diagnosis = user_db.diagnose(drills="backup")
    assert "only version 11" in only_check(diagnosis, "backup_restore").detail
    assert not named(diagnosis, "backup_success_rate")


def test_drills_name_the_grants_that_they_lack(user_db):
    user_db.papers(10)
    url = user_db.role("GRANT pg_read_all_data TO {}")
    diagnosis = user_db.diagnose(url=url, drills=["writes", "backup"])
    fixes = {
        check.fix
        for check in named(diagnosis, "insert_latency") + named(diagnosis, "backup_restore")
    }
    assert len(fixes) == 2
    user_db.sql("".join(fixes))
    diagnosis = user_db.diagnose(url=url, drills=["writes", "backup"])
    assert all(c.value for c in named(diagnosis, "insert_latency"))
    assert only_check(diagnosis, "backup_restore").status == "pass"


@pytest.mark.parametrize(
    ("ddl", "share"),
    [
        ("ALTER TABLE papers RENAME COLUMN title TO heading", 0.5),
        ("BEGIN;\nALTER TABLE papers ADD COLUMN x text DEFAULT ';';\nCOMMIT;\n-- Why\nCREATE INDEX CONCURRENTLY ON papers (x); VACUUM;", 1),
        ("CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$\nBEGIN\nDROP TABLE glossary; END; $$; SELECT f()", 0.75),
        ("BEGIN; CREATE INDEX CONCURRENTLY ON papers (url); COMMIT", None),
        ("SELECT set_config('search_path', '', false); CREATE TABLE public.z ()", 1),
        # Only the data shows that this cannot be done.
        ("CREATE UNIQUE INDEX ON papers (publish_date)", None),
        ("CREATE ROLE leftover; COMMIT; ALTER DATABASE {} CONNECTION LIMIT 5", 1),
        ("ALTER TABLE glossary ADD n int UNIQUE DEFERRABLE INITIALLY DEFERRED; BEGIN; UPDATE glossary SET n = 1; UPDATE glossary SET n = term_id; COMMIT", 1),
        ("ALTER TABLE glossary ADD n int UNIQUE DEFERRABLE INITIALLY DEFERRED; BEGIN; UPDATE glossary SET n = 1; COMMIT", None),
    ],
)  # fmt: skip
def test_a_migration_is_rehearsed_on_a_copy(user_db, ddl, share):
    user_db.papers(4000)
    check = only_check(
        user_db.diagnose(PAPERS_CHECKS, migration=ddl.replace("{}", user_db.name)), "migration"
    )
    assert (check.value, check.status) == (share, "pass" if share == 1 else "fail"), check.detail
    assert user_db.sql(
        "SELECT count(title), to_regrole('leftover'), (SELECT max(datconnlimit) FROM pg_database) FROM papers"
    ) == [(4000, None, -1)]


def test_what_one_transaction_cannot_hold_is_not_rehearsed(user_db):
    user_db.papers(10)
    diagnosis = user_db.diagnose(PAPERS_CHECKS, migration=f"DROP DATABASE {user_db.name}")
    assert only_check(diagnosis, "migration").status == "unavailable"
    assert diagnosis.verdict.startswith("A drill could not run")


def test_restoring_pgvector_needs_a_superuser(vector_db, monkeypatch):
    monkeypatch.setenv("RAGJURY_POSTGRES_BIN", str(vector_db.server.programs))
    vector_db.sql("CREATE EXTENSION vector; CREATE TABLE t AS SELECT '[1,2]'::vector")
    url = vector_db.role("GRANT pg_read_all_data TO {}; ALTER ROLE {} CREATEDB")
    assert (
        "superuser"
        in only_check(vector_db.diagnose(url=url, drills="backup"), "backup_restore").detail
    )
    assert only_check(vector_db.diagnose(drills="backup"), "backup_restore").status == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_scratch_objects_go_even_if_the_drill_is_stopped(user_db, wrap, how):
    wrap("pg_dump", "echo $$ > started; exec sleep 100")
    command = ragjury_command("diagnose", user_db.url, "--drill=backup")
    with ForkedProcess(command) as process:
        while not (Path("started").exists() and Path("started").read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        # Another drill leaves a live one's database alone.
        wrap("pg_dump", '$REAL "$@"')
        user_db.diagnose(drills="backup")
        assert len(user_db.scratch_objects()) == 1
        getattr(process, how)()
    if how == "kill":
        subprocess.run([shutil.which("bash"), "-c", "kill $(cat started)"], check=True)
        assert user_db.scratch_objects()
        user_db.diagnose(drills="backup")


def test_only_admins_queue_drills_and_neither_url_nor_sql_stays_in_the_job(user_db, write):
    user_db.papers(10)
    write("ragjury.toml", f"[databases.papers]\nurl = '{user_db.url}'\nchecks = '{PAPERS_CHECKS}'")
    admin = open_workspace()
    target = find_database(admin)
    with pytest.raises(InputError, match="needs the role admin"):
        submit_drill(admin.acting_as("viewer"), target, ["backup"], None)
    submit_drill(admin, target, ["backup"], "CREATE ROLE someone PASSWORD 'hunter2'")
    job = work_once(admin)
    assert job.state == "done"
    assert PASSWORD not in str(job)
    assert "hunter2" not in str(job)
    assert diagnosis_history(admin, target.location)[-1].drills == ["backup", "migration"]
