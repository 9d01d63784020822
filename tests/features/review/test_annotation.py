"""Leases, slots and labels, on both databases."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ragjury
from ragjury._features.review import annotation
from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.annotation import leave_queue
from ragjury._features.review.labels import LEASE_DURATION, adjudicate_item
from ragjury._features.review.queues import delete_queue, list_queues
from ragjury._store import schema
from ragjury._store.database import Database, _parse
from tests.support.reviewing import MIXED, Reviewer, labels, make_queue, revisions
from tests.support.samples import numbered


@pytest.fixture(autouse=True)
def run(workspace):
    return ragjury.evaluate(numbered(60), metrics="token_f1")


def rating(item, value=3, **more):
    """A label as the page sends it."""
    return {"item": item, "answers": {"rating": value}, **more}


@pytest.mark.slow
def test_twenty_reviewers_at_once_fill_every_slot_exactly_once(workspace, database):
    make_queue(workspace, overlap=3)

    def work(number):
        # A connection pool and a write lock of its own, as a separate server would have.
        separate = type(workspace)(Database(_parse(database)), workspace.settings, workspace.actor)
        reviewer = Reviewer(separate, f"Reviewer {number}")
        while reviewer.leased:
            reviewer.send(rating(reviewer.leased[0]))
        separate.db.engine.dispose()

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(work, range(20)))
    stored = labels(workspace)
    assert set(Counter(case for case, _, _ in stored).values()) == {3}
    assert len({(case, reviewer) for case, reviewer, _ in stored}) == revisions(workspace) == 180
    ((_, progress),) = list_queues(workspace)
    assert (progress.slots, progress.done, progress.held) == (180, 180, 0)


def test_leased_items_are_not_finished_and_leases_expire(workspace, monkeypatch):
    make_queue(workspace, selection={"size": 2})
    holder, waiter = Reviewer(workspace, "Holder"), Reviewer(workspace, "Waiter")
    assert waiter.leased == []
    assert waiter.reply["counts"]["blocked"] == 2

    later = schema.now() + LEASE_DURATION + timedelta(seconds=1)
    monkeypatch.setattr(annotation, "now", lambda: later)
    assert waiter.send()["leased"] == holder.leased
    waiter.finish(lambda _: {"rating": 1})
    assert waiter.reply["counts"] == {"done": 2, "left": 0, "blocked": 0}

    holder.send(rating(holder.leased[0], 5))  # It is too late for its slot, but is not lost.
    assert sorted(label.answers["rating"] for _, _, label in labels(workspace)) == [1, 1, 5]


def test_a_reviewer_leaves_most_of_a_queue_to_others_and_gives_back_on_leaving(workspace):
    make_queue(workspace)
    reviewer = Reviewer(workspace, "One")
    assert len(reviewer.leased) == 15
    assert len(reviewer.send(prefetch=50)["leased"]) == 50
    last = reviewer.leased[-1]
    assert reviewer.send(in_use=[last])["leased"][15:] == [last]
    leave_queue(reviewer.workspace, "q")
    assert list_queues(workspace)[0][1].held == 0


def test_sending_again_stores_once(workspace):
    make_queue(workspace)
    reviewer = Reviewer(workspace, "One")
    label = rating(reviewer.leased[0], token="same-token")
    for _ in range(2):
        assert reviewer.send(label, label)["stored"] == ["same-token"]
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
    reviewer = Reviewer(workspace, "One")
    first, second = reviewer.leased
    reviewer.send(
        rating(first, 1),
        {"item": first, "state": "withdrawn"},
        {"item": second, "state": "skipped"},
    )
    assert reviewer.leased == [first]
    assert "human.rating" not in run.metrics
    assert Reviewer(workspace, "Two").leased == [second]

    history = reviewer.send(
        rating(first, 2), rating(first, 4, amends=True, comment=" On reflection\0 "), history=1
    )["history"]
    assert [(label["item"], label["state"], label["comment"]) for label in history] == [
        (first, "given", "On reflection"),
        (second, "skipped", ""),
    ]
    assert run.metrics["human.rating"].value == 4
    assert revisions(workspace) == 5


def test_a_bad_label_is_refused_alone(workspace):
    make_queue(workspace)
    reviewer = Reviewer(workspace, "One")
    item = reviewer.leased[0]
    bad = [rating(item, 6), rating(item, True), rating(10**9), rating(item, spans=[[0, 999]])]
    bad += [{"item": item}, {"item": item, "answers": {"rating": 1, "other": 1}}, {"item": "x"}]
    reply = reviewer.send(*bad, rating(item))
    assert len(reply["refused"]) == len(bad)
    assert len(reply["stored"]) == 1


def test_a_label_left_over_from_another_queue_is_stored_there(workspace):
    make_queue(workspace)
    make_queue(workspace, "other", rubric="thumbs")
    left_over = rating(Reviewer(workspace, "One").leased[0])
    Reviewer(workspace, "One", "other").send(left_over)
    assert len(labels(workspace)) == 1
    assert labels(workspace, "other") == []


def test_a_label_for_a_deleted_queue_lands_on_no_other_item(workspace):
    make_queue(workspace)
    left_over = rating(Reviewer(workspace, "One").leased[0])
    delete_queue(workspace, "q")
    make_queue(workspace, selection={"seed": 1})
    assert len(Reviewer(workspace, "One").send(left_over)["refused"]) == 1


def test_the_final_label_is_the_adjudication_or_else_the_mean_or_majority(workspace, run):
    make_queue(workspace, rubric=MIXED, overlap=3, selection={"size": 1})
    for name, *answers in [
        ("One", 1, True, "warm", ["long"], "x"),
        ("Two", 2, True, "warm", ["long", "vague"], "y"),
        ("Three", 3, False, "cold", [], "z"),
    ]:
        by_criterion = dict(zip((c.name for c in MIXED.criteria), answers, strict=True))
        Reviewer(workspace, name).finish(lambda _, by_criterion=by_criterion: by_criterion)

    def final():
        return {
            name.removeprefix("human."): aggregate.value
            for name, aggregate in run.metrics.items()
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

    before = load_queue_labels(workspace, "q")
    (dispute,) = before.disputes()
    lead = workspace.acting_as("admin", "One")
    adjudicate_item(lead, "q", dispute.item_id, {"score": 1})
    adjudicate_item(
        lead, "q", dispute.item_id, {"score": 3, "safe": False, "tone": "cold", "faults": []}
    )
    assert final() == {
        "score": 3,
        "safe": 0,
        "tone.warm": 0,
        "tone.cold": 1,
        "faults.long": 0,
        "faults.vague": 0,
    }
    after = load_queue_labels(workspace, "q")
    assert before.is_open(dispute)
    assert not after.is_open(after.disputes()[0])
    assert len(labels(workspace)) == 3  # The lead's own label still counts towards agreement.
