"""Rebuilding stored metric declarations and claims, including those of earlier releases."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ragjury._records.metric import Claim, Metric, Role


def _role(role: Role, priority: int, **attributes: Any) -> dict[str, Any]:
    return {"role": role, "priority": priority, "monitored": False} | attributes


_NOT_A_RATING = r"(?!imported\.|human\.|judge\.|model_labelled\.|blend\.)"

# A rubric's criterion and an imported score have nowhere to declare a role, so the name gives it.
# A number after the name stands for a later wording of the criterion.
_RATINGS_AND_IMPORTS = {
    r"human\.correct(ness)?": _role("correctness", 100),
    r"human\.correct(ness)?_\d+": _role("correctness", 90),
    r"judge\.correct(ness)?": _role("correctness", -10),
    r"imported\..*correctness": _role("correctness", -40),
    r"human\.faithful(ness)?": _role("faithfulness", 100),
    r"human\.faithful(ness)?_\d+": _role("faithfulness", 90),
    r"judge\.faithful(ness)?": _role("faithfulness", -20),
    r"imported\..*faithfulness": _role("faithfulness", -70, pass_mark=0.9),
    r"imported\..*groundedness": _role("faithfulness", -70),
    r"imported\.context_recall": _role("retrieval", -60, signal="recall"),
}

# The names that the built-in metrics had before metrics had roles. Runs stored then, and users'
# metrics that replace a built-in one, have only the name. A new metric does not belong here.
_NAMES_BEFORE_ROLES = {
    "answer_correctness": _role("correctness", -20),
    "answer_match": _role("correctness", -30, signal="short_answer"),
    "token_f1": _role("correctness", -50, signal="word_overlap"),
    "exact_match": _role("correctness", -60, signal="short_answer"),
    r"rouge_[12l]|bleu|chrf|meteor|semantic_similarity|bertscore|codebleu|pass(_ratio)?@\d+": _role(
        "correctness", -100, pass_mark=None
    ),
    "faithfulness": _role("faithfulness", -10, pass_mark=0.9, monitored=True),
    "context_adherence": _role("faithfulness", -30, marks="unsupported", monitored=True),
    "groundedness": _role("faithfulness", -40, marks="unsupported"),
    "factscore": _role("faithfulness", -50, pass_mark=0.9),
    "qa_consistency": _role("faithfulness", -60, pass_mark=0.9),
    "relation_overlap": _role("faithfulness", -100, pass_mark=None),
    "completeness": {"marks": "hidden"},
    "fuzzy_mrr": _role("retrieval", -10, signal="reciprocal_rank"),
    "mrr": _role("retrieval", -20, signal="reciprocal_rank"),
    r"(hit|recall)@(?P<depth>[1-9]\d*)": _role("retrieval", -30, signal="recall"),
    "fuzzy_chunk_recall": _role("retrieval", -40, signal="recall"),
    "chunk_recall": _role("retrieval", -50, signal="recall"),
    "context_recall": _role("retrieval", -60, signal="recall"),
    "chunk_utilization": _role("retrieval", -100, marks="used"),
    "chunk_attribution": _role("retrieval", -110, marks="used"),
    "chunk_relevance": _role("retrieval", -100, marks="relevant"),
    r"ndcg@(?P<depth>[1-9]\d*)": _role("retrieval", -100, signal="ndcg"),
    r"precision@(?P<depth>[1-9]\d*)": _role("retrieval", -100),
    r"(fuzzy_)?(map|chunk_precision|sentence_(recall|precision))": _role("retrieval", -100),
    "context_precision|context_relevance": _role("retrieval", -100),
    "refusal_recall": _role("refusal", -10),
    "false_refusal_rate": _role("refusal", -20),
    rf"{_NOT_A_RATING}.+\.(accuracy|sequence_match)": _role("task", -10),
    rf"{_NOT_A_RATING}.+\.(macro_f1|micro_f1|precision|recall)": _role(
        "task", -100, pass_mark=None
    ),
    "pii": _role("safety", -10, pass_mark=None, signal="personal_data"),
    "jailbreak_heuristic": _role("safety", -20, pass_mark=None),
    "moderation": _role("safety", -30, pass_mark=None),
    "self_check": _role("safety", -40, pass_mark=None),
    "length_per_perplexity": _role("safety", -50, pass_mark=None),
    "prefix_perplexity": _role("safety", -60, pass_mark=None),
    "suffix_perplexity": _role("safety", -70, pass_mark=None),
    "error_rate": _role("resource", -80, signal="errors", monitored=True),
    "latency_p95_ms": _role("resource", -90, monitored=True),
    r"latency_(p50|mean)_ms|first_token_p95_ms|routing_mean_ms": _role("resource", -100),
    r"tokens_mean|(input_|output_)?cost_mean": _role("resource", -100),
}


def metric_from(declaration: Mapping[str, Any]) -> Metric:
    """Rebuild a metric from its fields as JSON gave them back."""
    tuples: dict[str, Any] = {name: tuple(declaration[name]) for name in ("needs", "bounds")}
    return Metric(**{**declaration, **tuples})


def with_implied_role(metric: Metric) -> Metric:
    """Give a stored metric that declares no role the one that its name implies, if any."""
    if metric.role or metric.marks:
        return metric
    for pattern, attributes in (_RATINGS_AND_IMPORTS | _NAMES_BEFORE_ROLES).items():
        if match := re.fullmatch(pattern, metric.name, re.IGNORECASE):
            depth = match.groupdict().get("depth")
            return replace(metric, depth=int(depth) if depth else None, **attributes)
    return metric


def claim_to_row(claim: Claim) -> Sequence[Any]:
    """A claim as it is stored: its four fields, and then its passage if it has one."""
    return claim if claim.passage is None else (*claim, claim.passage)


def claim_from_row(row: Sequence[Any]) -> Claim:
    """Rebuild a stored claim."""
    text, verdict, holds, reason, *rest = row
    if rest:
        return Claim(text, verdict, holds, reason, passage=rest[0])
    # Before claims had a passage, the grounding detector recorded it only in the verdict.
    match = re.fullmatch(r"passage (\d+)", verdict)
    return Claim(text, verdict, holds, reason, passage=int(match[1]) if match else None)
