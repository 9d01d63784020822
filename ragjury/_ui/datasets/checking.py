"""The Datasets page's tab that sends cases to a second person, and shows their decisions."""

import streamlit as st

from ragjury._features.authoring import checking_progress, default_queue_name, queue_cases
from ragjury._features.datasets import DatasetDraft
from ragjury._formatting import pluralize
from ragjury._render.golden.authoring import checking_lead, checking_title, describe_queued
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

_DECISIONS_PER_PAGE = 20


def checking_tab(draft: DatasetDraft, may_change: bool) -> None:
    """Show how far the checking is, and offer to queue the cases that are not yet sent."""
    workspace = draft.workspace
    progress = checking_progress(workspace, draft.dataset)
    heading(checking_title(progress), checking_lead(progress), level=2)
    open_queues = [queue for queue in progress.queues if not queue.is_closed]
    if may_change and progress.unsent:
        default_name = open_queues[0].name if open_queues else default_queue_name(draft.dataset)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Queue", default_name, max_chars=100, width=380)
            label = f"Send {pluralize(progress.unsent, 'case')} to be checked"
            is_sent = st.button(label, type="primary", key="send to be checked")
        if is_sent:
            with forms.attempt():
                forms.succeed(describe_queued(queue_cases(workspace, draft.dataset, name)))

    links = {}
    for queue in open_queues if progress.waiting and workspace.actor.may("annotate") else []:
        links[f"Check the cases in {queue.name}"] = routes.link("review", queue=queue.name)
    for queue in progress.queues:
        links[f"The queue {queue.name}"] = routes.link("queues", queue=queue.name)
    show("widgets/onward", links=links)

    # Those that a writer has to read come first.
    decisions = sorted(progress.decisions, key=lambda decision: decision.outcome == "approved")
    shown, page, pages = routes.paged(decisions, _DECISIONS_PER_PAGE)
    if shown:
        show("datasets/decisions", dataset=draft.dataset, decisions=shown, page=page, pages=pages)
