"""Estimates of how large a table and its B-tree indexes would be if they were written anew.

Rows are counted in a sample of the pages, since the statistics' count is stale just when it
matters, after a large DELETE. The sizes are those of PostgreSQL's page layout.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragjury._diagnostics.catalog import Catalog, Index, Table
from ragjury._diagnostics.session import Unavailable

_PAGE_HEADER = 24
_LINE_POINTER = 4
_ROW_HEADER = 23
_ENTRY_HEADER = 8
_BTREE_FOOTER = 16
_ROW_ADDRESS = 6
_ALIGNMENTS = {"c": 1, "s": 2, "i": 4, "d": 8}
_PLACES = np.arange(8)
# A shorter value has a header of one byte instead of four, and is not aligned.
_SHORT_VALUE = 127
# A TOAST table holds its values in chunks, four to a page, and the last chunk of each leaves a gap.
_TOAST_FILL = 0.8


@dataclass(frozen=True)
class Estimate:
    """The size of a table with its TOAST table, or of one of its indexes, now and at best."""

    table: Table
    index: Index | None
    bytes: int
    compact_bytes: float
    is_exclusion: bool = False

    @property
    def wasted_bytes(self) -> float:
        return max(self.bytes - self.compact_bytes, 0)

    @property
    def wasted_share(self) -> float:
        return self.wasted_bytes / max(self.bytes, 1)


def estimate(
    catalog: Catalog, table: Table, indexes: Sequence[Index], max_pages: float
) -> list[Estimate]:
    """Estimate a table that holds rows itself, and these B-tree indexes of it."""
    if cause := catalog.obstacle(table):
        raise cause
    layouts = catalog.session.catalog("table_layouts", tables=[table.oid])
    if not layouts:
        raise Unavailable("Only the size of a table of the heap access method can be estimated.")
    (layout,) = layouts
    columns = [column for column in layout.columns if not column["is_dropped"]]
    toastable = [column for column in columns if column["may_be_toasted"]]
    by_oid = {index.oid: index for index in indexes}
    btrees = catalog.session.catalog("btree_layouts", indexes=list(by_oid)) if indexes else []

    # pg_column_size gives a TOASTed value's stored size without reading it.
    sizes = [f"sum(pg_column_size({column['sql']}))" for column in toastable]
    measures = [
        "count(*)",
        f"ARRAY[{', '.join(sizes)}]::float8[]",
        *(_measuring(by_oid[btree.oid], btree) for btree in btrees),
    ]
    share = min(1, max_pages / max(table.pages, 1))
    listed = ", ".join(f"{sql} AS measure_{number}" for number, sql in enumerate(measures))
    seen, stored, *entries = catalog.session.read(
        f"SELECT {listed} FROM {table.source(share, only=True)}"
    )[0]
    rows = seen / share
    page = catalog.server.page_bytes
    compact = 0.0
    if rows:
        _require_statistics(table, columns)
        compact = _heap_pages(layout, rows, page) * page
        outside = sum(
            (size or 0) / share - rows * (1 - column["nulls"]) * column["width"]
            for column, size in zip(toastable, stored, strict=True)
        )
        # What the TOAST table cannot hold is in rows that have grown since the last ANALYZE.
        compact += max(min(outside / _TOAST_FILL, layout.toast_bytes), outside, 0)
    estimates = [Estimate(table, None, layout.heap_bytes + layout.toast_bytes, compact)]
    for btree, (count, keys, *widths) in zip(btrees, entries, strict=True):
        index = by_oid[btree.oid]
        # A sample shows fewer repeats of a key than there are, so this errs towards less bloat.
        pages = _btree_pages(btree, count / share, keys / share, widths, page)
        estimates.append(Estimate(table, index, index.bytes, pages * page, btree.is_exclusion))
    return estimates


def _require_statistics(table: Table, columns: Sequence[Mapping[str, Any]]) -> None:
    unknown = [column for column in columns if column["width"] is None]
    if any(not column["is_analysable"] for column in unknown):
        raise Unavailable("The statistics of one of its columns are switched off.")
    if unknown:
        detail = f"{table.sql} has not been analysed, so the width of its rows is unknown."
        raise Unavailable(detail, f"ANALYZE {table.sql};")


def _measuring(index: Index, btree: Any) -> str:
    """The aggregates for an index's number of entries, its distinct keys, and its mean widths."""
    where = f" FILTER (WHERE {index.predicate})" if index.predicate else ""
    sizes = [f"pg_column_size({column['sql']})" for column in btree.columns]
    if btree.is_deduplicated:
        # All its NULLs share an entry, so their width does not count.
        parts = ["count(*)", f"count(DISTINCT {btree.columns[0]['sql']})", f"avg({sizes[0]})"]
    else:
        parts = ["count(*)", "count(*)", *(f"avg(coalesce({size}, 0))" for size in sizes)]
    return f"ARRAY[{', '.join(part + where for part in parts)}]::float8[]"


class _Row:
    """The mean size of a row, as its values are added one by one.

    Padding depends on where the value before ended, so `ends` has the share of the rows that end
    at each of the eight places past a multiple of eight bytes.
    """

    def __init__(self) -> None:
        self.size = 0.0
        self.ends = np.eye(8)[0]

    def add(self, column: Mapping[str, Any], width: float, present: float, varies: bool) -> None:
        """Add a column whose values have this mean width, and which this share of the rows have."""
        is_short = column["length"] < 0 and width <= _SHORT_VALUE
        padding = -_PLACES % (1 if is_short else _ALIGNMENTS[column["align"]])
        ends = np.bincount((_PLACES + padding + round(width)) % 8, self.ends, 8)
        self.size += present * (width + float(padding @ self.ends))
        self.ends = (1 - present) * self.ends + present * (1 / 8 if varies else ends)

    @property
    def padded_size(self) -> float:
        return round(self.size + float((-_PLACES % 8) @ self.ends), 6)


def _heap_pages(layout: Any, rows: float, page: int) -> float:
    data = _Row()
    # The share of the rows that have no NULL. The others carry a bit for each column.
    whole = 1.0
    for column in layout.columns:
        present = 0 if column["is_dropped"] else 1 - column["nulls"]
        whole *= present
        data.add(column, column["width"] or 0, present, varies=column["length"] < 0)
    plain, with_bits = (
        8 * math.ceil((_ROW_HEADER + bits / 8) / 8) for bits in (0, len(layout.columns))
    )
    row = whole * plain + (1 - whole) * with_bits + data.padded_size + _LINE_POINTER
    room = page * layout.fillfactor / 100 - _PAGE_HEADER
    return math.ceil(rows / max(room // row, 1))


def _btree_pages(
    btree: Any, entries: float, keys: float, widths: Sequence[float | None], page: int
) -> float:
    key = _Row()
    for column, measured in zip(btree.columns, widths, strict=True):
        width = measured or 0
        if column["is_expression"] and column["length"] < 0 and 3 < width <= _SHORT_VALUE:
            width -= 3  # it was measured in memory, with the long header
        key.add(column, width, 1, varies=width != round(width))
    entry = _ENTRY_HEADER + key.padded_size + _LINE_POINTER
    room = (page - _PAGE_HEADER - _BTREE_FOOTER) * btree.fillfactor / 100
    per_page = max(room // entry, 2)
    leaves = entries / per_page
    if btree.is_deduplicated:
        # Equal keys share an entry, with a list of addresses that fills a tenth of a page at most.
        lists = keys + entries * _ROW_ADDRESS / (page / 10)
        leaves = min(leaves, (lists * entry + entries * _ROW_ADDRESS) / room)
    # With the levels above the leaves, and the page of metadata.
    return float(math.ceil(leaves * per_page / (per_page - 1)) + 1)
