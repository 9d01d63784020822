"""One item with every reviewer's label side by side, and the form that adjudicates it."""

from typing import Any

import streamlit as st

from ragjury._errors import InputError
from ragjury._features.review import ItemLabels, QueueLabels, adjudicate_item
from ragjury._formatting import short_repr
from ragjury._records.case import quoted
from ragjury._records.rubric import Answer, Criterion
from ragjury._ui.frame import auth
from ragjury._ui.results import cases
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import show

# An untouched box is no answer, so choosing none of several categories needs an option of its own.
_NONE_OF_THESE = ""


def item_view(queue_labels: QueueLabels, linked_id: str) -> None:
    """Show the item whose id is in the link, with its labels; and to an admin, the form."""
    queue, workspace = queue_labels.queue, queue_labels.workspace
    by_linked_id = {str(item_id): item for item_id, item in queue_labels.by_item.items()}
    if linked_id not in by_linked_id:
        raise InputError(
            f"The queue {short_repr(queue.name)} has no labelled item {short_repr(linked_id)}."
        )
    item = by_linked_id[linked_id]
    content = queue_labels.contents([item.item_id])[item.item_id]
    other_ids = [other.item_id for other in queue_labels.open_disputes() if other is not item]
    # "Another" goes round the open items in the order of their ids, and so reaches them all.
    later_ids = [other_id for other_id in other_ids if other_id > item.item_id]

    show(
        "review/adjudication_bar",
        queue=queue,
        case=content.case,
        is_open=queue_labels.is_open(item),
        other_count=len(other_ids),
        another_id=min(later_ids or other_ids, default=None),
    )
    content_column, form_column = st.columns([2.3, 1])
    with content_column:
        show("review/item_labels", rubric=queue.rubric, item=item, case=content.case, quoted=quoted)
        if queue.mode == "answers":
            [timeline] = content.timelines(is_blind=False)
            cases.texts(content.case, timeline, item.labels + item.adjudications)
        else:
            show("review/item_content", content=content, case=content.case)
    with form_column:
        if workspace.actor.may("manage") and auth.has_name(workspace, "your adjudications"):
            _form(queue_labels, item, next_id=other_ids[0] if other_ids else None)


def _form(queue_labels: QueueLabels, item: ItemLabels, next_id: int | None) -> None:
    queue, workspace = queue_labels.queue, queue_labels.workspace
    key = f"adjudication {workspace.db.display_name} {item.item_id}"
    seen_adjudications = forms.as_last_drawn(key, item.adjudications)
    with st.form(key):
        answers = {}
        for number, criterion in enumerate(queue_labels.criteria, 1):
            answer = _answer_field(criterion, item, number)
            if answer is not None:
                answers[criterion.name] = answer
        reason = item.adjudications[-1].label.comment if item.adjudications else ""
        comment = st.text_area("Reason", reason, height=68, key=f"reason {item.item_id}")
        if not st.form_submit_button("Adjudicate, and go to the next", type="primary"):
            return
        with forms.attempt():
            if item.adjudications != seen_adjudications:
                raise InputError(
                    f"Not saved: {item.adjudications[-1].reviewer} has adjudicated this item "
                    "meanwhile. Read their adjudication, and send yours again to replace it."
                )
            undecided = [
                criterion.name
                for criterion in queue_labels.criteria
                if item.spread(criterion) and criterion.name not in answers
            ]
            if undecided:
                raise InputError(f"Not saved: the reviewers differ on {', '.join(undecided)}.")
            adjudicate_item(workspace, queue.name, item.item_id, answers, comment)
            next_link = routes.link("agreement", queue=queue.name, item=next_id)
            forms.succeed("The adjudication is saved.", next_link)


def _answer_field(criterion: Criterion, item: ItemLabels, number: int) -> Any:
    """Draw the field for one criterion, filled in with whatever is settled. Returns its answer."""
    # Streamlit reads a widget's label as Markdown, so the rubric's own words are shown apart.
    show(
        "widgets/field_label",
        text=criterion.question or criterion.name,
        is_urgent=bool(item.spread(criterion)),
    )
    label = f"Criterion {number}"
    key = f"{label} {item.item_id}"
    settled = item.settled(criterion)
    if criterion.type == "categories":
        return _categories_field(criterion, settled, label, key)

    texts: dict[Any, str] = dict(criterion.choices)
    if criterion.type == "scale":
        texts = {point: f"{point}: {anchor}".strip(": ") for point, anchor in texts.items()}
    return st.selectbox(
        label,
        list(texts),
        index=None if settled is None else list(texts).index(settled),
        format_func=lambda answer: texts[answer],
        key=key,
        label_visibility="collapsed",
    )


def _categories_field(
    criterion: Criterion, settled: Answer | None, label: str, key: str
) -> list[str] | None:
    chosen = st.multiselect(
        label,
        [*criterion.options, _NONE_OF_THESE],
        default=[_NONE_OF_THESE] if settled == [] else settled,
        format_func=lambda option: "None of these" if option == _NONE_OF_THESE else option,
        key=key,
        label_visibility="collapsed",
    )
    if not chosen:
        return None
    return [option for option in chosen if option != _NONE_OF_THESE]
