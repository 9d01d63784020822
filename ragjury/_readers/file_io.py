"""Opening a file, perhaps gzipped, as bytes or as lines of text."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ragjury._errors import InputError
from ragjury._readers import limits
from ragjury._readers.table import Table

# A file larger than this is decoded in blocks of this size.
IN_MEMORY_BYTES = 2**24

# The encodings that a file may have, each with what a note calls it. UTF-8 needs no note.
_ENCODINGS = {
    "ascii": None,
    "utf-8": None,
    "utf-8-sig": None,
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16",
    "utf-16-be": "UTF-16",
    "utf-32": "UTF-32",
    "utf-32-le": "UTF-32",
    "utf-32-be": "UTF-32",
    "cp1252": "Windows-1252",
    "cp949": "CP949 (Korean)",
    "gb18030": "GB18030 (Chinese)",
    "cp932": "Shift JIS (Japanese)",
}
_LONG_ASCII_RUN = re.compile(rb"[\x00-\x7f]{20,}")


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


class _JoinedReader(io.RawIOBase):
    """A stream of one block of bytes after another."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._block.readinto(buffer):
            return size
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.readinto(buffer)


@contextmanager
def opened(path: Path, name: str) -> Iterator[io.BufferedReader]:
    """Open a file as bytes, unpacking it if it is gzipped. `name` is how messages call it."""
    if "\0" in str(path):
        raise InputError(f"Cannot read {name}: a path cannot hold a NUL character.")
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

    Only CR and LF end a line, because JSON strings may hold separators such as U+2028.
    """
    # An encoded copy of a whole block would take as much memory again.
    as_utf8 = (
        text[start : start + 2**18].encode()
        for text in _decode_blocks(_blocks(stream), table)
        for start in range(0, len(text), 2**18)
    )
    text = io.TextIOWrapper(io.BufferedReader(_JoinedReader(as_utf8)), "utf-8", newline="")
    number = 0
    while line := text.readline(limits.WHOLE_BYTES + 1):
        number += 1
        if len(line) > limits.WHOLE_BYTES:
            raise limits.too_large(table.name, f"line {number:,} is", limits.WHOLE_BYTES)
        yield line


def decode(content: bytes, table: Table) -> str:
    """Decode a whole file. An encoding other than UTF-8 is noted on the table."""
    return "".join(_decode_blocks([content], table))


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """A stream in blocks of whole lines, so that an encoding is not judged by half a word."""
    while block := stream.read(IN_MEMORY_BYTES):
        block += stream.readline(IN_MEMORY_BYTES)
        # In UTF-16 and UTF-32, a line feed has up to three more bytes.
        yield block + stream.read(-len(block) % 4)


def _decode_blocks(blocks: Iterable[bytes], table: Table) -> Iterator[str]:
    """Decode a file in the encoding of its first block that is more than ASCII."""
    encoding = "ascii"
    decoder = codecs.getincrementaldecoder(encoding)()
    row = 1
    try:
        for block in blocks:
            if encoding == "ascii":
                encoding = _detect_encoding(block)
                decoder = codecs.getincrementaldecoder(encoding)()
                if name := _ENCODINGS[encoding]:
                    advice = "If its text looks wrong, save it as UTF-8."
                    table.notes.append(f"Not UTF-8; read as {name}. {advice}")
            # A file that is cut short must fail before its rows are read, if it is one block.
            text = decoder.decode(block, final=len(block) < IN_MEMORY_BYTES)
            row += text.count("\n")
            yield text
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        row += error.object[: error.start].decode(encoding, "replace").count("\n")
        cause = "the text is damaged, or in an encoding that is not read. Save it as UTF-8."
        raise table.fault(row, None, cause) from None


def _detect_encoding(content: bytes) -> str:
    if content.isascii() and b"\0" not in content:
        return "ascii"
    import chardet

    # chardet judges the language by the first 16 KB, where English would drown the few words that
    # tell. So long runs of ASCII lose their middles, four bytes at a time to keep UTF-32 in step.
    sample = _LONG_ASCII_RUN.sub(lambda run: run[0][: 8 + len(run[0]) % 4] + run[0][-8:], content)
    detected = chardet.detect(
        sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1, compat_names=False
    )
    # It names no encoding for what it takes to be binary, such as ASCII with a NUL from a PDF.
    return detected["encoding"] or "utf-8"
