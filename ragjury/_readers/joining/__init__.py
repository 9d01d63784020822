"""Giving every case an id, and pairing outputs with golden cases. Row order is never used."""

from ragjury._readers.joining.checks import checked, golden_warnings, sheet_notes
from ragjury._readers.joining.ids import golden_rows, with_each_case_once
from ragjury._readers.joining.labels import with_expected_labels
from ragjury._readers.joining.merging import merge_sheets
from ragjury._readers.joining.pairing import has_outputs, join, split
from ragjury._readers.joining.questions import OtherQuestions, other_questions
from ragjury._readers.joining.repeats import gather
from ragjury._readers.joining.result import NO_OUTPUT, Attempt, Attempts, Pairing

__all__ = [
    "NO_OUTPUT",
    "Attempt",
    "Attempts",
    "OtherQuestions",
    "Pairing",
    "checked",
    "gather",
    "golden_rows",
    "golden_warnings",
    "has_outputs",
    "join",
    "merge_sheets",
    "other_questions",
    "sheet_notes",
    "split",
    "with_each_case_once",
    "with_expected_labels",
]
