"""Who may use the dashboard: invitations, OIDC addresses, and when sign-in is required."""

import hashlib
import ipaddress
import re
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._records.people import RIGHTS, Actor, Person
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import people

NEEDS_SIGN_IN = (
    "RagJury does not serve other machines without sign-in. Start it with --sign-in (or put "
    "sign_in = true in ragjury.toml), or with --read-only to show a demo to anyone."
)
_EMAIL_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")


def is_loopback(host: str | None) -> bool:
    """Return whether an address can be reached only from this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def hash_secret(secret: str) -> str:
    """Return the hash that is stored in place of an invitation or a stream's token."""
    # A plain hash is enough: 256 random bits cannot be guessed, unlike a password.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def invite(workspace: Workspace, name: str, role: str, email: str | None = None) -> str | None:
    """Give a person an account with a role.

    With an `email`, they sign in through OIDC. Otherwise they sign in with the invitation that this
    returns. Only its hash is stored, so it cannot be shown again.
    """
    name = checked_name("person", name)
    if role not in RIGHTS:
        raise not_found_error("role", role, RIGHTS)
    email = email.strip().lower() if email else None
    if email and not (_EMAIL_ADDRESS.fullmatch(email) and email.isprintable()):
        raise InputError(f"{short_repr(email)} is not an e-mail address.")
    invitation = None if email else secrets.token_urlsafe(32)
    with workspace.write() as tx:
        advisory_lock(tx, LockName.PEOPLE)
        person = people.find_or_add(tx, name)
        if person.is_model:
            raise InputError(f"{short_repr(name)} is the name of a model that labelled here.")
        is_demotion = person.role == "admin" and role != "admin"
        if is_demotion and person.name == workspace.actor.name:
            raise InputError(
                "That would take away your own admin role. Ask another admin to change it."
            )
        _keep_acting_admin(tx, workspace.actor, person)
        email_owner = people.with_email(tx, email) if email else None
        if email_owner and email_owner.id != person.id:
            raise InputError(f"{email} already signs in as {short_repr(email_owner.name)}.")
        invitation_hash = hash_secret(invitation) if invitation else None
        people.open_account(tx, person.id, role, email, invitation_hash)
    return invitation


def revoke(workspace: Workspace, name: str) -> None:
    """Close a person's account. Their next click is refused, and their labels stay."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.PEOPLE)
        person = people.named(tx, tidy_name(name))
        if person is None:
            names = [known.name for known in people.list_people(tx)]
            raise not_found_error("person", name, names)
        _keep_acting_admin(tx, workspace.actor, person)
        people.close_account(tx, person.id)


def _keep_acting_admin(tx: Transaction, actor: Actor, changed: Person) -> None:
    """Refuse to change an account unless the admin who asks can still sign in afterwards.

    Counting the admins would not do, since another may have lost their link. The lock on people
    must be held, or two admins could remove each other. Whoever did not sign in, as on the command
    line, cannot be locked out and may change any account.
    """
    if actor.credential is None:
        return
    admin = people.with_invitation(tx, actor.credential) or people.with_email(tx, actor.credential)
    if admin is None or admin.role != actor.role:
        raise InputError("Another admin has just changed your account, so nothing was changed.")
    if admin.id == changed.id:
        raise InputError(
            "That would end your own sign-in, and could lock you out. "
            "Ask another admin to change your account, or whoever runs the server."
        )


def list_people(workspace: Workspace) -> list[Person]:
    """List the people that the store knows. Only an admin may."""
    with workspace.read("manage") as tx:
        return people.list_people(tx)


def signed_in(workspace: Workspace, invitation: str, claims: Mapping[str, Any]) -> Workspace:
    """Return the workspace acting as the person whom an invitation or OIDC claims identify.

    If they identify nobody, the workspace has no role.
    """
    email_verified = claims.get("email_verified", workspace.settings.trust_oidc_email)
    # The visitor has no role yet, so this reads the database without the workspace's check.
    with workspace.db.read() as tx:
        credential = hash_secret(invitation)
        person = people.with_invitation(tx, credential) if invitation else None
        if person is None and email_verified in (True, "true"):
            credential = str(claims.get("email", "")).lower()
            person = people.with_email(tx, credential)
    if person is None:
        return workspace.acting_as(None)
    return replace(workspace, actor=Actor(person.role, person.name, credential))
