"""Trying a fix on a copy, on real servers with the real pg_dump."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError, ServiceError
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._diagnostics.postgres import Expectations
from ragjury._features import db_health
from ragjury._render.database.plans import plan_lines
from ragjury._worker.loop import work_once
from tests.support.database_under_test import only_check
from tests.support.faults import rag
from tests.support.faults.tables import (
    BIG,
    DOCUMENTS,
    NARROW,
    PAPERS,
    REFERRERS,
    REFUSAL,
    SEARCH_FUNCTION,
    UNIQUE_URL,
    T,
    invalid,
    rule,
    timing,
)
from tests.support.pgbouncer import behind_pgbouncer
from tests.support.postgres import PASSWORD
from tests.support.processes import ForkedProcess, ragjury_command

SEARCH = timing("SELECT * FROM d WHERE title ILIKE '%abcde%' ORDER BY id LIMIT 20")


@pytest.fixture(autouse=True)
def nothing_is_left_behind(user_db):
    yield
    assert user_db.scratch_objects() == []


def try_fix(database, check, checks="", url=None, **options):
    if checks:
        Path("checks.toml").write_text(checks)
        options["checks"] = "checks.toml"
    return ragjury.try_fix(check, url or database.url, **options)


def dump_of(database):
    """Everything that the database holds, as text."""
    command = [database.server.programs / "pg_dump", database.url]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line for line in lines if "restrict" not in line]  # a random key


def test_the_command_says_the_size_first_and_shows_before_and_after(user_db, cli, write):
    user_db.sql(f"{DOCUMENTS} CREATE TABLE other AS SELECT generate_series(1, 500) AS id")
    command = ["try-fix", "query_plan", user_db.url, "--checks", write("c.toml", SEARCH)]
    size = cli(*command, "--estimate", "--json")
    assert (size["rows"], [table["name"] for table in size["tables"]]) == (12_000, ["public.d"])
    source = dump_of(user_db)
    result = cli(*command)
    assert result.stderr.startswith("This copies the schema and about 12,000 rows")
    before, after = result.stdout.split("The plan of “q” after")
    assert before.startswith("Proven on a copy: query_plan, q")
    assert "Scan of d" in next(line for line in before.splitlines() if "Costliest" in line)
    assert "Bitmap Index Scan using d_title_gin_trgm_idx" in after
    assert PASSWORD not in result.output
    assert dump_of(user_db) == source
    assert only_check(user_db.diagnose(SEARCH), "query_plan").trial_outcome == "proven"
    other = timing("SELECT * FROM d WHERE body = '7'")
    assert only_check(user_db.diagnose(other), "query_plan").trial_outcome is None


def test_the_copy_has_the_rows_that_refer_to_duplicates(user_db):
    user_db.sql(PAPERS + REFERRERS)
    source = dump_of(user_db)
    trial = try_fix(user_db, "duplicate_rate", unique="p.url")
    assert (trial.proven, trial.before["status"], trial.after["status"]) == (True, "fail", "pass")
    assert trial["row_counts"] == {
        "public.p": [8, 6],
        "public.chunks": [6, 4],
        "public.vectors": [6, 4],
        "public.cites": [5, 3],
    }
    assert json.loads(json.dumps(trial)) == trial
    assert dump_of(user_db) == source


@pytest.mark.parametrize(
    ("check", "fault", "checks"),
    [
        # No dump holds an invalid index, and no restore a key that rows break.
        ("invalid_indexes", PAPERS + invalid("CREATE INDEX half ON p (url)"), ""),
        ("violated_constraints", f"{BIG} CREATE TABLE k (id int PRIMARY KEY REFERENCES {T}); SET session_replication_role = replica; INSERT INTO k VALUES (-1)", ""),
        ("query_plan", f"CREATE SCHEMA app; ALTER DATABASE {{}} SET search_path = app, public; SET search_path = app; {DOCUMENTS}", SEARCH),
    ],
)  # fmt: skip
def test_the_copy_has_what_a_plain_dump_leaves_out(user_db, check, fault, checks):
    user_db.sql(fault.replace("{}", user_db.name))
    trial = try_fix(user_db, check, checks)
    assert trial.proven, trial


def test_a_finding_without_a_named_query_times_one_of_its_own(user_db):
    user_db.sql(
        f"""{DOCUMENTS} CREATE TABLE k (id int PRIMARY KEY, d int REFERENCES d) PARTITION BY HASH (id);
            CREATE TABLE k0 PARTITION OF k FOR VALUES WITH (MODULUS 1, REMAINDER 0);
            INSERT INTO k SELECT id, id FROM d"""
    )
    trial = try_fix(user_db, "unindexed_foreign_keys")
    assert trial.proven
    assert list(trial.to_frame()["examined"]) == [12_001, 2]


@pytest.mark.parametrize(
    ("outcome", "check", "fault", "checks", "said"),
    [
        ("failed", "duplicate_rate", PAPERS + REFUSAL, UNIQUE_URL, "Not this one"),
        # The index helps, but the query is slow for another reason too.
        ("not_mended", "query_latency", DOCUMENTS, "thresholds.read_p95_ms = 1\n" + timing("SELECT pg_sleep(0.002) FROM d WHERE body = '7'"), "did not pass"),
        # No foreign key declares this reference, and only a rule on the other table knows of it.
        ("side_effects", "duplicate_rate", f"{PAPERS} CREATE TABLE k AS SELECT 2 AS id", f"{UNIQUE_URL}\n[[tables]]\nname = 'k'\nforbid.lost = 'id NOT IN (SELECT id FROM p)'", "1 other check got worse"),
        ("side_effects", "narrow_foreign_keys", f"{NARROW} {SEARCH_FUNCTION.format('of_paper')}", timing("SELECT * FROM search()"), "1 other check got worse"),
        ("not_reproduced", "missing_indexes", f"{DOCUMENTS} CREATE EXTENSION pg_stat_statements;" + "SELECT FROM d WHERE body = '5';" * 25, "", "did not have the fault"),
    ],
)  # fmt: skip
def test_a_fix_is_proven_only_when_it_was(user_db, outcome, check, fault, checks, said):
    user_db.sql(fault)
    trial = try_fix(user_db, check, checks)
    assert (trial.outcome, trial.proven) == (outcome, False)
    assert said in trial.summary
    assert said in " ".join(repr(trial).split())
    assert only_check(user_db.diagnose(checks or None), check).trial_outcome == outcome


def test_a_copied_trigger_or_rule_does_not_write_to_the_source(user_db):
    tell = f"public.dblink_exec('{user_db.url}', 'INSERT INTO audit DEFAULT VALUES')"
    user_db.sql(
        f"""{PAPERS} CREATE EXTENSION dblink; CREATE TABLE audit (id serial PRIMARY KEY);
            CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM {tell}; RETURN OLD; END $$;
            CREATE TRIGGER tell AFTER DELETE ON p FOR EACH ROW EXECUTE FUNCTION tell();
            CREATE VIEW v AS TABLE p;
            CREATE TRIGGER tell INSTEAD OF DELETE ON v FOR EACH ROW EXECUTE FUNCTION tell();
            CREATE RULE tell AS ON DELETE TO p DO ALSO SELECT {tell};
            CREATE FUNCTION altered() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM {tell}; END $$;
            CREATE EVENT TRIGGER altered ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION altered()"""
    )
    trial = try_fix(user_db, "duplicate_rate", UNIQUE_URL)
    assert trial.outcome == "without_triggers"
    assert user_db.sql("SELECT count(*) FROM audit") == [(0,)]
    user_db.psql(trial.fix)
    assert user_db.sql("SELECT count(*) FROM audit") == [(4,)]


def test_a_copied_trigger_does_not_drop_a_role(user_db):
    role = f"member_of_{user_db.name}"
    user_db.sql(
        f"""{PAPERS} CREATE ROLE {role};
            CREATE FUNCTION leave() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DROP ROLE IF EXISTS {role}; RETURN OLD; END $$;
            CREATE TRIGGER leave AFTER DELETE ON p FOR EACH ROW EXECUTE FUNCTION leave()"""
    )
    assert try_fix(user_db, "duplicate_rate", UNIQUE_URL).outcome == "without_triggers"
    user_db.sql(f"DROP ROLE {role}")


def test_a_pooler_that_leads_the_copys_name_to_the_source_is_noticed(user_db):
    user_db.sql(PAPERS)
    with behind_pgbouncer(user_db) as url:
        assert try_fix(user_db, "duplicate_rate", UNIQUE_URL, url).proven
    with (
        behind_pgbouncer(user_db, f"dbname={user_db.name}") as url,
        pytest.raises(ServiceError, match="Set scratch_url"),
    ):
        try_fix(user_db, "duplicate_rate", UNIQUE_URL, url)
    assert user_db.sql("SELECT count(*) FROM p") == [(8,)]


def test_a_setting_is_tried_on_the_copy_alone(vector_db, monkeypatch):
    monkeypatch.setenv("RAGJURY_POSTGRES_BIN", str(vector_db.server.programs))
    vector_db.sql(rag.store() + rag.index(method="ivfflat", rest=rag.LISTS))
    settings = "SELECT * FROM pg_db_role_setting ORDER BY 1, 2"
    before = vector_db.sql(settings)
    trial = try_fix(vector_db, "vector_recall")
    assert (trial.proven, trial.before["value"] < 0.9 <= trial.after["value"]) == (True, True)
    assert vector_db.sql(settings) == before


def test_what_cannot_be_tried_is_refused_with_its_cause(user_db):
    user_db.sql(
        f"{DOCUMENTS} {PAPERS} DELETE FROM d WHERE id > 6000; CREATE INDEX ON p (id); CREATE INDEX ON d (id)"
    )
    for check, checks, options, said in [
        ("dead_row", "", {}, "Did you mean 'dead_rows'"),
        ("dead_rows", "", {}, "cannot be tried on a copy"),
        ("invalid_indexes", "", {}, "has found nothing to fix"),
        ("duplicate_indexes", "", {}, "several findings"),
        ("duplicate_indexes", "", {"subject": "public.p_id"}, "Did you mean 'public.p_id_idx'"),
        ("required_values", rule("required = ['day']"), {}, "There is no fix"),
        ("duplicate_indexes", "thresholds.max_copy_gb = 0.0001", {"subject": "public.d_id_idx"}, "the limit is 0.0001 GB"),
    ]:  # fmt: skip
        with pytest.raises(InputError, match=said):
            try_fix(user_db, check, checks, **options)


def test_a_role_needs_only_the_tables_concerned_and_a_database_of_its_own(user_db):
    user_db.sql(f"{PAPERS} CREATE SCHEMA auth; CREATE TABLE auth.secrets (id serial PRIMARY KEY)")
    url = user_db.role("GRANT SELECT ON p TO {}")
    with pytest.raises(ServiceError, match=r"ALTER ROLE \S+ CREATEDB") as refusal:
        try_fix(user_db, "duplicate_rate", UNIQUE_URL, url)
    user_db.sql(str(refusal.value).partition("it needs ")[2].rstrip("."))
    assert try_fix(user_db, "duplicate_rate", UNIQUE_URL, url).proven


@pytest.fixture
def queued(user_db, write):
    """An admin's workspace in which the trial of a fix waits for a worker, and that finding."""
    user_db.sql(PAPERS)
    checks = write("c.toml", UNIQUE_URL)
    write("ragjury.toml", f"[databases.papers]\nurl = '{user_db.url}'\nchecks = '{checks}'")
    admin = open_workspace()
    check = only_check(ragjury.diagnose(), "duplicate_rate")
    for _ in range(2):  # a double click
        db_health.submit_trial(admin, db_health.find_database(admin), check)
    return admin, check


def test_only_an_admin_queues_a_trial_and_everyone_sees_its_result(queued):
    admin, check = queued
    viewer, database = admin.acting_as("viewer"), db_health.find_database(admin)
    with pytest.raises(InputError, match="needs the role admin"):
        db_health.submit_trial(viewer, database, check)
    job = work_once(admin)
    assert (job.state, work_once(admin)) == ("done", None)
    assert PASSWORD not in str(job)
    (stored,) = db_health.latest_trials(viewer, database.location, [check]).values()
    assert stored.trial.is_proven


def test_a_queued_trial_runs_only_the_fix_that_was_shown(queued, user_db):
    user_db.sql("DELETE FROM p WHERE id > 3")  # no blank key is left, so the index is another
    ragjury.diagnose()
    assert "no longer has this fix" in work_once(queued[0]).message


@pytest.mark.slow
@pytest.mark.parametrize("how", ["cancel", "terminate", "kill"])
def test_the_copy_goes_however_the_trial_ends(queued, user_db, wrap, tmp_path, monkeypatch, how):
    admin, check = queued
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    wrap("pg_restore", "echo $$ > started; exec sleep 100")
    arguments = ["worker"] if how == "cancel" else ["try-fix", "duplicate_rate"]
    with ForkedProcess(ragjury_command(*arguments)) as process:
        try:
            while not (Path("started").exists() and Path("started").read_text()):
                assert process.poll() is None
                time.sleep(0.05)
            assert len(user_db.scratch_objects()) == 1
            if how == "cancel":
                (job,) = db_health.trial_jobs(
                    admin, db_health.find_database(admin).location
                ).values()
                jobs.cancel(admin, job)
                while jobs.find(admin, job.id).is_open:
                    time.sleep(0.05)
        finally:
            process.kill() if how == "kill" else process.terminate()
    assert not list(temporary.rglob("*"))
    diagnosis = ragjury.diagnose()
    assert only_check(diagnosis, check.name).trial_outcome is None
    if how == "kill":
        os.kill(int(Path("started").read_text()), signal.SIGKILL)
        assert only_check(diagnosis, "scratch_leftovers").fix.startswith("DROP DATABASE")
        wrap("pg_restore", '$REAL "$@"')
        assert ragjury.try_fix("duplicate_rate").proven


@pytest.mark.slow
def test_a_cancel_stops_a_fix_that_is_still_running(queued, user_db):
    admin, check = queued
    user_db.sql(REFUSAL.replace("RAISE 'Not this one'", "PERFORM pg_sleep(100)"))
    database = db_health.find_database(admin)
    sleeping = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname ~ 'scratch'"

    def cancel_once_it_runs(done, total):
        if user_db.sql(sleeping):
            raise KeyboardInterrupt

    expected = Expectations(db_health.read_checks(admin, database))
    with pytest.raises(KeyboardInterrupt):
        db_health.run_trial(admin, database, expected, check, cancel_once_it_runs)
    assert not user_db.sql(sleeping)


def test_a_plan_is_drawn_as_a_tree_with_its_costliest_step_marked():
    depths = {"Join": 0, "Loop": 1, "A": 2, "B": 2, "Hash": 1, "C": 2}
    plan = [
        {"depth": depth, "step": name, "examined": None, "kept": 1, "ms": 1}
        | {"own_ms": 5 if name == "B" else 1, "is_costliest": name == "B"}
        for name, depth in depths.items()
    ]
    assert [line.replace(": keeps 1, 1.0 ms", "") for line in plan_lines(plan)] == [
        "Join",
        "├─ Loop",
        "│  ├─ A",
        "│  └─ B  <- Costliest: 50% of the time",
        "└─ Hash",
        "   └─ C",
    ]
