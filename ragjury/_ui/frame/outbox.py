"""The server's side of a component whose browser keeps work in an outbox until it is stored.

Streamlit's own buttons would not do for such a screen: the rerun after a key can land on the next
item.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._ui.frame import auth
from ragjury._ui.widgets.markup import static

_ERROR = "outbox error"

# Answers a request of the browser, as whoever is acting.
Answer = Callable[[Workspace, Any], dict[str, Any]]


class Screen(NamedTuple):
    """A component. Its `scripts` are joined into one module, so that there is nothing to build."""

    name: str
    scripts: Sequence[str]


_SHARED = [f"annotation/{name}" for name in ("storage", "outbox", "keys", "texts")]
ANNOTATION = Screen(
    "annotation",
    [
        *_SHARED,
        *(f"annotation/{name}" for name in ("controller", "panel", "steps", "view", "mount")),
    ],
)
CASES = Screen(
    "cases",
    [*_SHARED, *(f"cases/{n}" for n in ("drafts", "desk", "finder", "form", "screen", "mount"))],
)


def show_screen(workspace: Workspace, screen: Screen, subject: object, answer: Answer) -> None:
    """Draw a screen, and answer its requests. `subject` is what it is open on, such as a queue."""
    if error := st.session_state.pop(_ERROR, None):
        raise error
    key = f"{screen.name} {workspace.db.display_name} {workspace.author} {subject}"
    _answer_request(workspace, screen, key, answer)


def forget_error() -> None:
    """Drop a screen's last error, where the page has met the same one."""
    st.session_state.pop(_ERROR, None)


@st.fragment
def _answer_request(workspace: Workspace, screen: Screen, key: str, answer: Answer) -> None:
    """Answer the component's latest request, and draw the component with the reply.

    This is a fragment, so that a key does not redraw the whole page. The page's check of access
    then does not run, so it is repeated here.
    """
    request = st.session_state.get(key, {}).get("request") or {}
    try:
        reply = answer(auth.acting(workspace, auth.mode(workspace.settings)), request)
    except RagJuryError as error:
        # In a fragment, Streamlit would show it as a crash. The whole page shows it as a message.
        st.session_state[_ERROR] = error
        st.rerun()
    component = st.components.v2.component(
        f"ragjury_{screen.name}",
        js="\n".join(static(f"{name}.js") for name in screen.scripts),
        css=static(f"{screen.name}.css"),
        isolate_styles=False,
    )
    # The serial number tells the component which of its requests this reply answers.
    reply["serial"] = request.get("serial")
    component(key=key, data=reply, on_request_change=lambda: None)
