"""The Review page's annotation component, and its shortcut for rating a whole run."""

from typing import Any

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.authoring import holds_golden_cases, sync_checking
from ragjury._features.results import default_run
from ragjury._features.review import Selection, add_to_queue, rubric_templates, sync_annotations
from ragjury._ui.frame import outbox
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, render


def annotation_component(workspace: Workspace, queue_name: str) -> None:
    """Show a queue's items to annotate, or its golden cases to check."""
    # The frame releases this queue's leases when the reviewer goes elsewhere.
    st.session_state["annotation queue"] = queue_name
    links = {"back": routes.link("review")}

    def annotate(reviewer: Workspace, request: Any) -> dict[str, Any]:
        reply = sync_annotations(reviewer, queue_name, request)
        for item in reply["items"].values():
            _render_timelines(item.get("sides", []))
        return reply

    def check(checker: Workspace, request: Any) -> dict[str, Any]:
        return sync_checking(checker, queue_name, request) | {"links": links}

    if holds_golden_cases(workspace, queue_name):
        outbox.show_screen(workspace, outbox.CASES, queue_name, check)
    else:
        outbox.show_screen(workspace, outbox.ANNOTATION, queue_name, annotate)


def _render_timelines(sides: list[dict[str, Any]]) -> None:
    """Replace each side's timeline with its HTML, which is that of the case page."""
    is_pair = len(sides) > 1
    for letter, side in zip("AB", sides, strict=False):
        if timeline := side.get("timeline"):
            html = render("steps/card", timeline=timeline, side=letter if is_pair else None)
            side["timeline"] = {"html": html, "tells_all": timeline.tells_all}


def quick_start_form(workspace: Workspace) -> None:
    """Offer to rate all of a run's answers, in a queue that is made for it."""
    runs = workspace.runs()
    if not runs:
        return
    heading(
        "Rate a run from 1 to 5",
        "You see its answers in random order. The result is its metric human.rating.",
        level=2,
    )
    with st.container(horizontal=True, vertical_alignment="bottom", width=520):
        newest_first = [run.name for run in reversed(runs)]
        run_name = routes.choice("Run", "run", newest_first, default_run(runs).name)
        is_started = st.button("Start rating")
    if is_started:
        with forms.attempt():
            # The run's name in the queue's name would unblind it.
            queue_name = f"Ratings of run {workspace.run(run_name).id}"
            rubric = rubric_templates()["quick_rating"]
            addition = add_to_queue(workspace, queue_name, Selection([run_name]), rubric=rubric)
            routes.go(routes.link("review", queue=addition.queue.name))
