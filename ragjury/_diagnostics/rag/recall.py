"""How many of the true neighbours an index finds, and what each search setting would find."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ragjury._diagnostics.findings import latency
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.rag.exact_search import Query, exact_queries
from ragjury._diagnostics.rag.pgvector import SEARCH_SETTINGS, VectorIndex
from ragjury._diagnostics.rag.searches import plan_steps
from ragjury._diagnostics.rag.stores import Library, Store
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, amount
from ragjury._statistics.intervals import confidence_interval

# A third of them is held out.
_QUERIES = 150
_MAX_INDEXES = 10
# Fewer may be somebody trying a value by hand.
_MIN_SETS = 5
# For the exact searches, and again for the sweep: of one index, and of all together.
_BUDGET_S = 8
_WHOLE_BUDGET_S = 20
_EF_SEARCH = (10, 20, 40, 60, 100, 150, 200, 300, 400, 600, 1000)
# A stored vector is linked to its neighbours in the graph, and a question is not. So our searches
# flatter a small ef_search, and cannot show that less than pgvector's default will do.
_MIN_ADVISED_EF_SEARCH = 40
_PROBES = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500, 800, 1200, 2000)


@dataclass(frozen=True)
class _Point:
    """The searches at one value of the setting."""

    value: int
    recall: float
    low: float
    high: float
    times: list[float]

    @property
    def p95(self) -> float:
        return float(np.percentile(self.times, 95))

    def words(self, threshold: float) -> str:
        return (
            f"{amount(self.recall, 'share', threshold)} (95% interval {amount(self.low, 'share')} "
            f"to {amount(self.high, 'share')})"
        )

    def figures(self) -> dict[str, Any]:
        return {
            "recall": self.recall,
            "low": self.low,
            "high": self.high,
            "p50": float(np.median(self.times)),
            "p95": self.p95,
            "queries": len(self.times),
        }


class _Sweep:
    """One index's searches at each value of its setting, compared with exact searches.

    Stored vectors serve as the queries, and a query's own row counts on neither side.

    Attributes:
        points: The curve, by rising value. Every point has the same queries.
        recommended: The point that was chosen on those queries, if any meets the threshold.
        held_out: The recommended value again, on queries that had no part in choosing it.
    """

    def __init__(self, store: Store, index: VectorIndex, budget_s: float) -> None:
        self.store = store
        self.index = index
        self.setting = SEARCH_SETTINGS[index.entry.method]
        self._session = store.catalog.session
        self._thresholds = store.catalog.thresholds
        self._budget_s = budget_s
        self._k = store.described.k

        drawn = exact_queries(store, index, _QUERIES, budget_s)
        if not drawn:
            raise Unavailable("The table has too few vectors to search.")
        cut = len(drawn) - len(drawn) // 3
        queries, others = drawn[:cut], drawn[cut:]
        value = int(store.pgvector.settings[self.setting].setting)
        # Once untimed, or the first point alone would pay for reading the index from disk.
        self._measure(queries, value)
        self.current = self._measure(queries, value)
        self.points = self._sweep(queries)
        self.recommended = self._choose()
        self.held_out = None
        if others and self.recommended and self.recommended is not self.current:
            self.held_out = self._measure(others, self.recommended.value)

    def _nearest(self, vector: str) -> str:
        index = self.index
        return (
            f"SELECT ({index.expression}) {index.operator_sql} {self._session.literal(vector)} "
            f"AS distance, t.ctid::text AS row FROM {index.table.without_children} AS t "
            f"WHERE {index.condition} ORDER BY 1 LIMIT {self._k + 1}"
        )

    def _measure(self, queries: Sequence[Query], value: int) -> _Point:
        session = self._session
        settings: dict[str, Any] = dict.fromkeys(
            ("enable_seqscan", "enable_sort", "row_security", "jit"), "off"
        )
        settings[self.setting] = value
        recalls = []
        times = []
        with session.transaction(self._thresholds.timeout_s, **settings):
            steps = plan_steps(self.store.catalog, self._nearest(queries[0].vector))
            if self.index.entry.name not in {step.get("Index Name") for step in steps}:
                raise Unavailable("The planner picks another index for its searches.")
            for query in queries:
                sql = self._nearest(query.vector)
                began = time.perf_counter()
                rows = session.run(sql)
                times.append((time.perf_counter() - began) * 1000)
                found = [row.distance for row in rows if row.row != query.row][: self._k]
                # By distance, so that a row which ties with a true neighbour counts as one.
                hits = sum(distance <= query.distances[-1] for distance in found)
                recalls.append(min(1, hits / len(query.distances)))
        recall, low, high = confidence_interval(recalls, "mean", (0, 1))
        return _Point(value, recall or 0, low or 0, 1 if high is None else high, times)

    def _values(self) -> list[int]:
        if self.index.entry.method == "hnsw":  # it returns no more rows than ef_search
            return [value for value in _EF_SEARCH if value > self._k]
        return [*(value for value in _PROBES if value < self.index.lists), self.index.lists]

    def _sweep(self, queries: Sequence[Query]) -> list[_Point]:
        """Go up from the current value, then down, until time runs out or nothing can be gained."""
        deadline = time.monotonic() + self._budget_s
        points = [self.current]
        for value in (value for value in self._values() if value > self.current.value):
            last = points[-1]
            expected_s = sum(last.times) / 1000 * min(2, value / last.value)
            if time.monotonic() + expected_s > deadline or (len(points) > 1 and last.recall == 1):
                break
            with suppress(Unavailable):
                points.append(self._measure(queries, value))
        # These are quicker than the current one, so they get time of their own.
        deadline = time.monotonic() + self._budget_s / 2
        for value in (value for value in self._values() if value < self.current.value):
            if time.monotonic() < deadline:
                with suppress(Unavailable):
                    points.append(self._measure(queries, value))
        return sorted(points, key=lambda point: point.value)

    def _choose(self) -> _Point | None:
        """The smallest value whose whole interval meets the threshold.

        If the queries are too few for any to, it is the smallest with the best recall.
        """
        threshold = self._thresholds.vector_recall
        least = _MIN_ADVISED_EF_SEARCH if self.index.entry.method == "hnsw" else 1
        points = [point for point in self.points if point.value >= min(least, self.current.value)]
        best = max(points, key=lambda point: point.recall)
        fallback = best if best.recall >= threshold else None
        return next((point for point in points if point.low >= threshold), fallback)

    @property
    def is_low(self) -> bool:
        return self.current.recall < self._thresholds.vector_recall

    def curve(self) -> list[dict[str, Any]]:
        """The points as `Check.curve` holds them."""
        return [
            {
                "setting": self.setting,
                "value": point.value,
                **point.figures(),
                "is_current": point is self.current,
                "is_recommended": point is self.recommended,
                "held_out": self.held_out.figures()
                if self.held_out and point is self.recommended
                else None,
            }
            for point in self.points
        ]


def vector_recall(stores: Sequence[Store]) -> list[Check]:
    """Sweep the largest vector indexes, for their recall and their latency."""
    indexed = []
    checks = []
    for store in stores:
        session = store.catalog.session
        try:
            indexed += [(store, i) for i in store.indexes if i.entry.method in SEARCH_SETTINGS]
        except session.errors as error:
            checks.append(session.unavailable("vector_recall", store.subject, error))
    indexed.sort(key=lambda pair: -pair[1].entry.bytes)
    if left_out := len(indexed[_MAX_INDEXES:]):
        detail = f"Only the {_MAX_INDEXES} largest vector indexes are measured."
        subject = f"{left_out:,} more of the indexes"
        checks.append(Check("vector_recall", subject, "unavailable", None, detail))
    largest = indexed[:_MAX_INDEXES]
    sweeps = []
    for store, index in largest:
        session = store.catalog.session
        try:
            sweeps.append(_Sweep(store, index, min(_BUDGET_S, _WHOLE_BUDGET_S / len(largest))))
        except session.errors as error:
            checks.append(session.unavailable("vector_recall", index.entry.sql, error))
    return [check for sweep in sweeps for check in _report(sweep, sweeps)] + checks


def _report(sweep: _Sweep, sweeps: Sequence[_Sweep]) -> list[Check]:
    thresholds = sweep.store.catalog.thresholds
    threshold = thresholds.vector_recall
    current = sweep.current
    subject = sweep.index.entry.sql
    sentences = [
        f"With {sweep.setting} at {current.value}, it finds {current.words(threshold)} of the "
        f"{sweep.store.described.k} nearest rows of "
        f"{pluralize(len(current.times), 'stored vector')}.",
        _recommendation(sweep, threshold),
    ]
    if sweep.index.entry.method == "hnsw":
        sentences.append("Questions are harder than stored vectors, so leave some room.")
        if sweep.store.library is Library.LLAMAINDEX:
            sentences.append("Where LlamaIndex is given hnsw_ef_search, that holds instead.")
    check = Check(
        "vector_recall",
        subject,
        "warn" if sweep.is_low else "pass",
        current.recall,
        " ".join(sentences),
        unit="share",
        target=f"at least {threshold * 100:g}%",
        limit=threshold,
        curve=sweep.curve(),
    )
    if not _is_set_by_sessions(sweep):
        check = with_fix(check, _fix(sweep, sweeps) if sweep.is_low else None)
    elif sweep.is_low or any(point.recall < threshold for point in _from_default(sweep)):
        # The database's value says nothing of the application's searches, and no SQL changes them.
        detail = (
            f"The application sets {sweep.setting} in its own sessions, to a value that cannot be "
            f"seen, so change it there. {check.detail}"
        )
        check = replace(check, status="warn" if sweep.is_low else "unavailable", detail=detail)
    return [check, latency("vector_latency", subject, current.times, thresholds.read_p95_ms)]


def _from_default(sweep: _Sweep) -> list[_Point]:
    default = int(sweep.store.pgvector.settings[sweep.setting].boot_val)
    return [point for point in sweep.points if point.value >= default]


def _is_set_by_sessions(sweep: _Sweep) -> bool:
    """Whether pg_stat_statements shows sessions that set the search setting for themselves."""
    catalog = sweep.store.catalog
    if schema := catalog.extension_schema("pg_stat_statements"):
        with suppress(*catalog.session.errors):
            (found,) = catalog.session.catalog("session_settings", schema, setting=sweep.setting)
            return bool(found.calls >= _MIN_SETS)
    return False


def _recommendation(sweep: _Sweep, threshold: float) -> str:
    point = sweep.recommended
    if point is None:
        return f"No value that was tried, up to {sweep.points[-1].value}, meets the threshold."
    if point is sweep.current:
        return "That is the recommended value."
    if (held_out := sweep.held_out) is None:
        return f"The recommended value is {point.value}."
    return (
        f"The recommended value is {point.value}, which finds {held_out.words(threshold)} for "
        f"{pluralize(len(held_out.times), 'other vector')}, at a p95 of "
        f"{amount(held_out.p95, 'ms')}."
    )


def _fix(sweep: _Sweep, sweeps: Sequence[_Sweep]) -> Fix:
    rebuilding = (
        "An index with a larger m and ef_construction finds more."
        if sweep.index.entry.method == "hnsw"
        else "An HNSW index finds more in the same time."
    )
    if sweep.recommended is None:
        return Fix((rebuilding,))
    # The setting is one for the whole database, so one index's fix must not undo another's.
    sharing = [other for other in sweeps if other.setting == sweep.setting]
    value = max(s.recommended.value for s in sharing if s.is_low and s.recommended)
    limit = sweep.store.catalog.thresholds.read_p95_ms
    for other in sharing:
        reached = [point for point in other.points if point.value <= value]
        if other.current.p95 <= limit < reached[-1].p95:
            slow = f"At {value}, searches of {other.index.entry.sql} would take over {limit:g} ms."
            return Fix((slow, rebuilding))
    notes = []
    if value != sweep.recommended.value:
        notes.append(f"The setting holds for every index, and another needs {value}.")
    elif len(sharing) > 1:
        notes.append(
            "The setting holds for every index. A high one can make the planner read a small "
            f"table whole instead. {rebuilding}"
        )
    notes.append("An application that sets it in its own sessions must be changed there instead.")
    return sweep.store.pgvector.set({sweep.setting: value}, sweep.store.table, *notes)
