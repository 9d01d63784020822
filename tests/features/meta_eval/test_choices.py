"""Which runs count and which metric is chosen: the same on pages, in commands and in Python."""

import json

import numpy as np
import pytest
from scipy import stats

import ragjury
from ragjury import InputError
from ragjury._features.review import ratings_io
from tests.support.page_text import page_text
from tests.support.reviewing import Reviewer, make_queue

pytestmark = pytest.mark.slow

SIZE = 200
RNG = np.random.default_rng(7)
QUALITY, STYLE = RNG.normal(size=(2, SIZE))
RATINGS = {
    "clear": RNG.integers(1, 6, SIZE),
    "fluent": np.clip((3 + STYLE).round(), 1, 5).astype(int),
    "right": np.clip((3 + QUALITY).round(), 1, 5).astype(int),
}
SCORES = {
    "arbitrary": RNG.normal(size=SIZE),
    "fair": QUALITY + RNG.normal(0, 1, SIZE),
    "good": QUALITY + RNG.normal(0, 0.3, SIZE),
    "style": STYLE + RNG.normal(0, 0.9, SIZE),
}
SCORES["style_too"] = SCORES["style"] + RNG.normal(0, 0.05, SIZE)


def make_run(name, scores=SCORES, answer="guess {}"):
    rows = [
        {"id": n, "question": str(n), "reference": f"city {n}", "answer": answer.format(n)}
        | {"scores": {key: values[n] for key, values in scores.items() if n < len(values)}}
        for n in range(SIZE)
    ]
    return ragjury.evaluate(rows, name=name, metrics="imported")


def rate(workspace, run, cases, ratings=RATINGS, queue="q"):
    rows = [
        {"run": run, "id": n, "reviewer": "One", "criterion": criterion, "value": values[n]}
        for n in cases
        for criterion, values in ratings.items()
    ]
    ratings_io.import_ratings(workspace, rows, queue, scale="1-5")


@pytest.fixture
def rated(workspace):
    """A system's run, and one of references. Their names suggest the opposite."""
    make_run("reference")
    make_run("v2, tuned", {"good": np.full(SIZE, 3.0)}, answer=" city  {}")
    for run in ("reference", "v2, tuned"):
        rate(workspace, run, range(80))
    return workspace


def one_line(text):
    return " ".join(text.split())


def test_a_run_of_references_counts_only_when_it_is_chosen(rated, cli):
    default = ragjury.align("q")
    assert (default["runs"], default["reference_runs"]) == (["reference"], ["v2, tuned"])
    alone = stats.spearmanr(SCORES["good"][:80], RATINGS["right"][:80])[0]
    assert default["recommended"][0]["spearman"] == pytest.approx(alone)
    assert cli("review", "align", "q", "--json") == default
    page = page_text("alignment")
    assert "It leaves out 'v2, tuned', whose answers are the references" in page
    assert f"(Spearman {alone:.2f} on 80 answers)" in page

    pooled = ragjury.align("q", runs=[ragjury.load_run("reference"), "v2, tuned"])
    assert cli("review", "align", "q", "--run=reference", "--run=v2, tuned", "--json") == pooled
    fit = pooled["criteria"]["right"]["imported.good"]
    assert fit["items"] == 160
    assert fit["spearman"] < alone - 0.2
    page = page_text("alignment", runs='reference,"v2, tuned"')
    assert pooled["recommended"][0]["summary"] in page
    assert pooled["notes"][0] in page


def test_a_system_that_mostly_gives_the_reference_counts(workspace):
    rows = [{"id": n, "reference": "yes", "answer": "yes" if n < 95 else "no"} for n in range(100)]
    ragjury.evaluate(rows, name="strong", metrics="exact_match")
    rate(workspace, "strong", range(30))
    assert ragjury.align("q")["reference_runs"] == []


def test_a_run_without_ratings_cannot_be_chosen(rated):
    make_run("unrated")
    with pytest.raises(InputError, match="no ratings of the run 'unrated'"):
        ragjury.align("q", runs="unrated")
    page = page_text("alignment", runs="unrated")
    assert "shows the default runs instead" in page
    assert "imported.good follows people best" in page


@pytest.mark.parametrize(
    ("criterion", "title", "detail"),
    [
        ("right", "good follows people best, on right", "is clearly behind"),
        ("fluent", "on fluent, but not by a clear margin", "is too close to call"),
        ("clear", "No metric clearly follows people on clear yet", "Of 5 metrics, none follows"),
    ],
)
def test_each_criterion_gets_one_answer_everywhere(rated, cli, criterion, title, detail):
    output = cli("review", "align", "q", "--criterion", criterion).output
    first_line = output.splitlines()[0].strip()
    assert first_line.endswith(title)
    page = page_text("alignment", criterion=criterion)
    for text in (page, one_line(output), ragjury.align("q", criterion=criterion)["summary"]):
        assert first_line in text
        assert detail in text


def test_only_one_metric_is_recommended_for_a_criterion(rated):
    recommended = ragjury.align("q")["recommended"]
    found = [(entry["criterion"], entry["too_close_to_call"]) for entry in recommended]
    assert found == [("right", False), ("fluent", True)]


@pytest.mark.parametrize(
    ("cases", "scores", "ratings", "reason"),
    [
        (10, SCORES, RATINGS["right"], "on 10 answers. A recommendation needs 20"),
        (30, SCORES, [5] * 30, "All 30 answers have the same rating"),
        (30, {"flat": np.ones(SIZE)}, RATINGS["right"], "No metric could be checked"),
    ],
)
def test_no_recommendation_says_what_was_lacking(workspace, cases, scores, ratings, reason):
    make_run("run", scores)
    rate(workspace, "run", range(cases), {"right": ratings})
    assert reason in ragjury.align("q")["summary"]
    assert reason in page_text("alignment")


def test_a_figure_leads_to_all_of_its_answers(rated):
    page = page_text("alignment", metric="imported.fair", answers="all")
    assert "imported.fair and people disagree on" in page
    assert "Page 1 of 10" in page
    middling = np.sum(RATINGS["right"][:80] == 3)
    assert f"not checked on {middling} ratings in the very middle" in page


def test_the_estimate_starts_on_the_recommended_metric_everywhere(rated, cli, tmp_path):
    result = ragjury.estimate("q", "reference")
    assert (result["criterion"], result["metric"]) == ("human.right", "imported.good")
    assert result["low"] < RATINGS["right"].mean() < result["high"]
    assert cli("review", "estimate", "q", "--run=reference", "--json") == result
    _, results_file = ragjury.report("reference", tmp_path / "report")
    reported = json.loads(results_file.read_text())["estimates"]
    assert reported[0] | {"queued": 0} == result
    recommended = [entry["metric"] for entry in ragjury.align("q")["recommended"]]
    assert [estimate["metric"] for estimate in reported[:2]] == recommended
    assert "imported.good follows right best (Spearman" in result["summary"]
    assert "No metric clearly follows clear yet" in reported[2]["summary"]
    page = page_text("runs", run="reference")
    assert [part for part in result["summary"].split(". ") if part not in page] == []


def test_a_close_choice_widens_the_interval(rated):
    chosen = ragjury.estimate("q", "reference", "clear")
    named = ragjury.estimate("q", "reference", "clear", chosen["metric"])
    assert chosen["high"] - chosen["low"] > named["high"] - named["low"]


def test_a_metric_that_only_the_labelled_cases_have_is_not_used(workspace):
    make_run("run", SCORES | {"good": SCORES["good"][:80]})
    rate(workspace, "run", range(80))
    result = ragjury.estimate("q", "run", "right")
    assert result["metric"] == "imported.fair"
    assert "Alignment recommends imported.good, but" in result["summary"]
    named = ragjury.estimate("q", "run", "right", "imported.good")
    assert named["weight"] == 0
    assert "computed mainly for the labelled cases" in " ".join(named["notes"])


def test_a_run_with_every_case_labelled_needs_no_estimate(workspace):
    make_run("run")
    make_queue(workspace, selection={"size": SIZE, "lowest": "imported.good"})
    Reviewer(workspace, "One").finish(
        lambda item: {"rating": int(RATINGS["right"][int(item["question"])])}
    )
    result = ragjury.estimate("q", "run")
    assert result["value"] == pytest.approx(RATINGS["right"].mean())
    assert result["summary"].endswith("Every case is labelled, so no estimate is needed.")
    assert f"What people said of the whole run {result['summary'][:50]}" in page_text("runs")


def test_the_estimate_stays_on_the_page_and_says_what_is_lacking(rated):
    make_run("run")
    make_queue(rated, name="worst", selection={"size": 12, "lowest": "imported.good"})
    Reviewer(rated, "Two", "worst").finish(lambda item: {"rating": 1})
    make_run("unrated")
    make_run("halves")
    rate(rated, "halves", range(100), queue="first")
    rate(rated, "halves", range(100, SIZE), queue="second")
    stale = {"queue": "gone", "criterion": "gone", "helper": "gone", "precision": "x"}
    for parameters, sentence in [
        ({"run": "unrated"}, "No answer of unrated has a rating"),
        ({"run": "run"}, "picked worst first, not at random"),
        ({"run": "v2, tuned"}, "No metric of this run follows the ratings"),
        ({"run": "halves"}, f"every case has one. Their mean is {RATINGS['right'].mean():.2f}"),
        ({"run": "reference"} | stale, "going by 80 labels and imported.good"),
    ]:
        page = page_text("runs", **parameters)
        assert "What people would say of the whole run" in page
        assert sentence in page
        assert "ragjury " not in page
