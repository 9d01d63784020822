"""Reviewers and their accounts. Nobody is ever deleted, since labels carry their name."""

from sqlalchemy import ColumnElement, delete, insert, select, update

from ragjury._records.people import Person
from ragjury._store.bulk import insert_if_new
from ragjury._store.database import Transaction
from ragjury._store.schema import accounts, now, reviewers


def list_people(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Person]:
    """The people who meet the conditions, in the order in which they were added."""
    rows = tx.execute(
        select(
            reviewers.c.id,
            reviewers.c.name,
            reviewers.c.is_model,
            reviewers.c.disabled_at.is_not(None),
            reviewers.c.created_at,
            accounts.c.role,
            accounts.c.email,
            accounts.c.invitation_hash.is_not(None),
        )
        .select_from(reviewers.outerjoin(accounts))
        .where(*conditions)
        .order_by(reviewers.c.id)
    )
    return [Person(*row) for row in rows]


def _find(tx: Transaction, condition: ColumnElement[bool]) -> Person | None:
    matching = list_people(tx, condition)
    return matching[0] if matching else None


def named(tx: Transaction, name: str) -> Person | None:
    """The person of this name, in upper or lower case."""
    return _find(tx, reviewers.c.folded_name == name.casefold())


def with_invitation(tx: Transaction, invitation_hash: str) -> Person | None:
    """The person whose invitation has this hash."""
    return _find(tx, accounts.c.invitation_hash == invitation_hash)


def with_email(tx: Transaction, email: str) -> Person | None:
    """The person who signs in through OIDC with this address."""
    return _find(tx, accounts.c.email == email)


def find_or_add(tx: Transaction, name: str, *, is_model: bool = False) -> Person:
    """The person of this name, who is added if they are new."""
    if person := named(tx, name):
        return person
    # Another process may be adding them. No lock is taken, since an import would hold it for long.
    row = {"name": name, "folded_name": name.casefold(), "is_model": is_model}
    tx.execute(insert_if_new(tx, reviewers).values(row))
    return find_or_add(tx, name)


def open_account(
    tx: Transaction, person_id: int, role: str, email: str | None, invitation_hash: str | None
) -> None:
    """Let a person sign in. This replaces their earlier account, and its invitation with it."""
    tx.execute(delete(accounts).where(accounts.c.reviewer_id == person_id))
    row = {"role": role, "email": email, "invitation_hash": invitation_hash}
    tx.execute(insert(accounts).values(reviewer_id=person_id, **row))
    tx.execute(update(reviewers).where(reviewers.c.id == person_id).values(disabled_at=None))


def close_account(tx: Transaction, person_id: int) -> None:
    """Revoke a person's access. Their labels stay."""
    tx.execute(delete(accounts).where(accounts.c.reviewer_id == person_id))
    tx.execute(update(reviewers).where(reviewers.c.id == person_id).values(disabled_at=now()))
