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
from ragjury._readers.decoding import decode, detect_encoding
from ragjury._readers.spool import Spool
from ragjury._readers.table import Table

# A file larger than this is streamed, and its rows are spooled to disk.
IN_MEMORY_BYTES = 2**24


class _LimitedGzipReader(io.RawIOBase):
    """A stream of unpacked bytes that raises `InputError` once it passes a limit."""

    def __init__(self, file: IO[bytes], name: str, limit: int) -> None:
        self._gzip = gzip.GzipFile(fileobj=file)
        self._name = name
        self._limit = limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._gzip.readinto(memoryview(buffer)[: 2**20])
        if self._gzip.tell() > self._limit:
            raise limits.too_large(self._name, "unpacked, it is", self._limit)
        return size


class _ChainedReader(io.RawIOBase):
    """A stream of the bytes already read, then the rest. A pipe cannot be rewound instead."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        part = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(part)] = part
        return len(part)


@contextmanager
def opened(path: Path, name: str) -> Iterator[io.BufferedReader]:
    """Open a file as bytes, unpacking it if it is gzipped. `name` is how messages call it."""
    try:
        with path.open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) > limits.FILE_BYTES:
                raise limits.too_large(name, "the file is", limits.FILE_BYTES)
            if file.peek(2)[:2] == b"\x1f\x8b":
                yield io.BufferedReader(_LimitedGzipReader(file, name, limits.unpacked_limit(size)))
            else:
                yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def text_lines(stream: IO[bytes], table: Table) -> Iterator[str]:
    """The decoded lines of a stream, each with its line ending.

    Only CR and LF end a line, because JSON strings may hold separators such as U+2028. For a large
    stream, the table is given a spool.
    """
    head = stream.read(IN_MEMORY_BYTES + 1)
    if len(head) <= IN_MEMORY_BYTES:
        yield from io.StringIO(decode(head, table), newline="")
        return
    table.spool = Spool()
    encoding = detect_encoding(head, table, is_whole=False)
    text = io.TextIOWrapper(io.BufferedReader(_ChainedReader(head, stream)), encoding, newline="")
    number = 0
    try:
        while line := text.readline(limits.WHOLE_BYTES + 1):
            number += 1
            if len(line) > limits.WHOLE_BYTES:
                raise limits.too_large(table.name, f"line {number:,} is", limits.WHOLE_BYTES)
            yield line
    except UnicodeError:
        cause = f"at or near this row, the text is not valid {encoding}. Save it as UTF-8."
        raise table.fault(number + 1, None, cause) from None
