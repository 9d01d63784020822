"""Storing a run in short transactions, so that others can write meanwhile.

A staged run is hidden. It becomes visible, whole, when the last transaction publishes it.
"""

import secrets
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ragjury._core.short_writes import ShortWrites
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError, ServiceError
from ragjury._features.datasets import ABANDONED_AFTER, WAS_ABANDONED, VersionStage, staging_version
from ragjury._features.runs.drafts import RunDraft
from ragjury._features.runs.golden_version import GoldenChoice, choose_golden, golden_of
from ragjury._readers.joining import Attempt, Attempts
from ragjury._store import datasets, new_runs, repeats
from ragjury._store.database import Transaction
from ragjury._store.schema import now

# The most outputs that one transaction stores.
BATCH_SIZE = 4_000


class StagedRun:
    """A run whose cases and outputs are all stored, and the open transaction to publish it in."""

    def __init__(self, tx: Transaction, run_id: int, golden: GoldenChoice, stage: VersionStage):
        self.tx = tx
        self.run_id = run_id
        # What the run's notes say of its golden set.
        self.notes = golden.notes
        self._golden = golden
        self._stage = stage

    def version_id(self, run_name: str, author: str | None) -> int:
        """The id of its golden set's version. One that is new is published now."""
        if plan := self._golden.plan:
            return self._stage.publish(plan.dataset, f"Came with the run {run_name}.", author)
        assert self._golden.version_id
        return self._golden.version_id


@contextmanager
def staged(workspace: Workspace, draft: RunDraft) -> Iterator[StagedRun]:
    """Store a run's cases, outputs and golden set. On any failure, the run is removed again."""
    choice = choose_golden(workspace, draft)
    golden = golden_of(draft)
    # Whether each case has one output, and was asked just as the golden set has it.
    is_one_each = draft.answered.golden is golden
    outputs = _Outputs(draft.answered, choice.case_ids if is_one_each else None)
    run_id = None
    try:
        with staging_version(workspace) as (writes, stage):
            run_id = _begin(writes.tx)
            outputs.store(writes, run_id)
            while True:
                if choice.plan:
                    case_ids = outputs.case_ids if is_one_each else None
                    stage.add(golden, choice.questions_fingerprint, case_ids)
                _keep_alive(writes.tx, run_id)
                if choice.holds(writes.tx):
                    break
                stage.discard(writes)
                writes.commit()
                choice = choose_golden(workspace, draft)
            yield StagedRun(writes.tx, run_id, choice, stage)
    except BaseException:
        # Otherwise there is nothing to remove, and the id may be another run's by now.
        if run_id and writes.has_committed:
            with suppress(RagJuryError), workspace.write() as tx:
                new_runs.unstage(tx, run_id)
        raise


class _Outputs:
    """Stores a run's outputs, each with its case. `known_ids` are the cases', if all are stored."""

    def __init__(self, rows: Attempts, known_ids: Sequence[int] | None) -> None:
        self.case_ids = array("q")
        self._rows = rows
        self._first_repeats = rows.first_repeats
        self._known_ids = known_ids
        self._last_key: str | None = None

    def store(self, writes: ShortWrites, run_id: int) -> None:
        output_ids = array("q")
        for tx, batch in writes.batches(self._rows, BATCH_SIZE):
            _keep_alive(tx, run_id)
            positions = range(len(output_ids), len(output_ids) + len(batch))
            if self._known_ids:
                case_ids = self._known_ids[positions.start : positions.stop]
            else:
                case_ids = self._store_cases(tx, batch)
            self.case_ids.extend(case_ids)
            rows = [(case_id, *row) for case_id, row in zip(case_ids, batch, strict=True)]
            output_ids.extend(new_runs.add_outputs(tx, run_id, rows))
            firsts = {
                output_ids[position]: output_ids[self._first_repeats[position]]
                for position in positions
                if position in self._first_repeats
            }
            repeats.add(tx, run_id, firsts)

    def _store_cases(self, tx: Transaction, batch: Sequence[Attempt]) -> list[int]:
        """Store each attempt's case, which for a later one under the same id is a copy."""
        are_later, firsts, later = [], [], []
        for golden, output in batch:
            are_later.append(golden["id"] == self._last_key)
            if are_later[-1]:
                later.append((golden, output["repeat"]))
            else:
                firsts.append(golden)
            self._last_key = golden["id"]
        first_ids = iter(datasets.store_cases(tx, firsts))
        later_ids = iter(datasets.store_repeated_cases(tx, later))
        return [next(later_ids if is_later else first_ids) for is_later in are_later]


def _begin(tx: Transaction) -> int:
    """Add a hidden run, and clear away those that killed imports left behind."""
    new_runs.remove_abandoned(tx, now() - ABANDONED_AFTER)
    return new_runs.stage(tx, f"import {secrets.token_hex(8)}", datasets.empty_version(tx))


def _keep_alive(tx: Transaction, run_id: int) -> None:
    if not new_runs.keep_staged(tx, run_id):
        raise ServiceError(WAS_ABANDONED)
