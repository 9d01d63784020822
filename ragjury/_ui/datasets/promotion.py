"""Which labels can improve the golden set?"""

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
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show


def promote(draft: DatasetDraft, may_change: bool) -> None:
    names = [
        q.name
        for q, progress in list_queues(draft.workspace)
        if progress.done and q.mode != "pairs"
    ]
    if not names:
        notice(
            "Judge answers or passages first. Then they can become references and gold ids here."
        )
        return
    with st.container(width=420):
        ledger = load_queue_labels(draft.workspace, routes.choice("Queue", "queue", names))
    if waiting := sum(not ledger.is_final(docket) for docket in ledger.by_item.values()):
        notice(
            "Held back for more labels, or a ruling under Agreement: "
            f"{pluralize(waiting, 'item')}.",
            "warn",
        )
    if ledger.queue.mode == "answers":
        _answers(draft, ledger, may_change)
        return
    settled = pluralize(len(promotion_candidates(ledger)), "passage")
    notice(
        f"{settled} with a settled grade. A grade above 0 makes a passage gold; 0 takes that away."
    )
    if st.button("Write these grades into the draft", type="primary", disabled=not may_change):
        with forms.attempt():
            forms.succeed(str(promote_passages(draft, ledger)))


def _answers(draft: DatasetDraft, ledger: QueueLabels, may_change: bool) -> None:
    dockets, page, pages = routes.paged(promotion_candidates(ledger), 10)
    subjects = ledger.contents(docket.item_id for docket in dockets)
    targets = cases_to_promote_into(draft, list(subjects.values()))
    for docket in dockets:
        subject, target = subjects[docket.item_id], targets.get(docket.item_id)
        with st.container(border=True):
            text, buttons = st.columns([5, 1.15])
            with text:
                show(
                    "datasets/candidate",
                    ledger=ledger,
                    docket=docket,
                    subject=subject,
                    target=target,
                    merit=label_quality(ledger, docket),
                )
            is_off = (
                not may_change or not target or subject.case.answer in target.get("reference", ())
            )
            for label, keep_others in (
                ("Make it the reference", False),
                ("Accept it as well", True),
            ):
                if buttons.button(
                    label, f"{label} {docket.item_id}", disabled=is_off, width="stretch"
                ):
                    with forms.attempt():
                        promote_answer(draft, ledger, docket.item_id, keep_others=keep_others)
                        forms.succeed(
                            f"The answer is now a reference of {subject.case.id}, in the draft."
                        )
    show("widgets/pager", path="datasets", page=page, pages=pages)
