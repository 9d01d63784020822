"""Who is at this browser: someone alone on their machine, a visitor, or a member of a team."""

import os
from typing import Literal
from urllib.parse import unquote, urlsplit

import streamlit as st

from ragjury._core import access
from ragjury._core.settings import Settings
from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._ui.widgets.markup import heading, notice, show

Mode = Literal["alone", "read-only", "team"]

# `server.serve` passes its flags on in this variable.
MODE_VARIABLE = "RAGJURY_ACCESS"
_NAME_COOKIE = "ragjury_reviewer"
_INVITATION_COOKIE = "ragjury_invitation"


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


def _remembered(name: str) -> str:
    """A cookie's value. What this session has set wins, as Streamlit reads cookies only once."""
    saved = st.context.cookies.get(name)
    return str(cookies().get(name, unquote(saved) if isinstance(saved, str) else ""))


def cookies() -> dict[str, str]:
    """The cookies that this session has set, for the browser to keep."""
    return dict(st.session_state.get("cookies", {}))


def _remember(name: str, value: str) -> None:
    st.session_state["cookies"] = cookies() | {name: value}


def accept_invitation(invitation: str) -> None:
    """Remember an invitation, given as its code or its whole link, and show the page again."""
    _remember(_INVITATION_COOKIE, invitation.strip().rpartition("invitation=")[2])
    st.rerun()


def acting(workspace: Workspace, access_mode: Mode) -> Workspace:
    """The workspace as the person at this browser.

    They are looked up on every run of a page, so that revoking takes effect at once.
    """
    if access_mode == "team":
        claims = st.user.to_dict() if st.user.get("is_logged_in") else {}
        return access.signed_in(workspace, _remembered(_INVITATION_COOKIE), claims)
    if access_mode == "read-only":
        return workspace.acting_as("viewer")
    return workspace.acting_as("admin", _remembered(_NAME_COOKIE) or None)


def sign_in_form() -> None:
    """Draw the form that takes an invitation or starts an OIDC sign-in."""
    with st.columns([1, 2, 1])[1]:
        heading("Sign in", "Open the invitation link that your admin sent you, or paste it here.")
        if _remembered(_INVITATION_COOKIE):
            notice("That invitation is not valid. It may have been revoked or replaced.", "bad")
        with st.form("sign in"):
            invitation = st.text_input("Invitation", type="password")
            if st.form_submit_button("Sign in", type="primary") and invitation:
                accept_invitation(invitation)
        if st.user.get("is_logged_in"):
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
                _remember(_NAME_COOKIE, checked_name("reviewer", name))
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
        _remember(_INVITATION_COOKIE, "")
        st.rerun()


def finish_signing_out() -> None:
    """End the OIDC session of someone who has signed out.

    Call this after the browser was told to drop the cookie, since `st.logout` leaves the page.
    """
    if cookies().get(_INVITATION_COOKIE) == "" and st.user.get("is_logged_in"):
        st.logout()
