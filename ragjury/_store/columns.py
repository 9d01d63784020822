"""A metric's scores as arrays. A finished metric keeps a packed copy, which reads in a moment."""

import base64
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
    arrays = np.frombuffer(zlib.decompress(base64.b64decode(packed.arrays)), "<i8")
    steps, numbers, kinds = arrays.reshape(3, -1)
    patterns = [tuple(map(tuple, pattern)) for pattern in packed.patterns]
    return Column(steps.cumsum(), numbers.view("<f8"), kinds, patterns)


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
    numbers = column.numbers.astype("<f8").view("<i8")
    arrays = np.stack([np.diff(column.ids, prepend=0), numbers, column.kinds]).astype("<i8")
    text = base64.b64encode(zlib.compress(arrays.tobytes(), 1)).decode()
    return {"arrays": text, "patterns": column.patterns}


def save(tx: Transaction, metric_id: int, packed: dict[str, object]) -> None:
    """After its aggregate, with which it goes when the metric is opened again."""
    tx.execute(insert(packed_scores), packed | {"run_metric_id": metric_id})
