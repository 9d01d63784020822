"""The building blocks of terminal output: safe text, tables, and results that print as tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text


def plain(text: object, style: str = "") -> Text:
    """Users' text, with neither markup nor terminal escapes taking effect."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", str(text)), style)


def number(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)


def table(left: Sequence[str], right: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Text columns, then number columns."""
    built = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in left:
        built.add_column(plain(header), overflow="fold")
    for header in right:
        built.add_column(plain(header), justify="right", no_wrap=True)
    for row in rows:
        built.add_row(*map(plain, row))
    return built


def as_text(parts: Iterable[RenderableType]) -> str:
    console = Console(width=120, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(*parts, sep="\n")
    return "\n".join(line.rstrip() for line in captured.get().splitlines()).rstrip()


class Document(dict[str, Any]):
    """What a command prints with `--json`. Printing it gives the command's tables."""

    def __init__(self, content: Mapping[str, Any], parts: Iterable[RenderableType]) -> None:
        super().__init__(content)
        self._parts = list(parts)

    def __repr__(self) -> str:
        return as_text(self._parts)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"
