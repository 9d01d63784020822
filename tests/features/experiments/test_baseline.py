"""A pinned baseline is what the gate, a comparison, the report and the pages go by."""

import json
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError
from tests.support.page_text import page_text
from tests.support.sweeps import evaluate

CRITERIA = [{"metric": "exact_match", "at_least": 0.1}]


@pytest.fixture
def pinned(cli):
    for name, right in (("best", 40), ("poor", 5), ("new", 20)):
        evaluate(name, right)
    assert "has no baseline" in cli("compare", "new", status=2).stderr
    assert cli("dataset", "set", "golden", "--baseline", "best", "--json")["baseline"] == "best"


@pytest.mark.slow
def test_everything_goes_by_it_unless_told_otherwise(database, pinned, cli):
    assert cli("compare", "new", "--json") == cli("compare", "best", "new", "--json")
    assert ragjury.list_runs()["verdict"].dropna().to_dict() == {"poor": "worse", "new": "worse"}
    assert ragjury.gate("new", CRITERIA).baseline.base == "best"
    assert not ragjury.gate("new", CRITERIA)
    assert ragjury.gate("new", CRITERIA, baseline="poor")
    assert ragjury.gate("new", CRITERIA, baseline=False).baseline is None
    assert ragjury.gate("best", CRITERIA).baseline is None

    for flags, base in (([], "best"), (["--baseline=poor"], "poor"), (["--no-baseline"], None)):
        _, results = cli("report", "new", "--out=out", "--json", *flags)["files"]
        assert (json.loads(Path(results).read_text())["gate"]["baseline"] or {}).get("base") == base

    for page in ("", "compare"):
        assert "new is worse than best" in page_text(page)
        assert "new is better than poor" in page_text(page, base="poor")
    assert "the gate does not go by it" in page_text("", base="no  baseline")


def test_it_outlasts_a_rename_and_archiving_but_not_deletion(pinned, cli):
    run = ragjury.load_run("best")
    run.rename("production")
    assert "is still the baseline" in cli("archive", "production").stdout
    assert ragjury.compare("new").base == "production"
    assert "new is worse than production" in page_text("")
    assert "which now has none" in repr(run.delete())
    assert ragjury.gate("new", CRITERIA).baseline is None


def test_it_is_set_apart_from_the_primary_metrics(pinned, cli):
    assert ragjury.datasets.set("golden", primary="exact_match").baseline == "best"
    unpinned = cli("dataset", "set", "golden", "--baseline=", "--json")
    assert (unpinned["primary"], unpinned["baseline"]) == (["exact_match"], None)

    other = ragjury.evaluate([{"question": "Who?", "answer": "Me"}], name="other")
    with pytest.raises(InputError, match="cannot be the baseline of 'golden'"):
        ragjury.datasets.set("golden", primary="", baseline=other)
    assert ragjury.datasets.set("golden", baseline="new").primary == ["exact_match"]


def test_a_pin_with_no_case_in_common_is_named_and_leaves_the_overview_working(pinned):
    ragjury.datasets.publish([{"id": "x", "question": "New?", "reference": "Yes"}], "golden")
    ragjury.evaluate([{"id": "x", "answer": "Yes"}], "golden", name="other")
    with pytest.raises(InputError, match=r"pinned baseline.*--no-baseline"):
        ragjury.gate("other")
    text = page_text("", run="other")
    assert "best has no case in common with this run" in text
    assert "the gate" in text
