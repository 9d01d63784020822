"""Closing and archiving queues, and reassigning or closing the items that hold one up."""

import pytest

import ragjury
from ragjury._core import access
from ragjury._features.review import list_assignments, load_queue_labels, rate_answer
from tests.support.reviewing import Reviewer, labels, make_queue, revisions
from tests.support.samples import numbered


@pytest.fixture(autouse=True)
def run(workspace):
    return ragjury.evaluate(numbered(3), metrics="token_f1")


def rating(item):
    return {"item": item, "answers": {"rating": 4}}


def skip(item, comment=""):
    return {"item": item, "state": "skipped", "comment": comment}


def states():
    return {row["item"]: row["state"] for row in ragjury.review.stuck("q").held_up}


def progress():
    (row,) = ragjury.review.list().queues
    return row["done"], row["slots"], row["stuck"]


@pytest.fixture
def stuck(workspace):
    """Two reviewers who have both skipped one item, and that item. The others are labelled."""
    make_queue(workspace)
    one = Reviewer(workspace, "One")
    item, *others = one.leased
    one.send(skip(item, "Not my field"), *map(rating, others))
    two = Reviewer(workspace, "Two")
    assert states() == {item: "waiting"}
    two.send(skip(item))
    return one, two, item


@pytest.mark.parametrize("command", ["close", "archive"])
def test_a_closed_queue_hands_out_nothing_but_stores_a_late_label(workspace, cli, command):
    make_queue(workspace)
    one = Reviewer(workspace, "One")
    first, *others = one.leased
    cli("review", command, "q")
    assert list_assignments(one.workspace) == []

    reply = one.send(rating(first))
    assert (len(reply["stored"]), reply["leased"], reply["counts"]["left"]) == (1, [], 0)
    assert reply["queue"]["is_closed"]
    assert one.send({"item": first, "state": "withdrawn"})["leased"] == []
    one.send(rating(first))
    assert len(labels(workspace)) == 1
    assert cli("show", "run", "--json")["metrics"]["human.rating"]["value"] == 4

    assert cli("review", command, "q", "--undo", "--json")["state"] == "open"
    assert Reviewer(workspace, "Two").leased == others


def test_an_archived_queue_is_not_listed_and_comes_back_as_it_was(workspace):
    make_queue(workspace)
    ragjury.review.close("q")
    ragjury.review.archive("q")
    assert ragjury.review.list().queues == []
    assert [row["state"] for row in ragjury.review.list(archived=True).queues] == ["archived"]
    with pytest.raises(ragjury.InputError, match="Bring it back"):
        ragjury.review.close("q", undo=True)
    assert ragjury.review.archive("q", undo=True).state == "closed"


def test_a_closed_queue_refuses_additions_but_a_built_in_one_takes_what_arrives(workspace):
    run = workspace.run("run")
    ids = list(ragjury.load_run("run").to_frame().reset_index()["id"])
    rate_answer(workspace, run, ids[0], 5)
    ragjury.review.close("Quick ratings")
    rate_answer(workspace, run, ids[1], 2)
    assert len(labels(workspace, "Quick ratings")) == 2

    with pytest.raises(ragjury.InputError, match="Reopen it to add"):
        ragjury.review.create("Quick ratings", "run")
    ratings = [{"id": ids[2], "reviewer": "One", "criterion": "rating", "value": 3}]
    assert "is closed" in ragjury.import_ratings(ratings, "Quick ratings", dry_run=True).error


def test_a_stuck_item_is_shown_and_offered_again_with_its_skips_kept(workspace, cli, stuck):
    one, two, item = stuck
    assert progress() == (2, 3, 1)
    assert "One (“Not my field”); Two" in cli("review", "stuck", "q").output

    stored = revisions(workspace)
    assert cli("review", "reassign", "q", "--json")["item_ids"] == [item]
    assert revisions(workspace) == stored
    assert one.send()["leased"] == [item]
    assert one.send(skip(item))["leased"] == []
    two.send()
    two.send(*map(rating, two.leased))
    assert (states(), progress()) == ({}, (3, 3, 0))


def test_an_item_is_kept_for_its_assignee_until_they_answer_or_leave(workspace, stuck):
    one, two, item = stuck
    ragjury.review.reassign("q", to="two")
    three = Reviewer(workspace, "Three")
    assert (one.send()["leased"], three.leased, two.send()["leased"]) == ([], [], [item])
    two.send(skip(item))
    assert (one.send()["leased"], three.send()["leased"]) == ([], [item])

    access.invite(workspace, "Expert", "reviewer")
    ragjury.review.reassign("q", items=item, to="Expert")
    assert three.send()["leased"] == []
    access.revoke(workspace, "Expert")
    assert three.send()["leased"] == [item]
    with pytest.raises(ragjury.InputError, match="No reviewer is named 'Expert'"):
        ragjury.review.reassign("q", items=item, to="Expert")


def test_a_closed_item_is_not_awaited_and_the_estimate_says_so(workspace, cli, stuck):
    one, _, item = stuck
    assert "biased" in cli("review", "close", "q", "--item", item).output
    assert (states(), progress()) == ({item: "closed"}, (2, 2, 0))
    assert Reviewer(workspace, "Three").leased == []
    assert any("skipped 1 sampled case" in note for note in ragjury.estimate("q", "run").notes)

    ragjury.review.close("q", items=[item], undo=True)
    assert progress() == (2, 3, 1)
    ragjury.review.close("q", items=[item])
    one.send(rating(item) | {"amends": True})
    assert (states(), progress()) == ({}, (3, 3, 0))


def test_closing_an_overlap_that_nobody_can_fill_makes_its_labels_final(workspace):
    make_queue(workspace, overlap=2)
    one = Reviewer(workspace, "One")
    item, unseen, _ = one.leased
    one.send(rating(item))
    assert states() == {item: "unfilled"}
    with pytest.raises(ragjury.InputError, match="has labelled that already"):
        ragjury.review.reassign("q", items=item, to="One")
    with pytest.raises(ragjury.InputError, match=f"not held up by item {unseen}"):
        ragjury.review.close("q", items=[item, unseen])

    ragjury.review.close("q", items=item)
    queue_labels = load_queue_labels(workspace, "q")
    assert queue_labels.is_final(queue_labels.by_item[item])
