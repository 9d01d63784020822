"""Promoting labels into a golden set: an answer as a reference, and passage grades as gold ids."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean

from ragjury._errors import InputError
from ragjury._features.datasets import (
    DatasetDraft,
    cited_in_corpus,
    draft_base,
    regraded,
    with_lapsed_approval,
)
from ragjury._features.review.adjudication import ItemLabels, QueueLabels
from ragjury._features.review.items import ItemContent
from ragjury._formatting import short_repr
from ragjury._records.case import GoldenRow
from ragjury._store import drafts
from ragjury._store.corpus import passages


@dataclass(frozen=True)
class Promotion:
    """What promoting the grades of a queue of passages did."""

    changed_cases: int
    promoted_grades: int
    # The passages that wait for an adjudication or for more labels.
    unsettled: int
    # The passages that have no id, or whose question the dataset does not have.
    unmatched: int


def label_quality(queue_labels: QueueLabels, item: ItemLabels) -> float | None:
    """How well an item was rated: from 0, the worst on every scale and yes/no, to 1, the best."""
    shares = []
    for criterion in queue_labels.criteria:
        answer = item.settled(criterion)
        if isinstance(answer, int):
            share = (answer - min(criterion.points, default=0)) / (len(criterion.choices) - 1)
            shares.append(share if criterion.higher_is_better else 1 - share)
    return fmean(shares) if shares else None


def promotion_candidates(queue_labels: QueueLabels) -> list[ItemLabels]:
    """The items whose labels are final, the best rated first."""
    readable = [item for item in queue_labels.by_item.values() if not item.is_erased]
    final = [item for item in readable if queue_labels.is_final(item)]
    return sorted(final, key=lambda item: label_quality(queue_labels, item) or 0, reverse=True)


def cases_to_promote_into(
    draft: DatasetDraft, contents: Collection[ItemContent]
) -> dict[int, GoldenRow]:
    """By item id, the draft's case that promoting the item would change."""
    with draft.workspace.read() as tx:
        newest = draft_base(tx, draft.dataset)
        cases = drafts.find_cases(tx, newest, {content.case.id for content in contents})
    return {content.id: case for content in contents if (case := _matching_case(cases, content))}


def promote_answer(
    draft: DatasetDraft, queue_labels: QueueLabels, item_id: int, *, keep_others: bool = False
) -> None:
    """Make a labelled answer its case's reference, or with `keep_others` one more reference."""
    item = queue_labels.by_item.get(item_id)
    is_answer = queue_labels.queue.mode == "answers"
    if not is_answer or item is None or not (item.labels or item.adjudications):
        raise InputError("Only an answer that has been labelled can become a reference.")
    if not queue_labels.is_final(item):
        raise InputError("This answer is disputed, flagged or awaits labels. Adjudicate it first.")
    content = queue_labels.contents([item_id])[item_id]
    if content.case.error or not content.case.answer:
        raise InputError("The system gave no answer to this case.")

    case_id = content.case.id
    with draft.changing() as (tx, newest):
        case = _matching_case(drafts.find_cases(tx, newest, [case_id]), content)
        if case is None:
            raise InputError(
                f"{short_repr(draft.dataset)} has no case {short_repr(case_id)} with this question."
            )
        kept_references = case.get("reference", []) if keep_others else []
        references = list(dict.fromkeys([*kept_references, content.case.answer]))
        if references != case.get("reference"):
            source = _source_for_history(queue_labels, [item])
            action = f"promoted the answer of {content.runs[0]} from {source}"
            changes = {case_id: with_lapsed_approval(case, case | {"reference": references})}
            drafts.add_changes(tx, newest, changes, action, draft.workspace.author)


def promote_passages(draft: DatasetDraft, queue_labels: QueueLabels) -> Promotion:
    """Write the settled grades into `relevant_ids`. Passages that were not graded keep theirs."""
    if queue_labels.queue.mode != "passages":
        raise InputError(f"{short_repr(queue_labels.queue.name)} is not a queue of passages.")
    settled = sorted(promotion_candidates(queue_labels), key=lambda item: item.item_id)
    contents = queue_labels.contents(item.item_id for item in settled)
    relevance = queue_labels.criteria[0]

    with draft.changing() as (tx, newest):
        cases = drafts.find_cases(tx, newest, {content.case.id for content in contents.values()})
        grades_by_case: dict[str, dict[str, float]] = defaultdict(dict)
        for item in settled:
            content = contents[item.item_id]
            passage_id = content.passage.id if content.passage else None
            grade = item.settled(relevance)
            if passage_id and isinstance(grade, int) and _matching_case(cases, content):
                grades_by_case[content.case.id][passage_id] = float(grade)

        corpus = passages.corpus_of_dataset(tx, newest.dataset)
        in_corpus = cited_in_corpus(tx, corpus, list(cases.values()))
        graded_passages = (content.passage for content in contents.values() if content.passage)
        texts = {passage.id: passage.text for passage in graded_passages if passage.id}
        changes = {}
        for case_id, grades in grades_by_case.items():
            case = cases[case_id]
            all_grades = case.get("relevant_ids", {}) | grades
            if all_grades != case.get("relevant_ids"):
                graded = regraded(case, all_grades, in_corpus, texts)
                changes[case_id] = with_lapsed_approval(case, graded)
        action = f"promoted passage grades from {_source_for_history(queue_labels, settled)}"
        drafts.add_changes(tx, newest, changes, action, draft.workspace.author)

    promoted_grades = sum(len(grades) for grades in grades_by_case.values())
    return Promotion(
        changed_cases=len(changes),
        promoted_grades=promoted_grades,
        unsettled=queue_labels.count_unsettled(),
        unmatched=len(settled) - promoted_grades,
    )


def _matching_case(cases: dict[str, GoldenRow], content: ItemContent) -> GoldenRow | None:
    """The item's golden case, unless its question was edited: a label does not carry over."""
    case = cases.get(content.case.id)
    if case and case.get("question") == content.case.question:
        return case
    return None


def _source_for_history(queue_labels: QueueLabels, items: list[ItemLabels]) -> str:
    """The queue as the dataset's history names it, so that a model's labels are credited."""
    by_models = all(
        stored.by_model for item in items for stored in item.labels + item.adjudications
    )
    kind = "model-labelled queue" if by_models else "queue"
    return f"the {kind} {queue_labels.queue.name}"
