"""Sorting failing cases by cause."""

import pytest

import ragjury
from tests.support.page_text import page_text

GOOD = {"answer": "Paris", "reference": "Paris", "relevant_ids": ["g"], "context_ids": ["g"]}
WRONG, REFUSES = GOOD | {"answer": "Lyon"}, GOOD | {"answer": "I don't know."}
DEEP = {"context_ids": [*"abcdef", "g"]}
CASES = {
    "system_error": [GOOD | {"error": "timeout"}],
    "wrong_tool_or_label": [
        WRONG | {"expected_tool": "a", "predicted_tool": "b"},
        GOOD | {"expected_intent": "a", "predicted_intent": "b"},
    ],
    "missed_refusal": [{"answer": "Paris", "answerable": False}],
    "retrieval_miss": [WRONG | {"context_ids": ["x"]}, REFUSES | {"context_ids": []}],
    "ranked_too_low": [WRONG | DEEP],
    "needless_refusal": [REFUSES],
    "unsupported_answer": [GOOD | {"scores": {"ragas_faithfulness": 0.5}}],
    "wrong_despite_good_passages": [WRONG | {"scores": {"ragas_faithfulness": 1}}],
    "wrong_answer": [{"answer": "Lyon", "reference": "Paris"}],
    "passes": [GOOD, GOOD | DEEP, {"answer": "I don't know.", "answerable": False}],
    "unknown": [{"answer": "Hello"}],
}
ROWS = [{"id": f"{key} {n}", **row} for key, rows in CASES.items() for n, row in enumerate(rows)]


@pytest.mark.parametrize("metrics", [None, "hit@5,hit@10,answer,refusals,labels,agent,imported"])
def test_each_case_gets_its_cause(database, metrics):
    failures = ragjury.evaluate(ROWS, metrics=metrics).failures()
    assert {key: cause["ids"] for key, cause in failures["causes"].items()} == {
        key: [f"{key} {n}" for n in range(len(CASES[key]))] for key in list(CASES)[:-2]
    }
    assert (failures["checked"], failures["failing"]) == (14, 11)


def test_the_top_is_settable_and_rankings_alone_can_fail(cli):
    ragjury.evaluate([{"id": 1, "relevant_ids": ["g"], **DEEP}], name="r")
    assert "Add a reranker" in cli("failures", "r").output
    assert cli("failures", "r", "--top", 7, "--json")["failing"] == 0


def test_only_a_slice_that_is_clearly_worse_is_named():
    rows = [
        {"id": n, "language": "ko" if n < 30 else "en", "noise": n % 7}
        | (WRONG | {"context_ids": []} if n < 20 else WRONG if n % 10 == 0 else GOOD)
        for n in range(120)
    ]
    failures = ragjury.evaluate(rows).failures()
    assert [(part["tag"], part["value"]) for part in failures["weak_slices"]] == [
        ("language", "ko")
    ]
    assert failures["weak_slices"][0]["rest"] == 0.1
    assert failures["advice"].startswith("Fix first: retrieval miss. That could fix up to 20")
    assert "Begin where language is ko." in failures["advice"]


@pytest.mark.parametrize(
    ("tags", "sentence"),
    [
        (lambda n: {}, "No slice was tested"),
        (
            lambda n: {"half": n < 10},
            "No slice has a clearly higher share of failing cases than the rest, of 2 slices",
        ),
    ],
)
def test_no_weak_slice_says_how_many_were_tested(cli, tags, sentence):
    rows = [{"id": n} | tags(n) | (WRONG if n % 2 else GOOD) for n in range(20)]
    ragjury.evaluate(rows, name="r")
    assert sentence in cli("failures", "r").stdout
    assert sentence in page_text("failures", run="r")


def test_no_failure_says_what_was_not_checked():
    rows = [{"id": 0} | GOOD, *({"id": n, "answer": "Hello"} for n in range(1, 40))]
    summary = ragjury.evaluate(rows, name="r").failures()["summary"]
    assert summary == "None of the 1 checked case of r fails, but 39 could not be checked"

    @ragjury.metric(role="correctness")
    def broken(answer):
        """It cannot score any answer."""
        raise ValueError("Broken.")

    failures = ragjury.evaluate([{"id": 0} | GOOD], metrics=["mrr", broken]).failures()
    assert failures["summary"].endswith("but some failures cannot be seen")
    assert "broken could not score 1 case." in failures["notes"]
