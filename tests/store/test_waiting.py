"""Large writes let others write meanwhile, and still show only whole."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, func, select

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.corpus import import_corpus, importing, list_corpora
from ragjury._features.erasure.sweep import sweep as sweep_after_erasure
from ragjury._features.review import RatingsOptions, plan_ratings, store_ratings
from ragjury._readers.corpus import read_passages
from ragjury._store import schema
from ragjury._store.database import Database, _parse
from ragjury._store.review import queues
from ragjury._store.upkeep import sweeping
from tests.support.reviewing import Reviewer, labels, queue_of
from tests.support.samples import numbered

pytestmark = pytest.mark.slow


def count(workspace, table):
    with workspace.read() as tx:
        return tx.scalar(select(func.count()).select_from(table))


def ratings_by(reviewer, workspace, size):
    rows = [
        {"run": "run", "id": case["id"], "reviewer": reviewer, "criterion": "rating", "value": 2}
        for case in numbered(size, "answer {n}")
    ]
    return plan_ratings(workspace, rows, "q", RatingsOptions())


def test_a_writer_that_begins_again_at_once_lets_a_waiting_one_in():
    # Two objects have no lock in common but SQLite's, as two processes have not.
    busy, waiting = Database(_parse("turns.db")), Database(_parse("turns.db"))
    order = []

    def wait():
        with waiting.write():
            order.append("waiting")

    thread = threading.Thread(target=wait)
    with busy.write():
        thread.start()
        time.sleep(0.3)
    with busy.write():
        order.append("busy")
    thread.join()
    assert order == ["waiting", "busy"]


def test_more_ratings_take_no_more_statements():
    workspace = queue_of(60, overlap=3)
    statements = []
    event.listen(workspace.db.engine, "before_cursor_execute", lambda *_: statements.append(1))
    counts = []
    for reviewer, size in (("Ann", 2), ("Bob", 3), ("Cy", 60)):
        plan = ratings_by(reviewer, workspace, size)
        statements.clear()
        assert store_ratings(workspace, plan).new == size
        counts.append(len(statements))
    assert counts[2] <= counts[1] + 5


def test_an_import_of_ratings_builds_on_what_is_saved_while_it_is_prepared(database):
    workspace = queue_of(6, overlap=2)
    ann, bob = Reviewer(workspace, "Ann"), Reviewer(workspace, "Bob")

    def save_meanwhile(done, total):
        assert labels(workspace) == []
        ann.send({"item": ann.leased[0], "answers": {"rating": 5}, "comment": "Mine"})
        bob.send({"item": bob.leased[0], "answers": {"rating": 5}})

    imported = store_ratings(
        workspace.reporting_to(save_meanwhile), ratings_by("ann", workspace, 6)
    )
    assert (imported.new, imported.changed) == (5, 1)
    stored = sorted(
        (who, label.answers["rating"], label.comment) for _, who, label in labels(workspace)
    )
    assert stored == [*[("Ann", 2, "")] * 5, ("Ann", 2, "Mine"), ("Bob", 5, "")]
    assert bob.send()["progress"]["done"] == 7


def test_ratings_do_not_land_on_a_run_that_took_the_ids_of_the_rated_one():
    workspace = queue_of(3)
    plan = ratings_by("Ann", workspace, 3)
    ragjury.load_run("run").delete()
    ragjury.evaluate(numbered(3, "another answer {n}"), name="run", metrics="error_rate")
    with pytest.raises(ragjury.InputError, match="has just been deleted or replaced"):
        store_ratings(workspace, plan)
    assert labels(workspace) == []


def test_on_postgres_a_save_goes_on_while_ratings_are_inserted(postgres, monkeypatch):
    monkeypatch.setenv("RAGJURY_DATABASE_URL", postgres.new_store())
    workspace = queue_of(6, overlap=2)
    lock_slots = queues.lock_slots
    seen = []

    def label_as_a_newcomer():
        bob = Reviewer(workspace, "Bob")
        bob.send({"item": bob.leased[0], "answers": {"rating": 5}})
        return [who for _, who, _ in labels(workspace)]

    def save_first(tx, queue):
        if threading.current_thread() is threading.main_thread():
            seen.extend(pool.submit(label_as_a_newcomer).result(timeout=30))
        lock_slots(tx, queue)

    monkeypatch.setattr(queues, "lock_slots", save_first)
    with ThreadPoolExecutor() as pool:
        store_ratings(workspace, ratings_by("Ann", workspace, 6))
    assert (seen, len(labels(workspace))) == (["Bob"], 7)


def test_a_deleted_run_is_gone_at_once_and_its_rows_go_even_after_a_kill(workspace, monkeypatch):
    rows = [{"id": n, "answer": "So.", "reference": "So.", "kind": "a"} for n in range(3)]
    run = ragjury.evaluate(rows, name="run", metrics="token_f1")
    with monkeypatch.context() as killed:
        killed.setattr(sweeping, "sweep", lambda database: None)
        run.delete()
    assert (workspace.runs(), count(workspace, schema.outputs)) == ([], 3)
    monkeypatch.setattr(sweeping, "_SECONDS_PER_TRANSACTION", 0)
    ragjury.evaluate(rows[:1], name="run", metrics="token_f1")
    assert [count(workspace, t) for t in (schema.runs, schema.outputs, schema.scores)] == [1, 1, 1]


def test_an_erasure_takes_what_a_killed_deletion_has_left(monkeypatch):
    run = ragjury.evaluate(numbered(3, "answer {n}"), name="run", metrics="error_rate")
    with monkeypatch.context() as killed:
        killed.setattr(sweeping, "sweep", lambda database: None)
        run.delete()
    sweep_after_erasure(open_workspace())
    assert count(open_workspace(), schema.outputs) == 0


def test_a_corpus_that_is_changed_on_a_copy_ends_as_one_changed_in_place(monkeypatch):
    def add(name, *texts):
        rows = [{"id": n, "text": text} for n, text in enumerate(texts)]
        import_corpus(workspace.reporting_to(look), name, read_passages(rows))

    def found(name):
        return [(hit.text, hit.score) for hit in ragjury.corpus.search(name, "red blue fox").hits]

    def look(done, total):
        seen.add(sum(corpus.terms for corpus in list_corpora(workspace)))

    workspace, seen = open_workspace(), set()
    for name in ("in place", "copied"):
        add(name, "red fox", "red hen")
    ragjury.datasets.create("gold", corpus="copied")
    add("in place", "a big blue fox")
    monkeypatch.setattr(importing, "_LARGE_IMPORT", 0)
    look(0, 0)
    add("copied", "a big blue fox")
    assert found("copied") == found("in place")
    assert len(seen) == 1
    assert ragjury.datasets.attention("gold")["corpus"] == "copied"
    assert count(workspace, schema.corpus_passages) == 4
