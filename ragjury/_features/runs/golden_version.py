"""The dataset version that a run's golden set is, or becomes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ragjury._core.workspace import Workspace
from ragjury._features.datasets import VersionPlan, plan_version
from ragjury._features.runs.drafts import RunDraft
from ragjury._records.case import WORDING_FIELDS, GoldenRow
from ragjury._records.dataset import Version
from ragjury._spool import Spool
from ragjury._store import datasets
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class GoldenChoice:
    """The stored version that a run is on, or else the plan of a new one.

    Attributes:
        state: The datasets' state on which the choice depends, unless the user has made it.
        notes: What the run's notes say of it.
        case_ids: The ids of the golden cases, if the stored version was found by them.
    """

    state: object = None
    version_id: int | None = None
    plan: VersionPlan | None = None
    questions_fingerprint: str = ""
    notes: list[str] = field(default_factory=list)
    case_ids: Sequence[int] | None = None

    def holds(self, tx: Transaction) -> bool:
        """Whether the choice would still be the same."""
        return self.state is None or self.state == datasets.state(tx)


def golden_of(draft: RunDraft) -> Sequence[GoldenRow]:
    """The cases of a draft's version."""
    return draft.pairing.golden_as_given or draft.pairing.golden


def choose_golden(workspace: Workspace, draft: RunDraft) -> GoldenChoice:
    """Find the version of a draft's golden set, or plan one. Nothing is stored."""
    if draft.version_id:
        return GoldenChoice(version_id=draft.version_id)
    golden = golden_of(draft)
    with workspace.read() as tx:
        state = datasets.state(tx)
        case_ids = datasets.find_all_cases(tx, golden)
        if case_ids and (version_id := datasets.version_with(tx, case_ids, draft.dataset)):
            return GoldenChoice(state, version_id, case_ids=case_ids)
        if version := _reworded_version(tx, draft):
            note = f"Its cases are those of {version.reference}, asked in other words."
            return GoldenChoice(state, version.id, notes=[note])
        fingerprint = datasets.questions_fingerprint(golden)
        dataset = datasets.dataset_for(tx, golden, fingerprint, draft.dataset)
        plan = plan_version(tx, dataset, golden)
    notes = []
    if plan.previous:
        change = f"Its golden set became {plan.reference}, a new version of that dataset"
        notes = [f"{change}: {plan.counts}.", *plan.warnings]
    return GoldenChoice(state, plan=plan, questions_fingerprint=fingerprint, notes=notes)


def plan_golden(workspace: Workspace, draft: RunDraft) -> VersionPlan | None:
    """The version that storing a draft would add, if it would add one. Nothing is stored."""
    return choose_golden(workspace, draft).plan


def _reworded_version(tx: Transaction, draft: RunDraft) -> Version | None:
    """The newest version whose cases differ only in wording, if a simulated user asked them.

    Ids alone prove nothing, since many sets are numbered alike. So the cases must also expect
    different things, or some of them be worded the same.
    """
    if not draft.pairing.is_freely_worded:
        return None
    golden = golden_of(draft)
    for version in reversed(datasets.list_versions(tx)):
        if version.cases != len(golden) or version.is_study_split:
            continue
        stored = Spool(datasets.each_member(tx, version.id))
        if _differ_only_in_wording(stored, golden) and (
            _expect_different_things(golden) or _share_wording(stored, draft.answered.golden)
        ):
            return version
    return None


def _differ_only_in_wording(stored: Sequence[GoldenRow], golden: Sequence[GoldenRow]) -> bool:
    positions = {case["id"]: position for position, case in enumerate(stored)}
    return all(
        case["id"] in positions and _unworded(stored[positions[case["id"]]]) == _unworded(case)
        for case in golden
    )


def _expect_different_things(cases: Iterable[GoldenRow]) -> bool:
    expectations = (repr(_unworded(case) | {"id": "", "tags": ""}) for case in cases)
    first = next(expectations)
    return any(other != first for other in expectations)


def _share_wording(stored: Iterable[GoldenRow], asked: Iterable[GoldenRow]) -> bool:
    questions = {case["id"]: case.get("question") for case in stored}
    return any(questions[case["id"]] == case.get("question") for case in asked)


def _unworded(case: GoldenRow) -> GoldenRow:
    return {name: value for name, value in case.items() if name not in WORDING_FIELDS}
