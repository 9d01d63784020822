"""Naming a database, the diagnose command, and the history of diagnoses."""

from datetime import timedelta
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.db_health.diagnose import (
    diagnose_database,
    diagnosis_history,
    find_database,
    stored_diagnosis,
    weekly_growth_bytes,
)
from ragjury._records.diagnosis import Reading
from tests.support.database_under_test import PAPERS_CHECKS, named, only_check
from tests.support.postgres import PASSWORD, free_port


def test_the_command(user_db, cli):
    user_db.papers(100)
    document = cli("diagnose", user_db.url, "--json")
    assert set(document["checks"][0]) >= {"name", "subject", "status", "value", "detail", "fix"}
    user_db.sql("UPDATE papers SET url = '[red]\x1b[2J'")
    lines = cli("diagnose", user_db.url, "--unique=papers.url", status=1).stdout.splitlines()
    assert lines[0].startswith("Not healthy: 1 failure")
    assert f"PostgreSQL {user_db.sql('SHOW server_version')[0][0].split()[0]})" in lines[0]
    assert lines[1].startswith("Since the diagnosis of ")
    assert "FAIL duplicate_rate: papers.url" in lines
    assert "\x1b" not in "".join(lines)
    for option, said in [
        ("--unique=papers", "TABLE.COLUMN"),
        ("--unique=papers.urls", "Did you mean 'url'"),
        ("--checks=absent.toml", "Cannot read"),
    ]:
        assert said in cli("diagnose", user_db.url, option, status=2).stderr


def test_no_password_is_shown_or_stored(user_db, cli):
    url = user_db.url
    for broken, status, cause in [
        (url.replace(PASSWORD, PASSWORD + "x"), 3, "password authentication failed"),
        (url.replace(str(user_db.server.port), str(free_port())), 3, "refused"),
        (url + "x", 3, "does not exist"),
        (url.replace(PASSWORD, f"p@{PASSWORD}"), 2, "must look like"),
        (url.replace(PASSWORD, f"1/{PASSWORD}"), 2, "must look like"),
        (url.replace(PASSWORD, f"%zz{PASSWORD}"), 2, "must look like"),
        (url.replace("postgresql", "mysql"), 2, "must look like"),
        (f"host=localhost password={PASSWORD}", 2, "must look like"),
        (url.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}", 0, "checks passed"),
    ]:
        output = cli("diagnose", broken, status=status).output
        assert cause in output
        assert PASSWORD not in output
    assert not any(PASSWORD.encode() in file.read_bytes() for file in Path(".ragjury").iterdir())


def test_the_settings_name_databases(user_db, write, monkeypatch):
    user_db.papers(10)
    write("ragjury.toml", f"[databases.papers]\nurl = '$PAPERS'\nchecks = '{PAPERS_CHECKS}'")
    with pytest.raises(InputError, match="PAPERS, which"):
        ragjury.diagnose()
    monkeypatch.setenv("PAPERS", user_db.url.replace("postgresql", "postgres"))
    assert len(named(ragjury.diagnose(), "query_plan")) == 4
    age = "The last result is less than a minute old"
    monkeypatch.setenv("PAPERS", user_db.url.replace(PASSWORD, "wrong"))
    with pytest.raises(ragjury.ServiceError, match=f"authentication failed.* {age}"):
        ragjury.diagnose()
    monkeypatch.delenv("PAPERS")
    with pytest.raises(InputError, match=f"is not set. {age}"):
        ragjury.diagnose()
    assert only_check(ragjury.diagnose("store"), "integrity").status == "pass"


def test_history_gives_growth_per_week(user_db, workspace):
    for rows in (100, 20_000):
        user_db.sql(f"CREATE TABLE t{rows} AS SELECT generate_series(1, {rows})")
        diagnosis = user_db.diagnose("[[queries]]\nname = 'q'\nsql = 'SELECT 1'")
    first, last = diagnosis_history(workspace, diagnosis.database)
    assert vars(stored_diagnosis(workspace, last)) == vars(diagnosis)
    assert last.bytes > first.bytes
    assert last.latencies == {"q": only_check(diagnosis, "query_latency").value}
    assert weekly_growth_bytes([first, last]) is None
    earlier = Reading(0, last.at - timedelta(days=14), last.bytes - 2**21, {}, None, ())
    assert weekly_growth_bytes([earlier, first, last]) == 2**20


def test_viewers_see_results_without_example_rows_and_run_nothing(user_db):
    user_db.sql("CREATE TABLE t AS SELECT 'private' AS a FROM generate_series(1, 2)")
    diagnosis = user_db.diagnose(unique="t.a")
    viewer = open_workspace().acting_as("viewer")
    (reading,) = diagnosis_history(viewer, diagnosis.database)
    assert "private" in str(diagnosis)
    assert "private" not in str(stored_diagnosis(viewer, reading))
    assert "--" not in only_check(stored_diagnosis(viewer, reading), "duplicate_rate").fix
    with pytest.raises(InputError, match="needs the role admin"):
        diagnose_database(viewer, find_database(viewer, user_db.url))


def test_our_own_tables_raise_no_warning_in_a_users_database(user_db):
    diagnosis = user_db.diagnose(database=user_db.url)
    assert {check.status for check in named(diagnosis, "unindexed_foreign_keys")} == {"pass"}
