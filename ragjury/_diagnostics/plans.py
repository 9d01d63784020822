"""Reading a query's plan: its steps, the rows that each looked at, and the index that it lacks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Table

Node = dict[str, Any]

_CONDITIONS = ("Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter", "Filter")
_MAX_INDEXED_DIMENSIONS = 2_000
_VECTOR_CLASSES = {"<=>": "cosine", "<->": "l2", "<#>": "ip"}


def walk(node: Node, above: tuple[Node, ...] = ()) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    """Each step, with those above it."""
    yield node, above
    for child in node.get("Plans", ()):
        yield from walk(child, (*above, node))


def kept(node: Node) -> int:
    """The number of rows that a step passed on."""
    return round(float(node["Actual Rows"] * node["Actual Loops"]))


def examined(node: Node) -> int:
    """The table rows that a step looked at. An index scan, too, can throw most of them away."""
    if "Relation Name" not in node:
        return 0
    dropped = node.get("Rows Removed by Filter", 0) + node.get("Rows Removed by Index Recheck", 0)
    return kept(node) + round(float(dropped * node["Actual Loops"]))


def steps(root: Node) -> list[dict[str, Any]]:
    """A plan as the flat list of steps that `Check.plan` holds."""
    listed = []
    for node, above in walk(root):
        words = [node["Node Type"]]
        if "Relation Name" in node:
            words.append(f"of {node['Relation Name']}")
        if "Index Name" in node:
            words.append(f"using {node['Index Name']}")
        conditions = [node[name] for name in _CONDITIONS if name in node] + node.get("Sort Key", [])
        listed.append(
            {
                "depth": len(above),
                "step": " ".join(words),
                "condition": ", ".join(conditions)[:200],
                "examined": examined(node) if "Relation Name" in node else None,
                "kept": kept(node),
                "ms": node["Actual Total Time"] * (node["Actual Loops"] if _repeats(above) else 1),
            }
        )
    return listed


def _repeats(above: tuple[Node, ...]) -> bool:
    """Whether a step's loops ran one after another. Under a Gather, they ran side by side."""
    return not any(node["Node Type"].startswith("Gather") for node in above)


def index_for(catalog: Catalog, node: Node, above: tuple[Node, ...]) -> str | None:
    """An index that would spare a scan its work, where its filter or the order shows which."""
    if (table := catalog.root_table(node.get("Schema"), node["Relation Name"])) is None:
        return None
    order = next((step["Sort Key"][0] for step in reversed(above) if "Sort Key" in step), "")
    return _for_filter(table, node.get("Filter", "")) or _for_order(catalog, table, order)


def _mention(sql: str) -> str:
    """A column as a verbose plan prints it: after its table's alias, and perhaps cast."""
    return rf"(?:\w+|\"[^\"]+\")\.{re.escape(sql)}(?:\)::[\w ]+?)?"


def _for_filter(table: Table, condition: str) -> str | None:
    equal = []
    ranged = []
    for column in table.columns:
        name = _mention(column.sql)
        # A full-text index does not serve LIKE '%x%'; a trigram index does.
        if like := re.search(rf"(lower\(\(?)?{name}\)? (~~?\*?) ", condition):
            indexed = f"lower({column.sql})" if like[1] else column.sql
            return (
                "CREATE EXTENSION IF NOT EXISTS pg_trgm;\n"
                f"{table.create_index} USING gin ({indexed} gin_trgm_ops);"
            )
        if text := re.search(rf"to_tsvector\(('\w+')::regconfig, \(?{name}\) @@", condition):
            return f"{table.create_index} USING gin (to_tsvector({text[1]}, {column.sql}));"
        if re.search(rf"{name} (@@|@>|&&|\?[|&]?) ", condition):
            return f"{table.create_index} USING gin ({column.sql});"
        if field := re.search(rf"{name} ->> ('[^']*')::text\) = ", condition):
            equal.append(f"({column.sql} ->> {field[1]})")
        elif folded := re.search(rf"\b(lower|upper)\(\(?{name}\) = ", condition):
            equal.append(f"{folded[1]}({column.sql})")
        elif re.search(rf"{name} (= |IS NULL)", condition):
            equal.append(column.sql)
        elif re.search(rf"{name} [<>]=? ", condition):
            ranged.append(column.sql)
    if " OR " in condition:
        return "\n".join(f"{table.create_index} ({key});" for key in equal + ranged) or None
    return f"{table.create_index} ({', '.join(equal + ranged[:1])});" if equal or ranged else None


def _for_order(catalog: Catalog, table: Table, order: str) -> str | None:
    for column in table.columns:
        name = _mention(column.sql)
        if near := re.search(rf"{name} (<=>|<->|<#>) ", order):
            return vector_index(catalog, table, column, _VECTOR_CLASSES[near[1]])
        if plain := re.fullmatch(rf"{name}((?: DESC)?(?: NULLS \w+)?)", order):
            return f"{table.create_index} ({column.sql}{plain[1]});"
    return None


def vector_index(catalog: Catalog, table: Table, column: Column, distance: str) -> str:
    """The SQL that gives a vector column an HNSW index for this distance."""
    kind = column.type
    key = column.sql
    dimensions = column.modifier
    note = ""
    if dimensions < 0:  # as LangChain makes the column
        with suppress(*catalog.session.errors):
            sql = f"SELECT {key}::text AS one FROM {table.source()} WHERE {key} IS NOT NULL LIMIT 1"
            if rows := catalog.session.read(sql):
                # A sparse vector's text ends in "/DIMENSIONS"; a dense one lists its values.
                text = rows[0].one
                dimensions = int(text.partition("/")[2] or text.count(",") + 1)
        length = dimensions if dimensions > 0 else "/* dimensions */"
        note = (
            "-- An index needs a fixed length. This rewrites the table under a lock:\n"
            f"ALTER TABLE {table.sql} ALTER COLUMN {key} TYPE {kind}({length});\n"
        )
    if kind == "vector" and dimensions > _MAX_INDEXED_DIMENSIONS:
        note += (
            "-- So long a vector is indexed at half precision; searches must cast it likewise.\n"
        )
        kind = "halfvec"
        key = f"({key}::halfvec({dimensions}))"
    return f"{note}{table.create_index} USING hnsw ({key} {kind}_{distance}_ops);"
