"""Whether an answer's citations point at passages that support their sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ragjury._grounding.claim_features import align
from ragjury._grounding.detector import fast_claim_logits, shipped
from ragjury._grounding.segmentation import LAYOUT, POINTER, Sentence, claims_of
from ragjury._records.case import Case
from ragjury._records.metric import Claim, Score, Span

_BRACKETS = re.compile(r"[\[【]([^\[\]【】\n]{1,200})[\]】]")
_CODE = re.compile(r"`[^`\n]+`")
_NUMBERED = re.compile(
    r"(?i)\^?(?:(?:passage|doc|document|source)\s+)?(\d{1,2})(?:[-–](\d{1,2}))?\^?"
)
# A passage helps to support a claim if one of its sentences adds this share of the claim's words.
_MIN_CONTRIBUTION = 0.2


class _Citation(NamedTuple):
    """A cited name, its passage's index (`None` if there is no such passage) and its brackets."""

    name: str
    passage: int | None
    span: Span


def validity(case: Case) -> Score:
    """The share of the answer's citations whose passage exists and supports their sentence."""
    claims = claims_of(case.answer or "")
    citations_by_claim = _citations_by_claim(case, claims)
    if not citations_by_claim:
        return Score.skipped("The answer cites nothing.")
    verdicts = []
    invalid_spans = []
    for index, citations in citations_by_claim.items():
        text = claims[index].text
        cited_passages = sorted({passage for _, passage, _ in citations if passage is not None})
        # A sentence may need several of its cited passages together.
        jointly_supporting = _supporting_passages(case, text, cited_passages)
        for name, passage, span in citations:
            if passage is None:
                holds = False
                verdict = "no such passage"
            else:
                holds = bool(
                    passage in jointly_supporting or _supporting_passages(case, text, [passage])
                )
                verdict = "supports it" if holds else "does not support it"
            verdicts.append(Claim(text, f"[{name}]: {verdict}", holds))
            if not holds and span not in invalid_spans:
                invalid_spans.append(span)
    return Score.share(verdicts, "citations hold")._replace(spans=invalid_spans)


def _citations_by_claim(case: Case, claims: list[Sentence]) -> dict[int, list[_Citation]]:
    """The answer's citations, by the index of the last claim that starts before each."""
    if not claims:
        return {}
    answer = case.answer or ""
    ignored = [match.span() for pattern in (LAYOUT, _CODE) for match in pattern.finditer(answer)]
    citations: dict[int, list[_Citation]] = {}
    for brackets in _BRACKETS.finditer(answer):
        span = Span("answer", *brackets.span())
        if any(start <= span.start < end for start, end in ignored):
            continue
        index = max(sum(claim.start <= span.start for claim in claims) - 1, 0)
        # Words between the claim and the citation are a sentence that claims nothing, such as a
        # refusal. The citation belongs to that sentence.
        between = answer[claims[index].end : span.start]
        if re.search(r"\w", POINTER.sub("", between)):
            continue
        for name, passage in _resolve(brackets[1], case):
            citations.setdefault(index, []).append(_Citation(name, passage, span))
    return citations


def _resolve(bracketed: str, case: Case) -> Iterator[tuple[str, int | None]]:
    """Each name in one pair of brackets, with its passage's index. Plain words cite nothing."""
    ids = list(case.context_ids or ())
    passage_count = len(case.contexts or ())
    # Where the ids are numbers too, they are meant only if every cited number is one of them.
    all_names = [name for text in _BRACKETS.findall(case.answer or "") for name in _names_in(text)]
    numbers_are_ids = all(name in ids for name in all_names if name.isdecimal())

    # An id may itself hold a comma.
    names = [bracketed] if bracketed in ids else _names_in(bracketed)
    for name in names:
        numbered = _NUMBERED.fullmatch(name)
        if name in ids and (numbers_are_ids or not numbered):
            index = ids.index(name)
            yield name, index if index < passage_count else None
        elif numbered:
            first = int(numbered[1])
            last = max(int(numbered[2] or 0), first)
            for number in range(first, last + 1):
                yield str(number), number - 1 if 1 <= number <= passage_count else None
        elif re.fullmatch(r"[^\W\d]\S*[\d_]\S*", name):
            # It looks like an id, such as doc_7, but no passage has it.
            yield name, None


def _names_in(bracketed: str) -> list[str]:
    return [name.strip() for name in re.split("[,;]", bracketed)]


def _supporting_passages(case: Case, claim: str, passages: list[int]) -> set[int]:
    """Those of the passages that the claim rests on, if together they support it."""
    alignment = align(
        case.question or "", claim, [(case.contexts or ())[index] for index in passages]
    )
    if not alignment.claims or (fast_claim_logits(shipped(), alignment) >= 0).any():
        return set()
    return {
        passages[source.passage]
        for aligned in alignment.claims
        for source, share in zip(aligned.sources, aligned.shares, strict=True)
        if share >= _MIN_CONTRIBUTION
    }
