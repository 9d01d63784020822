"""AutoRAG: its `qa.parquet`, and the result tables of a trial.

It follows `evaluation/` and each node's `run.py` in AutoRAG 0.3.
"""

import re
from typing import Any

from ragjury._formatting import pluralize
from ragjury._readers.formats import adapter
from ragjury._readers.formats.adapter import Adapter, Record
from ragjury._readers.literals import structure_in
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

_FIELDS = {
    "id": ("qid",),
    "question": ("query",),
    "reference": ("generation_gt",),
    "relevant_ids": ("retrieval_gt",),
    "reference_contexts": ("retrieval_gt_contents",),
    "answer": ("generated_texts",),
    "contexts": ("retrieved_contents", "retrieved_contents_semantic", "retrieved_contents_lexical"),
    "context_ids": ("retrieved_ids", "retrieved_ids_semantic", "retrieved_ids_lexical"),
}
# The log-probabilities are made up (0.5 for each token) where a model gives none.
_LEFT_OUT = re.compile(r"prompts|generated_(tokens|log_probs)|retrieved?_(scores|contents|ids).*")
# A later node puts its own name before the metric's.
_METRIC = re.compile(
    r"(query_expansion_|prompt_maker_|passage_(reranker|filter|augmenter|compressor)_)?"
    r"(retrieval_(token_)?(f1|recall|precision|ndcg|mrr|map)"
    r"|bleu|meteor|rouge|sem_score|g_eval|bert_score|deepeval_faithfulness)"
)
_OWN_COLUMNS = {"retrieval_gt", "generation_gt", "retrieve_scores", "generated_log_probs"}


def _recognises(record: Record) -> bool:
    is_renamed = not record.keys().isdisjoint({*adapter.NATIVE_FIELDS, "question", "answer"})
    return not is_renamed and not record.keys().isdisjoint(_OWN_COLUMNS)


def _read(table: Table) -> Table:
    adapter.declare_first(table, _FIELDS)
    for header in adapter.headers_of(table):
        if _METRIC.fullmatch(header):
            table.format_fields[header] = f"scores.{header}"
        elif _LEFT_OUT.fullmatch(header):
            table.format_fields.setdefault(header, "ignore")
    if count := sum(map(_has_alternatives, adapter.filled_cells(table, "retrieval_gt"))):
        table.notes.append(
            f"In {pluralize(count, 'case')}, retrieval_gt has a group of ids of which AutoRAG "
            "needs only one. Here each id is relevant, so recall may be lower than AutoRAG's."
        )
    return table


def _has_alternatives(cell: Any) -> bool:
    groups = structure_in(cell)
    return isinstance(groups, list) and any(
        isinstance(group, list) and len(group) > 1 for group in groups
    )


ADAPTERS = (Adapter(SourceFormat.AUTORAG, _recognises, _read),)
