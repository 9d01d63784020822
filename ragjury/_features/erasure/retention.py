"""A stream's retention period, and applying it without being asked."""

from dataclasses import replace

from ragjury._core.workspace import Workspace
from ragjury._features.erasure.erasing import erase
from ragjury._features.erasure.search import find_expired
from ragjury._features.erasure.sweep import sweep
from ragjury._features.monitoring import stream_named
from ragjury._records.stream import LoggedErasure, StreamInfo
from ragjury._store import streams
from ragjury._store.database import LockName, advisory_lock
from ragjury._store.erasure import log
from ragjury._store.schema import now

_MAX_LISTED = 10


def set_retention(workspace: Workspace, name: str, days: int | None) -> None:
    """Store a period that `find_expired` has accepted, or with `None` keep records for ever.

    The caller erases what has expired. If it does not get to that, the next hour's pass does.
    """
    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        stream = stream_named(tx, name)
        streams.save_settings(tx, stream, replace(stream.settings, retention_days=days))
        streams.save_retention_applied(tx, stream, None if days is None else now())


def apply_retention(workspace: Workspace) -> int:
    """Erase what has expired in the streams that are due, and sweep after abandoned erasures.

    Returns the number of records that were erased.
    """
    with workspace.read("manage") as tx:
        due = [stream for stream in streams.list_streams(tx) if stream.is_retention_due(now())]
        is_abandoned = log.has_abandoned(tx)
    if is_abandoned:
        sweep(workspace)
    erased = 0
    for stream in due:
        if days := _claim(workspace, stream):
            found = find_expired(workspace, stream.name, days)
            erased += erase(workspace, found).records if found.count else 0
    return erased


def _claim(workspace: Workspace, stream: StreamInfo) -> int | None:
    """Take this hour's pass, unless another process has. Returns the period as it is now."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        current = streams.named(tx, stream.name)
        if current is None or not current.is_retention_due(now()):
            return None
        streams.save_retention_applied(tx, current, now())
    return current.settings.retention_days


def recent_erasures(workspace: Workspace, stream: StreamInfo) -> list[LoggedErasure]:
    """The latest erasures that went through a stream, newest first."""
    with workspace.read("manage") as tx:
        return log.recent(tx, stream.name, _MAX_LISTED)
