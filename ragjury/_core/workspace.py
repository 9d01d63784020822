"""The workspace that every feature works on: a database, the settings, and who is acting."""

import getpass
import os
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

from ragjury._core.settings import Settings, load_settings
from ragjury._errors import (
    InputError,
    ServiceError,
    not_found_error,
    run_is_gone_error,
)
from ragjury._formatting import short_repr
from ragjury._records.job import ProgressCallback
from ragjury._records.people import RIGHTS, Actor, Right
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._records.window import parse_window
from ragjury._store import runs, windows
from ragjury._store.database import Database, Transaction, open_database
from ragjury._store.schema import now
from ragjury._store.upkeep import sweeping

# A database's URL, the path of a SQLite file, or `None` for the default database.
Address: TypeAlias = str | os.PathLike[str] | None

_MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class Workspace:
    """A database, the settings, and the person who is acting.

    Features reach the database only through `read` and `write`, so that none can forget to check
    the person's role.
    """

    db: Database
    settings: Settings
    actor: Actor
    # The judge's model, in place of the one that the environment names.
    judge_model: str | None = None
    # It is told how far a large import has got, and may raise to stop it.
    progress: ProgressCallback = field(default=lambda *_: None, compare=False)

    def read(self, right: Right = "read") -> AbstractContextManager[Transaction]:
        """Open a transaction for reading, if the actor has this right."""
        self.require(right)
        return self.db.read()

    @contextmanager
    def write(self, right: Right = "manage") -> Iterator[Transaction]:
        """Open a transaction for writing, if the actor has this right. Reviewers go first.

        The rows of whatever it deletes in two stages are swept away after its commit.
        """
        self.require(right)
        with self.db.write(is_urgent=right == "annotate") as tx:
            yield tx
            needs_sweep = sweeping.take_need(tx)
        if needs_sweep:
            with suppress(ServiceError):  # The work is done, and a later sweep takes the rest.
                sweeping.sweep(self.db)

    def require(self, right: Right) -> None:
        """Raise an `InputError` unless the actor has this right."""
        if self.actor.may(right):
            return
        roles = " or ".join(role for role, rights in RIGHTS.items() if right in rights)
        obstacle = f"yours is {self.actor.role}" if self.actor.role else "you are not signed in"
        raise InputError(f"This needs the role {roles}, and {obstacle}.")

    def acting_as(self, role: str | None, name: str | None = None) -> Self:
        """Return the same workspace with another actor."""
        return replace(self, actor=Actor(role, name))

    def reporting_to(self, progress: ProgressCallback) -> Self:
        """Return the same workspace, whose imports report their progress to a function."""
        return replace(self, progress=progress)

    @property
    def author(self) -> str:
        """The name to sign a label or a change with."""
        if self.actor.name is None:
            raise InputError("Give your name first, so that this can be signed with it.")
        return self.actor.name

    def runs(self, *, with_archived: bool = False) -> list[RunInfo]:
        """List the runs, and the streams that have records, oldest first."""
        with self.read() as tx:
            stored = runs.list_runs(tx)
        return [run for run in stored if run.cases and (with_archived or not run.is_archived)]

    def run(self, name: str, *, may_be_empty: bool = False) -> RunInfo:
        """Find a run, a stream, or a window of a stream such as `STREAM@7d`, by its name.

        A run that was renamed is also found by its former names.
        """
        name = tidy_name(storable(name))
        stream_name, _, period = name.rpartition("@")
        with self.read() as tx:
            run = runs.named(tx, name)
            if run is None and (stream := runs.named(tx, stream_name)) and stream.is_stream:
                run = windows.narrowed(tx, stream, parse_window(period, now()), name)
            if run is None:
                known = [other.name for other in reversed(runs.list_runs(tx))]
                hint = "" if known else f"{self.db.display_name} has no runs yet."
                raise not_found_error("run", name, known, hint)
        if not (run.cases or may_be_empty):
            raise InputError(f"Nothing was logged to {short_repr(name, 100)}.")
        return run

    def current(self, run: RunInfo) -> RunInfo:
        """Describe a run as it is now: renamed perhaps, or for a stream with more records."""
        with self.read() as tx:
            stored = runs.with_id(tx, run.id)
        if stored is None:
            raise run_is_gone_error(run.name)
        return self.run(run.name, may_be_empty=True) if run.window else stored


def open_workspace(database: Address = None, settings: Settings | None = None) -> Workspace:
    """Open a database, acting as an admin under the operating system's user name.

    Whoever can open the database can change it anyway. The dashboard narrows the role per visitor.
    """
    settings = settings or load_settings()
    return Workspace(open_database(database), settings, Actor("admin", _login_name()))


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def tidy_name(name: str) -> str:
    """Normalise a name's Unicode form and its white space."""
    if not isinstance(name, str):
        raise InputError(f"A name is a text, not {short_repr(name)}.")
    return " ".join(unicodedata.normalize("NFC", name).split())


def checked_name(kind: str, name: str) -> str:
    """Tidy and validate a name that a user gives. `kind` says what it names, such as "run"."""
    tidied = tidy_name(name)
    if not (0 < len(tidied) <= _MAX_NAME_LENGTH and tidied.isprintable()):
        raise InputError(
            f"A {kind}'s name needs 1 to {_MAX_NAME_LENGTH} printable characters, "
            f"not {short_repr(name)}."
        )
    return tidied
