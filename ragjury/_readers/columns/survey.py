"""A first look at a table: its columns, the paths into them, and a sample of each one's cells."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from typing import Any

from ragjury._readers.cells import is_nothing
from ragjury._readers.columns.paths import paths_in, steps_of, value_at
from ragjury._readers.literals import structure_in
from ragjury._readers.table import Table, is_blank, plain_name
from ragjury._records.case import rare_names
from ragjury._records.storable import storable

_SAMPLE_CELLS = 100
# A sample is held in memory, so a column of long texts gets a smaller one.
_SAMPLE_CHARACTERS = 500_000
_CELLS_SEARCHED_FOR_PATHS = 20
_MAX_PATHS_PER_COLUMN = 100


class Survey:
    """What a table's columns are called and what they hold. It takes one pass over the rows."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._samples: dict[str, list[Any]] = {}
        sizes: dict[str, int] = {}
        complete: set[str] = set()
        for _, row in table.rows:
            for header in row.keys() - complete:
                if header not in self._samples:
                    self._samples |= {name: [] for name in row if name not in self._samples}
                if not is_blank(cell := row[header]):
                    self._samples[header].append(cell)
                    sizes[header] = sizes.get(header, 0) + len(str(cell))
                    is_full = len(self._samples[header]) == _SAMPLE_CELLS
                    if is_full or sizes[header] > _SAMPLE_CHARACTERS:
                        complete.add(header)
        # The headers in the order of the file.
        self.headers = dict.fromkeys(self._samples).keys()
        self._by_plain_name = {plain_name(header): header for header in self.headers}
        self._routes: dict[str, tuple[str, list[str]] | None] = {}

    @cached_property
    def paths(self) -> list[str]:
        """The paths into the first cells of each column."""
        paths: list[str] = []
        for header in self.headers:
            if self.is_keyed_by_ids(header):
                continue
            cells = self._samples[header][:_CELLS_SEARCHED_FOR_PATHS]
            found = dict.fromkeys(path for cell in cells for path in paths_in(cell, header))
            paths += islice(found, _MAX_PATHS_PER_COLUMN)
        # A key inside a text of JSON may hold a character that no name can be stored with.
        return [path for path in paths if path not in self.headers and storable(path) == path]

    def is_keyed_by_ids(self, name: str) -> bool:
        """Whether a column's objects mostly have keys of their own, as ids with scores do."""
        objects = [cell for cell in map(structure_in, self.sample(name)) if isinstance(cell, dict)]
        rows_by_key = Counter(chain.from_iterable(objects))
        rare = rare_names(rows_by_key, len(objects))
        return 2 * sum(rows_by_key[key] for key in rare) > rows_by_key.total()

    def header_named(self, name: str) -> str | None:
        """The header that a user means, whatever its letter case and spacing."""
        return name if name in self.headers else self._by_plain_name.get(plain_name(name))

    def path_named(self, name: str) -> str | None:
        """The path as the file spells its column, if it leads to a value in some row."""
        route = self._route(name)
        if route is None or all(cell is None for cell in self.cells(name)):
            return None
        header, steps = route
        return ".".join([header, *steps])

    def parent_of(self, name: str) -> str:
        """The column that a path leads into. A header is its own parent."""
        route = None if name in self.headers else self._route(name)
        return route[0] if route else name

    def _route(self, path: str) -> tuple[str, list[str]] | None:
        """The header that a path begins with, and the steps from there."""
        if path not in self._routes:
            routes = (
                (header, steps_of(".".join(steps[length:])))
                # The header itself may have brackets, as in `choices[0]`.
                for steps in (steps_of(path), path.split("."))
                for length in range(len(steps) - 1, 0, -1)
                if (header := self.header_named(".".join(steps[:length]))) is not None
            )
            self._routes[path] = next(routes, None)
        return self._routes[path]

    def cell(self, row: Mapping[str, Any], name: str) -> Any:
        """A row's value in a column or at a path."""
        route = None if name in self.headers else self._route(name)
        return value_at(row.get(route[0]), route[1]) if route else row.get(name)

    def cells(self, name: str) -> Iterator[Any]:
        """Every row's value in a column or at a path."""
        return (self.cell(row, name) for _, row in self.table.rows)

    def sample(self, name: str) -> list[Any]:
        """The first filled cells of a column or a path."""
        if name not in self._samples:
            parent = self.parent_of(name)
            cells = (self.cell({parent: cell}, name) for cell in self._samples.get(parent, ()))
            self._samples[name] = [cell for cell in cells if not is_blank(cell)]
        return self._samples[name]

    def values(self, name: str) -> list[Any]:
        """The sample without its missing values, such as "N/A"."""
        return [cell for cell in self.sample(name) if not is_nothing(cell) and cell != []]

    def is_free_text(self, name: str) -> bool:
        """Whether a column holds sentences, rather than labels, numbers or ids."""
        texts = self.values(name)
        if not texts or not all(isinstance(text, str) for text in texts):
            return False
        is_varied = 2 * len(set(texts)) >= len(texts)
        return is_varied and 2 * sum(map(has_words, texts)) >= len(texts)

    def is_unique(self, name: str) -> bool:
        """Whether every row has a short value of its own, as an id is."""
        seen = set()
        for cell in self.cells(name):
            is_short = isinstance(cell, str | int | float) and len(str(cell)) <= 100
            if not is_short or is_blank(cell) or str(cell).strip() in seen:
                return False
            seen.add(str(cell).strip())
        return True


def has_words(text: str) -> bool:
    """Whether a text is a question or has several words, in a script with spaces or without."""
    return bool(re.search(r"[^\W\d][,.]? \w|[?？]\s*$|[^\W\d\x00-\u0dff]{4}", text[:500]))
