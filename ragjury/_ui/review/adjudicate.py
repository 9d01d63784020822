"""One item with every reviewer's label side by side, for a lead to rule on."""

from typing import Any

import streamlit as st

from ragjury._errors import InputError
from ragjury._features.review import ItemLabels, QueueLabels, adjudicate_item
from ragjury._formatting import short_repr
from ragjury._records.case import quoted
from ragjury._records.rubric import Criterion
from ragjury._ui.frame import auth
from ragjury._ui.results import cases
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import show


def one_item(ledger: QueueLabels, item: str) -> None:
    docket = next((d for d in ledger.by_item.values() if str(d.item_id) == item), None)
    if docket is None:
        raise InputError(
            f"The queue {short_repr(ledger.queue.name)} has no judged item {short_repr(item)}."
        )
    subject = ledger.contents([docket.item_id])[docket.item_id]
    others = [d.item_id for d in ledger.disputes() if ledger.is_open(d) and d is not docket]
    show("review/adjudication_bar", ledger=ledger, docket=docket, subject=subject, others=others)
    content, side = st.columns([2.3, 1])
    with content:
        show("review/item_labels", ledger=ledger, docket=docket, case=subject.case, quoted=quoted)
        if ledger.queue.mode == "answers":
            cases.texts(subject.case)
        else:
            show("review/item_content", subject=subject, case=subject.case)
    with side:
        if ledger.workspace.actor.may("manage") and auth.has_name(ledger.workspace, "your rulings"):
            _form(
                ledger,
                docket,
                routes.link("agreement", queue=ledger.queue.name, item=next(iter(others), None)),
            )


def _form(ledger: QueueLabels, docket: ItemLabels, following: str) -> None:
    with st.form(f"ruling {ledger.workspace.db.display_name} {docket.item_id}"):
        answers = {c.name: _answer(c, docket, index) for index, c in enumerate(ledger.criteria, 1)}
        comment = st.text_area("Reason", height=68, key=f"reason {docket.item_id}")
        if st.form_submit_button("Rule, and go to the next", type="primary"):
            with forms.attempt():
                given = {name: answer for name, answer in answers.items() if answer is not None}
                if open_ones := [
                    c.name for c in ledger.criteria if docket.spread(c) and c.name not in given
                ]:
                    raise InputError(f"Not saved: the reviewers differ on {', '.join(open_ones)}.")
                adjudicate_item(ledger.workspace, ledger.queue.name, docket.item_id, given, comment)
                forms.succeed("The ruling is saved.", following)


def _answer(criterion: Criterion, docket: ItemLabels, number: int) -> Any:
    """What the reviewers agree on is filled in. A label is Markdown, so the name is apart."""
    show(
        "widgets/field_label",
        text=criterion.question or criterion.name,
        is_urgent=bool(docket.spread(criterion)),
    )
    words = {
        value: f"{value}: {text}".strip(": ") if criterion.type == "scale" else text
        for value, text in criterion.choices
        if not isinstance(value, list)
    }
    settled, label = docket.settled(criterion), f"Criterion {number}"
    key = f"{label} {docket.item_id}"
    if criterion.type == "categories":
        # An untouched box is no answer, so "none" has to be chosen.
        start = [""] if settled == [] else settled
        chosen = st.multiselect(
            label,
            [*words, ""],
            start,
            lambda o: o or "None of these",
            key,
            label_visibility="collapsed",
        )
        return list(filter(None, chosen)) if chosen else None
    index = list(words).index(settled) if isinstance(settled, int | str) else None
    return st.selectbox(
        label, list(words), index, words.__getitem__, key, label_visibility="collapsed"
    )
