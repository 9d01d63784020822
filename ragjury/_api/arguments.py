"""The kinds of argument that several functions take, and turning them into the features' own."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import SupportsIndex, TypeAlias

from ragjury._errors import InputError
from ragjury._features.mappings import ReadOptions
from ragjury._features.scoring import ConfirmCost, ScoringWarning
from ragjury._formatting import short_repr
from ragjury._readers.files import Source
from ragjury._records.llm import Usage
from ragjury._render.scoring import warning_text

# A golden set: a source, several files to join, or a stored dataset as NAME or NAME@VERSION.
Golden: TypeAlias = Source | Sequence[str | os.PathLike[str]]
# Documents: a folder, a file, texts by their ids, or a DataFrame with the column `text`.
Corpus: TypeAlias = Source | Mapping[str, str]
# Is shown what the judge would take, and any warnings. It stops the work by returning False.
Confirm: TypeAlias = Callable[[Usage, Sequence[str]], bool | None]


def as_list(names: str | Iterable[str] | None) -> list[str]:
    """Make a list of no name, of one, or of several."""
    return [names] if isinstance(names, str) else list(() if names is None else names)


def metric_names(names: str | Iterable[str]) -> list[str]:
    """List the names of metrics, which commas may also separate."""
    split = (name.strip() for text in as_list(names) for name in text.split(","))
    return list(dict.fromkeys(name for name in split if name))


def whole_number(name: str, value: int) -> int:
    """A count as a plain `int`, which NumPy's numbers are not."""
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise InputError(f"{name} is a whole number, not {short_repr(value)}.")
    return int(value)


def read_options(
    columns: Mapping[str, str] | None,
    mapping: str | None,
    save_mapping: str | None,
    *,
    sheet: str | int | None = None,
    header_row: int | None = None,
    golden_sheet: str | int | None = None,
    golden_header_row: int | None = None,
) -> ReadOptions:
    """Gather the arguments that say how to read files."""
    pairs = [(str(column), use) for column, use in (columns or {}).items()]
    return ReadOptions(
        pairs, mapping, save_mapping, sheet, header_row, golden_sheet, golden_header_row
    )


def ask(confirm: Confirm, usage: Usage, warnings: Sequence[str]) -> None:
    """Have the judge's cost confirmed. Raises an `InputError` if it is not."""
    # NumPy's False is not `False`, and None means that the callback only looks.
    answer = confirm(usage, warnings)
    if answer is not None and not answer:
        raise InputError(f"The judge would take about {usage}, which was not confirmed.")


def confirm_usage(confirm: Confirm | None) -> Callable[[Usage], None] | None:
    """Adapt a user's callback to work that has no warnings."""
    return confirm and (lambda usage: ask(confirm, usage, []))


def confirm_scoring(confirm: Confirm | None) -> ConfirmCost | None:
    """Adapt a user's callback to a scoring, whose warnings are not yet in words."""
    if confirm is None:
        return None

    def worded(usage: Usage, warnings: Sequence[ScoringWarning]) -> None:
        ask(confirm, usage, [warning_text(warning) for warning in warnings])

    return worded
