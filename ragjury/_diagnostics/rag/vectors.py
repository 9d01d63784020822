"""pgvector: columns with no index, and how many of the true neighbours an index finds."""

import math
import time
from functools import partial
from statistics import fmean
from typing import Any

from ragjury._diagnostics import plans
from ragjury._diagnostics.catalog import Catalog, Index, Table
from ragjury._diagnostics.findings import latency, or_passed
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Status, amount
from ragjury._statistics.intervals import confidence_interval

K = 10
_TYPES = ("vector", "halfvec", "sparsevec")
_SEARCH_SETTINGS = {"hnsw": "hnsw.ef_search", "ivfflat": "ivfflat.probes"}
_QUERIES = 50
_MIN_QUERIES = 5
_BUDGET_S = 5
# Below this, an exact search is quick and needs no index.
_MIN_ROWS = 1_000
_MAX_INDEXES = 10


def _vector_indexes(table: Table) -> list[Index]:
    return [i for i in table.indexes if i.method in _SEARCH_SETTINGS and i.is_valid]


def vector_indexes(catalog: Catalog) -> list[Check]:
    """Find vector columns of large tables that have no vector index."""

    def is_indexed(table: Table, name: str) -> bool:
        number = table.column(name).number
        parts = [part for part in catalog.relations.values() if part.parent == table.oid]
        # Any kind but a B-tree: other extensions bring vector indexes of their own.
        return any(
            number in index.keys or f":varattno {number} " in (index.expressions or "")
            for index in table.indexes
            if index.is_valid and index.method != "btree"
        ) or (bool(parts) and all(is_indexed(part, name) for part in parts))

    columns = [(t, c) for t in catalog.tables for c in t.columns if c.type in _TYPES]
    findings = [
        Check(
            "vector_indexes",
            f"{table.sql}.{column.sql}",
            "warn",
            table.rows,
            "It has no vector index, so every search compares the query with every row.",
            "-- For searches by cosine distance.\n"
            + plans.vector_index(catalog, table, column, "cosine"),
            "row",
            "an HNSW or IVFFlat index",
        )
        for table, column in columns
        if table.rows >= _MIN_ROWS and not is_indexed(table, column.name)
    ]
    detail = f"Each vector column has an index, or under {_MIN_ROWS:,} rows."
    return or_passed(findings, "vector_indexes", detail, "column") if columns else []


def vector_recall(catalog: Catalog) -> list[Check]:
    """Measure the recall and the latency of the largest vector indexes."""
    indexed = [(t, i) for t in catalog.relations.values() for i in _vector_indexes(t)]
    largest = sorted((p for p in indexed if not p[1].is_partitioned), key=lambda p: -p[1].bytes)
    return [
        check
        for table, index in largest[:_MAX_INDEXES]
        for check in catalog.session.attempt(
            "vector_recall", index.sql, partial(_Search(catalog, table, index).check)
        )
    ]


class _Search:
    """A comparison of one index's searches with exact ones.

    Stored vectors serve as the queries. Each finds itself, so that first hit does not count.
    """

    def __init__(self, catalog: Catalog, table: Table, index: Index) -> None:
        self._catalog = catalog
        self._session = catalog.session
        self._table = table
        self._index = index
        self._setting = _SEARCH_SETTINGS[index.method]

    def check(self) -> list[Check]:
        catalog = self._catalog
        index = self._index
        if cause := catalog.obstacle(self._table):
            raise cause
        (self._shape,) = self._session.catalog("vector_index", index=index.oid)
        truth = self._exact()
        recalls, times, effort = self._approximate(truth)
        recall, low, high = confidence_interval(recalls, "mean", (0, 1))
        threshold = catalog.thresholds.vector_recall
        fix = None
        found = amount(recall, "share", threshold)
        detail = (
            f"With {self._setting} at {effort}, it finds {found} of the {K} "
            f"nearest rows (95% interval {amount(low, 'share')} to {amount(high, 'share')}, over "
            f"{pluralize(len(recalls), 'stored vector')})."
        )
        if is_low := (recall or 0) < threshold:
            fix = self._better_setting(truth, effort, threshold)
        status: Status = "warn" if is_low else "pass"
        return [
            Check(
                "vector_recall",
                index.sql,
                status,
                recall,
                detail,
                fix,
                "share",
                f"at least {threshold * 100:g}%",
                limit=threshold,
            ),
            latency("vector_latency", index.sql, times, catalog.thresholds.read_p95_ms),
        ]

    def _nearest(self, vector: str, source: str) -> str:
        shape = self._shape
        distance = f"({shape.expression}) {shape.operator} {self._session.literal(vector)}"
        return (
            f"SELECT {distance} AS distance FROM {source} WHERE {shape.condition} "
            f"ORDER BY {distance} LIMIT {K + 1}"
        )

    def _exact(self) -> dict[str, list[float]]:
        """For each query, the distances of its true neighbours."""
        shape = self._shape
        table = self._table
        timeout_s = self._catalog.thresholds.timeout_s
        share = min(1, 20_000 / max(table.rows, 1))
        queries = self._session.read(
            f"SELECT ({shape.expression})::text AS vector FROM {table.source(share)} "
            f"WHERE ({shape.expression}) IS NOT NULL AND {shape.condition} "
            f"ORDER BY md5(t.ctid::text) LIMIT {_QUERIES}",
            timeout_s,
        )
        truth: dict[str, list[float]] = {}
        deadline = time.monotonic() + _BUDGET_S
        for query in queries:
            if len(truth) >= _MIN_QUERIES and time.monotonic() > deadline:
                break
            # A sampled scan can use no index.
            rows = self._session.read(self._nearest(query.vector, table.source()), timeout_s)
            # A vector of zeros has no cosine, and no index holds it.
            if len(distances := _defined_distances(rows)) > 1:
                truth[query.vector] = distances
        if not truth:
            raise Unavailable("The table has too few vectors to search.")
        return truth

    def _approximate(
        self, truth: dict[str, list[float]], effort: int | None = None
    ) -> tuple[list[float], list[float], int]:
        """Each query's recall and time, and the setting under which they were searched."""
        session = self._session
        recalls = []
        times = []
        settings: dict[str, Any] = {"enable_seqscan": "off", "row_security": "off", "jit": "off"}
        if effort:
            settings[self._setting] = effort
        with session.transaction(self._catalog.thresholds.timeout_s, **settings):
            first = self._nearest(next(iter(truth)), self._table.sql)
            plan = session.run(f"EXPLAIN (ANALYZE, FORMAT JSON) {first}")[0][0][0]["Plan"]
            if self._shape.name not in {node.get("Index Name") for node, _ in plans.walk(plan)}:
                raise Unavailable("The planner picks another index for its searches.")
            for vector, exact in truth.items():
                began = time.perf_counter()
                distances = _defined_distances(session.run(self._nearest(vector, self._table.sql)))
                times.append((time.perf_counter() - began) * 1000)
                # By distance, so that a row which ties with a true neighbour counts as one.
                near = [distance for distance in distances if distance <= exact[-1]]
                if exact[0] in near:  # the query found itself
                    near = near[1:]
                recalls.append(len(near[:K]) / (len(exact) - 1))
            used = session.run(f"SELECT current_setting('{self._setting}') AS n")[0].n
        return recalls, times, int(used)

    def _where_it_is_set(self) -> str:
        """What to ALTER to change the setting. A role's own setting would hide the database's."""
        server = self._catalog.server
        rows = self._session.read(f"SELECT source FROM pg_settings WHERE name = '{self._setting}'")
        if any("user" in row.source for row in rows):
            return f"ROLE {server.role} IN DATABASE {server.database}"
        return f"DATABASE {server.database}"

    def _better_setting(self, truth: dict[str, list[float]], effort: int, threshold: float) -> str:
        for factor in (2, 4, 8, 16, 32):
            if (tried := effort * factor) > 1000:
                break
            recalls, times, _ = self._approximate(truth, tried)
            if fmean(recalls) >= threshold:
                return (
                    f"-- On the same queries, this finds {amount(fmean(recalls), 'share')}, in "
                    f"{amount(fmean(times), 'ms')} each:\n"
                    f"ALTER {self._where_it_is_set()} SET {self._setting} = {tried};"
                )
        return (
            "-- Searching harder is not enough: the index may predate its data.\n"
            f"REINDEX INDEX CONCURRENTLY {self._index.sql};"
        )


def _defined_distances(rows: list[Any]) -> list[float]:
    return [
        row.distance for row in rows if row.distance is not None and not math.isnan(row.distance)
    ]
