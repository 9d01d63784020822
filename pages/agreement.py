"""Agreement: how far a queue's reviewers agree, and adjudication where they do not."""

import streamlit as st

from ragjury._features.review import (
    is_model_labelled,
    list_queues,
    load_queue_labels,
    measure_agreement,
)
from ragjury._formatting import pluralize
from ragjury._render.review import agreement_headline
from ragjury._ui.frame import shell
from ragjury._ui.review import adjudicate, agreement, controls
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show
from ragjury._ui.widgets.queue_links import link_to_queues
from ragjury._ui.widgets.wordings import explain_wordings_of_queue

with shell.open_page("agreement") as workspace:
    queues = list_queues(workspace)
    if not queues and "queue" not in st.query_params:
        heading(
            "No labels to compare yet",
            "On the Queues page, give the same items to two or more reviewers.",
        )
        link_to_queues(workspace)
        st.stop()
    queue_name = st.query_params.get("queue")
    if queue_name is None:
        queue_name = agreement.default_queue(queues).name
    queue_labels = load_queue_labels(workspace, queue_name)
    queue = queue_labels.queue
    if queue.dataset:
        routes.go(routes.link("datasets", dataset=queue.dataset, view="checking"), is_redirect=True)
    routes.settle("queue", queue.name)
    if queue.state == "archived":
        show("review/archived", queue=queue)

    if "item" in st.query_params:
        adjudicate.item_view(queue_labels, st.query_params["item"])
    elif "items" in st.query_params:
        agreement.linked_items(queue_labels)
    elif "controls" in st.query_params:
        controls.reviewer_view(workspace, queue, st.query_params["controls"])
    else:
        report = measure_agreement(queue_labels)
        has_labels = bool(queue_labels.by_item)
        no_labels = "Nobody has labelled this queue yet"
        if report.controls.reviewers:
            no_labels = "Only this queue's controls have labels so far"
        heading_column, queue_column = st.columns([3.6, 1.4])
        with heading_column:
            heading(
                agreement_headline(report) if has_labels else no_labels,
                f"{pluralize(len(queue_labels.by_item), 'item')} labelled by "
                f"{pluralize(len(report.reviewers), 'reviewer')}, "
                f"with version {queue.rubric_version} of {queue.rubric.name}.",
            )
        with queue_column:
            names = list(dict.fromkeys([*(listed.name for listed, _ in queues), queue.name]))
            routes.choice("Queue", "queue", names, queue.name, resets=("page", "item"))

        if has_labels:
            agreement.model_label_notices(queue_labels)
            explain_wordings_of_queue(
                workspace, queue.name, by_models=is_model_labelled(queue_labels)
            )
            agreement.figures(report)
            controls.accuracy_section(queue, report.controls)
            controls.link_to_controls(workspace, report.controls, names)
            agreement.disputes(queue_labels, report)
        else:
            show("widgets/onward", links={"Open Queues": routes.link("queues")})
            controls.accuracy_section(queue, report.controls)
            controls.link_to_controls(workspace, report.controls, names)
            if workspace.actor.may("manage") and not report.controls.reviewers:
                agreement.delete_button(workspace, queue)
