"""Warning of a label that has only one of its halves, and finding the column for the other."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from ragjury._formatting import format_list
from ragjury._readers.columns.content import shares_classes
from ragjury._readers.columns.names import words_of
from ragjury._readers.columns.suggestions import free_columns
from ragjury._readers.joining.labels import is_task_name
from ragjury._readers.joining.result import Attempts
from ragjury._readers.remedies import ReadWarning
from ragjury._readers.sheet import Sheet
from ragjury._records.case import GoldenRow

_SAMPLED_CASES = 100
_MAX_LABEL_WORDS = 4


def lone_label_warnings(
    rows: Attempts, sheet: Sheet, golden_sheets: Sequence[Sheet]
) -> Iterator[ReadWarning]:
    """Warn of the labels that are not scored, where a column could be their other half."""
    firsts = (attempts[0] for _, attempts in islice(rows.by_case(), _SAMPLED_CASES))
    sample = [(case.get("expected", {}), output.get("predicted", {})) for case, output in firsts]
    expected = _values_by_label([labels for labels, _ in sample])
    predicted = _values_by_label([labels for _, labels in sample])
    lone_expected = {
        label: values
        for label, values in expected.items()
        if label not in predicted and f"predicted_{label}" not in sheet.columns
    }
    yield from _warn(sheet, lone_expected, "predicted")
    lone_predicted = {label: values for label, values in predicted.items() if label not in expected}
    for golden in golden_sheets:
        yield from _warn(golden, lone_predicted, "expected")


def likely_predictions(cases: Sequence[GoldenRow], sheet: Sheet) -> dict[str, str]:
    """The columns of a sheet that may predict the cases' labels, as {column: field}."""
    expected = _values_by_label([case.get("expected", {}) for case in cases[:_SAMPLED_CASES]])
    return {name: f"predicted_{label}" for name, label in _partners(sheet, expected).items()}


def possible_labels(sheet: Sheet) -> dict[str, str]:
    """In a golden file, the columns of short texts, each as the label that it could be."""
    survey = sheet.mapping.survey
    return {
        name: f"expected_{words_of(name)}"
        for name in free_columns(sheet.mapping)
        if words_of(name) and (is_task_name(name) or "question" not in sheet.columns)
        if all(
            isinstance(cell, str) and len(cell.split()) <= _MAX_LABEL_WORDS
            for cell in survey.values(name)
        )
        if len(set(survey.values(name))) < len(survey.values(name))
    }


def _values_by_label(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for labels in rows:
        for label, value in labels.items():
            values.setdefault(label, []).append(value)
    return values


def _partners(sheet: Sheet, lone: Mapping[str, list[Any]]) -> dict[str, str]:
    """The label that each of some free columns has the classes of."""
    partners: dict[str, str] = {}
    for label, values in lone.items():
        names = (name for name in free_columns(sheet.mapping) if name not in partners)
        fitting = [name for name in names if _is_partner(sheet, name, label, values)]
        fitting.sort(key=lambda name: not _is_named_after(name, label))
        if fitting:
            partners[fitting[0]] = label
    return partners


def _warn(sheet: Sheet, lone: Mapping[str, list[Any]], half: str) -> Iterator[ReadWarning]:
    if partners := _partners(sheet, lone):
        yield sheet.table.warning(
            f"No column was recognised as the {half} {format_list(partners.values())}, so that is "
            "not scored.",
            sheet.table.remedy(
                f"To read it from {format_list(partners)}",
                {name: f"{half}_{label}" for name, label in partners.items()},
            ),
        )


def _is_partner(sheet: Sheet, name: str, label: str, values: list[Any]) -> bool:
    # Any two columns of yes and no have the same classes, so there the name must agree too.
    is_yes_no = all(
        str(value).casefold() in ("true", "false", "yes", "no", "0", "1") for value in values
    )
    if is_yes_no and not _is_named_after(name, label):
        return False
    classes = [*values, True, False] if is_yes_no else values
    return shares_classes(classes, sheet.mapping.survey.values(name))


def _is_named_after(name: str, label: str) -> bool:
    return set(label.split("_")) <= set(words_of(name).split("_"))
