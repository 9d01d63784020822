"""The building blocks of terminal output: safe text, tables, and results that print as tables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

# Every control character but the line feed.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    """Make text safe to print, so that neither markup nor terminal escapes in it take effect."""
    return Text(_CONTROL_CHARACTERS.sub("\ufffd", str(text)), style)


def note_lines(notes: Iterable[str], prefix: str = "Note") -> Iterator[Text]:
    """Make a highlighted line of each note or warning."""
    return (plain(f"{prefix}: {note}", "yellow") for note in notes)


def number(value: float | None, form: str = ".3f") -> str:
    """Format a number, or give a dash for a missing one."""
    return "–" if value is None else format(value, form)


def with_interval(estimate: tuple[float | None, float | None, float | None]) -> str:
    """Format a coefficient and the ends of its interval, if it has one: "0.61 (0.48 to 0.72)"."""
    value, low, high = estimate
    if low is None:
        return number(value, ".2f")
    return f"{number(value, '.2f')} ({number(low, '.2f')} to {number(high, '.2f')})"


def table(left: Sequence[str], right: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Build a table. `left` are the headers of its text columns, and `right` of its numbers."""
    built = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in left:
        built.add_column(plain(header), overflow="fold")
    for header in right:
        built.add_column(plain(header), justify="right", no_wrap=True)
    for row in rows:
        built.add_row(*map(plain, row))
    return built


def line(text: object) -> str:
    """Make text safe to print as one unbroken line, so that it can be copied or searched for."""
    return plain(text).plain


def as_text(parts: Iterable[RenderableType]) -> str:
    """Render lines and tables to a string, without colour."""
    console = Console(width=120, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, markup=False, emoji=False, soft_wrap=isinstance(part, str))
    return "\n".join(text.rstrip() for text in captured.get().splitlines()).rstrip()


class Document(dict[str, Any]):
    """A result as a command gives it: the dict of `--json`, and what is printed without that.

    Attributes:
        parts: Tables and texts. One that is a plain `str` is printed with its lines unbroken.
        messages: The notes and then the warnings, which a command prints to standard error.
        error: Why the command fails, after it has printed the rest.
    """

    def __init__(
        self,
        content: Mapping[str, Any],
        parts: Iterable[RenderableType],
        notes: Iterable[str] = (),
        warnings: Iterable[str] = (),
        error: str | None = None,
    ) -> None:
        super().__init__(content)
        self.parts = list(parts)
        warned = dict.fromkeys(warnings)
        self.messages = [f"Note: {note}" for note in dict.fromkeys(notes) if note not in warned]
        self.messages += [f"Warning: {warning}" for warning in warned]
        self.error = error

    @property
    def everything(self) -> list[RenderableType]:
        """The parts, the messages and the error, as a notebook or a prompt shows them."""
        errors = [f"Error: {self.error}"] if self.error else []
        return [*self.parts, *map(line, [*self.messages, *errors])]


def describe_replaced(file: str) -> str:
    """Say that a command wrote onto a file that was there."""
    return f"Replaced the earlier {file}."


def describe_replaced_input(file: str, subject: str, *, is_certain: bool) -> str:
    """Say that it was, or may have been, the file that a run, dataset or queue came from."""
    if is_certain:
        return f"Replaced {file}, the {subject}'s own input. The export has other columns."
    return (
        f"Replaced {file}, which may be the {subject}'s own input: it was imported from a file of "
        "that name. The export has other columns."
    )
