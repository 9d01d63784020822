"""Reading one record, which has no row number to name, and no column to learn from."""

import pytest

from ragjury._readers.sheet import read_sheet, read_single_row
from ragjury._readers.table import RowError

BAD_COST = {"id": "a", "answer": "A", "cost": "free"}


def test_a_tables_error_names_the_row_and_the_column():
    with pytest.raises(RowError, match=r"^The rows, row 1, column 'cost': ") as raised:
        read_sheet([BAD_COST], "The rows")
    assert (raised.value.row, raised.value.column) == (1, "cost")


def test_a_single_records_error_names_only_the_column():
    with pytest.raises(RowError, match=r"^The reply, column 'cost': "):
        read_single_row(BAD_COST, "The reply")


def test_nothing_is_inferred_from_a_single_record():
    record = {"id": "a", "answer": '{"response": "A"}', "truth": "A", "fluency": 0.5}
    (row,) = read_single_row(record, "The reply").rows
    assert row.output == {"answer": '{"response": "A"}'}
    assert row.tags == {"truth": "A", "fluency": "0.5"}
