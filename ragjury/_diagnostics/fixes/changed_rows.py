"""Whether a table would accept its rows as a fix changes them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.fixes.script import Fix
from ragjury._diagnostics.session import breaks_a_constraint


def changed_row(table: Table, values: Mapping[Column, str], used_in: str) -> str:
    """The row `t` with these new values, for a FROM clause. It has the columns that SQL uses."""
    cells = (
        f"{values[column]} AS {column.sql}" if column in values else f"t.{column.sql}"
        for column in table.columns
        if column.sql in used_in
    )
    return f"(SELECT {', '.join(cells)}) AS changed"


def breaks_a_check(catalog: Catalog, table: Table, values: Mapping[Column, str]) -> str | None:
    """The condition that the row `t` would break a check with these new values, if it has one."""
    numbers = {column.number for column in values}
    checks = " AND ".join(
        f"({constraint.expression})"
        for constraint in catalog.constraints
        if constraint.table_oid == table.oid and constraint.expression
        if numbers.intersection(constraint.keys or ())
    )
    if not checks:
        return None
    return f"EXISTS (SELECT FROM {changed_row(table, values, checks)} WHERE ({checks}) IS FALSE)"


def nulls(columns: Sequence[Column]) -> dict[Column, str]:
    """NULL as the new value of each column."""
    return {column: f"NULL::{column.type_sql}" for column in columns}


def may_be_null(catalog: Catalog, table: Table, column: Column) -> bool:
    """Whether the column, its type and the user's rules all let a fix set it to NULL."""
    if column.is_required or column.is_generated or (table.oid, column.name) in catalog.required:
        return False
    if "." in column.type_sql:  # not built in, so it may be a domain
        try:
            catalog.session.read(f"SELECT NULL::{column.type_sql}")
        except catalog.session.errors as error:
            return not breaks_a_constraint(error)
    return True


def columns_to_clear(catalog: Catalog, foreign_key: Any) -> list[Column]:
    """The columns to set to NULL so that a row refers to nothing. There are none if it must."""
    table = catalog.relations[foreign_key.table_oid]
    columns = table.named(foreign_key.keys)
    optional = [column for column in columns if may_be_null(catalog, table, column)]
    # Otherwise one NULL is enough, and a column such as the tenant can stay.
    return [] if " MATCH FULL" in foreign_key.definition and optional != columns else optional


def seeing_every_row(catalog: Catalog) -> Fix:
    """What makes a fix fail if row security hides rows from whoever runs it.

    It would take a hidden row for a missing one, or leave it for a cascade to delete.
    """
    if any(table.has_row_security for table in catalog.relations.values()):
        return Fix(statements=("SET LOCAL row_security = off",))
    return Fix()
