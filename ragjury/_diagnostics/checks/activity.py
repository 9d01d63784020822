"""Checks on the server and on what its sessions are doing."""

from datetime import UTC, date, datetime
from typing import Any

from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.findings import or_passed, unavailable
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import Unavailable, without_values
from ragjury._formatting import format_list, pluralize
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
    detail = f"{used:,} of the {allowed:,} connections allowed are in use."
    if share >= _BUSY:
        detail += (
            " Put a pool such as PgBouncer in front, or raise max_connections, which takes a "
            "restart."
        )
    return [
        Check(
            "connections",
            "server",
            "fail" if share >= _FULL else "warn" if share >= _BUSY else "pass",
            share,
            detail,
            unit="share",
            target=f"under {_BUSY:.0%}",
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
    if status == "warn":
        detail += (
            f" All the data would fit in {amount(size * 1.2, 'bytes')}. Raise shared_buffers "
            "towards that, to a quarter of the memory at most; it takes a restart."
        )
    return [
        Check(
            "cache_hit_rate",
            "database",
            status,
            rate,
            detail,
            unit="share",
            target=f"at least {threshold * 100:g}%",
            limit=threshold,
        )
    ]


def long_queries(catalog: Catalog) -> list[Check]:
    """Find queries and open transactions that have run for too long."""
    sessions = catalog.session.catalog("sessions")
    limit = catalog.thresholds.long_query_s
    findings = [
        with_fix(
            Check(
                "long_queries",
                f"session {session.pid}",
                "warn",
                session.seconds,
                f"Its query or transaction has run for {amount(session.seconds, 's')}."
                if session.state == "active"
                else "A transaction was left open, which keeps its locks and holds back VACUUM.",
                unit="s",
                target=f"under {limit:g} s",
                examples=[{"statement": without_values(session.query)}],
                limit=limit,
            ),
            _stop(catalog, session, may_cancel=True),
        )
        for session in sessions
        if session.state not in (None, "idle", "disabled") and (session.seconds or 0) > limit
        if not session.blockers
    ]
    causes = []
    if any(session.is_hidden for session in sessions):
        causes.append(("database", catalog.needs_statistics("Other roles' sessions")))
    elif any(session.state == "disabled" for session in sessions):
        causes.append(("database", Unavailable("Some sessions have track_activities off.")))
    findings += unavailable("long_queries", "database", causes)
    detail = f"No query or open transaction is older than {limit:g} s."
    return or_passed(findings, "long_queries", detail, "session")


def _stop(catalog: Catalog, session: Any, *, may_cancel: bool = False) -> Fix:
    """The fix that ends a session's transaction.

    By the time that it is run, the pid may be another session's, or a pool may have given the
    session to other work. So it names the moment at which the transaction began.
    """
    if session.is_hidden:
        return Fix()
    # A session that is in no transaction can still hold an advisory lock.
    column = "xact_start" if session.xact_start else "backend_start"
    began = getattr(session, column).isoformat(" ")
    if may_cancel and session.is_one_statement:
        call = "pg_cancel_backend(pid)"
        note = "This cancels the query."
    else:
        wait_ms = ", 5000" if catalog.server.major >= 14 else ""
        call = f"pg_terminate_backend(pid{wait_ms})"
        note = "This ends the session, and rolls back its transaction."
    statement = (
        f"SELECT {call} FROM pg_stat_activity\n WHERE pid = {session.pid} AND {column} = '{began}'"
    )
    return Fix((f"{note} If that is over already, it does nothing.",), standalone=(statement,))


def blocked_queries(catalog: Catalog) -> list[Check]:
    """Find the sessions whose locks keep others waiting."""
    sessions = {session.pid: session for session in catalog.session.catalog("sessions")}
    waiting = [session for session in sessions.values() if session.blockers]
    limit = catalog.thresholds.blocked_query_s
    # The cause is whoever waits for nobody: the others are only in the queue.
    behind: dict[int, list[int]] = {}
    for session in waiting:
        if (session.waiting_seconds or 0) <= limit:
            continue
        chain = [session.pid]
        while chain[-1] in sessions and (ahead := sessions[chain[-1]].blockers):
            if ahead[0] in chain:
                break
            chain.append(ahead[0])
        behind.setdefault(chain[-1], []).append(session.pid)
    findings = [_blocker(catalog, sessions, pid, queue) for pid, queue in behind.items()]
    untimed = [session for session in waiting if session.waiting_seconds is None]
    blockers = [sessions[pid] for pid in behind if pid in sessions]
    if any(session.is_hidden for session in untimed + blockers):
        cause = catalog.needs_statistics("Other roles' sessions")
        findings += unavailable("blocked_queries", "database", [("database", cause)])
    detail = (
        f"No query has waited over {limit:g} s for a lock."
        if waiting
        else "No query is waiting for a lock."
    )
    return or_passed(findings, "blocked_queries", detail, "session")


def _blocker(catalog: Catalog, sessions: dict[int, Any], pid: int, queue: list[int]) -> Check:
    """The finding on one session that keeps others waiting. A prepared transaction's pid is 0."""
    examples = [
        {"session": other, "is": "blocking" if other == pid else "waiting"}
        | {"statement": without_values(sessions[other].query or "")}
        for other in [pid, *queue[:5]]
        if other in sessions
    ]
    if pid in sessions:
        fix = _stop(catalog, sessions[pid])
    elif pid:
        fix = Fix(("It is a process of the server's own, or a session on another database.",))
    else:
        names = [
            holder.name
            for holder in catalog.session.catalog("horizon")
            if holder.kind == "prepared" and holder.is_here
        ]
        advice = (
            f"This database has prepared {format_list(names)}. Only the application that did so "
            "knows whether COMMIT PREPARED or ROLLBACK PREPARED is right."
        )
        fix = Fix((advice,))
    check = Check(
        "blocked_queries",
        f"session {pid}" if pid else "a prepared transaction",
        "fail",
        len(queue),
        f"It holds a lock that keeps {pluralize(len(queue), 'other session')} waiting.",
        unit="session",
        target="none",
        examples=examples,
    )
    return with_fix(check, fix)


def _recorded_statements(catalog: Catalog) -> list[Any]:
    tracking = catalog.server.statement_tracking
    if tracking is None:
        raise Unavailable(
            "This needs the extension pg_stat_statements, which the server has not loaded. Add it "
            "to shared_preload_libraries, which takes a restart."
        )
    if tracking == "none":
        raise Unavailable("No statement is recorded, since pg_stat_statements.track is none.")
    if not (schema := catalog.extension_schema("pg_stat_statements")):
        raise Unavailable(
            "This needs the extension pg_stat_statements.",
            "CREATE EXTENSION IF NOT EXISTS pg_stat_statements;",
        )
    return catalog.session.catalog("statements", schema)


def slow_statements(catalog: Catalog) -> list[Check]:
    """Find repeated statements that pg_stat_statements shows to be slow on average."""
    threshold = catalog.thresholds.read_p95_ms
    hidden = catalog.needs_statistics("Other roles' statements")
    try:
        statements = _recorded_statements(catalog)
    except catalog.session.errors as error:
        cause = catalog.session.explain(error)
        if cause.fix and not catalog.server.reads_statistics:
            raise Unavailable(f"{cause} {hidden}", f"{cause.fix}\n{hidden.fix}") from None
        raise cause from None
    findings = [
        Check(
            "slow_statements",
            without_values(statement.query)[:120],
            "warn",
            statement.mean_ms,
            f"It has run {statement.calls:,} times, for {amount(statement.mean_ms, 'ms')} on "
            "average; add it to the queries to time, to see its plan.",
            unit="ms",
            target=f"mean at most {threshold:g} ms",
            examples=[{"statement": without_values(statement.query)}],
            limit=threshold,
        )
        for statement in statements
        if statement.calls >= _MIN_CALLS
        and statement.mean_ms > threshold
        and not statement.is_hidden
    ][:_MAX_STATEMENTS]
    if not (statements or catalog.server.reads_statistics):
        raise hidden
    if not statements:
        raise Unavailable("pg_stat_statements has recorded no statement of the application yet.")
    if any(statement.is_hidden for statement in statements):
        findings += unavailable("slow_statements", "database", [("database", hidden)])
    detail = (
        f"Of {pluralize(len(statements), 'recorded statement')}, no repeated one takes over "
        f"{threshold:g} ms on average."
    )
    return or_passed(findings, "slow_statements", detail, "statement")
