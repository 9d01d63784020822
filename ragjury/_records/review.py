"""Queues, their items, and judgments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ragjury._records.metric import Metric, Span

if TYPE_CHECKING:
    from ragjury._records.rubric import Rubric

# What an item of a queue is: an answer, two runs' answers to one question, or a retrieved passage.
MODES = ("answers", "pairs", "passages")
# The ways into a queue that leave nothing to chance.
NON_RANDOM_SAMPLING = ("lowest", "filter", "chosen")
PAIR_OPTIONS = ("A", "B", "Tie")


@dataclass(frozen=True)
class Draw:
    """How one batch of items came into a queue. Its fields are stored under these names."""

    method: str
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
    # A draw that was stored before migration 0010 has only its method and this sentence.
    description: str | None = None


@dataclass(frozen=True)
class Queue:
    """A queue keeps the version of the rubric that it was made with."""

    id: int
    name: str
    mode: str
    rubric: "Rubric"
    rubric_version: int
    show_scores: bool = False
    # The two runs of a queue of pairs. Win rates are the first one's.
    pair: Sequence[str] = ()
    draws: Sequence[Draw] = ()
    # For each random sample in it: the runs, and the tag that it was stratified by.
    designs: Sequence[Any] = ()


@dataclass(frozen=True)
class Item:
    """In a pair, `output_id` is shown as A and `rival_id` as B."""

    key: str
    output_id: int
    rival_id: int | None = None
    passage_rank: int | None = None
    sampling: str = "chosen"


class QueuedAnswer(NamedTuple):
    """Which answer an item is, and how it came into its queue."""

    item_id: int
    output_id: int
    run_id: int
    run: str
    id: str
    sampling: str
    probability: float | None
    answer_length: int | None


@dataclass(frozen=True)
class QueueProgress:
    """A slot is one label that an item still needs, or has."""

    items: int
    slots: int
    done: int
    held: int


@dataclass(frozen=True)
class Label:
    """What a reviewer says of one item. Undoing is a new verdict, in the state "withdrawn"."""

    answers: Mapping[str, Any] = field(default_factory=dict)
    comment: str = ""
    flagged: bool = False
    spans: Sequence[Span] = ()
    kind: Literal["label", "ruling"] = "label"
    state: Literal["given", "skipped", "withdrawn"] = "given"
    duration_ms: int | None = None
    token: str | None = None

    @property
    def is_adjudication(self) -> bool:
        return self.kind == "ruling"


@dataclass(frozen=True)
class StoredLabel:
    """A stored verdict."""

    item_id: int
    queue: str
    reviewer: str
    by_model: bool
    revision: int
    created_at: datetime
    label: Label

    @property
    def signature(self) -> str:
        return f"{self.reviewer} (model)" if self.by_model else self.reviewer


def labelled_metric(measure: Metric, *, by_models: bool) -> Metric:
    """A model's labels never pass for people's."""
    prefix, whose = ("model_labelled", "A model's") if by_models else ("human", "People's")
    name, meaning = f"{prefix}.{measure.name}", f"{whose} {measure.meaning}"
    return replace(measure, name=name, meaning=meaning, headline=measure.headline and not by_models)
