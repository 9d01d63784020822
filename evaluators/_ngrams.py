"""Counting what texts share."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

import numpy as np

_MIXER = np.uint64(0x5851F42D4C957F2D)
# Small enough for the arrays to stay in the processor's cache.
_TOKENS_AT_ONCE = 20_000

# An answer and then its references, as tokens or as characters.
Texts = Sequence[Sequence[str]]


def shared_count(items: Iterable[Hashable], others: Iterable[Hashable]) -> int:
    """How many of the items are matched, each at most as often as the others have it."""
    own = Counter(items)
    shared = Counter(filter(own.__contains__, others))
    return sum(map(min, shared.values(), map(own.__getitem__, shared)))


def shared_runs(longest: int, cases: Iterable[Texts]) -> list[tuple[list[int], list[int]]]:
    """For each case, its texts' lengths, and the matched runs of 1 to `longest` tokens.

    A run is matched at most as often as one of the references has it.
    """
    found: list[tuple[list[int], list[int]]] = []
    waiting: list[Texts] = []
    tokens = 0
    for texts in cases:
        waiting.append(texts)
        if (tokens := tokens + 100 + sum(map(len, texts))) > _TOKENS_AT_ONCE:
            found += _count(longest, waiting)
            waiting, tokens = [], 0
    return found + (_count(longest, waiting) if waiting else [])


def _count(longest: int, cases: list[Texts]) -> list[tuple[list[int], list[int]]]:
    """Sorting runs as hashes is several times quicker than counting them as tuples.

    A key is a run's hash, and then the number of its text. Only the runs of one case can be taken
    for each other, and with about 55 bits two pages of text do that once in 10^11 times.
    """
    texts = list(chain.from_iterable(cases))
    sizes = np.fromiter(map(len, texts), np.intp, len(texts))
    tokens = np.fromiter(map(hash, chain.from_iterable(texts)), np.int64, sizes.sum())
    case_of = np.repeat(np.arange(len(cases)), [len(case) for case in cases])
    is_answer = np.diff(case_of, prepend=-1) > 0
    text = np.repeat(np.arange(len(texts), dtype=np.uint64), sizes)
    bits = np.uint64(len(texts).bit_length())
    matched = np.zeros((longest, len(cases)), dtype=np.int64)
    hashes = np.repeat(case_of, sizes).astype(np.uint64)
    for n in range(min(longest, len(tokens))):
        hashes = (hashes[: len(tokens) - n] + tokens[n:].view(np.uint64)) * _MIXER
        starts = text[: len(hashes)]
        keys = np.sort((hashes >> bits << bits | starts)[starts == text[n:]])
        firsts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])
        keys, counts = keys[firsts], np.diff(firsts, append=len(keys))
        runs = keys >> bits
        owner = (keys - (runs << bits)).astype(np.intp)
        # An answer's key comes just before its references' keys for the same run.
        most, same, step = np.zeros_like(counts), np.flatnonzero(is_answer[owner]), 0
        while len(same := same[same + (step := step + 1) < len(runs)]):
            same = same[runs[same + step] == runs[same]]
            most[same] = np.maximum(most[same], counts[same + step])
        matched[n] = np.bincount(case_of[owner], np.minimum(counts, most), len(cases))
    return [
        (list(map(len, case)), row) for case, row in zip(cases, matched.T.tolist(), strict=True)
    ]
