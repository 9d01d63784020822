"""Schemas and databases that a drill makes for itself, and always removes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, get_args

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.session import Session, identifier
from ragjury._errors import ServiceError
from ragjury._records.diagnosis import Check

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
            for leftover in _abandoned(session, kind):
                _drop(session, kind, leftover)
            session.run(f"CREATE {kind} {name} {options}")
            yield session, name
    finally:
        # On a new connection, since the drill's own may be what broke.
        with suppress(ServiceError), Session(address) as cleaner:
            _drop(cleaner, kind, name)


def _abandoned(session: Session, kind: Kind) -> list[str]:
    """What drills left that were killed before they could remove it."""
    rows = session.read(
        f"SELECT name FROM ({_ABANDONED[kind]}) own WHERE name ~ '{_NAME}' "
        "AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = name)"
    )
    return [row.name for row in rows]


def scratch_leftovers(catalog: Catalog) -> list[Check]:
    """Find what a killed drill has left on the server. Where there is nothing, this is silent."""
    return [
        Check(
            "scratch_leftovers",
            name,
            "warn",
            None,
            f"A drill was killed before it could drop this {kind.lower()}, which may hold copied "
            "rows. The next drill that makes one drops it too.",
            f"{_drop_statement(kind, name)};",
        )
        for kind in get_args(Kind)
        for name in _abandoned(catalog.session, kind)
    ]


def _drop_statement(kind: Kind, name: str) -> str:
    how = "CASCADE" if kind == "SCHEMA" else "WITH (FORCE)"
    return f"DROP {kind} IF EXISTS {identifier(name)} {how}"


def _drop(session: Session, kind: Kind, name: str) -> None:
    # What cannot be dropped now, the next drill sweeps up.
    with suppress(*session.errors):
        session.run(_drop_statement(kind, name))
