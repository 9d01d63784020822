"""What happens around a button: an error stays beside the form, a success is reported afresh."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import notice

T = TypeVar("T")

# Reverses what was done, and says what it did.
Undo = Callable[[Workspace], str]


@contextmanager
def attempt() -> Iterator[None]:
    """Show an expected error in place, so that the form and the rest of the page stay."""
    try:
        yield
    except RagJuryError as error:
        notice(str(error), "bad")


def as_last_drawn(key: str, value: T) -> T:
    """The value that the page was last drawn with, which is what someone who clicks has seen.

    A click runs the page again, and so finds whatever others have changed since.
    """
    seen: T = st.session_state.get(f"drawn {key}", value)
    st.session_state[f"drawn {key}"] = value
    return seen


def succeed(outcome: str, then: str | None = None, undo: Undo | None = None) -> NoReturn:
    """Show the page again, or the one that `then` links to, with the outcome at its top."""
    st.session_state["outcome"] = outcome, undo
    if then:
        routes.go(then)
    st.rerun()


def show_outcome(workspace: Workspace) -> None:
    """Show the outcome that `succeed` left, once, with a button if it can be undone."""
    # It is carried out here and not in the button's callback, so as whoever is acting now.
    if asked_undo := st.session_state.pop("undo", None):
        with attempt():
            st.session_state["outcome"] = asked_undo(workspace), None
    # Always one element, so that the rest of the page keeps its place and its state.
    slot = st.empty()
    outcome, undo = st.session_state.pop("outcome", (None, None))
    if outcome:
        with slot.container(horizontal=True, vertical_alignment="center"):
            notice(f"✓ {outcome}", "good")
            if undo:
                st.button("Undo", on_click=st.session_state.update, kwargs={"undo": undo})


def saved(upload: Any, folder: Path) -> Path:
    """Save an uploaded file into a new folder, and return its path."""
    folder.mkdir()
    # The browser chooses the name, so only its last part is used.
    name = Path(upload.name.replace("\\", "/").replace("\0", "")).name[-60:].lstrip(".")
    (path := folder / (name or "upload")).write_bytes(upload.getvalue())
    return path
