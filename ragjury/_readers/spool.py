"""A large file's rows, kept in a temporary file until they are needed."""

import marshal
import tempfile
import weakref
from collections.abc import ItemsView, Iterator, KeysView, Mapping
from typing import Any

_WRITE_BUFFER_BYTES = 2**20


class Spool:
    """A temporary file of rows. Each stored row is replaced by a mapping that reads it back."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as its rows)
        weakref.finalize(self, self._file.close)
        self._end = 0
        # Rows are read and written in turns, and each turn would empty the file's own buffer.
        self._unwritten = bytearray()
        self._last_loaded: tuple[int, dict[str, Any]] = (-1, {})

    def store(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        """Write a row to the file, and return a read-only stand-in for it."""
        content = marshal.dumps(dict(row))
        self._unwritten += content
        self._end += len(content)
        if len(self._unwritten) > _WRITE_BUFFER_BYTES:
            self._flush()
        return _SpooledRow(self, self._end - len(content), len(content))

    def load(self, start: int, size: int) -> dict[str, Any]:
        """Read the row at this offset. The last row read is cached."""
        if self._last_loaded[0] != start:
            if start + size > self._end - len(self._unwritten):
                self._flush()
            self._file.seek(start)
            self._last_loaded = start, marshal.loads(self._file.read(size))
        return self._last_loaded[1]

    def _flush(self) -> None:
        self._file.seek(self._end - len(self._unwritten))
        self._file.write(self._unwritten)
        self._unwritten.clear()


class _SpooledRow(Mapping[str, Any]):
    """A row that is read from its spool whenever it is used."""

    __slots__ = ("_size", "_spool", "_start")

    def __init__(self, spool: Spool, start: int, size: int) -> None:
        self._spool = spool
        self._start = start
        self._size = size

    def _row(self) -> dict[str, Any]:
        return self._spool.load(self._start, self._size)

    def __getitem__(self, key: str) -> Any:
        return self._row()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._row())

    def __len__(self) -> int:
        return len(self._row())

    # Mapping's own versions of these would go through the methods above for every key.

    def get(self, key: str, default: Any = None) -> Any:
        return self._row().get(key, default)

    def keys(self) -> KeysView[str]:
        return self._row().keys()

    def items(self) -> ItemsView[str, Any]:
        return self._row().items()
