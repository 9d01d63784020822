"""A query's plan, as a tree that a reader who does not know EXPLAIN can follow."""

from collections.abc import Iterator, Sequence
from typing import Any

from ragjury._records.diagnosis import amount

Step = dict[str, Any]

# By PostgreSQL's names for the kinds of step.
_MEANINGS = {
    "Seq Scan": "reads every row",
    "Index Scan": "finds rows through the index",
    "Index Only Scan": "reads the index alone",
    "Bitmap Index Scan": "lists matching rows from the index",
    "Bitmap Heap Scan": "fetches the listed rows",
    "BitmapAnd": "keeps the rows that are in every list",
    "BitmapOr": "merges the lists",
    "Sort": "puts the rows in order",
    "Incremental Sort": "finishes sorting",
    "Limit": "stops once it has enough",
    "Aggregate": "counts or sums",
    "Nested Loop": "joins row by row",
    "Hash Join": "joins through a hash table",
    "Hash": "builds the hash table",
    "Merge Join": "joins two sorted inputs",
    "Gather": "collects from parallel workers",
    "Gather Merge": "collects from parallel workers, in order",
    "Append": "puts the parts together",
}


def meaning(step: Step) -> str:
    """What a step does, in plain words. Plans that were stored without their kinds have none."""
    return _MEANINGS.get(step.get("kind", ""), "")


def cost_mark(step: Step, plan: Sequence[Step]) -> str:
    """The words that mark the step which takes the most time by itself. Others have none."""
    if not step.get("is_costliest"):
        return ""
    total = sum(each["own_ms"] for each in plan)
    return f"Costliest: {step['own_ms'] / total:.0%} of the time" if total else ""


def branches(plan: Sequence[Step]) -> list[str]:
    """For each step, the lines that join it to the tree."""
    drawn = []
    # The depths that have a further step below this one, as seen from the bottom up.
    continuing: set[int] = set()
    for step in reversed(plan):
        depth = step["depth"]
        stems = "".join("│  " if above in continuing else "   " for above in range(1, depth))
        drawn.append(stems + ("├─ " if depth in continuing else "└─ ") if depth else "")
        continuing = {other for other in continuing if other < depth} | {depth}
    return drawn[::-1]


def plan_lines(plan: Sequence[Step]) -> Iterator[str]:
    """The tree as lines of text."""
    for branch, step in zip(branches(plan), plan, strict=True):
        examined = "" if step["examined"] is None else f"looks at {step['examined']:,}, "
        mark = f"  <- {words}" if (words := cost_mark(step, plan)) else ""
        numbers = f"{examined}keeps {step['kept']:,}, {amount(step['ms'], 'ms')}"
        yield f"{branch}{step['step']}: {numbers}{mark}"
