"""The fixes that stop another session stop that very transaction, and no later one."""

from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from tests.support.database_under_test import only_check
from tests.support.waiting import wait_for

AT_ONCE = "[thresholds]\nlong_query_s = 0\nblocked_query_s = 0"


def test_a_session_that_has_gone_on_to_other_work_is_left_alone(user_db):
    session = user_db.connect()
    session.cursor().execute("SELECT 1")
    stale = only_check(user_db.diagnose(AT_ONCE), "long_queries")
    session.commit()
    session.cursor().execute("SELECT 2")
    user_db.psql(stale.fix)
    session.cursor().execute("SELECT 3")
    user_db.psql(only_check(user_db.diagnose(AT_ONCE), "long_queries").fix)
    assert only_check(user_db.diagnose(AT_ONCE), "long_queries").status == "pass"


def test_a_lone_query_is_cancelled_and_its_session_stays(user_db):
    session = user_db.connect()
    session.autocommit = True
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.cursor().execute, "SELECT pg_sleep(30)")
        wait_for(lambda: user_db.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        user_db.psql(only_check(user_db.diagnose(AT_ONCE), "long_queries").fix)
        with pytest.raises(psycopg2.errors.QueryCanceled):
            running.result()
    session.cursor().execute("SELECT 1")


def test_an_idle_session_that_holds_an_advisory_lock_is_ended(user_db):
    holder, waiter = user_db.connect(), user_db.connect()
    holder.autocommit = waiter.autocommit = True
    holder.cursor().execute("SELECT pg_advisory_lock(1)")
    with ThreadPoolExecutor() as pool:
        pool.submit(waiter.cursor().execute, "SELECT pg_advisory_lock(1)")
        try:
            wait_for(lambda: user_db.sql("SELECT FROM pg_locks WHERE NOT granted"))
            url = user_db.role()
            hidden = user_db.diagnose(AT_ONCE, url).having("unavailable")
            user_db.psql(next(check.fix for check in hidden if check.name == "blocked_queries"))
            user_db.psql(only_check(user_db.diagnose(AT_ONCE, url), "blocked_queries").fix)
            assert only_check(user_db.diagnose(AT_ONCE), "blocked_queries").status == "pass"
        finally:
            holder.close()
