"""Which items of a queue are not independent."""

from ragjury._features.results import first_rows
from ragjury._features.review.adjudication import QueueLabels
from ragjury._store.review import queues


def unit_by_item(queue_labels: QueueLabels) -> dict[int, int]:
    """For each labelled item, the first item that repeats its case or is in its conversation.

    Any other item, such as each passage of one answer, is its own.
    """
    units = {item_id: item_id for item_id in queue_labels.by_item}
    if queue_labels.queue.mode not in ("answers", "pairs"):
        return units
    with queue_labels.workspace.read() as tx:
        items = queues.load_items(tx, queue_labels.queue, units)
        # The smaller id is in the same run, whichever answer of a pair is shown as A.
        outputs = {item_id: min(item.output_ids) for item_id, item in items.items()}
        firsts = first_rows(tx, list(outputs.values()))
    first_items: dict[int, int] = {}
    for item_id, output_id in outputs.items():
        units[item_id] = first_items.setdefault(firsts[output_id], item_id)
    return units
