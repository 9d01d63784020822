"""A text or a JSON value laid out to be read: as names and values, on indented lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ragjury._features.results import Piece

# The keys and list indices that lead to a value.
Keys = tuple[str | int, ...]
# The kinds of mark on a value, and so on all that it holds.
Marks = Mapping[Keys, Sequence[str]]

DIFFERS = "differs"
_BULLET = "–"
_MAX_DEPTH = 12
# An object or a list of plain values stays on one line if they are no longer than this together.
_MAX_LINE_LENGTH = 160
# What a value counts for at least towards a limit, since even the shortest needs its markup.
_MIN_FIELD_COST = 8
_PREVIEW_LENGTH = 200
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\]:,]|[^\s{}\[\]:,"]+')


class Field(NamedTuple):
    """A plain value, with its name unless it is a list's item."""

    name: str
    text: str
    kinds: Sequence[str] = ()


class Line(NamedTuple):
    """Some fields under a heading. What an empty line heads follows it, indented further."""

    depth: int
    heading: str
    fields: list[Field]


class Outline(NamedTuple):
    """As much of a value as is shown: the `lines` of a structure, or the `pieces` of a text."""

    lines: list[Line]
    pieces: list[Piece]
    is_cut: bool

    @property
    def length(self) -> int:
        return sum(map(len, self._texts()))

    @property
    def height(self) -> int:
        """Its number of lines, before any is wrapped."""
        return len(self.lines) or 1 + sum(piece.text.count("\n") for piece in self.pieces)

    @property
    def kinds(self) -> set[str]:
        """The kinds of mark that are anywhere in it."""
        kinds = {kind for piece in self.pieces for kind in piece.kinds}
        return kinds.union(*(field.kinds for line in self.lines for field in line.fields))

    @property
    def preview(self) -> str:
        """Its beginning, on one line."""
        text = ""
        for part in self._texts():
            text += part[:_PREVIEW_LENGTH]
            if len(text) > _PREVIEW_LENGTH:
                return f"{text[:_PREVIEW_LENGTH]}…"
        return text.removesuffix(" · ")

    def _texts(self) -> Iterator[str]:
        yield from (piece.text for piece in self.pieces)
        for line in self.lines:
            if line.heading not in ("", _BULLET):
                yield f"{line.heading} "
            for name, text, _ in line.fields:
                yield f"{name}: {text} · " if name else f"{text} · "


def value_outline(value: Any, limit: int, marks: Marks | None = None) -> Outline:
    """Lay out about `limit` characters of a value."""
    lines: list[Line] = []
    for line in _lines(value, (), marks or {}, ()):
        if limit <= 0:
            return Outline(lines, [], is_cut=True)
        limit -= len(line.heading)
        fields = []
        for name, text, kinds in line.fields:
            fields.append(Field(name[:_PREVIEW_LENGTH], text[: max(limit, 0)], kinds))
            is_cut = len(text) > limit
            limit -= max(len(name) + len(text), _MIN_FIELD_COST)
            if is_cut:
                return Outline([*lines, line._replace(fields=fields)], [], is_cut=True)
        lines.append(line._replace(fields=fields))
    return Outline(lines, [], is_cut=False)


def text_outline(text: str, limit: int, pieces: Sequence[Piece] | None = None) -> Outline:
    """The first `limit` characters of a text, in the `pieces` that mark it."""
    kept = []
    left = limit
    for piece in pieces or [Piece(text, [])]:
        if left > 0:
            kept.append(piece._replace(text=piece.text[:left]))
        left -= len(piece.text)
    return Outline([], kept, is_cut=len(text) > limit)


def result_outline(text: str, limit: int, pieces: Sequence[Piece] | None = None) -> Outline:
    """Lay out what a tool returned: as names and values if it is JSON, and otherwise as it is."""
    if text.lstrip().startswith(("{", "[")):
        try:
            # Numbers stay as the tool wrote them: 1.10 is not 1.1 to a reader.
            value = json.loads(text, parse_float=str, parse_int=str, strict=False)
            return value_outline(value, limit, _marked_values(text, pieces) if pieces else None)
        except (ValueError, RecursionError):
            pass
    return text_outline(text, limit, pieces)


def _lines(value: Any, keys: Keys, marks: Marks, inherited: Sequence[str]) -> Iterator[Line]:
    kinds = marks.get(keys, inherited)
    depth = max(len(keys) - 1, 0)
    heading = _heading(keys[-1]) if keys else ""
    children = _children(value) if len(keys) < _MAX_DEPTH else {}
    if not children:
        yield Line(depth, heading, [Field("", plain_value(value, kinds), kinds)])
    elif _fit_one_line(children.values()):
        fields = []
        for key, child in children.items():
            own = marks.get((*keys, key), kinds)
            fields.append(Field("" if isinstance(key, int) else key, plain_value(child, own), own))
        yield Line(depth, heading, fields)
    else:
        if keys:
            yield Line(depth, heading, [])
        for key, child in children.items():
            yield from _lines(child, (*keys, key), marks, kinds)


def _heading(key: str | int) -> str:
    return _BULLET if isinstance(key, int) else f"{key[:_PREVIEW_LENGTH]}:"


def _children(value: Any) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    return dict(enumerate(value)) if isinstance(value, list) else {}


def _fit_one_line(values: Iterable[Any]) -> bool:
    length = 0
    for value in values:
        if value and isinstance(value, Mapping | list):
            return False
        length += max(len(str(value)), _MIN_FIELD_COST)
        if length > _MAX_LINE_LENGTH:
            return False
    return True


def plain_value(value: Any, kinds: Sequence[str] = ()) -> str:
    """A value as text. A text that differs is quoted, so that "5" is not taken for 5."""
    if isinstance(value, str):
        return f"“{value}”" if DIFFERS in kinds or not value.strip() else value
    if value in ([], {}):
        return "(empty)"
    return json.dumps(value, ensure_ascii=False)


def _marked_values(text: str, pieces: Sequence[Piece]) -> Marks:
    """The values of a JSON text that the marked pieces overlap."""
    kinds_by_offset = [piece.kinds for piece in pieces for _ in piece.text]
    marks = {}
    keys: list[str | int] = []
    last_string = ""
    for token in _JSON_TOKEN.finditer(text):
        symbol = token[0]
        if symbol in ("{", "["):
            keys.append(0 if symbol == "[" else "")
        elif symbol in ("}", "]"):
            keys.pop()
        elif symbol == ",":
            keys[-1] = keys[-1] + 1 if isinstance(keys[-1], int) else ""
        elif symbol == ":":
            keys[-1] = json.loads(last_string, strict=False)
        elif keys[-1] == "":
            last_string = symbol
        elif kinds := {k for each in kinds_by_offset[token.start() : token.end()] for k in each}:
            marks[tuple(keys)] = sorted(kinds)
    return marks
