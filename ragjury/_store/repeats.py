"""The outputs of a run that belong together: a case's repeats, and a conversation's turns."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, select, true, update

from ragjury._records.case import CONVERSATION
from ragjury._records.run import RunInfo
from ragjury._store.bulk import Ids, insert_rows, integer_columns
from ragjury._store.database import Transaction
from ragjury._store.schema import repeats, runs, slice_members, slices
from ragjury._store.windows import within


def add(tx: Transaction, run_id: int, firsts: Mapping[int, int]) -> None:
    """Record, by the id of each output that is a repeat, the id of its case's first output."""
    if not firsts:
        return
    rows = ((run_id, output_id, first_id) for output_id, first_id in firsts.items())
    insert_rows(tx, repeats, repeats.c.keys(), rows)
    counted = runs.c.later_repeats + len(firsts)
    tx.execute(update(runs).filter_by(id=run_id).values(later_repeats=counted))


def is_first(run: RunInfo, output_id: ColumnElement[Any]) -> ColumnElement[bool]:
    """Return the condition that an output of the run is the first attempt at its case."""
    if not run.later_repeats:
        return true()
    return ~select(repeats).filter_by(run_id=run.id, output_id=output_id).exists()


def later_and_first(tx: Transaction, run: RunInfo) -> tuple[Ids, Ids]:
    """The outputs that repeat a case, and that case's first output, as parallel arrays."""
    query = select(*repeats.c["output_id", "first_output_id"]).filter_by(run_id=run.id)
    later, first = integer_columns(tx, query)
    return later, first


def of_case(tx: Transaction, run_id: int, output_id: int) -> list[int]:
    """The outputs of all the attempts at an output's case, in order. It is among them."""
    its_first = select(repeats.c.first_output_id).filter_by(run_id=run_id, output_id=output_id)
    first_id: int = tx.scalar(its_first) or output_id
    later = select(repeats.c.output_id).filter_by(run_id=run_id, first_output_id=first_id)
    return [first_id, *tx.scalars(later.order_by(repeats.c.output_id))]


def turns(tx: Transaction, run: RunInfo) -> tuple[Ids, Ids]:
    """The outputs that are in a conversation, and a number for that one, as parallel arrays."""
    query = (
        select(*slice_members.c["output_id", "slice_id"])
        .join(slices)
        .where(slices.c.run_id == run.id, slices.c.tag == CONVERSATION)
        # Adding 0 keeps SQLite from looking up each of the window's ids in each conversation.
        .where(within(run, slice_members.c.output_id + 0))
    )
    output_ids, conversations = integer_columns(tx, query)
    return output_ids, conversations
