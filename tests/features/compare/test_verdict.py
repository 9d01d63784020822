"""One verdict on a comparison, from the primary metrics alone, and the same wherever it shows."""

import re
from pathlib import Path

import pytest

import ragjury
from tests.support.page_text import click, markup_of, open_page
from tests.support.samples import numbered
from tests.support.verdict_simulation import CHANGES, verdict_rates

SIZE = 120


def system(name, *, wrong=(), ranks=None, tokens=1000, metrics=None):
    """A run that answers the cases in `wrong` wrongly, with its gold passages at these ranks."""
    rows = []
    for n in range(SIZE):
        rank = (ranks or {}).get(n, 1)
        rows.append(
            {
                "id": n,
                "question": f"Town {n}?",
                "reference": f"Town{n}",
                "answer": "Rome" if n in wrong else f"Town{n}",
                "relevant_ids": ["gold"],
                "context_ids": ["gold" if at == rank else f"p{at}" for at in range(1, 11)],
                "input_tokens": tokens + n,
                "output_tokens": 10,
                "half": "first" if n < SIZE / 2 else "second",
            }
        )
    return ragjury.evaluate(rows, name=name, metrics=metrics)


LATE = {n: 2 + n % 4 for n in range(12)}
SLIPPED = dict.fromkeys(range(20, 23), 2)


def test_a_retrieval_gain_is_found_although_it_costs_a_few_tokens():
    old = system("old", ranks=LATE)
    new = system("new", ranks=SLIPPED, tokens=1050)
    result = ragjury.compare(old, new)
    mrr = result["metrics"]["mrr"]
    assert (mrr["wins"], mrr["losses"]) == (12, 3)
    assert (result["verdict"], result["primary"]) == ("better", new.primary)
    assert result["metrics"]["tokens_mean"]["verdict"] == "worse"
    assert "The price of the change: tokens_mean +4.7%" in result["summary"]
    assert ragjury.gate(new, baseline=old)


@pytest.mark.parametrize(
    ("candidate", "verdict"),
    [
        ({"ranks": LATE}, "inconclusive"),
        ({"ranks": LATE, "tokens": 10}, "inconclusive"),
        ({}, "better"),
        ({"ranks": LATE, "wrong": range(30)}, "worse"),
        ({"wrong": range(30)}, "mixed"),
    ],
)
def test_the_four_verdicts(candidate, verdict):
    assert (
        ragjury.compare(system("old", ranks=LATE), system("new", **candidate))["verdict"] == verdict
    )


def test_each_family_is_corrected_among_itself():
    old, new = system("old", ranks=LATE), system("new", ranks=SLIPPED, wrong=[1, 2], tokens=1050)
    metrics = ragjury.compare(old, new)["metrics"]
    # Two changed answers could not be significant, so `answer_match` adds no test.
    assert metrics["mrr"]["adjusted_p"] == metrics["mrr"]["p"]
    assert metrics["hit@1"]["adjusted_p"] > metrics["hit@1"]["p"]


def test_named_metrics_replace_the_primary_ones():
    result = ragjury.compare(system("old"), system("new", tokens=2000), metrics="tokens_mean")
    assert (result["primary"], result["verdict"]) == (["tokens_mean"], "worse")


def test_a_primary_metric_that_the_base_lacks_is_left_out_with_a_warning():
    result = ragjury.compare(system("old", metrics="mrr"), system("new"))
    assert result["primary"] == ["mrr"]
    assert "leaves out the primary 'answer_match'" in result["warnings"][0]


@pytest.mark.parametrize("named", ["answer_match,mrr", "answer_match"])
def test_a_named_primary_metric_that_the_candidate_lacks_is_left_out_with_a_warning(named):
    old, new = system("old"), system("new", metrics="mrr")
    ragjury.datasets.set(new.provenance["dataset"].partition("@")[0], primary=named)
    result = ragjury.compare(old, new)
    assert result["primary"] == ["mrr"]
    assert "the primary 'answer_match', which new has no value of" in result["warnings"][0]


def test_a_loss_on_another_metric_of_quality_is_named_and_fails_the_gate():
    old, new = system("old", ranks=LATE), system("new", wrong=range(30))
    ragjury.datasets.set(new.provenance["dataset"].partition("@")[0], primary="mrr")
    result = ragjury.gate(new, baseline=old)
    assert (result["baseline"]["verdict"], result["passed"]) == ("better", False)
    assert "Of the other metrics, worse on" in result["baseline"]["summary"]


def test_the_gate_gives_the_same_verdict_whichever_metrics_it_checks():
    old, new = system("old", ranks=LATE), system("new", tokens=1050)
    criteria = {"baseline": {"metrics": ["tokens_mean"]}}
    result = ragjury.gate(new, criteria, baseline=old, markdown="gate.md")
    assert list(result["baseline"]["metrics"]) == ["tokens_mean"]
    assert result["baseline"]["verdict"] == ragjury.compare(old, new)["verdict"] == "better"
    for text in (repr(result), Path("gate.md").read_text()):
        assert "new is better than old" in text


def test_a_small_gain_has_the_digits_that_show_it():
    old, new = (
        ragjury.evaluate(
            {"id": n, "answer": "x", "scores": {"quality": mean + (n - 10) / 100}}
            for n in range(21)
        )
        for mean in (0.4096, 0.4104)
    )
    assert "(from 0.410 to 0.4104)" in ragjury.compare(old, new)["summary"]


def test_a_verdict_from_word_overlap_with_long_references_says_so():
    reference = " ".join(f"word{n}" for n in range(40))
    old, new = (
        ragjury.evaluate(
            {"id": n, "reference": reference, "answer": reference[: length + 6 * n]}
            for n in range(20)
        )
        for length in (20, 100)
    )
    assert "rests on shared words alone" in ragjury.compare(old, new)["summary"]


# Where the other metrics only add noise, the correction for them costs some power.
@pytest.mark.parametrize(
    ("change", "min_share_found"), list(zip(CHANGES.values(), (1, 0.9, 0.7), strict=True))
)
def test_the_verdict_finds_gains_and_seldom_tells_equal_systems_apart(change, min_share_found):
    _, when_equal = verdict_rates(change, gain=0, pairs=200, trials=1000)
    assert when_equal["inconclusive"] >= 0.94
    alone, verdicts = verdict_rates(change, gain=0.2, pairs=200, trials=300)
    assert alone > 0.5
    assert verdicts["better"] >= min_share_found * alone


@pytest.mark.slow
@pytest.mark.parametrize("candidate", [{"ranks": SLIPPED, "tokens": 1050}, {"wrong": range(30)}])
def test_pages_commands_and_the_report_agree(cli, candidate):
    system("old", ranks=LATE)
    system("new", **candidate)
    pair = {"run": "new", "base": "old"}

    what_differs, verdict, *_ = filter(None, cli("compare", "old", "new").output.splitlines())
    assert what_differs == "No recorded setting differs between the runs."
    assert headings(open_page("compare", **pair))[0] == verdict
    assert headings(open_page("runs", metric="mrr"))[0] == verdict
    assert verdict in markup_of(open_page("", run="new"))

    for options, parameters in (([], {"run": "new"}), (["--baseline", "old"], pair)):
        gate = ragjury.gate("new", baseline=parameters.get("base"))["summary"]
        cli("report", "new", "--out", "report", *options)
        report = Path("report/report.html").read_text()
        assert headings(open_page("", **parameters))[0] == gate
        assert f"<h1>{gate}</h1>" in report
    assert f"<h2>{verdict}</h2>" in report


def test_the_runs_page_does_not_lead_with_the_worse_of_two_runs():
    system("old")
    system("new", ranks=LATE)
    assert headings(open_page("runs"))[0] == "old is better than new"


def test_the_runs_page_names_the_fastest_of_runs_that_measure_no_quality():
    for name, latency in (("fast", 100), ("slow", 200)):
        rows = [{"id": n, "question": "Why?", "latency_ms": latency} for n in range(10)]
        ragjury.evaluate(rows, name=name)
    page = open_page("runs", metric="latency_mean_ms")
    assert headings(page)[0] == "fast scores 100 ms on latency_mean_ms"
    assert "There is no verdict" in markup_of(page)


def test_primary_metrics_are_chosen_in_the_browser():
    run = system("run")
    page = open_page("metrics")
    page.multiselect[0].set_value(["recall@3", "token_f1"])
    click(page, "Save")
    assert run.primary == ["recall@3", "token_f1"]
    click(page, "Use the default")
    assert run.primary[0] == "answer_match"


def headings(page):
    return re.findall(r"<h1>(.*?)</h1>", markup_of(page))


@pytest.mark.slow
def test_a_run_that_its_budget_stopped_says_so_wherever_it_is_shown(judge, cli):
    ragjury.evaluate(numbered(3), name="run", metrics="token_f1,faithfulness", budget=0)
    assert "not fully scored" in cli("show", "run").stdout
    cli("report", "run", "--out", "report")
    pages = [markup_of(open_page(page)) for page in ("", "runs", "metrics")]
    for text in (*pages, Path("report/report.html").read_text()):
        assert "at the budget" in text
