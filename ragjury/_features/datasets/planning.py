"""What a dataset's next version would change, worked out before it is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragjury._features.datasets.differences import (
    DifferenceCounts,
)
from ragjury._formatting import format_list
from ragjury._readers.joining import OtherQuestions, other_questions
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import Version
from ragjury._spool import Spool
from ragjury._store import datasets
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class VersionPlan:
    """The version that some cases would become, against the dataset's newest, if it has one."""

    dataset: str
    number: int
    previous: Version | None
    counts: DifferenceCounts
    other_questions: OtherQuestions

    @property
    def reference(self) -> str:
        return f"{self.dataset}@{self.number}"

    @property
    def is_unchanged(self) -> bool:
        """Whether the cases are those of the newest version."""
        return self.counts == DifferenceCounts(0, 0, 0)

    @property
    def other_question_ids(self) -> list[str]:
        return [case["id"] for case, _ in self.other_questions.pairs]

    @property
    def warnings(self) -> list[str]:
        """What an import's notes say of the ids that no longer mean the same case."""
        if not (self.previous and self.other_question_ids):
            return []
        ids = format_list(self.other_question_ids)
        return [f"These ids now ask other questions than in {self.previous.reference}: {ids}."]


def plan_version(tx: Transaction, name: str, cases: Sequence[GoldenRow]) -> VersionPlan:
    """Compare cases with the newest version of the dataset `name`, which need not exist."""
    history = [version for version in datasets.list_versions(tx) if version.dataset == name]
    previous = history[-1] if history else None
    old_cases = Spool(datasets.each_member(tx, previous.id) if previous else ())
    positions = {case["id"]: position for position, case in enumerate(old_cases)}
    kept = changed = 0

    def pairs() -> Iterator[tuple[GoldenRow, GoldenRow]]:
        nonlocal kept, changed
        for case in cases if positions else ():
            if case["id"] in positions:
                old = old_cases[positions[case["id"]]]
                kept += 1
                changed += old != case
                yield old, case

    others = other_questions(pairs(), old_cases)
    counts = DifferenceCounts(len(cases) - kept, changed, len(old_cases) - kept)
    return VersionPlan(name, datasets.next_number(tx, name), previous, counts, others)
