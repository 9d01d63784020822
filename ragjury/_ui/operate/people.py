"""The People page's forms, which invite someone and revoke their access."""

from urllib.parse import urljoin

import streamlit as st

from ragjury._core import access
from ragjury._core.workspace import Workspace
from ragjury._records.people import RIGHTS, Person
from ragjury._ui.widgets import forms
from ragjury._ui.widgets.markup import heading, notice


def invite_form(workspace: Workspace) -> None:
    """Draw the form that invites someone, and after it is sent, their personal link."""
    heading(
        "Invite someone",
        "Inviting a name again replaces its role and its earlier invitation. "
        "Only another admin can change your own.",
        level=2,
    )
    roles = list(RIGHTS)
    with (
        st.form("invite", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.text_input("Name", max_chars=100)
        role = st.selectbox("Role", roles, index=roles.index("reviewer"))
        email = st.text_input("E-mail address, only to sign in through OIDC")
        is_sent = st.form_submit_button("Invite", type="primary")
    if not is_sent:
        return
    with forms.attempt():
        if invitation := access.invite(workspace, name, role, email.strip() or None):
            notice(
                f"Send {name} this link. It is shown only once, and works until you revoke it.",
                "good",
            )
            st.code(urljoin(st.context.url or "", f"./#invitation={invitation}"), language=None)
        else:
            notice(f"{name} can now sign in as {email}.", "good")


def revoke_form(workspace: Workspace, people: list[Person]) -> None:
    """Draw the form that revokes the access of anyone but the admin who is using it."""
    revocable = [
        person.name for person in people if person.role and person.name != workspace.actor.name
    ]
    if not revocable:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", width=520):
        name = st.selectbox("End someone's access", revocable, index=None)
        is_revoked = st.button("Revoke", disabled=name is None)
    if is_revoked and name:
        with forms.attempt():
            access.revoke(workspace, name)
            forms.succeed(f"{name} can no longer sign in. Their labels stay.")
