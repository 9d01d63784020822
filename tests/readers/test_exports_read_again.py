"""An exported run is read back as it was written, whatever its texts and tags look like."""

import json

import pytest

import ragjury
from tests.support.reading import read

PASSAGE = "The pool opens at six."
# Each has its rows, and the mapping with which they were first read.
RUNS = {
    "texts that were kept as they are": (
        [{"id": "1", "question": r"caf\u00e9?", "answer": '{"result": "a"}', "reference": "NaN"}],
        {name: f"{name}:as_is" for name in ("question", "answer", "reference")},
    ),
    "tags with usual names": (
        [{"id": "1", "answer": "At six.", "truth": "Six", "quality": 3}],
        {"truth": "tag", "quality": "tag"},
    ),
    "another tool's file": (
        [
            {
                "inputs.query": question,
                "outputs.response": "At six.",
                "outputs.context": json.dumps([{"id": "1", "content": PASSAGE}]),
                "outputs.groundedness.groundedness": 5,
                "line_number": number,
            }
            for number, question in enumerate(["When?", "How early?"])
        ],
        {},
    ),
}


def without_scores(cases):
    return [
        {name: value for name, value in case.items() if not name.startswith("scores.")}
        for case in cases
    ]


@pytest.mark.parametrize("extension", [".jsonl", ".csv"])
@pytest.mark.parametrize(("rows", "columns"), RUNS.values(), ids=RUNS)
def test_an_export_gives_the_same_cases(rows, columns, extension):
    ragjury.evaluate(rows, columns=columns, metrics=["error_rate"]).export(f"run{extension}")
    cases, _ = read(f"run{extension}")
    assert without_scores(cases) == without_scores(read(rows, **columns)[0])
    assert "scores.quality" not in cases[0]


def test_a_mapping_still_applies_to_an_export():
    ragjury.evaluate([{"id": 1, "answer": "A", "reference": "A;B"}]).export("run.csv")
    (case,), _ = read("run.csv", reference="reference:semicolon")
    assert case["reference"] == ["A", "B"]
