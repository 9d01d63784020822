"""Who may sign in?"""

from urllib.parse import urljoin

import streamlit as st

from ragjury._core import access
from ragjury._core.workspace import Workspace
from ragjury._records.people import RIGHTS, Person
from ragjury._ui.widgets import forms
from ragjury._ui.widgets.markup import heading, notice


def invite_form(workspace: Workspace) -> None:
    heading(
        "Invite someone", "Inviting a name again replaces its role and its earlier invitation.", 2
    )
    with (
        st.form("invite", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.text_input("Name", max_chars=100)
        role = st.selectbox("Role", RIGHTS, 1)
        email = st.text_input("E-mail address, only to sign in through OIDC")
        sent = st.form_submit_button("Invite", type="primary")
    if sent:
        with forms.attempt():
            if invitation := access.invite(workspace, name, role, email.strip() or None):
                notice(
                    f"Send {name} this link. It is shown only once, and works until you revoke it.",
                    "good",
                )
                st.code(urljoin(st.context.url or "", f"./#invitation={invitation}"), None)
            else:
                notice(f"{name} can now sign in as {email}.", "good")


def revoke_form(workspace: Workspace, people: list[Person]) -> None:
    others = [
        person.name for person in people if person.role and person.name != workspace.actor.name
    ]
    if not others:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", width=520):
        name = st.selectbox("End someone's access", others, None)
        revoked = st.button("Revoke", disabled=name is None)
    if revoked and name:
        access.revoke(workspace, name)
        forms.succeed(f"{name} can no longer sign in. Their labels stay.")
