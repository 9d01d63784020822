"""A large file's rows, kept in a temporary file until they are needed."""

import marshal
import tempfile
import weakref
from collections.abc import ItemsView, Iterator, KeysView, Mapping
from typing import Any

_BLOCK = 2**20


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as its rows)
        weakref.finalize(self, self._file.close)
        self._end = 0
        # Rows are read and written in turns, and each turn would empty the file's own buffer.
        self._unwritten = bytearray()
        self._last: tuple[int, dict[str, Any]] = (-1, {})

    def hold(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        content = marshal.dumps(dict(row))
        self._unwritten += content
        self._end += len(content)
        if len(self._unwritten) > _BLOCK:
            self._flush()
        return _Held(self, self._end - len(content), len(content))

    def load(self, start: int, size: int) -> dict[str, Any]:
        if self._last[0] != start:
            if start + size > self._end - len(self._unwritten):
                self._flush()
            self._file.seek(start)
            self._last = start, marshal.loads(self._file.read(size))
        return self._last[1]

    def _flush(self) -> None:
        self._file.seek(self._end - len(self._unwritten))
        self._file.write(self._unwritten)
        self._unwritten.clear()


class _Held(Mapping[str, Any]):
    __slots__ = ("_size", "_spool", "_start")

    def __init__(self, spool: Spool, start: int, size: int) -> None:
        self._spool, self._start, self._size = spool, start, size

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
