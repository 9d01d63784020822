"""Reading a rendered table back as rows, so that a download holds just what the page shows."""

import re
from html.parser import HTMLParser
from typing import Any

from ragjury._records.names import numbered

# Users' text is escaped, so it cannot hold these tags. A table with no header is only a layout.
TABLE = re.compile(r"<table\b[^>]*>\s*<thead>.*?</table>", re.DOTALL)

_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?")
# The classes of the cells that hold our own numbers. Any other cell may hold a user's "007".
_NUMERIC_CLASSES = {"num", "cell", "tight"}
_INLINE_TAGS = ("wbr", "mark", "ins", "del", "code")


class _Cells(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[Any]] = []
        self._text: list[str] = []
        self._attributes: dict[str, str | None] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._text, self._attributes = [], dict(attrs)
        elif tag not in _INLINE_TAGS:
            self._text.append(" ")

    def handle_data(self, data: str) -> None:
        self._text.append(data)

    def handle_endtag(self, tag: str) -> None:
        if tag not in ("td", "th"):
            return
        text = " ".join("".join(self._text).split())
        classes = (self._attributes.get("class") or "").split()
        number = text.replace("−", "-")
        is_number = tag == "td" and _NUMERIC_CLASSES & {*classes} and _NUMBER.fullmatch(number)
        span = int(self._attributes.get("colspan") or 1)
        self.rows[-1] += [_as_number(number) if is_number else text or None] + [None] * (span - 1)


def _as_number(text: str) -> float:
    digits = text.replace(",", "")
    return float(digits) if "." in digits else int(digits)


def rows_of(table: str) -> list[dict[str, Any]]:
    """The rows of a table's HTML, by its headers. A header that is empty or repeats is numbered."""
    cells = _Cells()
    cells.feed(table)
    header, *rows = cells.rows
    names: list[str] = []
    for position in range(max(map(len, cells.rows))):
        title = header[position] if position < len(header) else None
        candidates = numbered(title or f"Column {position + 1}", " ")
        names.append(next(name for name in candidates if name not in names))
    return [dict(zip(names, row, strict=False)) for row in rows]
