"""A window: a part of a stream by time, as in `chat@7d`, `chat@2026-12-01` or `chat@14d..7d`."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ragjury._errors import InputError
from ragjury._formatting import short_repr

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Window:
    """The records from `since` up to, but not including, `until`. `None` leaves a side open."""

    since: datetime | None = None
    until: datetime | None = None
    # The ids of the first and the last output. The worker uses them to select what is new.
    outputs: tuple[int, int] | None = None


def parse_window(text: str, now: datetime) -> Window:
    """Read what follows the @ in a window's name. A date stands for that whole day."""
    # The time is rounded down to the minute, so that a page's numbers can be cached.
    now = now.replace(second=0, microsecond=0)
    try:
        window = _parse(text, now)
    except (ValueError, OverflowError):
        raise InputError(
            f"{short_repr(text)} is not a window of time. Write one like 24h, 7d, 14d..7d, "
            "2026-03-01 or 2026-03-01T09:00..2026-03-08. Times are in UTC unless they name a zone."
        ) from None
    if window.since and window.until and window.since >= window.until:
        raise InputError(f"The window {short_repr(text)} ends before it begins.")
    return window


def _parse(text: str, now: datetime) -> Window:
    start, separator, end = (part.strip() for part in text.partition(".."))
    if separator:
        since = _moment(start, now) if start else None
        until = _end_of_range(end, now) if end else None
    else:
        since = _moment(start, now)
        until = _end_of_range(start, now) if _is_date(start) else None
    return Window(since, until)


def _end_of_range(text: str, now: datetime) -> datetime:
    moment = _moment(text, now)
    return moment + timedelta(days=1) if _is_date(text) else moment


def _is_date(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text))


def _moment(text: str, now: datetime) -> datetime:
    if ago := re.fullmatch(r"(\d+)([mhdw])", text):
        amount, unit = ago.groups()
        return now - timedelta(**{_UNITS[unit]: int(amount)})
    return utc_time(text)


def utc_time(text: str) -> datetime:
    """Read an ISO 8601 time as UTC. One that names no zone is taken to be in UTC already."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
