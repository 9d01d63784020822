"""The dashboard's cookies. Streamlit can only read them, so `static/browser.js` writes them."""

import secrets
from typing import Any
from urllib.parse import unquote

import streamlit as st

NAME = "ragjury_reviewer"
INVITATION = "ragjury_invitation"
# A random id that a browser gives itself, by which its tabs are known to belong together.
BROWSER = "ragjury_browser"


def read(name: str) -> str:
    """A cookie's value. What this session has set wins, as Streamlit reads cookies only once."""
    saved = st.context.cookies.get(name)
    return written().get(name, unquote(saved) if isinstance(saved, str) else "")


def written() -> dict[str, str]:
    """The cookies that this session has set."""
    return dict(st.session_state.get("cookies", {}))


def write(name: str, value: str) -> None:
    """Set a cookie with the page's next run. An empty value deletes it."""
    st.session_state["cookies"] = written() | {name: value}
    st.session_state["cookies version"] = secrets.token_hex(8)


def for_browser() -> dict[str, Any]:
    """What `static/browser.js` needs to set the cookies."""
    # Other applications on the same host must not be sent an invitation.
    path = "/" + st.get_option("server.baseUrlPath").strip("/")
    return {"values": written(), "version": st.session_state.get("cookies version"), "path": path}
