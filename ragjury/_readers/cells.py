"""Reading one cell as the type that its field has. A `ValueError` says why it cannot be."""

import ast
import json
import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers.table import Table, is_blank
from ragjury._yes_no import SPELLINGS

LONGEST_ID = 500

_NOTHING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "<na>"})
# A spreadsheet turns 1 into 1.0.
_TRUTH = dict.fromkeys((*SPELLINGS["true"], "1.0"), True)
_TRUTH |= dict.fromkeys((*SPELLINGS["false"], "0.0"), False)
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_ITEM = re.compile(rf"{_STRING}|-?\d[-+\d.e]*+", re.DOTALL)
_NUMPY_ARRAY = re.compile(rf"\[\s*(?:(?:{_NUMPY_ITEM.pattern})\s*)++\]", re.DOTALL)
_LIST_START = re.compile(r"""\[\s*(['"{]|np\.)|\{\s*['"]""")
# 1,234 and 1.234: a thousand or a fraction, depending on who wrote it.
_ONE_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_POINT_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?")
_COMMA_NUMBER = re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?")


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark that a file's numbers agree on, if they show one."""
    marks = set()
    for cell in cells:
        if isinstance(cell, str) and not _ONE_GROUP.fullmatch(text := _digits(cell)):
            point = bool(_POINT_NUMBER.fullmatch(text)) and not re.match(r"[-+]?0,", text)
            if point != bool(_COMMA_NUMBER.fullmatch(text)):
                marks.add("." if point else ",")
    return marks.pop() if len(marks) == 1 else None


def _digits(cell: str) -> str:
    return re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell.strip()).replace("−", "-")


def is_nothing(cell: object) -> bool:
    """Whether a cell that is not free text is empty. An *answer* that reads "None" is text."""
    if isinstance(cell, float):
        return math.isnan(cell)
    return cell is None or (isinstance(cell, str) and cell.strip().casefold() in _NOTHING)


@dataclass(frozen=True)
class Cells:
    """`decimal` is the mark that the column's numbers show, and `file_decimal` the whole file's."""

    table: Table
    decimal: str | None = None
    file_decimal: str | None = None

    def text(self, cell: Any) -> str | None:
        if isinstance(cell, str):
            return cell.strip().replace("\r\n", "\n") or None
        if isinstance(cell, list | dict):
            raise ValueError(
                f"expected text, found {short_repr(json.dumps(cell, ensure_ascii=False))}."
            )
        if isinstance(cell, bool):
            return str(cell).lower()
        if isinstance(cell, float):
            return None if math.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
        return None if cell is None else self.text(str(cell))

    def id(self, cell: Any) -> str | None:
        text = self.text(cell)
        if text and len(text) > LONGEST_ID:
            raise ValueError(f"an id has at most {LONGEST_ID} characters: {short_repr(text)}.")
        # A spreadsheet or a DataFrame turns 7 into 7.0.
        return re.sub(r"^(-?\d+)\.0$", r"\1", text) if text and text.endswith(".0") else text

    def number(self, cell: Any) -> float | None:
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
        text = _digits(cell)
        if text.casefold() in ("true", "false"):
            return float(_TRUTH[text.casefold()])
        if text.endswith("%"):
            return self._parse_number(text[:-1]) / 100
        mark = decimal_mark([text])
        if _ONE_GROUP.fullmatch(text):
            mark = self.decimal or (self.file_decimal if "," in text else ".")
            if mark is None or (self.file_decimal == "," and not self.decimal and "." in text):
                whole, fraction = re.sub("[.,]", "", text), text.replace(",", ".")
                raise ValueError(
                    f"{short_repr(cell)} could be {whole} or {fraction}0. Write one of those."
                )
        if not re.search(r"\d", text) or not (mark == "," or _POINT_NUMBER.fullmatch(text)):
            return math.nan
        plain = text.replace(".", "").replace(",", ".") if mark == "," else text.replace(",", "")
        return float(plain) if re.match(r"[-+]?\.?\d", plain) else math.nan

    def amount(self, cell: Any) -> float | None:
        number = self.number(cell)
        if isinstance(cell, bool) or (number or 0) < 0:
            raise ValueError(f"expected a number of 0 or more, found {short_repr(cell)}.")
        return number

    def boolean(self, cell: Any) -> bool | None:
        if is_nothing(cell):
            return None
        if (truth := _TRUTH.get(str(cell).strip().casefold())) is None:
            raise ValueError(f"expected true or false, found {short_repr(cell)}.")
        return truth

    def error(self, cell: Any) -> str | None:
        if is_nothing(cell) or str(cell).strip().casefold() in ("[]", "{}", "ok", "success"):
            return None
        truth = _TRUTH.get(str(cell).strip().casefold())
        if truth is not None:
            return "The system failed." if truth else None
        return (
            json.dumps(cell, ensure_ascii=False)
            if isinstance(cell, list | dict)
            else self.text(cell)
        )

    def structure(self, cell: Any, *, numbers_as_text: bool = False) -> Any:
        """A list or mapping written as JSON, a Python literal or a NumPy array; else the cell."""
        if not isinstance(cell, str) or not re.match(r"""[\[{]|\(['"]""", text := cell.strip()):
            return cell
        try:
            parsed = _parse_literal(text, numbers_as_text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # "[1] First passage" is prose; `["First pass` is a list that was cut short.
            if _LIST_START.match(text):
                raise _not_a_list(text) from None
            return cell
        return self.table.clean(parsed) if isinstance(parsed, list | dict) else cell

    def texts(self, cell: Any) -> list[str] | None:
        if is_blank(cell) or (isinstance(cell, float) and math.isnan(cell)):
            return None
        is_written = isinstance(cell, str) and cell.lstrip().startswith(("[", "("))
        items = self.structure(cell) if is_written else cell
        return [self.text(item) or "" for item in (items if isinstance(items, list) else [items])]

    def references(self, cell: Any) -> list[str] | None:
        # A reference such as "[0, 1]" is text. Only a list of quoted texts is a list.
        is_text = isinstance(cell, str) and (
            self.table.typed or not re.match(r"""\s*\[\s*['"\]]""", cell)
        )
        texts = [self.text(cell)] if is_text else self.texts(cell)
        return [text for text in texts or [] if text] or None

    def ids(self, cell: Any) -> list[str] | None:
        if is_nothing(cell):
            return None
        # As text, or the id 2005.11400 would lose its zeros.
        items = self.structure(cell, numbers_as_text=True)
        if isinstance(items, str) and not self.table.typed:
            text = items.strip()
            if text.startswith(("[", "{", "(")):
                if "..." in text or not re.fullmatch(r"\[[^][]*\]|\(.*", text):
                    raise _not_a_list(text)
                text = text[1:-1] if re.fullmatch(r"\[.*\]|\([\d\s,]+\)", text, re.DOTALL) else text
            items = [item for item in re.split(r"[,;|\n]", text) if item.strip()]
        ids = [self.id(item) for item in (items if isinstance(items, list) else [items])]
        if None in ids:
            raise ValueError(f"one of the ids is empty: {short_repr(cell)}.")
        return [doc for doc in ids if doc]

    def grades(self, cell: Any) -> dict[str, float] | None:
        graded = self.structure(cell)
        if not isinstance(graded, dict):
            return dict.fromkeys(self.ids(cell) or [], 1.0) or None
        grades = {self.id(doc): self.number(grade) for doc, grade in graded.items()}
        return {doc: grade for doc, grade in grades.items() if doc and grade is not None} or None

    def history(self, cell: Any) -> list[dict[str, str]] | None:
        if is_nothing(cell):
            return None
        turns = self.structure(cell)
        if not isinstance(turns, list) or not all(
            isinstance(turn, dict) and {"role", "content"} <= set(turn) for turn in turns
        ):
            raise ValueError(f"expected a list of {{role, content}}, found {short_repr(cell)}.")
        return [
            {key: self.text(turn[key]) or "" for key in ("role", "content")} for turn in turns
        ] or None

    def sequence(self, cell: Any) -> list[Any] | None:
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
            return _TRUTH[cell.strip().casefold()]
        if isinstance(cell, str) and not self.table.typed and re.match(r"""\s*\[\s*['"\]]""", cell):
            cell = self.structure(cell)
        if isinstance(cell, list):
            return [text for item in cell if (text := self._flat(item))]
        return cell if isinstance(cell, bool) else self._flat(cell)

    def _flat(self, cell: Any) -> str | None:
        return (
            json.dumps(cell, ensure_ascii=False)
            if isinstance(cell, list | dict)
            else self.text(cell)
        )


def _not_a_list(text: str) -> ValueError:
    return ValueError(f"{short_repr(text)} starts as a list or mapping but is not one.")


def _parse_literal(text: str, numbers_as_text: bool) -> Any:
    number = str if numbers_as_text else None
    try:
        return json.loads(text, parse_float=number)
    except json.JSONDecodeError:
        pass
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a stray backslash in a Python literal
        # Before Python's parser, which would join ['a' 'b'] into one item.
        if _NUMPY_ARRAY.fullmatch(text):
            items = _NUMPY_ITEM.findall(text)
            return [i if number and i[0] not in "'\"" else ast.literal_eval(i) for i in items]
        return _value_of(ast.parse(text, mode="eval").body)


def _value_of(node: ast.expr) -> Any:
    """As `ast.literal_eval`, with what pandas writes besides: nan, and np.str_('a') and its kin."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_value_of(item) for item in items]
        case ast.Dict(keys, values):
            return {
                key and _value_of(key): _value_of(v) for key, v in zip(keys, values, strict=True)
            }
        case ast.Call(ast.Attribute(ast.Name("np")), [item]):
            return _value_of(item)
        case ast.Name("nan"):
            return None
    value = ast.literal_eval(node)
    if not isinstance(value, str | int | float | None):
        raise ValueError("not a value that JSON has")
    return value
