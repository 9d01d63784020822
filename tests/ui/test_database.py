"""The Database page gives no verdict that it has no evidence for."""

import re
import socket
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import select, update

import ragjury
from ragjury import Check
from ragjury._core.workspace import open_workspace
from ragjury._store import diagnoses, schema
from ragjury._ui.frame.auth import MODE_VARIABLE
from tests.support.postgres import PASSWORD
from tests.support.visitor import Visitor

URL = "RAGJURY_DIAGNOSE_URL"
AGE = "The last result is less than a minute old"


def store(diagnosis, **changes):
    """Store a changed diagnosis as the only one, under the name that the page has for it."""
    changed = replace(diagnosis, **changes)
    with open_workspace().write() as tx:
        diagnoses.forget(tx, diagnosis.database)
        diagnoses.add(tx, changed, changed.summary(), "system")
    return changed


@pytest.fixture
def healthy(user_db, monkeypatch):
    """A database whose last diagnosis says that it is healthy."""
    user_db.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    monkeypatch.setenv(URL, user_db.url)
    diagnosis = ragjury.diagnose()
    return store(diagnosis, checks=diagnosis.having("pass"))


def assert_no_verdict(visitor, title, *words):
    assert visitor.title == title
    assert "Healthy" not in visitor.text
    assert PASSWORD not in visitor.markup
    for said in words:
        assert said in visitor.text


def test_a_server_that_is_down_is_not_healthy(healthy, postgres, monkeypatch):
    admin = Visitor("./database")
    assert admin.title.startswith("Healthy")
    postgres.stop("fast")
    try:
        next(button for button in admin.app.button if button.label == "Check now").click().run()
        assert_no_verdict(admin, "system cannot be reached", AGE, "refused")
        assert_no_verdict(admin.open("./database?view=setup"), "system cannot be reached", AGE)
        monkeypatch.setenv(MODE_VARIABLE, "read-only")
        viewer = Visitor("./database")
        assert_no_verdict(viewer, "system cannot be reached", AGE)
    finally:
        postgres.start()
    assert viewer.open("./database").title.startswith("Healthy")


def test_other_results_that_no_longer_hold(healthy, user_db, monkeypatch, write):
    visitor = Visitor("./database")
    store(healthy, created_at=healthy.created_at - timedelta(days=22))
    assert_no_verdict(visitor.open("./database"), "Not checked for 3 weeks", "is 3 weeks old")

    store(healthy)
    ragjury.setup_checks(replace={"tables": [{"name": "t", "required": ["id"]}]})
    assert_no_verdict(visitor.open("./database"), "Not checked since the set-up changed", AGE)

    monkeypatch.setenv(URL, user_db.url.replace(PASSWORD, f"{PASSWORD}x"))
    visitor.open("./database")
    assert_no_verdict(visitor, "system cannot be reached", AGE, "password authentication failed")

    monkeypatch.delenv(URL)
    visitor.open(f"./database?database={healthy.database}")
    assert_no_verdict(visitor, "Known only from an earlier result", AGE)

    write("ragjury.toml", "[databases.system]\nurl = '$GONE'\nchecks = 'gone.toml'")
    assert_no_verdict(visitor.open("./database"), "system cannot be checked", AGE, "GONE, which")
    monkeypatch.setenv("GONE", user_db.url)
    assert_no_verdict(visitor.open("./database"), "system cannot be checked", AGE, "gone.toml")


@pytest.mark.slow
def test_a_host_that_never_answers_does_not_hold_up_the_page(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        monkeypatch.setenv(URL, f"postgresql://me@127.0.0.1:{port}/db?connect_timeout=600")
        visitor = Visitor("./database")
        for _ in range(2):
            assert_no_verdict(
                visitor.open("./database"), "system cannot be reached", "not answered"
            )
        # All three views shared one attempt, which is still waiting.
        silent.setblocking(False)
        with silent.accept()[0], pytest.raises(BlockingIOError):
            silent.accept()


def test_a_diagnosis_of_the_release_opens_and_is_compared_with(healthy):
    old_keys = "name subject status value detail fix unit target examples plan p50 rows_a_second"
    with open_workspace().write() as tx:
        report = tx.scalar(select(schema.diagnoses.c.report))
        checks = [{key: check[key] for key in old_keys.split()} for check in report["checks"]]
        old = {"checks": checks, "tables": report["tables"], "drills": []}
        tx.execute(update(schema.diagnoses).values(report=old, name=None))
    visitor = Visitor("./database")
    assert visitor.title.startswith("Healthy")
    assert f"{healthy.server.partition('.')[0]} · system" in visitor.text
    assert ragjury.diagnose().previous_at == healthy.created_at


def test_hundreds_of_findings_are_drawn_a_page_at_a_time(healthy):
    found = [Check("bloat", f"t{n}", "warn", n, "Large.", f"VACUUM t{n};") for n in range(500)]
    store(healthy, checks=found + healthy.checks)
    visitor = Visitor("./database")
    assert len(visitor.app.code) == 3
    visitor.follow("Bloat: 497 more").open("./database?check=bloat&page=25")
    assert [code.value for code in visitor.app.code] == [check.fix for check in found[480:]]


def test_a_vector_store_and_its_golden_set_are_set_up_on_the_page(vector_db, monkeypatch):
    vector_db.sql(
        """CREATE EXTENSION vector;
           CREATE TABLE chunks (id text PRIMARY KEY, content text, metadata jsonb, v vector(2));
           INSERT INTO chunks SELECT n, n, '{"topic": "a"}', ARRAY[n, 1]
             FROM generate_series(1, 30) n;
           CREATE INDEX ON chunks USING hnsw (v vector_l2_ops)"""
    )
    monkeypatch.setenv(URL, vector_db.url)
    ragjury.datasets.publish([{"id": "q", "question": "?", "relevant_ids": ["1", "lost"]}], "gold")
    visitor = Visitor("./database").follow("Set up the distance")

    def submit(label):
        next(button for button in visitor.app.button if button.label == label).click().run()
        visitor.app.run()  # as the browser does, when the page sends it to its own top
        assert "✓" in visitor.text

    next(box for box in visitor.app.selectbox if "Distance" in box.label).select("cosine")
    assert "topic" in visitor.app.multiselect[0].options
    visitor.app.checkbox[0].check()
    submit("Add the store")
    # There is only one store, so the form now edits it.
    visitor.app.number_input[0].set_value(5)
    submit("Save")
    visitor.follow("Golden set")
    submit("Use this golden set")
    assert ragjury.setup_checks().setup == {
        "vector_stores": [{"table": "chunks", "distance": "cosine", "k": 5, "filters": []}],
        "golden_set": "gold",
    }
    diagnosis = ragjury.diagnose()
    assert {"vector_distance", "golden_ids"} <= {change.name for change in diagnosis.changes}
    assert {check.setup for check in diagnosis.checks} == {None, "unique", "required", "queries"}


@pytest.mark.slow
def test_the_demo_marks_its_recording(filled_demo):
    visitor = Visitor("./database?demo=1")
    assert visitor.title.startswith("Not healthy")
    assert re.search(r"PostgreSQL \d+\.\d+ · papers · recorded on", visitor.text)
    assert not visitor.app.button


def test_a_findings_link_opens_the_set_up_of_its_own_store(vector_db, monkeypatch):
    vector_db.sql(
        "CREATE EXTENSION vector; CREATE TABLE a (id int PRIMARY KEY, v vector(2));"
        "CREATE TABLE b (LIKE a INCLUDING ALL)"
    )
    monkeypatch.setenv(URL, vector_db.url)
    visitor = Visitor("./database?view=setup&part=vector_stores&store=public.b.v")
    assert [box.value for box in visitor.app.selectbox if box.label == "Table"] == ["b"]


def test_a_form_that_a_link_opened_replaces_no_other_store(vector_db, monkeypatch):
    vector_db.sql(
        "CREATE EXTENSION vector; CREATE TABLE a (id int PRIMARY KEY, v vector(2), w vector(2));"
        "CREATE TABLE b (id int PRIMARY KEY, v vector(2))"
    )
    monkeypatch.setenv(URL, vector_db.url)
    first = {"table": "a", "embedding": "v", "k": 3}
    ragjury.setup_checks(replace={"vector_stores": [first]})

    def saved_after_submitting(visitor):
        submit = ("Save", "Add the store")
        next(button for button in visitor.app.button if button.label in submit).click().run()
        return ragjury.setup_checks().setup["vector_stores"]

    link = "./database?view=setup&part=vector_stores&store=public.a."
    second = {"table": "a", "embedding": "w"}
    assert saved_after_submitting(Visitor(f"{link}w")) == [first, second]
    visitor = Visitor(f"{link}v")
    next(box for box in visitor.app.selectbox if box.label == "Table").select("b").run()
    assert saved_after_submitting(visitor) == [first, second, {"table": "b"}]


def test_a_viewer_is_not_shown_a_rules_condition_in_its_fix(healthy, user_db, monkeypatch):
    user_db.sql("INSERT INTO t VALUES (2), (3), (4711)")
    ragjury.setup_checks(replace={"tables": [{"name": "t", "forbid": {"x": "id = 4711"}}]})
    ragjury.diagnose()

    def shown():
        visitor = Visitor("./database?check=forbidden_rows")
        return visitor.text + "".join(code.value for code in visitor.app.code)

    assert "id = 4711" in shown()
    monkeypatch.setenv(MODE_VARIABLE, "read-only")
    assert "id = 4711" not in shown()
