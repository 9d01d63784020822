"""The fix that gives a table a key."""

from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.fixes.indexing import is_quick_to_index
from ragjury._diagnostics.fixes.script import Fix


def add_key(catalog: Catalog, table: Table) -> Fix:
    """Make a key of columns that tell the rows apart already, or else of a new column."""
    if table.kind == "p" or table.has_heirs:
        return Fix(("Its key must suit the tables below it too, so that is for you to choose.",))
    how_long = "seconds at this size" if is_quick_to_index(table) else "long at this size"
    waits = f"Queries on the table wait until it ends, which takes {how_long}."
    alter = f"ALTER TABLE {table.sql}"
    plain = [index for index in table.indexes if not (index.expressions or index.condition)]

    for index in plain:
        columns = table.named(index.keys)
        if index.is_unique and index.is_valid and _tell_rows_apart(catalog, table, columns):
            required = (f"{alter} ALTER COLUMN {column.sql} SET NOT NULL" for column in columns)
            note = f"{index.sql} becomes a key once its columns refuse NULL."
            return Fix((note, waits), tuple(required), tables=(table.sql,))

    ids = [column for column in table.columns if column.name == "id"]
    if ids and _tell_rows_apart(catalog, table, ids):
        drops = (
            f"DROP INDEX IF EXISTS {index.sql}"
            for index in plain
            # One with an operator class or a collation of its own serves other queries.
            if " USING btree (id)" in (index.definition or "")
            if not index.is_needed and set(index.included) <= set(index.keys)
        )
        return Fix((waits,), (f"{alter} ADD PRIMARY KEY (id)", *drops), tables=(table.sql,))

    name = "id"
    while any(column.name == name for column in table.columns):
        name = f"row_{name}"
    add = f"{alter} ADD COLUMN {name} bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    note = "Prefer a key of your own columns, if some tell the rows apart. This adds a column."
    return Fix((note, waits), (add,), tables=(table.sql,))


def _tell_rows_apart(catalog: Catalog, table: Table, columns: list[Column]) -> bool:
    """Whether the columns are known to have neither NULLs nor repeats."""
    if catalog.obstacle(table):
        return False
    key = ", ".join(column.sql for column in columns)
    has_null = " OR ".join(f"{column.sql} IS NULL" for column in columns)
    sql = f"SELECT FROM {table.source()} GROUP BY {key} HAVING count(*) > 1 OR {has_null} LIMIT 1"
    try:
        return not catalog.session.read(sql)
    except catalog.session.errors:
        return False
