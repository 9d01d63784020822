"""Carrying labels into golden data: a judged answer as a reference, graded passages as gold ids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ragjury._errors import InputError
from ragjury._features.datasets import DatasetDraft, version_named
from ragjury._features.review.adjudication import ItemLabels, QueueLabels
from ragjury._features.review.items import ItemContent
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import CaseRow
from ragjury._store import drafts


def _same_case(cases: dict[str, CaseRow], subject: ItemContent) -> CaseRow | None:
    """The label was given to this question, so it does not carry over to an edited one."""
    found = cases.get(subject.case.id)
    return found if found and found.get("question") == subject.case.question else None


def _source(ledger: QueueLabels, dockets: list[ItemLabels]) -> str:
    by_models = all(j.by_model for docket in dockets for j in docket.labels + docket.adjudications)
    return f"the {'model-labelled ' if by_models else ''}queue {ledger.queue.name}"


def label_quality(ledger: QueueLabels, docket: ItemLabels) -> float | None:
    """From 0, the worst on every scale and yes/no, to 1, the best."""
    shares = []
    for criterion in ledger.criteria:
        if isinstance(answer := docket.settled(criterion), int):
            share = (answer - min(criterion.points, default=0)) / (len(criterion.choices) - 1)
            shares.append(share if criterion.higher_is_better else 1 - share)
    return fmean(shares) if shares else None


def promotion_candidates(ledger: QueueLabels) -> list[ItemLabels]:
    """The items whose labels are final, the best rated first."""
    judged = filter(ledger.is_final, ledger.by_item.values())
    return sorted(judged, key=lambda docket: label_quality(ledger, docket) or 0, reverse=True)


def cases_to_promote_into(
    draft: DatasetDraft, subjects: Sequence[ItemContent]
) -> dict[int, CaseRow]:
    """By item id, the draft's case that a promotion would change."""
    with draft.workspace.read() as tx:
        cases = drafts.find_cases(
            tx, version_named(tx, draft.dataset), {s.case.id for s in subjects}
        )
    return {subject.id: case for subject in subjects if (case := _same_case(cases, subject))}


def promote_answer(
    draft: DatasetDraft, ledger: QueueLabels, item_id: int, *, keep_others: bool = False
) -> None:
    """Make a judged answer the case's reference, or with `keep_others` one more acceptable one."""
    docket = ledger.by_item.get(item_id)
    if (
        ledger.queue.mode != "answers"
        or docket is None
        or not (docket.labels or docket.adjudications)
    ):
        raise InputError("Only an answer that has been judged can become a reference.")
    if not ledger.is_final(docket):
        raise InputError("This answer is disputed, flagged or awaits labels. Rule on it first.")
    subject = ledger.contents([item_id])[item_id]
    if subject.case.error or not subject.case.answer:
        raise InputError("The system gave no answer to this case.")
    with draft.changing() as (tx, newest):
        key = subject.case.id
        if not (case := _same_case(drafts.find_cases(tx, newest, [key]), subject)):
            raise InputError(
                f"{short_repr(draft.dataset)} has no case {short_repr(key)} with this question."
            )
        references = [*(case.get("reference", []) if keep_others else []), subject.case.answer]
        promoted = case | {"reference": list(dict.fromkeys(references))}
        if promoted != case:
            action = f"promoted the answer of {subject.runs[0]} from {_source(ledger, [docket])}"
            drafts.add_changes(tx, newest, {key: promoted}, action, draft.workspace.author)


@dataclass(frozen=True)
class Promotion:
    cases: int
    passages: int
    disputed: int
    unplaced: int

    def __str__(self) -> str:
        text = (
            f"Took {pluralize(self.passages, 'grade')}, "
            f"which changed {pluralize(self.cases, 'case')}."
        )
        if self.disputed:
            text += f" Left out {self.disputed:,} that await a ruling or more labels."
        if self.unplaced:
            text += f" Left out {self.unplaced:,} with no passage id or no such question here."
        return text


def promote_passages(draft: DatasetDraft, ledger: QueueLabels) -> Promotion:
    """Write the settled grades into `relevant_ids`. Passages that were not graded keep theirs."""
    if ledger.queue.mode != "passages":
        raise InputError(f"{short_repr(ledger.queue.name)} is not a queue of passages.")
    settled = promotion_candidates(ledger)
    found = ledger.contents(docket.item_id for docket in settled)
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    with draft.changing() as (tx, newest):
        cases = drafts.find_cases(tx, newest, list({s.case.id for s in found.values()}))
        for docket in sorted(settled, key=lambda docket: docket.item_id):
            subject, grade = found[docket.item_id], docket.settled(ledger.criteria[0])
            if (
                _same_case(cases, subject)
                and subject.passage
                and subject.passage.id
                and isinstance(grade, int)
            ):
                grades[subject.case.id][subject.passage.id] = float(grade)
        graded = {
            key: cases[key] | {"relevant_ids": cases[key].get("relevant_ids", {}) | own}
            for key, own in grades.items()
        }
        changed = {key: case for key, case in graded.items() if case != cases[key]}
        action = f"promoted passage grades from {_source(ledger, settled)}"
        drafts.add_changes(tx, newest, changed, action, draft.workspace.author)
    taken = sum(map(len, grades.values()))
    disputed = len(ledger.by_item) - len(settled)
    return Promotion(len(changed), taken, disputed, len(settled) - taken)
