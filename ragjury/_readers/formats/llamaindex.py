"""LlamaIndex: its datasets, its predictions and its evaluators' results.

It follows `llama_dataset/` and `evaluation/` of llama-index-core 0.12.
"""

from collections.abc import Mapping
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._readers.formats import adapter
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

_EXAMPLE_FIELDS = {
    "question": ("query",),
    "reference": ("reference_answer",),
    "reference_contexts": ("reference_contexts",),
}
# The keys of an `EvaluationResult` that describe the case, rather than the verdict.
_CASE_KEYS = ("query", "response", "contexts")


def _is_example(record: Record) -> bool:
    """Whether it is an example of a `LabelledRagDataset`, as `rag_dataset.json` has them."""
    return {"query", "reference_answer"} <= record.keys() and "query_by" in record


def _read_examples(table: Table) -> Table:
    adapter.declare_first(table, _EXAMPLE_FIELDS)
    # These name the model that wrote the golden set, which is not the system's.
    adapter.declare_all(table, ["query_by", "reference_answer_by"], "tag")
    return table


def _is_predictions(document: Record) -> bool:
    """Whether it is a `RagPredictionDataset`."""
    return adapter.first_item_has(document.get("predictions"), "response", "contexts")


def _read_predictions(table: Table) -> Table:
    cases = adapter.rewritten(table, lambda document: document["predictions"])
    if {"query", "question", "id"}.isdisjoint(adapter.headers_of(cases)):
        raise InputError(
            f"{table.name}: LlamaIndex's predictions hold no questions, and rows are never joined "
            "by their order. Give each prediction the `query` of its example in the dataset."
        )
    return cases


def _is_queries(document: Record) -> bool:
    """Whether it is an `EmbeddingQAFinetuneDataset` or a `QueryResponseDataset`."""
    return isinstance(document.get("queries"), Mapping) and any(
        isinstance(document.get(key), Mapping) for key in ("relevant_docs", "responses")
    )


def _read_queries(table: Table) -> Table:
    def cases_of(document: Record) -> Rows:
        corpus = document.get("corpus") or {}
        table.corpus.update(corpus)
        for query_id, query in document["queries"].items():
            row = {"id": query_id, "question": query}
            if "responses" in document:
                row["reference"] = document["responses"].get(query_id)
            if doc_ids := document.get("relevant_docs", {}).get(query_id):
                row["relevant_ids"] = doc_ids
                row["reference_contexts"] = [corpus[doc] for doc in doc_ids if doc in corpus]
            yield row

    return adapter.rewritten(table, cases_of)


def _is_result(record: Record) -> bool:
    """Whether it is one `EvaluationResult`."""
    return {*_CASE_KEYS, "passing", "feedback", "score"} <= record.keys()


def _read_results(table: Table) -> Table:
    adapter.declare_first(
        table,
        {
            "question": ["query"],
            "answer": ["response"],
            "scores.score": ["score"],
            "scores.passing": ["passing"],
        },
    )
    # `feedback` is the judge's, and `invalid_reason` no failure of the system.
    adapter.declare_all(table, ["feedback", "invalid_result", "invalid_reason"], "tag")
    return table


def _results_by_evaluator(document: Record) -> dict[str, list[Record]]:
    """The lists of results that `BatchEvalRunner` returns and `RagEvaluatorPack` saves."""
    return {
        name: results
        for name, results in document.items()
        if adapter.first_item_has(results, *_CASE_KEYS, "passing", "score")
    }


def _read_batch(table: Table) -> Table:
    def cases_of(document: Record) -> Rows:
        by_evaluator = _results_by_evaluator(document)
        if len(set(map(len, by_evaluator.values()))) > 1:
            raise ValueError("its evaluators have different numbers of results")
        # Some evaluators record no query, so only their order pairs the results.
        for results in zip(*by_evaluator.values(), strict=True):
            yield _merged(dict(zip(by_evaluator, results, strict=True)))

    cases = adapter.rewritten(table, cases_of)
    adapter.declare_all(cases, ["feedback"], "tag")
    return cases


def _merged(results: Mapping[str, Record]) -> dict[str, Any]:
    """One case from each evaluator's result on it."""
    queries = list(dict.fromkeys(filter(None, (result["query"] for result in results.values()))))
    if len(queries) > 1:
        first, second = map(short_repr, queries[:2])
        raise ValueError(f"its evaluators have {first} and {second} in the same place")
    row = {
        key: next((result[key] for result in results.values() if result[key]), None)
        for key in _CASE_KEYS
    }
    for name, result in results.items():
        score = result["passing"] if result["score"] is None else result["score"]
        row[f"scores.{name}"] = None if result.get("invalid_result") else score
    return row | {"feedback": {name: result.get("feedback") for name, result in results.items()}}


def _is_retrieval_result(record: Record) -> bool:
    """Whether it is one `RetrievalEvalResult`."""
    return {"query", "expected_ids", "retrieved_ids"} <= record.keys()


def _read_retrieval_results(table: Table) -> Table:
    adapter.declare_first(
        table,
        {
            "question": ["query"],
            "relevant_ids": ["expected_ids"],
            "reference_contexts": ["expected_texts"],
            "context_ids": ["retrieved_ids"],
            "contexts": ["retrieved_texts"],
        },
    )
    for metrics in adapter.filled_cells(table, "metric_dict"):
        if isinstance(metrics, Mapping):
            table.format_fields["metric_dict"] = "ignore"
            table.format_fields |= {
                f"metric_dict.{name}.score": f"scores.{name}" for name in metrics
            }
    return table


ADAPTERS = (
    Adapter(SourceFormat.LLAMAINDEX_DATASET, _is_example, _read_examples),
    Adapter(SourceFormat.LLAMAINDEX_DATASET, _is_queries, _read_queries),
    Adapter(SourceFormat.LLAMAINDEX_RESULTS, _is_predictions, _read_predictions),
    Adapter(SourceFormat.LLAMAINDEX_RESULTS, _is_result, _read_results),
    Adapter(
        SourceFormat.LLAMAINDEX_RESULTS,
        lambda document: bool(_results_by_evaluator(document)),
        _read_batch,
    ),
    Adapter(SourceFormat.LLAMAINDEX_RESULTS, _is_retrieval_result, _read_retrieval_results),
)
