"""Reading what an application logs: a record of one answer, or a user's feedback on it."""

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
from ragjury._readers.sheet import read_single_row
from ragjury._readers.table import Table
from ragjury._records.case import OutputRow, is_erased_id
from ragjury._records.storable import storable
from ragjury._records.stream import DOWN, UP, Feedback, Record
from ragjury._records.window import utc_time

# The prefix of the token of a thumb that has no event_id. Such a token is random, because up, down
# and up again are three events, not one that was sent twice.
UNNAMED = "unnamed "
_MAX_ID_LENGTH = 200
_MAX_FEEDBACK_LENGTH = 10_000
# Clocks differ, but a time beyond this is a mistake, and would hide from every recent window.
_MAX_CLOCK_SKEW = timedelta(days=1)
_USER_KEYS = ("user", "user_id", "userId")
_FEEDBACK_KEYS = ("thumbs_up", "clicked", "report")


def read_record(payload: Any) -> Record:
    """Read one logged answer. Its fields are those of a file's row, plus `time` and `user`."""
    fields = _filled_fields(payload, "A record")
    record_id = read_id(fields.pop("id", secrets.token_hex(16)), "id")
    if is_erased_id(record_id):
        raise InputError(f"{short_repr(record_id)} is the id of an erased record.")
    time = _time(fields.pop("time", None))
    user_values = [fields.pop(key, "") for key in _USER_KEYS]
    users = [value for value in user_values if value != ""]
    user = read_id(users[0], "user") if users else None
    row = read_single_row({"id": record_id, **fields}, "The record").rows[0]
    if "question" not in row.golden:
        raise InputError("A record needs a question.")

    # As in a file, an answer or a retrieval that is there but empty is a real, empty result.
    output: OutputRow = {"answer": ""} if "answer" in fields else {}
    output |= {name: [] for name in ("contexts", "context_ids") if fields.get(name) == []}
    output.update(row.output)
    if row.tags:
        output["tags"] = row.tags | output.get("tags", {})
    if output.keys().isdisjoint({"answer", "contexts", "context_ids", "predicted", "error"}):
        output["error"] = NO_OUTPUT
    return Record(row.golden, output, time, user)


def read_feedback(payload: Any) -> list[Feedback]:
    """Read logged feedback: one entry for each of `thumbs_up`, `clicked` and `report` in it."""
    fields = _filled_fields(payload, "Feedback")
    if unknown := fields.keys() - {"id", "event_id", "time", *_FEEDBACK_KEYS}:
        raise InputError(
            f"Feedback has no field {format_list(sorted(unknown))}; "
            f"it takes {format_list(_FEEDBACK_KEYS)}."
        )
    if "id" not in fields or fields.keys().isdisjoint(_FEEDBACK_KEYS):
        raise InputError(
            f"Feedback needs the id of its record, and one of {format_list(_FEEDBACK_KEYS)}."
        )
    values: dict[Any, str] = {}
    if "thumbs_up" in fields:
        if not isinstance(is_up := fields["thumbs_up"], bool):
            raise InputError(f"thumbs_up must be true or false, not {short_repr(is_up)}.")
        values["thumbs"] = UP if is_up else DOWN
    if "clicked" in fields:
        values["click"] = _text(fields["clicked"], "clicked", _MAX_FEEDBACK_LENGTH)
    if "report" in fields:
        values["report"] = _text(fields["report"], "report", _MAX_FEEDBACK_LENGTH)
    record_id = read_id(fields["id"], "id")
    time = _time(fields.get("time"))
    event_id = read_id(fields["event_id"], "event_id") if "event_id" in fields else None
    return [
        Feedback(record_id, _deduplication_token(kind, value, event_id), kind, value, time)
        for kind, value in values.items()
    ]


def _deduplication_token(kind: str, value: str, event_id: str | None) -> str:
    """A token that is equal for feedback that was sent twice."""
    if event_id is None and kind == "thumbs":
        return UNNAMED + secrets.token_hex(16)
    return hashlib.sha256(json.dumps([kind, event_id or value]).encode()).hexdigest()[:32]


def _filled_fields(payload: Any, what: str) -> dict[str, Any]:
    if not isinstance(payload, Mapping):
        raise InputError(f"{what} is a JSON object, not {short_repr(payload)}.")
    return {name: value for name, value in payload.items() if value is not None}


def read_id(value: Any, name: str) -> str:
    """Read the id of a record, a user or an event. `name` says which, for an error."""
    return _text(value, name, _MAX_ID_LENGTH)


def _text(value: Any, name: str, max_length: int) -> str:
    """Read a short text in the way that a file's id is read, so that 7 and "7" are the same."""
    try:
        text = None if isinstance(value, bool) else Cells(Table(name)).id(value)
    except ValueError:
        text = None
    text = storable(text or "")
    if not text or len(text) > max_length:
        raise InputError(f"{name} must be a text of 1 to {max_length:,} characters.")
    return text


def _time(value: Any) -> datetime:
    now = datetime.now(UTC)
    if value is None:
        return now
    try:
        is_timestamp = re.fullmatch(r"\d{9,}(\.\d*)?", str(value))
        time = datetime.fromtimestamp(float(value), UTC) if is_timestamp else utc_time(value)
    except (TypeError, ValueError, OverflowError, OSError):
        raise InputError(
            f"time must be ISO 8601 or seconds since 1970, not {short_repr(value)}."
        ) from None
    if not datetime(2000, 1, 1, tzinfo=UTC) <= time <= now + _MAX_CLOCK_SKEW:
        raise InputError(f"The time {short_repr(value)} lies before 2000, or in the future.")
    return time
