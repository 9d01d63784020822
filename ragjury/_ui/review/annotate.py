"""What is there for me to judge? The list of queues, and the judging component."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._features.review import (
    QUICK_RATINGS_QUEUE,
    Selection,
    add_to_queue,
    list_assignments,
    rubric_templates,
    sync_annotations,
)
from ragjury._formatting import pluralize
from ragjury._ui.frame import auth, shell
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show, static

# Joined into one module, in this order, so that there is nothing to build.
_SCRIPTS = ("storage", "outbox", "controller", "texts", "panel", "view", "mount")


def desk(workspace: Workspace, queue: str) -> None:
    """Streamlit's own buttons would not do: a key's rerun can land on the next item."""
    if error := st.session_state.pop("judging error", None):
        raise error
    st.session_state["judging queue"] = queue
    _exchange(workspace, queue)


@st.fragment
def _exchange(opened: Workspace, queue: str) -> None:
    """A fragment, so that a key does not redraw the whole page. It checks access again itself."""
    key = f"judging {opened.db.display_name} {opened.author} {queue}"
    request = st.session_state.get(key, {}).get("request") or {}
    try:
        workspace = auth.acting(opened, auth.mode(opened.settings))
        reply = sync_annotations(workspace, queue, request)
    except RagJuryError as error:
        # Streamlit would show it as a crash; the whole page shows it as a message.
        st.session_state["judging error"] = error
        st.rerun()
    component = st.components.v2.component(
        "ragjury_judging",
        js="\n".join(static(f"annotation/{name}.js") for name in _SCRIPTS),
        css=static("annotation.css"),
        isolate_styles=False,
    )
    component(
        key=key, data=reply | {"serial": request.get("serial")}, on_request_change=lambda: None
    )


def choose_queue(workspace: Workspace) -> None:
    mine = [a for a in list_assignments(workspace) if a.queue.name != QUICK_RATINGS_QUEUE]
    left = sum(assignment.left for assignment in mine)
    if left:
        heading(
            f"{pluralize(left, 'item')} waiting for you",
            "Choose a queue. One key answers each question.",
        )
    elif workspace.actor.may("manage"):
        shell.runs_or_welcome(workspace)
        heading(
            "Nothing is waiting for you", "Rate a run below, or set up a queue on the Queues page."
        )
    else:
        heading(
            "Nothing is waiting for you", "Your admin puts answers into queues for you to judge."
        )
    show("review/assignments", assignments=mine)
    if workspace.actor.may("manage") and (runs := workspace.runs()):
        _quick_start(workspace, [run.name for run in reversed(runs)])


def _quick_start(workspace: Workspace, runs: list[str]) -> None:
    heading("Rate a run from 1 to 5", "Its answers in random order, shown as human.rating.", 2)
    with st.container(horizontal=True, vertical_alignment="bottom", width=520):
        run = routes.choice("Run", "run", runs)
        started = st.button("Start rating")
    if started:
        with forms.attempt():
            rubric = rubric_templates()["quick_rating"]
            name = f"Ratings of run {workspace.run(run).id}"  # a name would unblind it
            added = add_to_queue(workspace, name, Selection([run]), rubric=rubric)
            routes.go(routes.link("review", queue=added.queue.name))
