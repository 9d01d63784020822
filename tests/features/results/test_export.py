"""Exporting a run's cases and scores."""

import csv
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import ragjury
from ragjury import InputError
from tests.support.samples import GOLDEN, OUTPUTS


@pytest.fixture
def run(database):
    return ragjury.evaluate(OUTPUTS, GOLDEN, name="first")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "xlsx", "parquet"])
def test_an_export_reads_back_as_the_same_run(run, suffix):
    run.export(f"out.{suffix}")
    again = ragjury.evaluate(f"out.{suffix}")
    before = run.cases().drop(columns="imported.judge")
    pd.testing.assert_frame_equal(again.cases()[before.columns], before)
    assert again.metrics["imported.token_f1"].value == run.metrics["token_f1"].value


def test_spreadsheets_keep_formulas_as_text():
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "'=x"]
    run = ragjury.evaluate([{"id": n, "answer": text} for n, text in enumerate(texts)])
    run.export("out.csv")
    run.export("out.xlsx")
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert [row["answer"] for row in csv.DictReader(file)] == [f"'{text}" for text in texts]
    cells = openpyxl.load_workbook("out.xlsx").active["B"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in texts]
    assert list(ragjury.evaluate("out.csv").cases()["answer"]) == texts


def test_a_cell_too_long_for_a_workbook_is_refused_not_cut(write):
    write("out.xlsx", "earlier")
    with pytest.raises(InputError, match="40,000 characters"):
        ragjury.evaluate([{"id": 1, "answer": "x" * 40_000}]).export("out.xlsx")
    assert Path("out.xlsx").read_text() == "earlier"
