"""Drift detection: whether the questions of two runs or windows differ, and in which topics."""

import random
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ragjury._core.embeddings import ConfirmEmbedding, default_source, embed, estimate_embedding
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import load_cases, load_grouping
from ragjury._formatting import pluralize, short_repr
from ragjury._records.llm import Usage
from ragjury._records.run import RunInfo
from ragjury._statistics import topics
from ragjury._statistics.intervals import share_of
from ragjury._statistics.paired import LEVEL
from ragjury._statistics.topics import Groups, Shift, Spot, Vectors
from ragjury._store import runs
from ragjury._store.blocks import parts, storage
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

# The limit is per side. The test's memory grows with the square of the number of questions.
_MAX_QUESTIONS = 1_000
_MIN_QUESTIONS = 5
_MAX_POINTS_PER_SIDE = 250
_MAX_EXAMPLES = 3
# A topic is new, and has not just grown, if its earlier share is under this part of today's.
_NEW_TOPIC_RATIO = 0.2
_NO_TOPIC = -1


class Question(NamedTuple):
    """A question that was asked, with the ids of its output and its case."""

    output_id: int
    case_id: str
    text: str
    repeat: int | None = None


class TopicChange(StrEnum):
    """How a topic's share of the questions has moved."""

    NEW = "new"
    GROWN = "grown"
    SHRUNK = "shrunk"


@dataclass(frozen=True)
class Topic:
    """A group of similar questions whose share has changed beyond chance."""

    name: str
    change: TopicChange
    base_share: float
    current_share: float
    # The Wilson interval of the current share.
    low: float | None
    high: float | None
    adjusted_p: float
    examples: list[Question]
    # The number that its questions have in `Drift.groups`.
    group: int
    # The output ids of the sampled questions that the two shares count.
    base_outputs: frozenset[int]
    current_outputs: frozenset[int]

    @property
    def key(self) -> str:
        """What a link calls it. Two topics may share a name, and other traffic renumbers them."""
        return f"{self.group} {self.name}"


class DriftPoint(NamedTuple):
    """A question's place on the map. Both coordinates are between 0 and 1."""

    x: float
    y: float
    is_current: bool
    question: Question
    group: int


@dataclass(frozen=True)
class Drift:
    """The result of testing whether two runs' questions come from one distribution."""

    base: RunInfo
    current: RunInfo
    base_questions: list[Question]
    current_questions: list[Question]
    # The name of the embedding model, or "words" for TF-IDF.
    embeddings: str
    shift: Shift
    topics: list[Topic]
    # Records that are on both sides, as in overlapping windows. They hide some drift.
    shared_records: int
    # Each has one row per question: first the base's, then the current run's.
    vectors: Vectors = field(repr=False)
    groups: Groups = field(repr=False)

    @property
    def drifted(self) -> bool:
        """Whether the difference is statistically significant."""
        return self.shift.p <= LEVEL

    @property
    def new_topics(self) -> list[Topic]:
        """The topics that the base hardly had."""
        return [topic for topic in self.topics if topic.change == TopicChange.NEW]

    def map_points(self) -> list[DriftPoint]:
        """Place some of the questions on a plane, so that similar ones lie together."""
        questions = self.base_questions + self.current_questions
        base_size = len(self.base_questions)
        # Each side is in random order, and equally many of both keep their densities comparable.
        per_side = min(_MAX_POINTS_PER_SIDE, base_size, len(self.current_questions))
        rows = [*range(per_side), *range(base_size, base_size + per_side)]
        positions = topics.flattened(topics.compact(self.vectors[rows])).tolist()
        return [
            DriftPoint(x, y, row >= base_size, questions[row], int(self.groups[row]))
            for row, (x, y) in zip(rows, positions, strict=True)
        ]


def estimate_drift(workspace: Workspace, base: RunInfo, current: RunInfo) -> Usage | None:
    """Estimate what a test by the embeddings endpoint would take, or `None` if none is set up."""
    if default_source() != "endpoint":
        return None
    questions = _questions_to_test(workspace, base) + _questions_to_test(workspace, current)
    return estimate_embedding(workspace, [question.text for question in questions])


def sample_questions(workspace: Workspace, run: RunInfo, limit: int) -> list[Question]:
    """Draw a random sample of a run's questions, in random order.

    A question that one user repeats counts once, since a repeat is no new evidence. For the same
    reason, a case counts once, and a conversation by its first question.
    """
    with workspace.read() as tx:
        distinct = _distinct_questions(tx, run)
        places = random.Random(0).sample(range(len(distinct)), min(limit, len(distinct)))
        output_ids = distinct[places].tolist()
        questions = runs.questions(tx, output_ids)
    sample = [Question(output_id, *questions[output_id]) for output_id in output_ids]
    if "repeat" not in run.columns:
        return sample
    cases = load_cases(workspace, (question.output_id for question in sample))
    return [question._replace(repeat=cases[question.output_id].repeat) for question in sample]


def _distinct_questions(tx: Transaction, run: RunInfo) -> Ids:
    """The output id of each question's last asking by a user, in the order of its first."""
    if run.is_stream:
        output_ids, hashes = parts.load_timeline(tx, run).load(tx, parts.QUESTIONS)
    else:
        output_ids, hashes = storage.load(
            tx, run.id, parts.QUESTIONS, storage.all_numbers(tx, run.id)
        )
    if grouping := load_grouping(tx, run):
        is_first = np.isin(output_ids, grouping.units)
        output_ids, hashes = output_ids[is_first], hashes[is_first]
    if not len(hashes):
        return output_ids
    order = np.argsort(hashes)
    ordered = hashes[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    last_askings = np.zeros_like(output_ids)
    last_askings[np.minimum.reduceat(order, starts)] = np.maximum.reduceat(
        output_ids[order], starts
    )
    return last_askings[last_askings > 0]


def detect_drift(
    workspace: Workspace,
    base: RunInfo,
    current: RunInfo,
    embeddings: str | None = None,
    confirm: ConfirmEmbedding | None = None,
) -> Drift:
    """Test two runs' questions for drift, by a permutation test, and find the topics that moved."""
    base_questions = _questions_to_test(workspace, base)
    current_questions = _questions_to_test(workspace, current)
    texts = [question.text for question in base_questions + current_questions]
    vectors, model = embed(workspace, texts, embeddings, confirm)
    shift = topics.shift(vectors, len(base_questions))

    spots = shift.spots if shift.p <= LEVEL else []
    groups = np.full(len(texts), _NO_TOPIC)
    # In reverse, so that a question in several spots ends up in the first, which is the strongest.
    for group, spot in reversed(list(enumerate(spots))):
        groups[spot.members] = group
    names = topics.names(texts, groups)
    changed_topics = [
        _topic(base_questions, current_questions, spot, names[group], group)
        for group, spot in enumerate(spots)
    ]
    changed_topics.sort(key=_new_first_then_by_growth)

    base_outputs = {question.output_id for question in base_questions}
    return Drift(
        base=base,
        current=current,
        base_questions=base_questions,
        current_questions=current_questions,
        embeddings=model,
        shift=shift,
        topics=changed_topics,
        shared_records=sum(question.output_id in base_outputs for question in current_questions),
        vectors=vectors,
        groups=groups,
    )


def _questions_to_test(workspace: Workspace, run: RunInfo) -> list[Question]:
    questions = sample_questions(workspace, run, _MAX_QUESTIONS)
    if len(questions) < _MIN_QUESTIONS:
        raise InputError(
            f"The drift test needs at least {_MIN_QUESTIONS} questions per side; "
            f"{short_repr(run.name, 100)} has {pluralize(len(questions), 'question')}."
        )
    return questions


def _new_first_then_by_growth(topic: Topic) -> tuple[bool, float]:
    return topic.change != TopicChange.NEW, topic.base_share - topic.current_share


def _topic(
    base_questions: list[Question],
    current_questions: list[Question],
    spot: Spot,
    name: str,
    group: int,
) -> Topic:
    base_size = len(base_questions)
    in_base = [base_questions[row] for row in spot.members if row < base_size]
    in_current = [current_questions[row - base_size] for row in spot.members if row >= base_size]
    base_share = len(in_base) / base_size
    current_share = len(in_current) / len(current_questions)
    _, low, high = share_of(len(in_current), len(current_questions))

    if current_share < base_share:
        change = TopicChange.SHRUNK
    elif base_share < _NEW_TOPIC_RATIO * current_share:
        change = TopicChange.NEW
    else:
        change = TopicChange.GROWN

    typical = in_current if spot.is_of_second else in_base
    by_text = {question.text: question for question in typical}
    examples = list(by_text.values())[:_MAX_EXAMPLES]
    return Topic(
        name=name,
        change=change,
        base_share=base_share,
        current_share=current_share,
        low=low,
        high=high,
        adjusted_p=spot.p,
        examples=examples,
        group=group,
        base_outputs=frozenset(question.output_id for question in in_base),
        current_outputs=frozenset(question.output_id for question in in_current),
    )
