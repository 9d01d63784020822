"""Comparing two runs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ragjury
from ragjury import InputError
from ragjury._features.compare.case_diff import changed_cases, diff_words
from ragjury._features.compare.comparison import compare_runs
from ragjury._statistics.paired import holm
from tests.support.samples import GOLDEN, OUTPUTS, numbered
from tests.support.scoring import Length


def scored(name, columns, order=1, **fields):
    """Store a run whose imported scores are `columns`; with `order=-1`, in reverse order."""
    rows = [
        {"id": n, "parity": n % 2, "scores": dict(zip(columns, values, strict=True)), **fields}
        for n, values in enumerate(zip(*columns.values(), strict=True))
    ]
    return ragjury.evaluate(rows[::order], name=name, metrics="imported")


def test_cases_pair_by_id_and_p_is_the_paired_t_tests(database, cli):
    rng = np.random.default_rng(0)
    base = rng.normal(size=60)
    candidate = base + rng.normal(0.3, 0.4, 60) * (np.arange(60) % 2)
    scored("a", {"x": base, "same": base})
    scored("b", {"x": candidate, "same": base}, order=-1)
    result = cli("compare", "a", "b", "--by", "parity", "--json")
    x, same = result["metrics"].values()
    assert x["p"] == pytest.approx(stats.ttest_rel(candidate, base).pvalue)
    assert x["low"] < x["difference"] == pytest.approx(np.mean(candidate - base))
    assert (x["verdict"], x["ties"], x["wins"]) == ("better", 30, (candidate > base).sum())
    assert (same["verdict"], same["p"], same["pairs"]) == ("inconclusive", 1, 60)
    by_parity = {
        v: s["metrics"]["imported.x"]["verdict"] for v, s in result["slices"]["parity"].items()
    }
    assert by_parity == {"0": "inconclusive", "1": "better"}
    assert "a is worse than b\n" in cli("compare", "b", "a").output


def test_a_verdict_allows_for_the_number_of_metrics():
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])
    rng = np.random.default_rng(1)
    noise = {f"n{k}": rng.normal(size=50) for k in range(12)}
    gain = stats.zscore(rng.normal(size=50)) + 0.35
    scored("a", dict.fromkeys(["x", *noise], np.zeros(50)))
    scored("b", {"x": gain, **noise})
    among = ragjury.compare("a", "b", metrics=[f"imported.{name}" for name in ["x", *noise]])
    among = among["metrics"]["imported.x"]
    assert (among["p"] < 0.05, among["verdict"]) == (True, "inconclusive")
    assert "Minimum detectable difference with 50 pairs: 0.5" in among["summary"]
    alone = ragjury.compare("a", "b", metrics="imported.x")["metrics"]["imported.x"]
    assert alone["verdict"] == "better"


def test_a_few_cases_prove_nothing_however_alike():
    scored("a", {"x": [0, 0, 0, 0]})
    scored("b", {"x": [1, 1, 1, 1]})
    assert ragjury.compare("a", "b")["metrics"]["imported.x"]["verdict"] == "inconclusive"


def test_percentiles_and_classes_compare_as_themselves():
    rng = np.random.default_rng(2)
    times, names = rng.lognormal(6, 0.3, 300), rng.choice(["a", "b", "c"], 300)
    runs = [
        ragjury.evaluate(
            {"id": n, "latency_ms": times[n] * slower, "expected_x": names[n]}
            | {"predicted_x": "a" if n % every == 0 else names[n]}
            for n in range(300)
        )
        for slower, every in ((1, 2), (1.5, 10))
    ]
    result = ragjury.compare(*runs)["metrics"]
    for name, verdict in (("latency_p95_ms", "worse"), ("x.macro_f1", "better")):
        was, now = (run.metrics[name].value for run in runs)
        assert (result[name]["difference"], result[name]["verdict"]) == (now - was, verdict)
    assert result["latency_p95_ms"]["losses"] == 300


def test_unlike_runs_come_with_warnings_and_what_changed():
    first = ragjury.evaluate(
        [o | {"model": "m1"} for o in OUTPUTS], GOLDEN, metrics=[Length(1), "mrr"]
    )
    golden = [GOLDEN[0] | {"question": "Other?"}, *GOLDEN[1:3]]
    second = ragjury.evaluate(OUTPUTS, golden, metrics=[Length(2)])
    result = ragjury.compare(first, second)
    for words in ("different cases", "dataset versions", "metric version", "'mrr'", "questions"):
        assert words in " ".join(result["warnings"])
    changes = {c["setting"]: (c["base"], c["candidate"]) for c in result["changes"]}
    assert (changes["model"], changes["short.limit"]) == (("m1", None), ("1", "2"))
    for other, cause in ((first, "twice"), (ragjury.evaluate(numbered(2)), "no case id in common")):
        with pytest.raises(InputError, match=cause):
            ragjury.compare(first, other)


def test_the_cases_that_moved_most_come_first_with_their_differences(workspace):
    for name, answers in (("a", ["x y z", "x y z", "q"]), ("b", ["x y q", "q", "x y z"])):
        rows = [{"id": n, "answer": a, "reference": "x y z"} for n, a in enumerate(answers)]
        ragjury.evaluate(rows, name=name)
    compared = compare_runs(workspace, workspace.run("a"), workspace.run("b"))
    worst, next_worst = changed_cases(workspace, compared, "token_f1", gains=False, limit=5)
    assert worst.cases[0].id == "1"
    assert next_worst.answers == ([("x y ", False), ("z", True)], [("x y ", False), ("q", True)])


@given(st.text(), st.text())
def test_marking_loses_no_text(first, second):
    sides = diff_words(first, second)
    assert ["".join(text for text, _ in side) for side in sides] == [first, second]


def test_under_a_millisecond_is_no_verdict():
    base, near, far = (
        ragjury.evaluate([{"id": n, "latency_ms": ms + n / 1000} for n in range(30)])
        for ms in (5, 5.5, 7)
    )
    verdicts = [
        ragjury.compare(base, run)["metrics"]["latency_mean_ms"]["verdict"] for run in (near, far)
    ]
    assert verdicts == ["inconclusive", "worse"]
