"""The errors that users are meant to read. Anything else is a fault of ours."""

from collections.abc import Iterable
from difflib import get_close_matches

from ragjury._formatting import format_list, short_repr


class RagJuryError(Exception):
    """A failure whose message names the cause."""

    exit_status = 2


class InputError(RagJuryError):
    """A file, setting or argument cannot be used as it is."""


class ServiceError(RagJuryError):
    """The database or another outside service failed."""

    exit_status = 3


class DiskFullError(ServiceError):
    """A disk has no room left. The message names a folder on it.

    Attributes:
        database: The SQLite file that could not be written, if it was one.
    """

    def __init__(self, message: str, database: str | None = None) -> None:
        super().__init__(message)
        self.database = database


class DamagedStoreError(ServiceError):
    """A SQLite database's file does not hold what was written to it."""


def not_found_error(kind: str, name: str, known: Iterable[str], otherwise: str = "") -> InputError:
    """Report a name that does not exist, with the likeliest one that does."""
    names = list(known)
    if close := get_close_matches(name, names, n=1, cutoff=0.7):
        hint = f"Did you mean {short_repr(close[0])}?"
    else:
        hint = otherwise or (
            f"Choose from {format_list(names)}." if names else "There are none yet."
        )
    return InputError(f"No {kind} is named {short_repr(name)}. {hint}")


def describe_error(error: BaseException) -> str:
    """An unexpected error's type and message, for a reader who gets no traceback."""
    return f"{type(error).__name__}: {error}"


def run_is_gone_error(name: str) -> InputError:
    """The error for a run that was looked up, and has been removed since."""
    return InputError(f"The run {short_repr(name, 100)} was deleted or replaced.")
