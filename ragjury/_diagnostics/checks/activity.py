"""Checks on the server and on what its sessions are doing."""

import math
from datetime import UTC, date, datetime

from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.findings import or_passed
from ragjury._diagnostics.session import Unavailable, without_values
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Status, amount

# Shares of max_connections.
_BUSY = 0.8
_FULL = 0.95
_MIN_MISSES = 10_000
_MIN_CALLS = 5
_MAX_STATEMENTS = 10


def version(catalog: Catalog, today: date | None = None) -> list[Check]:
    """Check that the server's major version still gets fixes."""
    server = catalog.server
    # A major version gets fixes until the November five years after its release.
    end = date(server.major + 2012, 11, 15)
    is_supported = (today or datetime.now(UTC).date()) < end
    detail = f"PostgreSQL {server.version} " + (
        f"gets fixes until November {end.year}."
        if is_supported
        else f"has had no fixes since November {end.year}; move to a newer one with pg_upgrade."
    )
    status: Status = "pass" if is_supported else "warn"
    return [Check("version", "server", status, server.major, detail, target="still supported")]


def connections(catalog: Catalog) -> list[Check]:
    """Check how many of the allowed connections are in use."""
    used = catalog.server.connections
    allowed = catalog.server.max_connections
    share = used / allowed
    fix = (
        "-- Better, put a pool in front. This needs a restart:\n"
        f"ALTER SYSTEM SET max_connections = {2 * allowed};"
    )
    return [
        Check(
            "connections",
            "server",
            "fail" if share >= _FULL else "warn" if share >= _BUSY else "pass",
            share,
            f"{used:,} of the {allowed:,} connections allowed are in use.",
            fix if share >= _BUSY else None,
            "share",
            f"under {_BUSY:.0%}",
            limit=_BUSY,
        )
    ]


def cache_hit_rate(catalog: Catalog) -> list[Check]:
    """Check the share of page reads that shared_buffers served."""
    server = catalog.server
    threshold = catalog.thresholds.cache_hit_rate
    rate = server.hits / (server.hits + server.misses) if server.hits else None
    size = sum(table.bytes + table.index_bytes for table in catalog.tables)
    # Every page has to be read once, so a database that has just started is not to blame.
    is_warm = server.misses > max(_MIN_MISSES, 2 * size / server.page_bytes)
    detail = f"{amount(rate, 'share', threshold)} of page reads were served from shared_buffers."
    status: Status = "pass"
    if (rate or 0) < threshold:
        status = "warn" if is_warm else "unavailable"
    if status == "unavailable":
        detail += " The cache is still warming up, so it is too early to tell."
    fix = (
        "-- Room for all the data; give it at most a quarter of the memory. This needs a restart:\n"
        f"ALTER SYSTEM SET shared_buffers = '{max(256, round(size * 1.2 / 2**20))}MB';"
    )
    return [
        Check(
            "cache_hit_rate",
            "database",
            status,
            rate,
            detail,
            fix if status == "warn" else None,
            "share",
            f"at least {threshold * 100:g}%",
            limit=threshold,
        )
    ]


def _needs_statistics(catalog: Catalog, what: str) -> Unavailable:
    role = catalog.server.role
    return Unavailable(
        f"Other roles' {what} are hidden from the role {role}, which needs pg_read_all_stats.",
        f"GRANT pg_read_all_stats TO {role};",
    )


def long_queries(catalog: Catalog) -> list[Check]:
    """Find queries and open transactions that have run for too long."""
    sessions = catalog.session.catalog("sessions")
    limit = catalog.thresholds.long_query_s
    findings = [
        Check(
            "long_queries",
            f"session {session.pid}",
            "warn",
            session.seconds,
            f"Its query or transaction has run for {amount(session.seconds, 's')}."
            if session.state == "active"
            else "A transaction was left open, which keeps its locks and holds back VACUUM.",
            f"SELECT pg_cancel_backend({session.pid});"
            if session.state == "active"
            else f"SELECT pg_terminate_backend({session.pid});",
            "s",
            f"under {limit:g} s",
            [{"statement": without_values(session.query)}],
            limit=limit,
        )
        for session in sessions
        if session.state not in (None, "idle", "disabled") and (session.seconds or 0) > limit
        if not session.blockers
    ]
    if not findings and any(session.is_hidden for session in sessions):
        raise _needs_statistics(catalog, "sessions")
    detail = f"No query or open transaction is older than {limit:g} s."
    return or_passed(findings, "long_queries", detail, "session")


def blocked_queries(catalog: Catalog) -> list[Check]:
    """Find the sessions whose locks keep others waiting."""
    sessions = {session.pid: session for session in catalog.session.catalog("sessions")}
    waiting = [
        session
        for session in sessions.values()
        if session.blockers
        and (session.statement_seconds or math.inf) > catalog.thresholds.blocked_query_s
    ]
    # The cause is whoever waits for nobody: the others are only in the queue.
    behind: dict[int, list[int]] = {}
    for session in waiting:
        chain = [session.pid]
        while chain[-1] in sessions and (ahead := sessions[chain[-1]].blockers):
            if ahead[0] in chain:
                break
            chain.append(ahead[0])
        behind.setdefault(chain[-1], []).append(session.pid)
    findings = [
        Check(
            "blocked_queries",
            f"session {pid}" if pid else "a prepared transaction",
            "fail",
            len(queue),
            f"It holds a lock that keeps {pluralize(len(queue), 'other session')} waiting.",
            f"SELECT pg_terminate_backend({pid});" if pid else "SELECT * FROM pg_prepared_xacts;",
            "session",
            "none",
            [
                {"session": other, "is": "blocking" if other == pid else "waiting"}
                | {"statement": without_values(sessions[other].query or "")}
                for other in [pid, *queue[:5]]
                if other in sessions
            ],
        )
        for pid, queue in behind.items()
    ]
    return or_passed(findings, "blocked_queries", "No query is waiting for a lock.", "session")


def slow_statements(catalog: Catalog) -> list[Check]:
    """Find repeated statements that pg_stat_statements shows to be slow on average."""
    threshold = catalog.thresholds.read_p95_ms
    setup = "CREATE EXTENSION IF NOT EXISTS pg_stat_statements;"
    absent = Unavailable(
        "This needs the extension pg_stat_statements.",
        f"-- shared_preload_libraries must name it; adding it there needs a restart.\n{setup}",
    )
    if not (schema := catalog.extension_schema("pg_stat_statements")):
        raise absent
    try:
        statements = catalog.session.catalog("statements", schema)
    except catalog.session.errors as error:
        raise absent if "shared_preload_libraries" in str(error) else error from None
    findings = [
        Check(
            "slow_statements",
            without_values(statement.query)[:120],
            "warn",
            statement.mean_ms,
            f"It has run {statement.calls:,} times, for {amount(statement.mean_ms, 'ms')} on "
            "average; name it in a checks file to see its plan.",
            unit="ms",
            target=f"mean at most {threshold:g} ms",
            examples=[{"statement": without_values(statement.query)}],
            limit=threshold,
        )
        for statement in statements
        if statement.calls >= _MIN_CALLS
        and statement.mean_ms > threshold
        and not statement.is_hidden
    ]
    if not findings and any(statement.is_hidden for statement in statements):
        raise _needs_statistics(catalog, "statements")
    detail = (
        f"Of {pluralize(len(statements), 'recorded statement')}, no repeated one takes over "
        f"{threshold:g} ms on average."
    )
    return or_passed(findings[:_MAX_STATEMENTS], "slow_statements", detail, "statement")
