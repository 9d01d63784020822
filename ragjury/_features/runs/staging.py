"""Storing a run in short transactions, so that others can write meanwhile. It shows once whole."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError, ServiceError
from ragjury._records.case import CaseRow
from ragjury._store import datasets, new_runs
from ragjury._store.bulk import batches
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import now

BATCH = 4_000
# An import that has added nothing for so long was killed.
_PATIENCE = timedelta(minutes=10)


@contextmanager
def staged(
    workspace: Workspace, golden: Sequence[CaseRow], outputs: Mapping[str, Mapping[str, Any]]
) -> Iterator[tuple[Transaction, int, list[int]]]:
    """Gives the last transaction, in which to publish the run; its id; and its cases' ids."""
    run_id, case_ids = None, list[int]()
    *earlier, last = batches(golden, BATCH)

    def add(tx: Transaction, batch: list[CaseRow]) -> int:
        advisory_lock(tx, LockName.IMPORTS)
        if run_id is None:
            new_runs.remove_abandoned(tx, now() - _PATIENCE)
        own = run_id or new_runs.stage(
            tx, f"import {secrets.token_hex(8)}", datasets.empty_version(tx)
        )
        if not new_runs.keep_staged(tx, own):
            raise ServiceError("The import stood still for so long that it was removed; try again.")
        case_ids.extend(ids := datasets.store_cases(tx, batch))
        pairs = zip(ids, batch, strict=True)
        new_runs.add_outputs(
            tx, own, [(i, c, outputs[c["id"]]) for i, c in pairs if c["id"] in outputs]
        )
        return own

    try:
        for batch in earlier:
            with workspace.write() as tx:
                added = add(tx, batch)
            run_id = added
            workspace.db.yield_to_writers()
        with workspace.write() as tx:
            yield tx, add(tx, last), case_ids
    except BaseException:
        if run_id:
            with suppress(RagJuryError), workspace.write() as tx:
                new_runs.unstage(tx, run_id)
        raise
