"""What an item of a queue consists of, and how much of that a reviewer is shown."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ragjury._features.results import UNSUPPORTED, mark_kind, marking_score
from ragjury._records.case import Case, Passage, passages_of
from ragjury._records.metric import Metric, Score, format_value
from ragjury._records.review import Item, Queue
from ragjury._records.stream import REPORT_KEY
from ragjury._store import feedback, queues, runs, scores
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class ItemContent:
    """An item with its texts. A pair has two `cases` and `runs`, A then B; the others one."""

    id: int
    item: Item
    cases: list[Case]
    runs: list[str]

    @property
    def case(self) -> Case:
        return self.cases[0]

    @property
    def passage(self) -> Passage | None:
        rank = self.item.passage_rank
        return passages_of(self.case)[rank - 1] if rank else None


def _outputs(item: Item) -> list[int]:
    return [item.output_id, *filter(None, [item.rival_id])]


def load_item_contents(
    tx: Transaction, queue: Queue, item_ids: Iterable[int]
) -> dict[int, ItemContent]:
    items = queues.load_items(tx, queue, item_ids)
    output_ids = list({output_id for item in items.values() for output_id in _outputs(item)})
    cases, names = runs.load_cases(tx, output_ids), runs.run_names(tx, output_ids)
    return {
        item_id: ItemContent(
            item_id, item, [cases[o] for o in _outputs(item)], [names[o] for o in _outputs(item)]
        )
        for item_id, item in items.items()
    }


def shown_to_reviewers(tx: Transaction, queue: Queue, item_ids: Iterable[int]) -> dict[int, Any]:
    """Only what may be seen leaves the server: no labels or tags, and if blind no run or score."""
    found = load_item_contents(tx, queue, item_ids)
    shown = {item_id: _blind(subject) for item_id, subject in found.items()}
    if queue.show_scores and queue.mode != "passages":
        told = {o: _unblinded(run, own, queue.mode) for o, run, own in _scored(tx, found.values())}
        for item_id, subject in found.items():
            for side, output_id in zip(
                shown[item_id]["sides"], _outputs(subject.item), strict=True
            ):
                side |= told[output_id]
    reports = {
        int(subject.item.key.removeprefix(REPORT_KEY)): item_id
        for item_id, subject in found.items()
        if subject.item.key.startswith(REPORT_KEY)
    }
    for number, text in feedback.values(tx, reports).items() if reports else ():
        shown[reports[number]]["report"] = text
    return shown


def _blind(subject: ItemContent) -> dict[str, Any]:
    case = subject.case
    common = {
        "question": case.question,
        "history": case.history or [],
        "references": case.reference or [],
    }
    if subject.passage:
        return common | {"passage": subject.passage.text}
    # An error's text could name the system.
    sides = [
        {"answer": side.answer or "", "failed": bool(side.error), "passages": side.contexts or []}
        for side in subject.cases
    ]
    return common | {"sides": sides}


def _scored(
    tx: Transaction, found: Iterable[ItemContent]
) -> Iterator[tuple[int, str, list[tuple[Metric, Score]]]]:
    """For each output: its run's name, and its leading scores and the grounding detector's."""
    run_of = {o: run for s in found for o, run in zip(_outputs(s.item), s.runs, strict=True)}
    for run in runs.list_runs(tx):
        if ids := [output_id for output_id, name in run_of.items() if name == run.name]:
            every = scores.list_metrics(tx, run.id)
            wanted = [m for m in every if m.metric.headline or mark_kind(m.metric) == UNSUPPORTED]
            for output_id, own in scores.load_scores(tx, run.id, wanted, ids).items():
                yield (
                    output_id,
                    run.name,
                    [(m.metric, own[m.name]) for m in wanted if m.name in own],
                )


def _unblinded(run: str, scored: list[tuple[Metric, Score]], mode: str) -> dict[str, Any]:
    values = [f"{m.name} {format_value(score.value, m)}" for m, score in scored if m.headline]
    marks = marking_score(scored, UNSUPPORTED)
    suggested = []
    if marks and mode == "answers":
        suggested = [(span.start, span.end) for span in marks.spans if span.field == "answer"]
    return {"caption": " · ".join([run, *values[:5]]), "suggested": suggested}
