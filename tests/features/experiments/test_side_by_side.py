"""Several runs case by case, and one case run by run."""

import pytest

import ragjury
from ragjury import InputError
from tests.support.page_text import page_text
from tests.support.sweeps import GOLDEN, evaluate, outputs


def test_the_cases_are_narrowed_to_those_that_differ(database, cli):
    evaluate("a", right=10)
    evaluate("b", right=12)
    # This one has its cases in another order, lacks the last, and words one wrong answer otherwise.
    answers = outputs(11)[:-1]
    answers[20]["answer"] = "Left"
    ragjury.evaluate(answers[::-1], GOLDEN[:-1][::-1], name="c", metrics="exact_match")

    def ids(differing):
        return list(
            ragjury.runs.side_by_side(["a", "b", "c"], differing=differing).to_frame().index
        )

    assert (len(ids(None)), ids("score"), ids("answer")) == (
        39,
        ["q10", "q11"],
        ["q10", "q11", "q20"],
    )
    (_, second) = cli("side-by-side", "a", "b", "c", "--differing=score", "--json")["cases"]
    assert [output["score"] for output in second["runs"].values()] == [0, 1, 0]
    text = page_text("runs", view="cases", runs="a,b,c")
    assert "The 3 runs differ in exact_match on 2 of 39 shared cases" in text


def test_two_to_five_runs_are_needed():
    runs = [evaluate(name) for name in "abcdef"]
    for chosen in (runs, runs[:1], ["a", "a"]):
        with pytest.raises(InputError, match="from 2 to 5 different runs"):
            ragjury.runs.side_by_side(chosen)


def test_a_case_has_its_history_across_runs():
    first = evaluate("a", right=10, parameters={"top_k": 1})
    evaluate("shelved").archive()
    evaluate("b", right=12, parameters={"top_k": 3})
    assert first.history("q11").to_dict("index") == {
        "a": {"answer": "Down", "exact_match": 0},
        "b": {"answer": "Up", "exact_match": 1},
    }
    text = page_text("cases", run="a", case="q11")
    assert "This case in 2 runs" in text
    assert "b top_k = 3 Up 1.000 a top_k = 1 Down 0.000" in text
