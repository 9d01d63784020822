"""Controls on the pages: the fields that mix them into a queue, and each reviewer's accuracy."""

from collections.abc import Iterable

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import not_found_error
from ragjury._features.review import (
    MAX_CONTROLS,
    ControlReport,
    ControlRequest,
    control_counts,
    control_sources,
    measure_accuracy,
    set_controls,
)
from ragjury._formatting import pluralize
from ragjury._records.review import CASES_MODE, Queue
from ragjury._records.rubric import Rubric
from ragjury._render.labels import controls as wording
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_LABELS_PER_PAGE = 15
_NO_SOURCE = "Controls need adjudicated items, and no queue with any of these criteria has one yet."


def fields(
    workspace: Workspace, mode: str, rubric: Rubric | None, count: int = 0
) -> ControlRequest:
    """Ask how many controls a queue is to have, and where they come from."""
    sources = control_sources(workspace, mode, rubric) if rubric else []
    count = st.number_input(
        "Controls to mix in",
        min_value=0,
        max_value=MAX_CONTROLS,
        value=count,
        disabled=not (sources or count),
        help=wording.MEANING if sources else _NO_SOURCE,
    )
    source = st.selectbox(
        "Take them from",
        ["", *sources],
        format_func=lambda name: name or "What people adjudicated in any queue",
        disabled=not sources,
    )
    return ControlRequest(count, source or None)


def queue_section(workspace: Workspace, queue: Queue) -> None:
    """Say how many controls a queue has, and let an admin change that."""
    if queue.mode == CASES_MODE:
        return
    count = control_counts(workspace).get(queue.name, 0)
    may_change = workspace.actor.may("manage") and not queue.is_closed
    if not (count or may_change):
        return
    title = f"It mixes in {pluralize(count, 'control')}" if count else "It has no controls"
    heading(title, wording.MEANING, level=2)
    if not may_change:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", width=760):
        request = fields(workspace, queue.mode, queue.rubric, count)
        saves = st.button("Set the controls")
    if saves:
        with forms.attempt():
            change = set_controls(workspace, queue.name, request)
            sentences = [wording.describe_change(queue.name, change), *wording.change_notes(change)]
            forms.succeed(" ".join(sentences))


def accuracy_section(queue: Queue, report: ControlReport) -> None:
    """Show each reviewer's accuracy, if the queue has or had controls."""
    if report.controls or report.reviewers:
        heading("Accuracy on controls", wording.accuracy_lead(report), level=2)
    if report.reviewers:
        show(
            "review/accuracy",
            queue=queue,
            report=report,
            criteria=list(next(iter(report.reviewers.values())).criteria),
            accuracy_text=wording.accuracy_text,
            interval_text=wording.interval_text,
        )


def link_to_controls(workspace: Workspace, report: ControlReport, names: Iterable[str]) -> None:
    """From a queue without controls, lead to the first of the named queues that has some."""
    if report.controls or report.reviewers:
        return
    counts = control_counts(workspace)
    if name := next((name for name in names if name in counts), None):
        onward = {f"See accuracy on controls in “{name}”": routes.link("agreement", queue=name)}
        show("widgets/onward", links=onward)


def reviewer_view(workspace: Workspace, queue: Queue, reviewer: str) -> None:
    """List one reviewer's labels on controls, those that differ from the adjudication first."""
    report = measure_accuracy(workspace, queue)
    back = {f"← The queue “{queue.name}”": routes.link("agreement", queue=queue.name)}
    show("widgets/onward", links=back)
    if reviewer not in report.reviewers:
        raise not_found_error("reviewer with a label on a control", reviewer, report.reviewers)
    accuracy = report.reviewers[reviewer]
    heading(f"The controls of {reviewer}", wording.describe_accuracy(accuracy))
    if report.is_model_adjudicated:
        notice("The adjudications are model-labelled, not people's.", "warn")
    labels, page, pages = routes.paged(accuracy.labels, _LABELS_PER_PAGE)
    show("review/control_labels", labels=labels, page=page, pages=pages)
