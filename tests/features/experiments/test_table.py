"""The runs as a table: in a DataFrame, and on the Runs page with its search, filters and order."""

import re

import pytest

import ragjury
from tests.support.page_text import markup_of, open_page, page_text
from tests.support.sweeps import evaluate, sweep

pytestmark = pytest.mark.slow


def listed(**parameters):
    return re.findall(
        r'aria-label="Pick (?!all)([^"]*)"', markup_of(open_page("runs", **parameters))
    )


def test_the_frame_has_a_column_for_each_parameter_and_primary_metric():
    assert list(ragjury.list_runs().reset_index())[:2] == ["run", "verdict"]
    evaluate("a", right=10, parameters={"top_k": 3, "note": "mine"}, note="First")
    evaluate("b", right=30, parameters={"top_k": 5, "model": "large"})
    frame = ragjury.list_runs()
    assert frame["top_k"].to_dict() == {"a": 3, "b": 5}
    assert frame["exact_match"].tolist() == [0.25, 0.75]
    assert (frame["exact_match_low"] < frame["exact_match"]).all()
    assert frame.loc["a", ["note", "parameters.note", "cost_mean"]].tolist() == ["First", "mine", 1]
    assert frame["model"].isna().tolist() == [True, False]


def test_the_page_sorts_filters_and_searches_by_its_url():
    sweep()
    ragjury.load_run("large-1").set(note="The cheap Fallback")
    assert listed()[:2] == ["large-10", "small-10"]
    assert listed(sort="top_k") == [f"{m}-{k}" for k in (1, 3, 10) for m in ("large", "small")]
    assert listed(sort="cost_mean", order="down")[0] == "large-10"
    assert listed(sort="verdict")[-2:] == ["large-1", "small-1"]
    assert listed(filter="top_k = 1,top_k = 3,model = small") == ["small-3", "small-1"]
    assert listed(filter="verdict = worse", against="small-3") == ["large-1", "small-1"]
    assert listed(search="fallback") == ["large-1"]
    assert listed(search="top_k >= 3 model!=large cost_mean<5") == ["small-3"]


@pytest.mark.parametrize(
    ("search", "message"),
    [("topk>3", "Did you mean 'top_k'"), ("top_k>x", "needs a number"), ("zzz", "No run matches")],
)
def test_a_search_that_finds_nothing_says_why(search, message):
    evaluate("a", parameters={"top_k": 3})
    assert message in page_text("runs", search=search)


def test_the_columns_are_those_that_vary_or_those_that_are_chosen():
    def headers(**parameters):
        header = re.search("<thead>.*?</thead>", markup_of(open_page("runs", **parameters)), re.S)
        return re.findall(r"sort=(\w+)", header[0])

    sweep()
    default = ["run", "model", "top_k", "verdict", "exact_match", "latency_p95_ms", "cost_mean"]
    assert sorted(headers()) == sorted(default)
    assert headers(columns="seed,commit,gone") == ["run", "seed", "commit"]


def test_the_tables_verdict_is_that_of_compare():
    sweep()
    ragjury.datasets.set("golden", baseline="small-3")
    verdicts = ragjury.list_runs()["verdict"].dropna()
    assert verdicts.to_dict() == {name: ragjury.compare(name).verdict for name in verdicts.index}
    assert listed(filter="verdict = worse") == ["large-1", "small-1"]
