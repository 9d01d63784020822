"""Temporary storage for unfinished work, in the table `pending_outputs`.

Despite its name, the table holds two things, each under a key that the caller chooses:

- a target's outputs, stored as they arrive, so that a crash of a live run loses none;
- the corpus of a queued generation job, which waits here for the worker.
"""

from collections.abc import Mapping

from sqlalchemy import delete, insert, select

from ragjury._records.case import OutputRow
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.schema import pending_outputs


def load(tx: Transaction, key: str) -> dict[str, OutputRow]:
    """Return the outputs that are stored under a key, by their cases' ids."""
    query = select(pending_outputs.c.case_key, pending_outputs.c.output)
    return dict(tx.execute(query.where(pending_outputs.c.asking == key)).all())


def keep(tx: Transaction, key: str, outputs: Mapping[str, OutputRow]) -> None:
    """Store outputs under a key. They replace those for the same cases."""
    # The same command may be running twice, so some may be there already.
    tx.execute(
        delete(pending_outputs).where(
            pending_outputs.c.asking == key, pending_outputs.c.case_key.in_(outputs)
        )
    )
    rows = [
        {"asking": key, "case_key": case_id, "output": output_row}
        for case_id, output_row in outputs.items()
    ]
    tx.execute(insert(pending_outputs), rows)


def load_corpus(tx: Transaction, key: str) -> dict[str, str]:
    """Return the documents that are stored under a key: their texts by their names."""
    return {name: row["text"] for name, row in load(tx, key).items()}


def keep_corpus(tx: Transaction, key: str, corpus: Mapping[str, str]) -> None:
    """Store documents under a key, one row per document."""
    for documents in batches(corpus.items()):
        keep(tx, key, {name: {"text": text} for name, text in documents})


def forget(tx: Transaction, key: str) -> None:
    """Delete the outputs or documents that are stored under a key."""
    tx.execute(delete(pending_outputs).where(pending_outputs.c.asking == key))
