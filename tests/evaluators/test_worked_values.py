"""Worked values of the families that have no reference library, and users' own metrics."""

import math
from itertools import combinations
from statistics import fmean

import pytest
from codebleu import calc_codebleu

import ragjury
from ragjury import InputError
from ragjury._features.results.cases import CaseListing
from ragjury._features.results.cost import cost_by_model
from ragjury._features.results.summary import load_results
from ragjury._features.scoring.availability import metric_availability
from ragjury._records.run import CaseFilter
from tests.support.scoring import score, scores


def values(run):
    return {name: found.value for name, found in run.metrics.items()}


def test_retrieval_by_text():
    gold = ["Cats purr. Dogs bark.", "One two three four five."]
    retrieved = [
        "Fish swim.",
        "",
        "Cats  purr. Dogs bark.",
        "One two three four six.",
        "Fish swim.",
    ]
    found = values(ragjury.evaluate([{"id": 1, "reference_contexts": gold, "contexts": retrieved}]))
    assert found == pytest.approx(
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


def test_tools_must_come_in_order():
    used = (["Search", "save"], ["save", "search"], ["search"], None)
    cases = [{"expected": {"tools": ["search", "save"]}, "predicted": {"tools": u}} for u in used]
    assert [found.value for found in scores("tool.sequence_match", cases)] == [1, 0, 0, 0]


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
    found = score("token_entropy", logprobs=logprobs)
    assert (found.status if found.value is None else pytest.approx(found.value)) == expected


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
    found = score("codebleu", reference=[reference], answer=f"Try:\n```python\n{answer}\n```")
    assert found.value == pytest.approx(calc_codebleu([reference], [answer], "python")["codebleu"])
    assert score("codebleu", reference=["Paris"], answer="Paris").status == "skipped"


ROWS = [
    {"id": 1, "answer": "a", "reference": "A.", "answerable": True}
    | {"relevant_ids": ["d"], "context_ids": ["x", "d"]},
    {"id": 2, "answer": "b", "reference": "b", "context_ids": []},
]


def test_a_composite_weighs_its_parts_and_goes_when_they_change(write):
    with pytest.raises(InputError, match="Give its weights"):
        ragjury.evaluate(ROWS, metrics="composite")
    assert "composite" not in ragjury.evaluate(ROWS, metrics="all").metrics
    weights = "evaluators.composite.weights = {mrr = 2, exact_match = 1, false_refusal_rate = 1}\n"
    write("ragjury.toml", weights)
    for wanted in (None, "composite"):
        run = ragjury.evaluate(ROWS, metrics=wanted)
        assert (run.metrics["composite"].value, run.metrics["composite"].skipped) == (0.75, 1)
    write("ragjury.toml", weights + "evaluators.refusals.phrases = ['a']")
    assert "composite" not in ragjury.load_run(run.name).score("refusals").metrics
    assert ragjury.load_run(run.name).score("composite").metrics["composite"].value == 0.5
    write("ragjury.toml", "evaluators.composite.weights = {latency_p95_ms = 1}")
    with pytest.raises(InputError, match="not a mean with both bounds"):
        ragjury.evaluate(ROWS, metrics="composite")


def test_a_composite_waits_for_the_judge(judge, write):
    write("ragjury.toml", "evaluators.composite.weights = {faithfulness = 1, exact_match = 1}")
    row = {"question": "?", "answer": "Cats purr.", "reference": "No", "contexts": ["Cats purr."]}
    found = values(ragjury.evaluate([row], metrics="composite"))
    assert found == {"faithfulness": 1, "exact_match": 0, "composite": 0.5}


PAIRS = ["aa", "aa", "ab", "bb", "ba", "cb", "a ", " b", "  "]
LABELLED = [
    {"id": n, "expected_x": a.split(), "predicted_x": b.upper().split()}
    for n, (a, b) in enumerate(PAIRS)
] + [{"id": 9, "expected_x": "b", "error": "timeout"}]


def test_the_confusion_matrix_and_its_cases(workspace):
    run = ragjury.evaluate(LABELLED)
    assert run.confusion("x").to_dict("split") == {
        "index": ["a", "b", "c", "(none)"],
        "columns": ["a", "b", "c", "(none)", "(failed)"],
        "data": [[2, 1, 0, 1, 0], [1, 1, 0, 0, 1], [0, 1, 0, 0, 0], [0, 1, 0, 1, 0]],
    }
    assert list(run.classes("x").index) == ["c", "b", "a"]
    assert run.classes("x").loc["a", "precision"] == 2 / 3
    assert run.claims().empty
    stored = workspace.run(run.name)
    metric = load_results(workspace, stored)["x.macro_f1"].source
    for verdicts, expected in (
        ([("a", "found")], ["0", "1"]),
        ([("a", "missed"), ("b", "false alarm")], ["2"]),
        ([("a", "missed"), ("", "false alarm")], ["6"]),
        ([("b", "failed")], ["9"]),
    ):
        listing = CaseListing(workspace, stored, metric, CaseFilter(verdicts=tuple(verdicts)))
        assert [case.id for case, _ in listing.page(0, 9, [])] == expected


def test_crashing_does_not_improve_precision_and_no_alarm_has_none():
    rows = [{"id": n, "expected_x": n < 2, "predicted_x": "yes"} for n in range(4)]
    crashing = rows[:2] + [{"id": n, "expected_x": False, "error": "x"} for n in (2, 3)]
    assert values(ragjury.evaluate(rows)) | {"error_rate": 0.5} == values(
        ragjury.evaluate(crashing)
    )
    silent = ragjury.evaluate([{"id": 1, "expected_x": True, "predicted_x": 0}])
    assert (values(silent)["x.precision"], values(silent)["x.recall"]) == (None, 0)


def test_the_inventory_says_why_a_metric_has_no_value(workspace):
    run = workspace.run(ragjury.evaluate(ROWS).name)
    why = {entry.metric.name: entry.why for entry in metric_availability(workspace, run)}
    assert why["mrr"] == "The case has no relevant_ids."
    assert why["pass@1"] == "The data has no test_results."
    assert why["bleu"] == "It was not asked for."
    assert why["exact_match"] == ""


OWN = '''
from ragjury import metric

@metric(bounds=(0, None), higher_is_better=False)
def length(answer, limit=None):
    """The answer's characters."""
    return len(answer) * 1

@metric
def bleu(case):
    return 0.25
'''


def test_a_decorated_function_in_a_file_is_a_metric_like_any(cli, write):
    write("own/mine.py", OWN)
    write("ragjury.toml", 'evaluator_folders = ["own"]')
    listed = cli("metrics", "--json")["metrics"]["length"]
    assert (listed["meaning"], listed["needs"]) == ("The answer's characters.", ["answer"])
    found = cli("evaluate", write("r.jsonl", [*ROWS, {"id": 3}]), "--json")["metrics"]
    # Their own keeps its name, though a built-in has it too.
    assert (found["length"]["value"], found["bleu"]["value"]) == (2 / 3, 0.25)
    write("own/mine.py", OWN.replace("* 1", "* 30"))
    assert cli("score", "r", "--metrics", "mine", "--json")["metrics"]["length"]["value"] == 20


def test_a_decorated_function_can_be_passed_and_still_called():
    @ragjury.metric
    def is_a(answer):
        return None if answer == "b" else answer == "a"

    found = ragjury.evaluate(ROWS, metrics=[is_a, "mrr"]).metrics["is_a"]
    assert (found.value, found.skipped, is_a("c")) == (1, 1, False)
    with pytest.raises(InputError, match=r"Put @ragjury\.metric"):
        ragjury.evaluate(ROWS, metrics=[lambda case: 1])


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("Y", "N"), (True, False)])
def test_yes_and_no_are_two_classes_however_they_are_written(yes, no):
    said = [(yes, True), (yes, "yes"), (no, "0"), (yes, None), (no, "unsure")]
    run = ragjury.evaluate(
        {"id": n, "expected_x": a, "predicted_x": b} for n, (a, b) in enumerate(said)
    )
    assert (values(run)["x.precision"], values(run)["x.recall"]) == (1, 2 / 3)
    assert set(run.classes("x").index) == {"true", "false", "unsure"}


def test_what_users_had_before_a_built_in_took_its_name_still_works(write):
    write("own/code.py", OWN_CLASS)
    write("ragjury.toml", 'evaluator_folders = ["own"]\nevaluators.code = {k = 3, _half = 0.5}')
    rows = [ROWS[0] | {"expected_human": "a", "predicted_human": "a"}]
    found = values(ragjury.evaluate(rows))
    assert (found["composite"], found["exact_match"]) == (0.5, 1)


OWN_CLASS = """
from dataclasses import dataclass
from ragjury import Evaluator, Metric

@dataclass(frozen=True)
class Mine(Evaluator):
    k: int = 1
    _half: float = 0
    parts: tuple = ("a",)
    def metrics(self, columns): return [Metric("composite", "Mine.")]
    def score(self, case): return {"composite": self._half * (self.k == 3)}
"""


def test_a_function_is_scored_again_when_what_it_reads_changes():
    def make(words):
        @ragjury.metric
        def overlap(answer):
            return answer in words

        return overlap

    run = ragjury.evaluate(ROWS, metrics=[make(["z"]), "rouge_l"])
    assert values(run.score(make(["a"]))) == {"overlap": 0.5, "rouge_l": 1}


def test_a_composite_is_not_resumed_with_another_judge(judge, write, monkeypatch):
    write("ragjury.toml", "evaluators.composite.weights = {faithfulness = 1}")
    row = {"question": "?", "answer": "Cats purr.", "contexts": ["Cats purr."]}
    run = ragjury.evaluate([row], metrics="composite", budget=0)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    with pytest.raises(InputError, match="parts of composite differ"):
        run.score()
