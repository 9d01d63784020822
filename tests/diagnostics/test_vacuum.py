"""Dead rows, bloat and wraparound, and what keeps VACUUM from mending them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ragjury._diagnostics.checks import bloat
from tests.support.database_under_test import DatabaseUnderTest, findings, named, only_check
from tests.support.faults.operations import SMALL_BLOAT
from tests.support.faults.tables import BIG, T
from tests.support.postgres import Postgres
from tests.support.waiting import wait_for


def test_no_vacuum_is_advised_while_an_old_transaction_keeps_the_rows(user_db):
    user_db.sql(BIG)
    old = user_db.connect()
    old.set_session(isolation_level="REPEATABLE READ")
    old.cursor().execute("SELECT 1")
    user_db.sql(f"DELETE FROM {T} WHERE c % 5 > 0")
    held = user_db.diagnose(SMALL_BLOAT)
    for check in named(held, "dead_rows") + named(held, "bloat"):
        assert (check.status, check.fix) == ("warn", None)
        assert f"session {old.info.backend_pid} holds VACUUM back" in check.detail
    old.rollback()
    user_db.psql(only_check(user_db.diagnose(), "dead_rows").fix)
    assert findings(user_db.diagnose()) == []


def test_bloat_is_estimated_near_the_truth_and_a_compact_table_has_none(user_db):
    user_db.sql(
        """CREATE TABLE t (id int PRIMARY KEY, gone int, flag bool, score float8, title text, e real[])
               WITH (fillfactor = 60);
           INSERT INTO t SELECT n, n, true, nullif(n % 3, 0), left(md5(n::text), n % 32),
                                CASE WHEN n % 101 = 0 THEN ARRAY(SELECT random() + n FROM generate_series(1, 1536)) END
             FROM generate_series(1, 20000) n;
           ALTER TABLE t DROP gone; CREATE INDEX ON t (score); CREATE INDEX ON t (upper(title)) WHERE id % 2 = 0;
           ANALYZE"""
    )
    checks = "[thresholds]\nbloat_mb = 0.1\nbloat_share = 0.25"
    assert only_check(user_db.diagnose(checks), "bloat").status == "pass"
    user_db.sql("DELETE FROM t WHERE id % 7 > 1; VACUUM t")
    found = named(user_db.diagnose(checks), "bloat")
    sizes = "SELECT " + ", ".join(f"pg_table_size('{check.subject}')" for check in found)
    ((*before,),), ((*after,),) = user_db.sql(sizes), user_db.sql(f"VACUUM FULL t; {sizes}")
    assert len(found) >= 3
    for check, old, new in zip(found, before, after, strict=True):
        assert check.value == pytest.approx(1 - new / old, abs=0.06), check


def test_rows_that_came_wider_than_the_statistics_know_are_no_bloat(user_db):
    user_db.sql(
        """CREATE TABLE t (id int, body text); INSERT INTO t VALUES (0, NULL); ANALYZE t;
           INSERT INTO t SELECT n, repeat('x', 500) FROM generate_series(1, 2000) n"""
    )
    assert only_check(user_db.diagnose(SMALL_BLOAT), "bloat").status == "pass"


def test_bloat_needs_statistics_and_its_fix_never_waits(user_db, monkeypatch):
    user_db.sql(
        """CREATE TABLE t AS SELECT n FROM generate_series(1, 20000) n;
           DELETE FROM t WHERE n % 5 > 0; VACUUM t"""
    )
    unknown = only_check(user_db.diagnose(SMALL_BLOAT), "bloat")
    assert unknown.status == "unavailable"
    user_db.psql(unknown.fix)
    check = only_check(user_db.diagnose(SMALL_BLOAT), "bloat")
    user_db.connect().cursor().execute("SELECT FROM t")
    assert "lock not available" in user_db.psql(check.fix)
    monkeypatch.setattr(bloat, "_QUICK_COMPACT_BYTES", 0)
    large = only_check(user_db.diagnose(SMALL_BLOAT), "bloat")
    assert (large.status, large.fix, "pg_repack" in large.detail) == ("warn", None, True)


def skip_ids(server, *, transactions=0, multixacts=0):
    """Move a server's next ids forward, each to the start of a file of the log of its kind."""
    server.stop("fast")
    options = []
    files = []
    if transactions:
        options += ["-x", str(transactions)]
        files.append(f"pg_xact/{transactions // 2**20:04X}")
    if multixacts:
        options += ["-m", f"{multixacts},1"]
        files.append(f"pg_multixact/offsets/{multixacts // 2**16:04X}")
    server._run("pg_resetwal", *options, "data")
    for name in files:
        path = server.folder / "data" / name
        path.write_bytes(bytes(2**18))
        path.chmod(0o666)
    server.start()


@pytest.mark.slow
def test_ids_that_have_really_aged(postgres):
    # Otherwise autovacuum would freeze them, even though it is off.
    never = {f"autovacuum_{kind}freeze_max_age": 2 * 10**9 for kind in ("", "multixact_")}
    server = Postgres(postgres.programs, autovacuum="off", max_prepared_transactions=1, **never)
    try:
        with DatabaseUnderTest(server) as user_db:
            user_db.sql("CREATE TABLE t (id int PRIMARY KEY, body text); INSERT INTO t VALUES (1)")
            assert only_check(user_db.diagnose(), "wraparound").status == "pass"

            skip_ids(server, multixacts=600 * 2**20)
            here, others = named(user_db.diagnose(), "wraparound")
            assert (here.status, here.unit, here.value) == ("warn", "multixact", 600 * 2**20 - 1)
            assert (others.subject, others.fix) == ("other databases", None)
            assert "Only autovacuum can reach 'template0'" in others.detail
            user_db.psql(here.fix)
            assert only_check(user_db.diagnose(), "wraparound").subject == "other databases"

            skip_ids(server, transactions=1500 * 2**20)
            user_db.sql("VACUUM (FREEZE, PROCESS_TOAST false)")
            here, _ = named(user_db.diagnose(url=user_db.role()), "wraparound")
            assert (here.status, here.unit) == ("fail", "transaction")
            assert here.examples[0]["table"].endswith("(its TOAST table)")
            user_db.psql(here.fix)
            assert only_check(user_db.diagnose(), "wraparound").subject == "other databases"

            assert_a_prepared_transaction_is_named(user_db)
    finally:
        server.remove()


def assert_a_prepared_transaction_is_named(user_db):
    user_db.sql("BEGIN; UPDATE t SET body = 'x'; PREPARE TRANSACTION 'forgotten';")
    user_db.sql("SELECT txid_current();" * 30)
    checks = "[thresholds]\nwraparound_age = 20\nblocked_query_s = 0"
    with ThreadPoolExecutor() as pool:
        waiter = user_db.connect()
        waiter.autocommit = True
        pool.submit(waiter.cursor().execute, "UPDATE t SET body = 'y'")
        try:
            wait_for(lambda: user_db.sql("SELECT FROM pg_locks WHERE NOT granted"))
            diagnosis = user_db.diagnose(checks)
        finally:
            user_db.sql("ROLLBACK PREPARED 'forgotten'")
    for check in [*named(diagnosis, "wraparound"), only_check(diagnosis, "blocked_queries")]:
        assert (check.fix, "'forgotten'" in check.detail) == (None, True), check
