"""A metric's scores as arrays. A finished metric keeps a packed copy, which reads in a moment."""

import base64
import io
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select

from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import scores
from ragjury._store.bulk import Ids, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import packed_scores

SKIPPED, ERROR = -1, -2


class Column(NamedTuple):
    """In the order of the output ids. A number is NaN where there is no value."""

    ids: Ids
    numbers: NDArray[np.floating[Any]]
    # `SKIPPED`, `ERROR`, or else the place of the case's pattern; 0 where the metric has none.
    kinds: Ids
    # Where the metric counts classes: what can happen to them in a case, as (class, verdict).
    patterns: list[tuple[tuple[str, str], ...]]


def load(tx: Transaction, run: RunInfo, metric: RunMetric) -> Column:
    own = select(packed_scores).filter_by(run_metric_id=metric.id)
    if not (metric.aggregate and (packed := tx.execute(own).first())):
        return _from_rows(tx, run, metric)
    stream = io.BytesIO(zlib.decompress(base64.b64decode(packed.arrays)))
    first, steps, numbers, kinds = (np.load(stream, allow_pickle=False) for _ in range(4))
    ids = first + steps.cumsum(dtype=np.int64)
    patterns = [tuple(map(tuple, pattern)) for pattern in packed.patterns]
    return Column(ids, numbers.astype(np.float64), kinds.astype(np.int64), patterns)


def is_packed(tx: Transaction, metric_id: int) -> bool:
    own = select(packed_scores.c.run_metric_id).filter_by(run_metric_id=metric_id)
    return tx.scalar(own) is not None


def _from_rows(tx: Transaction, run: RunInfo, metric: RunMetric) -> Column:
    rows = plain_rows(tx, select(scores.values_query(run, metric)))
    ids = np.array([row[0] for row in rows], dtype=np.int64)
    order, codes = np.argsort(ids), {"ok": 0, "skipped": SKIPPED, "error": ERROR}
    kinds = np.array([codes[row[1]] for row in rows], dtype=np.int64)[order]
    numbers, ids = np.array([row[2] for row in rows], dtype=np.float64)[order], ids[order]
    grouped = scores.by_claims(tx, metric.id) if metric.metric.counts_classes else []
    if grouped:
        place_of = {o: place for place, (_, own) in enumerate(grouped) for o in own}
        kinds[kinds == 0] = [place_of[output_id] for output_id in ids[kinds == 0].tolist()]
    patterns = [tuple((claim.text, claim.verdict) for claim in claims) for claims, _ in grouped]
    return Column(ids, numbers, kinds, patterns)


def pack(column: Column) -> dict[str, object]:
    """Four arrays in NumPy's format, each in a narrow type if that holds it exactly."""
    first, stream = column.ids[:1], io.BytesIO()
    for array in (first, np.diff(column.ids, prepend=first), column.numbers, column.kinds):
        with np.errstate(over="ignore"):
            narrow = array.astype(np.float32 if array.dtype.kind == "f" else np.int8)
        np.save(stream, narrow if np.array_equal(narrow, array, equal_nan=True) else array)
    text = base64.b64encode(zlib.compress(stream.getvalue(), 1)).decode()
    return {"arrays": text, "patterns": column.patterns}


def save(tx: Transaction, metric_id: int, packed: dict[str, object]) -> None:
    """After its aggregate, with which it goes when the metric is opened again."""
    tx.execute(insert(packed_scores), packed | {"run_metric_id": metric_id})
