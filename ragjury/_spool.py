"""Sequences of any length in little memory: a list that moves to disk, and a view of one."""

import marshal
import tempfile
import threading
import weakref
from abc import abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeVar, overload

from ragjury._disks import writing_temporary_files

T = TypeVar("T")

# A spool moves to disk once its items take about this much memory.
MEMORY_BYTES = 48 * 2**20
# What the objects of a typical row take in memory, besides their content.
_ITEM_OVERHEAD_BYTES = 600
# Small items are weighed only once in this many, and taken to be alike.
_MAX_UNWEIGHED = 31
_BLOCK_BYTES = 2**18


class LazySequence(Sequence[T]):
    """A sequence that gets each item when it is asked for. A slice of it is a list."""

    @abstractmethod
    def _item(self, position: int) -> T: ...

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self._item(position) for position in range(len(self))[index]]
        return self._item(index if index >= 0 else range(len(self))[index])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | LazySequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))


class Picked(LazySequence[T]):
    """The items at some positions of a sequence, without a copy of them."""

    def __init__(self, items: Sequence[T], positions: Sequence[int]) -> None:
        self._items = items
        self._positions = positions

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[T]:
        return map(self._items.__getitem__, self._positions)

    def _item(self, position: int) -> T:
        return self._items[self._positions[position]]


class Spool(LazySequence[T]):
    """A list of plain values that only grows. Once large, it moves to a temporary file.

    An item then takes 8 bytes of memory, and each reading gives a new copy of it. So never change
    an item in place: make a new spool of the changed items.
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._items: list[T] = []
        self._file: _ItemFile | None = None
        self._weight = 0
        self._weighed_items = 0
        self._next_weighing = 1
        for item in items:
            self.append(item)

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def append(self, item: T) -> None:
        if self._file:
            self._file.append(item)
            return
        self._items.append(item)
        if len(self._items) == self._next_weighing:
            self._weigh(item)

    def _weigh(self, item: T) -> None:
        size = _ITEM_OVERHEAD_BYTES
        with suppress(ValueError):
            size += len(marshal.dumps(item))  # type: ignore[arg-type]
        self._weight += size * (len(self._items) - self._weighed_items)
        self._weighed_items = len(self._items)
        self._next_weighing += 1 + min(_BLOCK_BYTES // size, _MAX_UNWEIGHED - 1, len(self._items))
        if self._weight > MEMORY_BYTES:
            file = _ItemFile()
            for each in self._items:
                file.append(each)
            self._file, self._items = file, []

    def __len__(self) -> int:
        return len(self._file.offsets) - 1 if self._file else len(self._items)

    def __iter__(self) -> Iterator[T]:
        return self._file.items() if self._file else iter(self._items)

    def _item(self, position: int) -> T:
        item: T = self._file.item(position) if self._file else self._items[position]
        return item


class _ItemFile:
    """Items one after another in a temporary file, which goes when they do."""

    def __init__(self) -> None:
        with writing_temporary_files():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        # Where each item begins, and where the last one ends.
        self.offsets = array("q", [0])
        self._unwritten = bytearray()
        # By position, the items that `marshal` refuses, such as a workbook's formatted cells.
        self._kept: dict[int, Any] = {}
        # What was read last: its offset, and its bytes.
        self._block = 0, b""

    def append(self, item: Any) -> None:
        try:
            content = marshal.dumps(item)
        except ValueError:
            self._kept[len(self.offsets) - 1] = item
            content = marshal.dumps(None)
        self._unwritten += content
        self.offsets.append(self.offsets[-1] + len(content))
        if len(self._unwritten) > _BLOCK_BYTES:
            self._flush()

    def item(self, position: int) -> Any:
        if position in self._kept:
            return self._kept[position]
        start, end = self.offsets[position], self.offsets[position + 1]
        block_start, block = self._block
        block_end = block_start + len(block)
        if start < block_start or end > block_end:
            # Reading ahead pays only while the items are asked for in their order.
            ahead = _BLOCK_BYTES if block_start <= start <= block_end else 0
            block_start, block = self._block = start, self._read(start, end + ahead)
        return marshal.loads(block[start - block_start : end - block_start])

    def items(self) -> Iterator[Any]:
        if self._kept:
            yield from map(self.item, range(len(self.offsets) - 1))
            return
        first = 0
        while first < len(self.offsets) - 1:
            base = self.offsets[first]
            last = max(bisect_right(self.offsets, base + _BLOCK_BYTES) - 1, first + 1)
            block = self._read(base, self.offsets[last])
            for start, end in pairwise(self.offsets[first : last + 1]):
                yield marshal.loads(block[start - base : end - base])
            first = last

    def _read(self, start: int, end: int) -> bytes:
        if self._unwritten:
            self._flush()
        with self._lock:
            self._file.seek(start)
            return self._file.read(end - start)

    def _flush(self) -> None:
        with self._lock, writing_temporary_files():
            self._file.seek(self.offsets[-1] - len(self._unwritten))
            while self._unwritten:
                del self._unwritten[: self._file.write(self._unwritten)]
