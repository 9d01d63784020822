"""Reading one record, which has no row number to name."""

import pytest

from ragjury._readers.rows import read_sheet, read_single_row
from ragjury._readers.table import RowError

BAD_COST = {"id": "a", "answer": "A", "cost": "free"}


def test_a_tables_error_names_the_row_and_the_column():
    with pytest.raises(RowError, match=r"^The rows, row 1, column 'cost': ") as raised:
        read_sheet([BAD_COST], "The rows")
    assert (raised.value.row, raised.value.column) == (1, "cost")


def test_a_single_records_error_names_only_the_column():
    with pytest.raises(RowError, match=r"^The reply, column 'cost': "):
        read_single_row(BAD_COST, "The reply")
