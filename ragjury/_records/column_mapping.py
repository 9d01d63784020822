"""A column mapping that a user has made, and may save for the next file with the same columns."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

# A column, and what it is read as.
Pair = tuple[str, str]

# A file need not have exactly the mapping's columns, since exports gain and lose some.
_MIN_SHARED_COLUMNS = 0.6


@dataclass(frozen=True)
class FileMapping:
    """The columns of one file, and what the user mapped some of them to."""

    columns: tuple[str, ...]
    pairs: tuple[Pair, ...]

    def likeness(self, columns: Collection[str]) -> float:
        """The share of columns that this file and another have in common (Jaccard's index)."""
        own = {name.strip().casefold() for name in self.columns}
        other = {name.strip().casefold() for name in columns}
        return len(own & other) / max(len(own | other), 1)

    def has_its_fields_in(self, columns: Collection[str]) -> bool:
        """Whether another file has each column, or the start of each path, that gives a field."""
        prefixes = tuple(f"{name.strip().casefold()}." for name in columns)
        return all(
            f"{name.strip().casefold()}.".startswith(prefixes)
            for name, destination in self.pairs
            if destination not in ("tag", "ignore")
        )


@dataclass(frozen=True)
class SavedMapping:
    """The mapping of each file of one import, under a name."""

    name: str
    files: tuple[FileMapping, ...]
    created_at: datetime


def best_fit(files: Iterable[FileMapping], columns: Collection[str]) -> FileMapping | None:
    """The mapping that was made for a file with these columns, or nearly these."""
    best = max(files, key=lambda file: file.likeness(columns), default=None)
    return best if best and best.likeness(columns) >= _MIN_SHARED_COLUMNS else None
