"""Storing a version in short transactions. It is hidden until the last one publishes it."""

import secrets
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from ragjury._core.short_writes import ShortWrites
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError, ServiceError
from ragjury._records.case import GoldenRow
from ragjury._store import datasets
from ragjury._store.schema import now

# An import that has added nothing for this long is taken to have been killed.
ABANDONED_AFTER = timedelta(minutes=10)
WAS_ABANDONED = "The import stood still for so long that it was removed; try again."
_MAX_MEMBERS_PER_BATCH = 20_000


class VersionStage:
    """The version that an import is storing.

    What a version becomes is planned before the lock is taken, which can take long. So compare
    `datasets.state` in the last transaction, and plan and stage it again if that has changed.
    """

    def __init__(self, writes: ShortWrites) -> None:
        self._writes = writes
        self._token = f"staged {secrets.token_hex(8)}"
        self._version_id: int | None = None
        self._fingerprints = "", ""

    def add(
        self,
        golden: Sequence[GoldenRow],
        questions_fingerprint: str,
        case_ids: Sequence[int] | None = None,
    ) -> None:
        """Store the cases as a hidden version. `case_ids` are theirs, if they are stored."""
        writes = self._writes
        datasets.discard_abandoned(writes.tx, now() - ABANDONED_AFTER)
        _sweep(writes)
        self._version_id = datasets.stage_version(writes.tx, self._token)
        members = array("q")
        for tx, positions in writes.batches(range(len(golden)), _MAX_MEMBERS_PER_BATCH):
            self._keep_alive()
            part = slice(positions[0], positions[-1] + 1)
            ids = case_ids[part] if case_ids else datasets.store_cases(tx, golden[part])
            datasets.add_members(tx, self._version_id, ids, len(members))
            members.extend(ids)
        self._fingerprints = datasets.cases_fingerprint(members), questions_fingerprint

    def publish(self, dataset: str, note: str, author: str | None) -> int:
        """Make it the dataset's next version, in the open transaction, and return its id."""
        assert self._version_id
        self._keep_alive()
        tx = self._writes.tx
        datasets.publish_version(tx, self._version_id, dataset, self._fingerprints, note, author)
        return self._version_id

    def discard(self, writes: ShortWrites) -> None:
        """Remove whatever is staged."""
        if self._version_id:
            datasets.discard_staged(writes.tx, self._token)
            _sweep(writes)
            self._version_id = None

    def _keep_alive(self) -> None:
        if not datasets.keep_staged(self._writes.tx, self._token):
            raise ServiceError(WAS_ABANDONED)


@contextmanager
def staging_version(workspace: Workspace) -> Iterator[tuple[ShortWrites, VersionStage]]:
    """Begin an import that may add a version. On any failure, that is removed again."""
    writes = ShortWrites(workspace)
    stage = VersionStage(writes)
    try:
        with writes:
            yield writes, stage
    except BaseException:
        if writes.has_committed:
            with suppress(RagJuryError), ShortWrites(workspace) as cleaning:
                stage.discard(cleaning)
        raise


def _sweep(writes: ShortWrites) -> None:
    while datasets.delete_some_discarded(writes.tx):
        writes.commit()
