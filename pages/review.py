"""Review: choose a queue, and annotate its items by keyboard or mouse."""

import streamlit as st

from ragjury._features.review import QUICK_RATINGS_QUEUE, list_assignments, list_queues
from ragjury._formatting import pluralize
from ragjury._ui.frame import auth, shell
from ragjury._ui.review import annotate
from ragjury._ui.widgets.markup import heading, show
from ragjury._ui.widgets.queue_links import link_to_queues

with shell.open_page("review") as workspace:
    if workspace.actor.name is None:
        if not list_queues(workspace, with_golden=True):
            shell.runs_or_welcome(workspace)
        heading("Who is annotating?")
        auth.has_name(workspace, "your labels")
    elif "queue" in st.query_params:
        annotate.annotation_component(workspace, st.query_params["queue"])
    else:
        assignments = [
            assignment
            for assignment in list_assignments(workspace)
            if assignment.queue.name != QUICK_RATINGS_QUEUE
        ]
        items_left = sum(assignment.left for assignment in assignments)
        is_admin = workspace.actor.may("manage")
        if items_left:
            heading(
                f"{pluralize(items_left, 'item')} waiting for you",
                "Choose a queue. One key answers each question.",
            )
        elif is_admin:
            if not assignments:
                shell.runs_or_welcome(workspace)
            heading(
                "Nothing is waiting for you",
                "Rate a run below, or set up a queue on the Queues page.",
            )
        else:
            heading(
                "Nothing is waiting for you",
                "Your admin puts answers into queues for you to annotate.",
            )
        if not items_left:
            link_to_queues(workspace)
        show("review/assignments", assignments=assignments)
        if is_admin:
            annotate.quick_start_form(workspace)
