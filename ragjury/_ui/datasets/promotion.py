"""The Datasets page's tab that promotes settled labels into the draft."""

import streamlit as st

from ragjury._features.datasets import DatasetDraft
from ragjury._features.review import (
    QueueLabels,
    cases_to_promote_into,
    label_quality,
    list_queues,
    load_queue_labels,
    promote_answer,
    promote_passages,
    promotion_candidates,
)
from ragjury._formatting import pluralize
from ragjury._records.case import quoted
from ragjury._render.review import describe_promotion
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show
from ragjury._ui.widgets.queue_links import link_to_queues

_ANSWERS_PER_PAGE = 10
_PASSAGES_PER_PAGE = 20
# Each button, and whether it keeps the case's other references.
_PROMOTE_BUTTONS = {"Make it the reference": False, "Accept it as well": True}


def promotion_tab(draft: DatasetDraft, may_change: bool) -> None:
    """Offer a queue's settled answers as references, or its passage grades as gold ids."""
    queue_names = [
        queue.name
        for queue, progress in list_queues(draft.workspace)
        if progress.done and queue.mode != "pairs"
    ]
    if not queue_names:
        notice(
            "Label answers or passages first. Then they can become references and gold ids here."
        )
        link_to_queues(draft.workspace)
        return
    with st.container(width=420):
        queue_name = routes.choice("Queue", "queue", queue_names)
    queue_labels = load_queue_labels(draft.workspace, queue_name)
    if unsettled := queue_labels.count_unsettled():
        notice(
            "Held back for more labels, or for an adjudication on the Agreement page: "
            f"{pluralize(unsettled, 'item')}.",
            "warn",
        )
    if queue_labels.queue.mode == "answers":
        _answer_cards(draft, queue_labels, may_change)
    else:
        _passages_form(draft, queue_labels, may_change)


def _passages_form(draft: DatasetDraft, queue_labels: QueueLabels, may_change: bool) -> None:
    passages = pluralize(len(promotion_candidates(queue_labels)), "passage")
    notice(
        f"{passages} with a settled grade. A grade above 0 makes a passage gold; 0 takes that away."
    )
    if st.button("Write these grades into the draft", type="primary", disabled=not may_change):
        with forms.attempt():
            forms.succeed(describe_promotion(promote_passages(draft, queue_labels)))

    graded = [item for item in queue_labels.by_item.values() if item.labels or item.adjudications]
    items, page, pages = routes.paged(graded, _PASSAGES_PER_PAGE)
    contents = queue_labels.contents(item.item_id for item in items)
    show(
        "datasets/passage_grades",
        queue_labels=queue_labels,
        items=items,
        contents=contents,
        golden_cases=cases_to_promote_into(draft, contents.values()),
        quoted=quoted,
    )
    show("widgets/pager", path="datasets", page=page, pages=pages)


def _answer_cards(draft: DatasetDraft, queue_labels: QueueLabels, may_change: bool) -> None:
    items, page, pages = routes.paged(promotion_candidates(queue_labels), _ANSWERS_PER_PAGE)
    contents = queue_labels.contents(item.item_id for item in items)
    golden_cases = cases_to_promote_into(draft, contents.values())
    for item in items:
        content = contents[item.item_id]
        golden = golden_cases.get(item.item_id)
        is_new = golden is not None and content.case.answer not in golden.get("reference", ())
        with st.container(border=True):
            text_column, button_column = st.columns([5, 1.15])
            with text_column:
                show(
                    "datasets/candidate",
                    criteria=queue_labels.criteria,
                    rubric=queue_labels.queue.rubric,
                    quoted=quoted,
                    item=item,
                    content=content,
                    golden=golden,
                    quality=label_quality(queue_labels, item),
                )
            for label, keep_others in _PROMOTE_BUTTONS.items():
                if button_column.button(
                    label,
                    key=f"{label} {item.item_id}",
                    disabled=not (may_change and is_new),
                    width="stretch",
                ):
                    with forms.attempt():
                        promote_answer(draft, queue_labels, item.item_id, keep_others=keep_others)
                        forms.succeed(
                            f"The answer is now a reference of {content.case.id}, in the draft."
                        )
    show("widgets/pager", path="datasets", page=page, pages=pages)
