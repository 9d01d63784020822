"""Reading a query's plan: its steps, and the rows and the time that each took."""

from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]

_CONDITIONS = ("Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter", "Filter")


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
        below = sum(_milliseconds(child, (*above, node)) for child in node.get("Plans", ()))
        listed.append(
            {
                "depth": len(above),
                "step": " ".join(words),
                "kind": node["Node Type"],
                "condition": ", ".join(conditions)[:200],
                "examined": examined(node) if "Relation Name" in node else None,
                "kept": kept(node),
                "ms": _milliseconds(node, above),
                "own_ms": max(_milliseconds(node, above) - below, 0),
            }
        )
    costliest = max(listed, key=lambda step: step["own_ms"])
    return [step | {"is_costliest": step is costliest} for step in listed]


def _milliseconds(node: Node, above: tuple[Node, ...]) -> float:
    """The time of a step, with that of the steps below it."""
    return float(node["Actual Total Time"] * (node["Actual Loops"] if _repeats(above) else 1))


def _repeats(above: tuple[Node, ...]) -> bool:
    """Whether a step's loops ran one after another. Under a Gather, they ran side by side."""
    return not any(node["Node Type"].startswith("Gather") for node in above)
