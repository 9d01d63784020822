"""The items behind each figure of a queue's progress and agreement."""

from dataclasses import dataclass
from enum import StrEnum

from ragjury._features.review.adjudication import ItemLabels, QueueLabels
from ragjury._records.rubric import Criterion
from ragjury._store.review import slots


class ItemKind(StrEnum):
    """Which of a queue's items to list."""

    ALL = "all"
    LABELLED = "labelled"
    # Labelled by two or more reviewers. Agreement is measured on these.
    SHARED = "shared"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class ItemFilter:
    """A kind of item. Only answers to the `criterion` count, and all `reviewers` must take part."""

    kind: ItemKind
    criterion: Criterion | None = None
    reviewers: tuple[str, ...] = ()

    def accepts(self, item: ItemLabels) -> bool:
        """Whether the item belongs in the list."""
        if self.kind == ItemKind.ALL:
            return True
        if self.kind == ItemKind.SKIPPED:
            involved = {stored.signature for stored in item.skips}
        elif self.criterion:
            involved = set(item.answers(self.criterion))
        else:
            involved = {stored.signature for stored in item.labels}
        minimum = 2 if self.kind == ItemKind.SHARED else 1
        return len(involved) >= minimum and involved.issuperset(self.reviewers)


def matching_items(queue_labels: QueueLabels, item_filter: ItemFilter) -> list[ItemLabels]:
    """The items that a filter accepts, the widest differences first."""
    with queue_labels.workspace.read() as tx:
        unfinished_ids = slots.unfinished_items(tx, queue_labels.queue)
    items = {item_id: ItemLabels(item_id, awaits_labels=True) for item_id in unfinished_ids}
    items |= queue_labels.by_item
    criteria = [item_filter.criterion] if item_filter.criterion else queue_labels.criteria
    return sorted(
        filter(item_filter.accepts, items.values()),
        key=lambda item: (-sum(map(item.spread, criteria)), item.item_id),
    )
