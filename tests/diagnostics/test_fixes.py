"""Every suggested fix is applied as it is shown, and mends its fault and nothing else."""

from contextlib import closing

import psycopg2
import pytest

from ragjury._diagnostics.fixes import indexing
from tests.support.database_under_test import findings, named, only_check
from tests.support.faults import operations, rag, tables
from tests.support.faults.tables import (
    DOCUMENTS,
    NARROW,
    PAPERS,
    PARTITIONED,
    REFERRERS,
    REFUSAL,
    SEARCH_FUNCTION,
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


def test_only_the_rows_go_that_a_unique_key_of_any_kind_refuses(user_db):
    user_db.sql(
        f"""{PAPERS}
        CREATE TABLE folded (id int PRIMARY KEY, p int REFERENCES p, a text);
        CREATE UNIQUE INDEX ON folded (p, lower(a));
        INSERT INTO folded VALUES (1, 1, 'a'), (2, 2, 'A'), (3, 2, 'b');
        CREATE TABLE nulls (id int PRIMARY KEY, p int REFERENCES p, a int, UNIQUE NULLS NOT DISTINCT (p, a));
        INSERT INTO nulls VALUES (1, 1, NULL), (2, 2, NULL), (3, 2, 1);
        CREATE TABLE partial (id int PRIMARY KEY, p int REFERENCES p, place int);
        CREATE UNIQUE INDEX ON partial (p) WHERE place = 1;
        INSERT INTO partial VALUES (1, 1, 1), (2, 2, 1), (3, 2, 2);
        CREATE TABLE two (id int PRIMARY KEY, p int REFERENCES p, a int, b int, UNIQUE (p, a), UNIQUE (p, b));
        INSERT INTO two VALUES (1, 1, 1, 1), (2, 2, 1, 2), (3, 3, 2, 2);
        CREATE TABLE never (id int PRIMARY KEY, p int REFERENCES p); INSERT INTO never VALUES (1, 1), (3, 1);
        {invalid("CREATE INDEX half ON never (p)")}
        UPDATE pg_index SET indisunique = true, indisready = false WHERE NOT indisvalid"""
    )
    (check,) = assert_mends(user_db, "duplicate_rate", UNIQUE_URL)
    keyed = ("folded", "nulls", "partial", "two")
    for table in (*keyed, "never"):
        assert user_db.sql(f"SELECT id, p FROM {table} ORDER BY id") == [(1, 1), (3, 1)]
    assert check.deleted_rows == {"public.p": 2} | {f"public.{table}": 1 for table in keyed}


def test_a_reference_is_cleared_just_where_null_is_allowed(user_db):
    user_db.sql(
        f"""{PAPERS} ALTER TABLE p ADD tenant int DEFAULT 1, ADD UNIQUE (tenant, id);
        CREATE DOMAIN paper AS int NOT NULL;
        CREATE TABLE typed (p paper REFERENCES p); INSERT INTO typed VALUES (2);
        CREATE TABLE either (p int REFERENCES p, q int, CHECK (num_nonnulls(p, q) = 1));
        INSERT INTO either VALUES (2);
        CREATE TABLE tasks (tenant int NOT NULL, p int, FOREIGN KEY (tenant, p) REFERENCES p (tenant, id));
        CREATE TABLE jobs (LIKE tasks, FOREIGN KEY (tenant, p) REFERENCES p (tenant, id) ON DELETE SET NULL (p));
        INSERT INTO tasks VALUES (1, 2); INSERT INTO jobs VALUES (1, 2)"""
    )
    (check,) = assert_mends(user_db, "forbidden_rows", rule("forbid.x = 'id = 2'"))
    assert check.deleted_rows == {"public.p": 1, "public.typed": 1, "public.either": 1}
    assert user_db.sql("TABLE tasks UNION ALL TABLE jobs") == [(1, None)] * 2


def test_rows_that_row_security_hides_are_not_left_to_a_cascade(user_db):
    user_db.sql(
        f"""{PAPERS} CREATE TABLE k (p int REFERENCES p ON DELETE CASCADE); INSERT INTO k VALUES (2);
        ALTER TABLE k ENABLE ROW LEVEL SECURITY"""
    )
    url = user_db.role(
        "GRANT ALL ON k TO {}; ALTER TABLE p OWNER TO {}; GRANT CREATE ON SCHEMA public TO {}"
    )
    fix = only_check(user_db.diagnose(UNIQUE_URL), "duplicate_rate").fix
    with closing(psycopg2.connect(url)) as owner, pytest.raises(psycopg2.Error, match="row-level"):
        owner.cursor().execute(fix)
    assert user_db.sql("TABLE k") == [(2,)]


def test_no_fix_is_given_that_would_fail_or_lose_what_it_does_not_say(user_db):
    # Each goes into a schema of its own.
    referring = "CREATE TABLE k (p int {}); INSERT INTO k VALUES (2)".format
    keyless = (
        f"{PAPERS} ALTER TABLE p DROP CONSTRAINT p_pkey, ALTER id DROP NOT NULL, ADD UNIQUE (id)"
    )
    unique, forbid = "unique = ['url']", "forbid.x = 'id = 2'"
    cases = [
        ("p", unique, PARTITIONED + referring("REFERENCES p1 ON DELETE CASCADE"), "do not cover"),
        ("p1", forbid, PARTITIONED + referring("REFERENCES p ON DELETE CASCADE"), "do not cover"),
        ("p", forbid, f"{PAPERS} CREATE TABLE heir () INHERITS (p); {referring('REFERENCES p')}", "do not cover"),
        ("p", forbid, PAPERS + referring("NOT NULL REFERENCES p ON DELETE SET NULL"), "may not hold"),
        ("p", forbid, PAPERS + referring("DEFAULT 2 REFERENCES p ON DELETE SET DEFAULT"), "to a default"),
        ("p", unique, PAPERS + referring("REFERENCES p CHECK (p > 1)"), "break a check"),
        ("p", unique, PAPERS + referring("REFERENCES p, EXCLUDE (p WITH =)"), "may conflict"),
        ("p", unique, PAPERS + referring(", q int GENERATED ALWAYS AS (p) STORED REFERENCES p"), "is generated"),
        ("p", unique, f"{PAPERS} ALTER TABLE p ADD a int UNIQUE, ADD b int UNIQUE; UPDATE p SET a = 1 WHERE id = 1; UPDATE p SET b = 2 WHERE id = 2; {referring('REFERENCES p (b), a int REFERENCES p (a)')}", "which stays lacks"),
        ("p", unique, f"{PAPERS} ALTER TABLE p ADD up int UNIQUE REFERENCES p; UPDATE p SET up = id / 4 WHERE id IN (4, 8)", "break the unique key"),
        ("p", "unique = [['up', 'url']]", f"{PAPERS} ALTER TABLE p ADD up int REFERENCES p DEFAULT 2", "makes new copies"),
        ("p", unique, f"{keyless}, ADD up int REFERENCES p (id) DEFAULT 3", "has no key"),
        ("p", forbid, f"{keyless}, ADD up int REFERENCES p (id) DEFAULT 2", "has no key"),
    ]  # fmt: skip
    rules = ""
    for n, (table, its_rule, fault, _) in enumerate(cases):
        user_db.sql(f"CREATE SCHEMA s{n}; SET search_path = s{n}; {fault}")
        rules += f"[[tables]]\nname = 's{n}.{table}'\n{its_rule}\n"
    checks = user_db.diagnose(rules).checks
    for n, (table, *_, advice) in enumerate(cases):
        (check,) = (
            c for c in checks if c.subject.startswith(f"s{n}.{table}") and c.status == "fail"
        )
        assert (check.fix, advice in check.detail) == (None, True), check


def test_of_two_like_indexes_the_fixes_leave_the_one_that_is_needed(user_db):
    wide = "ON d (title, repeat(title, 3))"
    user_db.sql(
        f"""{DOCUMENTS} CREATE INDEX older {wide}; CREATE INDEX newer {wide};
        CREATE UNIQUE INDEX lax ON d (body); CREATE UNIQUE INDEX strict ON d (body) NULLS NOT DISTINCT;"""
        + "SELECT FROM d WHERE title = 'x';" * 120
    )
    diagnosis = user_db.diagnose("thresholds.unused_after_days = 0")
    user_db.psql("\n".join(c.fix for c in diagnosis.having("warn") if c.name.endswith("_indexes")))
    left = user_db.sql("SELECT indexname FROM pg_indexes WHERE tablename = 'd' ORDER BY 1")
    assert left == [("d_pkey",), ("older",), ("strict",)]


def test_a_fix_that_fails_halfway_changes_nothing(user_db):
    user_db.sql(PAPERS + REFERRERS + REFUSAL)
    state = "SELECT (SELECT array_agg(c ORDER BY c)::text FROM chunks c), (SELECT count(*) FROM pg_class)"
    before = user_db.sql(state)
    fix = only_check(user_db.diagnose(UNIQUE_URL), "duplicate_rate").fix
    assert "Not this one" in user_db.psql(fix, check=False)
    assert user_db.sql(state) == before


@pytest.mark.parametrize(
    ("name", "fault", "checks", "advice"),
    [
        ("duplicate_rate", f"{PAPERS} UPDATE p SET url = 'N/A' WHERE url = 'u'", UNIQUE_URL, "stand for a missing value"),
        ("narrow_foreign_keys", NARROW + SEARCH_FUNCTION.format("paper"), "", "public.search() returns paper as integer"),
        ("required_values", PAPERS, rule("required = ['day']"), "most of the table"),
        ("duplicate_rate", f"{PAPERS} CREATE VIEW v AS TABLE p", "[[tables]]\nname = 'v'\nunique = ['url']", "is made from"),
        ("tables_without_key", "CREATE TABLE p (a int) PARTITION BY RANGE (a)", "", "for you to choose"),
        ("invalid_indexes", f"{PARTITIONED} ALTER TABLE ONLY p ADD UNIQUE (url, id)", "", "to each partition"),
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


@pytest.mark.parametrize(
    "where", ["title LIKE '%zz%'", "body = '7' OR id + kind = 0", "kind = 1", "kind::text = '7'"]
)
def test_no_index_is_suggested_that_would_not_be_used(user_db, where):
    user_db.sql(DOCUMENTS)
    diagnosis = user_db.diagnose(timing(f"SELECT max(meta::text) FROM d WHERE {where}"))
    check = only_check(diagnosis, "query_plan")
    assert (check.status, check.fix) == ("warn", None)


def test_what_refers_to_a_copys_chunk_moves_to_the_chunk_that_stays(user_db):
    user_db.sql(
        f"""{PAPERS} UPDATE p SET title = 'v2' WHERE id = 3;
            CREATE TABLE chunks (id int PRIMARY KEY, paper int NOT NULL REFERENCES p, n int, UNIQUE (paper, n));
            INSERT INTO chunks VALUES (11, 1, 1), (21, 2, 1), (22, 2, 2), (32, 3, 2);
            CREATE TABLE vectors (chunk int PRIMARY KEY REFERENCES chunks); INSERT INTO vectors VALUES (21), (22), (32);
            CREATE TABLE cited (id int PRIMARY KEY, chunk int NOT NULL REFERENCES chunks ON DELETE CASCADE);
            INSERT INTO cited VALUES (1, 21), (2, 32), (3, 22)"""
    )
    (check,) = assert_mends(user_db, "duplicate_rate", UNIQUE_URL)
    assert sorted(user_db.sql("TABLE chunks")) == [(11, 1, 1), (22, 1, 2)]
    assert sorted(user_db.sql("TABLE cited")) == [(1, 11), (2, 22), (3, 22)]
    assert sorted(user_db.sql("TABLE vectors")) == [(11,), (22,)]
    assert check.deleted_rows == {"public.p": 2, "public.chunks": 2, "public.vectors": 1}
    said = " ".join(check.fix.replace("--", "").split())
    assert (
        "repoints 1 row of public.chunks and 2 rows of public.cited and 1 row of public.vectors"
        in said
    )
    assert "for 1 key, the rows differ in title," in said

    # The index that leaves out the blanks serves the upsert that the fix shows, and a lookup.
    upsert = said.partition("skip one with ")[2].partition("DO NOTHING")[0]
    user_db.sql(f"INSERT INTO p (id, url) VALUES (9, 'u') {upsert} DO NOTHING")
    plan = user_db.sql("SET enable_seqscan = off; EXPLAIN SELECT FROM p WHERE url = 'u'")
    assert "p_url_key" in str(plan)


def test_references_follow_a_merged_row_through_keys_of_several_columns(user_db):
    chunk = "FOREIGN KEY (paper, n) REFERENCES chunks"
    user_db.sql(
        f"""{PAPERS} CREATE TABLE chunks (paper int REFERENCES p, n int, PRIMARY KEY (paper, n));
            INSERT INTO chunks VALUES (1, 1), (2, 1), (2, 2), (3, 2);
            CREATE TABLE cited (source int REFERENCES p, paper int, n int, {chunk} ON DELETE CASCADE);
            INSERT INTO cited VALUES (3, 2, 1), (2, 3, 2), (4, 2, 2);
            CREATE TABLE vectors (paper int, n int, UNIQUE (paper, n), {chunk} ON UPDATE CASCADE);
            INSERT INTO vectors VALUES (2, 1), (2, 2), (3, 2)"""
    )
    (check,) = assert_mends(user_db, "duplicate_rate", UNIQUE_URL)
    assert sorted(user_db.sql("TABLE cited")) == [(1, 1, 1), (1, 1, 2), (4, 1, 2)]
    assert sorted(user_db.sql("TABLE vectors")) == [(1, 1), (1, 2)]
    assert check.deleted_rows == {"public.p": 2, "public.chunks": 2, "public.vectors": 1}
    assert "estimates" not in check.fix


def test_a_row_that_is_repointed_twice_goes_only_if_it_ends_as_a_copy(user_db):
    user_db.sql(
        f"""{PAPERS} CREATE TABLE a (id int, paper int REFERENCES p, chunk int, UNIQUE (paper, chunk));
            CREATE TABLE chunks (id int PRIMARY KEY, paper int UNIQUE REFERENCES p);
            ALTER TABLE a ADD FOREIGN KEY (chunk) REFERENCES chunks;
            INSERT INTO chunks VALUES (11, 1), (21, 2);
            INSERT INTO a VALUES (1, 1, 11), (2, 2, 21), (3, 4, 21)"""
    )
    (check,) = assert_mends(user_db, "duplicate_rate", UNIQUE_URL)
    assert sorted(user_db.sql("TABLE a")) == [(1, 1, 11), (3, 4, 11)]
    assert "estimates" in check.fix
