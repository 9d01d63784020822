"""A table of ratings, with what each of its columns is read as."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from ragjury._readers.cells import is_nothing
from ragjury._readers.columns.survey import Survey
from ragjury._readers.ratings.use import Use
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._readers.table import Table, plain_name
from ragjury._records.rubric import MAX_CHOICES
from ragjury._yes_no import yes_or_no

# Whole numbers or yes and no; a few short texts; any other numbers; prose; lists or objects.
Content = Literal["empty", "points", "labels", "numbers", "text", "structures"]

_OWN_COLUMNS = {"id", "reviewer", "criterion", "value"}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?(e-?\d+)?%?")
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,9})([.,]0+)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*|\d\d?:\d\d.*")
_MAX_LABEL_LENGTH = 100
# Among this many cells, a label is bound to come again.
_CELLS_THAT_REPEAT = 8
_SAMPLE_CELLS = 100

HOW_TO_FIT_A_SCALE = (
    f"A scale has at most {MAX_CHOICES} points, all whole numbers. Regroup the values in the file: "
    "for example, double half points, or divide 0 to 100 by 10 and round."
)


def first_values(survey: Survey, name: str) -> list[Any]:
    """A column's first values, however far down. A reviewer may have rated only the last rows."""
    values = (cell for cell in survey.cells(name) if not is_nothing(cell) and cell != [])
    return list(islice(values, _SAMPLE_CELLS))


def has_own_columns(survey: Survey) -> bool:
    """Whether a table is RagJury's own long one, whose columns mean what their names say."""
    return {plain_name(header) for header in survey.headers} >= _OWN_COLUMNS


@dataclass(frozen=True)
class KnownNames:
    """The names that the store has. They show what a header means.

    Unless a run `has_repeats`, a column named `repeat` means something else.
    """

    runs: Sequence[str] = ()
    reviewers: Sequence[str] = ()
    criteria: Sequence[str] = ()
    has_repeats: bool = False


@dataclass
class RatingSheet:
    """A flat table of ratings and the use of each column, even if it cannot be read so.

    Attributes:
        names: The columns in the file's order, with the paths in place of a column of objects.
        mapped: The columns whose use the user gave.
        types: By column, the type of criterion that the file's format says it is.
        error: Why no ratings can be read.
    """

    survey: Survey
    known: KnownNames
    names: list[str]
    uses: dict[str, Use] = field(default_factory=dict)
    mapped: set[str] = field(default_factory=set)
    types: dict[str, str] = field(default_factory=dict)
    error: MappingError | None = None
    _values: dict[str, list[Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def table(self) -> Table:
        return self.survey.table

    @cached_property
    def has_own_columns(self) -> bool:
        return has_own_columns(self.survey)

    @property
    def is_export_without_sampling(self) -> bool:
        """Whether RagJury wrote the table before exports said how their answers were sampled."""
        headers = set(map(plain_name, self.survey.headers))
        is_export = self.has_own_columns and headers >= {"kind", "labelled_by", "time"}
        return is_export and self.holder_of("sampling") is None

    @property
    def is_long(self) -> bool:
        """Whether each row is one rating."""
        return self.holder_of("value") is not None and len(self.rating_columns) == 1

    @property
    def rating_columns(self) -> list[str]:
        return [
            name for name in self.names if name in self.uses and self.uses[name].field == "value"
        ]

    def holder_of(self, field_name: str) -> str | None:
        """The column that holds a field for the whole of each row."""
        holders = (
            name
            for name, use in self.uses.items()
            if use.field == field_name and not use.is_qualified
        )
        return next(holders, None)

    def remedy(self, condition: str, uses: Mapping[str, Use]) -> Remedy:
        return self.table.remedy(condition, {name: str(use) for name, use in uses.items()})

    def setting(self, condition: str, **settings: str | bool) -> Remedy:
        """The remedy of giving some of the import's other options."""
        return Remedy(condition, self.table.name, "", settings=tuple(settings.items()))

    def distinct(self, name: str) -> set[str]:
        """A column's values as texts, without the missing ones."""
        cells = self.survey.cells(name)
        return {str(cell).strip().casefold() for cell in cells if not is_nothing(cell)}

    def content_of(self, name: str) -> Content:
        """What most of a column's cells are."""
        if name not in self._values:
            self._values[name] = first_values(self.survey, name)
        cells = self._values[name]
        if not cells:
            return "empty"
        if any(isinstance(cell, dict | list) for cell in cells):
            return "structures"
        texts = [str(cell).strip().casefold() for cell in cells]
        if all(yes_or_no(text) is not None for text in texts):
            return "points"
        numbers = [text for text in texts if _NUMBER.fullmatch(text)]
        if 2 * len(numbers) > len(texts):
            whole = [int(match[1]) for text in numbers if (match := _WHOLE_NUMBER.fullmatch(text))]
            is_scale = 2 * len(whole) > len(numbers) and (
                2 * sum(abs(number) <= MAX_CHOICES for number in whole) > len(whole)
            )
            return "points" if is_scale else "numbers"
        repeats = len(texts) < _CELLS_THAT_REPEAT or len(set(texts)) < 0.8 * len(texts)
        is_short = all(len(text) <= _MAX_LABEL_LENGTH for text in texts)
        has_dates = any(_DATE.fullmatch(text) for text in texts)
        is_few = len(set(texts)) <= MAX_CHOICES
        return "labels" if repeats and is_short and is_few and not has_dates else "text"

    def agreement_within_items(self, name: str) -> tuple[bool, int]:
        """Whether a column differs between rows about one answer, and how many answers show it."""
        fields = ("run", "id", "repeat", "question", "answer")
        keys = [key for key in map(self.holder_of, fields) if key]
        cells = defaultdict(list)
        for _, row in self.table.rows:
            if not is_nothing(cell := self.survey.cell(row, name)):
                cells[str([self.survey.cell(row, key) for key in keys])].append(str(cell))
        differs = any(len(set(values)) > 1 for values in cells.values())
        return differs, sum(len(values) > 1 for values in cells.values())
