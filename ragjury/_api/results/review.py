"""The results about people: queues, ratings, agreement, and metrics beside their labels."""

from collections.abc import Iterable, Mapping
from typing import Any

from ragjury._api.results.base import Estimate, Record, Result, named_rows


class QueueAddition(Result):
    """What was put into a queue. `present` counts the items that it had already.

    `controls` is how many controls it now has, if any number was asked for.
    """

    queue: str
    added: int
    present: int
    controls: int | None
    notes: list[str]


class QueueList(Result):
    """The queues and their progress. Its frame has a row for each."""

    queues: list[dict[str, Any]]

    _index = "queue"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.queues


class QueueChange(Result):
    """A queue's state, "open", "closed" or "archived", and the items that were changed in it."""

    queue: str
    state: str
    item_ids: list[int]
    notes: list[str]


class StuckItems(Result):
    """The items that hold a queue up. Its frame has a row for each."""

    queue: str
    held_up: list[dict[str, Any]]

    _index = "item"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.held_up


class RatingsImport(Result):
    """How a table of ratings was read. `new`, `changed` and `unchanged` count labels."""

    queue: str
    ratings: int
    new: int
    changed: int
    unchanged: int
    runs: list[str]
    reviewers: list[str]
    criteria: list[str]
    columns: dict[str, str]
    notes: list[str]
    warnings: list[str]
    error: str | None


class CriterionAgreement(Record):
    """Krippendorff's alpha on one criterion, with its 95% interval and the share of equal pairs."""

    alpha: float | None
    low: float | None
    high: float | None
    level: str
    raw: float | None
    reviewers: int
    pairs: list[dict[str, Any]]
    summary: str


class Agreement(Result):
    """How far the reviewers of a queue agree. Its frame has a row per criterion."""

    queue: str
    summary: str
    criteria: dict[str, CriterionAgreement]
    reviewers: dict[str, dict[str, Any]]
    win_rates: dict[str, dict[str, Any]]
    open_disputes: int
    controls: dict[str, Any]

    _index = "criterion"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        for row in named_rows("criterion", self["criteria"]):
            yield {name: cell for name, cell in row.items() if name not in ("pairs", "leniency")}


class Alignment(Result):
    """How well metrics follow people's labels. Its frame has a row per criterion and metric."""

    queue: str
    summary: str
    criteria: dict[str, dict[str, dict[str, Any]]]
    recommended: list[dict[str, Any]]
    runs: list[str]
    notes: list[str]

    _index = ("criterion", "metric")

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        for criterion, fits in self.criteria.items():
            yield from ({"criterion": criterion} | row for row in named_rows("metric", fits))


class RatingEstimate(Result):
    """People's mean rating of a whole run, with its 95% interval.

    `rating` is the metric that the labels give: `criterion`, with a number if that was reworded.
    With a `baseline`, the values are of the difference, and `verdict` is "better", "worse" or
    "inconclusive".
    """

    baseline: str | None
    verdict: str | None
    value: float | None
    low: float | None
    high: float | None
    queue: str
    run: str
    criterion: str
    rating: str
    metric: str | None
    labelled: int
    human_only: Estimate
    more_labels: int | None
    summary: str
    notes: list[str]


class QuestionToPeople(Result):
    """A sample of `cases` from two runs, and the `labels` that it asks for.

    `labels_needed` would give a verdict four times in five. It is `None` if no number would.
    """

    queue: str | None
    run: str
    baseline: str
    criterion: str | None
    cases: int
    labels: int
    labels_needed: int | None
    looks: list[int]
    summary: str


class LabelReuse(Result):
    """How many of a run's answers `reused` a label or `changed`, and the labels `queued`."""

    queue: str
    run: str
    reused: int
    awaited: int
    changed: int
    queued: int
    summary: str
    notes: list[str]


class BlendWeight(Record):
    """One input of a blend: its share of the weights, and the label's change for a unit of it."""

    metric: str
    share: float
    slope: float


class BlendFit(Result):
    """A blend of metrics for a criterion, offered or declined. Its frame has a row per input.

    `spearman` and `single_spearman` are cross-validated: the blend's, and that of choosing the best
    single metric. `metric` and `version` are `None` unless it was saved.
    """

    queue: str
    criterion: str
    offered: bool
    declined: str | None
    metric: str | None
    version: int | None
    answers: int
    questions: int
    weights: list[BlendWeight]
    spearman: Estimate | None
    single_spearman: Estimate | None
    best_single: str | None
    scored_runs: list[str]
    summary: str
    notes: list[str]

    _index = "metric"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.weights


class BlendList(Result):
    """The saved blends, each with its weights and agreement. Its frame has a row per version."""

    blends: list[dict[str, Any]]

    _index = ("metric", "version")

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.blends


class Calibration(Result):
    """The grounding detector's agreement with people, before and after it was refitted."""

    saved: bool
    version: int
    before: dict[str, Any] | None
    after: dict[str, Any] | None


class Invitation(Result):
    """A person's access. `invitation` is a secret, so printing the result does not show it."""

    name: str
    role: str | None
    invitation: str | None


class PeopleList(Result):
    """Everyone who has labelled or may sign in. Its frame has a row for each."""

    people: list[dict[str, Any]]

    _index = "name"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.people
