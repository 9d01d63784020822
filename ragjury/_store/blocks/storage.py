"""Loading, saving and forgetting the blocks of one part of a run or a stream."""

import base64
import binascii
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, func, insert, select

from ragjury._store.bulk import batches, plain_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import outputs, packed_blocks

# A block has the outputs whose id, divided by this, gives its number. A change needs a migration.
BLOCK_SIZE = 16_384
# Decompressing is slow unless the data shrank to this share of its size.
_MAX_COMPRESSED_SHARE = 0.25

# Parallel arrays. The first has output ids, in ascending order.
Arrays = list[NDArray[Any]]


class Part(NamedTuple):
    """Some of what is known about a run's outputs, which is loaded together.

    Attributes:
        name: What its blocks are stored under.
        read: Reads it from the rows, given the run's id and the first and the last output id.
        metric_id: If it is a metric's scores, that metric, with which its blocks are deleted.
    """

    name: str
    read: Callable[[Transaction, int, int, int], Arrays]
    metric_id: int | None = None


def numbers_between(first_output: int, last_output: int) -> range:
    """The numbers of the blocks that a span of output ids falls in."""
    return range(first_output // BLOCK_SIZE, last_output // BLOCK_SIZE + 1)


def all_numbers(tx: Transaction, run_id: int) -> range:
    """The numbers of a run's blocks."""
    first, last = (
        tx.scalar(select(end(outputs.c.id)).filter_by(run_id=run_id)) or 0
        for end in (func.min, func.max)
    )
    return numbers_between(first, last)


def load(tx: Transaction, run_id: int, part: Part, numbers: range) -> Arrays:
    """Load a part's blocks as one set of arrays, from the rows where they are not packed."""
    query = select(*packed_blocks.c["number", "arrays"]).filter_by(run_id=run_id, part=part.name)
    query = query.where(packed_blocks.c.number.between(numbers[0], numbers[-1]))
    packed = dict(plain_rows(tx, query))

    def pieces() -> Iterator[Arrays]:
        unread = numbers.start
        for number in [*sorted(packed), numbers.stop]:
            if unread < number:
                yield _read(tx, run_id, part, range(unread, number))
            if number in packed:
                yield _unpack(packed.pop(number), number)
            unread = number + 1

    return [np.concatenate(arrays) for arrays in zip(*pieces(), strict=True)]


def _read(tx: Transaction, run_id: int, part: Part, numbers: range) -> Arrays:
    return part.read(tx, run_id, *ids_of(numbers))


def ids_of(numbers: range) -> tuple[int, int]:
    """The first and the last output id that these blocks can hold."""
    return numbers.start * BLOCK_SIZE, numbers.stop * BLOCK_SIZE - 1


def packed_sizes(tx: Transaction, run_id: int) -> dict[tuple[str, int], int]:
    """The length of each packed block's arrays, by its part's name and its number."""
    query = select(*packed_blocks.c["part", "number", "size"]).filter_by(run_id=run_id)
    return {(part, number): size for part, number, size in plain_rows(tx, query)}


def save(tx: Transaction, run_id: int, part: Part, number: int) -> None:
    """Read one block of a part from the rows, and store it packed."""
    arrays = _read(tx, run_id, part, range(number, number + 1))
    row = {"size": len(arrays[0]), "arrays": _packed(arrays, number)}
    key = {"run_id": run_id, "part": part.name, "number": number, "run_metric_id": part.metric_id}
    tx.execute(insert(packed_blocks), key | row)


def forget(
    tx: Transaction, run_id: int, output_ids: Iterable[int], only: Part | None = None
) -> None:
    """Delete the blocks that hold these outputs of a stream: those of every part, or of one."""
    statement = delete(packed_blocks).filter_by(run_id=run_id)
    if only:
        statement = statement.filter_by(part=only.name)
    for numbers in batches({output_id // BLOCK_SIZE for output_id in output_ids}):
        tx.execute(statement.where(packed_blocks.c.number.in_(numbers)))


def forget_metric(tx: Transaction, metric_id: int) -> None:
    """Delete all the blocks of a metric's scores."""
    tx.execute(delete(packed_blocks).filter_by(run_metric_id=metric_id))


def _packed(arrays: Arrays, number: int) -> str:
    """Encode each array as a line. The ids are given as the steps between them."""
    ids, *others = arrays
    steps = np.diff(ids, prepend=number * BLOCK_SIZE).astype(np.int16)
    return "\n".join(map(_line, (steps, *others)))


def _line(array: NDArray[Any]) -> str:
    """An array's type, its form, and its bytes in base64. Of a range, only the ends are given."""
    if array.dtype == np.int64 and len(array) and (np.diff(array) == 1).all():
        return f"{array.dtype.str} range {array[0]}..{array[-1]}"
    data, form = array.tobytes(), "plain"
    compressed = zlib.compress(data, level=1)
    if len(compressed) < _MAX_COMPRESSED_SHARE * len(data):
        data, form = compressed, "zlib"
    return f"{array.dtype.str} {form} {base64.b64encode(data).decode()}"


def _unpack(packed: str, number: int) -> Arrays:
    steps, *others = map(_array, packed.split("\n"))
    return [number * BLOCK_SIZE + steps.cumsum(dtype=np.int64), *others]


def _array(line: str) -> NDArray[Any]:
    dtype, form, encoded = line.split(" ", 2)
    if form == "range":
        first, last = map(int, encoded.split(".."))
        return np.arange(first, last + 1, dtype=dtype)
    data = binascii.a2b_base64(encoded)
    return np.frombuffer(zlib.decompress(data) if form == "zlib" else data, dtype)
