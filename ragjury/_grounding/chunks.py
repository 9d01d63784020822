"""Features of each sentence of the passages: was it used, and does it bear on the question?"""

import math
import re
from collections import Counter
from itertools import chain

import numpy as np

from ragjury._grounding.claim_features import Alignment, Table
from ragjury._grounding.segmentation import Sentence
from ragjury._grounding.words import FRAMING, NOT, roots

USE_FEATURES = {
    "in_answer": "the share of its words that the answer has",
    "own_words": "log of 1 + those words, each divided among the sentences that have it",
    "covers": "the largest share of a claim that it adds as one of that claim's sources",
}
RELEVANCE_FEATURES = {
    "asked": "the share of the question's words that it has",
    "asked_rarely": "the same, with each word divided among its passage's sentences that have it",
    "asked_before": "the first share, for the sentence before it",
    "asked_in_passage": "the first share, for its whole passage",
    "passage_touched": "1 if its passage has any of the question's words",
    "is_first": "1 for a passage's first sentence",
    "length": "log of 1 + its number of words",
    "sentences": "log of its passage's number of sentences",
}
# A sentence with less of itself in the answer is marked only where those words are.
_WHOLLY_USED = 0.4
_PIECE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")


def use_features(found: Alignment) -> Table:
    said = {root for aligned in found.claims for root in aligned.claim.roots} - FRAMING - {NOT}
    sentences = list(chain.from_iterable(found.passages))
    shared = [said.intersection(sentence.roots) for sentence in sentences]
    spread = Counter(chain.from_iterable(shared))
    covers: dict[int, float] = {}
    for aligned in found.claims:
        for source, share in zip(aligned.sources, aligned.shares, strict=True):
            covers[id(source.sentence)] = max(share, covers.get(id(source.sentence), 0))
    rows = [
        (
            len(own) / len(set(sentence.roots)),
            math.log1p(math.fsum(1 / spread[root] for root in own)),
            covers.get(id(sentence), 0),
        )
        if own
        else (0, 0, 0)
        for sentence, own in zip(sentences, shared, strict=True)
    ]
    return np.array(rows, dtype=np.float64).reshape(len(rows), len(USE_FEATURES))


def relevance_features(question: str, passages: list[list[Sentence]]) -> Table:
    asked = {root for word in question.split() for root in roots(word)} - {NOT}
    size, rows = max(len(asked), 1), []
    for sentences in passages:
        shared = [asked.intersection(sentence.roots) for sentence in sentences]
        spread = Counter(chain.from_iterable(shared))
        whole = len(spread) / size, bool(spread)
        for place, (sentence, own) in enumerate(zip(sentences, shared, strict=True)):
            rarely = math.fsum(1 / spread[root] for root in own) / size if own else 0
            before = len(shared[place - 1]) / size if place else 0
            sizes = math.log1p(len(sentence.roots)), math.log(len(sentences))
            rows.append((len(own) / size, rarely, before, *whole, not place, *sizes))
    return np.array(rows, dtype=np.float64).reshape(len(rows), len(RELEVANCE_FEATURES))


def used_part(
    passage: str, sentence: Sentence, in_answer: float, said: set[str]
) -> tuple[int, int]:
    if in_answer >= _WHOLLY_USED or sentence.is_field:
        return sentence.start, sentence.end
    return stretch(passage, sentence, said)


def stretch(text: str, sentence: Sentence, wanted: set[str] | frozenset[str]) -> tuple[int, int]:
    """From the first to the last of the sentence's words with one of these roots; or all of it."""
    places = [
        (a + sentence.start, b + sentence.start)
        for a, b in places_of(text[sentence.start : sentence.end], wanted)
    ]
    return (places[0][0], places[-1][1]) if places else (sentence.start, sentence.end)


def places_of(text: str, wanted: set[str] | frozenset[str]) -> list[tuple[int, int]]:
    """The words that have one of these roots."""
    return [word.span() for word in _PIECE.finditer(text) if not wanted.isdisjoint(roots(word[0]))]
