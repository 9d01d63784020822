"""Parsers that read one cell as the type of its field. A `ValueError` says why one failed."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers.literals import NOT_A_LITERAL, may_be_structure, parse_literal
from ragjury._readers.payloads import ids_in, turns_in
from ragjury._readers.shown import Shown, as_name
from ragjury._readers.table import Table, is_blank
from ragjury._yes_no import SPELLINGS

MAX_ID_LENGTH = 500
MILLISECONDS_PER_UNIT = {"s": 1_000, "ms": 1, "us": 1e-3, "ns": 1e-6, "min": 60_000}
# Each way to write a unit of time, with its key above.
TIME_UNITS = (
    {unit: unit for unit in MILLISECONDS_PER_UNIT}
    | dict.fromkeys(("sec", "secs", "second", "seconds", "segundos", "sekunden", "secondes"), "s")
    | dict.fromkeys(("msec", "millis", "milliseconds"), "ms")
    | {"microseconds": "us", "nanoseconds": "ns", "mins": "min", "minutes": "min"}
)

_MISSING_VALUES = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "<na>"})
# A spreadsheet turns 1 into 1.0.
_BOOLEANS = dict.fromkeys((*SPELLINGS["true"], "1.0"), True)
_BOOLEANS |= dict.fromkeys((*SPELLINGS["false"], "0.0"), False)
_LIST_START = re.compile(r"""\[[\s\[(]*(['"{]|np\.|array\(|[A-Z]\w*\(\w+=)|\{\s*['"]""")
_TEXT_LIST_START = re.compile(r"""\s*\[\s*['"\]]""")
# Ids with no white space and no ending .0, joined by NULs, which no cleaned cell has.
_PLAIN_IDS = re.compile(rf"(?:[^\s\0]{{1,{MAX_ID_LENGTH}}}+(?<!\.0)(?:\0(?!\Z)|\Z))++")
_WITH_UNIT = re.compile(
    rf"(?P<number>[\d.,]{{1,40}}) ?(?P<unit>{'|'.join(TIME_UNITS)})", re.IGNORECASE | re.ASCII
)
# A duration as a spreadsheet, Python or pandas writes it. 1:30 could be hours or minutes.
_CLOCK = re.compile(r"(?:(\d{1,5}) days?,? )?(\d{1,5}):([0-5]\d):([0-5]\d(?:[.,]\d{1,9})?)")
_SECONDS_PER_HOUR = 3_600
# 1,234 and 1.234 are each a thousand or a fraction, depending on who wrote them.
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Most numbers: digits with at most a decimal point, which cannot be a separator of thousands.
_PLAIN_DECIMAL = re.compile(r"[0-9]+(\.(?![0-9]{3}\Z)[0-9]+)?")
_POINT_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?")
_COMMA_NUMBER = re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?")


def split_unit(cell: Any) -> tuple[Any, str | None]:
    """A duration such as "2.5 s" as its number and its unit. Other cells have no unit."""
    if isinstance(cell, str) and (match := _WITH_UNIT.fullmatch(cell.strip())):
        return match["number"], TIME_UNITS[match["unit"].lower()]
    seconds = _clock_seconds(cell)
    # From an hour on, it is more likely a time of day.
    return (seconds, "s") if seconds is not None and seconds < _SECONDS_PER_HOUR else (cell, None)


def _clock_seconds(cell: Any) -> float | None:
    """The seconds in a duration such as "0:00:03", if the cell is one."""
    if not (isinstance(cell, str) and (match := _CLOCK.fullmatch(cell.strip()))):
        return None
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return (24 * days + hours) * _SECONDS_PER_HOUR + 60 * minutes + seconds


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark ("." or ",") that these numbers agree on, if they show one."""
    return agreed_mark(set(map(mark_shown_by, cells)))


def agreed_mark(marks: set[str | None]) -> str | None:
    """The only decimal mark among those that some numbers show, if there is just one."""
    shown = marks - {None}
    return shown.pop() if len(shown) == 1 else None


def mark_shown_by(cell: object) -> str | None:
    """The decimal mark of a written number, if it can be read with only one of the two."""
    if not isinstance(cell, str):
        return None
    if _PLAIN_DECIMAL.fullmatch(cell):
        return "." if "." in cell else None
    if _clock_seconds(cell) is not None:
        return None
    text = _normalise_number(split_unit(cell)[0])
    if _AMBIGUOUS_NUMBER.fullmatch(text):
        return None
    fits_point = bool(_POINT_NUMBER.fullmatch(text)) and not re.match(r"[-+]?0,", text)
    fits_comma = bool(_COMMA_NUMBER.fullmatch(text))
    if fits_point == fits_comma:
        return None
    return "." if fits_point else ","


def _normalise_number(cell: str) -> str:
    """A number without spaces or apostrophes between thousands, and with an ASCII minus."""
    return re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell.strip()).replace("−", "-")


def is_nothing(cell: object) -> bool:
    """Whether a cell is a missing value, such as "", "N/A" or NaN.

    Do not use it on free text: an answer that reads "None" is an answer.
    """
    if isinstance(cell, float):
        return math.isnan(cell)
    return cell is None or (isinstance(cell, str) and cell.strip().casefold() in _MISSING_VALUES)


@dataclass(frozen=True)
class Cells:
    """The parsers for the cells of one column. Each gives `None` for an empty cell.

    Attributes:
        table: The table that the cells come from.
        decimal: The decimal mark that the column's numbers show, if any.
        file_decimal: The decimal mark that all the numbers of the file show, if any.
        time_unit: The unit of a column of durations.
    """

    table: Table
    decimal: str | None = None
    file_decimal: str | None = None
    time_unit: str = "ms"

    def text(self, cell: Any) -> str | None:
        """Free text. A number or a boolean is written out; a list or a mapping is refused."""
        if isinstance(cell, Shown):
            return self.text(cell.text)
        if isinstance(cell, str):
            return (cell.replace("\r\n", "\n") if "\r" in cell else cell).strip() or None
        if isinstance(cell, list | dict):
            as_json = json.dumps(cell, ensure_ascii=False)
            raise ValueError(f"expected text, found {short_repr(as_json)}.")
        if isinstance(cell, bool):
            return str(cell).lower()
        if isinstance(cell, float):
            if math.isnan(cell):
                return None
            return str(int(cell) if cell.is_integer() else cell)
        return None if cell is None else self.text(str(cell))

    def id(self, cell: Any) -> str | None:
        """The id of a case or a document."""
        text = self.text(as_name(cell))
        if text and len(text) > MAX_ID_LENGTH:
            raise ValueError(f"an id has at most {MAX_ID_LENGTH} characters: {short_repr(text)}.")
        # A spreadsheet or a DataFrame turns 7 into 7.0.
        return re.sub(r"^(-?\d+)\.0$", r"\1", text) if text and text.endswith(".0") else text

    def number(self, cell: Any) -> float | None:
        """A finite number, perhaps written with thousands separators or as a percentage."""
        if is_nothing(cell):
            return None
        try:
            number = self._parse_number(cell) if isinstance(cell, str) else float(cell)
        except (TypeError, OverflowError):
            number = math.nan
        if not abs(number) < 1e100:
            raise ValueError(f"expected a number, found {short_repr(cell)}.")
        return number

    def _parse_number(self, cell: str) -> float:
        """The number that a text spells, or NaN if it spells none."""
        if _PLAIN_DECIMAL.fullmatch(cell):
            return float(cell)
        text = _normalise_number(cell)
        if text.casefold() in ("true", "false"):
            return float(_BOOLEANS[text.casefold()])
        if text.endswith("%") and text.count("%") == 1:
            return self._parse_number(text[:-1]) / 100
        if _AMBIGUOUS_NUMBER.fullmatch(text):
            mark = self._mark_of_ambiguous_number(text)
            if mark is None:
                whole = re.sub("[.,]", "", text)
                fraction = text.replace(",", ".")
                raise ValueError(
                    f"{short_repr(cell)} could be {whole} or {fraction}0. Write one of those."
                )
        else:
            mark = decimal_mark([text])

        if mark == ",":
            digits = text.replace(".", "").replace(",", ".")
        elif _POINT_NUMBER.fullmatch(text):
            digits = text.replace(",", "")
        else:
            return math.nan
        return float(digits) if re.match(r"[-+]?\.?\d", digits) else math.nan

    def _mark_of_ambiguous_number(self, text: str) -> str | None:
        """The decimal mark for a number such as 1,234, or `None` if the file leaves it open."""
        if self.decimal:
            return self.decimal
        if "," in text:
            return self.file_decimal
        # A point is a decimal point, unless other columns use the decimal comma.
        return None if self.file_decimal == "," else "."

    def amount(self, cell: Any) -> float | None:
        """A number that cannot be negative, such as a latency, a cost or a count of tokens."""
        number = self.number(cell)
        if isinstance(cell, bool) or (number or 0) < 0:
            raise ValueError(f"expected a number of 0 or more, found {short_repr(cell)}.")
        return number

    def milliseconds(self, cell: Any) -> float | None:
        """A duration, in the unit that the cell states or else in that of its column."""
        seconds = _clock_seconds(cell)
        number, unit = split_unit(cell) if seconds is None else (seconds, "s")
        amount = self.amount(number)
        factor = MILLISECONDS_PER_UNIT[unit or self.time_unit]
        # Rounding keeps 1.1 seconds from becoming 1100.0000000000002.
        return amount if amount is None or factor == 1 else round(amount * factor, 6)

    def seconds(self, cell: Any) -> float | None:
        """A number of seconds, which may be written as "0:00:03"."""
        seconds = _clock_seconds(cell)
        return self.amount(cell) if seconds is None else seconds

    def boolean(self, cell: Any) -> bool | None:
        """True or false, in any of the common spellings."""
        if is_nothing(cell):
            return None
        if (truth := _BOOLEANS.get(str(cell).strip().casefold())) is None:
            raise ValueError(f"expected true or false, found {short_repr(cell)}.")
        return truth

    def error(self, cell: Any) -> str | None:
        """The message of a failure, or `None` if the cell says that there was none."""
        if is_nothing(cell):
            return None
        word = str(cell).strip().casefold()
        if word in ("[]", "{}", "ok", "success"):
            return None
        if word in _BOOLEANS:
            return "The system failed." if _BOOLEANS[word] else None
        return self._text_or_json(cell)

    def structure(self, cell: Any, *, numbers_as_text: bool = False) -> Any:
        """A list or mapping that is written as JSON, a Python literal or a NumPy array.

        Any other cell is returned as it is.
        """
        if not may_be_structure(cell):
            return cell
        text = cell.strip()
        try:
            parsed = parse_literal(text, numbers_as_text=numbers_as_text)
        except NOT_A_LITERAL:
            # "[1] First passage" is prose; `["First pass` is a list that was cut short.
            if _LIST_START.match(text):
                raise _not_a_list(text) from None
            return cell
        return self.table.clean(parsed) if isinstance(parsed, list | dict) else cell

    def texts(self, cell: Any) -> list[str] | None:
        """A list of texts, such as passages. A single text is a list of one."""
        if is_blank(cell) or (isinstance(cell, float) and math.isnan(cell)):
            return None
        looks_like_list = isinstance(cell, str) and cell.lstrip().startswith(("[", "("))
        items = self.structure(cell) if looks_like_list else cell
        return [self.text(item) or "" for item in (items if isinstance(items, list) else [items])]

    def references(self, cell: Any) -> list[str] | None:
        """One reference text or several, without the empty ones."""
        # A reference such as "[0, 1]" is text. Only a list of quoted texts is a list.
        is_one_text = isinstance(cell, str) and (
            self.table.typed or not _TEXT_LIST_START.match(cell)
        )
        texts = [self.text(cell)] if is_one_text else self.texts(cell)
        return [text for text in texts or [] if text] or None

    def ids(self, cell: Any) -> list[str] | None:
        """A list of document ids. In an untyped table, a text may list them with separators."""
        if is_nothing(cell):
            return None
        # Numbers are kept as text, or the id 2005.11400 would lose its zeros.
        items = self.structure(cell, numbers_as_text=True)
        if isinstance(items, str) and not self.table.typed:
            items = _split_ids(items.strip())
        if _is_list_of_plain_ids(items):
            return list(items)
        ids = [self.id(item) for item in (ids_in(items) if isinstance(items, list) else [items])]
        if None in ids:
            raise ValueError(f"one of the ids is empty: {short_repr(cell)}.")
        return [doc_id for doc_id in ids if doc_id]

    def grades(self, cell: Any) -> dict[str, float] | None:
        """The relevance grade of each document id. An id in a plain list has the grade 1."""
        graded = self.structure(cell)
        if not isinstance(graded, dict):
            return dict.fromkeys(self.ids(cell) or [], 1.0) or None
        grades = {self.id(doc): self.number(grade) for doc, grade in graded.items()}
        return {doc: grade for doc, grade in grades.items() if doc and grade is not None} or None

    def history(self, cell: Any) -> list[dict[str, str]] | None:
        """A conversation's earlier turns, each with a role and its content."""
        if is_nothing(cell):
            return None
        turns = turns_in(self.structure(cell))
        if turns is None:
            raise ValueError(
                'expected a list of {role, content}, or lines that begin with "User:" and '
                f'"Assistant:", found {short_repr(cell)}.'
            )
        # A turn's text may have come out of JSON inside the cell, which has not been cleaned.
        return [
            {"role": self.text(role) or "", "content": self.text(self.table.clean(content)) or ""}
            for role, content in turns
        ] or None

    def sequence(self, cell: Any) -> list[Any] | None:
        """A list of any values that JSON can hold."""
        if is_nothing(cell):
            return None
        items = self.structure(cell)
        if not isinstance(items, list):
            raise ValueError(f"expected a list, found {short_repr(cell)}.")
        try:
            json.dumps(items, allow_nan=False)
        except ValueError:
            raise ValueError("the list holds a value that is not a finite number.") from None
        return items

    def label(self, cell: Any) -> bool | str | list[str] | None:
        """A tag, or an expected or predicted label: text, a boolean or a list of texts."""
        if isinstance(cell, str) and cell.strip().casefold() in ("true", "false"):
            return _BOOLEANS[cell.strip().casefold()]
        if isinstance(cell, str) and not self.table.typed and _TEXT_LIST_START.match(cell):
            cell = self.structure(cell)
        if isinstance(cell, list):
            return [text for item in cell if (text := self._text_or_json(item))]
        return cell if isinstance(cell, bool) else self._text_or_json(as_name(cell))

    def _text_or_json(self, cell: Any) -> str | None:
        if isinstance(cell, list | dict):
            return json.dumps(cell, ensure_ascii=False)
        return self.text(cell)


def _is_list_of_plain_ids(cell: Any) -> bool:
    """Whether a cell lists ids that are read just as they are written, as most do."""
    if type(cell) is not list:
        return False
    try:
        return bool(_PLAIN_IDS.fullmatch("\0".join(cell)))
    except TypeError:
        return False


def _not_a_list(text: str) -> ValueError:
    return ValueError(f"{short_repr(text)} starts as a list or mapping but is not one.")


def _split_ids(text: str) -> list[str]:
    """Split unquoted ids such as `d1, d2`, `d1;d2` or `[d1, d2]`."""
    if text.startswith(("[", "{", "(")):
        # NumPy prints a long array with "..." in place of its middle.
        if "..." in text or not re.fullmatch(r"\[[^][]*\]|\(.*", text):
            raise _not_a_list(text)
        if re.fullmatch(r"\[.*\]|\([\d\s,]+\)", text, re.DOTALL):
            text = text[1:-1]
    return [item for item in re.split(r"[,;|\n]", text) if item.strip()]
