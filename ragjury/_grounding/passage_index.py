"""Finding the sentences of the passages that have a claim's words."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ragjury._grounding.segmentation import Flag, Sentence

# A root in fewer than one of this many sentences has its bits set anew for each use. To keep them
# for every root would take memory in proportion to the roots times the sentences.
_MAX_SPARSITY = 1_024
# From this many sentences on, NumPy sets the bits sooner than shifts do.
_MIN_PACKED = 32


@dataclass(frozen=True)
class SourceSentence:
    """A sentence of the passages, with the index of its passage."""

    passage: int
    sentence: Sentence


class PassageIndex:
    """An inverted index from an answer's roots to the passages' sentences."""

    def __init__(self, passages: list[list[Sentence]], answer_roots: set[str]) -> None:
        self.passages = passages
        self.sources = [
            SourceSentence(passage, sentence)
            for passage, sentences in enumerate(passages)
            for sentence in sentences
        ]
        self.is_structured = any(source.sentence.is_field for source in self.sources)
        # For each of the answer's roots, the positions in `sources` of the sentences that have it.
        self.positions: dict[str, list[int]] = {}
        self.bigrams: set[tuple[str, str]] = set()
        # The values of the true, false and null fields, by what each is about. That is the last
        # word of its key; those before it only narrow it.
        self.flags: dict[str, set[Flag]] = {}
        self._bits: dict[str, int] = {}
        for position, source in enumerate(self.sources):
            sentence = source.sentence
            if shared := answer_roots.intersection(sentence.roots):
                self.bigrams.update(pairwise(sentence.roots))
                for root in shared:
                    self.positions.setdefault(root, []).append(position)
            if sentence.flag and sentence.key:
                self.flags.setdefault(sentence.key[-1], set()).add(sentence.flag)

    @cached_property
    def prose_roots(self) -> Container[str]:
        """The roots of the sentences that are no short fields."""
        prose = (source.sentence for source in self.sources if not source.sentence.is_field)
        return {root for sentence in prose for root in sentence.roots}

    def roots_at(self, positions: Iterable[int]) -> set[str]:
        """The roots of the sentences at those of the positions that exist."""
        existing = (position for position in positions if 0 <= position < len(self.sources))
        return {root for position in existing for root in self.sources[position].sentence.roots}

    def cover(self, words: set[str]) -> list[tuple[int, set[str]]]:
        """A greedy set cover of the words: up to three positions, each with the words it adds."""
        cover: list[tuple[int, set[str]]] = []
        uncovered = {word for word in words if word in self.positions}
        while uncovered and len(cover) < 3:
            position = self._first_with_most(uncovered)
            added = uncovered.intersection(self.sources[position].sentence.roots)
            cover.append((position, added))
            uncovered = uncovered - added
        return cover

    def _first_with_most(self, words: set[str]) -> int:
        """The position of the first of the sentences that have the most of these words.

        All the sentences are counted at once, each in one bit of a long integer (a bit-sliced
        index). Going through them one by one for each claim would
        make a long answer with a long passage very slow.
        """
        # The binary digits of each sentence's count, the lowest first.
        digits = [0] * len(words).bit_length()
        for word in words:
            carry = self._bits.get(word) or self._bits_of(word)
            place = 0
            while carry:
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
        leaders = 0
        for digit in reversed(digits):
            leaders = (leaders & digit or leaders) if leaders else digit
        return len(self.sources) - leaders.bit_length()

    def _bits_of(self, root: str) -> int:
        """An integer with a bit for each sentence that has the root. The first is the highest."""
        last = len(self.sources) - 1
        positions = self.positions[root]
        if len(positions) < _MIN_PACKED:
            bits = 0
            for position in positions:
                bits |= 1 << (last - position)
        else:
            has_root = np.zeros(len(self.sources), dtype=np.bool)
            has_root[positions] = True
            bits = int.from_bytes(
                np.packbits(has_root[::-1], bitorder="little").tobytes(), "little"
            )
        if len(positions) * _MAX_SPARSITY >= len(self.sources):
            self._bits[root] = bits
        return bits
