"""Queues: how far along each is, what holds it up, and the form that adds cases to one."""

import streamlit as st

from ragjury._features.review import count_stuck_items, list_queues
from ragjury._formatting import pluralize
from ragjury._render.review import describe_draw
from ragjury._ui.frame import shell
from ragjury._ui.review import queue_form, queue_view
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

with shell.open_page("queues") as workspace:
    is_admin = workspace.actor.may("manage")
    if "new" in st.query_params and is_admin:
        linked_run = shell.linked_run(workspace)
        heading(
            "Add cases to a queue",
            "Name a new queue, or an existing one to add to it. No case goes in twice.",
        )
        queue_form.form(workspace, linked_run)
    elif "queue" in st.query_params:
        queue_view.view(workspace, st.query_params["queue"])
    else:
        stored = list_queues(workspace, with_archived=True, with_golden=True)
        queues = [(queue, progress) for queue, progress in stored if queue.state != "archived"]
        archived = [(queue, progress) for queue, progress in stored if queue.state == "archived"]
        stuck_counts = count_stuck_items(workspace, [queue for queue, _ in stored])
        labels_needed = sum(
            progress.slots - progress.done for queue, progress in queues if not queue.is_closed
        )
        lead = "Choose a queue to see how its reviewers agree, and adjudicate where they differ."
        if stuck_count := sum(stuck_counts.values()):
            lead = f"Skipping has left {pluralize(stuck_count, 'item')} stuck. {lead}"
        heading_column, button_column = st.columns([5, 1], vertical_alignment="center")
        with heading_column:
            if labels_needed:
                heading(f"{pluralize(labels_needed, 'label')} still to give", lead)
            elif queues:
                given = pluralize(sum(progress.done for _, progress in queues), "label")
                heading(f"No queue needs more labels, with {given} given", lead)
            else:
                heading(
                    "Every queue is archived" if archived else "No queues yet",
                    "A queue hands your runs' answers to reviewers. A dataset's Checking tab "
                    "makes one of golden cases.",
                )
        if is_admin and button_column.button("New queue", type="primary", width="stretch"):
            routes.go(routes.link("queues", new=1))
        if archived:
            tabs = {"": "In use", "archived": f"Archived ({len(archived):,})"}
            view = routes.one_of("View", "view", list(tabs))
            show("widgets/tabs", page="queues", tabs=tabs, current=view, params=routes.kept())
            queues = archived if view == "archived" else queues
        show(
            "review/queue_list",
            queues=queues,
            stuck_counts=stuck_counts,
            may_manage=is_admin,
            describe_draw=describe_draw,
        )
