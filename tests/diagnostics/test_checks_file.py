"""The checks file, and the promises about safety."""

import json
from pathlib import Path

import psycopg2
import pytest

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._readers.documents import read_document
from ragjury._records.diagnosis import amount
from ragjury._store import schema
from tests.support.database_under_test import PAPERS_CHECKS, findings, only_check
from tests.support.pgbouncer import behind_pgbouncer
from tests.support.processes import ForkedProcess, ragjury_command
from tests.support.samples import GOLDEN, OUTPUTS


def query(sql, more=""):
    return f"{more}\n[[queries]]\nname = 'q'\nsql = {json.dumps(sql)}"


@pytest.mark.parametrize(
    ("sql", "step"),
    [
        # The full-text index on `abstract` does not serve this.
        ("SELECT * FROM papers WHERE abstract LIKE '%number 11111%'", "Seq Scan"),
        # An index scan that throws nearly everything away.
        ("SELECT * FROM papers WHERE citation_count = 500 - paper_id % 1 ORDER BY paper_id LIMIT 1", "Index Scan"),
    ],
)  # fmt: skip
def test_a_scan_is_judged_by_the_rows_that_it_examines(user_db, sql, step):
    user_db.papers()
    user_db.sql("CREATE INDEX ON papers USING gin (to_tsvector('english', abstract)); ANALYZE")
    check = only_check(user_db.diagnose(query(sql)), "query_plan")
    assert (check.status, check.value) == ("warn", 12_000)
    assert check.plan[-1]["step"].startswith(step)


def test_a_full_scan_of_a_tiny_table_or_for_all_its_rows_is_healthy(user_db):
    user_db.papers()
    for sql in ("SELECT * FROM glossary WHERE definition = ';' -- ; why", "SELECT * FROM papers;"):
        check = only_check(user_db.diagnose(query(sql)), "query_plan")
        assert (check.status, check.plan[0]["step"][:8]) == ("pass", "Seq Scan")


def test_latency_against_its_target_and_its_time_out(user_db):
    slow = only_check(
        user_db.diagnose(query("SELECT pg_sleep(0.01)", "targets.read_p95_ms = 5")), "query_latency"
    )
    assert slow.status == "fail"
    assert 10 <= slow.p50 <= slow.value
    stuck = user_db.diagnose(query("SELECT pg_sleep(60)", "targets.timeout_s = 0.2"))
    assert only_check(stuck, "query_latency").detail == "It was stopped after 0.2 s."
    gone = only_check(user_db.diagnose(query("SELECT nothing")), "query_latency")
    assert (gone.status, gone.value) == ("fail", None)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t",
        "WITH gone AS (DELETE FROM t RETURNING 1) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM t",
        "SELECT 1) AS x; COMMIT; DELETE FROM t; SELECT FROM (SELECT 1",
        "true) ) AS t; COMMIT; DELETE FROM t; SELECT FROM (SELECT FROM t WHERE (true",
        "SELECT wipe()",
        "wipe() = 1",
        "SELECT * FROM t FOR UPDATE",
        "SELECT nextval('t_id_seq')",
        "CREATE TABLE made AS SELECT nextval('t_id_seq')",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "VACUUM FULL t",
    ],
)
def test_nothing_in_a_checks_file_can_write(user_db, sql):
    user_db.sql(
        "CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES;"
        "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING 1'"
    )
    state = "SELECT count(*), pg_sequence_last_value('t_id_seq'), to_regclass('made') FROM t"
    diagnosis = user_db.diagnose(
        f"{query(sql)}\n[[tables]]\nname = 't'\nforbid.x = {json.dumps(sql)}"
    )
    assert (
        only_check(diagnosis, "query_latency").value
        is only_check(diagnosis, "forbidden_rows").value
        is None
    )
    assert user_db.sql(state) == [(1, 1, None)]


def test_data_quality_with_example_rows(user_db):
    user_db.papers(100)
    user_db.sql(
        """UPDATE papers SET abstract = (ARRAY[NULL, '', E' \\n\\u00a0'])[paper_id] WHERE paper_id <= 3;
           UPDATE papers SET publish_date = current_date + paper_id * 2 - 2 WHERE paper_id <= 2;
           UPDATE papers SET citation_count = -1 WHERE paper_id = 9;
           UPDATE papers SET url = 'same' WHERE paper_id <= 3"""
    )
    diagnosis = user_db.diagnose(PAPERS_CHECKS)
    failed = {check.subject: check for check in diagnosis.having("fail") if check.unit != "ms"}
    assert {subject: check.value for subject, check in failed.items()} == {
        "papers.abstract": 3,
        "papers.publish_date": 1,
        "papers.url": 0.02,
        "papers: Negative citation count": 1,
    }
    negative = failed["papers: Negative citation count"]
    assert negative.examples == [{"paper_id": "9", "citation_count": "-1"}]
    assert failed["papers.url"].examples == [{"url": "same", "rows with it": 3}]
    user_db.psql(failed["papers.url"].fix + negative.fix)
    assert user_db.sql("SELECT count(*) FROM papers") == [(97,)]


@pytest.mark.parametrize(
    ("values", "rate", "status"),
    [(["u"] * 100, 0.99, "fail"), (["a", "b", None, None], 0, "pass"), ([], None, "unavailable"),
     ([*map(str, range(99)), "0"], 0.01, "pass")],
)  # fmt: skip
def test_worked_duplicate_rates(user_db, values, rate, status):
    user_db.sql('CREATE TABLE "My.Docs" (id serial PRIMARY KEY, "URL" text)')
    for value in values:
        user_db.sql(f'INSERT INTO "My.Docs" ("URL") VALUES ({repr(value) if value else "NULL"})')
    check = only_check(user_db.diagnose(unique="My.Docs.url"), "duplicate_rate")
    assert (check.value, check.status) == (rate, status)


def test_a_sample_keeps_the_copies_of_a_key_together(user_db):
    user_db.sql("CREATE TABLE t AS SELECT n % 5000 AS a, 1 AS b FROM generate_series(1, 10000) n")
    rules = "targets.sample_rows = 1000\n[[tables]]\nname = 't'\nunique = [['a', 'b']]"
    check = only_check(user_db.diagnose(rules), "duplicate_rate")
    assert check.value == 0.5
    assert "one key in 10" in check.detail
    user_db.sql("UPDATE t SET a = CASE WHEN a < 1500 THEN -1 ELSE (random() * 2e9)::int END")
    assert only_check(user_db.diagnose(rules), "duplicate_rate").value == pytest.approx(
        0.3, abs=0.03
    )


def test_timing_a_query_does_not_make_its_table_look_short_of_an_index(user_db):
    user_db.papers()
    accepted = query(
        "SELECT count(*) FROM papers GROUP BY url IS NULL; -- all", "targets.rows_examined = 12000"
    )
    user_db.diagnose(accepted)
    diagnosis = user_db.diagnose(accepted)
    assert (findings(diagnosis), only_check(diagnosis, "query_plan").value) == ([], 12_000)


def test_what_a_file_names_and_the_database_lacks_fails_and_can_be_accepted(user_db):
    user_db.sql("CREATE TABLE papers (title text)")
    rules = "[[tables]]\nname = 'papers'\nrequired = ['titel']"
    assert "Did you mean 'title'" in only_check(user_db.diagnose(rules), "required_values").detail
    accepted = "ignore = [{ check = 'required_values' }, { check = 'tables_without_key', subject = '*.papers' }]"
    assert findings(user_db.diagnose(f"{accepted}\n{rules}")) == []


def test_the_time_outs_hold_behind_pgbouncer(user_db):
    with behind_pgbouncer(user_db) as url:
        diagnosis = user_db.diagnose(query("SELECT pg_sleep(60)", "targets.timeout_s = 0.2"), url)
        # The application gets the same server connection next, with nothing of ours left on it.
        with psycopg2.connect(url) as connection, connection.cursor() as cursor:
            cursor.execute(
                "SELECT current_setting('statement_timeout'), current_setting('transaction_read_only')"
            )
            assert cursor.fetchall() == [("0", "off")]
    assert "stopped" in only_check(diagnosis, "query_latency").detail


@pytest.mark.slow
def test_a_signal_does_not_wait_for_the_running_statement(user_db, write):
    checks = write("c.toml", query("SELECT pg_sleep(3600)", "targets.timeout_s = 3600"))
    running = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    with ForkedProcess(ragjury_command("diagnose", user_db.url, "--checks", checks)) as process:
        try:
            while not user_db.sql(running):
                assert process.poll() is None
            process.terminate()
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert not user_db.sql(running)


def test_faults_in_the_sqlite_store():
    ragjury.evaluate(OUTPUTS, GOLDEN)
    connection = open_workspace().db.engine.raw_connection()
    connection.executescript(
        "PRAGMA foreign_keys = OFF; DELETE FROM chunks; DROP INDEX ix_cases_key"
    )
    connection.invalidate()
    diagnosis = ragjury.diagnose()
    assert findings(diagnosis) == [
        ("violated_constraints", "retrievals", "fail"),
        ("missing_indexes", "ix_cases_key", "warn"),
    ]
    assert len(diagnosis.tables) == len(schema.metadata.tables)
    with pytest.raises(InputError, match="are for PostgreSQL"):
        ragjury.diagnose(drills="backup")


def test_a_share_never_rounds_to_all_or_nothing():
    assert [amount(share, "share") for share in (0, 0.00004, 0.5, 0.99996)] == [
        "0%",
        "< 0.1%",
        "50%",
        "> 99.9%",
    ]


@pytest.mark.parametrize("table", ["thresholds", "targets"])
def test_thresholds_go_by_either_name(table, write):
    path = Path(write("checks.toml", f"[{table}]\nread_p95_ms = 7"))
    assert read_document(path, ChecksFile).thresholds.read_p95_ms == 7


def test_thresholds_under_both_names_are_refused(write):
    path = Path(write("checks.toml", "[thresholds]\nread_p95_ms = 7\n[targets]\nread_p95_ms = 8"))
    with pytest.raises(InputError, match="give only one"):
        read_document(path, ChecksFile)
