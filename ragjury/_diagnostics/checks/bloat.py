"""Tables and B-tree indexes that take far more space than their rows need."""

from dataclasses import replace

from ragjury._diagnostics.catalog import Catalog, Index, Table
from ragjury._diagnostics.compact_sizes import Estimate, estimate
from ragjury._diagnostics.findings import or_passed, page_limit, unavailable
from ragjury._diagnostics.fixes.indexing import rebuild_index
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.horizon import advice_on_holder, lasting_holder
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, amount

# A first look at so many pages tells which tables deserve a larger sample.
_FIRST_PAGES = 500
_SECOND_PAGES = 3_000
# The share of the thresholds from which it does.
_SUSPECT = 0.6
# Up to these sizes, before and after, a rewrite holds its lock for seconds.
_QUICK_BYTES = 512 * 2**20
_QUICK_COMPACT_BYTES = 64 * 2**20


def bloat(catalog: Catalog) -> list[Check]:
    """Estimate the space that only writing a table or an index anew would give back."""
    thresholds = catalog.thresholds
    min_bytes = thresholds.bloat_mb * 2**20
    # What is smaller than the limit cannot waste as much. Partitions are judged one by one.
    large = [
        (table, indexes)
        for table in catalog.relations.values()
        if table.kind in "rm" and table.is_populated
        if (indexes := _btrees(table, min_bytes)) or table.bytes >= min_bytes
    ]
    causes: dict[str, Unavailable] = {}

    def look(tables: list[tuple[Table, list[Index]]], max_pages: float) -> list[Estimate]:
        pages = min(page_limit([table.pages for table, _ in tables]), max_pages)
        estimates = []
        for table, indexes in tables:
            try:
                estimates += estimate(catalog, table, indexes, pages)
            except catalog.session.errors as error:
                causes[table.sql] = catalog.session.explain(error)
        return estimates

    def exceeds(found: Estimate, scale: float = 1) -> bool:
        return found.wasted_share >= scale * thresholds.bloat_share and found.wasted_bytes >= max(
            scale * min_bytes, 1
        )

    suspects = {found.table.oid for found in look(large, _FIRST_PAGES) if exceeds(found, _SUSPECT)}
    closer = look([pair for pair in large if pair[0].oid in suspects], _SECOND_PAGES)
    bloated = [found for found in closer if exceeds(found)]
    holder = lasting_holder(catalog) if bloated else None
    findings = [
        with_fix(
            _finding(catalog, found),
            Fix((advice_on_holder(holder),)) if holder else _rewriting(catalog, found),
        )
        for found in bloated
    ]
    findings += unavailable("bloat", "table", causes.items())
    detail = f"No table or B-tree index is large enough to waste {thresholds.bloat_mb:g} MB."
    if large:
        detail = (
            f"No table or B-tree index wastes {amount(thresholds.bloat_share, 'share')} of its "
            f"space, by an estimate of the {pluralize(len(large), 'table')} large enough to matter."
        )
    return or_passed(findings, "bloat", detail, "table")


def _btrees(table: Table, min_bytes: float) -> list[Index]:
    return [
        index
        for index in table.indexes
        if index.method == "btree" and index.is_valid and index.bytes >= min_bytes
    ]


def _finding(catalog: Catalog, found: Estimate) -> Check:
    limit = catalog.thresholds.bloat_share
    kind = "index" if found.index else "table"
    return Check(
        "bloat",
        (found.index or found.table).sql,
        "warn",
        found.wasted_share,
        f"The {kind} takes {amount(found.bytes, 'bytes')}, and would take about "
        f"{amount(found.compact_bytes, 'bytes')} if it were written anew.",
        unit="share",
        target=f"under {amount(limit, 'share')}, or under {catalog.thresholds.bloat_mb:g} MB",
        limit=limit,
    )


def _rewriting(catalog: Catalog, found: Estimate) -> Fix:
    """The fix for bloat. It names no table to try it on, since a copy has no bloat."""
    table = found.table
    if found.is_exclusion:
        return Fix(("The index of an exclusion constraint can only be rebuilt under a lock.",))
    if found.index:
        return replace(rebuild_index(catalog, table, found.index), tables=())
    # Other kinds of index, HNSW above all, take far longer to build than the rows to copy.
    is_quick = (
        found.bytes <= _QUICK_BYTES
        and found.compact_bytes <= _QUICK_COMPACT_BYTES
        and all(index.method == "btree" for index in table.indexes)
    )
    if not is_quick:
        advice = (
            "New rows will use that space again. To give it back without locking the table for "
            "long, use pg_repack."
        )
        return Fix((advice,))
    note = (
        "Queries on the table wait while it is rewritten, which takes seconds at this size. This "
        "never waits for its lock: if the table is in use, it only warns, and can be run again."
    )
    return Fix((note,), standalone=(f"VACUUM (FULL, SKIP_LOCKED, ANALYZE) {table.sql}",))
