"""Schemas and databases that a drill makes for itself, and always removes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.session import Session, identifier
from ragjury._errors import ServiceError

Kind = Literal["SCHEMA", "DATABASE"]

_NAME = "^ragjury_scratch_[0-9a-f]{16}$"
# While a drill lives, one of its sessions goes by its scratch object's name.
_ABANDONED = {
    "SCHEMA": "SELECT nspname AS name FROM pg_namespace WHERE pg_has_role(nspowner, 'USAGE')",
    "DATABASE": "SELECT datname AS name FROM pg_database WHERE pg_has_role(datdba, 'USAGE')",
}


@contextmanager
def scratch(address: Address, kind: Kind, options: str = "") -> Iterator[tuple[Session, str]]:
    """Make a scratch schema or database, and give a session on `address` and its name."""
    name = f"ragjury_scratch_{secrets.token_hex(8)}"
    try:
        with Session(address, application=name) as session:
            _sweep(session, kind)
            session.run(f"CREATE {kind} {name} {options}")
            yield session, name
    finally:
        # On a new connection, since the drill's own may be what broke.
        with suppress(ServiceError), Session(address) as cleaner:
            _drop(cleaner, kind, name)


def _sweep(session: Session, kind: Kind) -> None:
    """Remove what a drill left that was killed before it could."""
    for row in session.read(
        f"SELECT name FROM ({_ABANDONED[kind]}) own WHERE name ~ '{_NAME}' "
        "AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = name)"
    ):
        _drop(session, kind, row.name)


def _drop(session: Session, kind: Kind, name: str) -> None:
    how = "CASCADE" if kind == "SCHEMA" else "WITH (FORCE)"
    # What cannot be dropped now, the next drill sweeps up.
    with suppress(*session.errors):
        session.run(f"DROP {kind} IF EXISTS {identifier(name)} {how}")
