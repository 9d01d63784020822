"""Reading TREC qrels, TREC runs and BEIR qrels.

These files have one line per document. The lines are gathered into one row per query.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ragjury._formatting import short_repr
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table


class _Layout(NamedTuple):
    """A format's first line, its number of fields, and where the id and the grade or score are."""

    first_line: re.Pattern[str]
    width: int
    doc_index: int
    value_index: int


_LAYOUTS = {
    SourceFormat.TREC_QRELS: _Layout(
        re.compile(r"[^\s,;|]+\s+(?:\d+(?:\.\d+)?|Q0)\s+\S+\s+-?\d+"),
        width=4,
        doc_index=2,
        value_index=3,
    ),
    SourceFormat.TREC_RUN: _Layout(
        re.compile(r"\S+\s+(?:Q0|0)\s+\S+\s+\d+\s+[-+.\deE]+\s+\S+", re.IGNORECASE),
        width=6,
        doc_index=2,
        value_index=4,
    ),
    SourceFormat.BEIR_QRELS: _Layout(
        re.compile(r"query-id\s+corpus-id\s+score", re.IGNORECASE),
        width=3,
        doc_index=1,
        value_index=2,
    ),
}


def _is_data(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def detect_format(head: Sequence[str]) -> SourceFormat | None:
    """The ranking format that a file's first lines show, if any."""
    first_line = next(filter(_is_data, head), "").strip()[:2000]
    for source_format, layout in _LAYOUTS.items():
        if layout.first_line.fullmatch(first_line):
            return source_format
    return None


def read(source_format: SourceFormat, lines: Iterable[str], table: Table) -> None:
    """Add a row per query to the table: `context_ids` from a run, `relevant_ids` from qrels."""
    table.typed = True
    table.source_format = source_format
    layout = _LAYOUTS[source_format]
    is_beir = source_format is SourceFormat.BEIR_QRELS
    numbered_lines = ((number, line) for number, line in enumerate(lines, 1) if _is_data(line))
    if is_beir:
        next(numbered_lines)  # Its first line is a header.

    # For each query: the number of its first line, and each document's grade or score.
    queries: dict[str, tuple[int, dict[str, float]]] = {}
    for number, line in numbered_lines:
        fields = line.strip().split("\t" if is_beir and "\t" in line else None)
        if len(fields) != layout.width:
            cause = f"expected {layout.width} fields, as in {source_format.display_name}."
            raise table.fault(number, None, cause)
        query_id = fields[0]
        doc_id = fields[layout.doc_index]
        try:
            value = float(fields[layout.value_index])
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            cause = f"expected a number, found {short_repr(fields[layout.value_index])}."
            raise table.fault(number, None, cause)
        _, values = queries.setdefault(query_id, (number, {}))
        if doc_id in values:
            cause = f"the query {short_repr(query_id)} has {short_repr(doc_id)} twice."
            raise table.fault(number, None, cause)
        values[doc_id] = value

    for query_id, (number, values) in queries.items():
        if source_format is SourceFormat.TREC_RUN:
            # Like trec_eval, rank by score and then by id, and ignore the rank column.
            ranked = sorted(values, key=lambda doc_id: (values[doc_id], doc_id), reverse=True)
            table.add(number, {"id": query_id, "context_ids": ranked})
        else:
            table.add(number, {"id": query_id, "relevant_ids": values})
