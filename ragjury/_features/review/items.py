"""What an item of a queue consists of, and how much of that a reviewer is shown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from ragjury._core.workspace import Workspace
from ragjury._features.results import (
    UNSUPPORTED,
    Matching,
    Timeline,
    mark_kind,
    marking_score,
    matching_of,
    timeline_of,
    untold_history,
)
from ragjury._features.review.conversations import conversations_of
from ragjury._records.case import Case, Passage, is_erased_id, passages_of
from ragjury._records.metric import Metric, Score, format_value
from ragjury._records.review import CASES_MODE, Item, Queue
from ragjury._records.steps import INCIDENTAL_KEYS, Step
from ragjury._records.stream import REPORT_KEY
from ragjury._store import feedback, runs, scores
from ragjury._store.database import Transaction
from ragjury._store.review import queued_cases, queues

_MAX_SCORES_SHOWN = 5

_MetricScores = list[tuple[Metric, Score]]


@dataclass(frozen=True)
class ItemContent:
    """An item with its texts. A pair has two `cases` and `runs`, A then B; other items have one."""

    id: int
    item: Item
    cases: list[Case]
    runs: list[str]
    # Both sides of a pair are matched as the older run was scored.
    matching: Matching = field(default_factory=Matching)

    @property
    def case(self) -> Case:
        """The item's case; for a pair, the one that is shown as A."""
        return self.cases[0]

    @property
    def is_erased(self) -> bool:
        """Whether any of what it shows has been erased."""
        return any(is_erased_id(case.id) for case in self.cases)

    @property
    def passage(self) -> Passage | None:
        """The passage to grade, in a queue of passages."""
        rank = self.item.passage_rank
        if rank and self.is_erased:
            return Passage(rank, id=None, text="", grade=None, is_gold=False)
        return passages_of(self.case)[rank - 1] if rank else None

    def timelines(self, *, is_blind: bool) -> list[Timeline | None]:
        """The steps of each of its answers."""
        timelines = [
            timeline_of(_blinded(case) if is_blind else case, self.matching) for case in self.cases
        ]
        if len(timelines) == 1:
            return timelines
        # A pair's answers stand side by side above their steps, under A's question.
        return [each and replace(each, tells_all=False, question_at=None) for each in timelines]


def _blinded(case: Case) -> Case:
    steps = []
    for step in case.steps or ():
        kept = {key: value for key, value in step.items() if key not in INCIDENTAL_KEYS}
        # A tool's error is part of what the agent saw. A model's error could name the model.
        if "error" in kept and step["type"] == "message":
            kept["error"] = ""
        steps.append(cast(Step, kept))
    return replace(case, steps=steps)


class Shown(NamedTuple):
    """What the annotation page gets: items by id, and their conversations by the items' keys."""

    items: dict[int, Any]
    conversations: dict[int, Any]


def load_item_contents(
    tx: Transaction, queue: Queue, item_ids: Iterable[int]
) -> dict[int, ItemContent]:
    """The contents of a queue's items, by id. An id of another queue is left out."""
    items = queues.load_items(tx, queue, item_ids)
    if queue.mode == CASES_MODE:
        return {
            item_id: ItemContent(item_id, items[item_id], [Case(**golden)], runs=[""])
            for item_id, golden in queued_cases.load(tx, items).items()
        }
    output_ids = list({output_id for item in items.values() for output_id in item.output_ids})
    cases = runs.load_cases(tx, output_ids)
    run_names = runs.run_names(tx, output_ids)
    agents = {run_names[each] for each in output_ids if cases[each].expected_calls is not None}
    matchings = {name: matching_of(tx, run.id) for name in agents if (run := runs.named(tx, name))}
    return {
        item_id: ItemContent(
            id=item_id,
            item=item,
            cases=[cases[output_id] for output_id in item.output_ids],
            runs=[run_names[output_id] for output_id in item.output_ids],
            matching=matchings.get(run_names[min(item.output_ids)], Matching()),
        )
        for item_id, item in items.items()
    }


def item_contents(
    workspace: Workspace, queue: Queue, item_ids: Iterable[int]
) -> dict[int, ItemContent]:
    """Load the contents of a queue's items, by id, in a transaction of its own."""
    with workspace.read() as tx:
        return load_item_contents(tx, queue, item_ids)


def shown_to_reviewers(tx: Transaction, queue: Queue, item_ids: Iterable[int]) -> Shown:
    """Items as the annotation page gets them.

    Only what may be seen leaves the server: no labels or tags, and in a blind queue no run's name
    or score.
    """
    contents = load_item_contents(tx, queue, item_ids)
    shown = {item_id: _view(content, queue) for item_id, content in contents.items()}

    if queue.show_scores and queue.mode != "passages":
        scores_by_output = _load_shown_scores(tx, contents.values())
        for item_id, content in contents.items():
            sides = zip(shown[item_id]["sides"], content.item.output_ids, content.runs, strict=True)
            for side, output_id, run_name in sides:
                metric_scores = scores_by_output[output_id]
                side["caption"] = _caption(run_name, metric_scores)
                side["suggested"] = _suggested_spans(metric_scores, queue.mode)

    for item_id, text in _problem_reports(tx, contents).items():
        shown[item_id]["report"] = text
    return Shown(shown, _add_conversations(tx, queue, shown))


def _add_conversations(tx: Transaction, queue: Queue, shown: dict[int, Any]) -> dict[int, Any]:
    """Tell each item that is a turn of its conversation's key. Returns those, by key."""
    conversations = {each.key: each for each in conversations_of(tx, queue, shown).values()}
    output_ids = [turn.output_id for each in conversations.values() for turn in each.turns]
    cases = runs.load_cases(tx, output_ids)
    views = {}
    for key, conversation in conversations.items():
        turns = [(item_id, cases[output_id]) for output_id, item_id in conversation.turns]
        for place, (item_id, case) in enumerate(turns):
            if item_id in shown:
                history = untold_history(case, (earlier for _, earlier in turns[:place]))
                shown[item_id] |= {"conversation": key, "history": history}
        views[key] = {
            "skipped": conversation.skipped,
            "total": conversation.total,
            "turns": [
                {"item": item_id, "question": case.question, "answer": case.answer}
                for item_id, case in turns
            ],
        }
    return views


def _view(content: ItemContent, queue: Queue) -> dict[str, Any]:
    view: dict[str, Any] = {
        "question": content.case.question,
        "history": content.case.history or [],
        "references": content.case.reference or [],
    }
    if content.is_erased:
        view["erased"] = True
    if content.passage:
        view["passage"] = content.passage.text
    else:
        # An error's text could name the system, so only the fact of the failure is shown.
        view["sides"] = [
            {
                "answer": case.answer or "",
                "failed": bool(case.error),
                "passages": case.contexts or [],
            }
            for case in content.cases
        ]
        timelines = content.timelines(is_blind=not queue.show_scores)
        for side, timeline in zip(view["sides"], timelines, strict=True):
            if timeline:
                side["timeline"] = timeline
                view["history"] = untold_history(content.case, ())
    return view


def _load_shown_scores(
    tx: Transaction, contents: Iterable[ItemContent]
) -> dict[int, _MetricScores]:
    """By output id, the scores of the headline metrics and of the grounding detector."""
    run_by_output: dict[int, str] = {}
    for content in contents:
        run_by_output.update(zip(content.item.output_ids, content.runs, strict=True))

    scores_by_output = {}
    for run in runs.list_runs(tx):
        output_ids = [output_id for output_id, name in run_by_output.items() if name == run.name]
        if not output_ids:
            continue
        shown_metrics = [
            stored
            for stored in scores.list_metrics(tx, run.id)
            if stored.metric.headline or mark_kind(stored.metric) == UNSUPPORTED
        ]
        for output_id, by_name in scores.load_scores(tx, run.id, shown_metrics, output_ids).items():
            scores_by_output[output_id] = [
                (stored.metric, by_name[stored.name])
                for stored in shown_metrics
                if stored.name in by_name
            ]
    return scores_by_output


def _caption(run_name: str, metric_scores: _MetricScores) -> str:
    values = [
        f"{metric.name} {format_value(score.value, metric)}"
        for metric, score in metric_scores
        if metric.headline
    ]
    return " · ".join([run_name, *values[:_MAX_SCORES_SHOWN]])


def _suggested_spans(metric_scores: _MetricScores, mode: str) -> list[tuple[int, int]]:
    """The spans that the grounding detector marked, for the reviewer to start from."""
    score = marking_score(metric_scores, UNSUPPORTED)
    if score is None or mode != "answers":
        return []
    return [(span.start, span.end) for span in score.spans if span.field == "answer"]


def _problem_reports(tx: Transaction, contents: Mapping[int, ItemContent]) -> dict[int, str]:
    """By item id, the user's text for each item that stands for a problem report."""
    item_by_report = {
        int(content.item.key.removeprefix(REPORT_KEY)): item_id
        for item_id, content in contents.items()
        if content.item.key.startswith(REPORT_KEY)
    }
    if not item_by_report:
        return {}
    texts = feedback.values(tx, item_by_report)
    return {item_by_report[number]: text for number, text in texts.items()}
