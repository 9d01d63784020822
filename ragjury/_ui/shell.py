"""The set-up that every page calls itself, since a direct link runs that page's script alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import streamlit as st

from ragjury._core.workspace import Workspace, open_workspace
from ragjury._demo import demo_workspace, open_demo
from ragjury._errors import RagJuryError
from ragjury._records.run import RunInfo
from ragjury._ui import links
from ragjury._ui.markup import notice, show, static


@contextmanager
def open_page(path: str) -> Iterator[Workspace]:
    """Draw the frame, open the workspace, and show any error in the page as plain text."""
    # Our own icon: Streamlit fetches a Material one from Google.
    title, icon = f"{links.PAGES[path][0]} · RagJury", static("icon.svg")
    st.set_page_config(title, icon, "wide", initial_sidebar_state=210)
    st.html(f"<style>{static('pages.css')}</style>")
    _sidebar(path)
    try:
        workspace = _workspace()
    except RagJuryError as error:
        notice(str(error), "bad")
        st.stop()
    with st.sidebar:
        show("footer", database=workspace.db.label, in_demo=links.in_demo())
    try:
        yield workspace
    except RagJuryError as error:
        show("problem", text=str(error), page=path)


def _workspace() -> Workspace:
    if not links.in_demo():
        return open_workspace()
    if "demo is filled" not in st.session_state:
        with st.spinner("Running the demo's assistant…"):
            st.session_state["demo is filled"] = bool(open_demo())
    return demo_workspace()


def _sidebar(path: str) -> None:
    with st.sidebar:
        show("brand")
        for title, icon, script in links.PAGES.values():
            st.page_link(
                script, label=title, icon=f":material/{icon}:", query_params=links.kept("run")
            )
    # A plain link would load the whole application again.
    browser = st.components.v2.component("ragjury_browser", js=static("browser.js"))
    with st.container(key="unseen"):
        cookies = st.session_state.get("cookies", {})
        followed = browser(key=f"browser {path}", data=cookies, on_follow_change=lambda: None)
    if href := followed.get("follow"):
        links.go(href)


def remembered(name: str) -> str:
    """A value that this browser was asked to keep."""
    fresh = st.session_state.get("cookies", {}).get(name)
    saved = st.context.cookies.get(name)
    return str(fresh) if fresh is not None else unquote(saved) if isinstance(saved, str) else ""


def remember(name: str, value: str) -> None:
    st.session_state["cookies"] = st.session_state.get("cookies", {}) | {name: value}


def runs_or_welcome(workspace: Workspace) -> list[RunInfo]:
    """The runs, oldest first. With none, the page says what to do and ends."""
    runs = workspace.runs()
    if not runs:
        show("welcome")
        st.stop()
    return runs


def linked_run(workspace: Workspace) -> RunInfo:
    """The run that the URL names, or the latest. A stale link is an error, not another run."""
    runs = runs_or_welcome(workspace)
    return workspace.run(st.query_params["run"]) if "run" in st.query_params else runs[-1]


def pick_run(workspace: Workspace, run: RunInfo) -> None:
    names = [other.name for other in reversed(workspace.runs())]
    links.choice("Run", "run", names, run.name, resets=("page", "tag", "value", "case"))
