"""Cells of a workbook that keep the text that the sheet shows beside the value that it stores."""

import re
from datetime import date, time
from typing import Any

# A number that its format has only given decimals or separators of thousands.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][\d,]*)(\.\d+)?")


class Shown:
    """A cell with a number format. It acts as its stored value, except where a text is needed."""

    text: str


class _ShownNumber(Shown, float):
    """A number, such as 0.15 that is shown as 15%."""


class _ShownDate(Shown, str):
    """A date or a time in ISO form, such as 2020-03-01 that is shown as March 2020."""

    __slots__ = ()


def shown_as(value: float | date | time, text: str) -> Shown:
    """The cell that stores a number, a date or a time, and shows a text."""
    cell = _ShownDate(value) if isinstance(value, date | time) else _ShownNumber(value)
    cell.text = text
    return cell


def as_name(cell: Any) -> Any:
    """A cell as an id or a label, where 1,234.00 must match the 1234 of another file."""
    is_plain = isinstance(cell, _ShownNumber) and _PLAIN_NUMBER.fullmatch(cell.text)
    return float(cell) if is_plain else cell


def as_tag(cell: Any) -> Any:
    """A cell as a tag, which keeps the stored value so that it sorts. A code keeps its zeros."""
    if isinstance(cell, _ShownNumber) and not re.match(r"0\d", cell.text):
        return float(cell)
    return str(cell) if isinstance(cell, _ShownDate) else cell
