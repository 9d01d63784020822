"""TREC's qrels and runs, and BEIR's qrels: a line a document, gathered into a row a query."""

import math
import re
from collections.abc import Iterable, Sequence

from ragjury._formatting import short_repr
from ragjury._readers.table import Table

_SHAPES = {
    "TREC qrels": re.compile(r"[^\s,;|]+\s+(?:\d+(?:\.\d+)?|Q0)\s+\S+\s+-?\d+"),
    "a TREC run": re.compile(r"\S+\s+(?:Q0|0)\s+\S+\s+\d+\s+[-+.\deE]+\s+\S+", re.IGNORECASE),
    "BEIR qrels": re.compile(r"query-id\s+corpus-id\s+score", re.IGNORECASE),
}


def _is_data(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def kind_of(head: Sequence[str]) -> str | None:
    first = next(filter(_is_data, head), "").strip()[:2000]
    return next((kind for kind, shape in _SHAPES.items() if shape.fullmatch(first)), None)


def read(kind: str, lines: Iterable[str], table: Table) -> None:
    table.typed, table.kind = True, kind
    # The number of fields, and the places of the document and of its grade or score.
    width, doc_at, value_at = {"TREC qrels": (4, 2, 3), "a TREC run": (6, 2, 4)}.get(
        kind, (3, 1, 2)
    )
    numbered = ((number, line) for number, line in enumerate(lines, 1) if _is_data(line))
    if kind == "BEIR qrels":
        next(numbered)
    queries: dict[str, tuple[int, dict[str, float]]] = {}
    for number, line in numbered:
        fields = line.strip().split("\t" if kind == "BEIR qrels" and "\t" in line else None)
        if len(fields) != width:
            raise table.fault(number, None, f"expected {width} fields, as in {kind}.")
        try:
            value = float(fields[value_at])
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise table.fault(
                number, None, f"expected a number, found {short_repr(fields[value_at])}."
            )
        docs = queries.setdefault(fields[0], (number, {}))[1]
        if fields[doc_at] in docs:
            cause = f"the query {short_repr(fields[0])} has {short_repr(fields[doc_at])} twice."
            raise table.fault(number, None, cause)
        docs[fields[doc_at]] = value
    for query, (number, docs) in queries.items():
        if kind == "a TREC run":
            # As trec_eval ranks them: the rank column does not count.
            ranked = sorted(docs, key=lambda doc: (docs[doc], doc), reverse=True)
            table.add(number, {"id": query, "context_ids": ranked})
        else:
            table.add(number, {"id": query, "relevant_ids": docs})
