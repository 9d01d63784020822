"""Every view has a URL. These build links, and keep controls and the address bar in step."""

import os
from collections.abc import Callable, Sequence
from urllib.parse import parse_qsl, urlencode, urlsplit

import streamlit as st

# A page's path in the URL: its title, its icon and its script.
PAGES = {
    "": ("Overview", "dashboard", "app.py"),
    "runs": ("Runs", "leaderboard", "pages/runs.py"),
    "cases": ("Cases", "manage_search", "pages/cases.py"),
    "review": ("Review", "rate_review", "pages/review.py"),
}


def in_demo() -> bool:
    return "demo" in st.query_params or bool(os.environ.get("RAGJURY_DEMO"))


def kept(*names: str) -> dict[str, str]:
    """The parameters that a link carries on: those named, and whether this is the demo."""
    return {name: st.query_params[name] for name in (*names, "demo") if name in st.query_params}


def link(page: str, /, **params: object) -> str:
    query = {name: value for name, value in (kept() | params).items() if value not in (None, "")}
    return f"./{page}?{urlencode(query)}" if query else f"./{page}"


def here(**changes: object) -> dict[str, object]:
    """This view's parameters, changed. `None` removes one."""
    return {**st.query_params.to_dict(), **changes}


def go(href: str) -> None:
    parts = urlsplit(href)
    if page := PAGES.get(parts.path.removeprefix("./")):
        st.switch_page(page[2], query_params=dict(parse_qsl(parts.query)))


def _writes_back(param: str, resets: Sequence[str]) -> Callable[[], None]:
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
    wanted = (st.query_params.get(param), default, options[0])
    st.session_state[f"url {param}"] = next(value for value in wanted if value in options)
    return st.selectbox(
        label,
        options,
        format_func=describe,
        key=f"url {param}",
        on_change=_writes_back(param, resets),
        disabled=len(options) < 2,
    )


def typed(label: str, param: str, placeholder: str = "") -> str:
    st.session_state[f"url {param}"] = st.query_params.get(param, "")
    return st.text_input(
        label, key=f"url {param}", placeholder=placeholder, on_change=_writes_back(param, ["page"])
    )


def page_number(pages: int) -> int:
    asked = st.query_params.get("page", "")
    return min(max(int(asked), 1), pages) if asked.isdecimal() and len(asked) < 10 else 1
