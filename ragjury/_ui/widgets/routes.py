"""Every view has a URL. These build links, and keep controls and the address bar in step."""

import math
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import streamlit as st

from ragjury._records.people import Right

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


# The groups of the sidebar.
_DECIDE = "Decide"
_LABEL = "Label"
_IMPROVE = "Run and improve"
_OPERATE = "Operate"

# Every page, by its path in the URL, in the order of the sidebar.
PAGES = {
    "": Page("Overview", "dashboard", _DECIDE, keeps=("run",)),
    "runs": Page("Runs", "leaderboard", _DECIDE, keeps=("run",)),
    "compare": Page("Compare", "compare_arrows", _DECIDE, keeps=("run",)),
    "failures": Page("Failures", "troubleshoot", _DECIDE, keeps=("run",)),
    "cases": Page("Cases", "manage_search", _DECIDE, keeps=("run",)),
    "metrics": Page("Metrics", "straighten", _DECIDE, keeps=("run",)),
    "review": Page("Review", "rate_review", _LABEL, "annotate"),
    "queues": Page("Queues", "playlist_add_check", _LABEL),
    "rubrics": Page("Rubrics", "rule", _LABEL, under="queues"),
    "agreement": Page("Agreement", "handshake", _LABEL, keeps=("queue",)),
    "alignment": Page("Alignment", "balance", _LABEL, keeps=("queue",), under="agreement"),
    "datasets": Page("Datasets", "verified", _LABEL),
    "import": Page("Import", "upload", _IMPROVE, "manage"),
    "scoring": Page("Scoring", "gavel", _IMPROVE, keeps=("run",)),
    "tuning": Page("Tuning", "tune", _IMPROVE),
    "monitoring": Page("Monitoring", "monitor_heart", _OPERATE),
    "safety": Page("Safety", "shield", _OPERATE, keeps=("run",)),
    "database": Page("Database", "database", _OPERATE),
    "people": Page("People", "group", _OPERATE, "manage"),
}
# What the tabs of pages that share a place are called, where that is not their title.
TABS = {"agreement": "Between reviewers", "alignment": "Between metrics and people"}


def script(path: str) -> str:
    """The file of the page at this path of the URL."""
    return f"pages/{path}.py" if path else "app.py"


def in_demo() -> bool:
    """Whether this view shows the demo's store instead of the user's."""
    return "demo" in st.query_params or bool(os.environ.get("RAGJURY_DEMO"))


def kept(*names: str) -> dict[str, str]:
    """The parameters that a link carries on: those named, and whether this is the demo."""
    return {name: st.query_params[name] for name in (*names, "demo") if name in st.query_params}


def link(page: str, /, **params: object) -> str:
    """The URL of a page with these parameters. An empty parameter is left out."""
    query = {name: value for name, value in (kept() | params).items() if value not in (None, "")}
    return f"./{page}?{urlencode(query)}" if query else f"./{page}"


def here(**changes: object) -> dict[str, object]:
    """This view's parameters, changed. `None` removes one."""
    return {**st.query_params.to_dict(), **changes}


def go(href: str) -> None:
    """Switch to the page that a `link` points at. Any other address is ignored."""
    parts = urlsplit(href)
    if (path := parts.path.removeprefix("./")) in PAGES:
        st.switch_page(script(path), query_params=dict(parse_qsl(parts.query)))


def _url_writer(param: str, resets: Sequence[str]) -> Callable[[], None]:
    """A widget's callback that writes its value to the URL, and clears the `resets` there."""

    def write() -> None:
        for name in (param, *resets):
            st.query_params.pop(name, None)
        if value := st.session_state[f"url {param}"]:
            st.query_params[param] = value

    return write


def choice(
    label: str,
    param: str,
    options: Sequence[str],
    default: str | None = None,
    *,
    describe: Callable[[str], str] = str,
    resets: Sequence[str] = ("page",),
) -> str:
    """A drop-down that the URL drives. Its options, unlike a radio's, are never Markdown."""
    preferences = (st.query_params.get(param), default, options[0])
    st.session_state[f"url {param}"] = next(value for value in preferences if value in options)
    return st.selectbox(
        label,
        options,
        format_func=describe,
        key=f"url {param}",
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
