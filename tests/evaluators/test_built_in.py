"""The built-in metrics: worked values, the reference libraries, and the contract."""

import math
import random
import unicodedata

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

import ragjury
from ragjury import Case, LLMEvaluator
from ragjury._core.settings import Settings
from ragjury._features.scoring.apply import apply
from ragjury._features.scoring.composite import Composite
from ragjury._features.scoring.plugins import family_of, load_evaluators
from ragjury._records.case import columns_of
from tests.support.samples import HOSTILE
from tests.support.scoring import score


@pytest.mark.parametrize(
    ("name", "answer", "reference", "expected"),
    [
        ("token_f1", "new york new york", "new york new york", 1),
        ("token_f1", "go go go stop", "go go stop stop", 0.75),
        ("token_f1", "서울입니다", "서울", 1),
        ("token_f1", "서울입니다", "부산입니다", 0),
        ("token_f1", "고양이는", "고양이", 1),
        ("token_f1", "평가", "평", 0),
        ("token_f1", "", "Paris", 0),
        ("exact_match", "세종이 발명했습니다", "세종은 발명하였다", 1),
        ("exact_match", "a b c d e f g h i j k l", "a b c d e f g h i j k m", 0),
        ("exact_match", "The the the the the the the the the the cat", "cat", 1),
        *((name, text, text, 1) for name in ("bleu", "chrf") for text in ("서울은 수도다", "北京")),
        ("bleu", "서울은 한국의 수도입니다", "서울이 한국의 수도이다", 1),
        ("bleu", "“Paris”", "“ Paris ”", 1),
        ("chrf", unicodedata.normalize("NFD", "서울"), "서울", 1),
        ("meteor", "서울은 한국의 수도입니다", "서울이 한국의 수도이다", 1 - 0.5 / 27),
        ("exact_match", "Paris.", "Paris", 1),
        ("exact_match", unicodedata.normalize("NFD", "서울"), "서울", 1),
        ("exact_match", "-5", "5", 0),
        ("exact_match", "-$5", "$5", 0),
        ("exact_match", "–5", "-5", 1),
        ("exact_match", "10²", "102", 0),
        ("exact_match", "x<5", "x>5", 0),
        ("exact_match", "3.5", "35", 0),
        ("exact_match", ".5", "5", 0),
        ("exact_match", "1,000", "1000", 1),
        ("exact_match", "the U.S.A.", "USA", 1),
        ("exact_match", "COVID-19", "covid 19", 1),
        ("exact_match", "A", "B", 0),
        ("exact_match", "vitamin A", "vitamin", 0),
        ("exact_match", "C++", "C", 0),
        ("exact_match", "<", ">", 0),
        ("exact_match", "", "?", 0),
        ("exact_match", "किताब", "कुतुब", 0),
        ("rouge_l", "서울은 한국의 수도입니다", "서울은 한국의 수도입니다", 1),
        ("rouge_l", "北京是中国的首都", "北京是中国的首都", 1),
        ("rouge_l", "北京", "南京", 0.5),
        ("rouge_l", "Москва — столица", "Москва — столица", 1),
    ],
)
def test_worked_answer_values(name, answer, reference, expected):
    assert score(name, answer=answer, reference=[reference]).value == pytest.approx(expected)


def test_the_best_reference_counts():
    for name in ("exact_match", "token_f1", "rouge_2"):
        assert score(name, answer="New York", reference=["NYC", "new york", "York"]).value == 1


@pytest.mark.parametrize(
    ("gold", "retrieved", "expected"),
    [
        (["a", "a"], ["a"], {"recall@5": 1, "ndcg@5": 1}),
        (["a"], ["a", "a"], {"recall@5": 1, "ndcg@5": 1, "precision@5": 0.2}),
        (["a", "b"], ["a", "x"], {"recall@5": 0.5, "hit@5": 1, "precision@5": 0.2}),
        (["a"], [], {"recall@5": 0, "mrr": 0, "map": 0}),
        (["a"], [*"bcdefg", "a"], {"hit@6": 0, "hit@7": 1}),
    ],
)
def test_worked_retrieval_values(gold, retrieved, expected):
    run = ragjury.evaluate(
        [{"id": 1, "relevant_ids": gold, "context_ids": retrieved}], metrics=expected
    )
    assert {name: aggregate.value for name, aggregate in run.metrics.items()} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("no_gold", [[], {"a": 0}, None])
def test_a_query_without_gold_is_skipped(no_gold):
    rows = [
        {"id": n, "relevant_ids": gold, "context_ids": ["a"]}
        for n, gold in enumerate([["a"], no_gold])
    ]
    mrr = ragjury.evaluate(rows).metrics["mrr"]
    assert (mrr.value, mrr.scored, mrr.skipped) == (1, 1, 1)


def test_failing_on_a_case_without_gold_is_skipped_too():
    assert score("mrr", relevant_ids={"a": 0}, context_ids=[], error="timeout").status == "skipped"


def test_imported_scores_with_bounds_are_not_improved_by_crashing(write):
    rows = [{"id": 1, "scores": {"j": 1}}, {"id": 2, "error": "timeout"}]
    assert "flatters" in " ".join(ragjury.evaluate(rows).notes)
    write("ragjury.toml", "[evaluators.imported]\nbounds = { j = [0, 1] }")
    assert ragjury.evaluate(rows).metrics["imported.j"].value == 0.5


def test_retrieval_equals_trec_eval():
    rng = random.Random(1)
    docs = [f"d{n}" for n in range(30)]
    qrels = {
        f"q{n}": {doc: rng.randint(0, 3) for doc in rng.sample(docs, 8)} | {rng.choice(docs): 1}
        for n in range(200)
    }
    rankings = {query: rng.sample(docs, rng.randint(1, 25)) for query in qrels}
    theirs = {"mrr": "recip_rank", "map": "map"} | {
        f"{ours}@{k}": f"{name}_{k}"
        for ours, name in {
            "recall": "recall",
            "precision": "P",
            "hit": "success",
            "ndcg": "ndcg_cut",
        }.items()
        for k in (1, 3, 7, 20)
    }
    expected = pytrec_eval.RelevanceEvaluator(qrels, set(theirs.values())).evaluate(
        {query: {doc: -float(rank) for rank, doc in enumerate(r)} for query, r in rankings.items()}
    )
    rows = [{"id": q, "relevant_ids": qrels[q], "context_ids": rankings[q]} for q in qrels]
    cases = ragjury.evaluate(rows, metrics=list(theirs)).cases()
    for ours, name in theirs.items():
        assert cases[ours].to_dict() == pytest.approx({q: expected[q][name] for q in qrels}), ours


ASCII_TEXT = st.text(alphabet="ab AB12.,-_'\n", max_size=60)
ROUGE = RougeScorer(["rouge1", "rouge2", "rougeL"])


@given(ASCII_TEXT, ASCII_TEXT)
@pytest.mark.slow
def test_rouge_equals_rouge_score(answer, reference):
    expected = ROUGE.score(reference, answer)
    for ours, theirs in (("rouge_1", "rouge1"), ("rouge_2", "rouge2"), ("rouge_l", "rougeL")):
        result = score(ours, answer=answer, reference=[reference])
        assert result.value == pytest.approx(expected[theirs].fmeasure)


def test_latency_percentiles_equal_numpy_and_unknown_is_not_zero():
    times = list(np.random.default_rng(1).lognormal(6, 1, 40))
    rows = [{"id": n, "latency_ms": time} for n, time in enumerate([*times, None])]
    aggregates = ragjury.evaluate(rows).metrics
    assert aggregates["latency_p95_ms"].value == pytest.approx(np.percentile(times, 95))
    assert aggregates["latency_p50_ms"].value == pytest.approx(np.median(times))
    assert aggregates["latency_mean_ms"].value == pytest.approx(np.mean(times))
    assert aggregates["latency_mean_ms"].skipped == 1


def test_using_no_tool_is_a_miss():
    rows = [
        {"id": 1, "expected_tool": "Search", "tool_used": "search"},
        {"id": 2, "expected_tool": "search"},
        {"id": 3, "tool_used": "search"},
        {"id": 4, "expected_tool": []},
    ]
    aggregate = ragjury.evaluate(rows).metrics["tool.accuracy"]
    assert (aggregate.value, aggregate.scored, aggregate.skipped) == (2 / 3, 3, 1)


LABELS = st.dictionaries(
    st.sampled_from(["tool", "tools", "risk"]), st.sampled_from(["a", "b", True, [], ["a", "b"]])
)
IDS = st.lists(st.sampled_from("abcdef"), max_size=6)
TEXTS = st.lists(st.text(max_size=20), max_size=3)
CASES = st.builds(
    Case,
    id=st.just("x"),
    answer=st.none() | st.text(max_size=30),
    reference=st.none() | st.lists(st.text(min_size=1, max_size=30), min_size=1, max_size=2),
    relevant_ids=st.none() | st.dictionaries(st.sampled_from("abcdef"), st.integers(-1, 3)),
    context_ids=st.none() | IDS,
    contexts=st.none() | TEXTS,
    reference_contexts=st.none() | TEXTS,
    samples=st.none() | TEXTS,
    question=st.none() | st.text(max_size=30),
    answerable=st.none() | st.booleans(),
    logprobs=st.none() | st.lists(st.floats(-9, 0), max_size=3),
    test_results=st.none() | st.lists(st.lists(st.booleans(), min_size=1), max_size=6),
    model=st.sampled_from([None, "gpt-4o", "own"]),
    input_tokens=st.none() | st.just(5),
    output_tokens=st.none() | st.just(7),
    cost=st.none() | st.floats(0, 9),
    latency_ms=st.none() | st.floats(0, 1e6),
    error=st.none() | st.just("timeout"),
    expected=LABELS,
    predicted=LABELS,
    scores=st.dictionaries(st.sampled_from("xy"), st.floats(-9, 9)),
)


@pytest.mark.parametrize(
    "evaluator",
    [
        e
        for e in load_evaluators(Settings())
        if not isinstance(e, LLMEvaluator | Composite) and family_of(e) != "meaning"
        if type(e).__name__ != "Perplexity"  # tests/local has the ones that need a model
    ],
    ids=lambda evaluator: type(evaluator).__name__,
)
@settings(max_examples=25)
@given(cases=st.lists(CASES, min_size=1, max_size=5))
def test_every_evaluator_keeps_the_contract(evaluator, cases):
    columns = {name for case in cases for name in columns_of(case)}
    metrics = list(evaluator.metrics(columns))
    together = apply(evaluator, metrics, cases, columns)
    assert together == [apply(evaluator, metrics, [case], columns)[0] for case in cases]
    for scores in together:
        assert set(scores) == {metric.name for metric in metrics}
        for result in scores.values():
            assert result.reason
            assert result.status != "error", result.reason
            assert math.isfinite(result.value) if result.status == "ok" else result.value is None


@pytest.mark.slow
def test_every_judged_evaluator_keeps_the_contract(judge, write):
    """On odd texts, and whatever the number of cases at once."""
    rng = random.Random(0)
    texts = ["", " ", "?", "I don't know.", "서울은 수도다。부산", "A b. C d.", HOSTILE]
    rows = [
        {"id": n, "contexts": rng.sample(texts, n % 3)}
        | {name: rng.choice([None, *texts]) for name in ("question", "answer", "reference")}
        for n in range(40)
    ]
    corpus = write("corpus.txt", "A b. 서울은 수도다")
    results = []
    for at_once in (1, 16):
        write("ragjury.toml", f'judge.concurrency = {at_once}\nevaluators.llm.corpus = "{corpus}"')
        run = ragjury.evaluate(rows, metrics="ragas,llm,judge,self_check", database=f"{at_once}.db")
        results.append(run.scores())
    assert results[0].equals(results[1])
    assert len(results[0]) == 40 * 15
    assert results[0]["reason"].all()
    assert list(results[0].query("status == 'error'")["reason"]) == []
