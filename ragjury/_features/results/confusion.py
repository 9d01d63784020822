"""Where a run's predicted labels go wrong: class by class, and as a confusion matrix."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import not_found_error
from ragjury._features.results.score_vector import ScoreVector, load_score_vector
from ragjury._records.metric import FAILED, FALSE_ALARM, FOUND, MISSED, Aggregate
from ragjury._records.run import UNTAGGED, RunInfo, RunMetric
from ragjury._statistics.classes import Pattern, Tally
from ragjury._store import scores

# What stands for a prediction where the system failed.
FAILED_CLASS = "(failed)"


@dataclass(frozen=True)
class ClassRow:
    name: str
    found: int
    false_alarms: int
    missed: int
    precision: Aggregate
    recall: Aggregate
    f1: Aggregate


@dataclass(frozen=True)
class Confusion:
    """`classes` are worst first. `cells` count (expected, predicted); sets have no such pairs."""

    label: str
    source: RunMetric
    classes: list[ClassRow]
    cells: dict[tuple[str, str], int] | None

    @property
    def mistakes(self) -> list[tuple[str, str, int]]:
        """Commonest first."""
        wrong = [(*pair, size) for pair, size in (self.cells or {}).items() if pair[0] != pair[1]]
        return sorted(wrong, key=lambda cell: (-cell[2], cell))

    def axes(self, most: int) -> tuple[list[str], list[str]]:
        """Rows and columns for a matrix: the classes of the commonest mistakes, if not all fit."""
        confused = [name for cell in self.mistakes for name in cell[:2]]
        known = [row.name for row in self.classes]
        names = sorted([n for n in dict.fromkeys(confused + known) if n in known][:most])
        rows, columns = ({pair[side] for pair in self.cells or ()} for side in (0, 1))
        return (
            names + [UNTAGGED] * (UNTAGGED in rows),
            names + [name for name in (UNTAGGED, FAILED_CLASS) if name in columns],
        )

    def to_dict(self) -> dict[str, Any]:
        cells = [
            {"expected": expected, "predicted": predicted, "cases": size}
            for (expected, predicted), size in sorted((self.cells or {}).items())
        ]
        return {
            "classes": [asdict(row) for row in self.classes],
            "confusion": None if self.cells is None else cells,
        }


def predicted_labels(workspace: Workspace, run: RunInfo) -> dict[str, RunMetric]:
    """For each label, a metric whose scores say what became of its classes."""
    found: dict[str, RunMetric] = {}
    with workspace.read() as tx:
        for metric in scores.list_metrics(tx, run.id):
            if metric.metric.counts_classes and (not metric.aggregate or metric.aggregate.scored):
                found.setdefault(metric.name.removesuffix(f".{metric.metric.reducer}"), metric)
    return found


def confusion_matrix(workspace: Workspace, run: RunInfo, label: str) -> Confusion:
    if label not in (known := predicted_labels(workspace, run)):
        raise not_found_error(
            "label", label, known, "" if known else "The run has no label metrics."
        )
    with workspace.read() as tx:
        sample = load_score_vector(tx, run, known[label])
    counts = sample.tally.counts(sample.weights())
    rows = [
        _row(name, *map(int, row))
        for name, row in zip(sample.tally.classes, counts, strict=True)
        if row.any()
    ]
    rows.sort(key=lambda row: (row.f1.value, -row.missed - row.false_alarms, row.name))
    return Confusion(label, known[label], rows, _cells(sample))


_ONE_CLASS = Tally.of([(("class", verdict),) for verdict in (FOUND, FALSE_ALARM, MISSED)])


def _row(name: str, found: int, false_alarms: int, missed: int) -> ClassRow:
    weights = np.array([found, false_alarms, missed], dtype=np.float64)
    precision, recall, f1 = (
        Aggregate(*_ONE_CLASS.estimate(weights, reducer), found + errors, 0, 0)
        for reducer, errors in (
            ("precision", false_alarms),
            ("recall", missed),
            ("macro_f1", false_alarms + missed),
        )
    )
    return ClassRow(name, found, false_alarms, missed, precision, recall, f1)


def _cells(sample: ScoreVector) -> dict[tuple[str, str], int] | None:
    cells: Counter[tuple[str, str]] = Counter()
    for pattern, size in zip(sample.tally.patterns, sample.weights(), strict=True):
        expected, predicted = _sides(pattern)
        if len(expected) > 1 or len(predicted) > 1:
            return None
        cells[next(iter(expected), UNTAGGED), next(iter(predicted), UNTAGGED)] += int(size)
    return dict(cells)


def _sides(pattern: Pattern) -> tuple[list[str], list[str]]:
    expected = [name for name, verdict in pattern if name and verdict != FALSE_ALARM]
    if any(verdict == FAILED for _, verdict in pattern):
        return expected, [FAILED_CLASS]
    return expected, [name for name, verdict in pattern if verdict != MISSED]
