"""How near ids are to overflowing. `test_fixes.py` applies the fixes."""

import pytest

from tests.support.database_under_test import named, only_check
from tests.support.faults.operations import CHAIN


def test_a_narrow_key_is_as_near_as_its_keys_highest_value_or_its_sequence(user_db):
    user_db.sql(CHAIN.format("bigserial", "int", "int"))
    for change, status, share in [
        ("INSERT INTO a VALUES (-536870912)", "warn", 0.25),
        ("SELECT setval('a_id_seq', 2040109465)", "fail", 0.95),
        ("INSERT INTO a VALUES (3000000000)", "fail", 1),
    ]:
        user_db.sql(change)
        check = only_check(user_db.diagnose(), "narrow_foreign_keys")
        assert (check.subject, check.status) == ("public.b (id)", status)
        assert check.value == pytest.approx(share)
    assert "is at 3,000,000,000, so its newest rows cannot be referred to" in check.detail


def test_a_full_sequence_is_widened_with_all_that_refers_to_it(user_db):
    user_db.sql(CHAIN.format("serial", "int", "int") + "SELECT setval('a_id_seq', 2147483647)")
    check = only_check(user_db.diagnose(), "sequences")
    assert (check.status, check.trial_tables) == ("fail", ["public.a", "public.b", "public.c"])
    user_db.psql(check.fix)
    assert user_db.sql(
        """INSERT INTO a DEFAULT VALUES; INSERT INTO b SELECT max(id) FROM a;
           INSERT INTO c SELECT max(id), 1 FROM a; SELECT max(id) FROM joined"""
    ) == [(2**31,)]


def test_only_what_is_too_narrow_is_changed_and_only_where_sql_can(user_db):
    user_db.sql(
        """CREATE TABLE bounded (id int GENERATED ALWAYS AS IDENTITY (MAXVALUE 100) PRIMARY KEY);
           CREATE TABLE guarded (id serial PRIMARY KEY); CREATE POLICY mine ON guarded USING (id > 0);
           CREATE SEQUENCE widest;
           SELECT setval('bounded_id_seq', 80), setval('guarded_id_seq', 2100000000),
                  setval('widest', 9000000000000000000)"""
    )
    checks = {check.subject: check for check in named(user_db.diagnose(), "sequences")}
    assert "ALTER TABLE" not in checks["public.bounded_id_seq"].fix
    user_db.psql(checks["public.bounded_id_seq"].fix)
    left = named(user_db.diagnose(), "sequences")
    assert [(check.subject, check.fix) for check in left] == [
        ("public.guarded_id_seq", None),
        ("public.widest", None),
    ]
    assert "policy mine" in left[0].detail


def test_a_late_fix_does_not_move_a_sequence_back(user_db):
    user_db.sql("CREATE TABLE k (id serial PRIMARY KEY); INSERT INTO k VALUES (5)")
    check = only_check(user_db.diagnose(), "sequences")
    user_db.sql("SELECT setval('k_id_seq', 100)")
    user_db.psql(check.fix)
    assert user_db.sql("SELECT nextval('k_id_seq') > 100") == [(True,)]
