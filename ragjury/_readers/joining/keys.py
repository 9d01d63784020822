"""Grouping rows by an id or a question, in arrays that take a few bytes for each row."""

from array import array
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np


def numbered(keys: Iterable[Hashable], numbers: dict[Hashable, int] | None = None) -> Sequence[int]:
    """Each key's number, counting the distinct ones from 0. `numbers` has those so far."""
    numbers = {} if numbers is None else numbers
    return array("q", (numbers.setdefault(key, len(numbers)) for key in keys))


def groups(numbers: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
    """Each number that occurs, from the lowest, with its positions in their order."""
    order = array("q", np.argsort(numbers, kind="stable").astype(np.int64).tobytes())
    for number, positions in groupby(order, numbers.__getitem__):
        yield number, list(positions)


def count_distinct(numbers: Sequence[int]) -> int:
    """How many different numbers there are."""
    ordered = np.sort(numbers)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1 if len(ordered) else 0
