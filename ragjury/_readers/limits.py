"""How large a file may be. The limits are far above real use, and are checked before the work."""

import io
import re
import zipfile
from typing import IO

from ragjury._errors import InputError

FILE_BYTES = 4 * 2**30
UNPACKED_BYTES = 4 * 2**30
# For what cannot be streamed: one JSON document, a workbook, one line.
WHOLE_BYTES = 2**29
CELL_CHARACTERS = 16 * 2**20
WORKBOOK_CELLS = 50_000_000
NESTING = 50
# Text shrinks to a tenth. Anything that grows a few hundred times was made to.
_MOST_GROWTH, _ALWAYS_FINE = 300, 2**26


def too_large(name: str, what: str, limit: int, advice: str = "Split it.") -> InputError:
    return InputError(f"{name}: {what} over the limit of {limit / 2**20:,.0f} MB. {advice}")


def unpacked_limit(packed_bytes: int) -> int:
    return min(UNPACKED_BYTES, max(_ALWAYS_FINE, _MOST_GROWTH * packed_bytes))


def read_whole(stream: IO[bytes], name: str) -> bytes:
    if len(content := stream.read(WHOLE_BYTES + 1)) > WHOLE_BYTES:
        raise too_large(name, "this kind of file is read whole, and is", WHOLE_BYTES, "Use CSV.")
    return content


def check_workbook(content: bytes, name: str) -> None:
    """The reader unpacks it, and makes room for every cell up to the last one that is used."""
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
    except Exception as error:  # zipfile raises many kinds for a damaged archive
        raise InputError(f"{name} is not a workbook that can be read: {error}") from None
    for sheet in sheets:
        columns = set(re.findall(rb' r="([A-Z]{1,3})\d', sheet))
        rows = max(map(int, re.findall(rb' r="[A-Z]*(\d{1,10})"', sheet)), default=0)
        widest = max(columns, key=lambda letters: (len(letters), letters), default=b"")
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(widest)))
        if rows * width > WORKBOOK_CELLS:
            raise InputError(
                f"{name}: a sheet reaches to column {widest.decode()} and row {rows:,}, which is "
                f"over the limit of {WORKBOOK_CELLS:,} cells. Clear any stray cell."
            )
