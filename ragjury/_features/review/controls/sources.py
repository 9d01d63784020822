"""What a control is made of: adjudicated items of any queue, and the units that they belong to."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable

from ragjury._features.results import first_rows
from ragjury._features.review.items import ItemContent, load_item_contents
from ragjury._records.review import Queue, StoredLabel
from ragjury._records.rubric import Answer, Rubric
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, queues


def by_source(tx: Transaction, item_ids: Collection[int]) -> list[tuple[Queue, list[int]]]:
    """The queues that hold some items, each with the ids of its own among them."""
    return [
        (source, list(queues.load_items(tx, source, item_ids)))
        for source in (queues.queues_of_items(tx, list(item_ids)) if item_ids else ())
    ]


def adjudications_of(tx: Transaction, item_ids: Iterable[int]) -> dict[int, list[StoredLabel]]:
    """By item id, its adjudications, oldest first. A model's count only where no person has one."""
    found = defaultdict(list)
    for stored in judgments.of_items(tx, item_ids):
        if stored.label.is_adjudication and stored.label.state == "given":
            found[stored.item_id].append(stored)
    return {
        item_id: [stored for stored in of_item if not stored.by_model] or of_item
        for item_id, of_item in found.items()
    }


def shared_criteria(rubric: Rubric, other: Rubric) -> list[str]:
    """The names of the criteria that both rubrics have in the same words, comments left out."""
    keys = {measure.key for criterion in other.criteria for measure in criterion.measures}
    return [
        criterion.name
        for criterion in rubric.criteria
        if any(measure.key in keys for measure in criterion.measures)
    ]


def expected_answers(
    criteria: Iterable[str], adjudications: Iterable[StoredLabel]
) -> dict[str, Answer]:
    """The newest adjudicated answer to each of these criteria that has one."""
    answers = {
        name: answer for each in adjudications for name, answer in each.label.answers.items()
    }
    return {name: answers[name] for name in criteria if name in answers}


def unit_keys(tx: Transaction, mode: str, contents: Collection[ItemContent]) -> dict[int, Hashable]:
    """By item id, a key that the items share which a queue shows one after another.

    Those are the repeats of a case, the turns of a conversation, or the passages of a question.
    """
    if mode == "passages":
        return {content.id: (content.case.id, content.case.question) for content in contents}
    outputs = {content.id: min(content.item.output_ids) for content in contents}
    firsts = first_rows(tx, list(outputs.values()))
    return {item_id: firsts[output_id] for item_id, output_id in outputs.items()}


def load_units(tx: Transaction, queue: Queue, item_ids: Iterable[int]) -> list[list[ItemContent]]:
    """Load some of a queue's items, in order and grouped by `unit_keys`."""
    contents = load_item_contents(tx, queue, item_ids)
    keys = unit_keys(tx, queue.mode, contents.values())
    units = defaultdict(list)
    for item_id in sorted(contents):
        units[keys[item_id]].append(contents[item_id])
    return list(units.values())
