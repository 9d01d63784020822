"""Erasing records, a batch to a transaction, so that each is erased whole or not at all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.erasure.reach import RECORDS_PER_BATCH, Reach, quoted_as, reach_of
from ragjury._features.erasure.search import Found
from ragjury._features.erasure.sweep import Remains, sweep
from ragjury._features.erasure.teaching import (
    erase_from_blends,
    erase_from_judges,
    erase_from_themes,
)
from ragjury._features.erasure.topics import erase_from_topics
from ragjury._features.runs import Removal, delete_run
from ragjury._records.job import ProgressCallback
from ragjury._records.run import RunInfo
from ragjury._store import judge_cache, runs
from ragjury._store.bulk import batches
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import golden, judging, log, records, results, reviews
from ragjury._store.review import queues
from ragjury._store.schema import now

# A batch is halved while it reaches more, as it may if many runs stand on its golden cases.
_MAX_OUTPUTS_PER_BATCH = 2 * RECORDS_PER_BATCH


@dataclass(frozen=True)
class Erased:
    """How many records an erasure erased, and what the database's files may still hold of them."""

    records: int
    remains: Remains


def erase(
    workspace: Workspace,
    found: Found,
    *,
    compact: bool = False,
    progress: ProgressCallback | None = None,
) -> Erased:
    """Erase records, and finish any erasure that was interrupted.

    With `compact`, a SQLite file is written anew however large it is.
    """
    workspace.require("manage")
    erased = _erase_in_batches(workspace, found, progress) if found.count else 0
    return Erased(erased, sweep(workspace, compact=compact))


def delete_without_remains(workspace: Workspace, run: RunInfo) -> Removal:
    """Delete a run or a stream. A stream's questions, passages and cached replies go with it."""
    removal = delete_run(workspace, run)
    if run.is_stream:
        sweep(workspace)
    return removal


def _erase_in_batches(workspace: Workspace, found: Found, progress: ProgressCallback | None) -> int:
    author = None if found.cause == "retention" else workspace.actor.name
    with workspace.write() as tx:
        erasure_id = log.begin(tx, found.cause, found.stream, author, found.count)
    # This needs the records' text, so it comes first.
    erase_from_topics(workspace, found)

    erased = done = 0
    for run_id, keys in found.unarrived.items():
        for batch in batches(keys, RECORDS_PER_BATCH):
            with workspace.write() as tx:
                advisory_lock(tx, LockName.IMPORTS)
                erased += _erase_unarrived(tx, erasure_id, run_id, batch)
    size = RECORDS_PER_BATCH
    while done < len(found.output_ids):
        with workspace.write() as tx:
            advisory_lock(tx, LockName.IMPORTS)
            stored = records.load(tx, found.output_ids[done : done + size])
            reach = reach_of(tx, stored)
            if len(reach.output_ids) > _MAX_OUTPUTS_PER_BATCH and size > 1:
                size //= 2
                continue
            if stored:
                _erase_batch(tx, erasure_id, reach)
        erased += len(stored)
        done += size
        if len(reach.output_ids) <= RECORDS_PER_BATCH:
            size = min(2 * size, RECORDS_PER_BATCH)
        if progress:
            progress(min(done, len(found.output_ids)), len(found.output_ids))
    return erased


def _erase_unarrived(tx: Transaction, erasure_id: int, run_id: int, keys: Sequence[str]) -> int:
    if runs.with_id(tx, run_id) is None:
        return 0
    # Some may have arrived since they were found.
    if arrived := records.load(tx, records.with_keys(tx, run_id, keys)):
        _erase_batch(tx, erasure_id, reach_of(tx, arrived))
    records.erase(tx, run_id, keys)
    log.advance(tx, erasure_id, len(keys) - len(arrived), log.Leftovers(now()))
    return len(keys)


def _erase_batch(tx: Transaction, erasure_id: int, reach: Reach) -> None:
    # Whoever stores a score, a label, a verdict or a reply holds one of these locks. So theirs is
    # either there to be erased now, or they find afterwards that its record is erased.
    advisory_lock(tx, LockName.BLENDS)
    for run_id in sorted(reach.outputs):
        results.lock_run(tx, run_id)
    queues.lock_all(tx)
    advisory_lock(tx, LockName.JUDGES)
    advisory_lock(tx, LockName.REPLIES)

    datasets = _erase_cases(tx, reach)
    for run_id, cases in reach.outputs.items():
        results.erase_outputs(tx, run_id, cases)
    for run_id, keys in reach.keys_by_stream.items():
        records.erase(tx, run_id, keys)
    judge_cache.forget(tx, judging.replies_about(tx, reach.subjects))
    judging.erase_reasonings(tx, reach.output_ids)

    # Items may have been added before the queues were locked.
    item_ids = reviews.items_showing(tx, reach.output_ids, reach.cases)
    labels, remarks = reviews.labels_of(tx, item_ids)
    reviews.erase(tx, item_ids)
    erase_from_judges(tx, item_ids, remarks)
    erase_from_themes(tx, remarks)
    if labels:
        erase_from_blends(tx, {case.id for run in reach.outputs.values() for case in run.values()})

    quoted = quoted_as(labels=labels, comments=len(remarks), golden_cases=len(datasets))
    leftovers = log.Leftovers(reach.since, frozenset(reach.outputs), datasets, quoted)
    log.advance(tx, erasure_id, len(reach.records), leftovers)


def _erase_cases(tx: Transaction, reach: Reach) -> frozenset[str]:
    """Erase the stored cases, and return the names of the datasets that had any of them."""
    golden.erase(tx, {case_id: case["id"] for case_id, case in reach.cases.items()})
    sharing = [record for record in reach.records if record.case_id not in reach.cases]
    golden.detach(tx, {record.output_id: record.key for record in sharing})
    keys_by_dataset = defaultdict(set)
    for case_id, names in reach.datasets.items():
        for name in names:
            keys_by_dataset[name].add(reach.cases[case_id]["id"])
    for name, keys in keys_by_dataset.items():
        golden.erase_changes(tx, name, keys)
    golden.forget_pending(tx, {key for keys in keys_by_dataset.values() for key in keys})
    return frozenset(keys_by_dataset)
