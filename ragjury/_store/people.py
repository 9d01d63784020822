"""Reviewers and their accounts. Nobody is ever deleted, since labels carry their name."""

from sqlalchemy import ColumnElement, delete, insert, select, update

from ragjury._records.people import Person
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.schema import accounts, now, reviewers


def list_people(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Person]:
    rows = tx.execute(
        select(*reviewers.c["id", "name", "is_model"], reviewers.c.disabled_at.is_not(None))
        .add_columns(reviewers.c.created_at, *accounts.c["role", "email"])
        .add_columns(accounts.c.invitation_hash.is_not(None))
        .outerjoin(accounts)
        .where(*conditions)
        .order_by(reviewers.c.id)
    )
    return [Person(*row) for row in rows]


def named(tx: Transaction, name: str) -> Person | None:
    return next(iter(list_people(tx, reviewers.c.folded_name == name.casefold())), None)


def with_invitation(tx: Transaction, invitation_hash: str) -> Person | None:
    return next(iter(list_people(tx, accounts.c.invitation_hash == invitation_hash)), None)


def with_email(tx: Transaction, email: str) -> Person | None:
    return next(iter(list_people(tx, accounts.c.email == email)), None)


def find_or_add(tx: Transaction, name: str, *, is_model: bool = False) -> Person:
    if found := named(tx, name):
        return found
    advisory_lock(tx, LockName.PEOPLE)
    if not named(tx, name):
        row = {"name": name, "folded_name": name.casefold(), "is_model": is_model}
        tx.execute(insert(reviewers).values(row))
    return find_or_add(tx, name)


def open_account(
    tx: Transaction, person_id: int, role: str, email: str | None, invitation_hash: str | None
) -> None:
    """Replaces any earlier account, and with it the earlier invitation."""
    tx.execute(delete(accounts).where(accounts.c.reviewer_id == person_id))
    row = {"role": role, "email": email, "invitation_hash": invitation_hash}
    tx.execute(insert(accounts).values(reviewer_id=person_id, **row))
    tx.execute(update(reviewers).where(reviewers.c.id == person_id).values(disabled_at=None))


def close_account(tx: Transaction, person_id: int) -> None:
    tx.execute(delete(accounts).where(accounts.c.reviewer_id == person_id))
    tx.execute(update(reviewers).where(reviewers.c.id == person_id).values(disabled_at=now()))
