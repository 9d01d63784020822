"""Finding the blocks that are not packed yet, and packing them."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from ragjury._store import columns, scores
from ragjury._store.blocks import parts, storage
from ragjury._store.database import Transaction
from ragjury._store.schema import runs

# One transaction packs at most this many parts, so that a label's save waits little for it.
_MAX_PARTS = 6


class Unpacked(NamedTuple):
    """A block's number, and some of its parts that can be packed."""

    number: int
    parts: Sequence[storage.Part]


def next_unpacked(tx: Transaction, run_id: int) -> Unpacked | None:
    """Find a stream's newest block that has parts to pack. A metric must have scored it all."""
    # The last block is still growing.
    numbers = storage.all_numbers(tx, run_id)[:-1]
    if not numbers:
        return None
    sizes = storage.packed_sizes(tx, run_id)
    metrics = [metric for metric in scores.list_metrics(tx, run_id) if columns.has_blocks(metric)]
    of_metrics = {metric.id: columns.scores_part(metric) for metric in metrics}
    for number in reversed(numbers):
        missing = [part for part in parts.OF_RECORDS if (part.name, number) not in sizes]
        if records := sizes.get((parts.TIMES.name, number)):
            first, last = storage.ids_of(range(number, number + 1))
            missing += [
                part
                for metric_id, part in of_metrics.items()
                if (part.name, number) not in sizes
                and scores.count_between(tx, metric_id, first, last) == records
            ]
        if missing:
            return Unpacked(number, missing[:_MAX_PARTS])
    return None


def pack_next(tx: Transaction, run_id: int) -> None:
    """Pack what `next_unpacked` finds, if anything."""
    if _lock(tx, run_id) and (unpacked := next_unpacked(tx, run_id)):
        for part in unpacked.parts:
            storage.save(tx, run_id, part, unpacked.number)


def pack_cases(tx: Transaction, run_id: int) -> bool:
    """Pack the cases of some of a stored run's blocks, and return whether any are left."""
    if not _lock(tx, run_id):
        return False
    sizes = storage.packed_sizes(tx, run_id)
    missing = [n for n in storage.all_numbers(tx, run_id) if (parts.CASES.name, n) not in sizes]
    for number in missing[:_MAX_PARTS]:
        storage.save(tx, run_id, parts.CASES, number)
    return len(missing) > _MAX_PARTS


def _lock(tx: Transaction, run_id: int) -> bool:
    """Take the lock of `runs.touch`, so that no row changes. Returns whether the run exists."""
    query = select(runs.c.id).filter_by(id=run_id).with_for_update(key_share=True)
    return tx.scalar(query) is not None
