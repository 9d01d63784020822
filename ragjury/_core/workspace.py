"""What every use case works on: a database and the settings."""

import os
import unicodedata
from dataclasses import dataclass
from typing import TypeAlias

from ragjury._core.settings import Settings, load_settings
from ragjury._errors import InputError, quote, unknown
from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.database import Database, open_database

Address: TypeAlias = str | os.PathLike[str] | None

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Workspace:
    db: Database
    settings: Settings

    def runs(self) -> list[RunInfo]:
        """Oldest first."""
        with self.db.read() as tx:
            return runs.list_runs(tx)

    def run(self, name: str) -> RunInfo:
        by_name = {run.name: run for run in reversed(self.runs())}
        if found := by_name.get(tidy_name(name)):
            return found
        raise unknown("run", name, by_name, "" if by_name else f"{self.db.label} has no runs yet.")


def open_workspace(database: Address = None, settings: Settings | None = None) -> Workspace:
    settings = settings or load_settings()
    return Workspace(open_database(database), settings)


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def checked_name(kind: str, name: str) -> str:
    """A name that a user gives to a run, a reviewer or the like."""
    tidy = tidy_name(name)
    if not 0 < len(tidy) <= _LONGEST_NAME or not tidy.isprintable():
        raise InputError(
            f"A {kind}'s name needs 1 to {_LONGEST_NAME} printable characters, not {quote(name)}."
        )
    return tidy
