"""Apply a migration to a scratch copy, and see which of the named queries survive it."""

import re
from collections.abc import Sequence

import sqlparse

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.checks_file import Query
from ragjury._diagnostics.drills.dumps import fresh_copy
from ragjury._diagnostics.programs import ProgramFailed
from ragjury._diagnostics.session import Session, Unavailable, first_line, without_values
from ragjury._records.diagnosis import Check, Status

_MAX_COPIED_BYTES = 2**30
_TIMEOUT_S = 600
_LEADING_COMMENTS = re.compile(r"\A(\s+|--[^\n]*|/\*.*?\*/)*+", re.DOTALL)
# The whole rehearsal is one transaction, in which these have no place.
_OPENS = re.compile(r"(BEGIN|START\s+TRANSACTION)\b", re.IGNORECASE)
_ENDS = re.compile(r"(COMMIT|END|VACUUM)\b", re.IGNORECASE)
_CONCURRENTLY = re.compile(r"\A((?:CREATE|DROP|REINDEX)\s[\w\s]*?)\bCONCURRENTLY\b", re.IGNORECASE)
# What a commit would check.
_CHECK_DEFERRED = "SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED"
# Errors that only the rehearsal's one transaction, or its EXECUTE, may have caused.
_OUR_LIMITS = ("55P04", "25001", "0A000", "2D000")


def drill(catalog: Catalog, server: Address, ddl: str, queries: Sequence[Query]) -> list[Check]:
    """Check that the migration applies to a copy, and that the named queries survive it."""
    has_data = sum(table.bytes for table in catalog.tables) <= _MAX_COPIED_BYTES
    search_path = catalog.session.read("SELECT current_setting('search_path') AS path")[0].path
    with fresh_copy(catalog, server) as copy:
        try:
            copy.restore(copy.dump() if has_data else copy.dump("--schema-only"))
        except ProgramFailed as error:
            raise Unavailable(f"No copy could be made: {error}.") from None
        # Never committed, so that a change to a role or to another database does not last.
        with Session(copy.address) as session, session.transaction(_TIMEOUT_S, "READ WRITE"):
            as_the_application = (
                f"SELECT set_config('search_path', {session.literal(search_path)}, true)"
            )
            session.run(as_the_application)
            working = [query for query in queries if not _failure(session, query.statement)]
            if failed := _migrate(session, ddl):
                return [failed]
            session.run(as_the_application)  # pg_dump's scripts, for one, empty it
            broken = {q.name: cause for q in working if (cause := _failure(session, q.statement))}
    if not working:
        raise Unavailable("The migration applies, but no named query worked before it.")
    detail = f"{len(working) - len(broken)} of {len(working)} named queries still work after it"
    if len(working) < len(queries):
        detail += f" ({len(queries) - len(working)} more failed before it)"
    detail += "." if has_data else ", on a copy without rows, since the database is large."
    examples = [{"query": name, "error": failure} for name, failure in broken.items()]
    return [_result(1 - len(broken) / len(working), detail, examples)]


def _result(share: float | None, detail: str, examples: list[dict[str, str]]) -> Check:
    status: Status = "pass" if share == 1 else "fail"
    return Check(
        "migration", "named queries", status, share, detail, None, "share", "100%", examples
    )


def _migrate(session: Session, ddl: str) -> Check | None:
    """Run the migration statement by statement. Returns its failure, if it fails."""
    # sqlparse would take a BEGIN that opens a transaction for one that opens a block.
    ddl = re.sub(r"(?i)\bBEGIN(\s+(TRANSACTION|WORK))?\s*;", "START TRANSACTION;", ddl)
    in_transaction = False
    for text in [*sqlparse.split(ddl), "COMMIT"]:
        written = _LEADING_COMMENTS.sub("", text)
        statement = _CONCURRENTLY.sub(r"\1", written)
        examples = [{"statement": without_values(written)}]
        if written.startswith("\\"):
            raise Unavailable("It holds a command of psql's, and only SQL can be rehearsed.")
        if in_transaction and (statement != written or written.upper().startswith("VACUUM")):
            detail = "The migration itself fails: this cannot run between BEGIN and COMMIT."
            return _result(None, detail, examples)
        try:
            if _OPENS.match(statement) or _ENDS.match(statement):
                in_transaction = bool(_OPENS.match(statement))
            elif statement.strip("; \n"):
                _execute(session, statement)
            if not in_transaction:
                session.run(_CHECK_DEFERRED)
        except session.errors as error:
            if getattr(error, "pgcode", None) in _OUR_LIMITS:
                cause = f"It cannot be rehearsed inside one transaction: {first_line(error)}."
                raise Unavailable(cause) from None
            return _result(None, f"The migration itself fails: {first_line(error)}.", examples)
    return None


def _execute(session: Session, sql: str) -> None:
    """Run SQL through EXECUTE, which refuses to end the transaction whatever the text holds."""
    session.run(f"DO {session.literal(f'BEGIN EXECUTE {session.literal(sql)}; END')}")


def _failure(session: Session, query: str) -> str | None:
    """Run a query and undo it. Returns the server's error, if there is one."""
    session.run("SAVEPOINT before")
    try:
        _execute(session, query)
    except session.errors as error:
        return first_line(error)
    finally:
        session.run("ROLLBACK TO before")
    return None
