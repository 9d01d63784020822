"""Who may use the dashboard: invitations, OIDC addresses, and when sign-in is a must."""

import hashlib
import ipaddress
import re
import secrets
from collections.abc import Mapping
from typing import Any

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._records.people import RIGHTS, Person
from ragjury._store import people
from ragjury._store.database import LockName, advisory_lock

NEEDS_SIGN_IN = (
    "RagJury does not serve other machines without sign-in. Start it with --sign-in (or put "
    "sign_in = true in ragjury.toml), or with --read-only to show a demo to anyone."
)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def hashed(secret: str) -> str:
    # A plain hash is enough: 256 random bits cannot be guessed, unlike a password.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def invite(workspace: Workspace, name: str, role: str, email: str | None = None) -> str | None:
    """Let someone in by their OIDC address, or else by the invitation that this returns, once."""
    name = checked_name("person", name)
    if role not in RIGHTS:
        raise not_found_error("role", role, RIGHTS)
    email = email.strip().lower() if email else None
    if email and not (re.fullmatch(r"[^@\s]+@[^@\s]+", email) and email.isprintable()):
        raise InputError(f"{short_repr(email)} is not an e-mail address.")
    invitation = None if email else secrets.token_urlsafe(32)
    with workspace.write() as tx:
        advisory_lock(tx, LockName.PEOPLE)
        person = people.find_or_add(tx, name)
        if person.is_model:
            raise InputError(f"{short_repr(name)} is the name of a model that labelled here.")
        if person.role == "admin" != role and person.name == workspace.actor.name:
            raise InputError("That would take away your own admin role. Ask another admin to.")
        if email and (other := people.with_email(tx, email)) and other.id != person.id:
            raise InputError(f"{email} already signs in as {short_repr(other.name)}.")
        people.open_account(tx, person.id, role, email, invitation and hashed(invitation))
    return invitation


def revoke(workspace: Workspace, name: str) -> None:
    """Their labels stay. Their next click is refused."""
    with workspace.write() as tx:
        if not (person := people.named(tx, tidy_name(name))):
            raise not_found_error(
                "person", name, (person.name for person in people.list_people(tx))
            )
        people.close_account(tx, person.id)


def list_people(workspace: Workspace) -> list[Person]:
    with workspace.read("manage") as tx:
        return people.list_people(tx)


def signed_in(workspace: Workspace, invitation: str, claims: Mapping[str, Any]) -> Workspace:
    """The workspace as the holder of the invitation or of the OIDC claims; else with no role."""
    is_verified = claims.get("email_verified", workspace.settings.trust_oidc_email) in (
        True,
        "true",
    )
    with workspace.db.read() as tx:
        person = people.with_invitation(tx, hashed(invitation)) if invitation else None
        if person is None and is_verified:
            person = people.with_email(tx, str(claims.get("email", "")).lower())
    return workspace.acting_as(person.role, person.name) if person else workspace.acting_as(None)
