"""The gate."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pandas
import pytest

import ragjury
from ragjury import InputError, Score
from ragjury._core.workspace import open_workspace
from ragjury._features.gate import check_gate, checks
from ragjury._features.review import rate_answer
from tests.support.samples import HOSTILE, numbered


def run_with(name=None, **columns):
    """Each keyword is a metric, with its score on each case."""

    def metric_with(metric, values):
        return ragjury.metric(lambda case: values[int(case.id)], name=metric)

    size = len(next(iter(columns.values())))
    rows = [{"id": n, "answer": "x", "level": "hard" if n % 2 else "easy"} for n in range(size)]
    return ragjury.evaluate(
        rows, name=name, metrics=[metric_with(*column) for column in columns.items()]
    )


def outcomes(run, criteria=None, **options):
    """The status of each check that was met or that fails, by its title."""
    result = ragjury.gate(run, criteria, **options)
    assert result["passed"] == (not any(check["fails"] for check in result["checks"]))
    assert bool(result) is result["passed"]
    decided = [check for check in result["checks"] if check["fails"] or check["status"] == "met"]
    return {check["title"]: check["status"] for check in decided}


ERROR = Score.error("no")
MATCHES = "token_f1 or exact_match"


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"token_f1": [0.6] * 10}, {MATCHES: "met"}),
        ({"token_f1": [0.59] * 10}, {MATCHES: "missed"}),
        ({"token_f1": [0.1, 0.1], "exact_match": [1, 0]}, {MATCHES: "met"}),
        (
            {"faithfulness": [1] + [ERROR] * 9},
            {"faithfulness": "incomplete", "Is fully scored": "incomplete"},
        ),
        (
            {"token_f1": [1, 1], "other": [1, ERROR]},
            {MATCHES: "met", "Is fully scored": "incomplete"},
        ),
        ({"groundedness": [0.01] * 10}, {"groundedness": "missed"}),
        ({"groundedness": [0.95] * 10}, {"groundedness": "met"}),
        ({"groundedness": [0.95], "faithfulness": [0.5]}, {"faithfulness": "missed"}),
        ({"groundedness": [0.5], "faithfulness": [0.95]}, {"faithfulness": "met"}),
        ({"token_f1": [None]}, {"Measures something": "missed"}),
        ({"error_rate": [0]}, {"error_rate": "met", "Measures something": "missed"}),
    ],
)
def test_the_default_criteria(scores, expected):
    assert outcomes(run_with(**scores)) == expected


def test_pending_scores_do_not_pass(judge):
    run = ragjury.evaluate(numbered(3), metrics="exact_match,faithfulness", budget=0)
    statuses = outcomes(run, [{"metric": "exact_match", "at_least": 0}])
    assert statuses == {"exact_match": "met", "Is fully scored": "incomplete"}


def test_own_criteria_by_slice_and_by_weight(write):
    write(
        "own.toml",
        """criteria = [
          {metric = "a", at_least = 0.5, each = "level"},
          {metric = "a", at_most = 0, slice = {level = "hard"}, title = "None"},
          {metric = "a", at_least = 0, slice = {level = "hrad"}, title = "Typo"},
          {weights = {a = 3, b = 1}, at_least = 0.625},
          {weights = {a = 3, b = 1}, at_least = 0.63, title = "Higher"},
          {weights = {a = 1, absent = 1}, at_least = 0, title = "Lacks a part"},
          {any_of = [{metric = "absent", at_least = 0}, {metric = "b", at_least = 1}]},
        ]""",
    )
    assert outcomes(run_with(a=[1, 0, 1, 0], b=[1] * 4), "own.toml") == {
        "a, where level is easy": "met",
        "a, where level is hard": "missed",
        "None, where level is hard": "met",
        "Typo": "not measured",
        "weighted mean": "met",
        "Higher": "missed",
        "Lacks a part": "not measured",
        "absent or b": "met",
    }


@pytest.mark.parametrize(
    ("criteria", "cause"),
    [
        ({}, "at least one"),
        ([{"metric": "a"}], "either at_least or at_most"),
        ([{"metric": "a", "at_least": 1, "slise": {}}], "no such key"),
        ([{"weights": {"a": 0}, "at_least": 1}], "greater than 0"),
        ([{"weights": {"latency_mean_ms": 1}, "at_least": 1}], "both bounds"),
        (
            {"baseline": {}, "max_error_rate": 0, "most_errors": 0},
            "the same setting; give only one",
        ),
        ({"baseline": {}, "min_coverage": 0, "least_scored": 0}, "min_coverage and least_scored"),
        ({"baseline": {}, "most_errors": 2}, "most_errors: Input should be less than 1"),
        ("absent.toml", "Cannot read"),
    ],
)
def test_bad_criteria_are_explained(criteria, cause):
    with pytest.raises(InputError, match=cause):
        ragjury.gate(ragjury.evaluate([{"id": 1, "latency_ms": 1}]), criteria)


def test_only_a_significant_loss_is_a_regression():
    base = run_with("base", a=[1] * 40, b=[0] * 40)
    slight, worse = (run_with(a=[0] * lost + [1] * (40 - lost), b=[1] * 40) for lost in (2, 15))
    title = "Is no worse than base"
    assert outcomes(slight, baseline=base) == {title: "met"}
    assert outcomes(worse, baseline=base) == {f"{title} on a": "missed"}
    for allowance in ({"tolerance": {"a": 0.4}}, {"metrics": ["b"]}):
        assert outcomes(worse, {"baseline": allowance}, baseline=base) == {title: "met"}
    ragjury.assert_passes(slight, baseline="base")
    with pytest.raises(AssertionError, match=r"a went from 1\.000 to 0\.625"):
        ragjury.assert_passes(worse, baseline="base")


def test_the_command_exits_1_and_writes_junit_and_markdown(cli, write):
    run_with("r", token_f1=[0.7, 0.8])
    cli("gate", "r", "--junit", "ci/ok.xml")
    suite = ElementTree.parse("ci/ok.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["10", "0", "9"]
    title = HOSTILE + " | \x01 @team"
    write("own.json", [{"criteria": [{"title": title, "metric": "token_f1", "at_least": 0.9}]}])
    cli("gate", "r", "--criteria=own.json", "--junit=no.xml", "--markdown=no.md", status=1)
    assert "should be at least 0.9" in ElementTree.parse("no.xml").find(".//failure").text
    text = Path("no.md").read_text()
    assert r"\<img" in text
    assert not any(live in text for live in ("http://", "@team", "![", "**"))
    assert text.splitlines()[6].replace(r"\|", "").count("|") == 4


def test_a_close_call_is_marked():
    workspace = open_workspace()
    for scores, is_close in (([1, 1, 0], True), ([1] * 99 + [0], False)):
        run = workspace.run(run_with(token_f1=scores).name)
        assert check_gate(workspace, run).measured[0].is_close == is_close


def test_a_run_does_not_pass_on_too_little():
    criteria = [{"metric": "a", "at_least": 0.5}]
    assert outcomes(run_with(a=[1] + [None] * 9), criteria)["a"] == "not measured"
    base = run_with("base", a=[1] * 10)
    whole = run_with(a=[1] * 10, token_f1=[1] * 10)
    for candidate, baseline in (
        (run_with(a=[1]), base),
        (whole, run_with("x", a=[1] + [ERROR] * 9)),
    ):
        assert "incomplete" in outcomes(candidate, criteria, baseline=baseline).values()
    assert not ragjury.gate(whole, {"criteria": criteria, "baseline": {}})["passed"]
    either = [{"any_of": [{"metric": "tokn_f1", "at_least": 1}, *criteria]}]
    assert "Did you mean 'token_f1'" in ragjury.gate(whole, either)["checks"][0]["detail"]


def test_a_run_does_not_pass_by_dropping_a_column():
    base = ragjury.evaluate([row | {"latency_ms": 1} for row in numbered(9)], name="base")
    mute = ragjury.evaluate([{"id": row["id"], "latency_ms": 1} for row in numbered(9)])
    assert outcomes(mute, baseline=base)["Is no worse than base"] == "incomplete"


def test_a_few_picked_ratings_meet_no_criterion():
    run = run_with(a=[1] * 30)
    workspace = open_workspace()
    for size, cause in (
        (3, "at least 20 labels, or a label on every case; it has 3."),
        (25, "were picked"),
    ):
        for n in range(size):
            rate_answer(workspace, workspace.run(run.name), str(n), 5)
        result = ragjury.gate(run, [{"metric": "human.rating", "at_least": 4}])
        assert cause in result["checks"][0]["detail"]


def test_a_figure_from_picked_ratings_is_said_not_to_be_the_runs(cli):
    run = run_with("r", a=[1] * 6)
    workspace = open_workspace()
    criterion = {"metric": "human.rating", "at_least": 4}
    caveat = "not the run's"
    for n in (1, 3, 5):
        rate_answer(workspace, workspace.run("r"), str(n), 1)
    result = ragjury.gate(run, [criterion])
    assert result["checks"][0]["status"] == "missed"
    assert caveat in result["checks"][0]["detail"]
    assert "'human.rating' were picked" in result["warnings"][0]
    assert result["warnings"][0] in cli("show", "r", "--json")["notes"]
    assert caveat in " ".join(cli("show", "r").output.split())
    # Nothing is left out of a slice, or of a run, whose every case is rated.
    assert caveat not in str(dict(ragjury.gate(run, [criterion | {"slice": {"level": "hard"}}])))
    for n in (0, 2, 4):
        rate_answer(workspace, workspace.run("r"), str(n), 1)
    assert caveat not in str(dict(ragjury.gate(run, [criterion])))
    assert caveat not in " ".join(run.show()["notes"])


def test_the_result_is_a_dict_that_is_true_exactly_when_the_run_passes():
    run = run_with(a=[1, 0])
    passed = ragjury.gate(run, [{"metric": "a", "at_least": 0.5}])
    failed = ragjury.gate(run, [{"metric": "a", "at_least": 0.6}])
    assert passed
    assert not failed
    assert isinstance(failed, dict)
    assert set(failed) >= {"run", "passed", "summary", "checks", "warnings", "baseline"}


def test_a_failed_result_is_not_taken_for_an_empty_dict(cli, write):
    criteria = {"criteria": [{"metric": "a", "at_least": 0.6}]}
    failed = ragjury.gate(run_with("r", a=[1, 0]), criteria)
    content = dict(failed)
    assert json.loads(json.dumps(failed, indent=2)) == content
    assert json.loads(json.dumps({"gate": failed}, indent=2)) == {"gate": content}
    assert list(pandas.Series(failed).index) == list(content)
    write("criteria.json", [criteria])
    printed = cli("gate", "r", "--criteria=criteria.json", "--json", status=1).stdout
    assert json.loads(printed) == content


@pytest.mark.parametrize("key", ["max_error_rate", "most_errors"])
def test_the_allowed_share_of_errors_has_two_spellings(key):
    run = run_with(a=[1] * 9 + [ERROR])
    criteria = {"criteria": [{"metric": "a", "at_least": 1}]}
    assert not ragjury.gate(run, criteria)
    assert ragjury.gate(run, criteria | {key: 0.2})


@pytest.mark.parametrize("key", ["min_coverage", "least_scored"])
def test_the_required_coverage_has_two_spellings(key):
    run = run_with(a=[1] * 3 + [None] * 7)
    criteria = {"criteria": [{"metric": "a", "at_least": 1}]}
    assert not ragjury.gate(run, criteria)
    assert ragjury.gate(run, criteria | {key: 0.2})


def test_a_regression_names_its_metric_as_data():
    base = run_with("base", a=[1] * 20, b=[1] * 20)
    run = run_with(a=[0] * 20, b=[1] * 20)
    workspace = open_workspace()
    outcome = check_gate(workspace, workspace.run(run.name), None, workspace.run(base.name))
    (failure,) = outcome.failures
    assert isinstance(failure, checks.Regression)
    assert failure.difference.metric.name == "a"


def test_a_baseline_of_a_few_cases_says_that_it_could_detect_nothing():
    result = ragjury.gate(run_with(a=[0] * 4), {"baseline": {}}, baseline=run_with(a=[1] * 4))
    (check,) = result["checks"]
    assert "Only 4 paired cases: too few to detect a regression." in check["detail"]


def using_tokens(name, share):
    """A run with right answers, which uses this share of the baseline's tokens."""
    rows = [
        row | {"input_tokens": (1000 + 10 * n) * share, "output_tokens": 0}
        for n, row in enumerate(numbered(30, "answer {n} of 30"))
    ]
    return ragjury.evaluate(rows, name=name, metrics="token_f1,tokens_mean")


@pytest.mark.parametrize(
    ("share", "criteria", "passes"),
    [
        (1.1, None, True),
        (1.2, None, True),
        (1.3, None, False),
        (1.1, [{"metric": "token_f1", "at_least": 0.5}], True),
        (1.3, [{"metric": "token_f1", "at_least": 0.5}], False),
        (1.1, {"baseline": {"metrics": ["tokens_mean"]}}, True),
        (1.1, {"baseline": {"tolerance": {"tokens_mean": 0}}}, False),
        (1.1, {"baseline": {"tolerance": {"tokens_mean": 50}}}, False),
        (1.3, {"baseline": {"tolerance": {"tokens_mean": 500}}}, True),
        (1.1, {"baseline": {"resource_tolerance": 0.05}}, False),
    ],
)
def test_a_resource_fails_only_beyond_its_tolerance(share, criteria, passes):
    result = ragjury.gate(using_tokens("new", share), criteria, baseline=using_tokens("old", 1))
    assert result["baseline"]["metrics"]["tokens_mean"]["verdict"] == "worse"
    assert result["passed"] is passes
    assert "tolerance" in str(result) or criteria == {"baseline": {"tolerance": {"tokens_mean": 0}}}


def test_more_failures_are_a_loss_of_quality_however_small_their_share():
    def failing(count):
        rows = [
            {"id": n, "answer": "x", "error": "down" if n < count else None} for n in range(200)
        ]
        return ragjury.evaluate(rows, metrics="error_rate")

    criteria = {"baseline": {"metrics": ["error_rate"]}}
    assert not ragjury.gate(failing(110), criteria, baseline=failing(100))


def test_a_value_just_under_its_threshold_shows_why_it_fails():
    result = ragjury.gate(run_with(a=[0.6996] * 5), [{"metric": "a", "at_least": 0.7}])
    assert "a is 0.6996, and should be at least 0.7" in result["checks"][0]["detail"]


def test_weights_in_the_criteria_give_the_composite(write):
    write("ragjury.toml", "[evaluators.composite]\nweights = { mrr = 1, token_f1 = 1 }\n")
    found = {"relevant_ids": ["p"], "context_ids": ["p"]}
    rows = [
        {"id": 1, "reference": "x y", "answer": "x y", **found},
        {"id": 2, "reference": "x y", "answer": "x z", **found},
        {"id": 3, "reference": "x y", "answer": "no"},
    ]
    run = ragjury.evaluate(rows, metrics="composite")
    (check,) = ragjury.gate(run, [{"weights": {"mrr": 1, "token_f1": 1}, "at_least": 0}])["checks"]
    composite = run.metrics["composite"]
    assert composite.value == 0.875
    assert (check["value"], check["low"], check["high"]) == pytest.approx(
        (composite.value, composite.low, composite.high)
    )


def test_weights_on_metrics_of_different_cases_weigh_their_own_values():
    run = run_with(a=[1, 1, None, None], b=[None, None, 1, 0])
    (check,) = ragjury.gate(run, [{"weights": {"a": 1, "b": 1}, "at_least": 0}])["checks"]
    assert (check["status"], check["value"]) == ("met", 0.75)


def test_a_pass_says_what_was_not_checked():
    result = ragjury.gate(ragjury.evaluate([{"id": n, "latency_ms": 5} for n in range(3)]))
    assert result["passed"]
    assert "its quality was not checked" in result["summary"]
    assert "Checked 3 of the 10 default thresholds on 3 cases" in result["scope"]


def test_a_rated_run_is_not_called_unrated():
    run = run_with(a=[1] * 3)
    workspace = open_workspace()
    rate_answer(workspace, workspace.run(run.name), "0", 5)
    (check, *_) = ragjury.gate(run, [{"metric": "human.tone", "at_least": 4}])["checks"]
    assert check["detail"] == "People have rated 'human.rating', but not human.tone."


def test_notes_from_the_import_are_no_warnings():
    golden = [{"id": n, "reference": "x"} for n in range(2)]
    run = ragjury.evaluate([{"id": n, "answer": "x"} for n in range(3)], golden)
    result = ragjury.gate(run)
    assert result["notes"] == run.notes != []
    assert result["warnings"] == []


def test_a_stand_in_does_not_hide_a_misspelt_metric():
    run = run_with(groundedness=[1.0] * 10, faithfulness=[0.0] * 10)
    stand_in = {"metric": "groundedness", "at_least": 0.9}
    result = ragjury.gate(run, [{"metric": "faithfulnes", "at_least": 0.9, "stand_in": stand_in}])
    assert not result
    assert "Did you mean 'faithfulness'" in result["checks"][0]["detail"]
