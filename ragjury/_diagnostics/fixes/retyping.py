"""The fix that changes columns' types, and makes the views on them again."""

import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Table, mentions
from ragjury._diagnostics.fixes.script import Fix, do_block
from ragjury._records.diagnosis import amount

INTEGER_BYTES = {"smallint": 2, "integer": 4, "bigint": 8}
# By the names that `column_family.sql` gives them.
_OBSTACLES = {
    "not_a_table": "is not in a plain table",
    "typed_table": "is in a table that takes its columns from a type",
    "two_parents": "is inherited from two tables",
    "partition_key": "is part of a partition key, so the rows must move to a new table",
    "row_type": "is in a table whose row type is a column of another",
}


class _Obstacle(Exception):
    """Why no SQL can be trusted to make the change."""


def change_types(catalog: Catalog, changes: Sequence[tuple[Table, Column, str]]) -> Fix:
    """The fix that gives each column its new type, which is SQL, in one transaction.

    The server must be able to cast the values by itself. A serial column's sequence is widened
    with it. If something stands in the way, the fix has no statements, and a note that names it.
    """
    try:
        return _change_types(catalog, changes)
    except _Obstacle as obstacle:
        return Fix((f"No SQL is given for the change of type, since {obstacle}.",))
    except catalog.session.errors as error:
        cause = catalog.session.explain(error)
        return Fix((f"No SQL is given, since what depends on the column is unknown. {cause}",))


def _change_types(catalog: Catalog, changes: Sequence[tuple[Table, Column, str]]) -> Fix:
    columns = catalog.session.catalog(
        "column_family",
        tables=[table.oid for table, _, _ in changes],
        names=[column.name for _, column, _ in changes],
        types=[type_sql for _, _, type_sql in changes],
    )
    for column in columns:
        if column.obstacle:
            raise _Obstacle(f"{column.root_sql}.{column.sql} {_OBSTACLES[column.obstacle]}")
    by_place = {(column.table_oid, column.number): column for column in columns}
    dependents = _dependents(catalog, by_place)
    # Only a change of the type itself, not of its length, changes which function is called.
    old_types = [column.old_type for column in columns if column.new_type in INTEGER_BYTES]
    views = _views(catalog, dependents, old_types)
    functions = _functions(catalog, changes)

    clauses: dict[str, list[str]] = {}
    for column in columns:
        if column.table_oid == column.root:
            clause = f"ALTER COLUMN {column.sql} TYPE {column.new_type}"
            clauses.setdefault(column.root_sql, []).append(clause)
    statements = [f"DROP VIEW {view.sql}" for view in reversed(views)]
    # One statement for each table, so that it is rewritten once.
    statements += [f"ALTER TABLE {table} {', '.join(parts)}" for table, parts in clauses.items()]
    for sequence in (row for row in dependents if row.kind == "sequence"):
        new_type = by_place[sequence.used, sequence.number].new_type
        if INTEGER_BYTES.get(new_type, 0) > INTEGER_BYTES[sequence.sequence_type]:
            statements.append(f"ALTER SEQUENCE {sequence.sequence_sql} AS {new_type}")
    statements += [statement for view in views for statement in _create_view(catalog, view)]
    if views:
        remember, restore = _carrying_grants(catalog, views)
        statements = [remember, *statements, restore]
    # The server forgets a column's statistics with its type.
    statements.append(f"ANALYZE {', '.join(clauses)}")

    roots = [catalog.relations.get(oid) for oid in {column.root for column in columns}]
    size = amount(sum(table.bytes + table.index_bytes for table in roots if table), "bytes")
    notes = [
        f"This rewrites {', '.join(clauses)} ({size} with the indexes) under a lock, so every "
        "read and write there waits until it ends. It needs room for a second copy."
    ]
    if views:
        notes.append("The views on it are made again, as they were defined at the diagnosis.")
    if functions:
        notes.append(f"Test what may count on the old type: {', '.join(functions[:5])}.")
    return Fix(tuple(notes), tuple(statements), tables=tuple(clauses))


def _functions(catalog: Catalog, changes: Sequence[tuple[Table, Column, str]]) -> list[str]:
    """The functions that use a column whose type becomes another. None may return it as it is."""
    using = []
    for table, column, new_type in changes:
        if re.fullmatch(rf"(.+\.)?{re.escape(column.type)}\(\d+\)", new_type):
            continue  # it only gains a length
        for function in (f for f in catalog.functions if mentions(f.body, table.name)):
            if f"{column.name} {column.type}" in function.returned:
                raise _Obstacle(
                    f"the function {function.sql} returns {column.sql} as {column.type_sql}, and "
                    "would fail from then on. In one transaction, drop it, change the column to "
                    f"{new_type}, and create it again with that type"
                )
            if mentions(function.body, column.name):
                using.append(function.sql)
    return list(dict.fromkeys(using))


def _dependents(catalog: Catalog, places: Iterable[tuple[int, int]]) -> list[Any]:
    """The sequences and views that depend on these columns, and the views on those views."""
    found: list[Any] = []
    seen: set[int] = set()
    pending = list(places)
    while pending:
        tables, numbers = map(list, zip(*pending, strict=True))
        rows = catalog.session.catalog("dependents", tables=tables, numbers=numbers)
        if others := list(dict.fromkeys(row.description for row in rows if row.kind == "other")):
            raise _Obstacle(
                f"the column is in use by {', '.join(others[:5])}, which would have to be dropped "
                "first and made again afterwards"
            )
        found += rows
        views = {row.oid for row in rows if row.kind == "view"} - seen
        seen |= views
        pending = [(oid, 0) for oid in sorted(views)]
    return found


def _views(catalog: Catalog, dependents: Sequence[Any], old_types: list[int]) -> list[Any]:
    """The rows of `views.sql`, each after the views that it reads."""
    reads: dict[int, list[int]] = {}
    for row in dependents:
        if row.kind == "view":
            reads.setdefault(row.oid, []).append(row.used)
    if not reads:
        return []
    rows = catalog.session.catalog("views", views=list(reads), old_types=old_types)
    for view in rows:
        if view.is_special:
            raise _Obstacle(
                f"the view {view.sql} on it is temporary, has a security label, or belongs to "
                "an extension"
            )
        if view.bound_function:
            raise _Obstacle(
                f"the view {view.sql} on it calls {view.bound_function}, which takes the old type"
            )
        if view.has_passed_on_grants:
            raise _Obstacle(f"the view {view.sql} on it has grants that its owner did not make")
    by_oid = {view.oid: view for view in rows}
    try:
        return [by_oid[oid] for oid in TopologicalSorter(reads).static_order() if oid in by_oid]
    except CycleError:
        raise _Obstacle("the views on it read each other in a circle") from None


def _create_view(catalog: Catalog, view: Any) -> list[str]:
    """The statements that make a view with its options, owner, defaults and comments."""
    literal = catalog.session.literal
    options = f" WITH ({view.options})" if view.options else ""
    statements = [
        f"CREATE VIEW {view.sql}{options} AS\n{view.definition.removesuffix(';')}",
        f"ALTER VIEW {view.sql} OWNER TO {view.owner}",
    ]
    if view.comment:
        statements.append(f"COMMENT ON VIEW {view.sql} IS {literal(view.comment)}")
    for column in view.columns or ():
        name = column["sql"]
        if column["default"]:
            statements.append(f"ALTER VIEW {view.sql} ALTER {name} SET DEFAULT {column['default']}")
        if column["comment"]:
            text = literal(column["comment"])
            statements.append(f"COMMENT ON COLUMN {view.sql}.{name} IS {text}")
    return statements


def _carrying_grants(catalog: Catalog, views: Sequence[Any]) -> tuple[str, str]:
    """The statement that remembers the views' grants, and the one that gives them back.

    They are read when the fix is run, so that it does not reopen a view which has been closed since
    the diagnosis. What ALTER DEFAULT PRIVILEGES gives a new view is revoked for the same reason.
    """
    names = ", ".join(f"{catalog.session.literal(view.sql)}::regclass" for view in views)
    role = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
    condition = f"WHERE oid IN ({names}) AND grantee <> relowner"
    remember = (
        "  -- Remember the views' grants until the end of this transaction.\n"
        "  PERFORM set_config('ragjury.grants', coalesce(string_agg(\n"
        "      format('GRANT %s %s ON %s TO %s %s', privilege_type, scope, oid::regclass,\n"
        f"        {role},\n"
        "        CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), ';'), ''), true)\n"
        "    FROM pg_class, LATERAL (\n"
        "      SELECT '', relacl UNION ALL\n"
        "      SELECT format('(%I)', attname), attacl FROM pg_attribute WHERE attrelid = oid\n"
        "    ) AS lists (scope, acl), aclexplode(acl)\n"
        f"   {condition};"
    )
    restore = (
        "  -- Take back any default privileges, and give the remembered grants.\n"
        "  EXECUTE coalesce((\n"
        "    SELECT string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass,\n"
        f"        {role}), ';')\n"
        "      FROM pg_class, aclexplode(relacl)\n"
        f"     {condition}), '');\n"
        "  EXECUTE current_setting('ragjury.grants');"
    )
    return do_block(remember), do_block(restore)
