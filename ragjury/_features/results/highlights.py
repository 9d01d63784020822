"""A case's texts, cut into the pieces that its faithfulness, retrieval and safety scores mark."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ragjury._features.results.roles import is_flagged
from ragjury._records.case import Case, quoted
from ragjury._records.metric import Claim, Metric, Score, Span
from ragjury._records.steps import text_of

UNSUPPORTED = "unsupported"
FLAGGED = "flagged"
# One score gives each of these kinds of mark, whereas every safety metric adds its flags.
_SINGLE_SOURCE_KINDS = (UNSUPPORTED, "used", "relevant")

Scores = Sequence[tuple[Metric, Score]]


class Piece(NamedTuple):
    """A stretch of text with the kinds of mark on it.

    `source` is the rank of the passage that supports the sentence which ends here.
    """

    text: str
    kinds: list[str]
    source: int | None = None


@dataclass(frozen=True)
class Highlights:
    """A case's texts as pieces, and the kinds of mark that were looked for in them."""

    kinds: list[str]
    question: list[Piece]
    answer: list[Piece]
    passages: list[list[Piece]]
    # The results and the messages that have a mark, by the step's number from 1.
    steps: dict[int, list[Piece]]


def mark_kind(metric: Metric) -> str | None:
    """The kind of mark that a metric's spans give: the one that it declares, or its role's."""
    if metric.marks:
        return metric.marks
    if metric.role == "faithfulness":
        return UNSUPPORTED
    if metric.role == "safety":
        return FLAGGED
    return None


def marking_score(scores: Scores, kind: str) -> Score | None:
    """The score whose spans give a kind of mark. A headline metric wins, then the priority."""
    candidates = [
        (metric, score)
        for metric, score in scores
        if mark_kind(metric) == kind and score.status == "ok"
        # A metric that only has the role may never mark text, so its lack of spans says nothing.
        if metric.marks or score.spans
    ]
    if not candidates:
        return None
    _, score = max(candidates, key=lambda pair: (pair[0].headline, pair[0].priority))
    return score


def highlights_of(case: Case, scores: Scores) -> Highlights | None:
    """Cut a case's texts at its scores' spans. Return `None` if no score marks text."""
    spans_by_kind: dict[str, Sequence[Span]] = {}
    sources: dict[int, int] = {}
    answer = case.answer or ""
    # A failed case has only stand-in scores, but its prompt may still be flagged.
    if not case.error:
        for kind in _SINGLE_SOURCE_KINDS:
            if score := marking_score(scores, kind):
                spans_by_kind[kind] = score.spans
                if kind == UNSUPPORTED:
                    sources = _sources_by_end(answer, score.claims)
    # In a step, the score of faithfulness marks the text that supports the answer.
    if used := [span for span in spans_by_kind.get(UNSUPPORTED, ()) if _is_in_step(span)]:
        spans_by_kind[UNSUPPORTED] = [s for s in spans_by_kind[UNSUPPORTED] if not _is_in_step(s)]
        spans_by_kind["used"] = [*spans_by_kind.get("used", ()), *used]
    flags = [span for metric, score in scores if is_flagged(metric, score) for span in score.spans]
    if flags:
        spans_by_kind[FLAGGED] = flags
    if not spans_by_kind:
        return None
    fields = {span.field for spans in spans_by_kind.values() for span in spans}
    return Highlights(
        kinds=list(spans_by_kind),
        question=_cut("question", case.question or "", spans_by_kind, {}),
        answer=_cut("answer", answer, spans_by_kind, sources),
        passages=[
            _cut(f"contexts.{index}", text, spans_by_kind, {})
            for index, text in enumerate(case.contexts or ())
        ],
        steps={
            index + 1: _cut(f"steps.{index}", text_of(step), spans_by_kind, {})
            for index, step in enumerate(case.steps or ())
            if f"steps.{index}" in fields
        },
    )


def _is_in_step(span: Span) -> bool:
    return span.field.startswith("steps.")


def _sources_by_end(answer: str, claims: Sequence[Claim]) -> dict[int, int]:
    """By the offset at which a claim ends in the answer, the passage that supports it."""
    sources = {}
    end = 0
    for claim in claims:
        start = answer.find(claim.text, end)
        if start < 0:
            continue
        end = start + len(claim.text)
        if claim.passage is not None:
            sources[end] = claim.passage
    return sources


def _cut(
    field: str, text: str, spans_by_kind: Mapping[str, Sequence[Span]], sources: Mapping[int, int]
) -> list[Piece]:
    marks = [
        (kind, span)
        for kind, spans in spans_by_kind.items()
        for span in spans
        if span.field == field
    ]
    cuts = {0, len(text), *sources}
    for _, span in marks:
        cuts |= {span.start, span.end}
    pieces = []
    for start, end in pairwise(sorted(cuts)):
        kinds = [kind for kind, span in marks if span.start <= start and end <= span.end]
        pieces.append(Piece(text[start:end], kinds, sources.get(end)))
    return pieces


def excerpt(case: Case, span: Span, margin: int = 90) -> tuple[str, str, str]:
    """The text before a span, its own text, and the text after it, each cut to fit a list."""
    text = quoted(case, Span(span.field, 0, sys.maxsize))
    before = text[max(span.start - margin, 0) : span.start]
    if span.start > margin:
        before = f"…{before}"
    max_length = 3 * margin
    if span.end - span.start > max_length:
        return before, text[span.start : span.start + max_length], "…"
    after = text[span.end : span.end + margin]
    if span.end + margin < len(text):
        after += "…"
    return before, text[span.start : span.end], after
