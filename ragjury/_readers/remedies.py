"""Warnings and errors about a file that come with the column mapping that would mend them."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ragjury._errors import InputError


@dataclass(frozen=True)
class Remedy:
    """A change to one file's column mapping. A command words it as options, a page as a button.

    Attributes:
        condition: When it is the right one, as in "If it is in seconds".
        table_name: The file that it is for.
        scope: What `--map` needs before a column's name to mean only that file, as in `golden.`.
        pairs: Each column with what to read it as.
    """

    condition: str
    table_name: str
    scope: str
    pairs: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        options = (f"{self.scope}{column}={destination}" for column, destination in self.pairs)
        flags = " ".join(f"--map {shlex.quote(option)}" for option in options)
        return f"{self.condition}, add {flags}"


@dataclass(frozen=True)
class ReadWarning:
    """A sign that a file may not have been read as its owner means it."""

    text: str
    remedies: tuple[Remedy, ...] = ()

    def __str__(self) -> str:
        return with_remedies(self.text, self.remedies)


class MappingError(InputError):
    """Input that cannot be used as it is, though another column mapping may mend it."""

    def __init__(self, text: str, remedies: Sequence[Remedy] = ()) -> None:
        super().__init__(text, remedies)
        self.text = text
        self.remedies = tuple(remedies)

    def __str__(self) -> str:
        return with_remedies(self.text, self.remedies)


def with_remedies(text: str, remedies: Sequence[Remedy]) -> str:
    """A message with each remedy on a line of its own, from which the options can be copied."""
    return "\n  ".join([text, *map(str, remedies)])
