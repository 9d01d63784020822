"""What happens around a button: an error stays beside the form, a success is reported afresh."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from ragjury._errors import RagJuryError
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import notice


@contextmanager
def attempt() -> Iterator[None]:
    """Show an expected error in place, so that the form and the rest of the page stay."""
    try:
        yield
    except RagJuryError as error:
        notice(str(error), "bad")


def succeed(outcome: str, then: str | None = None) -> NoReturn:
    """Show the page again, or the one that `then` links to, with the outcome at its top."""
    st.session_state["outcome"] = outcome
    if then:
        routes.go(then)
    st.rerun()


def show_outcome() -> None:
    """Show the outcome that `succeed` left, once."""
    # Always one element, so that the rest of the page keeps its place and its state.
    slot = st.empty()
    if outcome := st.session_state.pop("outcome", None):
        with slot:
            notice(f"✓ {outcome}", "good")


def download(label: str, file_name: str, write: Callable[[Path], object]) -> None:
    """Draw a download button. `write` makes the file, only once the button is clicked."""

    def content() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, file_name))
            return path.read_bytes()

    st.download_button(label, content, file_name, on_click="ignore", icon=":material/download:")


def saved(upload: Any, folder: Path) -> Path:
    """Save an uploaded file into a new folder, and return its path."""
    folder.mkdir()
    # The browser chooses the name, so only its last part is used.
    name = Path(upload.name.replace("\\", "/").replace("\0", "")).name[-60:].lstrip(".")
    (path := folder / (name or "upload")).write_bytes(upload.getvalue())
    return path
