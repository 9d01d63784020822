"""A metric's scores as arrays. A finished metric also has a packed copy, which loads quickly."""

import base64
import io
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Row, Subquery, case, insert, select

from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import scores
from ragjury._store.blocks import storage
from ragjury._store.blocks.parts import Timeline, load_timeline
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction
from ragjury._store.schema import packed_scores

# The `kinds` of the outputs that have no value.
SKIPPED = -1
ERROR = -2
_KIND_BY_STATUS = {"ok": 0, "skipped": SKIPPED, "error": ERROR}
_ROW = np.dtype([("id", np.int64), ("kind", np.int64), ("number", np.float64)])


class ScoreColumn(NamedTuple):
    """One metric's scores on a run, as arrays in the order of the output ids.

    Attributes:
        ids: The ids of the outputs that have a score.
        numbers: Their values, with NaN where there is none.
        kinds: `SKIPPED`, `ERROR`, or else the index of the output's pattern (0 if there are none).
        patterns: For a metric that counts classes, each distinct combination of (class, verdict)
            pairs that an output has.
    """

    ids: Ids
    numbers: NDArray[np.floating[Any]]
    kinds: Ids
    patterns: list[tuple[tuple[str, str], ...]]


def load(tx: Transaction, run: RunInfo, metric: RunMetric) -> ScoreColumn:
    """Load a metric's scores, from its packed copy if it is finished and has one."""
    if metric.aggregate:
        packed = tx.execute(select(packed_scores).filter_by(run_metric_id=metric.id)).first()
        if packed:
            return _unpack(packed)
    if run.is_stream and run.cases >= storage.BLOCK_SIZE and has_blocks(metric):
        return load_on(tx, run, metric, load_timeline(tx, run))
    return _from_rows(tx, run, metric)


def load_on(tx: Transaction, run: RunInfo, metric: RunMetric, timeline: Timeline) -> ScoreColumn:
    """Load a metric's scores on a stream or a window, whose timeline is at hand."""
    if run.cases < storage.BLOCK_SIZE or not has_blocks(metric):
        return _from_rows(tx, run, metric)
    ids, numbers, kinds = timeline.load(tx, scores_part(metric))
    return ScoreColumn(ids, numbers, kinds, patterns=[])


def has_blocks(metric: RunMetric) -> bool:
    """Whether a stream's scores on this metric are packed. They must be plain, stored numbers."""
    return not (metric.from_labels or metric.metric.counts_classes)


def scores_part(metric: RunMetric) -> storage.Part:
    """A metric's scores as a part of a stream: the ids, the numbers and the kinds."""

    def read(tx: Transaction, run_id: int, first: int, last: int) -> storage.Arrays:
        ids, numbers, kinds = _arrays(tx, scores.between(metric.id, first, last))
        return [ids, numbers, kinds.astype(np.int8)]

    return storage.Part(f"metric {metric.id}", read, metric.id)


def is_packed(tx: Transaction, metric_id: int) -> bool:
    """Return whether a metric has a packed copy."""
    query = select(packed_scores.c.run_metric_id).filter_by(run_metric_id=metric_id)
    return tx.scalar(query) is not None


def _arrays(tx: Transaction, scored: Subquery) -> storage.Arrays:
    """Read rows of output id, status and value as the ids, the numbers and the kinds."""
    output_id, status, value = scored.c
    query = select(output_id, case(_KIND_BY_STATUS, value=status), value)
    # The rows go straight into an array, since as objects they would take seven times the memory.
    with tx.execute(query) as result:
        rows = np.fromiter(cast(Iterable[Any], result.cursor), _ROW)
    order = np.argsort(rows["id"])
    return [rows["id"][order], rows["number"][order], rows["kind"][order]]


def _from_rows(tx: Transaction, run: RunInfo, metric: RunMetric) -> ScoreColumn:
    ids, numbers, kinds = _arrays(tx, scores.values_query(run, metric))
    groups = scores.by_claims(tx, metric.id) if metric.metric.counts_classes else []
    for index, (_, output_ids) in enumerate(groups):
        places = np.searchsorted(ids, output_ids)
        # A stream's window has only some of the outputs.
        is_within = places < np.searchsorted(ids, output_ids, side="right")
        kinds[places[is_within]] = index
    patterns = [tuple((claim.text, claim.verdict) for claim in claims) for claims, _ in groups]
    return ScoreColumn(ids, numbers, kinds, patterns)


def pack(column: ScoreColumn) -> dict[str, object]:
    """Encode scores as a row of `packed_scores`.

    The row holds four arrays in NumPy's format, compressed and in base64: the first id, the steps
    from each id to the next, the numbers and the kinds.
    """
    first_id = column.ids[:1]
    id_steps = np.diff(column.ids, prepend=first_id)
    stream = io.BytesIO()
    for array in (first_id, id_steps, column.numbers, column.kinds):
        np.save(stream, _narrow_if_exact(array))
    compressed = zlib.compress(stream.getvalue(), level=1)
    return {"arrays": base64.b64encode(compressed).decode(), "patterns": column.patterns}


def _narrow_if_exact(array: NDArray[Any]) -> NDArray[Any]:
    """Convert an array to a smaller type, if that loses nothing."""
    with np.errstate(over="ignore"):
        narrow = array.astype(np.float32 if array.dtype.kind == "f" else np.int8)
    return narrow if np.array_equal(narrow, array, equal_nan=True) else array


def _unpack(packed: Row[Any]) -> ScoreColumn:
    first_id, id_steps, numbers, kinds = _saved_arrays(
        zlib.decompress(base64.b64decode(packed.arrays))
    )
    # A run's ids mostly follow each other, and then need no adding up.
    if len(first_id) and (id_steps[1:] == 1).all():
        ids = np.arange(int(first_id[0]), int(first_id[0]) + len(id_steps), dtype=np.int64)
    else:
        ids = first_id + id_steps.cumsum(dtype=np.int64)
    return ScoreColumn(
        ids=ids,
        numbers=numbers.astype(np.float64),
        # Bytes are compared sooner, but the indexes of patterns are also computed with.
        kinds=kinds.astype(np.int64 if packed.patterns else np.int8),
        patterns=[tuple(map(tuple, pattern)) for pattern in packed.patterns],
    )


def _saved_arrays(data: bytes) -> Iterator[NDArray[Any]]:
    """The arrays that `np.save` wrote one after another. Unlike `np.load`, this copies none."""
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        np.lib.format.read_magic(stream)
        (length,), _, dtype = np.lib.format.read_array_header_1_0(stream)
        yield np.frombuffer(data, dtype, length, stream.tell())
        stream.seek(length * dtype.itemsize, io.SEEK_CUR)


def save(tx: Transaction, metric_id: int, packed: dict[str, object]) -> None:
    """Store what `pack` returned.

    Save the metric's aggregate first. The copy is deleted with it when the metric is reopened.
    """
    tx.execute(insert(packed_scores), packed | {"run_metric_id": metric_id})
