"""Vector indexes that are missing, or that do not serve the distance that searches order by."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ragjury._diagnostics.catalog import Catalog, Index, Table
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.rag.indexing import hnsw_index
from ragjury._diagnostics.rag.pgvector import (
    DISTANCE_WORDS,
    DISTANCES,
    OPERATORS,
    Pgvector,
    VectorIndex,
)
from ragjury._diagnostics.rag.searches import Ordering, Searches, distances_in
from ragjury._diagnostics.rag.stores import MIN_INDEXED_ROWS, Store, vector_columns
from ragjury._records.diagnosis import Check

_UNKNOWN = Ordering("cosine", None, "what is usual, as no query or set-up names one", True)


def vector_indexes(store: Store, searches: Searches) -> list[Check]:
    """Warn of a large store that has no vector index."""
    table = store.table
    indexed = {index.table.oid for index in store.indexes}
    rows = sum(part.rows for part in store.parts if part.oid not in indexed)
    is_missing = rows >= MIN_INDEXED_ROWS
    detail = "It has a vector index." if indexed else "It is small enough to search exactly."
    if indexed and all(index.entry.predicate for index in store.indexes):
        detail = "Its vector indexes are partial, and serve only searches with their conditions."
    if is_missing:
        subject = "Some of its partitions have" if indexed else "It has"
        detail = f"{subject} no vector index, so every search compares the query with every row."
    check = Check(
        "vector_indexes",
        store.subject,
        "warn" if is_missing else "pass",
        table.rows if is_missing else None,
        detail,
        unit="row",
        target=f"an index from {MIN_INDEXED_ROWS:,} rows",
    )
    if not is_missing:
        return [check]
    orderings = searches.orderings(store) or [_UNKNOWN]
    return [with_fix(check, _indexes_for(store, orderings, searches.are_filtered(store)))]


def vector_distance(store: Store, searches: Searches) -> list[Check]:
    """Check that an index serves each distance that searches order by."""
    name = "vector_distance"
    if not store.indexes:
        return []
    classes = ", ".join(dict.fromkeys(_described(store, index) for index in store.indexes))
    if not (orderings := searches.orderings(store)):
        detail = (
            f"It is indexed with {classes}, and the distance of its searches is not known. Name "
            "the distance in the set-up, or a query that searches it."
        )
        return [Check(name, store.subject, "unavailable", None, detail, setup="distance")]
    unserved = [o for o in orderings if not any(_serves(store, i, o) for i in store.indexes)]
    target = "an index for each distance"
    if not unserved:
        detail = f"Searches order by {_words(orderings)}, which an index serves."
        return [Check(name, store.subject, "pass", None, detail, target=target)]
    detail = (
        f"Searches order by {_words(unserved)}, but the column is indexed with {classes}. So they "
        "use no index, and compare the query with every row."
    )
    idle = [
        index.entry
        for index in store.indexes
        if not (index.entry.parent or any(_serves(store, index, each) for each in orderings))
    ]
    if any(ordering.is_assumed for ordering in orderings):
        detail += " If the application chose another distance, name that in the set-up."
        idle = []
    check = Check(name, store.subject, "warn", None, detail, target=target)
    return [with_fix(check, _indexes_for(store, unserved, searches.are_filtered(store), idle))]


def _words(orderings: Sequence[Ordering]) -> str:
    return " and ".join(
        f"{DISTANCE_WORDS[each.distance]} ({OPERATORS[each.distance]})"
        + (f" as {each.cast}" if each.cast else "")
        + f", going by {each.evidence}"
        for each in orderings
    )


def _described(store: Store, index: VectorIndex) -> str:
    is_plain = index.expression == store.column.sql
    return index.operator_class + ("" if is_plain else f" on {index.expression}")


def _serves(store: Store, index: VectorIndex, ordering: Ordering) -> bool:
    column = re.escape(store.column.sql)
    cast = re.fullmatch(rf"\(*{column}\)*::(?:.+\.)?(\w+)(?:\(\d+\))?\)*", index.expression)
    if index.expression != store.column.sql and not cast:
        # A quantized or shortened copy finds candidates, which the query then ranks by itself.
        return store.library is None
    is_alike = ordering.cast in (None, cast[1] if cast else "")
    return is_alike and DISTANCES.get(index.operator) == ordering.distance


def index_for_order(catalog: Catalog, table: Table, order: str, *, is_filtered: bool) -> Fix | None:
    """The vector index for a plan's sort key, if that is a distance from one of these columns."""
    for column in vector_columns(table) if catalog.extension_schema("vector") else ():
        store = Store(Pgvector(catalog), table, column)
        for distance, cast in distances_in(order, store):
            return _indexes_for(store, [Ordering(distance, cast, "the query")], is_filtered)
    return None


def _indexes_for(
    store: Store, orderings: Sequence[Ordering], is_filtered: bool, replaces: Sequence[Index] = ()
) -> Fix:
    whole = Fix((f"The index is for {_words(orderings)}.",))
    for ordering in orderings:
        try:
            fix = hnsw_index(
                store,
                ordering.distance,
                cast=ordering.cast,
                replaces=replaces,
                is_filtered=is_filtered,
            )
        except store.catalog.session.errors as error:
            cause = store.catalog.session.explain(error)
            return Fix((f"No SQL is given, since its vectors could not be read. {cause}",))
        if fix and not (fix.statements or fix.standalone):
            return fix
        if fix:
            # Each index's fix has the same change of type and of settings.
            new = tuple(each for each in fix.statements if each not in whole.statements)
            whole += replace(fix, statements=new)
    if not (whole.statements or whole.standalone):
        return Fix(("The table has the index for this, but the planner does not choose it.",))
    return whole
