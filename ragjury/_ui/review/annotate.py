"""The Review page's annotation component, and its shortcut for rating a whole run."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._features.results import default_run
from ragjury._features.review import Selection, add_to_queue, rubric_templates, sync_annotations
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, static

# These are joined into one module, in this order, so that there is nothing to build.
_SCRIPTS = ("storage", "outbox", "keys", "controller", "texts", "panel", "view", "mount")


def annotation_component(workspace: Workspace, queue_name: str) -> None:
    """Show a queue's items to annotate, in a component that is written in JavaScript.

    Streamlit's own buttons would not do: the rerun after a key can land on the next item.
    """
    if error := st.session_state.pop("annotation error", None):
        raise error
    # The frame releases this queue's leases when the reviewer goes elsewhere.
    st.session_state["annotation queue"] = queue_name
    _answer_component(workspace, queue_name)


@st.fragment
def _answer_component(workspace: Workspace, queue_name: str) -> None:
    """Answer the component's latest request, and draw the component with the reply.

    This is a fragment, so that a key does not redraw the whole page. The page's check of access
    then does not run, so it is repeated here.
    """
    key = f"annotation {workspace.db.display_name} {workspace.author} {queue_name}"
    request = st.session_state.get(key, {}).get("request") or {}
    try:
        rechecked = auth.acting(workspace, auth.mode(workspace.settings))
        reply = sync_annotations(rechecked, queue_name, request)
    except RagJuryError as error:
        # In a fragment, Streamlit would show it as a crash. The whole page shows it as a message.
        st.session_state["annotation error"] = error
        st.rerun()
    component = st.components.v2.component(
        "ragjury_annotation",
        js="\n".join(static(f"annotation/{name}.js") for name in _SCRIPTS),
        css=static("annotation.css"),
        isolate_styles=False,
    )
    # The serial number tells the component which of its requests this reply answers.
    reply["serial"] = request.get("serial")
    component(key=key, data=reply, on_request_change=lambda: None)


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
