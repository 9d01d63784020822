"""Pages and commands give one answer to one question, and say what it rests on."""

import json
import re

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.review.ratings_io import import_ratings
from ragjury._render.runs import SUBGROUP_MARKS
from tests.support.page_text import click, open_page, page_text
from tests.support.samples import numbered

pytestmark = pytest.mark.slow

WORDS = [f"word{n}" for n in range(30)]
CASES = 30
CAVEATS = (
    "This rests on shared words alone, which say little about long answers. "
    "Of the other metrics, worse on human.naturalness."
)


def quoting(name, words):
    """Store a run whose answers are the first `words(n)` words of a long reference."""
    golden = [{"id": n, "question": f"Q{n}", "reference": " ".join(WORDS)} for n in range(CASES)]
    rows = [
        {"id": n, "answer": " ".join(WORDS[: words(n)]), "contexts": ["word0 word1"]}
        for n in range(CASES)
    ]
    ragjury.evaluate(rows, golden, name=name, metrics="token_f1,groundedness")


@pytest.fixture
def rated_systems():
    """A copy of the references, and two systems: "wordy" shares more words, "plain" reads best."""
    quoting("copy", lambda n: len(WORDS))
    quoting("plain", lambda n: 3 + n % 3)
    quoting("wordy", lambda n: 8 + n % 4)
    ratings = [
        {"run": run, "id": n, "reviewer": "Reviewer One", "criterion": criterion, "value": value}
        for run, naturalness in (("copy", 4), ("plain", 4), ("wordy", 2))
        for n in range(CASES)
        for criterion, value in (("naturalness", naturalness), ("faithfulness", 3 + n % 2))
    ]
    import_ratings(open_workspace(), ratings, "q", scale="1-4")


def test_a_verdict_has_the_same_caveats_everywhere(rated_systems, cli):
    for page in ("", "runs", "compare"):
        assert CAVEATS in page_text(page, run="wordy")
    assert CAVEATS in ragjury.compare("plain", "wordy")["summary"]
    assert re.search(r"▲ Better token_f1 \+0\.\d+, by shared words alone", page_text("runs"))

    both_hold = "It is better and still fails the gate"
    overview = page_text("", run="wordy", base="plain")
    assert re.search(f"{both_hold}.*threshold on.*token_f1.*worse on.*human.naturalness", overview)
    printed = " ".join(cli("gate", "wordy", "--baseline", "plain", status=1).stdout.split())
    assert CAVEATS in printed
    assert both_hold in printed


def test_a_copy_of_long_references_takes_no_rank(rated_systems):
    text = page_text("runs", run="copy")
    assert "wordy is better than plain 2 systems on" in text
    assert "Not ranked: its answers are the references" in text
    assert "Against plain" in text


def test_a_metric_that_the_run_has_is_not_said_to_be_missing(rated_systems):
    overview = page_text("", run="wordy")
    assert "People's rating, human.faithfulness, does not count towards this threshold" in overview
    assert "which was not scored" not in overview
    failures = page_text("failures", run="wordy")
    assert "too long for a metric of shared words, such as token_f1" in failures
    assert "no metric of correctness" not in failures


def test_a_case_shows_each_reviewers_label_once(rated_systems):
    # The primary metrics stand between human.faithfulness and human.naturalness.
    text = page_text("cases", run="wordy", case="0", metric="human.faithfulness")
    assert text.count("Reviewer One") == 1


def test_a_list_of_wins_or_losses_repeats_its_count(rated_systems):
    view = {"run": "wordy", "base": "plain", "view": "cases", "metric": "token_f1"}
    assert "30 of 30 cases got better on token_f1" in page_text("compare", **view, side="gains")
    assert "0 of 30 cases got worse on token_f1" in page_text("compare", **view, side="losses")


def test_a_verdict_counts_the_pairs_of_a_metric_that_leaves_cases_out():
    @ragjury.metric(role="correctness")
    def agrees(answer):
        """Whether the answer is yes. It has no value where the system is unsure."""
        return ragjury.Score.skipped("Unsure.") if answer == "maybe" else float(answer == "yes")

    for name, answers in (("base", ["no"] * 30), ("run", ["maybe"] * 8 + ["yes"] * 22)):
        rows = [{"id": n, "question": f"Q{n}", "answer": text} for n, text in enumerate(answers)]
        ragjury.evaluate(rows, name=name, metrics=[agrees])
    for page in ("", "runs", "compare"):
        text = page_text(page)
        assert "on up to 30 shared cases" in text
        assert "agrees (from 0.000 to 1.000, on 22 pairs)" in text
    assert "▲ Better agrees +1.000 (22 pairs)" in page_text("runs")


def test_overview_says_why_there_is_no_trend():
    ragjury.evaluate(numbered(3), name="first", metrics="token_f1")
    assert "Evaluate another run" in page_text("")
    ragjury.evaluate(numbered(3), name="second", metrics="groundedness")
    text = page_text("")
    assert "No two runs have a value of 'groundedness'" in text
    assert "Evaluate another run" not in text


def test_the_command_marks_the_subgroups_that_the_page_marks(cli):
    rows = [
        {"id": n, "reference": "yes", "answer": "yes" if n % 2 else "no", "odd": bool(n % 2)}
        for n in range(40)
    ]
    ragjury.evaluate(rows, name="run", metrics="answer_match")
    page = page_text("runs")
    printed = " ".join(cli("show", "run", "--by", "odd").stdout.split())
    assert "0.000 worse" in page
    assert "1.000 better" in page
    assert re.search(r"odd = false 20 0.000 \(.*?\) worse", printed)
    assert re.search(r"odd = true 20 1.000 \(.*?\) better", printed)
    assert SUBGROUP_MARKS in page
    assert SUBGROUP_MARKS in printed
    assert "The table of subgroups compares each metric's value" in page_text("failures")


def test_a_stale_tab_saves_the_primary_metrics_that_it_shows():
    ragjury.evaluate(numbered(3), name="run", metrics="token_f1,exact_match,groundedness")
    first, stale = open_page("metrics"), open_page("metrics")
    for tab, names in ((first, ["exact_match"]), (stale, ["groundedness"])):
        tab.multiselect[0].set_value(names)
        click(tab, "Save")
        assert ragjury.load_run("run").primary == names
    click(first, "Use the default")
    assert first.multiselect[0].value == ["token_f1", "groundedness"]


def test_a_histogram_leaves_room_for_the_ticks_at_its_ends():
    ragjury.evaluate(numbered(23), metrics="token_f1")
    (chart,) = open_page("runs").get("plotly_chart")
    start, end = json.loads(chart.proto.spec)["layout"]["xaxis"]["range"]
    assert start < 0
    assert end > 1


@pytest.mark.parametrize(
    ("gold", "reason"),
    [
        ({"answerable": True, "reference": "Paris"}, "The question can be answered."),
        ({"reference": "Paris"}, "so the reference decides: it answers the question."),
        ({}, "With neither `answerable` nor a reference"),
    ],
)
def test_a_skipped_refusal_says_what_it_went_by(gold, reason):
    rows = [{"id": 1, "answer": "Paris"} | gold, {"id": 2, "answer": "No.", "answerable": False}]
    ragjury.evaluate(rows, metrics="refusal_recall")
    assert reason in page_text("cases", case="1")
