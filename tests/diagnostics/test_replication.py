"""Replication lag and slots, with a real standby."""

import pytest

from tests.support.database_under_test import DatabaseUnderTest, findings, named, only_check
from tests.support.faults.operations import SMALL_BLOAT
from tests.support.faults.tables import BIG, T
from tests.support.postgres import Postgres, Standby
from tests.support.waiting import wait_for

ANY_LAG = "[thresholds]\nreplication_lag_s = 0\nreplication_lag_mb = 0"


def lag(database, checks=ANY_LAG, url=None):
    return only_check(database.diagnose(checks, url), "replication_lag")


def catch_up(primary, standby):
    ((position,),) = primary.sql("SELECT pg_switch_wal()")
    wait_for(lambda: standby.sql(f"SELECT WHERE pg_last_wal_replay_lsn() >= '{position}'"))


@pytest.fixture
def pair(postgres):
    """One database, on a primary and on its standby."""
    server = Postgres(postgres.programs, autovacuum="off", wal_level="logical")
    with DatabaseUnderTest(server) as primary:
        primary.callback(server.remove)
        primary.sql(f"{BIG} CREATE UNLOGGED TABLE cache (id serial PRIMARY KEY)")
        follower = Standby(
            server, "--create-slot", "--slot=follower", wal_receiver_status_interval=1
        )
        primary.callback(follower.remove)
        wait_for(lambda: primary.sql("SELECT FROM pg_stat_replication WHERE state = 'streaming'"))
        yield primary, DatabaseUnderTest(follower, primary.name)


def test_a_server_without_replicas_says_so(user_db):
    diagnosis = user_db.diagnose(url=user_db.role())
    check = only_check(diagnosis, "replication_lag")
    assert (check.status, check.value) == ("pass", None)
    assert check.detail.startswith("No replica is connected")
    assert only_check(diagnosis, "replication_slots").detail.endswith("no replication slots.")


@pytest.mark.slow
def test_a_standby_from_idle_to_paused_to_gone(pair):
    primary, standby = pair
    url = primary.role()
    standby_url = url.replace(f":{primary.server.port}/", f":{standby.server.port}/")
    # An idle primary is no lag, even if the WAL that it has sent ends in the middle of a record.
    unfinished = primary.connect()
    unfinished.cursor().execute("CREATE TABLE filler AS SELECT generate_series(1, 5000)")
    ((end,),) = primary.sql("SELECT pg_current_wal_insert_lsn() - 8192")
    wait_for(lambda: standby.sql(f"SELECT WHERE pg_last_wal_receive_lsn() >= '{end}'"))
    wait_for(lambda: lag(primary).status == "pass")
    diagnosis = standby.diagnose(f"{ANY_LAG}\nbloat_mb = 0.2")
    assert findings(diagnosis) == []
    assert only_check(diagnosis, "replication_lag").value == 0
    for name in ("dead_rows", "unused_indexes"):
        assert only_check(diagnosis, name).status == "unavailable"
    assert only_check(diagnosis, "bloat").status == "pass"
    assert [check for check in diagnosis.checks if "The server said" in check.detail] == []
    unfinished.close()

    hidden = lag(primary, url=url), lag(standby, url=standby_url)
    assert [check.status for check in hidden] == ["unavailable"] * 2
    assert "Run this on its primary" in hidden[1].fix
    primary.psql(hidden[1].fix)
    catch_up(primary, standby)
    assert lag(standby, None, standby_url).status == "pass"

    standby.sql("SELECT pg_wal_replay_pause()")
    primary.sql(f"UPDATE {T} SET c = 0")
    wait_for(lambda: lag(primary, "thresholds.replication_lag_s = 0.2", url).status == "warn")
    assert lag(primary, "thresholds.replication_lag_mb = 1").status == "warn"
    paused = lag(standby, None)
    assert (paused.status, paused.value > 0.2, "MB of WAL" in paused.detail) == ("warn", True, True)
    standby.psql(paused.fix)
    catch_up(primary, standby)
    assert lag(standby, None).status == "pass"
    assert only_check(primary.diagnose(), "replication_slots").status == "pass"

    primary.server.stop("fast")
    assert lag(standby, SMALL_BLOAT).status == "fail"
    standby.server.stop()
    primary.server.start()
    assert_slots_are_found_and_dropped(primary)
    primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
    wait_for(lambda: lag(primary).status == "fail")


def assert_slots_are_found_and_dropped(primary):
    DatabaseUnderTest(primary.server, "postgres").sql(
        "SELECT pg_create_logical_replication_slot('elsewhere', 'pgoutput')"
    )
    primary.sql(f"SELECT pg_create_physical_replication_slot('unused'); UPDATE {T} SET c = 1")
    slots = {check.subject: check for check in named(primary.diagnose(), "replication_slots")}
    assert {name: (check.status, check.value > 2**20) for name, check in slots.items()} == {
        "follower": ("warn", True),
        "elsewhere": ("warn", True),
        "unused": ("warn", False),
    }
    assert "holds VACUUM back" in slots["elsewhere"].detail
    # Its consumer has come back since, if only for a moment.
    primary.sql("SELECT pg_replication_slot_advance('follower', pg_current_wal_lsn())")
    for check in slots.values():
        primary.psql(check.fix)
    left = only_check(primary.diagnose(), "replication_slots")
    assert left.subject == "follower"
    primary.psql(left.fix)
    assert only_check(primary.diagnose(), "replication_slots").status == "pass"
