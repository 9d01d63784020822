"""A sheet's merged cells, each of which has its value in its first cell alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ragjury._readers.table import is_blank


class Merge(NamedTuple):
    """A merged cell. Rows count from 1, as the user sees them, and columns from 0."""

    first_row: int
    last_row: int
    first_column: int
    last_column: int


def fill_down(grid: list[list[Any]], merges: Sequence[Merge]) -> None:
    """Repeat each merged value in the rows that it spans, unless they hold nothing else."""
    if not merges:
        return
    is_filled = [not all(map(is_blank, row)) for row in grid]
    for merge in merges:
        column = merge.first_column
        for index in range(merge.first_row, min(merge.last_row, len(grid))):
            if is_filled[index] and column < len(grid[index]):
                grid[index][column] = grid[merge.first_row - 1][column]


def is_upper_header(row: int, merges: Sequence[Merge]) -> bool:
    """Whether a row has both a heading over several columns and a name merged into the next row."""
    own = [merge for merge in merges if merge.first_row == row]
    has_heading = any(merge.last_row == row for merge in own)
    return has_heading and any(merge.last_row == row + 1 for merge in own)


def section_titles(columns: range, merges: Sequence[Merge]) -> dict[int, int]:
    """The rows that are one cell across all these columns, each with that cell's column."""
    return {
        merge.first_row: merge.first_column
        for merge in merges
        if merge.first_column <= columns[0] < columns[-1] <= merge.last_column
    }
