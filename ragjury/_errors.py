"""The errors that users are meant to read. Anything else is a fault of ours."""

from collections.abc import Iterable
from difflib import get_close_matches


class RagJuryError(Exception):
    """A failure whose message names the cause."""

    exit_status = 2


class InputError(RagJuryError):
    """A file, setting or argument cannot be used as it is."""


class ServiceError(RagJuryError):
    """The database or another outside service failed."""

    exit_status = 3


def quote(value: object, limit: int = 60) -> str:
    """Show a user's value inside a message, on one line and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")


def some(names: Iterable[object], limit: int = 8) -> str:
    """List the first few names and count the rest."""
    listed = list(names)
    shown = ", ".join(quote(name) for name in listed[:limit])
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit:,} more"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(kind: str, name: str, known: Iterable[str], otherwise: str = "") -> InputError:
    """Report a name that does not exist, with the likeliest one that does."""
    names = list(known)
    if close := get_close_matches(name, names, n=1, cutoff=0.7):
        hint = f"Did you mean {quote(close[0])}?"
    else:
        hint = otherwise or (f"Choose from {some(names)}." if names else "There are none yet.")
    return InputError(f"No {kind} is named {quote(name)}. {hint}")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
