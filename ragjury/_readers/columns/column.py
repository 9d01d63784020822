"""How one column of a file is read, and all of a file's columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, NamedTuple

from ragjury._readers.columns.destination import IGNORE, TAG, Destination
from ragjury._readers.columns.survey import Survey
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import RUN

# Whether a file is given as a golden set or as a system's outputs.
Role = Literal["golden", "outputs"]
# Rewrites a cell before it is parsed as its field's type.
Preprocessor = Callable[[Any], Any]


class Basis(Enum):
    """Why a column is read as it is."""

    # Nothing speaks for a field, so it is a tag.
    NONE = auto()
    USER = auto()
    FORMAT = auto()
    # It has a field's name, or another tool's name for one.
    NAME = auto()
    # Its name and its content suggest it. If a cell does not fit, the column stays a tag.
    INFERRED = auto()


class FlagColumn(NamedTuple):
    """A yes/no column that stays a tag and also sets a field, perhaps to the opposite value."""

    field: str
    is_negated: bool


@dataclass
class Column:
    """A column, or a path into one, and what it is read as.

    Attributes:
        also: What it is read as besides: `TAG` or a label. That keeps its own name working with
            `--by`, although it has become a field.
        claim: The field that its name suggests, if another column holds that.
        label: The expected or predicted label that it gives, besides being a tag.
        is_unused: Whether its field is one that the import has no use for, such as an answer in a
            golden set.
    """

    name: str
    destination: Destination = field(default_factory=lambda: Destination(TAG))
    basis: Basis = Basis.NONE
    also: str | None = None
    claim: str | None = None
    label: str | None = None
    is_unused: bool = False
    flag: FlagColumn | None = None
    preprocessor: Preprocessor | None = None

    @property
    def field(self) -> str:
        return self.destination.field

    @property
    def is_free(self) -> bool:
        """Whether nothing has been decided about it."""
        return self.basis is Basis.NONE


class Columns:
    """The columns of one file, in its order, and after them the paths that are read."""

    def __init__(self, survey: Survey, role: Role) -> None:
        self.survey = survey
        self.role = role
        self.source_format: SourceFormat | None = survey.table.source_format
        self._by_name = {header: Column(header) for header in survey.headers}

    def __iter__(self) -> Iterator[Column]:
        return iter(self._by_name.values())

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    def get(self, name: str) -> Column:
        """The column of this name. A path that is not read gives a free one, which is not kept."""
        return self._by_name.get(name) or Column(name)

    def assign(
        self, name: str, destination: Destination, basis: Basis, also: str | None = None
    ) -> None:
        """Decide what a column or a path is read as."""
        self._by_name[name] = Column(name, destination, basis, also)

    def holder_of(self, field_name: str) -> Column | None:
        """The column that holds a field, if any does."""
        if field_name in (TAG, IGNORE):
            return None
        return next((column for column in self if column.field == field_name), None)

    @property
    def shown(self) -> list[Column]:
        """The columns to account for. One that only wraps those that are read adds nothing."""
        read = {column.name for column in self.paths}
        parents = {self.survey.parent_of(path) for path in read}
        unread = {self.survey.parent_of(path) for path in self.survey.paths if path not in read}
        return [
            column
            for column in self
            if column.name != RUN and not (column.is_free and column.name in parents - unread)
        ]

    @property
    def paths(self) -> list[Column]:
        """The columns that are read from inside others."""
        return [column for column in self if column.name not in self.survey.headers]
