"""Opening a file, perhaps gzipped, as bytes or as lines of text."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ragjury._errors import InputError
from ragjury._readers import limits
from ragjury._readers.decoding import decode, encoding_of
from ragjury._readers.spool import Spool
from ragjury._readers.table import Table

# A larger file is streamed, and its rows wait on disk.
IN_MEMORY_BYTES = 2**24


class _Unpacking(io.RawIOBase):
    def __init__(self, file: IO[bytes], name: str, limit: int) -> None:
        self._packed, self._name, self._limit = gzip.GzipFile(fileobj=file), name, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._packed.readinto(memoryview(buffer)[: 2**20])
        if self._packed.tell() > self._limit:
            raise limits.too_large(self._name, "unpacked, it is", self._limit)
        return size


class _Rejoined(io.RawIOBase):
    """The bytes that were looked at, then the rest. A pipe could not be rewound."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        part = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(part)] = part
        return len(part)


@contextmanager
def opened(path: Path, name: str) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) > limits.FILE_BYTES:
                raise limits.too_large(name, "the file is", limits.FILE_BYTES)
            if file.peek(2)[:2] == b"\x1f\x8b":
                yield io.BufferedReader(_Unpacking(file, name, limits.unpacked_limit(size)))
            else:
                yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def text_lines(stream: IO[bytes], table: Table) -> Iterator[str]:
    """Each with its ending. Only CR and LF end one: JSON strings may hold U+2028 and its kin."""
    head = stream.read(IN_MEMORY_BYTES + 1)
    if len(head) <= IN_MEMORY_BYTES:
        yield from io.StringIO(decode(head, table), newline="")
        return
    table.spool = Spool()
    encoding = encoding_of(head, table, is_whole=False)
    text = io.TextIOWrapper(io.BufferedReader(_Rejoined(head, stream)), encoding, newline="")
    number = 0
    try:
        while line := text.readline(limits.WHOLE_BYTES + 1):
            number += 1
            if len(line) > limits.WHOLE_BYTES:
                raise limits.too_large(table.name, f"line {number:,} is", limits.WHOLE_BYTES)
            yield line
    except UnicodeError:
        cause = f"from about here, the text is not {encoding}. Save it as UTF-8."
        raise table.fault(number + 1, None, cause) from None
