"""Marking an agent's steps, and handing out the turns of a conversation together."""

import random
from collections import defaultdict

import pytest

import ragjury
from ragjury._features.results import case_detail
from ragjury._features.review import (
    QUICK_RATINGS_QUEUE,
    conversations,
    list_assignments,
    mark_step,
    rate_answer,
)
from tests.support.bookings import booking, bookings, chats
from tests.support.reviewing import Reviewer, labels, make_queue

RATED = {"answers": {"rating": 2}}


def evaluate(rows, name="run"):
    return ragjury.evaluate(rows, name=name, metrics="error_rate")


def held(reviewer):
    """The ids of the turns that a reviewer has leased, in their order."""
    items = reviewer.send()["items"]
    return [items[item]["question"][9:-1] for item in reviewer.leased]


def test_a_label_keeps_its_steps_apart_from_its_spans(workspace):
    evaluate([booking("oslo", 0)])
    make_queue(workspace)
    reviewer = Reviewer(workspace, "One")
    [item] = reviewer.leased
    for number in (0, 6):
        refused = reviewer.send({"item": item, **RATED, "wrong_steps": [number]})["refused"]
        assert list(refused.values()) == [f"the case has no step {number} to mark."]

    reviewer.send({"item": item, **RATED, "wrong_steps": [4, 1, 4], "spans": [[2, 6]]}, history=1)
    [(_, _, label)] = labels(workspace)
    assert (label.wrong_steps, label.spans) == ((1, 4), [("answer", 2, 6)])
    assert reviewer.reply["history"][0]["wrong_steps"] == (1, 4)


def test_only_a_queue_that_shows_scores_tells_which_model_took_a_step(workspace):
    evaluate([booking("oslo", 0, amount=305)])
    for name, model in (("blind", None), ("open", "m-1")):
        make_queue(workspace, name, show_scores=bool(model))
        [item] = Reviewer(workspace, "One", name).reply["items"].values()
        paid = item["sides"][0]["timeline"].entries[3]
        assert (paid.step.get("model"), paid.outcome) == (model, "wrong_arguments")


def test_a_mark_on_the_case_page_shares_a_label_with_the_rating_of_its_repeat(workspace):
    evaluate(bookings())
    run, admin = workspace.run("run"), workspace.acting_as("admin", "One")

    def stored(repeat):
        found = case_detail(workspace, run, "oslo", repeat).labels
        return [(each.label.answers, each.label.wrong_steps) for each in found]

    mark_step(admin, run, "oslo", 4, 2)
    assert (stored(2), stored(0)) == ([({}, (4,))], [])
    assert "human.rating" not in ragjury.load_run("run").metrics
    mark_step(admin, run, "oslo", 4, 2, undo=True)
    assert stored(2) == []
    assert not any(assignment.needs_labels for assignment in list_assignments(admin))

    mark_step(admin, run, "oslo", 4, 2)
    rate_answer(admin, run, "oslo", 1, repeat=2)
    mark_step(admin, run, "oslo", 3, 2)
    assert stored(2) == [({"rating": 1}, (3, 4))]
    with pytest.raises(ragjury.InputError, match="no step 9"):
        mark_step(admin, run, "oslo", 9, 2)


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_marks_are_exported_and_read_back(workspace, ending):
    evaluate([booking("lima", 0), booking("oslo", 0)])
    run, admin = workspace.run("run"), workspace.acting_as("admin", "One")
    mark_step(admin, run, "lima", 3)
    mark_step(admin, run, "oslo", 4)
    rate_answer(admin, run, "oslo", 1)
    ragjury.review.export(QUICK_RATINGS_QUEUE, f"labels.{ending}")
    ragjury.import_ratings(f"labels.{ending}", queue="q")
    marks = {case: (label.answers, label.wrong_steps) for case, _, label in labels(workspace)}
    assert marks == {"lima": ({}, (3,)), "oslo": ({"rating": 1}, (4,))}


@pytest.mark.slow
def test_each_reviewer_gets_whole_conversations_in_order(workspace):
    evaluate(chats(8, turns=4))
    make_queue(workspace, overlap=2, overlap_share=0.5)
    reviewers = {name: Reviewer(workspace, name) for name in "ABC"}
    rng = random.Random(0)
    while busy := [reviewer for reviewer in reviewers.values() if reviewer.leased]:
        reviewer = rng.choice(busy)
        reviewer.send({"item": reviewer.leased[0], **RATED})

    turns = defaultdict(list)
    for case, name, _ in labels(workspace):
        turns[case[:2], name].append(case[2:])
    assert len(turns) == 8 + 4
    assert all(sorted(each) == ["t0", "t1", "t2", "t3"] for each in turns.values())


def test_a_conversation_is_leased_beyond_the_quota_and_shown_whole(workspace):
    evaluate(chats(2, turns=5))
    make_queue(workspace, overlap=2)
    for name in "AB":
        reviewer = Reviewer(workspace, name)
        turns = held(reviewer)
        assert [turn[2:] for turn in turns] == ["t0", "t1", "t2", "t3", "t4"]
    [shown] = reviewer.reply["conversations"].values()
    assert [turn["answer"] for turn in shown["turns"]] == [f"Answer {turn}." for turn in turns]
    assert [turn["item"] for turn in shown["turns"]] == reviewer.leased


def test_each_attempt_at_a_repeated_conversation_is_one_of_its_own(workspace):
    evaluate(
        [
            row | {"repeat": repeat, "answer": f"Take {repeat}"}
            for repeat in (0, 1)
            for row in chats(1)
        ]
    )
    make_queue(workspace)
    [shown] = Reviewer(workspace, "One").reply["conversations"].values()
    assert len(shown["turns"]) == 3
    assert len({turn["answer"] for turn in shown["turns"]}) == 1


def test_a_very_long_conversation_is_handed_out_in_parts(workspace, monkeypatch):
    monkeypatch.setattr(conversations, "MAX_TURNS", 4)
    evaluate(chats(1, turns=8))
    make_queue(workspace)
    parts = sorted(held(Reviewer(workspace, name)) for name in "AB")
    assert parts == [[f"c0t{turn}" for turn in range(start, start + 4)] for start in (0, 4)]
