"""Every view has a URL. These build links, and keep controls and the address bar in step."""

import csv
import io
import math
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, TypeVar
from urllib.parse import urlencode

import streamlit as st

from ragjury._records.people import Right
from ragjury._ui.widgets.view import StaleValue, current_view

T = TypeVar("T")


class Page(NamedTuple):
    """A page of the dashboard: its entry in the sidebar, and the right that it needs."""

    title: str
    icon: str
    group: str
    right: Right = "read"
    # The parameters that the sidebar's link to it carries on.
    keeps: tuple[str, ...] = ()
    # The page whose place in the sidebar it shares, as a tab.
    under: str | None = None


# The value of `base` that does without the pinned baseline. No name has two spaces in a row.
NO_BASELINE = "no  baseline"

# The groups of the sidebar.
_DECIDE = "Decide"
_LABEL = "Label"
_IMPROVE = "Run and improve"
_OPERATE = "Operate"

# Every page, by its path in the URL, in the order of the sidebar.
PAGES = {
    "": Page("Overview", "dashboard", _DECIDE, keeps=("run", "base")),
    "runs": Page("Runs", "leaderboard", _DECIDE, keeps=("run", "base")),
    "compare": Page("Compare", "compare_arrows", _DECIDE, keeps=("run", "base")),
    "failures": Page("Failures", "troubleshoot", _DECIDE, keeps=("run",)),
    "cases": Page("Cases", "manage_search", _DECIDE, keeps=("run",)),
    "metrics": Page("Metrics", "straighten", _DECIDE, keeps=("run",)),
    "review": Page("Review", "rate_review", _LABEL, "annotate"),
    "queues": Page("Queues", "playlist_add_check", _LABEL),
    "rubrics": Page("Rubrics", "rule", _LABEL, under="queues"),
    "agreement": Page("Agreement", "handshake", _LABEL, keeps=("queue",)),
    "alignment": Page("Alignment", "balance", _LABEL, keeps=("queue",), under="agreement"),
    "comments": Page("Comments", "comment", _LABEL, keeps=("queue",), under="agreement"),
    "datasets": Page("Datasets", "verified", _LABEL),
    "documents": Page("Documents", "description", _LABEL, under="datasets"),
    "import": Page("Import", "upload", _IMPROVE, "manage"),
    "scoring": Page("Scoring", "gavel", _IMPROVE, keeps=("run",)),
    "judges": Page("Judges", "gavel", _IMPROVE, under="scoring"),
    "tuning": Page("Tuning", "tune", _IMPROVE),
    "monitoring": Page("Monitoring", "monitor_heart", _OPERATE),
    "safety": Page("Safety", "shield", _OPERATE, keeps=("run",)),
    "database": Page("Database", "database", _OPERATE),
    "people": Page("People", "group", _OPERATE, "manage"),
}
# What the tabs of pages that share a place are called, where that is not their title.
TABS = {
    "agreement": "Between reviewers",
    "alignment": "Between metrics and people",
    "datasets": "Golden sets",
    "scoring": "Score a run",
}


def script(path: str) -> str:
    """The file of the page at this path of the URL."""
    return f"pages/{path}.py" if path else "app.py"


def in_demo() -> bool:
    """Whether this view shows the demo's store instead of the user's."""
    return "demo" in st.query_params or bool(os.environ.get("RAGJURY_DEMO"))


def kept(*names: str) -> dict[str, str]:
    """The parameters that a link carries on: those named, and whether this is the demo."""
    params = current_view().params
    return {name: params[name] for name in names if name in params} | _demo()


def link(page: str, /, **params: object) -> str:
    """The URL of a page with these parameters. An empty parameter is left out."""
    query = {name: value for name, value in (_demo() | params).items() if value not in (None, "")}
    return f"./{page}?{urlencode(query)}" if query else f"./{page}"


def _demo() -> dict[str, str]:
    return {"demo": st.query_params["demo"]} if "demo" in st.query_params else {}


def here(**changes: object) -> dict[str, object]:
    """This view's parameters, changed. `None` removes one."""
    return {**current_view().params, **changes}


def go(href: str, *, is_redirect: bool = False) -> NoReturn:
    """End the script, and send the browser to a `link`. Back skips the page that redirects."""
    view = current_view()
    view.destination = href
    view.is_redirect = is_redirect
    view.changed()
    st.stop()


def settle(param: str, value: str) -> None:
    """Put a value that the page chose into the address, so that a new browser shows the same."""
    current_view().settle(param, value)


def value_of(param: str) -> str:
    """The value that the page has settled on, or else the URL's. It is empty if there is none."""
    return current_view().settled.get(param, st.query_params.get(param, ""))


def one_of(
    label: str,
    param: str,
    options: Sequence[str],
    default: str | None = None,
    *,
    describe: Callable[[str], str] = str,
    settles_default: bool = True,
) -> str:
    """The option that the URL names, or else the default, which then goes into the address.

    If a link names something that is no option, the page says so. It does not if the value was
    only carried over from the last view, as a metric is when the user picks a run that lacks it.
    """
    view = current_view()
    linked = value_of(param) or None
    preferences = [value for value in (linked, default) if value is not None and value in options]
    chosen = preferences[0] if preferences else options[0]
    if linked and linked not in (chosen, view.inherited.get(param)):
        view.stale.append(StaleValue(label, linked, describe(chosen)))
    view.settle(param, chosen if settles_default or chosen == linked else "")
    return chosen


def _url_writer(param: str, resets: Sequence[str]) -> Callable[[], None]:
    """A widget's callback that writes its value to the URL, and clears the `resets` there."""

    def write() -> None:
        state = st.session_state[f"url {param}"]
        written = joined(state) if isinstance(state, list) else state
        changes = dict.fromkeys(resets, "") | {param: written}
        params = current_view().params | changes
        # All at once, because each write is an entry in the browser's history.
        st.query_params.from_dict({name: value for name, value in params.items() if value})

    return write


def choice(
    label: str,
    param: str,
    options: Sequence[str],
    default: str | None = None,
    *,
    describe: Callable[[str], str] = str,
    resets: Sequence[str] = ("page",),
    settles_default: bool = True,
) -> str:
    """A drop-down of `one_of` the options. They, unlike a radio's, are never Markdown."""
    st.session_state[f"url {param}"] = one_of(
        label, param, options, default, describe=describe, settles_default=settles_default
    )
    return st.selectbox(
        label,
        options,
        format_func=describe,
        key=f"url {param}",
        on_change=_url_writer(param, resets),
    )


def joined(values: Sequence[str]) -> str:
    """Several values as one parameter, with commas between. One that has a comma is quoted."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()


def values_of(param: str) -> list[str]:
    """The values of a `joined` parameter."""
    return next(csv.reader(value_of(param).splitlines()), [])


def choices(
    label: str,
    param: str,
    options: Sequence[str],
    chosen: Sequence[str],
    resets: Sequence[str],
    *,
    settles: bool = True,
    maximum: int | None = None,
) -> None:
    """A drop-down for several options, which writes them to a `joined` parameter.

    Unless it `settles`, they go into the address only once the user changes them.
    """
    if settles:
        settle(param, joined(chosen))
    st.session_state[f"url {param}"] = list(chosen)
    st.multiselect(
        label,
        options,
        key=f"url {param}",
        max_selections=maximum,
        on_change=_url_writer(param, resets),
    )


def typed(label: str, param: str, placeholder: str = "") -> str:
    """A text box that the URL drives."""
    st.session_state[f"url {param}"] = st.query_params.get(param, "")
    return st.text_input(
        label, key=f"url {param}", placeholder=placeholder, on_change=_url_writer(param, ["page"])
    )


def paged(rows: Sequence[T], size: int) -> tuple[Sequence[T], int, int]:
    """The page of rows that the URL asks for, its number, and the number of pages."""
    pages = max(math.ceil(len(rows) / size), 1)
    requested = st.query_params.get("page", "")
    page = 1
    if requested.isdecimal() and len(requested) < 10:
        page = min(max(int(requested), 1), pages)
    return rows[(page - 1) * size : page * size], page, pages
