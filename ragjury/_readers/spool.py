"""A large file's rows, kept in a temporary file until they are needed."""

import marshal
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from typing import Any


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as its rows)
        weakref.finalize(self, self._file.close)
        self._end = 0
        self._last: tuple[int, dict[str, Any]] = (-1, {})

    def hold(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        content = marshal.dumps(dict(row))
        self._file.seek(self._end)
        self._end += self._file.write(content)
        return _Held(self, self._end - len(content), len(content))

    def load(self, start: int, size: int) -> dict[str, Any]:
        if self._last[0] != start:
            self._file.seek(start)
            self._last = start, marshal.loads(self._file.read(size))
        return self._last[1]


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
