"""Leases, slots and verdicts, on both databases."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ragjury
from ragjury._features.review import annotation
from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.annotation import leave_queue
from ragjury._features.review.labels import LEASE, adjudicate_item
from ragjury._features.review.queues import delete_queue, list_queues
from ragjury._store import schema
from ragjury._store.database import Database, _parse
from tests.support.reviewing import MIXED, Reviewer, labels, make_queue, revisions
from tests.support.samples import numbered


@pytest.fixture(autouse=True)
def run(workspace):
    return ragjury.evaluate(numbered(60), metrics="token_f1")


def rating(item, value=3, **more):
    return {"item": item, "answers": {"rating": value}, **more}


def test_twenty_reviewers_at_once_fill_every_slot_exactly_once(workspace, database):
    make_queue(workspace, overlap=3)

    def work(number):
        # A connection pool and a write lock of its own, as a separate server would have.
        own = type(workspace)(Database(_parse(database)), workspace.settings, workspace.actor)
        judge = Reviewer(own, f"Reviewer {number}")
        while judge.leased:
            judge.send(rating(judge.leased[0]))
        own.db.engine.dispose()

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(work, range(20)))
    given = labels(workspace)
    assert set(Counter(case for case, _, _ in given).values()) == {3}
    assert len({(case, reviewer) for case, reviewer, _ in given}) == revisions(workspace) == 180
    ((_, progress),) = list_queues(workspace)
    assert (progress.slots, progress.done, progress.held) == (180, 180, 0)


def test_held_is_told_from_finished_and_leases_lapse(workspace, monkeypatch):
    make_queue(workspace, selection={"size": 2})
    holder, waiter = Reviewer(workspace, "Holder"), Reviewer(workspace, "Waiter")
    assert (waiter.leased, waiter.reply["counts"]["blocked"]) == ([], 2)

    later = schema.now() + LEASE + timedelta(seconds=1)
    monkeypatch.setattr(annotation, "now", lambda: later)
    assert waiter.send()["hand"] == holder.leased
    waiter.finish(lambda _: {"rating": 1})
    assert waiter.reply["counts"] == {"done": 2, "left": 0, "blocked": 0}

    holder.send(rating(holder.leased[0], 5))  # too late for its slot, but not lost
    assert sorted(verdict.answers["rating"] for _, _, verdict in labels(workspace)) == [1, 1, 5]


def test_a_reviewer_leaves_most_of_a_queue_to_others_and_gives_back_on_leaving(workspace):
    make_queue(workspace)
    judge = Reviewer(workspace, "One")
    assert len(judge.leased) == 15
    assert len(judge.send(wanted=50)["hand"]) == 50
    last = judge.leased[-1]
    assert judge.send(keep=[last])["hand"][15:] == [last]
    leave_queue(judge.workspace, "q")
    assert list_queues(workspace)[0][1].held == 0


def test_sending_again_stores_once(workspace):
    make_queue(workspace)
    judge = Reviewer(workspace, "One")
    verdict = rating(judge.leased[0], token="same-token")
    for _ in range(2):
        assert judge.send(verdict, verdict)["stored"] == ["same-token"]
    assert revisions(workspace) == 1


def test_a_second_tab_does_not_overwrite_a_label_unknowingly(workspace):
    make_queue(workspace)
    tab, other = Reviewer(workspace, "One"), Reviewer(workspace, "One")
    item = tab.leased[0]
    tab.send(rating(item, 1, comment="Important"))
    (cause,) = other.send(rating(item, 5))["refused"].values()
    assert "another tab" in cause
    assert labels(workspace)[0][2].comment == "Important"


def test_undo_skip_and_amend(workspace, run):
    make_queue(workspace, selection={"size": 2})
    judge = Reviewer(workspace, "One")
    first, second = judge.leased
    judge.send(
        rating(first, 1),
        {"item": first, "state": "withdrawn"},
        {"item": second, "state": "skipped"},
    )
    assert judge.leased == [first]
    assert "human.rating" not in run.metrics
    assert Reviewer(workspace, "Two").leased == [second]

    history = judge.send(
        rating(first, 2), rating(first, 4, amends=True, comment=" On reflection\0 "), history=1
    )["history"]
    assert [(h["item"], h["state"], h["comment"]) for h in history] == [
        (first, "given", "On reflection"),
        (second, "skipped", ""),
    ]
    assert (run.metrics["human.rating"].value, revisions(workspace)) == (4, 5)


def test_a_bad_verdict_is_refused_alone(workspace):
    make_queue(workspace)
    judge = Reviewer(workspace, "One")
    item = judge.leased[0]
    bad = [rating(item, 6), rating(item, True), rating(10**9), rating(item, spans=[[0, 999]])]
    bad += [{"item": item}, {"item": item, "answers": {"rating": 1, "other": 1}}, {"item": "x"}]
    reply = judge.send(*bad, rating(item))
    assert (len(reply["refused"]), len(reply["stored"])) == (len(bad), 1)


def test_a_verdict_left_over_from_another_queue_is_stored_there(workspace):
    make_queue(workspace)
    make_queue(workspace, "other", rubric="thumbs")
    left_over = rating(Reviewer(workspace, "One").leased[0])
    Reviewer(workspace, "One", "other").send(left_over)
    assert (len(labels(workspace)), labels(workspace, "other")) == (1, [])


def test_a_verdict_for_a_deleted_queue_lands_on_no_other_item(workspace):
    make_queue(workspace)
    left_over = rating(Reviewer(workspace, "One").leased[0])
    delete_queue(workspace, "q")
    make_queue(workspace, selection={"seed": 1})
    assert len(Reviewer(workspace, "One").send(left_over)["refused"]) == 1


def test_the_final_label_is_the_ruling_or_else_the_mean_or_majority(workspace, run):
    make_queue(workspace, rubric=MIXED, overlap=3, selection={"size": 1})
    for name, *answers in [
        ("One", 1, True, "warm", ["long"], "x"),
        ("Two", 2, True, "warm", ["long", "vague"], "y"),
        ("Three", 3, False, "cold", [], "z"),
    ]:
        said = dict(zip((c.name for c in MIXED.criteria), answers, strict=True))
        Reviewer(workspace, name).finish(lambda _, said=said: said)

    def final():
        return {
            name[6:]: found.value
            for name, found in run.metrics.items()
            if name.startswith("human.")
        }

    expected = {
        "score": 2,
        "safe": 2 / 3,
        "tone.warm": 1,
        "tone.cold": 0,
        "faults.long": 1,
        "faults.vague": 0,
    }
    assert final() == pytest.approx(expected)

    ledger = load_queue_labels(workspace, "q")
    (docket,) = ledger.disputes()
    lead = workspace.acting_as("admin", "One")
    adjudicate_item(lead, "q", docket.item_id, {"score": 1})
    adjudicate_item(
        lead, "q", docket.item_id, {"score": 3, "safe": False, "tone": "cold", "faults": []}
    )
    assert final() == {
        "score": 3,
        "safe": 0,
        "tone.warm": 0,
        "tone.cold": 1,
        "faults.long": 0,
        "faults.vague": 0,
    }
    ruled = load_queue_labels(workspace, "q")
    assert ledger.is_open(docket)
    assert not ruled.is_open(ruled.disputes()[0])
    assert len(labels(workspace)) == 3  # the lead's own label still counts towards agreement
