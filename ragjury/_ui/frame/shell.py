"""The set-up and access check. Every page calls it, since a direct link runs that script alone."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache

import streamlit as st

from ragjury._core.faults import explanation_of
from ragjury._core.settings import load_settings
from ragjury._core.workspace import Workspace, open_workspace
from ragjury._demo import demo_workspace, open_demo
from ragjury._errors import DamagedStoreError, RagJuryError, ServiceError
from ragjury._features.erasure import erasure_revision
from ragjury._features.judges import Check, JudgeChecks
from ragjury._features.results import default_run, selectable_run_names
from ragjury._features.review import browser_storage_scope, leave_queue
from ragjury._features.runs import former_names
from ragjury._records.run import RunInfo
from ragjury._records.storable import normalised
from ragjury._render.html import STYLES
from ragjury._render.judges import check_notes
from ragjury._ui.frame import address, auth, cookies, navigation, outbox
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show, static
from ragjury._ui.widgets.view import begin_view, current_view

_RETRY_S = 3
# These parameters name things that another run may not have.
RESET_BY_RUN = (
    "page",
    "case",
    "repeat",
    "tag",
    "value",
    "except_tag",
    "except_value",
    "within",
    "topic",
    "earlier",
)
# The parameters that hold a run's name, and those that hold several.
_NAME_A_RUN = ("run", "base", "earlier", "against")
_NAME_RUNS = ("runs", "picked")
# By a database's name, how much had been erased from it when a page was last opened.
_erasure_revisions: dict[str, int] = {}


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
    _normalise_query()
    view = begin_view(path)
    with st.container(key="unseen"):
        address.listen_for_clicks()
        _listen_to_browser(path)
        address.keep_in_step(view)
    try:
        with _explaining_faults():
            workspace = _enter(path)
    except RagJuryError as error:
        outbox.forget_error()
        _show_error(error, path)
        st.stop()
    view.judge_checks = cache(JudgeChecks(workspace).of)
    try:
        with _explaining_faults():
            _forget_erased_texts(workspace)
            navigation.sibling_tabs(path)
            _follow_renames(workspace)
            forms.show_outcome(workspace)
            address.warn_of_stale_values(view)
            yield workspace
    except RagJuryError as error:
        _show_error(error, path)


@contextmanager
def _explaining_faults() -> Iterator[None]:
    """Raise the cause of an unexpected error in its place, if that is known."""
    try:
        yield
    except RagJuryError:
        raise
    except Exception as error:
        if cause := explanation_of(error):
            raise cause from None
        raise


def _enter(path: str) -> Workspace:
    """Open the workspace as whoever is at the browser, and stop if they may not see the page."""
    mode = auth.mode(load_settings())
    if mode != "alone":
        st.query_params.pop("demo", None)
        routes.settle("demo", "")
    workspace = auth.acting(_workspace(), mode)
    if workspace.actor.role is None:
        auth.finish_signing_out()
        auth.sign_in_form()
        st.stop()
    navigation.sidebar(workspace, mode, path)
    if path != "review" or st.query_params.get("queue") != st.session_state.get("annotation queue"):
        _leave_queue(workspace)
    is_annotating = path == "review" and "queue" in st.query_params
    is_writing = path == "datasets" and st.query_params.get("view") == "write"
    if not (is_annotating or is_writing):
        _warn_of_unsent_labels(workspace)
    if not workspace.actor.may(routes.PAGES[path].right):
        if path == "":
            routes.go(routes.link("review"), is_redirect=True)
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


def _forget_erased_texts(workspace: Workspace) -> None:
    """Empty the pages' caches once anything has been erased, by whichever process."""
    revision = erasure_revision(workspace)
    if _erasure_revisions.setdefault(workspace.db.display_name, revision) != revision:
        _erasure_revisions[workspace.db.display_name] = revision
        st.cache_data.clear()
        st.cache_resource.clear()


def _leave_queue(workspace: Workspace) -> None:
    if queue := st.session_state.pop("annotation queue", None):
        with suppress(RagJuryError):  # the leases lapse anyway
            leave_queue(workspace, queue)


def _warn_of_unsent_labels(workspace: Workspace) -> None:
    """Let the browser say if it holds labels that were not stored yet."""
    # Always one element, so that the rest of the page keeps its place and its state.
    slot = st.empty()
    if (
        workspace.actor.may("annotate")
        and workspace.actor.name
        and (scope := browser_storage_scope(workspace))
    ):
        unsent = st.components.v2.component(
            "ragjury_unsent", js=static("unsent.js"), isolate_styles=False
        )
        # Not in the sidebar, which is closed on a phone.
        with slot:
            unsent(key="unsent", data={"scope": scope, "params": routes.kept()})


def _show_error(error: RagJuryError, path: str) -> None:
    """Show an error as plain text. If an outside service failed, keep reloading the page."""
    if isinstance(error, DamagedStoreError) or not isinstance(error, ServiceError):
        show("frame/problem", text=str(error), page=path)
        return
    notice(f"{error} What you last entered is not saved yet. This page keeps trying.", "bad")
    failed_at = time.monotonic()

    @st.fragment(run_every=_RETRY_S)
    def retry() -> None:
        if time.monotonic() - failed_at > _RETRY_S / 2:
            st.rerun()

    retry()


def _normalise_query() -> None:
    """Normalise the URL's parameters as stored text is: composed, and with no NUL."""
    for name, value in st.query_params.to_dict().items():
        if (as_stored := normalised(value)) != value:
            st.query_params[name] = as_stored


def _follow_renames(workspace: Workspace) -> None:
    """Put the present name into the address wherever it has a run's former one."""
    linked = [name for name in (*_NAME_A_RUN, *_NAME_RUNS) if name in st.query_params]
    renamed = former_names(workspace) if linked else {}
    for param in linked:
        names = routes.values_of(param) if param in _NAME_RUNS else [st.query_params[param]]
        if not renamed.keys().isdisjoint(names):
            present = [renamed.get(name, name) for name in names]
            routes.settle(param, routes.joined(present) if param in _NAME_RUNS else present[0])


def _listen_to_browser(path: str) -> None:
    """Hand the browser its cookies, and act on its id and on an opened invitation."""
    browser = st.components.v2.component("ragjury_browser", js=static("browser.js"))
    events = browser(
        key=f"browser {path}",
        data={"cookies": cookies.for_browser(), "asksForId": auth.lacks_browser_id()},
        on_rerun_change=lambda: None,
        on_invitation_change=lambda: None,
        on_id_change=lambda: None,
    )
    if browser_id := events.get("id"):
        auth.accept_browser_id(str(browser_id))
    if invitation := events.get("invitation"):
        auth.accept_invitation(str(invitation))


def runs_or_welcome(workspace: Workspace) -> list[RunInfo]:
    """The runs, oldest first. With none, the page says what to do and ends."""
    runs = workspace.runs()
    if not runs:
        show(
            "frame/welcome",
            archived=len(workspace.runs(with_archived=True)),
            offers_demo=auth.mode(workspace.settings) == "alone",
            may_import=workspace.actor.may("manage"),
            may_edit=workspace.actor.may("edit"),
        )
        st.stop()
    return runs


def linked_run(workspace: Workspace) -> RunInfo:
    """The run that the URL names, or the latest. A stale link is an error, not another run."""
    if "run" in st.query_params:
        run = workspace.run(st.query_params["run"])
    else:
        run = default_run(runs_or_welcome(workspace))
    routes.settle("run", run.name)
    if run.is_archived:
        show("frame/archived", run=run)
    return run


def run_names(workspace: Workspace, run: RunInfo) -> list[str]:
    """The names that a picker offers beside this run, newest first."""
    return selectable_run_names(workspace.runs(), run)


def pick_run(workspace: Workspace, run: RunInfo, also_resets: Sequence[str] = ()) -> None:
    """Draw the drop-down that chooses the page's run."""
    routes.settle("run", run.name)
    names = run_names(workspace, run)
    routes.choice("Run", "run", names, run.name, resets=(*RESET_BY_RUN, *also_resets))


def judge_checks(run: RunInfo) -> Mapping[str, Check]:
    """How well each of a run's judged metrics agrees with people."""
    return current_view().judge_checks(run)


def show_judge_checks(run: RunInfo) -> None:
    """Say that in a notice, on a page that has no place for it beside each metric."""
    if notes := check_notes(judge_checks(run)):
        notice(" ".join(notes))
