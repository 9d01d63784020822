"""Where a run's predicted labels go wrong: class by class, and as a confusion matrix."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import not_found_error
from ragjury._features.results.score_vector import ScoreVector, load_score_vector
from ragjury._records.metric import FAILED, FALSE_ALARM, FOUND, MISSED, Aggregate
from ragjury._records.run import UNTAGGED, RunInfo, RunMetric
from ragjury._statistics.classes import Pattern, Tally
from ragjury._statistics.intervals import Values
from ragjury._store import scores

# This stands for the prediction where the system failed.
FAILED_CLASS = "(failed)"


@dataclass(frozen=True)
class ClassRow:
    """One class of a label: what became of it over all the cases, and its metrics."""

    name: str
    found: int
    false_alarms: int
    missed: int
    precision: Aggregate
    recall: Aggregate
    f1: Aggregate


@dataclass(frozen=True)
class Confusion:
    """One label's confusion matrix and its table of classes, the weakest class first.

    `cells` counts the cases by (expected, predicted). It is `None` where a case can have several
    classes, since there are then no such pairs.
    """

    label: str
    source: RunMetric
    classes: list[ClassRow]
    cells: dict[tuple[str, str], int] | None

    @property
    def mistakes(self) -> list[tuple[str, str, int]]:
        """Each wrong (expected, predicted, count), the commonest first."""
        wrong = [
            (expected, predicted, count)
            for (expected, predicted), count in (self.cells or {}).items()
            if expected != predicted
        ]
        return sorted(wrong, key=lambda cell: (-cell[2], cell))

    def axes(self, max_classes: int) -> tuple[list[str], list[str]]:
        """The matrix's rows and columns. If not all classes fit, the most confused ones do."""
        confused = [name for mistake in self.mistakes for name in mistake[:2]]
        classes = [row.name for row in self.classes]
        by_importance = [name for name in dict.fromkeys(confused + classes) if name in classes]
        shown = sorted(by_importance[:max_classes])
        expected = {name for name, _ in self.cells or ()}
        predicted = {name for _, name in self.cells or ()}
        rows = [*shown, UNTAGGED] if UNTAGGED in expected else shown
        columns = shown + [name for name in (UNTAGGED, FAILED_CLASS) if name in predicted]
        return rows, columns

    def to_dict(self) -> dict[str, Any]:
        """The classes and the matrix as JSON."""
        cells = [
            {"expected": expected, "predicted": predicted, "cases": size}
            for (expected, predicted), size in sorted((self.cells or {}).items())
        ]
        return {
            "classes": [asdict(row) for row in self.classes],
            "confusion": None if self.cells is None else cells,
        }


def predicted_labels(workspace: Workspace, run: RunInfo) -> dict[str, RunMetric]:
    """By label, a metric whose scores say what became of its classes."""
    by_label: dict[str, RunMetric] = {}
    with workspace.read() as tx:
        for metric in scores.list_metrics(tx, run.id):
            if metric.metric.counts_classes and (not metric.aggregate or metric.aggregate.scored):
                by_label.setdefault(metric.name.removesuffix(f".{metric.metric.reducer}"), metric)
    return by_label


def confusion_matrix(workspace: Workspace, run: RunInfo, label: str) -> Confusion:
    """Count what became of each class of one predicted label."""
    labels = predicted_labels(workspace, run)
    if label not in labels:
        advice = "" if labels else "The run has no label metrics."
        raise not_found_error("label", label, labels, advice)
    with workspace.read() as tx:
        vector = load_score_vector(tx, run, labels[label])
    counts_by_class = vector.tally.counts(vector.weights())
    # A class has too few cases to show how alike their repeats are, so they count as identical.
    whole = vector.aggregate()
    units_per_row = whole.units / max(whole.scored, 1)
    rows = [
        _class_row(name, counts, units_per_row)
        for name, counts in zip(vector.tally.classes, counts_by_class, strict=True)
        if counts.any()
    ]
    rows.sort(key=lambda row: (row.f1.value, -row.missed - row.false_alarms, row.name))
    return Confusion(label, labels[label], rows, _count_cells(vector))


_ONE_CLASS = Tally.of([(("class", verdict),) for verdict in (FOUND, FALSE_ALARM, MISSED)])


def _class_row(name: str, counts: Values, units_per_row: float) -> ClassRow:
    found, false_alarms, missed = map(int, counts)
    weights = counts * units_per_row

    def aggregate(reducer: str, cases: int) -> Aggregate:
        value, low, high = _ONE_CLASS.estimate(weights, reducer)
        return Aggregate(value, low, high, scored=cases, skipped=0, errors=0)

    return ClassRow(
        name,
        found,
        false_alarms,
        missed,
        precision=aggregate("precision", found + false_alarms),
        recall=aggregate("recall", found + missed),
        f1=aggregate("macro_f1", found + false_alarms + missed),
    )


def _count_cells(vector: ScoreVector) -> dict[tuple[str, str], int] | None:
    cells: Counter[tuple[str, str]] = Counter()
    for pattern, count in zip(vector.tally.patterns, vector.weights(), strict=True):
        expected, predicted = _expected_and_predicted(pattern)
        if len(expected) > 1 or len(predicted) > 1:
            return None
        row = expected[0] if expected else UNTAGGED
        column = predicted[0] if predicted else UNTAGGED
        cells[row, column] += int(count)
    return dict(cells)


def _expected_and_predicted(pattern: Pattern) -> tuple[list[str], list[str]]:
    expected = [name for name, verdict in pattern if name and verdict != FALSE_ALARM]
    if any(verdict == FAILED for _, verdict in pattern):
        return expected, [FAILED_CLASS]
    return expected, [name for name, verdict in pattern if verdict != MISSED]
