"""Reading a query's plan: its steps, and the rows and the time that each took."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Table

Node = dict[str, Any]

_CONDITIONS = ("Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter", "Filter")
_MAX_INDEXED_DIMENSIONS = 2_000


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
