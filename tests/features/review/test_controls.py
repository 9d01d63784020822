"""Adjudicated items that are mixed into a queue, and each reviewer's accuracy on them."""

import json

import pytest
from scipy.stats import binomtest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.review import (
    adjudicate_item,
    delete_queue,
    leave_queue,
    list_assignments,
    load_queue_labels,
    quick_rating_criterion,
    save_rubric,
)
from ragjury._records.rubric import Criterion, Rubric
from tests.support.page_text import page_text
from tests.support.reviewing import Reviewer, revisions

pytestmark = pytest.mark.slow

RIGHT = {"rating": 4}
WRONG = {"rating": 1}


def rows(name, count, **fields):
    return [
        {"id": f"{name}{n}", "question": f"{name} {n}?", "answer": "An answer.", "reference": "An"}
        | {key: value(n) for key, value in fields.items()}
        for n in range(count)
    ]


def set_up(size=12, settled=4, database=None, **fields):
    """A run "new" to label, and a run "old" whose answers Ann labelled and Bo adjudicated."""
    project = ragjury.Project(database)
    for name, count in (("old", settled), ("new", size)):
        project.evaluate(rows(name, count, **fields), metrics="token_f1", name=name)
    ratings = [
        {"id": f"old{n}", "reviewer": name, "kind": kind, "criterion": "rating", "value": value}
        for n in range(settled)
        for name, kind, value in (("Ann", "label", 2), ("Bo", "ruling", 4))
    ]
    project.import_ratings(ratings, "settled", rubric="quick_rating")
    return project


def create(project=ragjury, queue="q", run="new", **options):
    return project.review.create(queue, run, rubric="quick_rating", **options)


def is_control(view):
    return view["question"].startswith("old")


def step(reviewer, answers=RIGHT):
    """Label the first item, and return what the page showed of it."""
    item = reviewer.leased[0]
    view = reviewer.reply["items"][item]
    assert not reviewer.send({"item": item, "answers": answers})["refused"]
    return view


def work(reviewer, answers=RIGHT):
    seen = []
    while reviewer.leased:
        seen.append(step(reviewer, answers))
    return seen


def accuracy(name, project=ragjury):
    return project.agreement("q").controls["reviewers"].get(name)


def test_every_newcomer_meets_each_control_and_gets_an_accuracy(workspace, database):
    project = set_up(database=database)
    created = create(project, controls=3)
    assert (created.added, created.controls) == (12, 3)
    assert "Ann has met 3; Bo has met 3" in created.notes[0]

    team = {name: Reviewer(workspace, name) for name in ("Ann", "Bo", "Cy", "Di")}
    seen = {name: [] for name in team}
    while busy := [name for name, reviewer in team.items() if reviewer.leased]:
        for name in busy:
            misses = name == "Di" and not any(map(is_control, seen[name]))
            seen[name].append(step(team[name], WRONG if misses else RIGHT))
    assert [sum(map(is_control, views)) for views in seen.values()] == [0, 0, 3, 3]
    assert sum(map(len, seen.values())) == 12 + 6

    assert (accuracy("Ann", project), accuracy("Cy", project)["value"]) == (None, 1)
    found = accuracy("Di", project)
    wilson = binomtest(2, 3).proportion_ci(method="wilson")
    assert (found["value"], found["low"], found["high"]) == pytest.approx((2 / 3, *wilson), 1e-4)
    missed = found["labels"][0]
    assert (missed["answers"], missed["adjudicated"], missed["run"]) == (WRONG, RIGHT, "old")
    assert not Reviewer(workspace, "Late").leased


def test_the_page_gets_what_a_longer_queue_without_controls_would_send():
    set_up(size=20)
    ragjury.evaluate(rows("all", 24), metrics="token_f1", name="all")
    create(controls=4)
    create(queue="plain", run="all")
    pages = [Reviewer(open_workspace(), "Cy", queue) for queue in ("q", "plain")]

    def outline(reply):
        shapes = {json.dumps(view | {"question": ""}) for view in reply["items"].values()}
        history = [list(label) for label in reply["history"]]
        return len(reply["leased"]), reply["counts"], reply["progress"], shapes, history

    ids = []
    while pages[1].leased:
        assert outline(pages[0].reply) == outline(pages[1].reply)
        rest = pages[0].leased[1:]
        ids.append(pages[0].leased[0])
        for page in pages:
            page.send({"item": page.leased[0], "answers": RIGHT}, history=1)
        # Nothing is ever slipped in among the items that the page has.
        assert pages[0].leased[: len(rest)] == rest
        assert [label["item"] for label in pages[0].reply["history"]] == ids[::-1][:20]
    assert not pages[0].leased
    assert min(ids) > 2**40
    assert ids != sorted(ids)


def test_labels_on_controls_count_for_nothing_else():
    set_up(size=6)
    create(sample=4, controls=4)

    def figures():
        shown = ragjury.load_run("old").scores().to_json()
        return (
            shown,
            ragjury.review.ratings("settled").to_json(),
            dict(ragjury.agreement("settled")),
        )

    before, stored = figures(), revisions(open_workspace())
    assert len(work(Reviewer(open_workspace(), "Cy"), WRONG)) == 8
    assert figures() == before
    assert revisions(open_workspace()) == stored + 4
    assert list(ragjury.review.ratings("q")["run"]) == ["new"] * 4
    assert ragjury.agreement("q").reviewers["Cy"]["labels"] == 4
    (listed,) = [each for each in ragjury.review.list().queues if each["queue"] == "q"]
    assert (listed["items"], listed["slots"], listed["done"]) == (4, 4, 4)


def test_a_control_is_skipped_undone_amended_and_resent_like_any_item():
    set_up(size=1)
    create(controls=2)
    reviewer = Reviewer(open_workspace(), "Cy")
    first, second = [key for key, view in reviewer.reply["items"].items() if is_control(view)]
    label = {"item": first, "answers": WRONG, "token": "the-same-token"}
    for _ in range(2):
        assert reviewer.send(label)["stored"] == ["the-same-token"]
    (reason,) = reviewer.send({"item": first, "answers": RIGHT})["refused"].values()
    assert "another tab" in reason
    assert Reviewer(open_workspace(), "Di").send({"item": second, "answers": RIGHT})["refused"]

    assert first in reviewer.send({"item": first, "state": "withdrawn"})["leased"]
    assert accuracy("Cy") is None
    reviewer.send({"item": first, "answers": WRONG}, {"item": second, "state": "skipped"})
    reviewer.send({"item": first, "answers": RIGHT, "amends": True})
    assert [accuracy("Cy")[key] for key in ("right", "items", "skips")] == [1, 1, 1]

    assert ragjury.review.create("q", controls=0).controls == 0
    assert accuracy("Cy")["right"] == 1
    with pytest.raises(ragjury.InputError, match="cannot be deleted"):
        delete_queue(open_workspace(), "q")


def test_accuracy_follows_a_new_adjudication_unless_it_is_the_reviewers_own():
    set_up(size=1, settled=1)
    create(controls=1)
    work(Reviewer(open_workspace(), "Cy"), WRONG)
    (item_id,) = load_queue_labels(open_workspace(), "settled").by_item
    adjudicate_item(open_workspace().acting_as("admin", "Bo"), "settled", item_id, WRONG)
    assert accuracy("Cy")["value"] == 1
    adjudicate_item(open_workspace().acting_as("admin", "Cy"), "settled", item_id, WRONG)
    assert accuracy("Cy") is None


def save(*criteria):
    save_rubric(open_workspace(), Rubric(name="F", criteria=criteria))


def adjudicate(run, count, **answers):
    ragjury.evaluate(rows(run, count), metrics="token_f1", name=run)
    ratings = [
        {"run": run, "id": f"{run}{n}", "reviewer": "Bo", "kind": "ruling"}
        | {"criterion": name, "value": value}
        for n in range(count)
        for name, value in answers.items()
    ]
    ragjury.import_ratings(ratings, run, rubric="F")


def test_controls_are_scored_on_the_criteria_that_are_shared_in_the_same_words():
    ragjury.evaluate(rows("new", 2), metrics="token_f1", name="new")
    note = Criterion(name="note", type="comment", optional=True)
    reworded = Criterion(name="tone", type="yes_no", question="Is it rude?")
    save(quick_rating_criterion(), Criterion(name="tone", type="yes_no"), note)
    adjudicate("old", 2, rating=4, tone="yes", note="Fine.")

    save(reworded, note)
    with pytest.raises(ragjury.InputError, match="adjudicated on any criterion of 'q'"):
        ragjury.review.create("q", "new", rubric="F", controls=2)

    save(quick_rating_criterion(), reworded, Criterion(name="added", type="yes_no"))
    assert ragjury.review.create("q", "new", rubric="F", controls=2).controls == 2
    work(Reviewer(open_workspace(), "Cy"), RIGHT | {"tone": False, "added": True})
    found = accuracy("Cy")
    assert (found["right"], found["items"], found["labels"][0]["adjudicated"]) == (2, 2, RIGHT)
    counts = {name: each["items"] for name, each in found["criteria"].items()}
    assert counts == {"rating": 2, "tone": 0, "added": 0}
    assert "lack of an adjudication: 'tone', 'added'." in page_text("agreement", queue="q")


def test_controls_come_first_from_the_queue_that_shares_the_most_criteria():
    set_up(size=1, settled=12)
    save(quick_rating_criterion(), Criterion(name="added", type="yes_no"))
    adjudicate("full", 2, rating=4, added="yes")
    ragjury.review.create("q", "new", rubric="F", controls=3)
    work(Reviewer(open_workspace(), "Cy"), RIGHT | {"added": True})
    assert sorted(label["run"] for label in accuracy("Cy")["labels"]) == ["full", "full", "old"]


def test_agreement_leads_from_a_queue_without_controls_to_one_with_them():
    set_up(size=2)
    link = "See accuracy on controls"
    assert link not in page_text("agreement", queue="settled")
    create(controls=2)
    assert f"{link} in “q”" in page_text("agreement", queue="settled")
    assert link not in page_text("agreement", queue="q")


def test_nobody_is_tested_on_what_they_met_in_another_run_or_as_a_control():
    set_up(size=2, settled=2)
    ragjury.evaluate(rows("old", 1), metrics="token_f1", name="copy")
    rating = {"run": "copy", "id": "old0", "reviewer": "Cy", "criterion": "other", "value": "yes"}
    ragjury.import_ratings([rating], "elsewhere")
    for queue, expected in (("q", ["old 1?"]), ("again", [])):
        create(queue=queue, controls=2)
        seen = work(Reviewer(open_workspace(), "Cy", queue))
        assert [view["question"] for view in seen if is_control(view)] == expected


def test_a_queues_own_items_join_while_a_page_is_open():
    set_up()
    ragjury.review.create("settled", "new")
    reviewer = Reviewer(open_workspace(), "Cy", "settled")
    known = reviewer.leased
    assert ragjury.review.create("settled", controls=9).controls == 4
    assert reviewer.send()["leased"][:3] == known
    (listed,) = list_assignments(reviewer.workspace)
    assert listed.left == 16
    step(reviewer)
    leave_queue(reviewer.workspace, "settled")
    reviewer.send()
    questions = [view["question"] for view in work(reviewer)]
    assert len(questions) == len(set(questions)) == 15
    assert ragjury.agreement("settled").open_disputes == 0


def test_a_conversation_is_one_control_and_comes_whole():
    set_up(size=8, settled=4, conversation_id=lambda n: f"talk {n // 2}")
    assert create(controls=5).controls == 2
    reviewer = Reviewer(open_workspace(), "Cy")
    questions = []
    while reviewer.leased:
        item, reply = reviewer.leased[0], reviewer.reply
        turns = reply["conversations"][reply["items"][item]["conversation"]]["turns"]
        ids = [turn["item"] for turn in turns]
        assert ids == reviewer.leased[:2]
        questions += [turn["question"] for turn in turns]
        reviewer.send(*({"item": each, "answers": RIGHT} for each in ids))
    assert len(set(questions)) == 12
    found = accuracy("Cy")
    assert found["items"] == 4
    assert found["low"] == pytest.approx(binomtest(2, 2).proportion_ci(method="wilson").low, 1e-4)

    ragjury.evaluate(rows("single", 3), metrics="token_f1", name="single")
    with pytest.raises(ragjury.InputError, match="same kind as its items"):
        create(queue="singles", run="single", controls=1)


@pytest.mark.parametrize("mode", ["pairs", "passages"])
def test_pairs_and_passages_have_controls_too(mode):
    for name in ("old", "new"):
        for side in "ab":
            cases = rows(name, 2, contexts=lambda n: [f"First {n}.", f"Second {n}."])
            ragjury.evaluate(cases, metrics="token_f1", name=f"{name} {side}")
    ragjury.review.create("settled", ["old a", "old b"], mode=mode)
    admin = open_workspace().acting_as("admin", "Bo")
    (criterion, *_) = load_queue_labels(admin, "settled").criteria
    answers = {criterion.name: criterion.choices[0][0]}
    work(Reviewer(admin, "Bo", "settled"), answers)
    adjudicate_item(admin, "settled", min(load_queue_labels(admin, "settled").by_item), answers)

    ragjury.review.create("q", ["new a", "new b"], mode=mode, controls=1)
    seen = work(Reviewer(admin, "Cy"), answers)
    assert sum(map(is_control, seen)) == len(seen) / 3
    assert (accuracy("Cy")["right"], accuracy("Cy")["items"]) == (1, 1)


def test_what_cannot_have_controls_is_refused_whole(cli):
    set_up(size=2)
    for options, message in [
        ({"rubric": "thumbs"}, "No queue has an item that was adjudicated"),
        ({"show_scores": True}, "must be of the same runs"),
        ({"controls_from": "setled"}, "settled"),
        ({"controls": -1}, "from 0 to 100"),
        ({"controls": None, "controls_from": "settled"}, "number of controls"),
    ]:
        with pytest.raises(ragjury.InputError, match=message):
            ragjury.review.create("q", "new", **{"rubric": "quick_rating", "controls": 2} | options)
    assert [each["queue"] for each in ragjury.review.list().queues] == ["settled"]
    with pytest.raises(ragjury.InputError, match="needs no more labels"):
        ragjury.review.create("settled", controls=2)
