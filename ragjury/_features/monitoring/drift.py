"""Have the questions changed between two runs or windows, and what is new in them?"""

import random
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ragjury._core import embeddings as embedding
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import plain_question
from ragjury._records.run import RunInfo
from ragjury._statistics import topics
from ragjury._statistics.intervals import share_of
from ragjury._statistics.paired import LEVEL
from ragjury._statistics.topics import Groups, Shift, Spot, Vectors
from ragjury._store import streams

# A side. The test takes memory by the square of this.
MOST_QUESTIONS = 1_000
_FEWEST = 5
_MOST_DRAWN = 250
# A topic is new, and has not just grown, if its share was under this part of what it is now.
_NEW_BELOW = 0.2


class Question(NamedTuple):
    output_id: int
    id: str
    text: str


@dataclass(frozen=True)
class Topic:
    """`change` is "new", "grown" or "shrunk". `low` and `high` bound the current share."""

    name: str
    change: str
    base_share: float
    current_share: float
    low: float | None
    high: float | None
    adjusted_p: float
    examples: list[dict[str, str]]
    group: int


class DriftPoint(NamedTuple):
    x: float
    y: float
    is_current: bool
    question: Question
    group: int


@dataclass(frozen=True)
class Drift:
    base: RunInfo
    current: RunInfo
    sides: tuple[list[Question], list[Question]]
    embeddings: str
    shift: Shift
    topics: list[Topic]
    notes: list[str]
    vectors: Vectors = field(repr=False)
    groups: Groups = field(repr=False)

    @property
    def drifted(self) -> bool:
        return self.shift.p <= LEVEL

    @property
    def title(self) -> str:
        if not self.drifted:
            return "No drift shows in the questions"
        new = sum(topic.change == "new" for topic in self.topics)
        return "The questions have drifted" + f", with {pluralize(new, 'new topic')}" * bool(new)

    def __str__(self) -> str:
        before, after = map(len, self.sides)
        by = "their words" if self.embeddings == "words" else f"embeddings of {self.embeddings}"
        chance = "which chance would rarely give" if self.drifted else "which could be chance"
        diffuse = " No one topic accounts for it." * (self.drifted and not self.topics)
        if not self.drifted:
            least = self.shift.least_spot
            size = f"of under {least} questions, or a scattered one," if least else "alone"
            diffuse = f" A new topic {size} may not show."
        return (
            f"{before:,} questions of {self.base.name} and {after:,} of {self.current.name} lie "
            f"{self.shift.distance:.3f} apart by {by}, {chance} (p = {self.shift.p:.3f}).{diffuse}"
        )

    def dots(self) -> list[DriftPoint]:
        """A map of some of the questions, on which similar ones lie together."""
        first, questions = len(self.sides[0]), [*self.sides[0], *self.sides[1]]
        # Each side is in random order, and as many of both keep their densities comparable.
        size = min(_MOST_DRAWN, *map(len, self.sides))
        shown = [*range(size), *range(first, first + size)]
        points = topics.compact(self.vectors[shown])
        return [
            DriftPoint(x, y, n >= first, questions[n], int(self.groups[n]))
            for n, (x, y) in zip(shown, topics.flattened(points).tolist(), strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "base": self.base.name,
            "current": self.current.name,
            "drifted": self.drifted,
            "p": self.shift.p,
            "distance": self.shift.distance,
            "embeddings": self.embeddings,
            "questions": dict(zip(("base", "current"), map(len, self.sides), strict=True)),
            "topics": [{k: v for k, v in asdict(t).items() if k != "group"} for t in self.topics],
            "summary": f"{self.title}. {self}",
            "notes": self.notes,
        }


def questions_of(workspace: Workspace, run: RunInfo, most: int, seed: int = 0) -> list[Question]:
    """A random sample, in random order. What one user asks again is no new evidence."""
    with workspace.read() as tx:
        rows = streams.questions(tx, run)
    distinct = {
        (user or output_id, plain_question(text)): Question(output_id, key, text)
        for output_id, key, text, user in rows
    }
    return random.Random(seed).sample(list(distinct.values()), min(most, len(distinct)))


def detect_drift(
    workspace: Workspace, base: RunInfo, current: RunInfo, embeddings: str | None = None
) -> Drift:
    before, after = (questions_of(workspace, run, MOST_QUESTIONS) for run in (base, current))
    for run, side in ((base, before), (current, after)):
        if len(side) < _FEWEST:
            have = pluralize(len(side), "question")
            raise InputError(f"{short_repr(run.name, 100)} has {have}; a test takes {_FEWEST}.")
    notes = []
    if shared := {q.output_id for q in before} & {q.output_id for q in after}:
        notes.append(f"The two share {pluralize(len(shared), 'record')}, which hides some drift.")
    texts = [question.text for question in before + after]
    vectors, maker = embedding.embed(workspace, texts, embeddings)
    shift = topics.shift(vectors, len(before))
    spots = shift.spots if shift.p <= LEVEL else []
    groups = np.full(len(texts), -1)
    for group, spot in reversed(list(enumerate(spots))):
        groups[spot.members] = group
    names = topics.names(texts, groups)
    found = [_topic(before, after, spot, names[n], n) for n, spot in enumerate(spots)]
    found.sort(key=lambda topic: (topic.change != "new", topic.base_share - topic.current_share))
    return Drift(base, current, (before, after), maker, shift, found, notes, vectors, groups)


def _topic(
    before: list[Question], after: list[Question], spot: Spot, name: str, group: int
) -> Topic:
    old = [before[n] for n in spot.members if n < len(before)]
    new = [after[n - len(before)] for n in spot.members if n >= len(before)]
    was, now = len(old) / len(before), len(new) / len(after)
    change = "shrunk" if now < was else "new" if was < _NEW_BELOW * now else "grown"
    ids = {question.text: question.id for question in (new if spot.is_of_second else old)}
    examples = [{"id": key, "question": text} for text, key in list(ids.items())[:3]]
    return Topic(
        name, change, was, now, *share_of(len(new), len(after))[1:], spot.p, examples, group
    )
