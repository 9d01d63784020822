"""Counting the tokens and n-grams that texts share."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MIXER = np.uint64(0x5851F42D4C957F2D)
# A batch is small enough for its arrays to stay in the processor's cache.
_TOKENS_PER_BATCH = 20_000
# Each case counts as this many more tokens, which limits the number of texts in a batch.
_TOKENS_PER_CASE = 100

# An answer and then its references, as tokens or as characters.
Texts = Sequence[Sequence[str]]


class Counts(NamedTuple):
    """For one case: its texts' lengths, and its matched n-grams for each n from 1."""

    lengths: list[int]
    matches: list[int]


def shared_count(items: Iterable[Hashable], others: Iterable[Hashable]) -> int:
    """Count the items that are matched, each at most as often as the others have it."""
    counts = Counter(items)
    other_counts = Counter(filter(counts.__contains__, others))
    return sum(map(min, other_counts.values(), map(counts.__getitem__, other_counts)))


def shared_ngrams(max_n: int, cases: Iterable[Texts]) -> list[Counts]:
    """Count, for each case, the n-grams of its answer that its references have.

    Counts are clipped: an n-gram is matched at most as often as one of the references has it.
    """
    counted: list[Counts] = []
    batch: list[Texts] = []
    batch_size = 0
    for texts in cases:
        batch.append(texts)
        batch_size += _TOKENS_PER_CASE + sum(map(len, texts))
        if batch_size > _TOKENS_PER_BATCH:
            counted += _count_batch(max_n, batch)
            batch = []
            batch_size = 0
    if batch:
        counted += _count_batch(max_n, batch)
    return counted


def _count_batch(max_n: int, cases: list[Texts]) -> list[Counts]:
    """Count n-grams by sorting their hashes, which is several times quicker than with tuples.

    A key is an n-gram's hash, and then the number of its text. Only the n-grams of one case can be
    taken for each other, and with about 55 bits two pages of text do that once in 10^11 times.
    """
    texts = list(chain.from_iterable(cases))
    sizes = np.fromiter(map(len, texts), np.intp, len(texts))
    tokens = np.fromiter(map(hash, chain.from_iterable(texts)), np.int64, sizes.sum())
    case_of_text = np.repeat(np.arange(len(cases)), [len(case) for case in cases])
    is_answer = np.diff(case_of_text, prepend=-1) > 0
    text_of_token = np.repeat(np.arange(len(texts), dtype=np.uint64), sizes)
    text_bits = np.uint64(len(texts).bit_length())
    matched = np.zeros((max_n, len(cases)), dtype=np.int64)
    hashes = np.repeat(case_of_text, sizes).astype(np.uint64)
    for n in range(min(max_n, len(tokens))):
        # Each round extends every n-gram by the token that follows it.
        hashes = (hashes[: len(tokens) - n] + tokens[n:].view(np.uint64)) * _MIXER
        text_at_start = text_of_token[: len(hashes)]
        is_within_one_text = text_at_start == text_of_token[n:]
        keys, counts = _distinct(
            (hashes >> text_bits << text_bits | text_at_start)[is_within_one_text]
        )
        ngrams = keys >> text_bits
        text_of_key = (keys - (ngrams << text_bits)).astype(np.intp)
        limits = _max_reference_counts(ngrams, counts, is_answer[text_of_key])
        matched[n] = np.bincount(case_of_text[text_of_key], np.minimum(counts, limits), len(cases))
    return [
        Counts(list(map(len, case)), row)
        for case, row in zip(cases, matched.T.tolist(), strict=True)
    ]


def _distinct(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct keys in order, and how often each occurs."""
    keys = np.sort(keys)
    is_first = np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]
    firsts = np.flatnonzero(is_first)
    return keys[firsts], np.diff(firsts, append=len(keys))


def _max_reference_counts(
    ngrams: NDArray[Any], counts: NDArray[Any], is_answer: NDArray[Any]
) -> NDArray[Any]:
    """For each key of an answer, the highest count of its n-gram in one reference."""
    # An answer's key comes just before its references' keys for the same n-gram.
    highest = np.zeros_like(counts)
    answers = np.flatnonzero(is_answer)
    step = 1
    while len(answers):
        answers = answers[answers + step < len(ngrams)]
        answers = answers[ngrams[answers + step] == ngrams[answers]]
        highest[answers] = np.maximum(highest[answers], counts[answers + step])
        step += 1
    return highest
