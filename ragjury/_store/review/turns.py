"""The conversations that a queue's answers are turns of."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import and_, exists, func, select

from ragjury._records.case import CONVERSATION
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.schema import cases, outputs, queue_items, repeats, slice_members, slices

# A conversation is known by its run's id, and its own.
Conversation = tuple[int, str]


def of_items(tx: Transaction, item_ids: Iterable[int]) -> dict[Conversation, dict[int, int]]:
    """The conversations of these items, each with the output id of its items among them."""
    has_conversations = exists().where(
        slices.c.run_id == outputs.c.run_id, slices.c.tag == CONVERSATION
    )
    query = (
        select(*queue_items.c["id", "output_id"], outputs.c.run_id, cases.c.fields)
        .select_from(queue_items.join(outputs, outputs.c.id == queue_items.c.output_id).join(cases))
        .where(has_conversations)
    )
    found: dict[Conversation, dict[int, int]] = defaultdict(dict)
    for batch in batches(item_ids):
        for row in tx.execute(query.where(queue_items.c.id.in_(batch))):
            name = row.fields.get("tags", {}).get(CONVERSATION)
            if isinstance(name, str):
                found[row.run_id, name][row.id] = row.output_id
    return found


def rows_of(
    tx: Transaction, conversations: Iterable[Conversation]
) -> dict[Conversation, dict[int, int]]:
    """All the outputs of some conversations, in order, each with its case's first output."""
    names_by_run = defaultdict(list)
    for run_id, name in conversations:
        names_by_run[run_id].append(name)
    output_id = slice_members.c.output_id
    is_repeat = and_(repeats.c.run_id == slices.c.run_id, repeats.c.output_id == output_id)
    query = (
        select(slices.c.value, output_id, func.coalesce(repeats.c.first_output_id, output_id))
        .select_from(slices.join(slice_members).outerjoin(repeats, is_repeat))
        .where(slices.c.tag == CONVERSATION)
        .order_by(output_id)
    )
    found: dict[Conversation, dict[int, int]] = defaultdict(dict)
    for run_id, names in names_by_run.items():
        for batch in batches(names):
            of_run = query.where(slices.c.run_id == run_id, slices.c.value.in_(batch))
            for name, own_id, first_id in tx.execute(of_run):
                found[run_id, name][own_id] = first_id
    return found
