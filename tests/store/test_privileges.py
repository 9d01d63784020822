"""On Supabase, the store's tables are closed to the roles of its API, and to them alone."""

import subprocess
from uuid import uuid4

import pytest

import ragjury
from ragjury._store import migrate
from ragjury._store.database import Database, _parse, close_database, open_database
from tests.support.database_under_test import DatabaseUnderTest
from tests.support.faults.operations import API_ROLES, SUPABASE
from tests.support.samples import GOLDEN, OUTPUTS

OPEN_OBJECTS = """
SELECT relname::text FROM pg_class c, unnest(ARRAY['anon', 'authenticated']) AS role
 WHERE relnamespace = 'public'::regnamespace
   AND CASE relkind
       WHEN 'S' THEN has_sequence_privilege(role, c.oid, 'USAGE, SELECT, UPDATE')
       WHEN 'r' THEN has_any_column_privilege(role, c.oid, 'SELECT, INSERT, UPDATE, REFERENCES')
                  OR has_table_privilege(role, c.oid, 'DELETE, TRUNCATE, TRIGGER') END
 UNION
SELECT proname FROM pg_proc p, unnest(ARRAY['anon', 'authenticated']) AS role
 WHERE pronamespace = 'public'::regnamespace AND has_function_privilege(role, p.oid, 'EXECUTE')"""
OTHER_APPLICATION = """CREATE TABLE todos (id serial);
CREATE FUNCTION answer() RETURNS int LANGUAGE sql AS 'SELECT 42';"""


def open_objects(database):
    return {name for (name,) in database.sql(OPEN_OBJECTS)}


def reopen(url):
    close_database(open_database(url))


def name_in(url):
    return url.partition("//")[2].partition(":")[0]


@pytest.fixture
def store(postgres):
    """A current store, on a server that has Supabase's roles."""
    with DatabaseUnderTest(postgres, postgres.new_store().rpartition("/")[2]) as database:
        database.sql(API_ROLES)
        yield database


@pytest.mark.parametrize("revision", [None, "0009"])
def test_a_new_or_migrated_store_is_closed_and_another_application_is_not(user_db, revision):
    user_db.sql(SUPABASE + OTHER_APPLICATION)
    # Supabase's own `postgres` is no superuser either.
    url = user_db.role(
        "GRANT CREATE ON SCHEMA public TO {};"
        + SUPABASE.removeprefix(API_ROLES).replace("PRIVILEGES", "PRIVILEGES FOR ROLE {}")
    )
    if revision:
        old = Database(_parse(url))
        with old.write() as tx:
            migrate.upgrade(tx, "the test's database", revision)
        old.engine.dispose()
        assert open_objects(user_db) > {"runs", "runs_id_seq", "ragjury_refuse_change"}
    reopen(url)
    assert open_objects(user_db) == {"todos", "todos_id_seq", "answer"}
    user_db.psql("SET ROLE service_role; TABLE runs; TABLE themes")


def test_a_current_store_is_closed_however_it_was_opened_and_the_team_keeps_working(store):
    anyone = store.role()
    member = store.role("GRANT authenticated TO {}")
    by_grantor = store.role()
    by_anon = store.role()
    end_user = f"customer_{uuid4().hex}"
    grantor = '"Gran""tor"'
    store.sql(
        f"""CREATE ROLE {end_user} IN ROLE authenticated ROLE authenticator;
        GRANT ALL ON ALL TABLES IN SCHEMA public TO authenticated;
        GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO authenticated;
        GRANT SELECT ON alembic_version TO PUBLIC;
        GRANT SELECT (id) ON themes TO PUBLIC, "Every%one";
        GRANT SELECT ON runs, cases TO {grantor} WITH GRANT OPTION;
        GRANT SELECT ON jobs TO anon WITH GRANT OPTION;
        SET ROLE {grantor}; GRANT SELECT ON runs TO anon, {name_in(by_grantor)};
        GRANT SELECT (key) ON cases TO anon;
        SET ROLE anon; GRANT SELECT ON jobs TO {name_in(by_anon)}"""
    )
    before = open_objects(store)
    # Neither of these may change a grant, and both can open it.
    reopen(anyone)
    reopen(f"{store.url}?options=-c%20default_transaction_read_only%3Don")
    assert open_objects(store) == before

    reopen(store.url)
    assert open_objects(store) == set()
    reopen(anyone)
    store.psql(
        f"""SET ROLE {name_in(anyone)}; SELECT id FROM themes;
        SET ROLE {name_in(by_anon)}; TABLE jobs;
        SET ROLE {name_in(by_grantor)}; TABLE runs;
        SET ROLE {grantor}; GRANT SELECT ON cases TO service_role"""
    )
    for role, table in ((end_user, "runs"), (name_in(anyone), "themes")):
        assert "permission denied" in store.psql(f"SET ROLE {role}; TABLE {table}", check=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAGJURY_DATABASE_URL", member)
        ragjury.evaluate(OUTPUTS, GOLDEN)
    assert store.sql("SELECT count(*) FROM outputs") == [(4,)]


def test_a_restored_store_is_closed(store, user_db, cli, monkeypatch):
    user_db.sql(SUPABASE)
    dump = subprocess.run(
        [store.server.programs / "pg_dump", store.url], capture_output=True, text=True, check=True
    )
    user_db.psql(dump.stdout)
    assert "alembic_version" in open_objects(user_db)
    cli("backup", "copy.db")
    monkeypatch.setenv("RAGJURY_DATABASE_URL", user_db.url)
    cli("restore", "copy.db")
    assert open_objects(user_db) == set()
