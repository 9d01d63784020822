"""The parts of the Agreement page: the figures, and the items on which reviewers differ."""

from collections.abc import Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.review import (
    RELIABLE_ALPHA,
    AgreementReport,
    QueueLabels,
    delete_queue,
    export_ratings,
    is_model_labelled,
)
from ragjury._formatting import pluralize
from ragjury._records.review import Queue, QueueProgress
from ragjury._render.review import describe_agreement, describe_reviewer, describe_win_rate
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_DISPUTES_PER_PAGE = 15


def default_queue(queues: Sequence[tuple[Queue, QueueProgress]]) -> Queue:
    """The queue to show when the link names none: the one with the most labels to compare."""

    def overlap_and_size(entry: tuple[Queue, QueueProgress]) -> tuple[int, int]:
        _, progress = entry
        return progress.done - progress.items, progress.done

    queue, _ = max(queues, key=overlap_and_size)
    return queue


def model_label_notices(queue_labels: QueueLabels) -> None:
    """Say so if a queue has labels from models, and whether they count."""
    if is_model_labelled(queue_labels):
        notice(
            "Reviewers marked (model) are models: their labels are model-labelled, not people's.",
            "warn",
        )
    if any(item.set_aside for item in queue_labels.by_item.values()):
        notice("This queue also has model-labelled ratings. They do not count on this page.")


def figures(report: AgreementReport) -> None:
    """Show the win rates, each criterion's alpha, the reviewers, and the kappa of each pair."""
    show(
        "review/agreement",
        report=report,
        reliable_alpha=RELIABLE_ALPHA,
        describe_agreement=describe_agreement,
        describe_reviewer=describe_reviewer,
        describe_win_rate=describe_win_rate,
    )


def disputes(queue_labels: QueueLabels) -> None:
    """List the items that have differences or flags, under a button that downloads all labels."""
    disputed = queue_labels.disputes()
    open_count = sum(queue_labels.is_open(item) for item in disputed)
    heading_column, button_column = st.columns([4, 1], vertical_alignment="bottom")
    with heading_column:
        heading(
            f"{pluralize(open_count, 'item') if open_count else 'Nothing'} to adjudicate",
            "Differences and flags, widest first. An adjudication becomes the final label.",
            level=2,
        )
    with button_column:
        forms.download("All labels", "labels.csv", lambda path: export_ratings(queue_labels, path))
    shown, page, pages = routes.paged(disputed, _DISPUTES_PER_PAGE)
    show(
        "review/disputes",
        queue_labels=queue_labels,
        disputes=shown,
        contents=queue_labels.contents(item.item_id for item in shown),
        page=page,
        pages=pages,
    )


def delete_button(workspace: Workspace, queue: Queue) -> None:
    """Offer to delete a queue that has no labels."""
    if st.button("Delete this queue"):
        with forms.attempt():
            delete_queue(workspace, queue.name)
            forms.succeed(f"Deleted {queue.name}.", routes.link("queues"))
