"""A database's saved set-up, and what is not checked without one."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.db_health import (
    ColumnRule,
    GoldenSet,
    Query,
    change_setup,
    diagnosis_history,
    find_database,
    load_setup,
    setup_items,
    stored_diagnosis,
    tables_to_choose_from,
)
from tests.support.database_under_test import named, only_check
from tests.support.postgres import PASSWORD

TABLE = """CREATE TABLE t (id serial PRIMARY KEY, a text, b int);
           INSERT INTO t (a, b) VALUES ('x', 1), ('x', 1), (NULL, 2)"""
WAITING = {"duplicate_rate": "unique", "required_values": "required", "query_latency": "queries"}


def waiting(diagnosis):
    return {check.name: check.setup for check in diagnosis.checks if check.setup}


def test_what_is_not_set_up_is_listed_as_not_checked(user_db, cli):
    user_db.sql(TABLE)
    diagnosis = user_db.diagnose()
    assert waiting(diagnosis) == WAITING
    assert {only_check(diagnosis, name).status for name in WAITING} == {"unavailable"}
    assert not any("`ragjury" in check.detail for check in diagnosis.checks)
    assert "NOT CHECKED required_values" in cli("diagnose", user_db.url).stdout
    assert waiting(user_db.diagnose(unique="t.a")).keys() == {"required_values", "query_latency"}


def test_the_command_saves_a_setup_that_is_merged_with_the_checks_file(
    database, user_db, cli, write, monkeypatch
):
    user_db.sql(TABLE)
    monkeypatch.setenv("URL", user_db.url)
    write("ragjury.toml", "[databases.mine]\nurl = '$URL'\nchecks = 'file.toml'")
    write("file.toml", "[[tables]]\nname = 't'\nrequired = ['a', 'b']")
    write(
        "saved.toml",
        "[[tables]]\nname = 't'\nrequired = ['a']\nunique = ['a', ['a', 'b']]\n"
        "[[queries]]\nname = 'q'\nsql = 'SELECT 1'",
    )
    saved = cli("setup-checks", "--replace", "saved.toml", "--json")["setup"]
    assert "t (a, b)" in cli("setup-checks", user_db.url).stdout

    def subjects(diagnosis, name):
        return sorted(check.subject for check in named(diagnosis, name))

    assert subjects(ragjury.diagnose("mine"), "required_values") == ["t.a", "t.b"]
    by_url = ragjury.diagnose(user_db.url, unique="t.a")
    assert subjects(by_url, "duplicate_rate") == ["t.a", "t.a+b"]
    assert (subjects(by_url, "required_values"), waiting(by_url)) == (["t.a"], {})

    cleared = cli("setup-checks", "--clear", "--json")
    assert (cleared["setup"], cleared["replaced"]) == ({}, saved)
    assert ragjury.setup_checks(replace=saved).setup == saved
    assert "needs no set-up" in cli("setup-checks", "store", status=2).stderr
    assert waiting(ragjury.diagnose("store")) == {}


def test_what_does_not_fit_is_refused_and_no_password_is_kept(user_db):
    user_db.sql(f"{TABLE}; CREATE TABLE users (password text)")
    for sql, reason in [
        ("SELECT nope FROM t", 'column "nope" does not exist'),
        ("SELECT 1 / (b - 1) FROM t", "division by zero"),
        ("DELETE FROM t", "writes"),
        ("WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone", "writes"),
        ("SELECT nextval('t_id_seq')", "read-only transaction"),
        ("SELECT 1; DROP TABLE t", "more than one statement"),
        (f"SELECT 1 -- {PASSWORD}", "hold a password"),
        ("SELECT 'postgresql://me:hunter2@db/x'", "hold a password"),
        ("SELECT 'host=db password=hunter2'", "hold a password"),
        ("SELECT * FROM users WHERE password = 'hunter2'", "hold a password"),
    ]:
        with pytest.raises(InputError, match=reason) as refusal:
            ragjury.setup_checks(user_db.url, replace={"queries": [{"name": "q", "sql": sql}]})
        assert PASSWORD not in str(refusal.value)
        assert "hunter2" not in str(refusal.value)
    for content, reason in [
        ({"tables": [{"name": "t", "unique": [["a", "c"]]}]}, "No column of public.t"),
        ({"tables": [{"name": "gone"}]}, "No table"),
        ({"golden_set": "none"}, "No golden set"),
        ({"table": []}, "no such key"),
    ]:
        with pytest.raises(InputError, match=reason):
            ragjury.setup_checks(user_db.url, replace=content)
    assert ragjury.setup_checks(user_db.url).setup == {}
    assert user_db.sql("SELECT count(*) FROM t") == [(3,)]
    harmless = {"name": "q", "sql": "SELECT password FROM users WHERE password IS NULL"}
    assert ragjury.setup_checks(user_db.url, replace={"queries": [harmless]}).setup
    assert not any(PASSWORD.encode() in file.read_bytes() for file in Path(".ragjury").iterdir())


def test_changes_at_once_are_all_kept_and_a_stale_one_is_refused(workspace, user_db):
    user_db.sql(TABLE)
    database = find_database(workspace, user_db.url)
    ragjury.setup_checks(user_db.url, replace={"tables": [{"name": "t", "forbid": {"f": "b < 0"}}]})
    queries = [Query(name=f"q{n}", sql=f"SELECT {n}") for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda query: change_setup(workspace, database, add=[query]), queries))
    edited = Query(name="q0", sql="SELECT 'edited'")
    change_setup(workspace, database, remove=queries[:1], add=[edited])
    with pytest.raises(InputError, match="Somebody has changed"):
        change_setup(workspace, database, remove=queries[:1], add=[Query(name="q0", sql="TABLE t")])
    with pytest.raises(InputError, match="has a query named 'q1' already"):
        change_setup(workspace, database, add=[Query(name="q1", sql="TABLE t")])
    with pytest.raises(InputError, match="No golden set"):
        change_setup(workspace, database, add=[GoldenSet("none")])
    saved = load_setup(workspace, database).saved
    assert set(setup_items(saved)) == {edited, *queries[1:]}
    assert saved.tables[0].forbid == {"f": "b < 0"}


def test_every_table_and_column_on_offer_can_be_checked(user_db):
    user_db.sql(
        '''CREATE SCHEMA other; CREATE TABLE other.t (a int); CREATE TABLE t (a int);
           CREATE TABLE "T" (a int, "A" int); CREATE TABLE "other.t" (" a" int, """a""" int)'''
    )
    workspace = open_workspace()
    database = find_database(workspace, user_db.url)
    rules = [
        ColumnRule("required", table.name, (column,))
        for table in tables_to_choose_from(workspace, database)
        for column in table.columns
    ]
    change_setup(workspace, database, add=rules)
    user_db.sql(
        """INSERT INTO other.t SELECT NULL FROM generate_series(1, 1);
           INSERT INTO t SELECT NULL FROM generate_series(1, 2);
           INSERT INTO "T" VALUES (NULL, NULL), (NULL, NULL), (NULL, NULL), (1, NULL);
           INSERT INTO "other.t" SELECT nullif(n / 6, 0), NULL FROM generate_series(1, 6) n"""
    )
    nulls = [check.value for check in named(user_db.diagnose(), "required_values")]
    assert sorted(nulls) == [1, 2, 3, 4, 5, 6]


def test_a_viewer_sees_no_sql_and_changes_nothing(user_db):
    user_db.sql(TABLE)
    query = {"name": "q", "sql": "SELECT * FROM t WHERE a = 'private'"}
    ragjury.setup_checks(user_db.url, replace={"queries": [query]})
    diagnosis = user_db.diagnose()
    viewer = open_workspace().acting_as("viewer")
    database = find_database(viewer, user_db.url)
    (reading,) = diagnosis_history(viewer, database.location)
    assert "private" in str(diagnosis)
    assert "private" not in f"{load_setup(viewer, database)} {stored_diagnosis(viewer, reading)}"
    with pytest.raises(InputError, match="needs the role admin"):
        change_setup(viewer, database, add=[Query(name="r", sql="SELECT 1")])
    with pytest.raises(InputError, match="needs the role admin"):
        tables_to_choose_from(viewer, database)
