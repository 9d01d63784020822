"""Listing and searching comments, and counting their themes on Failures."""

import json

import pytest
from scipy.stats import binomtest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.review import adjudicate_item
from tests.support.commenting import KOREAN, LENGTH, SOURCES, comment, commented_run, theme_of
from tests.support.reviewing import MIXED, Reviewer, make_queue, queue_of
from tests.support.samples import numbered

ANSWERS = {"score": 1, "safe": True, "tone": "warm", "faults": []}


def texts(*arguments, **options):
    return [each.text for each in ragjury.review.comments(*arguments, **options).comments]


def test_each_current_comment_is_listed_once(database, cli):
    workspace = queue_of(4, rubric=MIXED)
    reviewer = Reviewer(workspace, "One")
    revised, skipped, withdrawn = reviewer.leased
    reviewer.send(
        {"item": revised, "answers": ANSWERS, "comment": "First thought"},
        {
            "item": revised,
            "answers": ANSWERS | {"why": "Because"},
            "comment": "Second thought",
            "amends": True,
        },
        {"item": skipped, "state": "skipped", "comment": "Cannot tell"},
        {"item": withdrawn, "answers": ANSWERS, "comment": "Taken back"},
        {"item": withdrawn, "state": "withdrawn"},
    )
    reviewer.send({"item": reviewer.leased[-1], "answers": ANSWERS | {"why": " "}})
    adjudicate_item(workspace.acting_as("admin", "Two"), "q", revised, ANSWERS, "Settled")

    listed = cli("review", "comments", "q", "--json")["comments"]
    assert [(c["reviewer"], c["kind"], c["criterion"], c["text"]) for c in listed] == [
        ("One", "label", None, "Second thought"),
        ("One", "label", "why", "Because"),
        ("One", "skip", None, "Cannot tell"),
        ("Two", "adjudication", None, "Settled"),
    ]
    assert {(c["run"], c["id"][:3]) for c in listed} == {("run", "n00")}
    assert len({c["number"] for c in listed}) == 4
    assert texts(run="run") == texts("q")


def test_comments_on_pairs_and_passages_are_listed_but_are_not_about_one_runs_answers():
    for name in ("a", "b"):
        rows = [row | {"contexts": ["A passage."]} for row in numbered(1, name)]
        ragjury.evaluate(rows, name=name, metrics="token_f1")
    for mode, rubric in (("pairs", "preference"), ("passages", "passage_relevance")):
        make_queue(open_workspace(), mode, ("a", "b"), rubric, mode=mode)
        reviewer = Reviewer(open_workspace(), "One", mode)
        reviewer.send({"item": reviewer.leased[0], "state": "skipped", "comment": mode})
    pair, passage = ragjury.review.comments().comments
    assert ({pair.run, pair.rival_run}, passage.passage_rank) == ({"a", "b"}, 1)
    assert texts(run="a") == texts(run="b") == []

    for each in (pair, passage):
        ragjury.themes.move(each.number, f"Vague {each.text}")
        made = ragjury.themes.judge(f"Vague {each.text}", model="m")
        ragjury.review.create(f"more {each.text}", ["a", "b"], mode=each.text, rubric=made.rubric)
        # This is refused unless the queue's labels answer the judge's criterion.
        ragjury.judges.edit(made.judge, queue=f"more {each.text}")


def test_a_search_takes_words_in_any_order_case_and_korean_ending():
    commented_run()
    assert texts("q", search="LONG too") == LENGTH
    assert texts("q", search="날짜는") == KOREAN
    assert texts("q", search="%") == texts("q", search="long source") == []
    assert len(texts("q", search="$5.")) == 1
    with pytest.raises(ragjury.InputError, match="No queue is named"):
        texts("other")


@pytest.mark.slow
def test_failures_counts_an_answer_once_in_a_theme_and_sets_praise_apart(cli, tmp_path):
    run = commented_run()
    comment(SOURCES[:2], reviewer="Two", queue="second")
    comment(["Great answer"] * 6, first=10, value=5)
    assert run.failures().comments.ungrouped == 18

    ragjury.themes.group(run=run)
    run.rename("renamed")
    found = run.failures().comments
    first, *_, praise = found.themes
    wilson = binomtest(4, 16).proportion_ci(method="wilson")
    assert (first.ids, first.comments) == (["n000", "n001", "n002", "n003"], 6)
    assert (first.value, first.low, first.high) == pytest.approx((0.25, *wilson))
    assert (praise.name, praise.cases, praise.is_complaint) == ("Great answer", 6, False)
    assert (found.reviewed, found.ungrouped, found.without_theme) == (16, 0, 1)
    assert f"commonest complaint is “{theme_of(SOURCES[0])}”" in cli("failures", "renamed").stdout
    assert "may be as common" in found.notes[0]

    ragjury.themes.rename(first.name, "<i>Uncited</i>")
    page, numbers = ragjury.report("renamed", tmp_path / "out")
    assert "complaint is “&lt;i&gt;Uncited" in page.read_text()
    assert json.loads(numbers.read_text())["failures"]["comments"]["themes"][0]["cases"] == 4


@pytest.mark.slow
def test_a_complaint_that_is_clearly_ahead_has_no_close_second():
    run = commented_run(30)
    comment(["No source"] * 15, first=10)
    ragjury.themes.group()
    assert "may be as common" not in str(run.failures().comments.notes)


@pytest.mark.slow
def test_repeats_are_one_case_and_a_worst_first_queue_is_no_sample():
    rows = [row | {"repeat": repeat} for row in numbered(3) for repeat in (1, 2, 3)]
    run = ragjury.evaluate(rows, metrics="token_f1")
    make_queue(open_workspace(), selection={"size": 9, "lowest": "token_f1"})
    reviewer = Reviewer(open_workspace(), "One")
    said = {
        "Question 0?": ["Slow"] * 3,
        "Question 1?": ["Rude", "", ""],
        "Question 2?": ["Rude", "", ""],
    }
    while reviewer.leased:
        item = reviewer.leased[0]
        text = said[reviewer.reply["items"][item]["question"]].pop()
        reviewer.send({"item": item, "answers": {"rating": 1}, "comment": text})
    ragjury.themes.group()
    found = run.failures().comments
    counts = [(each.name, each.cases, each.distinct_cases) for each in found.themes]
    assert counts == [("Rude", 2, 2), ("Slow", 3, 1)]
    assert any("drawn at random" in note for note in found.notes)


def test_a_reused_labels_comment_counts_for_the_new_run_and_is_listed_once():
    ragjury.evaluate(numbered(3), metrics="token_f1")
    comment(["Kept", "Changed"])
    rows = numbered(3)
    rows[1]["answer"] = "Another answer"
    new = ragjury.evaluate(rows, name="new", metrics="token_f1")
    ragjury.review.reuse("q", new)
    ragjury.themes.move([each.number for each in ragjury.review.comments().comments], "Vague")

    assert [(each.run, each.text) for each in ragjury.review.comments("q").comments] == [
        ("run", "Kept"),
        ("run", "Changed"),
    ]
    found = new.failures().comments
    assert (texts(run=new), found.themes[0].ids, found.reviewed) == (["Kept"], ["n000"], 1)
    assert any("drawn at random" in note for note in found.notes)
