"""What an application logs: a record of one answer, or a user's feedback on it."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.cells import Cells
from ragjury._readers.joining import NO_OUTPUT
from ragjury._readers.rows import read_single_row
from ragjury._readers.table import Table
from ragjury._records.storable import storable
from ragjury._records.stream import DOWN, UP, Feedback, Record
from ragjury._records.window import utc_time

# Begins the token of a thumb with no event_id. Up, down and up again are three, not a resent one.
UNNAMED = "unnamed "
_LONGEST_ID = 200
_LONGEST_REPORT = 10_000
# Clocks differ, but a time beyond this is a mistake, and would hide from every recent window.
_AHEAD = timedelta(days=1)
_USER = ("user", "user_id", "userId")
_KINDS = ("thumbs_up", "clicked", "report")


def read_record(given: Any) -> Record:
    """Its fields are those of a file's row, with `time` and `user` beside them."""
    fields = _fields(given, "A record")
    key, time = _id(fields.pop("id", secrets.token_hex(16)), "id"), _time(fields.pop("time", None))
    named = [who for name in _USER if (who := fields.pop(name, "")) != ""]
    user = _id(named[0], "user") if named else None
    row = read_single_row({"id": key, **fields}, "The record")
    if "question" not in row.golden:
        raise InputError("A record needs a question.")
    # As in a file, an answer or a retrieval that is there but empty is a real, empty result.
    empty = {"answer": ""} if "answer" in fields else {}
    nothing = {name: fields[name] for name in ("contexts", "context_ids") if fields.get(name) == []}
    output = {**empty, **nothing, **row.output} | ({"tags": row.tags} if row.tags else {})
    if output.keys().isdisjoint({"answer", "contexts", "context_ids", "predicted", "error"}):
        output["error"] = NO_OUTPUT
    return Record(row.golden, output, time, user)


def read_feedback(given: Any) -> list[Feedback]:
    """One for each of `thumbs_up`, `clicked` and `report` that it has."""
    fields = _fields(given, "Feedback")
    if strays := fields.keys() - {"id", "event_id", "time", *_KINDS}:
        raise InputError(
            f"Feedback has no field {format_list(sorted(strays))}; it takes {format_list(_KINDS)}."
        )
    if "id" not in fields or fields.keys().isdisjoint(_KINDS):
        raise InputError(f"Feedback needs the id of its record, and one of {format_list(_KINDS)}.")
    said: dict[Any, str] = {}
    if "thumbs_up" in fields:
        if not isinstance(is_up := fields["thumbs_up"], bool):
            raise InputError(f"thumbs_up is true or false, not {short_repr(is_up)}.")
        said["thumbs"] = UP if is_up else DOWN
    if "clicked" in fields:
        said["click"] = _text(fields["clicked"], "clicked", _LONGEST_REPORT)
    if "report" in fields:
        said["report"] = _text(fields["report"], "report", _LONGEST_REPORT)
    key, time = _id(fields["id"], "id"), _time(fields.get("time"))
    event = _id(fields["event_id"], "event_id") if "event_id" in fields else None
    return [
        Feedback(key, _token(kind, value, event), kind, value, time) for kind, value in said.items()
    ]


def _token(kind: str, value: str, event: str | None) -> str:
    if event is None and kind == "thumbs":
        return UNNAMED + secrets.token_hex(16)
    return hashlib.sha256(json.dumps([kind, event or value]).encode()).hexdigest()[:32]


def _fields(given: Any, what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{what} is a JSON object, not {short_repr(given)}.")
    return {name: value for name, value in given.items() if value is not None}


def _id(value: Any, name: str) -> str:
    return _text(value, name, _LONGEST_ID)


def _text(value: Any, name: str, longest: int) -> str:
    """Read as a file's id is, so that 7 and "7" name the same record."""
    try:
        text = None if isinstance(value, bool) else Cells(Table(name)).id(value)
    except ValueError:
        text = None
    if not (text := storable(text or "")) or len(text) > longest:
        raise InputError(f"{name} is a text of 1 to {longest:,} characters.")
    return text


def _time(given: Any) -> datetime:
    now = datetime.now(UTC)
    if given is None:
        return now
    try:
        is_number = re.fullmatch(r"\d{9,}(\.\d*)?", str(given))
        time = datetime.fromtimestamp(float(given), UTC) if is_number else utc_time(given)
    except (TypeError, ValueError, OverflowError, OSError):
        raise InputError(
            f"time is ISO 8601 or seconds since 1970, not {short_repr(given)}."
        ) from None
    if not datetime(2000, 1, 1, tzinfo=UTC) <= time <= now + _AHEAD:
        raise InputError(f"The time {short_repr(given)} lies before 2000, or in the future.")
    return time
