"""The index that a query lacks, read from the filter and the order in its plan."""

import re
from typing import NamedTuple

from ragjury._diagnostics import plans
from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.fixes.indexing import add_index, fits_in_btree, is_ordered
from ragjury._diagnostics.fixes.script import Fix
from ragjury._diagnostics.rag.indexes import index_for_order

# The planner reads the whole table anyway for a filter that keeps more of it than this.
_SELECTIVE = 0.1
# A pattern with no trigram in it, for which the whole index would be read.
_TOO_SHORT = re.compile(r"'%[^%]{0,2}%'")


class _Wanted(NamedTuple):
    keys: list[str]
    method: str = "btree"
    needs_trigrams: bool = False


def index_for(catalog: Catalog, scan: plans.Node, above: tuple[plans.Node, ...]) -> Fix | None:
    """The index that would spare a scan its work, where its filter or the order shows which."""
    if (table := catalog.root_table(scan.get("Schema"), scan["Relation Name"])) is None:
        return None
    if not table.is_stored:
        return None
    condition = scan.get("Filter", "")
    sorts = [step["Sort Key"] for step in above if "Sort Key" in step]
    order = sorts[-1] if sorts else []
    wanted = []
    if plans.kept(scan) <= _SELECTIVE * plans.examined(scan):
        # One alternative without an index is enough to have the whole table read.
        alternatives = [_for_filter(catalog, table, part) for part in condition.split(" OR ")]
        wanted = [index for (index,) in alternatives] if all(alternatives) else []
    # An index in the query's order saves work only if the query stops early.
    if not wanted and order and any(step["Node Type"] == "Limit" for step in above):
        if nearest := index_for_order(catalog, table, order[0], is_filtered=bool(condition)):
            return nearest
        wanted = _for_order(table, order)
    if not wanted:
        return None
    distinct = {(*index.keys, index.method): index for index in wanted}.values()
    fixes = [fix for index in distinct if (fix := _build(catalog, table, index))]
    if not fixes:
        return Fix(("The table has the index for this, but the planner does not choose it.",))
    return sum(fixes, Fix())


def _build(catalog: Catalog, table: Table, index: _Wanted) -> Fix | None:
    if not index.needs_trigrams:
        return add_index(catalog, table, index.keys, method=index.method)
    if schema := catalog.extension_schema("pg_trgm"):
        return add_index(catalog, table, [f"{index.keys[0]} {schema}.gin_trgm_ops"], method="gin")
    if not catalog.session.read("SELECT FROM pg_available_extensions WHERE name = 'pg_trgm'"):
        return Fix(("A trigram index would serve it, but the server lacks the extension pg_trgm.",))
    trigrams = add_index(catalog, table, [f"{index.keys[0]} gin_trgm_ops"], method="gin")
    return Fix(statements=("CREATE EXTENSION IF NOT EXISTS pg_trgm",)) + (trigrams or Fix())


def _mention(column: Column) -> str:
    """A column as a verbose plan prints it: after its table's alias, and perhaps cast.

    Only the casts that the server adds to a text or a domain leave an index of use.
    """
    cast = ""
    if column.category == "S":
        cast = r"(?:\)::(?:text|bpchar|citext))?"
    elif "." in column.type_sql and column.category != "E":
        cast = r"(?:\)::[\w ]+?)?"
    return rf"(?:\w+|\"[^\"]+\")\.{re.escape(column.sql)}{cast}"


def _for_filter(catalog: Catalog, table: Table, condition: str) -> list[_Wanted]:
    special = []
    equal = []
    ranged = []
    for column in table.columns:
        name = _mention(column)
        if inverted := _inverted_index(column, condition):
            special.append(inverted)
        elif field := re.search(rf"{name} ->> ('(?:[^']|'')*')::text\) = ", condition):
            equal.append(f"({column.sql} ->> {field[1]})")
        elif folded := re.search(rf"\b(lower|upper)\(\(?{name}\) = ", condition):
            equal.append(f"{folded[1]}({column.sql})")
        elif re.search(rf"{name} = ", condition):
            equal.append(column.sql)
        elif re.search(rf"{name} IS NULL", condition):
            # No B-tree takes json or a long vector, and no hash index finds NULLs.
            is_plain = is_ordered(column) and fits_in_btree(catalog, table, column.sql)
            equal.append(column.sql if is_plain else f"({column.sql} IS NULL)")
        elif re.search(rf"{name} [<>]=? ", condition):
            ranged.append(column.sql)
    # A hash index holds only a digest, so no value is too long for it.
    too_long = [key for key in equal if not fits_in_btree(catalog, table, key)]
    special += [_Wanted([key], "hash") for key in too_long]
    equal = [key for key in equal if key not in too_long]
    return special[:1] or ([_Wanted(equal + ranged[:1])] if equal or ranged else [])


def _inverted_index(column: Column, condition: str) -> _Wanted | None:
    """The GIN index for a search inside the column's values, if the condition is one."""
    name = _mention(column)
    # A full-text index does not serve LIKE '%x%'; a trigram index does.
    like = re.search(rf"(lower\(\(?)?{name}\)? (?:~~?\*?) (\S*)", condition)
    if like and column.type in ("text", "varchar") and not _TOO_SHORT.match(like[2]):
        key = f"lower({column.sql})" if like[1] else column.sql
        return _Wanted([key], "gin", needs_trigrams=True)
    if text := re.search(rf"to_tsvector\(('\w+')::regconfig, \(?{name}\) @@", condition):
        return _Wanted([f"to_tsvector({text[1]}, {column.sql})"], "gin")
    has_parts = column.type in ("tsvector", "jsonb") or column.category == "A"
    if has_parts and re.search(rf"{name} (@@|@>|&&|\?[|&]?) ", condition):
        return _Wanted([column.sql], "gin")
    return None


def _for_order(table: Table, order: list[str]) -> list[_Wanted]:
    """An index on as many of the sort keys, from the first on, as are the table's own columns."""
    keys = []
    for sort_key in order:
        matches = (
            column.sql + plain[1]
            for column in table.columns
            if (plain := re.fullmatch(rf"{_mention(column)}((?: DESC)?(?: NULLS \w+)?)", sort_key))
        )
        if not (key := next(matches, None)):
            break
        keys.append(key)
    return [_Wanted(keys)] if keys else []
