"""Size limits for input files. They are far above real use, and are checked before the work."""

import io
import re
import zipfile
from typing import IO

from ragjury._errors import InputError

FILE_BYTES = 4 * 2**30
UNPACKED_BYTES = 4 * 2**30
# The limit for what cannot be streamed: one JSON document, a workbook, or one line.
WHOLE_BYTES = 2**29
CELL_CHARACTERS = 16 * 2**20
WORKBOOK_CELLS = 50_000_000
NESTING = 50
# The limits of a corpus. Markup is HTML, Markdown, text, or the XML inside a Word document.
DOCUMENT_BYTES = 200 * 2**20
MARKUP_BYTES = 50 * 2**20
PDF_PAGES = 10_000
CORPUS_PASSAGES = 500_000
# PostgreSQL's indexes hold 2,700 bytes a row, and one of them has a file's and a document's name.
NAME_CHARACTERS = 300
# Real text compresses about tenfold. A ratio of several hundred is a decompression bomb.
_MAX_COMPRESSION_RATIO = 300
# Up to this unpacked size, any ratio is accepted.
_ALWAYS_ALLOWED_BYTES = 2**26


def too_large(name: str, what: str, limit: int, advice: str = "Split it.") -> InputError:
    """The error for a size over its limit. `what` begins the sentence, as in "the file is"."""
    return InputError(f"{name}: {what} over the limit of {limit / 2**20:,.0f} MB. {advice}")


def unpacked_limit(packed_bytes: int) -> int:
    """The maximum size to which a compressed file of this size may unpack."""
    return min(UNPACKED_BYTES, max(_ALWAYS_ALLOWED_BYTES, _MAX_COMPRESSION_RATIO * packed_bytes))


def read_whole(stream: IO[bytes], name: str) -> bytes:
    """Read a stream into memory, up to the limit for files that cannot be streamed."""
    content = stream.read(WHOLE_BYTES + 1)
    if len(content) > WHOLE_BYTES:
        raise too_large(
            name, "this kind of file is read into memory, and this one is", WHOLE_BYTES, "Use CSV."
        )
    return content


def check_corpus(passage_count: int) -> None:
    """Refuse a corpus that would have too many passages."""
    if passage_count > CORPUS_PASSAGES:
        raise InputError(
            f"The corpus would be over the limit of {CORPUS_PASSAGES:,} passages. Nothing was "
            "imported. Split the documents between two corpora."
        )


def check_workbook(content: bytes, name: str) -> None:
    """Refuse a workbook that would exhaust memory.

    The reader unpacks the whole archive, and makes room for every cell up to the last one used.
    """
    if not content.startswith(b"PK"):
        return
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            limit = min(WHOLE_BYTES, unpacked_limit(len(content)))
            if sum(part.file_size for part in book.infolist()) > limit:
                raise too_large(name, "unpacked, it is", limit)
            sheets = [book.read(part) for part in book.namelist() if "worksheets/" in part]
    except InputError:
        raise
    except Exception as error:  # zipfile raises many kinds of error for a damaged archive.
        raise InputError(f"{name} is not a workbook that can be read: {error}") from None
    for sheet in sheets:
        columns = set(re.findall(rb' r="([A-Z]{1,3})\d', sheet))
        last_row = max(map(int, re.findall(rb' r="[A-Z]*(\d{1,10})"', sheet)), default=0)
        last_column = max(columns, key=lambda letters: (len(letters), letters), default=b"")
        # Column names count in base 26, with A as 1.
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last_column)))
        if last_row * width > WORKBOOK_CELLS:
            raise InputError(
                f"{name}: a sheet reaches to column {last_column.decode()} and row {last_row:,}, "
                f"which is over the limit of {WORKBOOK_CELLS:,} cells. Clear any stray cell."
            )
