"""A workbook is read as its owner sees it: formats, formulas, merged cells and rows of totals."""

from datetime import UTC, date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import ragjury
from ragjury._readers.containers.number_formats import shown_text


def workbook(rows, merged=(), formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, code in (formats or {}).items():
        book.active[cell].number_format = code
    book.save("book.xlsx")
    return "book.xlsx"


def read(path, *fields, **options):
    """These fields of each case, and the warnings as one text."""
    preview = ragjury.preview(path, **options)
    assert preview["error"] is None
    cases = [[case.get(field) for field in fields] for case in preview["first_cases"]]
    return cases, " ".join(warning["text"] for warning in preview["warnings"])


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.15, "0%", "15%"),
        (0.125, "0.0%", "12.5%"),
        (2134, "00000", "02134"),
        (5550123, "000\\-0000", "555-0123"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-5, "#,##0_);\\(#,##0\\)", "(5)"),
        (9.5, "0.00\\ [$€-407]", "9.50 €"),
        (date(2020, 3, 1), "mmmm\\ yyyy", "March 2020"),
        (datetime(2020, 3, 1, 18, 5, tzinfo=UTC), "d/m/yyyy h:mm AM/PM", "1/3/2020 6:05 PM"),
        (time(6, 30), "hh:mm", "06:30"),
        # Rounding alone is for the eye, and rare formats are left as they are stored.
        (3.14159, "0.00", None),
        (0.5, "# ?/?", None),
        (date(2020, 3, 1), "[$-407]mmmm", None),
    ],
)
def test_a_number_format_gives_the_text_that_the_sheet_shows(value, code, text):
    assert shown_text(value, code) == text


def test_a_text_field_takes_what_is_shown_and_a_number_what_is_stored():
    path = workbook(
        [
            ["id", "question", "answer", "reference", "scores.quality", "share"],
            [7, "Discount?", "15%", 0.15, 0.256, 0.5],
            [8, "Since?", "March 2020", date(2020, 3, 1), 1, 0.25],
        ],
        formats={"A2": "000", "A3": "000", "D2": "0%", "D3": "mmmm yyyy", "E2": "0%", "F2": "0%"},
    )
    cases, _ = read(path, "id", "reference")
    assert cases == [["007", "15%"], ["008", "March 2020"]]
    run = ragjury.evaluate(path)
    assert run.metrics["exact_match"].value == 1
    assert run.metrics["imported.quality"].value == pytest.approx(0.628)
    assert read(path, "share")[0] == [["0.5"], ["0.25"]]


def test_a_duration_is_a_time_and_so_is_a_column_of_seconds():
    rows = [["question", "answer", "Time taken"], ["When?", "Six", timedelta(seconds=3.5)]]
    assert read(workbook(rows), "latency_ms")[0] == [[3500]]
    rows = [["question", "answer", "Seconds"], ["When?", "Six", 2]]
    assert read(workbook(rows), "latency_ms")[0] == [[2000]]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_that_was_never_calculated_is_named(engine):
    rows = {"question": ["When?", "Sum?"], "answer": ["Six", "=1+1"], "reference": ["Six", "2"]}
    pd.DataFrame(rows).to_excel("book.xlsx", engine=engine, index=False)
    cases, warnings = read("book.xlsx", "answer")
    assert cases == [["Six"], [""]]
    assert "a formula with no value, is read as empty in 1 cell: 'B3'" in warnings


def test_an_error_cell_is_named_and_a_calculated_formula_is_read():
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["question", "answer"], ["When?", "Six"], ["Who?", "Me"]]):
            sheet.write_row(number, 0, row)
        sheet.write("C1", "reference")
        sheet.write_formula("C2", "=B2", None, "Six")
        sheet.write_formula("C3", "=NA()", None, "#N/A")
    cases, warnings = read("book.xlsx", "reference")
    assert cases == [["Six"], [None]]
    assert "read as empty in 1 cell: 'C3'" in warnings


def test_a_merged_value_counts_in_each_of_its_rows_and_a_section_title_in_none():
    path = workbook(
        [
            [None, "question", "answer", "reference"],
            [None, "Opening hours"],
            [None, "When?", "Six", "Six"],
            [None, "At what time?", "Seven", None],
        ],
        merged=["B2:D2", "D3:D4"],
    )
    cases, warnings = read(path, "answer", "reference")
    assert cases == [["Six", "Six"], ["Seven", "Six"]]
    assert "merged across the table: 'Opening hours'" in warnings


def test_names_that_repeat_under_headings_can_each_be_mapped():
    path = workbook(
        [
            ["question", "reference", "Model A", None, "Model B", None],
            [None, None, "answer", "note", "answer", "note"],
            ["When?", "Six", "Six", "good", "Seven", "bad"],
        ],
        merged=["A1:A2", "B1:B2", "C1:D1", "E1:F1"],
    )
    fields = "question", "reference", "answer"
    assert read(path, *fields, columns={"Model B answer": "answer"})[0] == [
        ["When?", "Six", "Seven"]
    ]


def test_a_note_merged_down_beside_the_table_does_not_move_the_header():
    rows = [["question", "answer", None, "Ask the desk"], ["When?", "Six"], ["Who?", "Me"]]
    assert read(workbook(rows, merged=["D1:D2"]), "answer")[0] == [["Six"], ["Me"]]


def test_the_later_of_two_columns_of_one_name_can_be_read(write):
    path = write("a.csv", "id,answer,answer\n1,Six,Seven\n")
    columns = {"answer (2)": "answer", "answer": "ignore"}
    assert read(path, "answer", columns=columns)[0] == [["Seven"]]


def test_a_row_of_units_and_one_of_totals_are_no_cases():
    path = workbook(
        [
            ["question", "answer", "latency_ms"],
            ["(text)", "(text)", "ms"],
            ["When?", "Six", 10],
            ["Who?", "Me", 30],
            ["Average", None, 20],
        ]
    )
    cases, warnings = read(path, "question", "latency_ms")
    assert cases == [["When?", 10], ["Who?", 30]]
    assert "Left out row 2, which describes the columns" in warnings
    assert "Left out row 5, 'Average'" in warnings


def test_a_row_that_may_be_one_of_totals_is_for_the_user_to_decide(write):
    path = write("a.csv", "question,answer\nOne and one,2\nSum,7\n")
    assert "looks like a row of totals" in ragjury.preview(path)["error"]
    assert len(read(path, columns={"question": "question:as_is"})[0]) == 2
    assert len(read(path, columns={"question": "question:no_totals"})[0]) == 1
