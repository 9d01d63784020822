"""AutoRAG's golden set and results."""

import pandas as pd
import pytest

import ragjury
from tests.support.reading import has, read, scores_of

QA = {
    "qid": ["x", "y"],
    "query": ["When?", "Where?"],
    "generation_gt": [["At noon."], ["Platform two.", "Two."]],
    "retrieval_gt": [[["t1"]], [["t2", "t3"]]],
}
RESULTS = {
    "retrieved_contents": [["Noon.", "Fares."], ["Fares.", "Two."]],
    "retrieved_ids": [["t1", "t9"], ["t9", "t2"]],
    "retrieve_scores": [[0.9, 0.1], [0.8, 0.7]],
    "passage_reranker_retrieval_f1": [0.5, 0.5],
    "generated_texts": ["At noon.", "Two."],
    "generated_log_probs": [[0.5, 0.5], [0.5]],
    "rouge": [1.0, 1.0],
}


def test_a_golden_set_has_its_ids_references_and_relevant_ids():
    pd.DataFrame(QA).to_parquet("qa.parquet")
    (_, case), notes = read([{"id": "x", "answer": "A"}, {"id": "y", "answer": "B"}], "qa.parquet")
    assert has(case, id="y", question="Where?", reference=["Platform two.", "Two."])
    assert has(case, relevant_ids={"t2": 1, "t3": 1})
    assert "In 1 case, retrieval_gt has a group" in notes


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_results_are_scored(suffix):
    path = f"best.{suffix}"
    getattr(pd.DataFrame(QA | RESULTS), f"to_{suffix}")(path)
    metrics = ragjury.evaluate(path).metrics
    assert (metrics["exact_match"].value, metrics["mrr"].value) == (1, 0.75)
    (case, _), _ = read(path)
    assert has(case, contexts=["Noon.", "Fares."], logprobs=None)
    assert scores_of(case) == {"passage_reranker_retrieval_f1": 0.5, "rouge": 1}
