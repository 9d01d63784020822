"""The recall that a diagnosis reports, against an exact search in NumPy."""

import json
from contextlib import closing, nullcontext

import numpy as np
import psycopg2
import pytest

from tests.support.database_under_test import named, only_check
from tests.support.faults.rag import LISTS, TABLE, index, store
from tests.support.pgbouncer import behind_pgbouncer

# So poor a graph misses neighbours even in a small table.
SPARSE_GRAPH = "WITH (m = 2, ef_construction = 4)"
DISTANCES = {
    "<=>": lambda rows, query: (
        1 - rows @ query / np.linalg.norm(rows, axis=1) / np.linalg.norm(query)
    ),
    "<->": lambda rows, query: np.linalg.norm(rows - query, axis=1),
    "<#>": lambda rows, query: -(rows @ query),
}


def numpy_recall(database, point, queries, operator, expression='"Emb"', where="true"):
    """The share of each query's ten nearest other rows that the index returns at this point."""
    with closing(psycopg2.connect(database.url)) as connection:
        cursor = connection.cursor()
        cursor.execute(
            "SET search_path = public, extensions; SET enable_seqscan = off; SET enable_sort = off;"
            f"SET {point['setting']} = {point['value']};"
            # In the order in which a diagnosis takes its queries.
            f"SELECT id, ({expression})::text FROM {TABLE} WHERE {where} ORDER BY md5(ctid::text)"
        )
        ids, texts = zip(*cursor.fetchall(), strict=True)
        vectors = np.array([json.loads(text) for text in texts])
        hits = 0
        for own in queries:
            nearest = np.argsort(DISTANCES[operator](vectors, vectors[own]))
            exact = [ids[row] for row in nearest if row != own][:10]
            cursor.execute(
                f"SELECT id FROM {TABLE} WHERE {where} ORDER BY {expression} {operator} '{texts[own]}' LIMIT 11"
            )
            found = [row for (row,) in cursor.fetchall() if row != ids[own]][:10]
            hits += len(set(exact) & set(found))
    return hits / 10 / len(queries)


@pytest.mark.parametrize(
    ("sql", "search", "is_pooled"),
    [
        (store() + index(rest=SPARSE_GRAPH), {"operator": "<=>"}, True),
        (store("halfvec(8)") + index('"Emb" halfvec_ip_ops', "ivfflat", LISTS), {"operator": "<#>"}, False),
        (
            store("vector", schema="extensions") + index('("Emb"::extensions.halfvec(8)) extensions.halfvec_l2_ops', "ivfflat", LISTS),
            {"operator": "<->", "expression": '"Emb"::halfvec(8)'},
            False,
        ),
        (store() + index(method="ivfflat", rest=f"{LISTS} WHERE id % 3 = 0"), {"operator": "<=>", "where": "id % 3 = 0"}, False),
    ],
    ids=["hnsw behind PgBouncer", "halfvec", "expression in another schema", "partial"],
)  # fmt: skip
def test_the_reported_recall_is_that_of_an_independent_search(vector_db, sql, search, is_pooled):
    vector_db.sql(sql)
    with behind_pgbouncer(vector_db) if is_pooled else nullcontext(vector_db.url) as url:
        check = only_check(vector_db.diagnose(url=url), "vector_recall")
        with closing(psycopg2.connect(url)) as connection:
            cursor = connection.cursor()
            cursor.execute(
                "SELECT name FROM pg_settings WHERE source = 'session' AND name ~ '\\.|^enable'"
            )
            assert cursor.fetchall() == []
    (current,) = [point for point in check.curve if point["is_current"]]
    assert check.value == current["recall"] < 0.95
    for point in (current, check.curve[len(check.curve) // 2]):
        independent = numpy_recall(vector_db, point, range(100), **search)
        assert point["recall"] == pytest.approx(independent, abs=0.003)
    if "hnsw" not in sql:
        (chosen,) = [point for point in check.curve if point["is_recommended"]]
        assert chosen == next(point for point in check.curve if point["low"] >= 0.9)
        independent = numpy_recall(vector_db, chosen, range(100, 150), **search)
        assert chosen["held_out"]["recall"] == pytest.approx(independent, abs=0.005)
        assert f"= {chosen['value']}'" in check.fix


def test_the_curve_is_printed_also_for_an_index_that_passes(vector_db, cli):
    vector_db.sql(store(rows=300) + index())
    printed = cli("diagnose", vector_db.url).output
    assert "PASS vector_recall" in printed
    rows = printed.partition("hnsw.ef_search  ")[2].splitlines()
    marks = ["current" in row for row in rows if row.split()[:1] in (["20"], ["40"])]
    assert marks == [False, True]
    # Stored vectors do as well at 20, which says little of questions.
    assert "That is the recommended value" in " ".join(printed.split())


def test_the_databases_owner_can_apply_the_setting(vector_db):
    vector_db.sql(store(rows=200) + index(method="ivfflat", rest="WITH (lists = 8)"))
    url = vector_db.role(
        f"GRANT pg_read_all_data TO {{}}; ALTER DATABASE {vector_db.name} OWNER TO {{}}"
    )
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        connection.cursor().execute(only_check(vector_db.diagnose(url=url), "vector_recall").fix)
    assert only_check(vector_db.diagnose(url=url), "vector_recall").status == "pass"


def test_one_setting_must_serve_every_index_and_reach_the_role(vector_db):
    vector_db.sql(
        store(rows=600)
        + index(method="ivfflat", rest="WITH (lists = 4)")
        + index('"Emb" vector_l2_ops', "ivfflat", "WITH (lists = 30)")
    )
    url = vector_db.role(
        f"GRANT pg_read_all_data TO {{}}; ALTER ROLE {{}} IN DATABASE {vector_db.name} SET ivfflat.probes = 1"
    )
    checks = named(vector_db.diagnose(url=url), "vector_recall")
    (statement,) = {check.fix.partition("ALTER ROLE")[2] for check in checks}
    assert statement
    assert [check.trial_tables for check in checks] == [[], []]
    vector_db.psql(checks[1].fix)
    assert [check.status for check in named(vector_db.diagnose(url=url), "vector_recall")] == [
        "pass"
    ] * 2


def test_a_setting_that_the_application_overrides_is_no_pass(vector_db):
    vector_db.sql(store() + index(method="ivfflat", rest=LISTS))
    fix = only_check(vector_db.diagnose(), "vector_recall").fix
    vector_db.sql("CREATE EXTENSION pg_stat_statements;" + "SET ivfflat.probes = 1;" * 5)
    low = only_check(vector_db.diagnose(), "vector_recall")
    assert (low.status, low.fix) == ("warn", None)
    vector_db.psql(fix)
    unknown = only_check(vector_db.diagnose(), "vector_recall")
    assert (unknown.status, "in its own sessions" in unknown.detail) == ("unavailable", True)
