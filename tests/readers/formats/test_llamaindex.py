"""LlamaIndex's datasets and results."""

import pytest

import ragjury
from ragjury import InputError
from tests.support.reading import has, read, scores_of, write_json

OUTPUTS = [{"question": "When?", "answer": "Noon."}]


def test_a_rag_dataset():
    by = {"model_name": "the-writer", "type": "ai"}
    example = {"query": "When?", "query_by": by, "reference_contexts": ["It leaves at noon."]}
    example |= {"reference_answer": "At noon.", "reference_answer_by": by}
    (case,), _ = read(OUTPUTS, write_json("rag_dataset.json", {"examples": [example]}))
    assert has(case, reference=["At noon."], reference_contexts=["It leaves at noon."], model=None)


def test_an_embedding_dataset_is_a_golden_set_and_a_corpus():
    corpus = {"n1": "It leaves at noon.", "n2": "Fares."}
    dataset = {"queries": {"q": "When?"}, "corpus": corpus, "relevant_docs": {"q": ["n1"]}}
    path = write_json("pairs.json", dataset | {"mode": "text"})
    (case,), _ = read(OUTPUTS, path)
    assert has(case, id="q", relevant_ids={"n1": 1}, reference_contexts=["It leaves at noon."])
    assert ragjury.read_corpus(path) == corpus


def test_generated_queries_have_their_responses_as_references():
    path = write_json("qr.json", {"queries": {"q": "When?"}, "responses": {"q": "At noon."}})
    assert has(read(OUTPUTS, path)[0][0], reference=["At noon."], answer="Noon.")


def result(**fields):
    return dict.fromkeys(("query", "contexts", "response", "passing", "feedback", "score")) | fields


def test_the_results_of_several_evaluators_are_one_case():
    results = {
        "context_similarity": [result(score=0.9)],
        "correctness": [result(query="When?", response="Noon.", score=4.5, feedback="Right.")],
        "faithfulness": [result(response="Noon.", contexts=["At noon."], passing=True)],
        "relevancy": [result(query="When?", score=0, invalid_result=True)],
    }
    (case,), _ = read(write_json("evaluations.json", results))
    assert has(case, question="When?", answer="Noon.", contexts=["At noon."])
    assert scores_of(case) == {"context_similarity": 0.9, "correctness": 4.5, "faithfulness": 1}

    results["relevancy"] = [result(query="Where?", score=1)]
    with pytest.raises(InputError, match="'When\\?' and 'Where\\?' in the same place"):
        read(write_json("evaluations.json", results))


def test_one_evaluators_results(write):
    rows = [result(query="When?", response="Noon.", score=4.0, passing=True, feedback="Right.")]
    (case,), _ = read(write("r.jsonl", rows))
    assert has(case, answer="Noon.", feedback="Right.", scores__score=4, scores__passing=1)


def test_retrieval_results(write):
    row = {"query": "When?", "expected_ids": ["n1"], "retrieved_ids": ["n2", "n1"]}
    row |= {"retrieved_texts": ["Fares.", "Noon."], "metric_dict": {"mrr": {"score": 0.5}}}
    metrics = ragjury.evaluate(write("r.jsonl", [row])).metrics
    assert metrics["mrr"].value == metrics["imported.mrr"].value == 0.5


def test_predictions_are_joined_only_once_they_have_their_queries():
    prediction = {"response": "Noon.", "contexts": ["At noon."]}
    golden = [{"question": "When?", "reference": "Noon."}]
    with pytest.raises(InputError, match="hold no questions"):
        read(write_json("p.json", {"predictions": [prediction]}), golden)
    write_json("p.json", {"predictions": [prediction | {"query": "When?"}]})
    assert has(read("p.json", golden)[0][0], answer="Noon.", contexts=["At noon."])
