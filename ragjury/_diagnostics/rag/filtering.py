"""Filtered searches: those that return too few rows, and those that no index serves."""

import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

from ragjury._diagnostics.fixes.indexing import add_index, fits_in_btree
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.rag import filters
from ragjury._diagnostics.rag.exact_search import stored_vectors
from ragjury._diagnostics.rag.filters import Filter
from ragjury._diagnostics.rag.indexing import ITERATIVE_SCANS, with_iterative_scans
from ragjury._diagnostics.rag.pgvector import DISTANCES, VectorIndex
from ragjury._diagnostics.rag.searches import NamedSearch, Searches, plan_steps
from ragjury._diagnostics.rag.stores import MAX_EXAMPLES, MIN_INDEXED_ROWS, Library, Store
from ragjury._diagnostics.session import Unavailable, is_a_mistake
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check

_SHORT = "filtered_searches"
_UNINDEXED = "metadata_indexes"
_SEARCHES = 20
_BUDGET_S = 5
_ROWS_SAMPLED = 20_000
# A cast that fails on some texts.
_CAST = re.compile(r"::(?!text\b|jsonb?\b)")
_PATH_MATCH = (
    "LangChain's PGVector sends {key: value} and $eq as jsonb_path_match(), which no index serves, "
    "not even its own GIN index. An index can serve {key: {'$in': [value]}}."
)


class _Search(NamedTuple):
    """A search, and the number of rows that it would return if it were exact."""

    label: str
    sql: str
    expected: int


def check_filters(store: Store, searches: Searches) -> list[Check]:
    """Check each filter and each named search of a store."""
    attempt = store.catalog.session.attempt
    checks = []
    names = searches.filters(store)
    for name in names:
        subject = f"{store.subject} by {name}"
        try:
            each = filters.named_filter(store, name)
        except store.catalog.session.errors as error:
            unavailable = store.catalog.session.unavailable
            checks += [unavailable(check, subject, error) for check in (_SHORT, _UNINDEXED)]
            continue
        checks += attempt(_SHORT, subject, partial(_sampled, store, searches, subject, each))
        checks += attempt(_UNINDEXED, subject, partial(_indexed, store, subject, [each]))
    named = searches.named(store)
    for search in named:
        subject = search.query.name
        checks += attempt(_SHORT, subject, partial(_named, store, search))
        if planned := [f for scan in search.scans for f in filters.planned_filters(store, scan)]:
            checks += attempt(_UNINDEXED, subject, partial(_indexed, store, subject, planned))
    if collections := filters.collection_filter(store):
        subject = f"{store.subject} by collection"
        checks += attempt(_SHORT, subject, partial(_sampled, store, searches, subject, collections))
    checks += _recorded_path_matches(store, searches)
    # Recorded searches show the columns that they filter on, but hide the metadata's keys.
    if store.may_be_filtered and not named and (store.metadata or not names):
        unknown = "keys of the metadata" if store.metadata else "columns"
        detail = (
            f"The {unknown} that searches filter on are not known. Name them in the set-up, or a "
            "query that searches it."
        )
        checks += [
            Check(name, store.subject, "unavailable", None, detail, setup="filters")
            for name in ((_SHORT, _UNINDEXED) if store.indexes else (_UNINDEXED,))
            if store.indexes or store.table.rows >= MIN_INDEXED_ROWS
        ]
    return checks


def _recorded_path_matches(store: Store, searches: Searches) -> list[Check]:
    calls = sum(s.calls for s in searches.recorded(store) if "jsonb_path_match(" in s.query)
    if not calls or store.table.rows < MIN_INDEXED_ROWS:
        return []
    detail = (
        f"pg_stat_statements has {pluralize(calls, 'call')} with a filter that no index serves."
    )
    subject = f"{store.subject} by jsonb_path_match()"
    return [Check(_UNINDEXED, subject, "warn", None, f"{detail} {_PATH_MATCH}")]


def _sampled(store: Store, searches: Searches, subject: str, each: Filter) -> list[Check]:
    """Search as the application would, with stored vectors and values."""
    orderings = searches.orderings(store)
    used = {ordering.distance for ordering in orderings}
    is_known = bool(orderings) and not any(ordering.is_assumed for ordering in orderings)
    # An index on bits serves any distance, by finding candidates.
    if not any(not is_known or DISTANCES.get(i.operator) in (*used, None) for i in store.indexes):
        detail = "No vector index serves its searches, so they are exact and miss no row."
        return [Check(_SHORT, subject, "pass", 0, detail, unit="share", target="none")]
    index = min(
        store.indexes,
        key=lambda i: (DISTANCES.get(i.operator) not in used, i.entry.predicate is not None),
    )
    k = store.described.k
    if not (vectors := [row.vector for row in stored_vectors(store, index, _SEARCHES)]):
        raise Unavailable("The table has no vectors to search with.")
    trials = [
        _Search(
            condition,
            f"SELECT FROM {store.table.sql} AS t WHERE {index.condition} AND {condition} ORDER BY "
            f"({index.expression}) {index.operator_sql} {store.literal(vector)} LIMIT {k}",
            min(k, rows if index.entry.predicate is None else _count(store, index, condition)),
        )
        for vector, (condition, rows) in zip(
            vectors, islice(cycle(each.searches), _SEARCHES), strict=False
        )
    ]
    return [_shortfall(store, subject, trials, f" for {pluralize(k, 'row')}")]


def _count(store: Store, index: VectorIndex, condition: str) -> int:
    """How many rows of a partial index meet a condition, up to k."""
    where = f"{index.condition} AND {condition} AND {store.is_searchable}"
    source = store.table.source()
    return len(store.read(f"SELECT FROM {source} WHERE {where} LIMIT {store.described.k}"))


def _named(store: Store, search: NamedSearch) -> list[Check]:
    session = store.catalog.session
    sql = search.query.statement
    with session.transaction(store.catalog.thresholds.timeout_s, enable_indexscan="off"):
        expected = _rows_of(store, sql)
    if not expected:
        raise Unavailable("No row meets its conditions, even in an exact search.")
    return [_shortfall(store, search.query.name, [_Search(search.query.name, sql, expected)], "")]


def _rows_of(store: Store, sql: str) -> int:
    return int(store.catalog.session.run(f"SELECT count(*) FROM (\n{sql}\n) AS query")[0][0])


def _returned(
    store: Store, trials: Sequence[_Search], settings: Mapping[str, object]
) -> Iterator[int]:
    """How many rows each search returns, for as long as there is time. The planner is left free."""
    deadline = time.monotonic() + _BUDGET_S
    timeout_s = store.catalog.thresholds.timeout_s
    for trial in trials:
        with store.catalog.session.transaction(timeout_s, "READ ONLY", jit="off", **settings):
            rows = _rows_of(store, trial.sql)
        yield rows
        if time.monotonic() > deadline:
            return


def _shortfall(store: Store, subject: str, trials: Sequence[_Search], asked: str) -> Check:
    results = list(zip(trials, _returned(store, trials, {}), strict=False))
    short = [(trial, rows) for trial, rows in results if rows < trial.expected]
    check = Check(_SHORT, subject, "pass", len(short) / len(results), "", None, "share", "none")
    if len(trials) == 1:
        detail = (
            f"It returns {results[0][1]:,} of the {trials[0].expected:,} rows of an exact search."
        )
    elif short:
        detail = (
            f"{len(short)} of {len(results)} searches{asked} returned fewer than an exact search. "
            f"The shortest returned {min(rows for _, rows in short):,}."
        )
    else:
        detail = f"Each of {len(results)} searches{asked} returned as many as an exact search."
    if not short:
        return replace(check, detail=detail)
    detail += " A vector index gives only so many rows, and any filter is applied to those."
    examples = [
        {"search": trial.label[:200], "returned": rows, "exact": trial.expected}
        for trial, rows in short[:MAX_EXAMPLES]
    ]
    check = replace(check, status="fail", detail=detail, examples=examples)
    return with_fix(check, _longer_scans(store, [trial for trial, _ in short]))


def _longer_scans(store: Store, short: Sequence[_Search]) -> Fix:
    """The mildest settings under which these searches are whole, found by trying each."""
    pgvector = store.pgvector
    methods = {index.entry.method for index in store.indexes} & ITERATIVE_SCANS.keys()
    otherwise = "An index on the filter lets the planner search its few rows exactly."
    if not pgvector.has_iterative_scans:
        return Fix((f"pgvector 0.8 has iterative scans, which would go on searching. {otherwise}",))
    strict: dict[str, object] = {f"{m}.iterative_scan": ITERATIVE_SCANS[m] for m in sorted(methods)}
    attempts = [strict]
    if "hnsw" in methods:
        rows = max(index.table.rows for index in store.indexes)
        limits = {
            "hnsw.max_scan_tuples": max(20_000, math.ceil(rows / 10_000) * 20_000),
            "hnsw.scan_mem_multiplier": min(1_000, 1 + math.ceil(rows / 10_000)),
        }
        relaxed = strict | {"hnsw.iterative_scan": "relaxed_order"}
        attempts += [relaxed, strict | limits, relaxed | limits]
    for values in attempts:
        began = time.perf_counter()
        if values and _are_whole(store, short, values):
            each_ms = (time.perf_counter() - began) * 1000 / len(short)
            notes = [
                "An iterative scan goes on until it has enough rows. Under these settings, every "
                f"search that came up short returned all its rows, in {each_ms:,.0f} ms on average."
            ]
            if "relaxed_order" in values.values():
                notes.append("The rows may come slightly out of order.")
            return pgvector.set(values, store.table, *notes)
    return Fix((f"Iterative scans did not mend that in time. {otherwise}",))


def _are_whole(store: Store, trials: Sequence[_Search], settings: Mapping[str, object]) -> bool:
    returned = _returned(store, trials, settings)
    try:
        return all(next(returned, -1) >= trial.expected for trial in trials)
    except store.catalog.session.errors:
        return False


def _indexed(store: Store, subject: str, conditions: Sequence[Filter]) -> list[Check]:
    """Ask the planner whether an index can serve any of a search's conditions."""
    check = Check(_UNINDEXED, subject, "pass", None, "", None, "row", "an index")
    caveat = f" {_PATH_MATCH}" if store.library is Library.LANGCHAIN_SHARED else ""
    if caveat and conditions[0].method == "gin":
        caveat = " LangChain's PGVector has no filter on a list that an index can serve."
    if store.table.rows < MIN_INDEXED_ROWS:
        return [replace(check, detail="The table is small enough to filter without an index.")]
    for each in conditions:
        if served := next((form for form in each.forms if _has_index(store, form)), None):
            only = "" if served == each.forms[0] else ", if it is written with @> and not ->>"
            return [replace(check, detail=f"An index serves the filter{only}.{caveat}")]
    selective = [each for each in conditions if _is_selective(store, each)]
    if not selective:
        detail = "The filter keeps a third of the rows or more, so an index would not be used."
        return [replace(check, detail=detail)]
    detail = f"No index serves the filter, so a search cannot go straight to its rows.{caveat}"
    check = replace(check, status="warn", value=store.table.rows, detail=detail)
    indexable = next((each for each in selective if each.key), None)
    return [with_fix(check, _filter_index(store, indexable) if indexable else None)]


def _is_selective(store: Store, each: Filter) -> bool:
    source = store.table.source(min(1, _ROWS_SAMPLED / store.table.rows))
    kept = f"count(*) FILTER (WHERE {each.forms[0]})"
    return bool(store.read(f"SELECT 3 * {kept} < count(*) FROM {source}")[0][0])


def _has_index(store: Store, condition: str) -> bool:
    catalog = store.catalog
    with catalog.session.transaction(catalog.thresholds.timeout_s, enable_seqscan="off"):
        steps = plan_steps(catalog, f"SELECT FROM {store.table.without_children} WHERE {condition}")
    scans = [step for step in steps if "Relation Name" in step]
    is_pruned = len(scans) < len(store.parts)
    return is_pruned or not any("Filter" in scan for scan in scans)


def _filter_index(store: Store, each: Filter) -> Fix | None:
    session = store.catalog.session
    try:
        # A value that cannot be cast would stop the build.
        store.read(f"SELECT count({each.key}) FROM {store.table.source()}")
    except session.errors as error:
        if is_a_mistake(error):
            return Fix((f"No SQL is given, since {each.key} fails on some row.",))
    if each.method == "btree" and not fits_in_btree(store.catalog, store.table, each.key):
        return Fix(("No SQL is given, since some values are too long for an index.",))
    if not (fix := add_index(store.catalog, store.table, [each.key], method=each.method)):
        return None
    notes = [f"Only a filter that is written on {each.key} can use it."]
    if store.library is Library.LANGCHAIN_SHARED:
        notes = ["LangChain uses it only for a filter that is written with $in."]
    if _CAST.search(each.key):
        notes.append("From then on, a row is refused if its value there is not of that type.")
    if store.library is Library.LLAMAINDEX and each.method == "gin":
        notes.append("With hnsw_kwargs, LlamaIndex turns off the bitmap scans that GIN needs.")
    if store.indexes and not store.pgvector.has_iterative_scans:
        notes.append(
            "Once it knows the filter's values, the planner may prefer the vector index for common "
            "ones. Before pgvector 0.8, such a search can come up short."
        )
    methods = {index.entry.method for index in store.indexes}
    return Fix(tuple(notes)) + with_iterative_scans(store, sorted(methods)) + fix
