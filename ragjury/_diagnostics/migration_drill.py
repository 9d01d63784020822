"""Apply a migration to a scratch copy, and see which of the named queries survive it."""

import re
from collections.abc import Sequence

import sqlparse

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.backup_drill import restored_copy
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.checks_file import Query
from ragjury._diagnostics.programs import ProgramFailed
from ragjury._diagnostics.session import Session, Unavailable, first_line, without_values
from ragjury._records.diagnosis import Check, Status

_MOST_COPIED = 2**30
_TIMEOUT_S = 600
_LEADING_COMMENTS = re.compile(r"\A(\s+|--[^\n]*|/\*.*?\*/)*", re.DOTALL)
# The whole rehearsal is one transaction, in which these have no place.
_LEFT_OUT = re.compile(r"(BEGIN|START\s+TRANSACTION|COMMIT|END|VACUUM)\b", re.IGNORECASE)
_CONCURRENTLY = re.compile(r"\A((?:CREATE|DROP|REINDEX)\s[\w\s]*?)\bCONCURRENTLY\b", re.IGNORECASE)


def drill(catalog: Catalog, server: Address, ddl: str, queries: Sequence[Query]) -> list[Check]:
    has_data = sum(table.bytes for table in catalog.tables) <= _MOST_COPIED
    search_path = catalog.session.read("SELECT current_setting('search_path') AS path")[0].path
    try:
        with (
            restored_copy(catalog, server, *["--schema-only"] * (not has_data)) as address,
            Session(address) as copy,
            # Never committed, so that a change to a role or to another database does not last.
            copy.transaction(_TIMEOUT_S, "READ WRITE"),
        ):
            copy.run("SELECT set_config('search_path', %(path)s, true)", {"path": search_path})
            working = [
                query for query in queries if not _failure(copy, query.statement, keep=False)
            ]
            for statement in _statements(ddl):
                if failure := _failure(copy, statement, keep=True):
                    examples = [{"statement": without_values(statement)}]
                    return [_result(None, f"The migration itself fails: {failure}.", examples)]
            broken = {q.name: f for q in working if (f := _failure(copy, q.statement, keep=False))}
    except ProgramFailed as error:
        raise Unavailable(f"No copy could be made: {error}.") from None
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


def _statements(ddl: str) -> list[str]:
    # A BEGIN that opens a transaction would be taken for one that opens a block.
    ddl = re.sub(r"(?im)^\s*BEGIN(\s+(TRANSACTION|WORK))?\s*;", "", ddl)
    bare = (_LEADING_COMMENTS.sub("", statement) for statement in sqlparse.split(ddl))
    return [_CONCURRENTLY.sub(r"\1", s) for s in bare if s.strip("; \n") and not _LEFT_OUT.match(s)]


def _failure(session: Session, sql: str, *, keep: bool) -> str | None:
    """Through EXECUTE, which refuses to end the transaction whatever the text holds."""
    session.run("SAVEPOINT before")
    try:
        session.run(f"DO {session.literal(f'BEGIN EXECUTE {session.literal(sql)}; END')}")
        if keep:
            # Deferred constraints are checked now, as they would be at a commit.
            session.run("SET CONSTRAINTS ALL IMMEDIATE")
    except session.errors as error:
        session.run("ROLLBACK TO before")
        return first_line(error)
    session.run("RELEASE before" if keep else "ROLLBACK TO before")
    return None
