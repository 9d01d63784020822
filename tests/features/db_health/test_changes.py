"""What changed since the last diagnosis."""

from datetime import UTC, datetime

import pytest

from ragjury import Check, Diagnosis
from ragjury._features.db_health.changes import changes_between

RULES = "[[tables]]\nname = 't'\nrequired = ['a', 'b', 'c', 'd', {more}]"


def test_findings_are_followed_from_one_diagnosis_to_the_next(user_db, cli, write):
    user_db.sql(
        """CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int, d int, e int);
           INSERT INTO t VALUES (1, 1, NULL, NULL, NULL, NULL), (2, 1, 1, NULL, 1, 1);
           CREATE TABLE keyless (a int); CREATE TABLE accepted (a int)"""
    )
    first = user_db.diagnose(RULES.format(more="'e'"))
    assert (first.previous_at, first.changes) == (None, [])
    user_db.sql(
        """UPDATE t SET a = NULL, b = NULL, d = 1; UPDATE t SET c = 1 WHERE id = 1;
           ALTER TABLE keyless ADD PRIMARY KEY (a)"""
    )
    accept = "ignore = [{ check = 'tables_without_key', subject = '*accepted' }]\n"
    second = user_db.diagnose(accept + RULES.format(more=""))
    assert second.previous_at == first.created_at
    changes = [c for c in second.changes if c.name in ("required_values", "tables_without_key")]
    assert [(c.kind, c.subject, c.previous_value, c.value) for c in changes[:4]] == [
        ("new", "t.a", 0, 2),
        ("worse", "t.b", 1, 2),
        ("better", "t.c", 2, 1),
        ("resolved", "t.d", 1, 0),
    ]
    assert [(c.kind, c.subject) for c in changes[4:]] == [
        ("resolved", "public.keyless"),
        ("accepted", "public.accepted"),
        ("unchecked", "t.e"),
    ]
    assert second.to_dict()["changes"][0]["kind"] == "new"

    user_db.sql("DROP TABLE accepted")
    printed = cli("diagnose", user_db.url).stdout
    assert "no longer checked: required_values: t.a (was 2 rows)" in printed
    assert "resolved" not in printed


def check(status, value=None, subject="t", name="dead_rows", **rest):
    return Check(name, subject, status, value, "", **rest)


PASSED = check("pass", 0, "database")
LOCKED = check("unavailable", subject="2 tables", examples=[{"table": "u"}, {"table": "v"}])
RECALL = {"name": "vector_recall", "unit": "share", "limit": 0.9}
USED = {"name": "narrow_foreign_keys", "unit": "share", "limit": 0.75}
TIME = {"name": "query_latency", "unit": "ms", "limit": 50}


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ([check("warn")], [PASSED], ["resolved"]),
        ([check("warn")], [check("warn", subject="u")], ["new", "resolved"]),
        ([check("warn")], [], ["unchecked"]),
        ([check("warn")], [check("unavailable")], ["unchecked"]),
        ([check("warn")], [PASSED, LOCKED], ["unchecked"]),
        ([check("warn"), LOCKED], [LOCKED], ["resolved"]),
        ([check("warn")], [check("fail")], ["worse"]),
        ([check("warn", 0.8, **RECALL)], [check("warn", 0.5, **RECALL)], ["worse"]),
        ([check("warn", 0.5, **RECALL)], [check("warn", 0.8, **RECALL)], ["better"]),
        ([check("warn", 0.1, **USED)], [check("warn", 0.3, **USED)], ["worse"]),
        ([check("fail", 60, **TIME)], [check("fail", 90, **TIME)], []),
        ([check("fail", 60, **TIME)], [check("fail", 200, **TIME)], ["worse"]),
        ([check("fail", name="backup_restore")], [PASSED], []),
    ],
)
def test_kinds_of_change(before, after, kinds):
    earlier, later = (Diagnosis("db", datetime.now(UTC), checks, []) for checks in (before, after))
    assert [change.kind for change in changes_between(earlier, later)] == kinds


def test_a_finding_that_is_only_out_of_sight_is_not_resolved(vector_db):
    vector_db.sql(
        """CREATE EXTENSION vector; CREATE TABLE a (id int PRIMARY KEY, url text, v vector(2));
           INSERT INTO a VALUES (1, 'u', '[1,1]'), (2, 'u', '[1,2]'), (3, 'v', '[0,0]');
           CREATE TABLE b AS TABLE a; ALTER TABLE b ADD PRIMARY KEY (id)"""
    )
    unique = "[[tables]]\nname = 'a'\nunique = ['url']"
    vector_db.diagnose(unique)
    vector_db.connect().cursor().execute("LOCK b")
    changes = vector_db.diagnose(f"thresholds.duplicate_rate = 0.5\n{unique}").changes
    kinds = {(change.name, change.subject): change.kind for change in changes}
    assert kinds["zero_embeddings", "public.b.v"] == "unchecked"
    assert kinds["duplicate_rate", "a.url"] == "accepted"
