"""What to write: how many questions of each kind, from which passages, and in whose voice."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, count, cycle, zip_longest
from typing import NamedTuple

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._readers.column_mapping import is_known
from ragjury._readers.table import plain_name
from ragjury._records.dataset import STATUS_TAG
from ragjury.text import sentence_spans

DETAILS = ("low", "medium", "high")
SPECIAL, OUT_OF_SCOPE = "special", "out_of_scope"
_LONGEST_PASSAGE, _SHORTEST_PASSAGE = 1_500, 80
_MOST_CASES = 10_000
_OWN_TAGS = ("kind", "detail_level", "written_by", "model", STATUS_TAG)


@dataclass(frozen=True)
class GenerationConfig:
    """The shares are in percent. The rest are ordinary questions."""

    size: int = 50
    emergency_share: float = 10
    out_of_scope_share: float = 10
    # What the emergencies are called, which is also what the model is asked for.
    emergency: str = "emergency"
    # By attribute, such as an age group, its values.
    personas: Mapping[str, list[str]] = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        if type(self.size) is not int or not 1 <= self.size <= _MOST_CASES:
            raise InputError(f"The size is a whole number from 1 to {_MOST_CASES:,}.")
        if type(self.seed) is not int:
            raise InputError(f"The seed is a whole number, not {short_repr(self.seed)}.")
        shares = self.emergency_share, self.out_of_scope_share
        if not (
            all(isinstance(share, int | float) for share in shares)
            and min(shares) >= 0
            and sum(shares) <= 100
        ):
            raise InputError("The two shares are percentages, and together at most 100.")
        if not re.fullmatch(r"\w[\w -]{0,59}", self.emergency) or self.label in (
            *("ordinary", OUT_OF_SCOPE, "tool", "tools", "human", "judge"),
        ):
            raise InputError(
                f"{short_repr(self.emergency)} cannot name a category. Use other words."
            )
        for name, values in self.personas.items():
            if not _is_plain(name) or plain_name(name) in _OWN_TAGS or is_known(plain_name(name)):
                raise InputError(
                    f"{short_repr(name)} cannot name a persona's attribute, as it is taken."
                )
            if not (isinstance(values, list | tuple) and values and all(map(_is_plain, values))):
                raise InputError(
                    f"The attribute {short_repr(name)} needs values, as in age=teen,adult."
                )

    @property
    def label(self) -> str:
        return plain_name(self.emergency)

    def quotas(self) -> Counter[str]:
        """By kind: a level of detail, or one of the two categories."""
        special = int(self.size * self.emergency_share / 100 + 0.5)
        outside = min(int(self.size * self.out_of_scope_share / 100 + 0.5), self.size - special)
        ordinary = Counter(DETAILS[n % 3] for n in range(self.size - special - outside))
        return ordinary + Counter({SPECIAL: special, OUT_OF_SCOPE: outside})


def _is_plain(value: object) -> bool:
    return bool(str(value).strip()) and str(value).isprintable()


def personas_from(lines: Iterable[str]) -> dict[str, list[str]]:
    """Each line is like `age_group=teen, adult, senior`."""
    pairs = (line.partition("=") for line in lines if line.strip())
    return {
        name.strip(): [value.strip() for value in values.split(",") if value.strip()]
        for name, _, values in pairs
    }


class Passage(NamedTuple):
    document: str
    text: str


class Brief(NamedTuple):
    """One question to be written. `turn` counts the earlier ones on its passage."""

    kind: str
    passage: Passage
    persona: dict[str, str]
    turn: int


def passages(corpus: Mapping[str, str]) -> list[Passage]:
    """Cut between sentences. A scrap such as a lone heading is left out, unless all are."""
    every = [Passage(name, part) for name in sorted(corpus) for part in _parts(corpus[name])]
    return [one for one in every if len(one.text.encode()) >= _SHORTEST_PASSAGE] or every


def _parts(text: str) -> Iterator[str]:
    start = last = 0
    for end in [*(end for _, end in sentence_spans(text)), len(text)]:
        if end - start > _LONGEST_PASSAGE and last > start:
            yield text[start:last].strip()
            start = last
        while end - start > 2 * _LONGEST_PASSAGE:  # a text with no sentence marks
            yield text[start : start + _LONGEST_PASSAGE].strip()
            start += _LONGEST_PASSAGE
        last = end
    if rest := text[start:].strip():
        yield rest


class Dealer:
    """Every document gets a question before any gets two, and so does every passage."""

    def __init__(self, recipe: GenerationConfig, every: list[Passage]) -> None:
        self._recipe, self._chance = recipe, random.Random(recipe.seed)
        by_document: dict[str, list[Passage]] = {}
        for passage in self._chance.sample(every, len(every)):
            by_document.setdefault(passage.document, []).append(passage)
        order = [one for one in chain(*zip_longest(*by_document.values())) if one]
        self._passages = ((turn, passage) for turn in count() for passage in order)
        # An out-of-scope question only takes its language and subject from its passage.
        self._outside = ((turn, passage) for turn in count() for passage in order[::-1])
        self._values = {name: self._evenly(values) for name, values in recipe.personas.items()}

    def _evenly(self, values: list[str]) -> Iterator[str]:
        """Shuffled anew each time round, so that two attributes do not move in step."""
        for own in cycle([values]):
            yield from map(str, self._chance.sample(own, len(own)))

    def deal(self, wanted: Counter[str]) -> list[Brief]:
        kinds = list(wanted.elements())
        self._chance.shuffle(kinds)
        briefs = []
        for kind in kinds:
            turn, passage = next(self._outside if kind == OUT_OF_SCOPE else self._passages)
            persona = {name: next(values) for name, values in self._values.items()}
            briefs.append(Brief(kind, passage, persona, turn))
        return briefs
