"""Warnings and errors about a file that come with the column mapping that would mend them."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ragjury._errors import InputError


@dataclass(frozen=True)
class Remedy:
    """A change to how one file is read. A command words it as options, a page as a button.

    Attributes:
        condition: When it is the right one, as in "If it is in seconds".
        table_name: The file that it is for.
        scope: What `--map` needs before a column's name to mean only that file, as in `golden.`.
        pairs: Each column with what to read it as.
        sheet: The sheet to read.
        settings: Other options by their names in Python, each with a text or with True.
    """

    condition: str
    table_name: str
    scope: str
    pairs: tuple[tuple[str, str], ...] = ()
    sheet: str | None = None
    settings: tuple[tuple[str, str | bool], ...] = ()

    def __str__(self) -> str:
        return f"{self.condition}, add {shlex.join(self.options)}"

    @property
    def options(self) -> list[str]:
        """The arguments to add to the command."""
        options = []
        if self.sheet is not None:
            is_golden = self.scope not in ("", "outputs.")
            options += ["--golden-sheet" if is_golden else "--sheet", self.sheet]
        for column, destination in self.pairs:
            options += ["--map", f"{self.scope}{column}={destination}"]
        for name, value in self.settings:
            flag = f"--{name.replace('_', '-')}"
            options += [flag, value] if isinstance(value, str) else [flag]
        return options


@dataclass(frozen=True)
class ReadWarning:
    """A sign that a file may not have been read as its owner means it."""

    text: str
    remedies: tuple[Remedy, ...] = ()

    def __str__(self) -> str:
        return with_remedies(self.text, self.remedies)


class MappingError(InputError):
    """Input that cannot be used as it is, though another column mapping may mend it.

    `advice` names other options of the command, for which a page has its own controls.
    """

    def __init__(self, text: str, remedies: Sequence[Remedy] = (), advice: str = "") -> None:
        super().__init__(text, remedies, advice)
        self.text = text
        self.remedies = tuple(remedies)
        self.advice = advice

    def __str__(self) -> str:
        message = with_remedies(self.text, self.remedies)
        return f"{message}\n  {self.advice}" if self.advice else message


def with_remedies(text: str, remedies: Sequence[Remedy]) -> str:
    """A message with each remedy on a line of its own, from which the options can be copied."""
    return "\n  ".join([text, *map(str, remedies)])
