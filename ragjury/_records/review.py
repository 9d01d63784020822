"""Reviewers, queues and judgments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from ragjury._records.metric import Metric, Span


@dataclass(frozen=True)
class Reviewer:
    id: int
    name: str
    is_model: bool
    disabled: bool


@dataclass(frozen=True)
class Verdict:
    """What a reviewer says of one item. Undoing is a new verdict, in the state "withdrawn"."""

    answers: Mapping[str, Any] = field(default_factory=dict)
    comment: str = ""
    flagged: bool = False
    spans: Sequence[Span] = ()
    kind: Literal["label", "ruling"] = "label"
    state: Literal["given", "skipped", "withdrawn"] = "given"
    duration_ms: int | None = None
    token: str | None = None


@dataclass(frozen=True)
class Judgment:
    """A stored verdict."""

    item_id: int
    output_id: int
    queue: str
    reviewer: str
    by_model: bool
    revision: int
    created_at: datetime
    verdict: Verdict


def labelled_metric(measure: Metric, *, by_models: bool) -> Metric:
    """A model's labels never pass for people's."""
    prefix, whose = ("model_labelled", "A model's") if by_models else ("human", "People's")
    return replace(measure, name=f"{prefix}.{measure.name}", meaning=f"{whose} {measure.meaning}")
