"""Whether an answer's citations point at passages that support their sentences."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from ragjury._grounding.claim_features import align_claims
from ragjury._grounding.detector import fast_claim_logits, shipped
from ragjury._grounding.passage_index import PassageIndex
from ragjury._grounding.segmentation import (
    LAYOUT,
    POINTER,
    Sentence,
    claims_of,
    roots_of,
    sentences_of,
)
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
    passages = _CitedPassages(case, claims)
    for index, citations in citations_by_claim.items():
        text = claims[index].text
        cited_passages = sorted({passage for _, passage, _ in citations if passage is not None})
        # A sentence may need several of its cited passages together.
        jointly_supporting = passages.supporting(text, tuple(cited_passages))
        for name, passage, span in citations:
            if passage is None:
                holds = False
                verdict = "no such passage"
            else:
                holds = passage in jointly_supporting or bool(passages.supporting(text, (passage,)))
                verdict = "supports it" if holds else "does not support it"
            verdicts.append(Claim(text, f"[{name}]: {verdict}", holds))
            if not holds:
                invalid_spans.append(span)
    return Score.share(verdicts, "citations hold")._replace(
        spans=list(dict.fromkeys(invalid_spans))
    )


def _citations_by_claim(case: Case, claims: list[Sentence]) -> dict[int, list[_Citation]]:
    """The answer's citations, by the index of the last claim that starts before each."""
    if not claims:
        return {}
    answer = case.answer or ""
    # A 1 for each character of the layout and of code.
    is_ignored = bytearray(len(answer))
    for match in chain(LAYOUT.finditer(answer), _CODE.finditer(answer)):
        is_ignored[match.start() : match.end()] = b"\1" * len(match[0])
    # Each id's first place among the passages.
    ids = {name: index for index, name in reversed(list(enumerate(case.context_ids or ())))}
    # Where the ids are numbers too, they are meant only if every cited number is one of them.
    all_names = [name for text in _BRACKETS.findall(answer) for name in _names_in(text)]
    numbers_are_ids = all(name in ids for name in all_names if name.isdecimal())
    citations: dict[int, list[_Citation]] = {}
    # The claims after which a sentence that claims nothing has begun.
    ended = set()
    read_to = 0
    for brackets in _BRACKETS.finditer(answer):
        span = Span("answer", *brackets.span())
        index = max(bisect_right(claims, span.start, key=attrgetter("start")) - 1, 0)
        if is_ignored[span.start] or index in ended:
            continue
        # Words between the claim and the citation are a sentence that claims nothing, such as a
        # refusal. The citation belongs to that sentence.
        between = answer[max(claims[index].end, read_to) : span.start]
        read_to = span.start
        if re.search(r"\w", POINTER.sub("", between)):
            ended.add(index)
            continue
        for name, passage in _resolve(brackets[1], case, ids, numbers_are_ids):
            citations.setdefault(index, []).append(_Citation(name, passage, span))
    return citations


def _resolve(
    bracketed: str, case: Case, ids: dict[str, int], numbers_are_ids: bool
) -> Iterator[tuple[str, int | None]]:
    """Each name in one pair of brackets, with its passage's index. Plain words cite nothing."""
    passage_count = len(case.contexts or ())
    # An id may itself hold a comma.
    names = [bracketed] if bracketed in ids else _names_in(bracketed)
    for name in names:
        numbered = _NUMBERED.fullmatch(name)
        if name in ids and (numbers_are_ids or not numbered):
            index = ids[name]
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


class _CitedPassages:
    """A case's passages. Those that are cited together are read and indexed once for all claims."""

    def __init__(self, case: Case, claims: list[Sentence]) -> None:
        self._texts = case.contexts or ()
        self._question_roots = set(roots_of(case.question or ""))
        # Read by itself, a claim may be cut in another way than within the answer.
        self._claims = {claim.text: claims_of(claim.text) for claim in claims}
        self._roots = {root for claim in chain(*self._claims.values()) for root in claim.roots}
        self._indexes: dict[tuple[int, ...], PassageIndex] = {}
        self.supporting = cache(self._supporting)

    def _supporting(self, claim: str, passages: tuple[int, ...]) -> set[int]:
        """Those of the passages that the claim rests on, if together they support it."""
        if passages not in self._indexes:
            sentences = [sentences_of(self._texts[index]) for index in passages]
            self._indexes[passages] = PassageIndex(sentences, self._roots)
        alignment = align_claims(self._claims[claim], self._indexes[passages], self._question_roots)
        if not alignment.claims or (fast_claim_logits(shipped(), alignment) >= 0).any():
            return set()
        return {
            passages[source.passage]
            for aligned in alignment.claims
            for source, share in zip(aligned.sources, aligned.shares, strict=True)
            if share >= _MIN_CONTRIBUTION
        }
