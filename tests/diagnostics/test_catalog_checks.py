"""The checks that need no configuration, each with a fault planted on a real server."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

import ragjury
from ragjury._diagnostics import findings as check_helpers
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.checks import activity
from ragjury._diagnostics.checks_file import Thresholds
from ragjury._diagnostics.session import Session
from ragjury._records.diagnosis import amount
from tests.support.database_under_test import (
    PAPERS_CHECKS,
    DatabaseUnderTest,
    findings,
    named,
    only_check,
)
from tests.support.faults.tables import BIG, CHILD, INDEXED, T
from tests.support.postgres import Postgres
from tests.support.samples import GOLDEN, OUTPUTS


def test_a_healthy_database_raises_no_warning_however_often_it_is_checked(user_db):
    user_db.papers()
    user_db.sql(
        """CREATE TABLE parts (id int PRIMARY KEY, paper int REFERENCES papers, CHECK (id > 0))
               PARTITION BY RANGE (id);
           CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM (0) TO (100);
           CREATE INDEX ON parts (paper) WHERE paper IS NOT NULL;
           CREATE TABLE keyed (code text NOT NULL UNIQUE, note text);
           CREATE INDEX ON keyed (lower(note)); CREATE INDEX ON keyed (upper(note));
           CREATE INDEX ON keyed (note) WHERE code = 'a'; CREATE INDEX ON keyed (note) WHERE code = 'b';
           CREATE VIEW titles AS SELECT title FROM papers; CREATE MATERIALIZED VIEW m AS SELECT 1"""
    )
    for _ in range(6):
        diagnosis = user_db.diagnose(PAPERS_CHECKS)
    assert findings(diagnosis) == []
    assert {c.name for c in diagnosis.having("unavailable")} == {
        "slow_statements",
        "backup_drill_age",
    }
    assert (diagnosis.status, diagnosis.is_healthy) == ("pass", False)
    assert diagnosis.verdict.endswith("checks pass, and 2 could not run")
    papers = diagnosis.tables[0]
    assert (papers.name, papers.rows, papers.is_estimate) == ("public.papers", 12_000, False)


@pytest.mark.parametrize("tables", ["", "CREATE TABLE secret (id int PRIMARY KEY);"])
def test_a_database_with_no_table_to_read_is_not_healthy(user_db, cli, tables):
    url = user_db.role(tables)
    document = cli("diagnose", url, "--json")
    assert (document["status"], document["healthy"]) == ("unavailable", False)
    assert document["verdict"] == "Not checked: no table could be read"
    assert document["verdict"] in cli("diagnose", url).stdout


def test_a_rule_does_not_pass_on_nothing(user_db):
    user_db.sql("CREATE TABLE t (id int PRIMARY KEY, title text)")
    rule = '[[tables]]\nname = "t"\nrequired = ["title"]'
    assert only_check(user_db.diagnose(rule), "required_values").status == "unavailable"
    user_db.sql("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    check = only_check(user_db.diagnose(rule), "required_values")
    assert (check.status, check.detail) == ("pass", "None of its 2 rows is NULL or blank here.")


@pytest.mark.parametrize(
    ("value", "unit", "limit", "text"),
    [
        (50.04, "ms", 50, "50.04 ms"),
        (12.34, "ms", 50, "12.3 ms"),
        (0.89996, "share", 0.9, "89.996%"),
        (0.9, "share", 0.9, "90%"),
        (0.0004, "share", 0, "< 0.1%"),
        (0.0006, "share", 0.0005, "0.1%"),
        (7.2 * 86_400, "s", 7 * 86_400, "7.2 days"),
    ],
)
def test_a_value_shows_its_side_of_the_threshold(value, unit, limit, text):
    assert amount(value, unit, limit) == text


def test_our_own_store_is_healthy(database):
    ragjury.evaluate(OUTPUTS, GOLDEN)
    diagnosis = ragjury.diagnose()
    assert findings(diagnosis) == []
    assert len(named(diagnosis, "query_latency")) == 3
    assert all(check.value is not None for check in named(diagnosis, "query_latency"))
    assert next(t for t in diagnosis.tables if t.name.endswith("outputs")).rows == 4


def test_a_foreign_key_is_counted_by_its_own_equality_and_binds_no_heir(user_db):
    user_db.sql(
        """CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext;
           CREATE TABLE p (k ext.citext PRIMARY KEY); CREATE TABLE c (k ext.citext PRIMARY KEY);
           CREATE TABLE heir (PRIMARY KEY (k)) INHERITS (c);
           INSERT INTO p VALUES ('Bob'); INSERT INTO c VALUES ('bob'), ('gone'); INSERT INTO heir VALUES ('free');
           ALTER TABLE c ADD FOREIGN KEY (k) REFERENCES p NOT VALID"""
    )
    check = only_check(user_db.diagnose(), "violated_constraints")
    assert check.examples == [{"k": "gone"}]
    assert user_db.sql(f"{check.fix} SELECT k::text FROM c ORDER BY 1") == [("bob",), ("free",)]


def test_full_scans_count_against_a_large_table_only_and_name_the_column(user_db):
    user_db.sql(f"{BIG} {CHILD} CREATE EXTENSION pg_stat_statements;")
    user_db.sql(f'SELECT * FROM {T} WHERE "A b" = 5; SELECT * FROM "Kid" WHERE "Of" = 1;' * 25)
    check = only_check(user_db.diagnose(), "missing_indexes")
    assert (check.status, check.subject) == ("warn", T)


def test_an_index_is_unused_only_by_statistics_that_are_old_enough(user_db):
    user_db.sql(f'{BIG} CREATE INDEX idle ON {T} (c, "A b", (repeat(c::text, 20)));')
    user_db.sql(f'SELECT * FROM {T} WHERE "Id" = 1;' * 120)
    young = only_check(user_db.diagnose(), "unused_indexes")
    assert (young.status, young.value) == ("unavailable", 1)
    assert "are known to cover; that is too short" in young.detail
    old = only_check(user_db.diagnose("targets.unused_after_days = 0"), "unused_indexes")
    assert (old.status, old.subject) == ("warn", '"My Schema".idle')


def test_a_small_unused_index_passes_however_young_the_statistics_are(user_db):
    user_db.sql(INDEXED)
    check = only_check(user_db.diagnose(), "unused_indexes")
    assert (check.status, check.value) == ("pass", 1)
    assert "they are small" in check.detail


def test_a_cache_that_is_still_warming_up_does_not_pass(user_db):
    user_db.sql(CHILD)
    check = only_check(user_db.diagnose("targets.cache_hit_rate = 1"), "cache_hit_rate")
    assert (check.status, check.fix) == ("unavailable", None)
    assert "still warming up" in check.detail


def test_a_partitioned_table_has_its_parts_size_and_rows(user_db):
    user_db.sql(
        """CREATE TABLE p (id int PRIMARY KEY, created_at timestamptz) PARTITION BY RANGE (id);
           CREATE TABLE p1 PARTITION OF p DEFAULT PARTITION BY HASH (id);
           CREATE TABLE p2 PARTITION OF p1 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
           INSERT INTO p SELECT n, now() - n * interval '1 day' + '1 hour' FROM generate_series(1, 5000) n"""
    )
    (table,) = user_db.diagnose().tables
    ((size, indexes),) = user_db.sql("SELECT pg_table_size('p2'), pg_indexes_size('p2')")
    assert (table.rows, table.recent, table.bytes, table.index_bytes) == (5000, 7, size, indexes)


def test_large_tables_are_estimated_and_say_so(user_db, monkeypatch):
    monkeypatch.setattr(check_helpers, "_PAGE_BUDGET", 30)
    user_db.sql(
        f"{BIG} ALTER TABLE {T} ADD CHECK (c > 0); ALTER TABLE {T} ADD CHECK (c % 2 = 0) NOT VALID"
    )
    diagnosis = user_db.diagnose("targets.sample_rows = 10000")
    assert diagnosis.tables[0].is_estimate
    assert "estimated" in only_check(diagnosis, "row_counts").detail
    broken = only_check(diagnosis, "violated_constraints")
    assert "50% sample" in broken.detail
    assert broken.value == pytest.approx(10_000, rel=0.35)


@pytest.mark.slow
def test_long_and_blocked_queries_and_the_checks_do_not_wait(user_db):
    user_db.papers(100)
    holder, waiter = user_db.connect(), user_db.connect()
    holder.cursor().execute("/* the app's */ SELECT 'hunter2', * FROM papers")
    with ThreadPoolExecutor() as pool:
        # Like a waiting VACUUM FULL, this holds up every reader behind it.
        pool.submit(waiter.cursor().execute, "LOCK papers")
        while not user_db.sql("SELECT 1 FROM pg_locks WHERE NOT granted"):
            time.sleep(0.02)
        try:
            text = PAPERS_CHECKS.read_text() + "[targets]\nlong_query_s = 0\nblocked_query_s = 0"
            diagnosis = user_db.diagnose(text)
            user_db.sql(only_check(diagnosis, "blocked_queries").fix)
        finally:
            holder.close()
    assert [name for name, _, _ in findings(diagnosis)] == ["blocked_queries", "long_queries"]
    assert "hunter2" not in str(diagnosis)
    assert {table.name for table in diagnosis.tables} == {"public.papers", "public.glossary"}
    assert only_check(diagnosis, "invalid_indexes").status == "pass"
    latencies = {check.subject: check for check in named(diagnosis, "query_latency")}
    assert "lock" in latencies["Paper by id"].detail
    assert latencies["Look up a term"].value


def test_slow_statements_are_the_applications_not_ours(user_db):
    checks = (
        "targets.read_p95_ms = 10\nqueries = [{ name = 'q', sql = 'SELECT 1, pg_sleep(0.012)' }]"
    )
    user_db.sql(only_check(user_db.diagnose(), "slow_statements").fix)
    user_db.diagnose(checks)
    user_db.sql("SELECT pg_sleep(0.02);" * 5)
    assert only_check(user_db.diagnose(checks), "slow_statements").subject == "SELECT pg_sleep($1)"


def test_too_many_connections_and_too_small_a_cache(postgres):
    small = Postgres(postgres.programs, max_connections=10, shared_buffers="1MB", autovacuum="off")
    try:
        with DatabaseUnderTest(small) as user_db:
            user_db.sql(
                "CREATE TABLE t AS SELECT generate_series(1, 200000);"
                + "SELECT count(*) FROM t;" * 40
            )
            for _ in range(7):
                user_db.connect()
            diagnosis = user_db.diagnose()
    finally:
        small.remove()
    assert (
        only_check(diagnosis, "connections").status,
        only_check(diagnosis, "connections").value,
    ) == (
        "warn",
        0.8,
    )
    assert only_check(diagnosis, "cache_hit_rate").status == "warn"
    # No SQL mends these without a restart.
    for name in ("connections", "cache_hit_rate", "slow_statements"):
        check = only_check(diagnosis, name)
        assert (check.fix, "takes a restart" in check.detail) == (None, True)


def test_a_version_past_its_end_of_life(user_db):
    with Session(Address.parse(user_db.url, "")) as session:
        catalog = Catalog(session, Thresholds())
        last_year = catalog.server.major + 2012  # 15 is kept until November 2027
        days = date(last_year, 10, 1), date(last_year, 12, 1)
        assert [activity.version(catalog, day)[0].status for day in days] == ["pass", "warn"]


def test_a_missing_grant_is_named_and_the_rest_goes_on(user_db):
    user_db.sql(
        f'{BIG} {INDEXED} ALTER TABLE "Kid" ADD FOREIGN KEY ("Of") REFERENCES {T} NOT VALID'
    )
    user_db.connect()
    url = user_db.role()
    diagnosis = user_db.diagnose(url=url)
    lacking = {
        check.name for check in diagnosis.having("unavailable") if "GRANT" in (check.fix or "")
    }
    assert lacking == {
        "row_counts",
        "violated_constraints",
        "sequences",
        "long_queries",
        "slow_statements",
    }
    assert only_check(diagnosis, "duplicate_indexes").status == "pass"
    user_db.sql("".join(check.fix for check in diagnosis.checks if "GRANT" in (check.fix or "")))
    # information_schema would still hide this constraint from it.
    again = user_db.diagnose(url=url)
    assert only_check(again, "violated_constraints").examples == [{"id": "2", "Of": "-5"}]
    unchecked = {c.name for c in again.having("unavailable") if not c.setup}
    assert unchecked == {"backup_drill_age"}


def test_rows_hidden_by_row_security_are_not_taken_for_missing(user_db):
    user_db.sql(
        f"{BIG} CREATE TABLE k (id int PRIMARY KEY REFERENCES {T}); INSERT INTO k VALUES (1);"
    )
    user_db.sql(f"ALTER TABLE {T} ENABLE ROW LEVEL SECURITY")
    diagnosis = user_db.diagnose(url=user_db.role("GRANT pg_read_all_data TO {}"))
    assert findings(diagnosis) == []
    assert "BYPASSRLS" in only_check(diagnosis, "violated_constraints").fix
