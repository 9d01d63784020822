"""Worked values of the metric families that have no reference library."""

import math
from itertools import combinations
from statistics import fmean

import pytest
from codebleu import calc_codebleu

import ragjury
from ragjury._features.results.cost import cost_by_model
from ragjury._features.results.summary import load_results
from tests.support.scoring import score, scores, values


def test_retrieval_by_text():
    gold = ["Cats purr. Dogs bark.", "One two three four five."]
    retrieved = [
        "Fish swim.",
        "",
        "Cats  purr. Dogs bark.",
        "One two three four six.",
        "Fish swim.",
    ]
    results = values(
        ragjury.evaluate([{"id": 1, "reference_contexts": gold, "contexts": retrieved}])
    )
    assert results == pytest.approx(
        {"chunk_recall": 1 / 2, "chunk_precision": 1 / 3, "mrr": 1 / 2, "map": 1 / 4}
        | {"sentence_recall": 2 / 3, "sentence_precision": 2 / 4, "error_rate": 0}
        | {"fuzzy_chunk_recall": 1, "fuzzy_chunk_precision": 2 / 3, "fuzzy_mrr": 1 / 2}
        | {"fuzzy_sentence_recall": 1, "fuzzy_sentence_precision": 3 / 4, "fuzzy_map": 7 / 12}
    )


def test_fuzzy_means_above_the_threshold_and_nothing_retrieved_is_zero():
    case = {"reference_contexts": ["a b c d e"], "contexts": ["a b c"]}
    assert score("fuzzy_chunk_recall", **case).value == 0
    assert scores("fuzzy_chunk_recall", [case], retrieval={"fuzzy_above": 0.5})[0].value == 1
    assert score("chunk_precision", reference_contexts=["a"], contexts=[]).value == 0


def test_refusals():
    cases = [
        {"answerable": False, "answer": "근거가 없습니다"},
        {"answerable": False, "answer": "정보가 없지만 답은 42입니다"},
        {"answerable": False, "answer": "Ask a Doctor."},
        {"answerable": False, "answer": "That is out of scope. Please contact support."},
        {"answerable": True, "answer": "I don't know."},
        {"answer": "Paris"},
        {"answerable": True, "error": "timeout"},
        {"answerable": False, "error": "timeout"},
    ]
    phrases = {"phrases": ["ask a doctor"]}
    for name, expected in (
        ("refusal_recall", [1, 0, 1, 1, None, None, None, 0]),
        ("false_refusal_rate", [None, None, None, None, 1, 0, 1, None]),
    ):
        assert [s.value for s in scores(name, cases, refusals=phrases)] == expected


def test_a_reference_that_is_a_refusal_makes_the_case_unanswerable(write):
    def recalls(rows, **options):
        rows = [{"id": number, **row} for number, row in enumerate(rows)]
        run = ragjury.evaluate(rows, **options)
        if "refusal_recall" not in run.metrics:
            return None
        column = run.cases()["refusal_recall"].astype(float)
        return ["skipped" if math.isnan(value) else value for value in column]

    plain = {"reference": "Paris", "answer": "Paris"}
    either = {"reference": ["I don't know.", "Paris"], "answer": "Paris"}
    answered = {"reference": "I don't know.", "answer": "Paris"}
    refused = {"reference": "The documents do not say.", "answer": "I don't know."}
    assert recalls([plain, either, answered, refused]) == ["skipped", "skipped", 0, 1]
    stated = [answered | {"answerable": True}, plain | {"answerable": False}]
    assert recalls([*stated, answered, plain]) == ["skipped", 0, 0, "skipped"]
    assert recalls([plain, either]) is None
    assert recalls([plain], metrics="refusal_recall") == ["skipped"]
    write("ragjury.toml", 'evaluators.refusals.phrases = ["keine Ahnung"]')
    assert recalls([plain, {"reference": "Keine Ahnung.", "answer": "Paris"}]) == ["skipped", 0]


def test_tools_must_come_in_order():
    used = (["Search", "save"], ["save", "search"], ["search"], None)
    cases = [{"expected": {"tools": ["search", "save"]}, "predicted": {"tools": u}} for u in used]
    assert [result.value for result in scores("tool.sequence_match", cases)] == [1, 0, 0, 0]


def test_cost_is_recorded_or_priced_and_unknown_is_not_zero(workspace, write):
    tokens = {"input_tokens": 1e6, "output_tokens": 1e5}
    rows = [
        {"id": 1, "model": "gpt-4o-2024-08-06", **tokens},
        {"id": 2, "model": "own", **tokens},
        {"id": 3, "model": "mystery", **tokens},
        {"id": 4, "model": "mystery", "cost": 0.5},
    ]
    write(
        "ragjury.toml",
        'prices.own = {input=1, output=10}\nevaluators.operations = {currency="KRW", rate=1000}',
    )
    run = ragjury.evaluate(rows)
    cost = run.metrics["cost_mean"]
    assert (cost.value, cost.skipped) == (pytest.approx((3500 + 2000 + 500) / 3), 1)
    assert run.metrics["tokens_mean"].value == 1.1e6
    assert "2,000 KRW" in repr(run)
    stored = workspace.run(run.name)
    parts = cost_by_model(workspace, stored, load_results(workspace, stored))
    assert [(p.total, p.input_share) for p in parts] == [
        (3500, 2.5 / 3.5),
        (2000, 0.5),
        (500, None),
    ]


@pytest.mark.parametrize(
    ("logprobs", "expected"),
    [
        ([0, -1, -2], 1),
        ([[math.log(0.5)] * 2], math.log(2)),
        ([{"logprob": -1, "top_logprobs": [{"logprob": math.log(1 / 3)}] * 2}], math.log(3)),
        ([{"token": "a", "logprob": -2, "top_logprobs": []}], 2),
        ([], "skipped"),
        ([0.9], "error"),
        (["x"], "error"),
    ],
)
def test_token_entropy(logprobs, expected):
    result = score("token_entropy", logprobs=logprobs)
    assert (result.status if result.value is None else pytest.approx(result.value)) == expected


def test_self_consistency():
    assert score("self_consistency", answer="Paris", samples=["paris.", "Lyon"]).value == 1 / 3
    assert score("self_consistency", samples=["Paris"]).status == "skipped"


def test_readability_is_flesch_kincaid_on_english_only():
    assert score("readability", answer="The cat sat on the mat.").value == pytest.approx(-1.45)
    hard = "The Australian platypus is seemingly a hybrid of a mammal and reptilian creature."
    assert score("readability", answer=hard).value == pytest.approx(11.26, abs=0.01)
    for other in ("서울은 수도입니다.", "Le chat est sur la table.", "Das ist ein Haus.", "", "42"):
        assert score("readability", answer=other).status == "skipped"


def test_passing_equals_the_mean_over_every_draw():
    tests = [[True, True], [True, False], [False, False], [True, True], [False, True]]
    draws = list(combinations(map(fmean, tests), 2))
    for name, expected in (
        ("pass@2", fmean(max(draw) == 1 for draw in draws)),
        ("pass_ratio@2", fmean(map(max, draws))),
        ("pass@1", 0.4),
    ):
        assert score(name, test_results=tests).value == pytest.approx(expected)
    assert score("pass@6", test_results=tests).status == "skipped"
    assert score("pass@1", test_results=[["yes"]]).status == "error"


def test_codebleu_is_the_librarys_and_skips_prose():
    reference, answer = "def f(a):\n    return a + 1", "def g(b):\n    return b * 2"
    result = score("codebleu", reference=[reference], answer=f"Try:\n```python\n{answer}\n```")
    assert result.value == pytest.approx(calc_codebleu([reference], [answer], "python")["codebleu"])
    assert score("codebleu", reference=["Paris"], answer="Paris").status == "skipped"


def test_crashing_does_not_improve_precision_and_no_alarm_has_none():
    rows = [{"id": n, "expected_x": n < 2, "predicted_x": "yes"} for n in range(4)]
    crashing = rows[:2] + [{"id": n, "expected_x": False, "error": "x"} for n in (2, 3)]
    assert values(ragjury.evaluate(rows)) | {"error_rate": 0.5} == values(
        ragjury.evaluate(crashing)
    )
    silent = ragjury.evaluate([{"id": 1, "expected_x": True, "predicted_x": 0}])
    assert (values(silent)["x.precision"], values(silent)["x.recall"]) == (None, 0)


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("Y", "N"), (True, False)])
def test_yes_and_no_are_two_classes_however_they_are_written(yes, no):
    said = [(yes, True), (yes, "yes"), (no, "0"), (yes, None), (no, "unsure")]
    run = ragjury.evaluate(
        {"id": n, "expected_x": a, "predicted_x": b} for n, (a, b) in enumerate(said)
    )
    assert (values(run)["x.precision"], values(run)["x.recall"]) == (1, 2 / 3)
    assert set(run.classes("x").index) == {"true", "false", "unsure"}
