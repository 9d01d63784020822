"""Features of each sentence of the passages: was it used, and does it bear on the question?"""

import math
import re
from collections import Counter
from collections.abc import Set
from itertools import chain

import numpy as np

from ragjury._grounding.claim_features import Alignment, FloatArray
from ragjury._grounding.segmentation import Sentence
from ragjury._grounding.words import FRAMING, NOT, roots

# Each feature by the name that its weight has in data/grounding.json, in the order of the columns.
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
# A sentence with a smaller share of its words in the answer is marked only where those words are.
_WHOLLY_USED_SHARE = 0.4
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")


def answer_roots(alignment: Alignment) -> set[str]:
    """The roots of an answer's claims, without the words that only frame an answer."""
    return {root for aligned in alignment.claims for root in aligned.claim.roots} - FRAMING


def use_features(alignment: Alignment) -> FloatArray:
    """A row of `USE_FEATURES` for each sentence of the passages."""
    in_answer = answer_roots(alignment) - {NOT}
    sentences = list(chain.from_iterable(alignment.passages))
    shared_by_sentence = [in_answer.intersection(sentence.roots) for sentence in sentences]
    sentence_counts = Counter(chain.from_iterable(shared_by_sentence))
    # Sentences are not hashable, so they are keyed by identity.
    covers: dict[int, float] = {}
    for aligned in alignment.claims:
        for source, share in zip(aligned.sources, aligned.shares, strict=True):
            covers[id(source.sentence)] = max(share, covers.get(id(source.sentence), 0))

    rows: list[tuple[float, float, float]] = []
    for sentence, shared in zip(sentences, shared_by_sentence, strict=True):
        if not shared:
            rows.append((0, 0, 0))
            continue
        share_in_answer = len(shared) / len(set(sentence.roots))
        own_words = math.log1p(math.fsum(1 / sentence_counts[root] for root in shared))
        rows.append((share_in_answer, own_words, covers.get(id(sentence), 0)))
    return np.array(rows, dtype=np.float64).reshape(len(rows), len(USE_FEATURES))


def relevance_features(question: str, passages: list[list[Sentence]]) -> FloatArray:
    """A row of `RELEVANCE_FEATURES` for each sentence of the passages."""
    question_roots = {root for word in question.split() for root in roots(word)} - {NOT}
    question_size = max(len(question_roots), 1)
    rows = []
    for sentences in passages:
        shared_by_sentence = [question_roots.intersection(sentence.roots) for sentence in sentences]
        sentence_counts = Counter(chain.from_iterable(shared_by_sentence))
        asked_in_passage = len(sentence_counts) / question_size
        asked_before = 0.0
        for index, (sentence, shared) in enumerate(zip(sentences, shared_by_sentence, strict=True)):
            asked = len(shared) / question_size
            rarity = math.fsum(1 / sentence_counts[root] for root in shared) if shared else 0
            rows.append(
                (
                    asked,
                    rarity / question_size,
                    asked_before,
                    asked_in_passage,
                    bool(sentence_counts),
                    index == 0,
                    math.log1p(len(sentence.roots)),
                    math.log(len(sentences)),
                )
            )
            asked_before = asked
    return np.array(rows, dtype=np.float64).reshape(len(rows), len(RELEVANCE_FEATURES))


def used_part(
    passage: str, sentence: Sentence, share_in_answer: float, roots_in_answer: Set[str]
) -> tuple[int, int]:
    """The start and end of the part of a used sentence that is to be marked."""
    if share_in_answer >= _WHOLLY_USED_SHARE or sentence.is_field:
        return sentence.start, sentence.end
    return covering_span(passage, sentence, roots_in_answer)


def covering_span(text: str, sentence: Sentence, sought_roots: Set[str]) -> tuple[int, int]:
    """The span from the sentence's first word with one of these roots to its last.

    If no word has one, it is the whole sentence.
    """
    spans = word_spans(text[sentence.start : sentence.end], sought_roots)
    if not spans:
        return sentence.start, sentence.end
    return sentence.start + spans[0][0], sentence.start + spans[-1][1]


def word_spans(text: str, sought_roots: Set[str]) -> list[tuple[int, int]]:
    """The start and end of each word that has one of these roots."""
    return [
        word.span() for word in _WORD.finditer(text) if not sought_roots.isdisjoint(roots(word[0]))
    ]
