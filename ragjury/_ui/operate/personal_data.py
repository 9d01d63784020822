"""The Monitoring page's tab on personal data: erasing records, and the retention period."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features import erasure
from ragjury._records.stream import StreamInfo
from ragjury._render.production import erasure as wording
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_WHAT = {
    "user": "A user's records in this stream",
    "user-everywhere": "A user's records in all streams",
    "record": "One record",
}
_DEFAULT_RETENTION_DAYS = 90
# The session's `_Question`. It is not in the URL, since it may name a user.
_ASKED = "erasure to confirm"


@dataclass(frozen=True)
class _Question:
    """An erasure that waits for its confirmation, in the `place` where it was asked for.

    Attributes:
        find: Finds the records again, since more may be logged until the answer comes.
        days: The retention period to set first, if that is what was asked for.
        whose: Names the user or the record, since the field may hold another id by now.
    """

    place: str
    find: Callable[[Workspace], erasure.Found]
    preview: erasure.Preview
    days: int | None = None
    whose: str = ""


def tab(workspace: Workspace, stream: StreamInfo) -> None:
    """Draw how users are hashed, and for an admin the controls that erase."""
    place = f"{workspace.db.display_name} {stream.run_id}"
    with forms.attempt():
        hashing = _cached_hashing(place, stream.last_output, workspace, stream)
        is_sound = hashing.has_key and not hashing.has_lapsed
        notice(wording.describe_hashing(hashing), "plain" if is_sound else "warn")
        if problem := wording.search_problem(hashing):
            notice(problem, "warn")
    if not workspace.actor.may("manage"):
        notice(f"{wording.describe_retention(stream)} Only an admin can erase records.")
        return
    if not auth.has_name(workspace, "the log of erasures"):
        return
    erasing_column, retention_column = st.columns(2, gap="large")
    with erasing_column, forms.attempt():
        _erasing(workspace, stream, place)
    with retention_column, forms.attempt():
        _retention(workspace, stream, f"{place} retention")
    if logged := erasure.recent_erasures(workspace, stream):
        heading("Latest erasures", "The log does not say whose records they were.", 2)
        show("monitoring/erasure_log", rows=wording.logged_rows(logged))


@st.cache_data(max_entries=20, show_spinner=False)
def _cached_hashing(
    place: str, last_output: int, _workspace: Workspace, _stream: StreamInfo
) -> erasure.UserHashing:
    """The first two arguments are the cache's key. An erasure empties the cache."""
    return erasure.user_hashing(_workspace, _stream)


def _erasing(workspace: Workspace, stream: StreamInfo, place: str) -> None:
    heading("Erase records", "You are shown what will go before anything does.", 2)
    what = routes.choice("Erase", "erase", list(_WHAT), describe=_WHAT.__getitem__)
    place = f"{place} {what}"
    # A new form after each erasure, so that the id does not stay on the screen.
    form = f"{place} {st.session_state.get('erasures', 0)}"
    with st.form(form, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        if what == "record":
            typed = st.text_input("The record's id", routes.value_of("record"))
            find = partial(erasure.find_record, stream_name=stream.name, record_id=typed)
        else:
            example = "The demo's users are 0 to 89" if routes.in_demo() else None
            typed = st.text_input("The user's id, as it was logged", placeholder=example)
            searched = stream.name if what == "user" else None
            find = partial(erasure.find_user, stream_name=searched, user=typed)
        is_submitted = st.form_submit_button("Show what will go")
    if is_submitted:
        noun = "Record" if what == "record" else "User"
        _ask(workspace, place, find, whose=f"{noun} “{typed.strip()}”:")
    _confirmation(workspace, stream, place)


def _retention(workspace: Workspace, stream: StreamInfo, place: str) -> None:
    heading("Retention period", wording.describe_retention(stream), 2)
    current = stream.settings.retention_days
    with st.form(place, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        days = int(
            st.number_input("Days", 1, 36_500, current or _DEFAULT_RETENTION_DAYS, width=140)
        )
        is_submitted = st.form_submit_button("Show what this period erases")
    if current and st.button("Remove the period"):
        erasure.set_retention(workspace, stream.name, None)
        _forget_question()
        forms.succeed(wording.retention_outcome(stream.name, None, is_set=True))
    if is_submitted:
        _ask(
            workspace,
            place,
            partial(erasure.find_expired, stream_name=stream.name, days=days),
            days,
        )
    _confirmation(workspace, stream, place)


def _ask(
    workspace: Workspace,
    place: str,
    find: Callable[[Workspace], erasure.Found],
    days: int | None = None,
    whose: str = "",
) -> None:
    _forget_question()
    with st.spinner("Following the records' text…"):
        preview = erasure.preview_erasure(workspace, find(workspace))
    st.session_state[_ASKED] = _Question(place, find, preview, days, whose)


def _forget_question() -> None:
    st.session_state.pop(_ASKED, None)


def _confirmation(workspace: Workspace, stream: StreamInfo, place: str) -> None:
    """Say what will go, if that was asked in this place, and erase it once that is confirmed."""
    question: _Question | None = st.session_state.get(_ASKED)
    if question is None or question.place != place:
        return
    preview, found = question.preview, question.preview.found
    problem = wording.search_problem(found.hashing)
    title = f"{question.whose} {wording.title(preview)}".strip()
    notice(title, "warn" if found.count or problem else "plain")
    for note in filter(None, [problem, *wording.search_notes(found)]):
        notice(note, "warn")
    if question.days:
        notice(wording.retention_outcome(stream.name, question.days, is_set=False))
    elif not found.count:
        return

    compact = False
    if found.count:
        show("monitoring/erasure", sections=wording.sections(preview))
        if preview.is_sqlite and not preview.is_rewritten:
            compact = st.checkbox("Compact the file too. Nobody can save while that lasts.")
    label = "Erase for good"
    if question.days:
        label = "Set the period and erase" if found.count else "Set the period"
    with st.container(horizontal=True):
        is_confirmed = st.button(label, type="primary")
        st.button("Cancel", on_click=_forget_question)
    if is_confirmed:
        _carry_out(workspace, stream, question, compact=compact)


def _carry_out(
    workspace: Workspace, stream: StreamInfo, question: _Question, *, compact: bool
) -> None:
    _forget_question()
    # Nothing is drawn meanwhile, since that is where Streamlit would stop for a closed tab.
    with st.spinner("Erasing…"):
        if question.days:
            erasure.set_retention(workspace, stream.name, question.days)
        found = question.find(workspace)
        erased = erasure.erase(workspace, found, compact=compact)
    outcome = [wording.title(question.preview, erased)]
    if question.days:
        outcome.append(wording.retention_outcome(stream.name, question.days, is_set=True))
    if problem := wording.search_problem(found.hashing):
        outcome.append(problem)
    if erased.remains is erasure.Remains.WRITE_AHEAD_LOG:
        outcome.append(wording.LOG_NOT_CLEARED)
    st.session_state["erasures"] = st.session_state.get("erasures", 0) + 1
    forms.succeed(" ".join(outcome), routes.link("monitoring", **routes.here(record=None)))
