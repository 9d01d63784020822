"""Adding answers to a queue, so that those that look the same share one item's labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from ragjury._features.reuse.sameness import Part, appearances
from ragjury._features.review import answer_item
from ragjury._records.review import Draw, Queue, QueuedAnswer, SamplingMethod
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, queues, reused, slots


class Likeness:
    """How some outputs and a queue's items look. It takes long, so it is found before any lock.

    Attributes:
        sources: The items that have labels of their own, or may get some. The best labelled lead.
        looks: By output id, the appearance of each of the outputs and sources.
    """

    def __init__(
        self,
        tx: Transaction,
        queue: Queue | None,
        output_ids: Iterable[int],
        ignored: Collection[Part] = (),
    ) -> None:
        self.sources = _possible_sources(tx, queue) if queue else []
        wanted = {*output_ids, *(answer.output_id for answer in self.sources)}
        self.looks = appearances(tx, wanted, ignored)
        self._version = _version_of(tx, queue)

    def holds_for(self, tx: Transaction, queue: Queue) -> bool:
        """Whether the queue still has the items that it had."""
        return self._version == _version_of(tx, queue)


def _version_of(tx: Transaction, queue: Queue | None) -> tuple[int, list[Draw]]:
    return (queues.count_items(tx, queue), list(queue.draws)) if queue else (0, [])


def _possible_sources(tx: Transaction, queue: Queue) -> list[QueuedAnswer]:
    strength: dict[int, tuple[bool, int]] = defaultdict(lambda: (False, 0))
    for stored in judgments.of_queue(tx, queue):
        if stored.label.state == "given":
            is_adjudicated, count = strength[stored.item_id]
            strength[stored.item_id] = is_adjudicated or stored.label.is_adjudication, count + 1
    own = [answer for answer in queues.queued_answers(tx, queue) if answer.source_id is None]
    return sorted(own, key=lambda answer: strength[answer.item_id], reverse=True)


def add_answers(
    tx: Transaction,
    queue: Queue,
    methods: Mapping[int, SamplingMethod],
    likeness: Likeness,
) -> dict[int, int]:
    """Add outputs in their order, and link each to an item that looks the same, if there is one.

    No label is asked for yet. Returns, by output id, the item whose labels the output gets. The
    queue's items must be locked.
    """
    items = [answer_item(output, method) for output, method in methods.items()]
    ids_by_key, new_items = queues.add_items(tx, queue, items)
    linked: dict[int, int] = {}
    settled: set[int] = set()
    # Nobody else can see the new items yet, so only those that were there need the lock.
    if new_items < len(items):
        queues.lock_slots(tx, queue)
        linked = reused.sources(tx, queue)
        # Somebody may be labelling an item, or others may take its labels.
        settled = {
            *reused.held_items(tx, queue),
            *judgments.labelled_items(tx, queue),
            *linked.values(),
        }
    sources, looks = likeness.sources, likeness.looks

    first_alike: dict[tuple[str, ...], int] = {}
    for answer in sources:
        if answer.output_id not in methods or answer.item_id in settled:
            first_alike.setdefault(looks[answer.output_id], answer.item_id)
    labelled_on, new_links = {}, {}
    for output_id, item in zip(methods, items, strict=True):
        item_id = ids_by_key[item.key]
        if item_id in linked or item_id in settled:
            labelled_on[output_id] = linked.get(item_id, item_id)
            continue
        labelled_on[output_id] = first_alike.setdefault(looks[output_id], item_id)
        if labelled_on[output_id] != item_id:
            new_links[item_id] = labelled_on[output_id]
    reused.link(tx, new_links)
    return labelled_on


def ask_for_labels(
    tx: Transaction, queue: Queue, cases: Iterable[set[int]], overlap: int = 1
) -> int:
    """Ask for the labels that some cases lack, and count them. A case is the items that hold them.

    A queue with planned looks asks only about a difference. Where one item serves all the runs,
    there is none, so nobody is asked.
    """
    queues.lock_slots(tx, queue)
    needed = (items for items in cases if len(items) > 1 or not queue.planned_looks)
    lacking = set().union(*needed) - reused.asked_items(tx, queue)
    return slots.provide(tx, queue, dict.fromkeys(sorted(lacking), overlap))
