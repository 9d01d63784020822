"""A part of a stream, by time: `chat@7d`, `chat@2026-12-01`, `chat@14d..7d`."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ragjury._errors import InputError
from ragjury._formatting import short_repr

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Window:
    """From `since`, and up to but without `until`. `None` leaves that side open."""

    since: datetime | None = None
    until: datetime | None = None
    # The first and the last output, for a worker that goes by what is new.
    outputs: tuple[int, int] | None = None


def parse_window(text: str, now: datetime) -> Window:
    """A date stands for that whole day, also at the end of a range."""
    # To the minute, so that a page's numbers can be cached.
    now = now.replace(second=0, microsecond=0)
    first, is_range, last = (part.strip() for part in text.partition(".."))
    try:
        since = _moment(first, now) if first or not is_range else None
        last = first if not is_range and _is_date(first) else last
        until = _moment(last, now) + timedelta(days=_is_date(last)) if last else None
    except (ValueError, OverflowError):
        raise InputError(
            f"{short_repr(text)} is no window of time. Write one like 24h, 7d, 14d..7d, "
            "2026-03-01 or "
            "2026-03-01T09:00..2026-03-08. Times are in UTC unless they name a zone."
        ) from None
    if since and until and since >= until:
        raise InputError(f"The window {short_repr(text)} ends before it begins.")
    return Window(since, until)


def _is_date(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text))


def _moment(text: str, now: datetime) -> datetime:
    if ago := re.fullmatch(r"(\d+)([mhdw])", text):
        return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    return utc_time(text)


def utc_time(text: str) -> datetime:
    """From ISO 8601. One without a zone is in UTC."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
