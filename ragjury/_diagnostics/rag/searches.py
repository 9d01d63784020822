"""How a store is searched: by which distance and with which filters, and how that is known."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from ragjury._diagnostics import plans
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.checks_file import Distance, Query
from ragjury._diagnostics.rag.pgvector import DISTANCES, TYPES
from ragjury._diagnostics.rag.stores import Library, Store
from ragjury._diagnostics.session import identifier
from ragjury._formatting import pluralize, short_repr

# Where a step of a plan shows the conditions on its table.
CONDITIONS = ("Filter", "Index Cond", "Recheck Cond")
# A distance with less of the recorded searches than this was someone's experiment.
_MIN_SHARE_OF_CALLS = 0.1
_NAME = r'(?:\w+|"(?:[^"]|"")+")'
_OPERATOR = rf"(?:OPERATOR\s*\(\s*{_NAME}\.)?(?P<operator><=>|<->|<#>|<\+>)"
_CAST = rf"(?:\s*::\s*(?:{_NAME}\.)?(?P<cast>{'|'.join(TYPES)})(?:\(\d+\))?)?"
_EQUALS_A_VALUE = r"\s*(?:=\s*(?:any\s*\()?|\s+in\s*\()\s*\$\d"


class Ordering(NamedTuple):
    """What searches order by.

    Attributes:
        cast: The type to which they cast the column: "" if none, and `None` if that is unknown.
        evidence: How this is known, in words that follow "going by".
        is_assumed: Whether it is only a default, which the application may have changed.
    """

    distance: Distance
    cast: str | None
    evidence: str
    is_assumed: bool = False


class NamedSearch(NamedTuple):
    """A named query that searches a store, with the steps of its plan that read the store."""

    query: Query
    scans: list[plans.Node]
    orderings: list[Ordering]


class Searches:
    """The evidence on how the application searches, read once for all the stores."""

    def __init__(self, catalog: Catalog, queries: Sequence[Query]) -> None:
        self._catalog = catalog
        self._queries = queries

    @cached_property
    def _plans(self) -> list[tuple[Query, list[plans.Node]]]:
        session = self._catalog.session
        explained = []
        for query in self._queries:
            # As a subquery it can only read. One that cannot run says so in its own check.
            sql = f"SELECT * FROM (\n{query.statement}\n) AS query"
            with suppress(*session.errors), session.transaction(self._catalog.thresholds.timeout_s):
                session.require_one_statement(sql)
                explained.append((query, plan_steps(self._catalog, sql)))
        return explained

    def named(self, store: Store) -> list[NamedSearch]:
        """The named queries that order the store's rows by a distance."""
        places = {(part.schema, part.name) for part in store.parts}
        found = []
        for query, steps in self._plans:
            scans = [s for s in steps if (s.get("Schema"), s.get("Relation Name")) in places]
            order = " ".join(
                key
                for step in steps
                for key in [*step.get("Sort Key", ()), step.get("Order By", "")]
            )
            evidence = f"the named query {short_repr(query.name)}"
            orderings = [Ordering(*each, evidence) for each in distances_in(order, store)]
            if scans and orderings:
                found.append(NamedSearch(query, scans, orderings))
        return found

    def filters(self, store: Store) -> Sequence[str]:
        """The filters of the set-up, or else the columns that recorded searches filter on."""
        if "filters" in store.described.model_fields_set or self.named(store):
            return store.described.filters
        if store.library in (Library.LANGCHAIN_SHARED, Library.LLAMAINDEX):
            return ()  # they filter on the metadata, whose keys are not recorded
        recorded = self.recorded(store)
        enough = max(1, _MIN_SHARE_OF_CALLS * sum(statement.calls for statement in recorded))
        names = []
        for column in store.table.columns:
            condition = re.compile(rf"(?:{_spellings(column.name)}){_EQUALS_A_VALUE}", re.I)
            calls = sum(each.calls for each in recorded if condition.search(each.query))
            # A condition on the key fetches the query's vector, or leaves its own row out.
            if calls >= enough and [column] != store.table.key:
                names.append(column.name)
        return names

    def are_filtered(self, store: Store) -> bool:
        """Whether searches are known to leave some rows out."""
        scans = (scan for search in self.named(store) for scan in search.scans)
        return bool(self.filters(store)) or any(scan.keys() & CONDITIONS for scan in scans)

    def recorded(self, store: Store) -> list[Any]:
        """The statements of pg_stat_statements that order the store's rows by a distance."""
        table = store.table
        schema = f"(?:(?:{_spellings(table.schema)})\\.)?"
        reads_it = re.compile(rf"(?:from|join|,)\s*{schema}(?:{_spellings(table.name)})", re.I)
        return [
            statement
            for statement in self._catalog.recorded_statements
            if reads_it.search(statement.query)
            and re.search(r"\border\s+by\b", statement.query, re.I)
            and any(distances_in(statement.query, store))
        ]

    def orderings(self, store: Store) -> list[Ordering]:
        """What the store's searches order by, from the best evidence. Empty if there is none."""
        known = [ordering for search in self.named(store) for ordering in search.orderings]
        distance = store.described.distance
        if distance and all(ordering.distance != distance for ordering in known):
            known.append(Ordering(distance, "" if store.library else None, "the set-up"))
        distinct = {(ordering.distance, ordering.cast): ordering for ordering in reversed(known)}
        return list(distinct.values())[::-1] or self._recorded_orderings(store) or _default(store)

    def _recorded_orderings(self, store: Store) -> list[Ordering]:
        calls: Counter[tuple[Distance, str]] = Counter()
        for statement in self.recorded(store):
            for ordering in set(distances_in(statement.query, store)):
                calls[ordering] += statement.calls
        return [
            Ordering(*ordering, f"{pluralize(number, 'call')} in pg_stat_statements")
            for ordering, number in calls.most_common()
            if number >= _MIN_SHARE_OF_CALLS * calls.total()
        ]


def _default(store: Store) -> list[Ordering]:
    if store.library is Library.LLAMAINDEX:
        return [Ordering("cosine", "", f"{store.library.value}, which has no other")]
    if store.library:
        return [Ordering("cosine", "", f"the default of {store.library.value}", is_assumed=True)]
    return []


def _spellings(name: str) -> str:
    return rf"{re.escape(identifier(name))}|\b{re.escape(name)}\b"


def distances_in(sql: str, store: Store) -> Iterator[tuple[Distance, str]]:
    """Each distance from the store's column that SQL or a plan holds, with the column's cast."""
    column = rf"(?:{_spellings(store.column.name)})\)?{_CAST}"
    for pattern in (rf"{column}[\s)]*{_OPERATOR}", rf"{_OPERATOR}[\s()]*(?:{_NAME}\.)*{column}"):
        for found in re.finditer(pattern, sql, re.I):
            cast = (found["cast"] or "").lower()
            is_idle = cast == store.column.type and store.is_typed
            yield DISTANCES[found["operator"]], "" if is_idle else cast


def plan_steps(catalog: Catalog, sql: str) -> list[plans.Node]:
    """The steps of a query's plan, which is not run. The caller holds the transaction."""
    root = catalog.session.run(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}")[0][0][0]["Plan"]
    return [step for step, _ in plans.walk(root)]
