"""What every use case works on: a database, the settings, and who is acting."""

import getpass
import os
import unicodedata
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from ragjury._core.settings import Settings, load_settings
from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._records.people import RIGHTS, Actor, Right
from ragjury._records.run import RunInfo
from ragjury._records.window import parse_window
from ragjury._store import runs, windows
from ragjury._store.database import Database, Transaction, open_database
from ragjury._store.schema import now

Address: TypeAlias = str | os.PathLike[str] | None

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Workspace:
    db: Database
    settings: Settings
    actor: Actor

    # Use cases reach the database only through these two, so none can forget to check the role.

    def read(self, right: Right = "read") -> AbstractContextManager[Transaction]:
        self._require(right)
        return self.db.read()

    def write(self, right: Right = "manage") -> AbstractContextManager[Transaction]:
        self._require(right)
        return self.db.write()

    def _require(self, right: Right) -> None:
        if not self.actor.may(right):
            roles = " or ".join(role for role, rights in RIGHTS.items() if right in rights)
            has = f"yours is {self.actor.role}" if self.actor.role else "you are not signed in"
            raise InputError(f"This needs the role {roles}, and {has}.")

    def acting_as(self, role: str | None, name: str | None = None) -> Self:
        return replace(self, actor=Actor(role, name))

    @property
    def author(self) -> str:
        """The name to sign a label or a change with."""
        if self.actor.name is None:
            raise InputError("Give your name first, so that this can be signed with it.")
        return self.actor.name

    def runs(self) -> list[RunInfo]:
        """Oldest first, without the streams that nothing was logged to."""
        with self.read() as tx:
            return [run for run in runs.list_runs(tx) if run.cases]

    def run(self, name: str, *, may_be_empty: bool = False) -> RunInfo:
        """A run, a stream, or a window of one: `STREAM@7d`."""
        name = tidy_name(name)
        whole, _, span = name.rpartition("@")
        with self.read() as tx:
            by_name = {run.name: run for run in reversed(runs.list_runs(tx))}
            found = by_name.get(name)
            if not found and (stream := by_name.get(whole)) and stream.is_stream:
                found = windows.narrowed(tx, stream, parse_window(span, now()), name)
        if not found:
            none = "" if by_name else f"{self.db.display_name} has no runs yet."
            raise not_found_error("run", name, by_name, none)
        if not (found.cases or may_be_empty):
            raise InputError(f"Nothing was logged to {short_repr(name, 100)}.")
        return found


def open_workspace(database: Address = None, settings: Settings | None = None) -> Workspace:
    """As an admin: whoever can open the database can change it anyway. Pages narrow this."""
    settings = settings or load_settings()
    return Workspace(open_database(database), settings, Actor("admin", _login_name()))


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def checked_name(kind: str, name: str) -> str:
    """A name that a user gives to a run, a reviewer or the like."""
    tidy = tidy_name(name)
    if not 0 < len(tidy) <= _LONGEST_NAME or not tidy.isprintable():
        raise InputError(
            f"A {kind}'s name needs 1 to {_LONGEST_NAME} printable characters, "
            f"not {short_repr(name)}."
        )
    return tidy
