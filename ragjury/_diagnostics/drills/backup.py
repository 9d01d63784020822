"""Dump a live database, restore it into a fresh one, and compare the two at one snapshot."""

import time
from typing import Any

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.drills.dumps import fresh_copy
from ragjury._diagnostics.programs import ProgramFailed
from ragjury._diagnostics.session import Session
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Status, amount

_TIMEOUT_S = 4 * 3600
_ONE_MOMENT = "ISOLATION LEVEL REPEATABLE READ READ ONLY"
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


def drill(catalog: Catalog, server: Address) -> list[Check]:
    """Check that a dump restores whole: each table's row count and checksum must be equal."""
    session = catalog.session
    began = time.monotonic()
    tables = [table for table in catalog.relations.values() if table.kind == "r"]
    if cause := catalog.obstacle(*tables):
        raise cause

    def result(is_whole: bool, detail: str, examples: list[dict[str, Any]]) -> list[Check]:
        status: Status = "pass" if is_whole else "fail"
        seconds = time.monotonic() - began
        expectation = "restores whole"
        return [
            Check(
                "backup_restore",
                "database",
                status,
                seconds,
                detail,
                None,
                "s",
                expectation,
                examples,
            )
        ]

    try:
        with fresh_copy(catalog, server) as copy:
            # The dump and the checksums see one moment, so the source may go on taking writes.
            # Its locks end here, before the restore.
            with session.transaction(_TIMEOUT_S, _ONE_MOMENT, **_SAME_TEXT):
                snapshot = session.run("SELECT pg_export_snapshot() AS id")[0].id
                expected = _checksums(session, tables)
                dump = copy.dump(f"--snapshot={snapshot}")
            copy.restore(dump)
            with Session(copy.address) as restored:
                present = {t.sql for t in Catalog(restored, catalog.thresholds).relations.values()}
                with restored.transaction(_TIMEOUT_S, **_SAME_TEXT):
                    checksums = _checksums(restored, [t for t in tables if t.sql in present])
    except ProgramFailed as error:
        return result(False, f"{error}.", [])
    if different := [name for name in expected if checksums.get(name) != expected[name]]:
        examples = [
            {"table": name, "rows": expected[name][0], "restored": checksums.get(name, [None])[0]}
            for name in different[:10]
        ]
        return result(
            False, f"The checksums of {pluralize(len(different), 'table')} differ.", examples
        )
    rows = amount(sum(rows for rows, _ in expected.values()), "row")
    detail = f"All {rows} of {pluralize(len(tables), 'table')} came back with equal checksums."
    return result(True, detail, [])


def _checksums(session: Session, tables: list[Table]) -> Checksums:
    """Each table's row count and the sum of its rows' hashes, which no order changes."""
    checksums = {}
    for table in tables:
        row = ", ".join(f"t.{column.sql}" for column in table.columns)
        hashed = f"('x' || left(md5(ROW({row})::text), 16))::bit(64)::bigint"
        sql = f"SELECT count(*), coalesce(sum({hashed}), 0) FROM {table.source(only=True)}"
        rows, total = session.run(sql)[0]
        checksums[table.sql] = rows, int(total)
    return checksums
