"""The dataset version that a run's golden set is, or becomes."""

from collections.abc import Sequence

from ragjury._core.workspace import Workspace
from ragjury._features.datasets import VersionPlan, plan_version
from ragjury._features.runs.drafts import RunDraft
from ragjury._records.case import WORDING_FIELDS, GoldenRow
from ragjury._records.dataset import Version
from ragjury._store import datasets
from ragjury._store.database import Transaction


def plan_golden(workspace: Workspace, draft: RunDraft) -> VersionPlan | None:
    """The version that storing a draft would add, if it would add one. Nothing is stored."""
    if draft.version_id:
        return None
    golden = _golden_of(draft)
    with workspace.read() as tx:
        case_ids = datasets.find_cases(tx, golden)
        if len(case_ids) == len(golden) and datasets.version_with(tx, case_ids, draft.dataset):
            return None
        return None if _reworded_version(tx, draft) else _plan(tx, draft)


def store_golden(
    tx: Transaction, draft: RunDraft, case_ids: Sequence[int], run_name: str, author: str | None
) -> tuple[int, list[str]]:
    """Find or add a draft's version. Returns its id, and notes on what it changed in a dataset.

    `case_ids` are those of the cases as the run scores them.
    """
    if draft.version_id:
        return draft.version_id, []
    golden = _golden_of(draft)
    if draft.pairing.golden_as_given:
        case_ids = datasets.store_cases(tx, golden)
    if version_id := datasets.version_with(tx, case_ids, draft.dataset):
        return version_id, []
    if version := _reworded_version(tx, draft):
        return version.id, [f"Its cases are those of {version.reference}, asked in other words."]
    plan = _plan(tx, draft)
    note = f"Came with the run {run_name}."
    version_id = datasets.add_version(tx, plan.dataset, golden, case_ids, note, author)
    if plan.previous is None:
        return version_id, []
    change = f"Its golden set became {plan.reference}, a new version of that dataset"
    return version_id, [f"{change}: {plan.counts}.", *plan.warnings]


def _golden_of(draft: RunDraft) -> list[GoldenRow]:
    return draft.pairing.golden_as_given or draft.pairing.golden


def _reworded_version(tx: Transaction, draft: RunDraft) -> Version | None:
    """The newest version whose cases differ only in wording, if a simulated user asked them.

    Ids alone prove nothing, since many sets are numbered alike. So the cases must also expect
    different things, or some of them be worded the same.
    """
    if not draft.pairing.is_freely_worded:
        return None
    golden = _golden_of(draft)
    unworded = _without_wording(golden)
    expectations = {repr(case | {"id": "", "tags": ""}) for case in unworded.values()}
    asked = {(case["id"], case.get("question")) for case, _ in draft.answered}
    for version in reversed(datasets.list_versions(tx)):
        if version.cases != len(golden) or version.is_study_split:
            continue
        stored = datasets.members(tx, version.id)
        shares_wording = any((case["id"], case.get("question")) in asked for case in stored)
        if _without_wording(stored) == unworded and (len(expectations) > 1 or shares_wording):
            return version
    return None


def _without_wording(cases: Sequence[GoldenRow]) -> dict[str, GoldenRow]:
    return {
        case["id"]: {name: value for name, value in case.items() if name not in WORDING_FIELDS}
        for case in cases
    }


def _plan(tx: Transaction, draft: RunDraft) -> VersionPlan:
    golden = _golden_of(draft)
    return plan_version(tx, datasets.dataset_for(tx, golden, draft.dataset), golden)
