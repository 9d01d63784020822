"""What an item of a queue consists of, and how much of that a reviewer is shown."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ragjury._core.marking import KINDS
from ragjury._records.case import Case, Passage, passages_of
from ragjury._records.metric import format_value
from ragjury._records.review import Item, Queue
from ragjury._store import queues, runs, scores
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class Subject:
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


def subjects(tx: Transaction, queue: Queue, item_ids: Iterable[int]) -> dict[int, Subject]:
    items = queues.load_items(tx, queue, item_ids)
    output_ids = list({output_id for item in items.values() for output_id in _outputs(item)})
    cases, names = runs.load_cases(tx, output_ids), runs.run_names(tx, output_ids)
    return {
        item_id: Subject(
            item_id, item, [cases[o] for o in _outputs(item)], [names[o] for o in _outputs(item)]
        )
        for item_id, item in items.items()
    }


def for_reviewers(tx: Transaction, queue: Queue, item_ids: Iterable[int]) -> dict[int, Any]:
    """Only what may be seen leaves the server: no labels or tags, and if blind no run or score."""
    found = subjects(tx, queue, item_ids)
    shown = {item_id: _blind(subject) for item_id, subject in found.items()}
    if queue.show_scores and queue.mode != "passages":
        captions = _captions(tx, found.values())
        suggested = _suggested(tx, found.values()) if queue.mode == "answers" else {}
        for item_id, subject in found.items():
            for side, output_id in zip(
                shown[item_id]["sides"], _outputs(subject.item), strict=True
            ):
                side["caption"] = captions[output_id]
                side["suggested"] = suggested.get(output_id, [])
    return shown


def _blind(subject: Subject) -> dict[str, Any]:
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


def _captions(tx: Transaction, found: Iterable[Subject]) -> dict[int, str]:
    """By output id: its run's name and its leading computed scores."""
    run_of = {o: run for s in found for o, run in zip(_outputs(s.item), s.runs, strict=True)}
    captions = {}
    for run in runs.list_runs(tx):
        if ids := [output_id for output_id, name in run_of.items() if name == run.name]:
            metrics = [m for m in scores.list_metrics(tx, run.id) if m.metric.headline][:5]
            for output_id, scored in scores.load_scores(tx, run.id, metrics, ids).items():
                values = (
                    f"{m.name} {format_value(scored[m.name].value, m.metric)}"
                    for m in metrics
                    if m.name in scored
                )
                captions[output_id] = " · ".join([run.name, *values])
    return captions


def _suggested(tx: Transaction, found: Iterable[Subject]) -> dict[int, list[tuple[int, int]]]:
    """By output id: what the grounding detector takes to be unsupported."""
    run_of = {subject.item.output_id: subject.runs[0] for subject in found}
    suggested = {}
    for run in runs.list_runs(tx):
        if ids := [output_id for output_id, name in run_of.items() if name == run.name]:
            metrics = [m for m in scores.list_metrics(tx, run.id) if m.name in KINDS["unsupported"]]
            for output_id, scored in scores.load_scores(tx, run.id, metrics[:1], ids).items():
                suggested[output_id] = [
                    (s.start, s.end) for own in scored.values() for s in own.spans
                ]
    return suggested
