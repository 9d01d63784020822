"""Who is at this browser: someone alone on their machine, a visitor, or a member of a team."""

import math
import os
import time
from typing import Any, Literal
from urllib.parse import urlsplit

import streamlit as st

from ragjury._core import access
from ragjury._core.settings import Settings
from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._ui.frame import cookies
from ragjury._ui.widgets.markup import heading, notice, show

Mode = Literal["alone", "read-only", "team"]

# `server.serve` passes its flags on in this variable.
MODE_VARIABLE = "RAGJURY_ACCESS"

# When each browser last signed out, by its id. A tab knows the cookies only as they were when it
# connected, so this is how it learns of a sign-out in another. Memory is enough, since every tab
# connects anew after a restart.
_signed_out_at: dict[str, float] = {}


def mode(settings: Settings) -> Mode:
    """How this server admits people. Without sign-in, a request from elsewhere is refused.

    This is checked on every page, since `streamlit run` can be pointed at any address.
    """
    configured = os.environ.get(MODE_VARIABLE) or ("team" if settings.sign_in else "alone")
    if configured != "alone":
        return "read-only" if configured == "read-only" else "team"
    headers = st.context.headers
    hosts = (
        st.get_option("server.address"),
        urlsplit(f"//{headers.get('Host', 'localhost')}").hostname,
    )
    is_proxied = any(name in headers for name in ("Forwarded", "X-Forwarded-For", "X-Real-Ip"))
    if is_proxied or not all(map(access.is_loopback, hosts)):
        raise InputError(access.NEEDS_SIGN_IN)
    return "alone"


def accept_invitation(invitation: str) -> None:
    """Remember an invitation, given as its code or its whole link, and show the page again."""
    cookies.write(cookies.INVITATION, invitation.strip().rpartition("invitation=")[2])
    st.session_state["invited at"] = time.monotonic()
    st.rerun()


def acting(workspace: Workspace, access_mode: Mode) -> Workspace:
    """The workspace as the person at this browser, with no role if they are not signed in.

    Every page and every fragment that writes calls this, so that revoking and signing out take
    effect at once. If the person or their role has changed, the whole page runs again instead:
    what a fragment holds for one person must not be stored under another's name.
    """
    if access_mode == "team":
        workspace = access.signed_in(workspace, _invitation(), _oidc_claims())
    elif access_mode == "read-only":
        workspace = workspace.acting_as("viewer")
    else:
        workspace = workspace.acting_as("admin", cookies.read(cookies.NAME) or None)

    previous = st.session_state.get("actor", workspace.actor)
    st.session_state["actor"] = workspace.actor
    if workspace.actor != previous:
        st.rerun()
    return workspace


def _invitation() -> str:
    return "" if _has_signed_out_since("invited at") else cookies.read(cookies.INVITATION)


def _oidc_claims() -> dict[str, Any]:
    if _has_signed_out_since("opened at") or not st.user.get("is_logged_in"):
        return {}
    return st.user.to_dict()


def _has_signed_out_since(moment: Literal["opened at", "invited at"]) -> bool:
    """Whether any tab of this browser has signed out since this tab was opened or invited."""
    since: float = st.session_state.setdefault(moment, time.monotonic())
    return _signed_out_at.get(_browser_id(), -math.inf) >= since


def _browser_id() -> str:
    return cookies.read(cookies.BROWSER) or st.session_state.get("browser id", "")


def lacks_browser_id() -> bool:
    """Whether a signed-in tab still has to say which browser it belongs to, as on a first visit."""
    return bool(_invitation() or _oidc_claims()) and not _browser_id()


def accept_browser_id(browser_id: str) -> None:
    """Note the id that this tab's browser has given itself."""
    st.session_state["browser id"] = browser_id


def sign_in_form() -> None:
    """Draw the form that takes an invitation or starts an OIDC sign-in."""
    with st.columns([1, 2, 1])[1]:
        heading("Sign in", "Open the invitation link that your admin sent you, or paste it here.")
        if _has_signed_out_since("opened at"):
            notice(
                "You have signed out. Labels that were not saved yet are kept in this browser, "
                "and are sent when you sign in again and open a queue."
            )
        if _invitation():
            notice(
                "That invitation is not valid. It may have been revoked or replaced. Labels that "
                "were not saved yet stay in this browser, until you sign in again.",
                "bad",
            )
        with st.form("sign in"):
            invitation = st.text_input("Invitation", type="password")
            if st.form_submit_button("Sign in", type="primary") and invitation:
                accept_invitation(invitation)
        if _oidc_claims():
            notice(
                f"{st.user.get('email')} has no access here, or is not a verified address.", "bad"
            )
            st.button("Use another account", on_click=st.logout)
        elif "is_logged_in" in st.user:  # only where OIDC is set up
            st.button("Sign in with your organisation", on_click=st.login)


def _name_form(key: str, current: str) -> None:
    with st.form(f"name {key}", border=False):
        name = st.text_input("Your name", current, max_chars=100)
        if st.form_submit_button("Continue", type="primary"):
            try:
                cookies.write(cookies.NAME, checked_name("reviewer", name))
            except InputError as error:
                notice(str(error), "bad")
            else:
                st.rerun()


def has_name(workspace: Workspace, purpose: str) -> bool:
    """Whether the actor has a name to sign with. If not, this draws a form that asks for one."""
    if workspace.actor.name is None:
        with st.container(border=True, width=420):
            notice(f"Pick a name to sign {purpose} with. This browser remembers it.")
            _name_form(purpose, "")
    return workspace.actor.name is not None


def badge(workspace: Workspace, access_mode: Mode) -> None:
    """Show who is acting, with the control that changes the name or signs out."""
    actor = workspace.actor
    show("frame/who", actor=actor, access_mode=access_mode)
    if access_mode == "alone" and actor.name:
        with st.popover("Change name", type="tertiary"):
            _name_form("sidebar", actor.name)
    elif access_mode == "team" and st.button("Sign out", type="tertiary"):
        _sign_out()


def _sign_out() -> None:
    if browser := _browser_id():
        _signed_out_at[browser] = time.monotonic()
    cookies.write(cookies.INVITATION, "")
    st.rerun()


def finish_signing_out() -> None:
    """End the OIDC session of someone who has signed out.

    Call this after the browser was told to drop the cookie, since `st.logout` leaves the page.
    """
    if cookies.written().get(cookies.INVITATION) == "" and st.user.get("is_logged_in"):
        st.logout()
