"""The end of an erasure: clearing what belongs to no single record.

The log says what is left to sweep, so that whoever comes next finishes it after a kill.
"""

import operator
from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import reduce

from ragjury._core.workspace import Workspace
from ragjury._records.case import is_erased_id
from ragjury._store import datasets, judge_cache, scores
from ragjury._store.bulk import batches
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import file, golden, judging, log, marks, results, unused
from ragjury._store.upkeep import sweeping

# Writers wait while a file is written anew, which up to this size takes a fraction of a second.
_MAX_BYTES_REWRITTEN_UNASKED = 32_000_000
_NOTES_PER_DELETION = 5_000
_TEXTS_PER_DELETION = 1_000
# One reply may be a hundred embeddings.
_REPLIES_PER_DELETION = 50


class Remains(StrEnum):
    """What the database's own files may still hold of erased text. The values are in `--json`."""

    NONE = "none"
    # SQLite has overwritten the rows, but may have left copies of some when it moved them earlier.
    FRAGMENTS = "fragments"
    # A long read keeps SQLite from emptying its write-ahead log.
    WRITE_AHEAD_LOG = "write_ahead_log"
    # PostgreSQL keeps them until it vacuums and reuses their space.
    DEAD_ROWS = "dead_rows"


def is_rewritten_unasked(workspace: Workspace) -> bool:
    """Whether the store is a SQLite file so small that every erasure writes it anew."""
    return workspace.db.is_sqlite and file.size_of(workspace.db) <= _MAX_BYTES_REWRITTEN_UNASKED


def erasure_revision(workspace: Workspace) -> int:
    """A number that rises with each erasure, for whoever keeps texts in memory."""
    with workspace.db.read() as tx:
        return marks.revision(tx)


def sweep(workspace: Workspace, *, compact: bool = False) -> Remains:
    """Sweep after every erasure that has leftovers, and clear the database's files."""
    with workspace.write() as tx:
        unswept = log.unswept(tx)
        for erasure in unswept:
            log.touch(tx, erasure)
    if unswept:
        leftovers = reduce(operator.or_, (erasure.leftovers for erasure in unswept))
        _delete_unused_notes(workspace, leftovers.run_ids)
        with workspace.read() as tx:
            untraced = judging.untraced_replies(tx, leftovers.since, leftovers.quoted)
        _delete_replies(workspace, untraced)
        with workspace.write() as tx:
            judging.erase_errors(tx, leftovers)
        for name in sorted(leftovers.datasets):
            _publish_without_erased(workspace, name)
    _delete_what_deleted_runs_left(workspace)

    remains = _clear_files(workspace, compact=compact)
    if remains is not Remains.WRITE_AHEAD_LOG:
        with workspace.write() as tx:
            for erasure in unswept:
                log.mark_swept(tx, erasure)
    return remains


def _delete_unused_notes(workspace: Workspace, run_ids: Collection[int]) -> None:
    with workspace.read() as tx:
        metric_ids = [each for run_id in run_ids for each in scores.planned_ids(tx, run_id)]
    for metric_id in metric_ids:
        with workspace.read() as tx:
            output_ids = results.unused_notes(tx, metric_id)
        for batch in batches(output_ids, _NOTES_PER_DELETION):
            with workspace.write() as tx:
                results.delete_notes(tx, metric_id, batch)


def _delete_what_deleted_runs_left(workspace: Workspace) -> None:
    """Delete the cases and passages that nothing has, since no search would ever find them."""
    sweeping.sweep(workspace.db)
    with workspace.read() as tx:
        case_ids, passage_ids = unused.case_ids(tx), unused.passage_ids(tx)
        reply_keys = _replies_only_about(tx, set(case_ids)) if case_ids else set()
    # The replies go first, since only their cases lead to them.
    _delete_replies(workspace, reply_keys)
    for ids, delete in ((case_ids, unused.delete_cases), (passage_ids, unused.delete_passages)):
        for batch in batches(ids, _TEXTS_PER_DELETION):
            with workspace.write() as tx:
                advisory_lock(tx, LockName.IMPORTS)
                delete(tx, batch)


def _replies_only_about(tx: Transaction, case_ids: set[int]) -> set[str]:
    """The keys of the replies about these stored cases, but not those that another shares."""

    def subjects(*, of_these: bool) -> Iterator[str]:
        for case_id, key, question in unused.questions(tx):
            if (case_id in case_ids) == of_these:
                yield from judge_cache.subjects_of(key, question)

    if filed := judging.with_replies(tx, subjects(of_these=True)):
        filed.difference_update(subjects(of_these=False))
    return judging.replies_about(tx, filed)


def _delete_replies(workspace: Workspace, keys: Collection[str]) -> None:
    for batch in batches(keys, _REPLIES_PER_DELETION):
        with workspace.write() as tx:
            judge_cache.forget(tx, batch)


def _publish_without_erased(workspace: Workspace, name: str) -> None:
    """Give a dataset a version that lacks its erased cases, so that no later run misses them."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        versions = [version for version in datasets.list_versions(tx) if version.dataset == name]
        if not versions:
            return
        newest = versions[-1]
        case_ids = golden.intact_members(tx, newest.id)
        if 0 < len(case_ids) < newest.cases:
            cases = [
                each for each in datasets.members(tx, newest.id) if not is_erased_id(each["id"])
            ]
            note = "Without the cases that were erased."
            datasets.add_version(
                tx, name, cases, case_ids, note, None, is_study_split=newest.is_study_split
            )


def _clear_files(workspace: Workspace, *, compact: bool) -> Remains:
    database = workspace.db
    if not database.is_sqlite:
        return Remains.DEAD_ROWS
    is_rewritten = compact or is_rewritten_unasked(workspace)
    if is_rewritten:
        file.rewrite(database)
    if not file.empty_log(database):
        return Remains.WRITE_AHEAD_LOG
    return Remains.NONE if is_rewritten else Remains.FRAGMENTS
