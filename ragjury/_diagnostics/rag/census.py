"""The count of a store's embeddings, by collection and by number of dimensions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ragjury._formatting import pluralize
from ragjury._records.diagnosis import amount

_MAX_STRAY_SHARE = 0.25


class Census:
    """What one read of a vector column found, in the `share` of the rows that it read.

    Attributes:
        lengths: By collection, how many vectors have each number of dimensions.
        prevailing: By collection, the number of dimensions that most of its vectors have.
        differing: For each collection that has vectors of another length, how many.
    """

    def __init__(self, groups: Sequence[Any], share: float) -> None:
        self.share = share
        self.rows: int = sum(group.rows for group in groups)
        self.zeros: int = sum(group.zeros for group in groups)
        self.missing: int = sum(group.rows for group in groups if group.dimensions is None)
        self.lengths: dict[str, Counter[int]] = {}
        embedded = (group for group in groups if group.dimensions is not None)
        for group in sorted(embedded, key=lambda group: (group.collection, group.dimensions)):
            self.lengths.setdefault(group.collection, Counter())[group.dimensions] = group.rows
        self.prevailing = {name: each.most_common(1)[0][0] for name, each in self.lengths.items()}
        self.differing = {
            name: each.total() - each[self.prevailing[name]]
            for name, each in self.lengths.items()
            if len(each) > 1
        }

    @property
    def dimensions(self) -> int | None:
        """The number of dimensions that prevails in every collection, if they agree."""
        lengths = set(self.prevailing.values())
        return lengths.pop() if len(lengths) == 1 else None

    @property
    def has_only_strays(self) -> bool:
        """Whether, in each collection, the vectors of another length are few."""
        return all(
            rows <= _MAX_STRAY_SHARE * self.lengths[name].total()
            for name, rows in self.differing.items()
        )


def counted(rows: int, total: int, share: float) -> str:
    """The start of a sentence on some of the rows that were read."""
    if share == 1:
        return f"{f'{rows:,}' if rows else 'None'} of its {pluralize(total, 'row')}"
    start = f"Going by a {amount(share, 'share')} sample,"
    return f"{start} about {rows / share:,.0f} rows" if rows else f"{start} none of its rows"
