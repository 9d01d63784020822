"""Storing a run in short transactions, so that others can write meanwhile.

A staged run is hidden. It becomes visible, whole, when the last transaction publishes it.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import NamedTuple

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError, ServiceError
from ragjury._readers.joining import Pairing
from ragjury._records.case import GoldenRow
from ragjury._store import datasets, new_runs, repeats
from ragjury._store.bulk import batches
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import now

BATCH_SIZE = 4_000
# An import that has added nothing for this long is taken to have been killed.
_ABANDONED_AFTER = timedelta(minutes=10)


class StagedRun(NamedTuple):
    """A run whose cases and outputs are all stored, and the open transaction to publish it in."""

    tx: Transaction
    run_id: int
    case_ids: list[int]


@contextmanager
def staged(
    workspace: Workspace, pairing: Pairing, first_repeats: Mapping[int, int]
) -> Iterator[StagedRun]:
    """Store a run's cases and outputs in batches. On any failure, the run is removed again.

    `first_repeats` has, by the position of a row that is a repeat, that of its case's first row.
    """
    # It is set only once a transaction has committed, and so has left something to remove.
    committed_run_id: int | None = None
    case_ids: list[int] = []
    output_ids: list[int] = []

    def add_batch(tx: Transaction, batch: list[GoldenRow]) -> int:
        advisory_lock(tx, LockName.IMPORTS)
        run_id = committed_run_id or _begin(tx)
        if not new_runs.keep_staged(tx, run_id):
            raise ServiceError("The import stood still for so long that it was removed; try again.")
        batch_ids = datasets.store_cases(tx, batch)
        case_ids.extend(batch_ids)
        start = len(output_ids)
        output_ids.extend(new_runs.add_outputs(tx, run_id, _rows(tx, pairing, batch, batch_ids)))
        firsts = {
            output_ids[position]: output_ids[first_repeats[position]]
            for position in range(start, len(output_ids))
            if position in first_repeats
        }
        repeats.add(tx, run_id, firsts)
        return run_id

    max_repeats = 1 + max(map(len, pairing.repeats.values()), default=0)
    cases_per_batch = max(1, BATCH_SIZE // max_repeats)
    *earlier_batches, last_batch = batches(pairing.golden, cases_per_batch)
    try:
        for batch in earlier_batches:
            with workspace.write() as tx:
                run_id = add_batch(tx, batch)
            committed_run_id = run_id
            workspace.db.yield_to_writers()
        with workspace.write() as tx:
            yield StagedRun(tx, add_batch(tx, last_batch), case_ids)
    except BaseException:
        if committed_run_id:
            with suppress(RagJuryError), workspace.write() as tx:
                new_runs.unstage(tx, committed_run_id)
        raise


def _rows(
    tx: Transaction, pairing: Pairing, golden: Sequence[GoldenRow], case_ids: Sequence[int]
) -> list[new_runs.NewOutput]:
    """The outputs of some stored cases, each case's repeats after its first."""
    attempts = [pairing.rows_of(row) for row in golden]
    later = [(row, output["repeat"]) for rows in attempts for row, output in rows[1:]]
    later_ids = iter(datasets.store_repeated_cases(tx, later))
    return [
        (next(later_ids) if place else case_id, row, output)
        for case_id, rows in zip(case_ids, attempts, strict=True)
        for place, (row, output) in enumerate(rows)
    ]


def _begin(tx: Transaction) -> int:
    """Add a hidden run, and clear away those that killed imports left behind."""
    new_runs.remove_abandoned(tx, now() - _ABANDONED_AFTER)
    return new_runs.stage(tx, f"import {secrets.token_hex(8)}", datasets.empty_version(tx))
