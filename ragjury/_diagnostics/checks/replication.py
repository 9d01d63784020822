"""How far replicas are behind, and slots that keep WAL for nobody."""

import time
from dataclasses import replace
from typing import Any

from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.findings import or_passed, unavailable
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Status, amount

# How long a standby gets to replay what it has only just received.
_CATCH_UP_S = 0.3
_WAL_PAGE_BYTES = 8192
# That of a usual record, with the images of the pages that it changes.
_MAX_RECORD_BYTES = 5 * 8192


def replication_lag(catalog: Catalog) -> list[Check]:
    """Check how far each replica is behind this server, and this server if it is a standby."""
    (own,) = catalog.session.catalog("replication")
    replicas = catalog.session.catalog("replicas")
    checks = [
        _lag(
            catalog,
            f"replica {replica.name or 'without a name'} at {replica.address}",
            _waiting_bytes(replica.known, replica.replayed or replica.known),
            replica.seconds or 0,
        )
        for replica in replicas
        if not replica.is_hidden
    ]
    causes = []
    if own.is_hidden or any(replica.is_hidden for replica in replicas):
        causes.append(("server", catalog.needs_statistics("The positions in replication")))
    if catalog.server.is_standby:
        checks += _standby(catalog, own)
    elif not replicas and own.waits_for_replica:
        detail = "Every commit waits for a synchronous replica, and none is connected."
        checks.append(Check("replication_lag", "server", "fail", None, detail))
    elif not replicas:
        detail = "No replica is connected to this server, so there is no lag to measure."
        checks.append(Check("replication_lag", "server", "pass", None, detail))
    return checks + unavailable("replication_lag", "server", causes)


def _waiting_bytes(known: int, replayed: int) -> int:
    """How much WAL waits to be replayed.

    Between commits a primary sends only whole pages, and half a record cannot be replayed. The
    server's own replay_lag counts the wait for the other half, however idle the primary is.
    """
    waiting = max(known - replayed, 0)
    is_half_a_record = known % _WAL_PAGE_BYTES == 0 and waiting < _MAX_RECORD_BYTES
    return 0 if is_half_a_record else waiting


def _lag(catalog: Catalog, subject: str, behind_bytes: int, seconds: float) -> Check:
    # The last measured time lingers after a replica has caught up.
    seconds = seconds if behind_bytes else 0
    limit_s = catalog.thresholds.replication_lag_s
    limit_mb = catalog.thresholds.replication_lag_mb
    is_behind = seconds > limit_s or behind_bytes > limit_mb * 2**20
    return Check(
        "replication_lag",
        subject,
        "warn" if is_behind else "pass",
        seconds,
        f"It is {amount(seconds, 's', limit_s)} and {amount(behind_bytes, 'bytes')} of WAL behind."
        if behind_bytes
        else "It has caught up.",
        unit="s",
        target=f"at most {limit_s:g} s and {limit_mb:g} MB",
        limit=limit_s,
    )


def _standby(catalog: Catalog, own: Any) -> list[Check]:
    """The lag of the server itself. The age of its last commit is no lag while nothing waits."""
    subject = "this standby"
    known = own.known
    if _waiting_bytes(known, own.replayed):
        time.sleep(_CATCH_UP_S)
        (own,) = catalog.session.catalog("replication")
    seconds = max(own.since_commit_s - own.delay_s, 0)
    check = _lag(catalog, subject, _waiting_bytes(known, own.replayed), seconds)
    if own.is_paused:
        paused = replace(check, status="warn", detail=f"Its replay is paused. {check.detail}")
        note = "Somebody paused it, perhaps to rescue deleted rows. Ask before you resume it."
        return [with_fix(paused, Fix((note,), standalone=("SELECT pg_wal_replay_resume()",)))]
    if own.is_hidden:
        return [] if check.status == "pass" else [check]
    if own.is_streaming:
        return [check]
    if own.reads_archive:
        cause = Unavailable("It replays an archive, and cannot know how far its primary has come.")
        return unavailable("replication_lag", "server", [(subject, cause)])
    detail = (
        "It is not receiving WAL from its primary, and has replayed no commit for "
        f"{amount(own.since_commit_s, 's')}. Its log says why."
    )
    return [replace(check, status="fail", value=None, detail=detail)]


def replication_slots(catalog: Catalog) -> list[Check]:
    """Find slots that nothing reads. Each keeps WAL until the disk is full."""
    slots = catalog.session.catalog("slots")
    findings = [_inactive(catalog, slot) for slot in slots if not slot.is_active]
    detail = "The server has no replication slots."
    if slots:
        detail = (
            f"Every replication slot is in use, of {len(slots):,} in all. They keep "
            f"{amount(slots[0].bytes, 'bytes')} of WAL."
        )
    return or_passed(findings, "replication_slots", detail, "slot")


def _inactive(catalog: Catalog, slot: Any) -> Check:
    literal = catalog.session.literal
    status: Status = "warn"
    detail = f"Nothing reads this {slot.kind} slot"
    if slot.wal_status in ("lost", "unreserved"):
        status = "fail"
        detail += ", and the WAL that it needs is gone, or goes at the next checkpoint."
    elif slot.restart_lsn is None:
        detail += ". It has never been used, and so keeps no WAL yet."
    else:
        detail += f". It keeps {amount(slot.bytes, 'bytes')} of WAL, and more with every write."
    if slot.age:
        detail += f" It holds VACUUM back by {pluralize(slot.age, 'transaction')}."
    check = Check(
        "replication_slots", slot.name, status, slot.bytes, detail, unit="bytes", target="in use"
    )
    note = (
        "Drop it only if its replica or subscriber is gone for good, since that cannot resume "
        "without it. If the slot has been read since the diagnosis, this does nothing."
    )
    position = "IS NULL" if slot.restart_lsn is None else f"= {literal(slot.restart_lsn)}"
    drop = (
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots\n"
        f" WHERE slot_name = {literal(slot.name)} AND NOT active AND restart_lsn {position}"
    )
    return with_fix(check, Fix((note,), standalone=(drop,)))
