"""Dump a live database, restore it into a fresh one, and compare the two at one snapshot."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ragjury._diagnostics import programs
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.programs import ProgramFailed
from ragjury._diagnostics.scratch import scratch
from ragjury._diagnostics.session import Session, Unavailable
from ragjury._errors import count
from ragjury._records.diagnosis import Check, Status, amount

_LONGEST_S = 4 * 3600
# Under these, equal rows print alike on both sides, whatever either database's own settings.
_SAME_TEXT: dict[str, Any] = {
    "timezone": "'UTC'",
    "datestyle": "'ISO'",
    "intervalstyle": "'postgres'",
    "extra_float_digits": 3,
    "bytea_output": "'hex'",
    "lc_monetary": "'C'",
    "search_path": "pg_catalog",
    "row_security": "off",
    # The snapshot's transaction sits idle while pg_dump works.
    "idle_in_transaction_session_timeout": 0,
}

Checksums = dict[str, tuple[int, int]]


@contextmanager
def restored_copy(
    catalog: Catalog, server: Address, *options: str, snapshot: str | None = None
) -> Iterator[Address]:
    """A fresh database on `server` that the dump was restored into without any error."""
    session = catalog.session
    pg_dump = programs.for_server("pg_dump", catalog.server.major)
    pg_restore = programs.for_server("pg_restore", catalog.server.major)
    like = catalog.server
    settings = (
        f"TEMPLATE template0 ENCODING {session.literal(like.encoding)} "
        f"LC_COLLATE {session.literal(like.collation)} LC_CTYPE {session.literal(like.ctype)}"
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        scratch(server, "DATABASE", settings) as (_, name),
    ):
        dump = Path(folder, "dump")
        try:
            programs.run(
                pg_dump,
                session.address,
                *("--format=custom", f"--file={dump}", "--lock-wait-timeout=5000"),
                # A restored subscription would start to take the publisher's changes.
                *("--no-subscriptions", "--no-publications", "--exclude-schema=ragjury_scratch_*"),
                *options,
                *[f"--snapshot={snapshot}"] * bool(snapshot),
            )
            programs.run(
                pg_restore,
                server.on(name),
                *("--exit-on-error", "--no-owner", "--no-privileges", "--no-tablespaces"),
                *("--no-comments", dump),
            )
        except ProgramFailed as error:
            if "permission denied" in str(error) or "row-level security" in str(error):
                raise session.grant(str(error)) from None
            if "statement timeout" in str(error):
                raise Unavailable("A table is locked, and the drill does not wait.") from None
            raise
        yield server.on(name)


def drill(catalog: Catalog, server: Address) -> list[Check]:
    session, began = catalog.session, time.monotonic()
    tables = [table for table in catalog.relations.values() if table.kind == "r"]
    if cause := catalog.obstacle(*tables):
        raise cause

    def result(is_whole: bool, detail: str, examples: list[dict[str, Any]]) -> list[Check]:
        status: Status = "pass" if is_whole else "fail"
        seconds = time.monotonic() - began
        target = "restores whole"
        return [
            Check(
                "backup_restore", "database", status, seconds, detail, None, "s", target, examples
            )
        ]

    try:
        # The dump and the checksums see the same moment, so the source may go on taking writes.
        with session.transaction(
            _LONGEST_S, "ISOLATION LEVEL REPEATABLE READ READ ONLY", **_SAME_TEXT
        ):
            snapshot = session.run("SELECT pg_export_snapshot() AS id")[0].id
            expected = _checksums(session, tables)
            with (
                restored_copy(catalog, server, snapshot=snapshot) as address,
                Session(address) as copy,
            ):
                restored = {t.sql for t in Catalog(copy, catalog.targets).relations.values()}
                with copy.transaction(_LONGEST_S, **_SAME_TEXT):
                    found = _checksums(copy, [table for table in tables if table.sql in restored])
    except ProgramFailed as error:
        return result(False, f"{error}.", [])
    if different := [name for name in expected if found.get(name) != expected[name]]:
        examples = [
            {"table": name, "rows": expected[name][0], "restored": found.get(name, [None])[0]}
            for name in different[:10]
        ]
        return result(False, f"The checksums of {count(len(different), 'table')} differ.", examples)
    rows = amount(sum(rows for rows, _ in expected.values()), "row")
    detail = f"All {rows} of {count(len(tables), 'table')} came back with equal checksums."
    return result(True, detail, [])


def _checksums(session: Session, tables: list[Table]) -> Checksums:
    """A sum of the rows' hashes, which their order does not change."""
    found = {}
    for table in tables:
        row = ", ".join(f"t.{column.sql}" for column in table.columns)
        hashed = f"('x' || left(md5(ROW({row})::text), 16))::bit(64)::bigint"
        sql = f"SELECT count(*), coalesce(sum({hashed}), 0) FROM {table.source(only=True)}"
        rows, total = session.run(sql)[0]
        found[table.sql] = rows, int(total)
    return found
