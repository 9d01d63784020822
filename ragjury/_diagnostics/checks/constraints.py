"""Tables with no key, and rows that break a constraint."""

from typing import Any

from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.checks.quality import example_rows
from ragjury._diagnostics.findings import (
    or_passed,
    page_limit,
    read_each,
    sample_share,
    unavailable,
)
from ragjury._diagnostics.fixes.changed_rows import columns_to_clear
from ragjury._diagnostics.fixes.deleting import CASCADE, Rows, clear_values, delete_rows, operator
from ragjury._diagnostics.fixes.keys import add_key
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, amount


def tables_without_key(catalog: Catalog) -> list[Check]:
    """Find tables in which nothing tells the rows apart."""

    def has_key(table: Table) -> bool:
        parts = [part for part in catalog.relations.values() if part.parent == table.oid]
        return bool(table.key) or (bool(parts) and all(map(has_key, parts)))

    findings = [
        with_fix(
            Check(
                "tables_without_key",
                table.sql,
                "warn",
                table.rows,
                "Nothing tells its rows apart, so a repeated load doubles them.",
                unit="row",
                target="a primary key",
            ),
            add_key(catalog, table),
        )
        for table in catalog.tables
        if table.kind != "m" and not table.key and not has_key(table)
    ]
    tables = sum(table.kind != "m" for table in catalog.tables)
    detail = f"Every table has a key, of {tables:,} in all."
    return or_passed(findings, "tables_without_key", detail, "table")


def _breaks(catalog: Catalog, constraint: Any) -> str:
    """The condition that an offending row `t` meets."""
    columns = catalog.relations[constraint.table_oid].named(
        n for n in constraint.keys or () if n > 0
    )
    if constraint.kind == "c":
        return f"({constraint.expression}) IS FALSE"
    if constraint.kind == "n":
        return f"t.{columns[0].sql} IS NULL"
    parent = catalog.relations[constraint.parent_oid]
    pairs = zip(parent.named(constraint.parent_keys), constraint.operators, columns, strict=True)
    joined = " AND ".join(
        f"p.{theirs.sql} {operator(equals)} t.{ours.sql}" for theirs, equals, ours in pairs
    )
    refers = " AND ".join(f"t.{column.sql} IS NOT NULL" for column in columns)
    return f"{refers} AND NOT EXISTS (SELECT FROM {parent.without_children} AS p WHERE {joined})"


def violated_constraints(catalog: Catalog) -> list[Check]:
    """Count the rows that break a foreign key, a check or a NOT NULL constraint.

    Validated constraints are counted too: a load with triggers off gets past a foreign key.
    """
    causes = []
    readable = []
    for constraint in catalog.constraints:
        table = catalog.relations[constraint.table_oid]
        parent = catalog.relations.get(constraint.parent_oid, table)
        subject = f"{constraint.sql} on {table.sql}"
        if constraint.is_temporal:
            causes.append((subject, Unavailable("Keys over periods are not counted.")))
        elif cause := catalog.obstacle(table, parent):
            causes.append((subject, cause))
        else:
            readable.append((subject, table, constraint))
    limit = page_limit([table.pages for _, table, _ in readable])
    shares = [
        # One that is NOT VALID is the likely offender, and gets the larger sample.
        min(1, limit / max(table.pages, 1))
        if constraint.is_validated
        else sample_share(catalog, table)
        for _, table, constraint in readable
    ]
    sources = [
        f"{table.source(share, only=constraint.is_own)} WHERE {_breaks(catalog, constraint)}"
        for (_, table, constraint), share in zip(readable, shares, strict=True)
    ]
    counted = read_each(catalog.session, [f"SELECT count(*) AS n FROM {s}" for s in sources])
    findings = []
    for (subject, _, constraint), share, source, row in zip(
        readable, shares, sources, counted, strict=True
    ):
        if isinstance(row, Unavailable):
            causes.append((subject, row))
        elif row.n:
            findings.append(_violation(catalog, subject, constraint, row.n, share, source))
    sampled = sum(share < 1 for share in shares)
    detail = f"No row breaks a foreign key or a check, of {len(readable):,} in all" + (
        f"; {sampled:,} on large tables were sampled." if sampled else "."
    )
    blocked = unavailable("violated_constraints", "constraint", causes)
    return findings + blocked or or_passed([], "violated_constraints", detail, "row")


def _violation(
    catalog: Catalog, subject: str, constraint: Any, rows: int, share: float, source: str
) -> Check:
    table = catalog.relations[constraint.table_oid]
    ending = "s" if rows == 1 and share == 1 else ""
    what = f"break{ending} it"
    if constraint.kind == "f":
        parent = catalog.relations[constraint.parent_oid]
        what = f"refer{ending} to a row of {parent.sql} that is not there"
    how_many = pluralize(rows, "row")
    if share < 1:
        how_many = f"About {rows / share:,.0f} rows, going by a {amount(share, 'share')} sample,"
    why = "" if constraint.is_validated else "; it is NOT VALID, so older rows were never checked"
    columns = table.named(number for number in constraint.keys or () if number > 0)
    check = Check(
        "violated_constraints",
        subject,
        "fail",
        round(rows / share),
        f"{how_many} {what}{why}.",
        None,
        "row",
        "none",
        example_rows(catalog, table, columns, source),
    )
    return with_fix(check, _mend(catalog, constraint, round(rows / share)))


def _mend(catalog: Catalog, constraint: Any, rows: int) -> Fix:
    """The fix that clears a dangling reference where it may, and else deletes the rows."""
    table = catalog.relations[constraint.table_oid]
    breaks = _breaks(catalog, constraint)
    advice = "Mend these rows instead if you can."
    may_stay = constraint.kind == "f" and constraint.on_delete != CASCADE
    columns = columns_to_clear(catalog, constraint) if may_stay else []
    if clear := clear_values(catalog, Rows(table, breaks, only=True), columns, rows):
        fix = Fix((advice, f"This clears the reference in {pluralize(rows, 'row')}.")) + clear
        # A table cannot be altered while checks on it are pending.
        fix += Fix(statements=("SET CONSTRAINTS ALL IMMEDIATE",))
    else:
        fix = delete_rows(catalog, table, breaks, advice, only=constraint.is_own)
    if fix.statements and not constraint.is_validated:
        fix += Fix(statements=(f"ALTER TABLE {table.sql} VALIDATE CONSTRAINT {constraint.sql}",))
    return fix
