"""Matching retrieved texts with gold ones."""

import unicodedata
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import LCSseq

from ragjury.text import overlap_tokens

# For each retrieved text, the places of the gold texts that it matches.
Matches = list[set[int]]


def distinct(texts: Iterable[str]) -> list[str]:
    """Each once, whatever its spacing, and none that is empty."""
    tidy = (" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)
    return list(dict.fromkeys(filter(None, tidy)))


def equal(retrieved: Sequence[str], gold: Sequence[str]) -> Matches:
    places = {text: place for place, text in enumerate(gold)}
    return [{places[text]} if text in places else set() for text in retrieved]


def similar(retrieved: Sequence[str], gold: Sequence[str], threshold: float) -> Matches:
    """Equal, or with more than that share of the gold text's words in their order."""
    wanted = [overlap_tokens(text) for text in gold]
    matches = equal(retrieved, gold)
    for found, words in zip(matches, map(overlap_tokens, retrieved), strict=True):
        found.update(
            place
            for place, gold_words in enumerate(wanted)
            if gold_words and LCSseq.similarity(words, gold_words) / len(gold_words) > threshold
        )
    return matches
