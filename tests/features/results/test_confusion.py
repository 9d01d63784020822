"""The confusion matrix of predicted labels."""

import ragjury
from ragjury._features.results.cases import CaseListing
from ragjury._features.results.summary import load_results
from ragjury._records.run import CaseFilter

PAIRS = ["aa", "aa", "ab", "bb", "ba", "cb", "a ", " b", "  "]


LABELLED = [
    {"id": n, "expected_x": a.split(), "predicted_x": b.upper().split()}
    for n, (a, b) in enumerate(PAIRS)
] + [{"id": 9, "expected_x": "b", "error": "timeout"}]


def test_the_confusion_matrix_and_its_cases(workspace):
    run = ragjury.evaluate(LABELLED)
    assert run.confusion("x").to_dict("split") == {
        "index": ["a", "b", "c", "(none)"],
        "columns": ["a", "b", "c", "(none)", "(failed)"],
        "data": [[2, 1, 0, 1, 0], [1, 1, 0, 0, 1], [0, 1, 0, 0, 0], [0, 1, 0, 1, 0]],
    }
    assert list(run.classes("x").index) == ["c", "b", "a"]
    assert run.classes("x").loc["a", "precision"] == 2 / 3
    assert run.claims().empty
    stored = workspace.run(run.name)
    metric = load_results(workspace, stored)["x.macro_f1"].source
    for verdicts, expected in (
        ([("a", "found")], ["0", "1"]),
        ([("a", "missed"), ("b", "false alarm")], ["2"]),
        ([("a", "missed"), ("", "false alarm")], ["6"]),
        ([("b", "failed")], ["9"]),
    ):
        listing = CaseListing(workspace, stored, metric, CaseFilter(verdicts=tuple(verdicts)))
        assert [case.id for case, _ in listing.page(0, 9, [])] == expected
