"""Review queues, their items, the labels that people give to them, and the themes of comments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ragjury._records.metric import Metric, Span

if TYPE_CHECKING:
    from ragjury._records.rubric import Rubric

# A queue's mode says what its items are: "answers", "pairs" of two runs' answers, "passages", or
# golden "cases" for a second person to check.
DEFAULT_MODE = "answers"
CASES_MODE = "cases"
PAIR_OPTIONS = ("A", "B", "Tie")
# What each of them is worth to the answer that is shown as A.
POINTS_FOR_A = {"A": 1, "B": 0, "Tie": 0.5}

# How an item came into its queue. "chosen" means that a person picked that one answer.
SamplingMethod = Literal["all", "random", "stratified", "lowest", "filter", "chosen", "imported"]
# The methods that leave nothing to chance, so that their labels do not represent the run.
NON_RANDOM_SAMPLING: tuple[SamplingMethod, ...] = ("lowest", "filter", "chosen")
# The methods that give each item an inclusion probability.
RANDOM_SAMPLING: tuple[SamplingMethod, ...] = ("all", "random", "stratified")

# An adjudication is stored, and exported, under the kind "ruling".
LabelKind = Literal["label", "ruling"]
ADJUDICATION: LabelKind = "ruling"
LabelState = Literal["given", "skipped", "withdrawn"]

# A closed queue hands out no items. Nor does an archived one, which lists also leave out.
QueueState = Literal["open", "closed", "archived"]


@dataclass(frozen=True)
class Draw:
    """How one batch of items came into a queue. Its fields are stored under these names."""

    method: SamplingMethod
    runs: Sequence[str] = ()
    size: int | None = None
    seed: int = 0
    stratify_by: str | None = None
    # The metric whose worst scores were taken.
    lowest: str | None = None
    is_filtered: bool = False
    overlap: int = 1
    overlap_share: float = 1
    # The name of the file that ratings were imported from.
    file: str | None = None
    # Of an imported sample: each inclusion probability, with the number of its answers that no file
    # had; and how many of those the export did have, or None if the file does not tell.
    absent: Sequence[Sequence[float]] = ()
    deleted: int | None = 0
    # A draw that was stored before migration 0010 has only its method and this sentence.
    description: str | None = None
    # Whether the run got the queue's earlier cases, with the labels of its unchanged answers.
    is_reuse: bool = False


@dataclass(frozen=True)
class Queue:
    """A set of items for reviewers to label, with the rubric version that it was made with."""

    id: int
    name: str
    mode: str
    rubric: "Rubric"
    rubric_version: int
    show_scores: bool = False
    # The two runs of a queue of pairs. Win rates are those of the first.
    pair: Sequence[str] = ()
    draws: Sequence[Draw] = ()
    # For each random sample in the queue: its runs, and the tag that it was stratified by.
    designs: Sequence[Any] = ()
    # The dataset whose cases a queue of golden cases holds.
    dataset: str | None = None
    state: QueueState = "open"
    # If it asks whether a change helped: the criterion that decides, and after how many cases.
    planned_criterion: str | None = None
    planned_looks: Sequence[int] = ()
    # The metrics that may narrow the interval at those looks.
    planned_metrics: Sequence[str] = ()

    @property
    def is_closed(self) -> bool:
        """Whether it hands out no items, because it was closed or archived."""
        return self.state != "open"


@dataclass(frozen=True)
class Item:
    """One thing to label: an answer, a pair of answers, a passage or a golden case.

    In a pair, `output_id` is shown as A and `rival_id` as B. A golden case has neither.
    """

    key: str
    output_id: int | None
    rival_id: int | None = None
    passage_rank: int | None = None
    sampling: SamplingMethod = "chosen"

    @property
    def output_ids(self) -> list[int]:
        """The outputs that the item shows: A and then B for a pair."""
        return [each for each in (self.output_id, self.rival_id) if each is not None]


class QueuedAnswer(NamedTuple):
    """Which answer an item is, and how it came into its queue."""

    item_id: int
    output_id: int
    run_id: int
    run: str
    # The id of the case.
    id: str
    sampling: SamplingMethod
    # The item's inclusion probability; None if it was not drawn at random.
    probability: float | None
    answer_length: int | None
    # The item whose labels it takes, because their answers look the same.
    source_id: int | None = None

    @property
    def labelled_on(self) -> int:
        """The id of the item that holds this answer's labels."""
        return self.source_id or self.item_id


@dataclass(frozen=True)
class QueueProgress:
    """How far a queue is. A slot is one label that an item has or still needs, unless closed."""

    items: int
    slots: int
    done: int
    # The slots that a reviewer has a lease on.
    held: int


@dataclass(frozen=True)
class Label:
    """What a reviewer says of one item. Undoing adds a label in the state "withdrawn".

    The fields are named as the columns of the table `judgments`, but for `wrong_steps`.
    """

    answers: Mapping[str, Any] = field(default_factory=dict)
    comment: str = ""
    flagged: bool = False
    spans: Sequence[Span] = ()
    kind: LabelKind = "label"
    state: LabelState = "given"
    duration_ms: int | None = None
    # Chosen by the sender, so that a label that is sent twice is stored once.
    token: str | None = None
    # The numbers, from 1, of the steps where the agent went wrong.
    wrong_steps: Sequence[int] = ()

    @property
    def is_adjudication(self) -> bool:
        """Whether it settles the item, rather than being one reviewer's opinion."""
        return self.kind == ADJUDICATION

    def without_text(self, rubric: "Rubric") -> "Label":
        """The label as an erased item keeps it."""
        return replace(self, answers=rubric.without_comments(self.answers), comment="")


@dataclass(frozen=True)
class StoredLabel:
    """A label with who gave it, to which item and when."""

    item_id: int
    queue: str
    reviewer: str
    by_model: bool
    revision: int
    created_at: datetime
    label: Label
    # Where the label was given, if it is shown on another answer that it carried over to.
    reused_from: QueuedAnswer | None = None

    @property
    def signature(self) -> str:
        """The reviewer's name, marked if the reviewer is a model."""
        return f"{self.reviewer} (model)" if self.by_model else self.reviewer


@dataclass(frozen=True)
class AdjudicationRequest:
    """Someone's wish that an item's label be looked at again. `reason` is only ever shown."""

    item_id: int
    reason: str
    author: str | None
    created_at: datetime


def labelled_metric(measure: Metric, *, by_models: bool) -> Metric:
    """The metric that labels on a measure give. A model's labels never pass for people's."""
    if by_models:
        return replace(
            measure,
            name=f"model_labelled.{measure.name}",
            meaning=f"A model's {measure.meaning}",
            headline=False,
        )
    return replace(measure, name=f"human.{measure.name}", meaning=f"People's {measure.meaning}")


CommentKind = Literal["label", "skip", "adjudication"]


class Placer(StrEnum):
    """Who put a comment into its theme. The values are stored."""

    WORDING = "wording"
    JUDGE = "judge"
    PERSON = "person"


@dataclass(frozen=True)
class Theme:
    """A named group of comments, from any queues.

    Attributes:
        is_kept: Whether a person has worked on it. The comments that it had then count as theirs.
    """

    id: int
    name: str
    is_complaint: bool
    is_kept: bool


class Placement(NamedTuple):
    """The theme that a comment was put into, or that it was found to have none."""

    theme: Theme | None
    by: Placer


@dataclass(frozen=True)
class Comment:
    """One text of a current label, skip or adjudication.

    Attributes:
        number: What commands call it: its label's id, and for the answer to a criterion, a dot and
            that criterion's position. It changes when the label is revised.
        key: What its theme is stored under. It changes only with the text.
        criterion: The criterion that it answers, or `None` for the label's own comment.
        has_full_marks: Whether its label gives the best answer to every scale and yes/no.
        placement: It is `None` until the comment has been through a grouping.
    """

    number: str
    key: str
    queue: str
    item_id: int
    reviewer: str
    by_model: bool
    kind: CommentKind
    criterion: str | None
    text: str
    has_full_marks: bool
    placement: Placement | None

    @property
    def theme(self) -> Theme | None:
        return self.placement.theme if self.placement else None


@dataclass(frozen=True)
class CommentScope:
    """Which comments are meant: those in a queue, those about a run's answers, or else all."""

    queue: str | None = None
    run: str | None = None
