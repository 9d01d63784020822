"""Stored vectors as queries, each with its true nearest neighbours."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from ragjury._diagnostics.rag.pgvector import VectorIndex
from ragjury._diagnostics.rag.stores import Store

_FIRST_BATCH = 12
_ROWS_TO_DRAW_FROM = 20_000
_ROWS_FOR_BOUNDS = 2_000


class Query(NamedTuple):
    """A stored vector, its own row, and the distances of the nearest other rows, rising."""

    vector: str
    row: str
    distances: list[float]


def stored_vectors(store: Store, index: VectorIndex, count: int) -> list[Any]:
    """Some of an index's vectors, each with its `row`. Unchanged rows give the same ones again."""
    # A partial index's rows may be few, and all in one place.
    share = store.share if index.entry.predicate else _share(index, _ROWS_TO_DRAW_FROM)
    return store.read(
        f"SELECT ({index.expression})::text AS vector, t.ctid::text AS row "
        f"FROM {index.table.source(share, only=True)} WHERE {index.condition} "
        f"AND NOT {store.pgvector.is_zero(store.column)} ORDER BY md5(t.ctid::text) LIMIT {count}"
    )


def _share(index: VectorIndex, rows: int) -> float:
    return min(1, rows / max(index.table.rows, 1))


def exact_queries(store: Store, index: VectorIndex, count: int, budget_s: float) -> list[Query]:
    """Up to `count` queries for an index: as many as can be searched exactly in the time."""
    pending = stored_vectors(store, index, count)
    deadline = time.monotonic() + budget_s
    queries: list[Query] = []
    size = _FIRST_BATCH
    while pending and size >= _FIRST_BATCH:
        batch, pending = pending[:size], pending[size:]
        began = time.monotonic()
        queries += _search(store, index, batch)
        ended = time.monotonic()
        size = int((deadline - ended) / max(ended - began, 1e-3) * len(batch))
    return queries


def _search(store: Store, index: VectorIndex, batch: Sequence[Any]) -> list[Query]:
    """Search for a whole batch in one read of the table, which uses no index.

    A query's kth distance in a sample is at least its kth distance in the table. So only the few
    rows within that bound need sorting, and the result is still exact.
    """
    k = store.described.k
    value = index.expression
    if value == store.column.sql:
        # This cast changes nothing, but fetches a long vector once instead of once per query.
        value = f"{store.pgvector.name(store.column.type)}({value}, -1, false)"

    def rows(share: float) -> str:
        return (
            f"SELECT {value} AS vector, t.ctid AS id FROM {index.table.source(share, only=True)} "
            f"WHERE {index.condition} OFFSET 0"
        )

    vectors = f"{store.literal([each.vector for each in batch])}::{index.type_sql}[]"
    own_rows = f"{store.literal([each.row for each in batch])}::tid[]"
    distance = f"r.vector {index.operator_sql} q.vector"
    found = store.read(
        f"""WITH sample AS MATERIALIZED ({rows(_share(index, _ROWS_FOR_BOUNDS))}),
            queries AS MATERIALIZED (
                SELECT q.*, coalesce((SELECT {distance} FROM sample AS r ORDER BY 1
                                      OFFSET {k} LIMIT 1), 'Infinity') AS bound
                  FROM unnest({vectors}, {own_rows}) WITH ORDINALITY AS q (vector, id, place))
            SELECT place, (array_agg(distance ORDER BY distance))[1:{k}] AS distances
              FROM ({rows(1)}) AS r,
                   LATERAL (SELECT q.place, {distance} AS distance FROM queries AS q
                             WHERE {distance} <= q.bound AND r.id <> q.id OFFSET 0) AS near
             -- A vector of zeros has no cosine, and no index holds it.
             WHERE distance <> 'NaN'
             GROUP BY place ORDER BY place"""
    )
    return [Query(batch[n - 1].vector, batch[n - 1].row, distances) for n, distances in found]
