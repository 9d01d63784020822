"""A connection on which a check can neither write nor wait for long."""

import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Self

import psycopg2
import psycopg2.errors
from psycopg2.extras import NamedTupleCursor

from ragjury._diagnostics.address import Address
from ragjury._errors import ServiceError
from ragjury._paths import bundled
from ragjury._records.diagnosis import Check

CATALOG_TIMEOUT_S = 5
_LOCK_TIMEOUT_MS = 500
# Keeps our own statements out of the slow ones.
_MARK = "\n/* ragjury */"
_DENIED = re.compile(r"permission denied for (materialized view|foreign table|\w+) (.+)", re.DOTALL)
# Comments and quoted names come first, since an apostrophe in one opens no string.
_QUOTED = re.compile(
    r"""(?P<name>"[^"]*")|(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"|\b[eE]'(?:[^'\\]|\\.|'')*'?|(?:'[^']*'?)+|(?P<tag>\$\w*\$).*?(?:(?P=tag)|\Z)",
    re.DOTALL,
)


class Unavailable(Exception):
    """A check cannot be made. `fix` is the SQL that would let it."""

    def __init__(self, detail: str, fix: str | None = None) -> None:
        super().__init__(detail)
        self.fix = fix


class Session:
    """A connection to the database that is being diagnosed."""

    # What keeps one check from running, and leaves the others free to.
    errors = (Unavailable, psycopg2.Error)

    def __init__(self, address: Address, application: str = "ragjury") -> None:
        self.address = address
        fixed = {"application_name": application, "client_encoding": "utf8"}
        settings: dict[str, Any] = {"connect_timeout": "10", **address.parameters, **fixed}
        try:
            self._connection = psycopg2.connect(**settings)
        except psycopg2.Error as error:
            cause = first_line(error).rpartition("failed: ")[2].removeprefix("FATAL:  ")
            raise ServiceError(f"Cannot connect to {address}: {cause}.") from None
        self._connection.autocommit = True
        self._thread = ThreadPoolExecutor(1)
        # Sets table names in messages right, once the catalog has been read.
        self.qualify: Callable[[str], str] = identifier
        self._role = identifier(self._connection.info.user)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._thread.shutdown()
        self._connection.close()

    def ping(self) -> str:
        """Have the server itself answer, as a pool's login does not, and return its version."""
        try:
            with self._connection.cursor() as cursor:
                cursor.execute("SHOW server_version" + _MARK)
                return str(cursor.fetchall()[0][0]).split()[0]
        except psycopg2.Error as error:
            raise ServiceError(f"Cannot connect to {self.address}: {first_line(error)}.") from None

    def run(self, sql: str, values: Mapping[str, Any] | None = None) -> list[Any]:
        return self._execute(sql, values)[0]

    def run_watched(self, sql: str, while_waiting: Callable[[], None]) -> None:
        """Run SQL, and call `while_waiting` every second. What that raises cancels the SQL."""
        self._execute(sql, None, fetch=False, while_waiting=while_waiting)

    def written(self, sql: str) -> int:
        """How many rows the statement wrote."""
        return self._execute(sql, None)[1]

    def _execute(
        self,
        sql: str,
        values: Mapping[str, Any] | None,
        *,
        fetch: bool = True,
        while_waiting: Callable[[], None] | None = None,
    ) -> tuple[list[Any], int]:
        try:
            with self._connection.cursor(cursor_factory=NamedTupleCursor) as cursor:
                # In another thread, or libpq would keep Ctrl+C waiting for the statement's end.
                running = self._thread.submit(cursor.execute, sql + _MARK, values)
                try:
                    while while_waiting and not wait([running], 1).done:
                        while_waiting()
                    running.result()
                finally:
                    if not running.done():
                        self._connection.cancel()
                        wait([running])
                has_rows = fetch and cursor.description is not None
                return cursor.fetchall() if has_rows else [], cursor.rowcount
        except psycopg2.Error as error:
            if self._connection.closed:
                raise ServiceError(f"{self.address} went away: {first_line(error)}.") from None
            raise

    def discard(self, sql: str) -> None:
        """Run a query and receive its rows, without turning them into Python values."""
        self._execute(sql, None, fetch=False)

    def literal(self, value: object) -> str:
        with self._connection.cursor() as cursor:
            return str(cursor.mogrify("%s", [value]).decode())

    @contextmanager
    def transaction(
        self, timeout_s: float, mode: str = "READ ONLY", **settings: object
    ) -> Iterator[None]:
        """A transaction with time-outs, which is always rolled back.

        Its limits are SET LOCAL, since only those hold behind PgBouncer.
        """
        limits = {"statement_timeout": round(timeout_s * 1000), "lock_timeout": _LOCK_TIMEOUT_MS}
        steps = (f"SET LOCAL {name} = {value}" for name, value in (limits | settings).items())
        try:
            self.run("; ".join([f"BEGIN {mode}", *steps]))
            yield
        finally:
            with suppress(psycopg2.Error, ServiceError):
                self.run("ROLLBACK")

    def read(self, sql: str, timeout_s: float = CATALOG_TIMEOUT_S) -> list[Any]:
        """Read the user's data. Row security raises an error here, instead of hiding rows."""
        with self.transaction(timeout_s, row_security="off", jit="off"):
            return self.run(sql)

    def catalog(self, name: str, schema: str = "", **values: Any) -> list[Any]:
        """Run a query of `db/checks`, where no user's function can stand in for a built-in one."""
        with self.transaction(CATALOG_TIMEOUT_S, search_path="pg_catalog", jit="off"):
            return self.run(_query(name).replace("{schema}", schema), values or None)

    def require_one_statement(self, sql: str) -> None:
        """Refuse SQL with a second statement, which could commit and then write.

        The server itself is asked to count the statements.
        """
        if ";" in sql:
            opening = f"OPEN plan FOR EXECUTE {self.literal(f'EXPLAIN {sql}')}"
            try:
                self.run(f"DO {self.literal(f'DECLARE plan refcursor; BEGIN {opening}; END')}")
            except psycopg2.errors.InvalidCursorDefinition:
                raise Unavailable("It holds more than one statement, so it was not run.") from None

    def attempt(self, name: str, subject: str, check: Callable[[], list[Check]]) -> list[Check]:
        """Run a check. One that cannot run says why, and the others go on."""
        try:
            return check()
        except self.errors as error:
            return [self.unavailable(name, subject, error)]

    def unavailable(self, name: str, subject: str, error: Exception) -> Check:
        cause = self.explain(error)
        return Check(name, subject, "unavailable", None, str(cause), cause.fix)

    def explain(self, error: Exception) -> Unavailable:
        """Why a check could not run, from the server's error."""
        if isinstance(error, Unavailable):
            return error
        if isinstance(error, psycopg2.errors.LockNotAvailable):
            return Unavailable("Another session holds a lock on it, and the check does not wait.")
        if isinstance(error, psycopg2.errors.QueryCanceled):
            return Unavailable("It took too long, and was stopped.")
        if isinstance(error, psycopg2.errors.InsufficientPrivilege):
            return self.grant(first_line(error))
        return Unavailable(f"The server said: {first_line(error)}.")

    def grant(self, message: str) -> Unavailable:
        """The grant that the role lacks, from the server's message."""
        if "create extension" in message:
            advice = "restore as a superuser, if need be on another server (scratch_url)"
            return Unavailable(f"The role lacks a grant ({message}): {advice}.")
        if "row-level security" in message:
            fix = f"ALTER ROLE {self._role} BYPASSRLS;"
        elif "create database" in message:
            fix = f"ALTER ROLE {self._role} CREATEDB;"
        elif denied := _DENIED.search(message):
            kind, name = denied.groups()
            right = {
                "schema": f"USAGE ON SCHEMA {identifier(name)}",
                "database": f"CREATE ON DATABASE {identifier(name)}",
                "function": f"EXECUTE ON FUNCTION {identifier(name)}",
            }.get(kind, f"SELECT ON {self.qualify(name)}")
            fix = f"GRANT {right} TO {self._role};"
        else:
            return Unavailable(f"The role lacks a grant ({message}).")
        return Unavailable(f"The role lacks a grant ({message}): it needs {fix[:-1]}.", fix)


@cache
def _query(name: str) -> str:
    return bundled("db", "checks", f"{name}.sql").read_text(encoding="utf-8")


def identifier(name: str) -> str:
    """A name, quoted for SQL."""
    return '"' + name.replace('"', '""') + '"'


def spelt(name: str) -> str:
    """A name of our own making, quoted only if it must be. Its underscore rules out a keyword."""
    return name if re.fullmatch(r"[a-z][a-z0-9]*_[a-z0-9_]+", name) else identifier(name)


def first_line(error: Exception) -> str:
    """The main line of an error, without its full stop."""
    primary = error.diag.message_primary if isinstance(error, psycopg2.Error) else None
    return (primary or str(error).strip().partition("\n")[0]).rstrip(".")


def is_a_mistake(error: Exception) -> bool:
    """Whether the user's SQL does not fit the database, by its syntax, names or values."""
    code = getattr(error, "pgcode", None) or ""
    return code[:2] in ("21", "22", "3F", "42") and not isinstance(
        error, psycopg2.errors.InsufficientPrivilege
    )


def breaks_a_constraint(error: Exception) -> bool:
    """Whether the server refused a value because of a constraint."""
    return isinstance(error, psycopg2.IntegrityError)


def is_a_denial(error: Exception) -> bool:
    """Whether a grant may be what is lacking. A schema without USAGE drops off the search path."""
    return isinstance(error, psycopg2.errors.InsufficientPrivilege | psycopg2.errors.UndefinedTable)


def is_a_timeout(error: Exception) -> bool:
    """Whether the server cancelled the statement."""
    return isinstance(error, psycopg2.errors.QueryCanceled)


def quoted_values(sql: str) -> list[str]:
    """The strings and the comments of a statement, with their quotes."""
    return [part[0] for part in _QUOTED.finditer(sql) if not part["name"]]


def without_values(sql: str) -> str:
    """Another session's statement, fit to be stored: its strings may be passwords."""
    masked = _QUOTED.sub(lambda part: part["name"] or (" " if part["comment"] else "'…'"), sql)
    text = " ".join(masked.split())
    return text if len(text) <= 300 else text[:299] + "…"
