"""Every suggested fix is applied as it is shown, and mends its fault and nothing else."""

from contextlib import closing

import psycopg2
import pytest

from ragjury._diagnostics.fixes import indexing
from tests.support.database_under_test import findings, named, only_check
from tests.support.faults import operations, rag, tables
from tests.support.faults.tables import (
    DOCUMENTS,
    PAPERS,
    REFERRERS,
    UNIQUE_URL,
    invalid,
    rule,
    timing,
)

PLANTED = [
    pytest.param(server, *fault, id=f"{fault[0]}-{number}")
    for server, module in (("postgres", tables), ("postgres", operations), ("pgvector", rag))
    for number, fault in enumerate(module.FAULTS)
]


def send_as_batches(database, check):
    """Run a fix on a clone as a driver or a web console does, which sends each step whole."""
    clone = database.server.new_database(database.name)
    with closing(psycopg2.connect(clone)) as connection:
        connection.autocommit = True
        for step in check.steps or [check.fix]:
            connection.cursor().execute(step)
    database.server.drop_database(clone)


def assert_mends(database, name, checks):
    before = database.diagnose(checks or None)
    faults = [check for check in named(before, name) if check.status in ("warn", "fail")]
    assert faults, named(before, name)
    for check in faults:
        assert check.fix, check
        send_as_batches(database, check)
        database.psql(check.fix)
    after = database.diagnose(checks or None)
    assert {check.status for check in named(after, name)} == {"pass"}, named(after, name)
    assert set(findings(after)) <= set(findings(before))
    return faults


@pytest.mark.parametrize(("server", "name", "fault", "checks"), PLANTED)
def test_each_fix_mends_its_fault_and_causes_no_other(request, server, name, fault, checks):
    database = request.getfixturevalue("user_db" if server == "postgres" else "vector_db")
    database.sql(fault)
    assert_mends(database, name, checks)


def test_references_move_to_the_row_that_stays_and_blank_keys_are_left(user_db):
    user_db.sql(PAPERS + REFERRERS)
    (check,) = assert_mends(user_db, "duplicate_rate", UNIQUE_URL)
    assert (check.value, check.examples) == (0.5, [{"url": "u", "rows with it": 3}])
    left = {
        "p": [(1,), (4,), (5,), (6,), (7,), (8,)],
        "notes": [(1, 1), (2, 1), (3, 1), (4, 4)],
        "chunks": [(1, 1), (1, 2), (1, 3), (8, 1)],
        "vectors": [(1, 1), (1, 2), (1, 3), (8, 1)],
        "cites": [(1, 8), (4, 1), (8, 1)],
    }
    for table, rows in left.items():
        columns = "id" if table == "p" else "*"
        assert sorted(user_db.sql(f"SELECT {columns} FROM {table}")) == rows
    assert user_db.sql("SELECT revises FROM p WHERE id = 8") == [(1,)]
    assert check.deleted_rows == {
        f"public.{table}": 2 for table in ("p", "chunks", "vectors", "cites")
    }
    assert "This deletes 2 rows of public.p and" in check.fix
    with pytest.raises(psycopg2.errors.UniqueViolation):
        user_db.sql("INSERT INTO p (id, url) VALUES (9, 'u')")
    user_db.sql("INSERT INTO p (id, url) VALUES (9, '')")


def test_a_fix_deletes_as_many_rows_as_it_says(user_db):
    user_db.sql(PAPERS + REFERRERS)
    sizes = "SELECT " + ", ".join(
        f"(SELECT count(*) FROM {table})" for table in ("p", "notes", "chunks", "vectors", "cites")
    )
    (before,) = user_db.sql(sizes)
    (check,) = assert_mends(user_db, "forbidden_rows", rule("forbid.x = 'id IN (2, 4)'"))
    (after,) = user_db.sql(sizes)
    assert [old - new for old, new in zip(before, after, strict=True)] == [2, 2, 2, 2, 3]
    assert check.deleted_rows == {
        "public.p": 2,
        "public.notes": 2,
        "public.chunks": 2,
        "public.vectors": 2,
        "public.cites": 3,
    }
    assert "clears the reference in 2 rows of public.p" in check.fix


def test_a_fix_that_fails_halfway_changes_nothing(user_db):
    user_db.sql(
        f"{PAPERS} {REFERRERS} ALTER TABLE cites ADD CHECK (a <> b); INSERT INTO cites VALUES (1, 2)"
    )
    state = "SELECT (SELECT array_agg(c ORDER BY c)::text FROM chunks c), (SELECT count(*) FROM pg_class)"
    before = user_db.sql(state)
    fix = only_check(user_db.diagnose(UNIQUE_URL), "duplicate_rate").fix
    assert "violates check constraint" in user_db.psql(fix, check=False)
    assert user_db.sql(state) == before


@pytest.mark.parametrize(
    ("name", "fault", "checks", "advice"),
    [
        ("required_values", PAPERS, rule("required = ['day']"), "most of the table"),
        ("duplicate_rate", f"{PAPERS} CREATE VIEW v AS TABLE p", "[[tables]]\nname = 'v'\nunique = ['url']", "is made from"),
        ("tables_without_key", "CREATE TABLE p (a int) PARTITION BY RANGE (a)", "", "for you to choose"),
        ("forbidden_rows", f"{PAPERS} ALTER TABLE p ADD up int REFERENCES p ON DELETE CASCADE; UPDATE p SET up = nullif(id - 1, 0)", rule("forbid.x = 'id = 1'"), "chain"),
        ("query_plan", f"{DOCUMENTS} CREATE INDEX ON d (title); ALTER DATABASE {{}} SET enable_indexscan = off; ALTER DATABASE {{}} SET enable_bitmapscan = off", timing("SELECT * FROM d WHERE title = 'x'"), "has the index"),
    ],
)  # fmt: skip
def test_where_no_sql_can_be_trusted_there_is_advice_instead(user_db, name, fault, checks, advice):
    user_db.sql(fault.replace("{}", user_db.name))
    check = only_check(user_db.diagnose(checks or None), name)
    assert check.fix is None
    assert advice in check.detail


@pytest.mark.parametrize("key", ["url", "(1 / (id - 2))"])
def test_an_index_that_cannot_be_built_is_dropped(user_db, key):
    user_db.sql(PAPERS)
    with pytest.raises(psycopg2.Error):
        user_db.sql(f'CREATE UNIQUE INDEX CONCURRENTLY "Half" ON p ({key})')
    (check,) = assert_mends(user_db, "invalid_indexes", "")
    assert "would fail again" in check.fix


@pytest.mark.parametrize(
    ("name", "fault", "checks"),
    [
        ("query_plan", f"{DOCUMENTS} CREATE INDEX ON d (kind)", timing("SELECT * FROM d WHERE kind = 1 AND title > 'Z'")),
        ("duplicate_rate", PAPERS, UNIQUE_URL),
        ("invalid_indexes", DOCUMENTS + invalid("CREATE INDEX ON d (title); CREATE INDEX half ON d (title, kind)"), ""),
    ],
)  # fmt: skip
def test_a_large_table_is_indexed_concurrently_and_a_failure_leaves_no_index(
    user_db, monkeypatch, name, fault, checks
):
    monkeypatch.setattr(indexing, "_QUICK_BYTES", 0)
    user_db.sql(fault)
    checks = f"thresholds.rows_examined = 1000\n{checks}"
    check = only_check(user_db.diagnose(checks), name)
    assert "CONCURRENTLY" in check.steps[-2]
    indexes = "SELECT indexrelid::regclass::text, indisvalid FROM pg_index ORDER BY 1"
    before = user_db.sql(indexes)

    # A build waits for older snapshots, and so runs into its time-out.
    reader = user_db.connect()
    reader.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    *building, finish = check.steps
    output = user_db.psql("\n".join(["SET lock_timeout = 50;", *building]), check=False)
    reader.close()
    assert "lock timeout" in output
    assert user_db.sql(indexes) != before
    user_db.psql(finish)
    assert user_db.sql(indexes) == before

    user_db.sql("INSERT INTO p (id, url) VALUES (9, 'u')" if name == "duplicate_rate" else "SELECT")
    assert_mends(user_db, name, checks)


@pytest.mark.parametrize("where", ["title LIKE '%zz%'", "body = '7' OR id + kind = 0", "kind = 1"])
def test_no_index_is_suggested_that_would_not_be_used(user_db, where):
    user_db.sql(DOCUMENTS)
    diagnosis = user_db.diagnose(timing(f"SELECT max(meta::text) FROM d WHERE {where}"))
    check = only_check(diagnosis, "query_plan")
    assert (check.status, check.fix) == ("warn", None)
