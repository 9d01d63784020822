"""Pairing plain label columns, such as `intent`, as the expected and the predicted label."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers.columns.column import Basis, Column
from ragjury._readers.columns.destination import AGENT_FIELDS, TAG, Destination, is_field
from ragjury._readers.columns.names import WRAPPERS, words_of
from ragjury._readers.remedies import ReadWarning
from ragjury._readers.rows import Row, Rows
from ragjury._readers.sheet import Sheet
from ragjury._records.case import GoldenRow

_EXPECTED = re.compile(
    r"(?:true|gold|golden|gt|ground_truth|correct)_(.+)|(.+)_(?:true|gold|gt|expected)"
)
_PREDICTED = re.compile(
    r"(?:pred|predict|detected|classified|inferred|assigned)_(.+)|(.+)_(?:pred|predicted|prediction)"
)
# What systems are built to predict. Any other column may have been copied into the outputs.
_TASK_WORD = re.compile(
    r"intents?|severity|risks?|labels?|class|sentiment|emergency|urgency|urgent|priority|route"
    r"|issue|verdict|decision|scope|escalate|escalation|flags"
)
_MAYBE_TASK_WORD = re.compile(r"category|topic|department|team")
_NEVER_TASK_WORD = re.compile(
    r"notes?|comments?|date|time|timestamp|at|version|source|author|index|split|run|model|status"
    r"|reviewer|annotator|id|ids|no|row|line|query|human|judge|text|value|content"
)
_MAX_LABEL_LENGTH = 100


@dataclass
class LabelPairs:
    """The plain columns that hold labels. Both mappings give a tag's name by its label's.

    Attributes:
        expected: The golden set's tags.
        predicted: The outputs' tags.
        sets: The labels that are sets, for which an empty cell is the empty set.
    """

    expected: dict[str, str] = field(default_factory=dict)
    predicted: dict[str, str] = field(default_factory=dict)
    sets: set[str] = field(default_factory=set)
    warnings: list[ReadWarning] = field(default_factory=list)

    def with_expected(self, case: GoldenRow) -> GoldenRow:
        """A golden row with the expected labels that its tags give."""
        labels = self._labels(self.expected, case.get("tags", {})) if self.expected else {}
        return case | {"expected": labels | case.get("expected", {})} if labels else case

    def predictions(self, row: Row) -> dict[str, Any]:
        """The predicted labels that an output's tags give."""
        return self._labels(self.predicted, row.tags) if self.predicted else {}

    def _labels(self, tag_names: Mapping[str, str], tags: Mapping[str, Any]) -> dict[str, Any]:
        labels: dict[str, Any] = {label: [] for label in tag_names if label in self.sets}
        return labels | {
            label: _label(tags[tag]) for label, tag in tag_names.items() if tag in tags
        }


def label_name(column: str) -> str:
    """The label that a column is named after: `is_urgent`, `gold_intent`, `intent_pred`."""
    *wrappers, words = map(words_of, column.split("."))
    if not set(wrappers) <= WRAPPERS:
        words = words_of(column)
    # Beside `expected_intent` this is the prediction, and beside `predicted_intent` the truth.
    words = words.removeprefix("actual_")
    affixed = _EXPECTED.fullmatch(words) or _PREDICTED.fullmatch(words)
    return (affixed[1] or affixed[2] if affixed else words).removeprefix("is_")


def is_task_name(column: str) -> bool:
    """Whether a column is named after something that systems are often built to predict."""
    words = words_of(column).split("_")
    return any(_TASK_WORD.fullmatch(word) or _MAYBE_TASK_WORD.fullmatch(word) for word in words)


def pair_within(sheet: Sheet) -> LabelPairs:
    """In one file, pair `intent` with `predicted_intent`, or `gold_intent` with `pred_intent`."""
    pairs = LabelPairs()
    has_expected_column = {
        name.removeprefix("expected_") for name in sheet.columns if name.startswith("expected_")
    }
    columns_by_label: dict[str, list[Column]] = {}
    for column in _plain_columns(sheet) + _nested_predictions(sheet, has_expected_column):
        columns_by_label.setdefault(label_name(column.name), []).append(column)
    for label, named in columns_by_label.items():
        expected = [column for column in named if _EXPECTED.fullmatch(words_of(column.name))]
        predicted = [column for column in named if _PREDICTED.fullmatch(words_of(column.name))]
        plain = [
            column for column in named if column not in expected + predicted and not column.flag
        ]
        has_expected = f"expected_{label}" in sheet.columns
        has_predicted = f"predicted_{label}" in sheet.columns
        if not (has_expected or expected):
            expected, plain = plain[:1], []
        predicted = predicted or plain
        if (has_expected or expected) and (has_predicted or predicted):
            if not has_expected:
                pairs.expected[label] = _marked(expected[0], f"expected_{label}")
            if not has_predicted:
                pairs.predicted[label] = _marked(predicted[0], f"predicted_{label}")
    _find_sets(pairs, pairs.expected, sheet.rows.tags)
    _find_sets(pairs, pairs.predicted, sheet.rows.tags)
    return pairs


def pair_across(
    sheet: Sheet, rows: Rows, cases: Sequence[GoldenRow], golden_sheets: Sequence[Sheet]
) -> LabelPairs:
    """Pair the labels of a file of outputs with those of its golden set.

    `rows` are the outputs that have a golden case, and `cases` has that of each.
    """
    pairs = LabelPairs()
    has_expected: set[str] = set()
    tag_names: dict[str, object] = {}
    for case in cases:
        has_expected.update(case.get("expected", ()))
        tag_names.update(case.get("tags", ()))
    kept_as_tags = {
        column.name
        for golden in golden_sheets
        for column in golden.mapping
        if column.basis is Basis.USER or column.also
    }
    golden_tags = _tags_by_label(tag_names, kept_as_tags)

    for column in _plain_columns(sheet) + _nested_predictions(sheet, has_expected):
        label = label_name(column.name)
        is_copy = _EXPECTED.fullmatch(words_of(column.name))
        if is_copy or label in pairs.predicted or f"predicted_{label}" in sheet.columns:
            continue
        if label in has_expected or (
            label in golden_tags
            and _is_prediction(
                sheet, column, golden_tags[label], zip(cases, rows.tags, strict=True), pairs
            )
        ):
            pairs.predicted[label] = _marked(column, f"predicted_{label}")

    predicted = [
        name.removeprefix("predicted_") for name in sheet.columns if name.startswith("predicted_")
    ]
    for label in [*pairs.predicted, *sorted(predicted)]:
        if label not in has_expected and (tag := golden_tags.get(label_name(label))):
            pairs.expected[label] = tag
            for golden in golden_sheets:
                golden.mapping.get(tag).label = f"expected_{label}"
    _find_sets(pairs, pairs.expected, (case.get("tags", {}) for case in cases))
    _find_sets(pairs, pairs.predicted, rows.tags)
    return pairs


def with_expected_labels(cases: list[GoldenRow], labels: Iterable[str]) -> list[GoldenRow]:
    """Golden rows in which the tags named after these labels are the expected labels too."""
    tags = _tags_by_label(dict.fromkeys(tag for case in cases for tag in case.get("tags", ())), ())
    pairs = LabelPairs(
        {label: tags[label_name(label)] for label in labels if label_name(label) in tags}
    )
    _find_sets(pairs, pairs.expected, (case.get("tags", {}) for case in cases))
    return [pairs.with_expected(case) for case in cases]


def _may_be_label(tag: str) -> bool:
    """Whether a tag is not named after a field. A tag such as `steps` holds something else."""
    return not is_field(label_name(tag)) or label_name(tag) in AGENT_FIELDS


def _plain_columns(sheet: Sheet) -> list[Column]:
    return [
        column
        for column in sheet.mapping
        if column.is_free and column.field == TAG and not column.claim
        if column.name in sheet.mapping.survey.headers
        if label_name(column.name) and _may_be_label(column.name)
        if not any(isinstance(cell, dict) for cell in sheet.mapping.survey.sample(column.name))
    ]


def _nested_predictions(sheet: Sheet, labels: Collection[str]) -> list[Column]:
    """The keys of a reply's object that are named after expected labels: `response.category`."""
    columns = sheet.mapping
    tags = {tag for row_tags in sheet.rows.tags[:100] for tag in row_tags}
    for path in columns.survey.paths:
        is_label = label_name(path) in labels and _may_be_label(path)
        if is_label and path in tags and columns.get(path).is_free:
            columns.assign(path, Destination(TAG), Basis.NONE)
    return [column for column in columns.paths if column.is_free]


def _tags_by_label(tags: Iterable[str], excluded: Collection[str]) -> dict[str, str]:
    return {
        label_name(tag): tag
        for tag in tags
        if tag not in excluded and not _PREDICTED.fullmatch(words_of(tag))
        if _may_be_label(tag)
    }


def _is_prediction(
    sheet: Sheet,
    column: Column,
    tag: str,
    cases_and_tags: Iterable[tuple[GoldenRow, Mapping[str, Any]]],
    pairs: LabelPairs,
) -> bool:
    """Whether a column that both files have is predicted, rather than copied. Warns if in doubt."""
    label = label_name(column.name)
    name = column.name.strip()
    expected: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    are_equal = True
    for case, tags in cases_and_tags:
        truth, value = _comparable(case.get("tags", {}).get(tag)), _comparable(tags.get(name))
        if max(len(truth), len(value)) > _MAX_LABEL_LENGTH:
            return False
        expected[truth] += 1
        predicted[value] += 1
        are_equal = are_equal and truth == value
    if not any(predicted):
        return False
    if _PREDICTED.fullmatch(words_of(name)) or _EXPECTED.fullmatch(words_of(tag)):
        return True
    words = label.split("_")
    if any(map(_NEVER_TASK_WORD.fullmatch, words)):
        return False

    table = sheet.table
    is_task = any(map(_TASK_WORD.fullmatch, words))
    if are_equal:
        text = f"{short_repr(name)} is the same as in the golden set on every case"
        if is_task:
            remedy = table.remedy("If it was only copied from there", {column.name: TAG})
            pairs.warnings.append(table.warning(f"{text}, and counts as predicted.", remedy))
        elif any(map(_MAYBE_TASK_WORD.fullmatch, words)):
            remedy = table.remedy("If the system predicted it", {column.name: f"predicted_{label}"})
            pairs.warnings.append(table.warning(f"{text}, so it is kept as a tag.", remedy))
        return is_task
    rows = expected.total()
    has_few_classes = len(expected) <= max(rows / 2, min(rows - 1, 3))
    has_same_classes = 2 * sum(predicted[value] for value in expected) >= rows
    return is_task or (has_few_classes and has_same_classes)


def _marked(column: Column, label_field: str) -> str:
    """Record a column's label for the account of the columns, and return its tag's name."""
    column.label = label_field
    return column.name.strip()


def _find_sets(
    pairs: LabelPairs, tag_names: Mapping[str, str], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Add to the pairs' sets those labels whose tag has several values in some row."""
    pairs.sets.update(label for label in tag_names if label.endswith("flags"))
    for tags in rows if tag_names else ():
        for label, tag in tag_names.items():
            if isinstance(value := tags.get(tag, ""), list) or ";" in value:
                pairs.sets.add(label)


def _label(tag: Any) -> Any:
    return tag == "true" if tag in ("true", "false") else tag


def _comparable(tag: Any) -> str:
    return ";".join(tag).casefold() if isinstance(tag, list) else (tag or "").casefold()
