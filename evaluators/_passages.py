"""Matching retrieved texts with gold ones."""

import unicodedata
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import LCSseq

from ragjury.text import overlap_tokens

# For each retrieved text, the indexes of the gold texts that it matches.
Matches = list[set[int]]


def distinct(texts: Iterable[str]) -> list[str]:
    """The texts with their spacing normalised, each once, and without empty ones."""
    tidy = (" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)
    return list(dict.fromkeys(filter(None, tidy)))


def equal(retrieved: Sequence[str], gold: Sequence[str]) -> Matches:
    """Match each retrieved text with the gold text that equals it."""
    indexes = {text: index for index, text in enumerate(gold)}
    return [{indexes[text]} if text in indexes else set() for text in retrieved]


def similar(retrieved: Sequence[str], gold: Sequence[str], threshold: float) -> Matches:
    """Match texts that are equal, or whose ROUGE-L recall of the gold text is above a threshold."""
    gold_tokens = [overlap_tokens(text) for text in gold]
    matches = equal(retrieved, gold)
    for gold_indexes, text in zip(matches, retrieved, strict=True):
        words = overlap_tokens(text)
        for index, gold_words in enumerate(gold_tokens):
            if gold_words and LCSseq.similarity(words, gold_words) / len(gold_words) > threshold:
                gold_indexes.add(index)
    return matches
