"""Have the questions changed between two runs or windows, and what is new in them?"""

import random
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjury._core import embedding
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, count, quote
from ragjury._records.run import RunInfo
from ragjury._statistics import topics
from ragjury._statistics.intervals import share_of
from ragjury._statistics.paired import LEVEL, holm
from ragjury._statistics.topics import Groups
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


class Dot(NamedTuple):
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
    distance: float
    p: float
    topics: list[Topic]
    notes: list[str]
    points: NDArray[np.float64] = field(repr=False)
    groups: Groups = field(repr=False)

    @property
    def drifted(self) -> bool:
        return self.p <= LEVEL

    @property
    def title(self) -> str:
        if not self.drifted:
            return "No drift shows in the questions"
        new = sum(topic.change == "new" for topic in self.topics)
        return "The questions have drifted" + f", with {count(new, 'new topic')}" * bool(new)

    def __str__(self) -> str:
        before, after = map(len, self.sides)
        by = "their words" if self.embeddings == "words" else f"embeddings of {self.embeddings}"
        chance = "which chance would rarely give" if self.drifted else "which could be chance"
        diffuse = " No one topic accounts for it." * (self.drifted and not self.topics)
        return (
            f"{before:,} questions of {self.base.name} and {after:,} of {self.current.name} lie "
            f"{self.distance:.3f} apart by {by}, {chance} (p = {self.p:.3f}).{diffuse}"
        )

    def dots(self) -> list[Dot]:
        """A map of some of the questions, on which similar ones lie together."""
        first, questions = len(self.sides[0]), [*self.sides[0], *self.sides[1]]
        # Each side is in random order, and as many of both keep their densities comparable.
        size = min(_MOST_DRAWN, *map(len, self.sides))
        shown = [*range(size), *range(first, first + size)]
        return [
            Dot(x, y, n >= first, questions[n], int(self.groups[n]))
            for n, (x, y) in zip(shown, topics.flattened(self.points[shown]).tolist(), strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "base": self.base.name,
            "current": self.current.name,
            **{name: getattr(self, name) for name in ("drifted", "p", "distance", "embeddings")},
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
        (user or output_id, " ".join(text.casefold().split())): Question(output_id, key, text)
        for output_id, key, text, user in rows
    }
    return random.Random(seed).sample(list(distinct.values()), min(most, len(distinct)))


def drift(
    workspace: Workspace, base: RunInfo, current: RunInfo, embeddings: str | None = None
) -> Drift:
    before, after = (questions_of(workspace, run, MOST_QUESTIONS) for run in (base, current))
    for run, side in ((base, before), (current, after)):
        if len(side) < _FEWEST:
            have = count(len(side), "question")
            raise InputError(f"{quote(run.name, 100)} has {have}; a test takes {_FEWEST}.")
    notes = []
    if shared := {q.output_id for q in before} & {q.output_id for q in after}:
        notes.append(f"The two share {count(len(shared), 'record')}, which hides some drift.")
    texts = [question.text for question in before + after]
    vectors, maker = embedding.embed(workspace, texts, embeddings)
    shift = topics.shift(vectors, len(before))
    points = topics.compact(vectors)
    groups = topics.without_strays(points, topics.clusters(points))
    changed = _changed(before, after, points, groups) if shift.p <= LEVEL else []
    return Drift(base, current, (before, after), maker, *shift, changed, notes, points, groups)


def _changed(
    before: list[Question],
    after: list[Question],
    points: NDArray[np.float64],
    groups: Groups,
) -> list[Topic]:
    """The topics whose share moved beyond chance. They were found blind to the sides."""
    from scipy.stats import fisher_exact

    questions = before + after
    names = topics.names([question.text for question in questions], groups)
    names.pop(-1, None)
    is_current = np.arange(len(questions)) >= len(before)
    sizes = {
        g: [int(np.sum(groups[side] == g)) for side in (~is_current, is_current)] for g in names
    }
    ps = [fisher_exact([[a, len(before) - a], [b, len(after) - b]])[1] for a, b in sizes.values()]
    found = []
    for (group, (a, b)), p in zip(sizes.items(), holm(ps), strict=True):
        if p >= LEVEL:
            continue
        was, now = a / len(before), b / len(after)
        members = np.flatnonzero((groups == group) & (is_current == (now > was)))
        typical = members[np.argsort(-points[members] @ points[members].mean(axis=0))]
        examples = {questions[n].text: questions[n].id for n in typical}
        found.append(
            Topic(
                names[group],
                "shrunk" if now < was else "new" if was < _NEW_BELOW * now else "grown",
                was,
                now,
                *share_of(b, len(after))[1:],
                float(p),
                [{"id": key, "question": text} for text, key in list(examples.items())[:3]],
                group,
            )
        )
    return sorted(found, key=lambda t: (t.change != "new", t.base_share - t.current_share))
