"""What VACUUM has left undone: dead rows, and transaction ids that are not yet frozen."""

from collections.abc import Sequence
from typing import Any

from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.findings import or_passed
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.horizon import advice_on_holder, describe_holder, lasting_holder
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import format_list, pluralize
from ragjury._records.diagnosis import Check, amount

_MIN_DEAD = 1_000
_DEAD_SHARE = 0.2
# The server refuses writes a few million ids before this age.
_WRAPAROUND = 2**31
_CRITICAL_AGE = 1_500_000_000
_MAX_NAMED_TABLES = 20


def dead_rows(catalog: Catalog) -> list[Check]:
    """Find tables with many dead rows."""
    if catalog.server.is_standby:
        raise Unavailable("A standby does not count dead rows. Diagnose its primary.")
    if not catalog.server.counts_rows:
        raise Unavailable("The server does not count dead rows, since track_counts is off.")
    shares = [
        (table, share)
        for table in catalog.tables
        if table.dead >= _MIN_DEAD
        if (share := table.dead / (table.dead + table.rows)) >= _DEAD_SHARE
    ]
    holder = lasting_holder(catalog) if shares else None
    findings = [
        with_fix(
            Check(
                "dead_rows",
                table.sql,
                "warn",
                share,
                f"About {table.dead:,} rows are dead; a vacuum would free about "
                f"{amount(share * table.bytes, 'bytes')} for reuse.",
                unit="share",
                target=f"under {_DEAD_SHARE:.0%}",
                limit=_DEAD_SHARE,
            ),
            # Never FULL: while it waits for its lock, it blocks every reader. It names no table
            # to try it on, since a copy has no dead rows.
            Fix((advice_on_holder(holder),))
            if holder
            else Fix(standalone=(f"VACUUM (ANALYZE) {table.sql}",)),
        )
        for table, share in shares
    ]
    detail = f"No table has many dead rows, of {len(catalog.tables):,} in all."
    return or_passed(findings, "dead_rows", detail, "table")


def wraparound(catalog: Catalog) -> list[Check]:
    """Check how near the server is to running out of transaction ids, or of multixact ids.

    All its databases share both, so the oldest of them stops the writes of all.
    """
    limit = catalog.thresholds.wraparound_age
    databases = sorted(catalog.session.catalog("database_ages"), key=_age, reverse=True)
    old = [database for database in databases if _age(database) >= limit]
    if not old:
        return [
            _aged(catalog, "server", databases[0], f"in {pluralize(len(databases), 'database')}")
        ]
    holder = next(iter(catalog.session.catalog("horizon")), None)
    findings = [_this_database(catalog, database, holder) for database in old if database.is_here]
    if others := [database for database in old if not database.is_here]:
        findings.append(_other_databases(catalog, others, holder))
    return findings


def _age(row: Any) -> int:
    return int(max(row.transactions, row.multixacts))


def _aged(
    catalog: Catalog, subject: str, oldest: Any, where: str, rows: Sequence[dict[str, Any]] = ()
) -> Check:
    limit = catalog.thresholds.wraparound_age
    age = _age(oldest)
    noun = "transaction" if age == oldest.transactions else "multixact"
    return Check(
        "wraparound",
        subject,
        "pass" if age < limit else "warn" if age < _CRITICAL_AGE else "fail",
        age,
        f"The oldest unfrozen id {where} is {pluralize(age, noun)} old, which is "
        f"{amount(age / _WRAPAROUND, 'share')} of the way to where the server refuses writes.",
        unit=noun,
        target=f"under {limit:,} old",
        examples=list(rows[:10]),
    )


def _ages(row: Any) -> dict[str, int]:
    return {"transaction id age": row.transactions, "multixact id age": row.multixacts}


def _this_database(catalog: Catalog, database: Any, holder: Any | None) -> Check:
    limit = catalog.thresholds.wraparound_age
    # From half the limit on, so that the next oldest table does not pass it tomorrow.
    tables = catalog.session.catalog("table_ages", age=limit // 2)
    examples = [
        {"table": table.sql + (" (its TOAST table)" if table.is_in_toast else "")} | _ages(table)
        for table in tables[:10]
    ]
    check = _aged(catalog, "database", database, "in this database", examples)
    if holder and holder.age >= limit:
        return with_fix(check, Fix((advice_on_holder(holder),)))
    if stuck := [table.sql for table in tables if table.is_temporary and _age(table) >= limit]:
        advice = (
            f"VACUUM cannot reach another session's temporary tables: {format_list(stuck)}. "
            "End that session first, or drop them."
        )
        return with_fix(check, Fix((advice,)))
    names = [table.sql for table in tables if not table.is_temporary]
    notes = ["Reads and writes go on meanwhile. Only a superuser's VACUUM reaches every table."]
    if holder and holder.age >= limit // 2:
        notes.append(describe_holder(holder))
    listed = f" {', '.join(names)}" if 0 < len(names) <= _MAX_NAMED_TABLES else ""
    return with_fix(check, Fix(tuple(notes), standalone=(f"VACUUM (FREEZE){listed}",)))


def _other_databases(catalog: Catalog, databases: Sequence[Any], holder: Any | None) -> Check:
    """One finding for them all. No SQL that runs in this database can mend another."""
    examples = [{"database": database.name} | _ages(database) for database in databases]
    where = f"in {format_list(database.name for database in databases)}"
    check = _aged(catalog, "other databases", databases[0], where, examples)
    if holder and holder.age >= catalog.thresholds.wraparound_age:
        return with_fix(check, Fix((advice_on_holder(holder),)))
    advice = ["That would stop this database too. Run VACUUM (FREEZE) in each."]
    if closed := [database.name for database in databases if not database.allows_connections]:
        advice.append(f"Only autovacuum can reach {format_list(closed)}, where none may connect.")
    return with_fix(check, Fix(tuple(advice)))
