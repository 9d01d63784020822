"""How two sets of golden cases differ, case by case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ragjury._records.case import Case, GoldenRow, file_form
from ragjury._records.dataset import Change

DifferenceKind = Literal["added", "changed", "removed"]


@dataclass(frozen=True)
class CaseDifference:
    """How one case differs between two versions. The fields are keys of `dataset diff --json`."""

    id: str
    kind: DifferenceKind
    question: str | None
    # For each column that differs, its value before and after.
    fields: dict[str, tuple[Any, Any]]
    changes: list[Change]


@dataclass(frozen=True)
class DifferenceCounts:
    """How many cases were added, changed and removed."""

    added: int
    changed: int
    removed: int

    def __str__(self) -> str:
        return f"{self.added:,} added, {self.changed:,} changed, {self.removed:,} removed"


def golden_as_row(golden: GoldenRow) -> dict[str, Any]:
    """A golden case as a row of a file, in which each tag is a column."""
    return file_form(Case(**golden))


def compare_cases(
    before: Sequence[GoldenRow], after: Sequence[GoldenRow], changes: Sequence[Change] = ()
) -> list[CaseDifference]:
    """The cases that differ, matched by id, each with those of the `changes` that are its own."""
    old_cases = {case["id"]: case for case in before}
    new_cases = {case["id"]: case for case in after}
    changes_by_case = defaultdict(list)
    for change in changes:
        changes_by_case[change.key].append(change)

    differences = []
    for case_id, case in (old_cases | new_cases).items():
        old, new = old_cases.get(case_id), new_cases.get(case_id)
        if old == new:
            continue
        difference = CaseDifference(
            id=case_id,
            kind=_kind_of_difference(old, new),
            question=case.get("question"),
            fields=_differing_columns(old, new),
            changes=changes_by_case[case_id],
        )
        differences.append(difference)
    return differences


def _kind_of_difference(old: GoldenRow | None, new: GoldenRow | None) -> DifferenceKind:
    if old is None:
        return "added"
    if new is None:
        return "removed"
    return "changed"


def _differing_columns(old: GoldenRow | None, new: GoldenRow | None) -> dict[str, tuple[Any, Any]]:
    old_row = golden_as_row(old) if old else {}
    new_row = golden_as_row(new) if new else {}
    return {
        column: (old_row.get(column), new_row.get(column))
        for column in old_row | new_row
        if column != "id" and old_row.get(column) != new_row.get(column)
    }


def count_differences(differences: Sequence[CaseDifference]) -> DifferenceCounts:
    """Count the differences of each kind."""
    kinds = Counter(difference.kind for difference in differences)
    return DifferenceCounts(kinds["added"], kinds["changed"], kinds["removed"])
