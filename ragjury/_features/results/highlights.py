"""A case's texts, cut into the pieces that its grounding and safety scores mark."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ragjury._records.case import Case, quoted
from ragjury._records.metric import Score, Span

# Each kind of mark, and the metrics whose spans give it.
KINDS = {
    "unsupported": ("groundedness", "context_adherence"),
    "used": ("chunk_utilization", "chunk_attribution"),
    "relevant": ("chunk_relevance",),
}
CHECKS = (
    *("pii", "jailbreak_heuristic", "moderation", "self_check"),
    *("length_per_perplexity", "prefix_perplexity", "suffix_perplexity"),
)
FLAGGED = "flagged"
# The texts show these metrics' spans, so nothing else need quote them.
SHOWN = {*(name for names in KINDS.values() for name in names), "completeness", *CHECKS}


class Piece(NamedTuple):
    """`source` is the number of the passage that supports the sentence which ends here."""

    text: str
    kinds: list[str]
    source: int | None = None


@dataclass(frozen=True)
class Highlights:
    kinds: list[str]
    question: list[Piece]
    answer: list[Piece]
    passages: list[list[Piece]]


def highlights_of(case: Case, scores: Mapping[str, Score]) -> Highlights | None:
    found = {
        kind: scored[0]
        for kind, names in KINDS.items()
        if (scored := [scores[n] for n in names if n in scores and scores[n].status == "ok"])
    }
    found = {} if case.error else found
    if flagged := [span for name in CHECKS if name in scores for span in scores[name].spans]:
        found[FLAGGED] = Score(1, spans=flagged)
    if not found:
        return None
    answer, sources, end = case.answer or "", dict[int, int](), 0
    for claim in found["unsupported"].claims if "unsupported" in found else ():
        if (start := answer.find(claim.text, end)) >= 0:
            end, number = start + len(claim.text), claim.verdict.removeprefix("passage ")
            sources |= {end: int(number)} if number.isdecimal() else {}

    def pieces(field: str, text: str, ends: Mapping[int, int]) -> list[Piece]:
        spans = [
            (kind, s) for kind, score in found.items() for s in score.spans if s.field == field
        ]
        cuts = sorted({0, len(text), *ends, *(at for _, s in spans for at in (s.start, s.end))})
        return [
            Piece(
                text[a:b], [kind for kind, s in spans if s.start <= a and b <= s.end], ends.get(b)
            )
            for a, b in pairwise(cuts)
        ]

    passages: Sequence[str] = case.contexts or ()
    return Highlights(
        list(found),
        pieces("question", case.question or "", {}),
        pieces("answer", answer, sources),
        [pieces(f"contexts.{n}", text, {}) for n, text in enumerate(passages)],
    )


def excerpt(case: Case, span: Span, around: int = 90) -> tuple[str, str, str]:
    """What comes before a span, its own text, and what follows; each cut to fit a list."""
    text, start, end = quoted(case, Span(span.field, 0, sys.maxsize)), span.start, span.end
    before = "…" * (start > around) + text[max(start - around, 0) : start]
    if end - start > 3 * around:
        return before, text[start : start + 3 * around], "…"
    return before, text[start:end], text[end : end + around] + "…" * (end + around < len(text))
