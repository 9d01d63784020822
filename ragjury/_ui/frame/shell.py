"""The set-up and access check. Every page calls it, since a direct link runs that script alone."""

import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby

import streamlit as st

from ragjury._core.settings import load_settings
from ragjury._core.workspace import Workspace, open_workspace
from ragjury._demo import demo_workspace, open_demo
from ragjury._errors import RagJuryError, ServiceError
from ragjury._features.review import browser_storage_scope, leave_queue
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._render.html import STYLES
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show, static

_RETRY_S = 3


@contextmanager
def open_page(path: str) -> Iterator[Workspace]:
    """Draw the frame, and open the workspace as whoever is there. Errors show as plain text."""
    page = routes.PAGES[path]
    # Our own icon: Streamlit fetches a Material one from Google.
    st.set_page_config(
        f"{page.title} · RagJury", static("icon.svg"), "wide", initial_sidebar_state=210
    )
    st.html(f"<style>{STYLES}</style>")
    with st.sidebar:
        show("frame/brand")
    _tidy_query()
    _listen_to_browser(path)
    try:
        workspace = _enter(path)
    except RagJuryError as error:
        st.session_state.pop("judging error", None)  # this one says it already
        _explain(error, path)
        st.stop()
    try:
        _siblings(path)
        forms.show_outcome()
        yield workspace
    except RagJuryError as error:
        _explain(error, path)


def _enter(path: str) -> Workspace:
    serving = auth.mode(load_settings())
    if serving != "alone":
        st.query_params.pop("demo", None)
    workspace = auth.acting(_workspace(), serving)
    if workspace.actor.role is None:
        auth.finish_signing_out()
        auth.sign_in_form()
        st.stop()
    _sidebar(workspace, serving, path)
    if path != "review" or st.query_params.get("queue") != st.session_state.get("judging queue"):
        _leave_queue(workspace)
    if not (path == "review" and "queue" in st.query_params):
        _warn_of_unsent_labels(workspace)
    if not workspace.actor.may(routes.PAGES[path].right):
        if path == "":
            routes.go(routes.link("review"))
        notice(f"Your role, {workspace.actor.role}, does not include this page.", "warn")
        st.stop()
    return workspace


def _workspace() -> Workspace:
    if not routes.in_demo():
        return open_workspace()
    if "demo is filled" not in st.session_state:
        with st.spinner("Running the demo's assistant…"):
            st.session_state["demo is filled"] = bool(open_demo())
    return demo_workspace()


def _leave_queue(workspace: Workspace) -> None:
    if queue := st.session_state.pop("judging queue", None):
        with suppress(RagJuryError):  # the leases lapse anyway
            leave_queue(workspace, queue)


def _warn_of_unsent_labels(workspace: Workspace) -> None:
    if (
        workspace.actor.may("annotate")
        and workspace.actor.name
        and (scope := browser_storage_scope(workspace))
    ):
        unsent = st.components.v2.component(
            "ragjury_unsent", js=static("unsent.js"), isolate_styles=False
        )
        with st.sidebar:
            unsent(key="unsent", data={"scope": scope, "params": routes.kept()})


def _explain(error: RagJuryError, path: str) -> None:
    if not isinstance(error, ServiceError):
        show("frame/problem", text=str(error), page=path)
        return
    notice(f"{error} What you last entered is not saved yet. This page keeps trying.", "bad")
    failed_at = time.monotonic()

    @st.fragment(run_every=_RETRY_S)
    def retry() -> None:
        if time.monotonic() - failed_at > _RETRY_S / 2:
            st.rerun()

    retry()


def _tidy_query() -> None:
    """Stored text is composed and has no NUL, so what is looked up must be too."""
    for name, value in st.query_params.to_dict().items():
        if (tidy := unicodedata.normalize("NFC", storable(value))) != value:
            st.query_params[name] = tidy


def _listen_to_browser(path: str) -> None:
    browser = st.components.v2.component("ragjury_browser", js=static("browser.js"))
    with st.container(key="unseen"):
        heard = browser(
            key=f"browser {path}",
            data=auth.cookies(),
            on_follow_change=lambda: None,
            on_rerun_change=lambda: None,
            on_invitation_change=lambda: None,
        )
    if invitation := heard.get("invitation"):
        auth.accept_invitation(str(invitation))
    if href := heard.get("follow"):
        routes.go(str(href))


def _siblings(path: str) -> None:
    first = routes.PAGES[path].under or path
    shared = {p: page for p, page in routes.PAGES.items() if first in (p, page.under)}
    if len(shared) > 1:
        hrefs = {p: routes.link(p, **routes.kept(*page.keeps)) for p, page in shared.items()}
        titles = {p: routes.TABS.get(p, page.title) for p, page in shared.items()}
        show("frame/sibling_tabs", hrefs=hrefs, titles=titles, current=path)


def _sidebar(workspace: Workspace, serving: auth.Mode, current: str) -> None:
    allowed = [
        # A tab takes its first page's place, which is then marked as the current one.
        (current if routes.PAGES[current].under == path else path, page)
        for path, page in routes.PAGES.items()
        if workspace.actor.may(page.right) and (path != "people" or serving == "team")
        if page.under is None
    ]
    with st.sidebar:
        for group, pages in groupby(allowed, key=lambda pair: pair[1].group):
            show("frame/nav_group", title=group)
            for path, page in pages:
                icon, kept = f":material/{page.icon}:", routes.kept(*page.keeps)
                st.page_link(routes.script(path), label=page.title, icon=icon, query_params=kept)
        if workspace.actor.may("manage") or routes.in_demo():
            show("frame/footer", database=workspace.db.display_name, in_demo=routes.in_demo())
        auth.badge(workspace, serving)


def runs_or_welcome(workspace: Workspace) -> list[RunInfo]:
    """The runs, oldest first. With none, the page says what to do and ends."""
    runs = workspace.runs()
    if not runs:
        show(
            "frame/welcome",
            offers_demo=auth.mode(workspace.settings) == "alone",
            may_import=workspace.actor.may("manage"),
        )
        st.stop()
    return runs


def linked_run(workspace: Workspace) -> RunInfo:
    """The run that the URL names, or the latest. A stale link is an error, not another run."""
    runs = runs_or_welcome(workspace)
    if "run" in st.query_params:
        return workspace.run(st.query_params["run"])
    # One that was spoiled on purpose, or is a trial, does not say where the system stands.
    usual = [r for r in runs if not (r.is_stream or r.provenance.keys() & {"variation", "study"})]
    return (usual or runs)[-1]


def run_names(workspace: Workspace, run: RunInfo) -> list[str]:
    """Newest first, after `run` if that is a window. A study's are offered only from its own."""
    wanted = (None, run.provenance.get("study"))
    names = [r.name for r in reversed(workspace.runs()) if r.provenance.get("study") in wanted]
    return [run.name] * bool(run.window) + names


def pick_run(workspace: Workspace, run: RunInfo) -> None:
    names = run_names(workspace, run)
    routes.choice("Run", "run", names, run.name, resets=("page", "tag", "value", "case"))
