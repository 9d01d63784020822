"""What Supabase's API roles can reach. `test_fixes.py` applies the fixes."""

from uuid import uuid4

import ragjury
from tests.support.database_under_test import named
from tests.support.faults.operations import API_ROLES, SUPABASE


def statuses(database):
    checks = named(database.diagnose(url=database.role()), "open_tables")
    return {
        check.subject.removeprefix("public."): (check.status, bool(check.fix)) for check in checks
    }


def test_only_what_row_security_does_not_guard_is_open(user_db):
    owner = f"supabase_{uuid4().hex}"
    user_db.sql(
        f"""{SUPABASE} CREATE ROLE {owner};
        CREATE TABLE plain (id int);
        CREATE TABLE guarded (id int); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE TABLE closed (id int); REVOKE ALL ON closed FROM anon, authenticated;
        CREATE TABLE its_own (id int); ALTER TABLE its_own ENABLE ROW LEVEL SECURITY, OWNER TO anon;
        CREATE SCHEMA private; CREATE TABLE private.unreachable (id int); GRANT ALL ON private.unreachable TO anon;
        CREATE SCHEMA realtime; CREATE TABLE realtime.subscription (id int); GRANT USAGE ON SCHEMA realtime TO anon;
        GRANT SELECT ON realtime.subscription TO anon; ALTER TABLE realtime.subscription OWNER TO {owner};
        CREATE VIEW private.inner_view AS TABLE guarded; CREATE VIEW bypasses AS TABLE private.inner_view;
        CREATE VIEW publishes AS TABLE closed; CREATE VIEW constant AS SELECT 1;
        CREATE VIEW bound AS TABLE guarded; GRANT SELECT ON guarded TO {owner}; ALTER VIEW bound OWNER TO {owner};
        CREATE VIEW invoker WITH (security_invoker = on) AS TABLE guarded; CREATE VIEW over_invoker AS TABLE invoker"""
    )
    assert statuses(user_db) == {
        "plain": ("fail", True),
        "its_own": ("fail", False),
        "bypasses": ("fail", True),
        "publishes": ("warn", True),
    }


def test_the_fix_leaves_the_teams_roles_their_access(user_db):
    user_db.sql(f"{API_ROLES} CREATE TABLE t (id int PRIMARY KEY, a int)")
    anyone = user_db.role().partition("//")[2].partition(":")[0]
    member = user_db.role('GRANT "Every%one" TO {}').partition("//")[2].partition(":")[0]
    user_db.sql('GRANT SELECT ON t TO PUBLIC; GRANT UPDATE (a) ON t TO "Every%one"')
    (check,) = named(user_db.diagnose(), "open_tables")
    assert "anon and authenticated can read it, and anon can write it" in check.detail
    assert ragjury.try_fix("open_tables", user_db.url).proven
    user_db.psql(check.fix)
    assert statuses(user_db) == {"database": ("pass", False)}
    user_db.psql(f"SET ROLE {anyone}; TABLE t; SET ROLE {member}; UPDATE t SET a = 1")
    assert "permission denied" in user_db.psql(
        f"SET ROLE {anyone}; UPDATE t SET a = 1", check=False
    )
