"""Choosing among the tables of one file: a workbook's sheets, or a JSON document's lists."""

from collections.abc import Sequence

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.remedies import Remedy
from ragjury._readers.table import Table, plain_name

_MAX_OFFERED = 3


def sheet_named(name: str, table: Table, noun: str) -> str:
    """The one of `table.sheets` that a user means: by its name, or else by its number from 1."""
    if name in table.sheets:
        return name
    numbered = {str(number): sheet for number, sheet in enumerate(table.sheets, 1)}
    spellings = numbered | {plain_name(sheet): sheet for sheet in table.sheets}
    if sheet := spellings.get(plain_name(name)):
        return sheet
    others = f"It has {format_list(table.sheets, 20)}." if table.sheets else "It is one table."
    raise InputError(f"{table.name} has no {noun} named {short_repr(name)}. {others}")


def note_choice(table: Table, noun: str, candidates: Sequence[str]) -> None:
    """Say which sheet was read, and warn if others among the `candidates` could have been."""
    text = f"Read the {noun} {short_repr(table.sheet)}"
    if others := [name for name in candidates if name != table.sheet]:
        remedies = (
            Remedy(f"To read {short_repr(name)} instead", table.name, table.scope, sheet=name)
            for name in others[:_MAX_OFFERED]
        )
        table.warn(f"{text}, and not the rows in {format_list(others)}.", *remedies)
    elif len(table.sheets) > 1:
        table.notes.append(f"{text}, one of {len(table.sheets)}.")
