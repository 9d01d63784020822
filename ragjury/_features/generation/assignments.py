"""Assigning each question to be written its kind, its passage and its persona."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count, zip_longest
from typing import NamedTuple

from ragjury._features.generation.config import OUT_OF_SCOPE, GenerationConfig
from ragjury._features.generation.passages import Passage


class Assignment(NamedTuple):
    """One question to be written."""

    kind: str
    passage: Passage
    persona: dict[str, str]
    # The number of earlier questions on this passage.
    turn: int


class Assigner:
    """Hands out assignments round-robin, in an order that depends only on the seed.

    Every document gets a question before any gets two, and so does every passage.
    """

    def __init__(self, config: GenerationConfig, passages: list[Passage]) -> None:
        self._random = random.Random(config.seed)
        by_document: dict[str, list[Passage]] = {}
        for passage in self._random.sample(passages, len(passages)):
            by_document.setdefault(passage.document, []).append(passage)
        interleaved = [passage for passage in chain(*zip_longest(*by_document.values())) if passage]
        self._passages = _in_turns(interleaved)
        # An out-of-scope question takes only its language and field from its passage, so it does
        # not use up that passage's turn.
        self._out_of_scope_passages = _in_turns(interleaved[::-1])
        self._persona_values = {
            attribute: self._evenly(values) for attribute, values in config.personas.items()
        }

    def _evenly(self, values: list[str]) -> Iterator[str]:
        """Repeat the values for ever, reshuffled each time so that attributes do not correlate."""
        while True:
            yield from map(str, self._random.sample(values, len(values)))

    def assign(self, quotas: Counter[str]) -> list[Assignment]:
        """Return the next assignments, so many of each kind."""
        kinds = list(quotas.elements())
        self._random.shuffle(kinds)
        assignments = []
        for kind in kinds:
            passages = self._out_of_scope_passages if kind == OUT_OF_SCOPE else self._passages
            turn, passage = next(passages)
            persona = {name: next(values) for name, values in self._persona_values.items()}
            assignments.append(Assignment(kind, passage, persona, turn))
        return assignments


def _in_turns(passages: list[Passage]) -> Iterator[tuple[int, Passage]]:
    """Repeat the passages for ever, each with the number of times that it came before."""
    for turn in count():
        for passage in passages:
            yield turn, passage
