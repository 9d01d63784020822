"""`ragjury.Stream`: logging from inside an application.

Importing this module loads neither the store nor an HTTP client. The sending thread loads the one
that it needs.
"""

import atexit
import json
import logging
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from ragjury._errors import InputError, RagJuryError, ServiceError
from ragjury._records.steps import is_message_object

if TYPE_CHECKING:
    from ragjury._api.project import Database
    from ragjury._core.workspace import Workspace

TOKEN_VARIABLE = "RAGJURY_STREAM_TOKEN"
_MAX_WAITING_EVENTS = 10_000
_MAX_BATCH_EVENTS = 200
_MAX_BATCH_BYTES = 1_000_000
# The thread waits this long before it sends, so that events which come together form one batch.
_LINGER_S = 0.05
_MIN_RETRY_WAIT_S = 0.5
_MAX_RETRY_WAIT_S = 10
_EXIT_TIMEOUT_S = 5
# Within one interval each warning is logged once, and only so many are logged at all.
_WARNING_INTERVAL_S = 60
_MAX_WARNINGS_PER_INTERVAL = 10
_MAX_WARNINGS_PER_BATCH = 3

# A sender takes a route ("records" or "feedback") and a JSON list of events. It returns an error
# for each event that was rejected, and raises a `ServiceError` if it is worth trying again.
_Sender = Callable[[str, str], list[str]]

_log = logging.getLogger("ragjury")


class Stream:
    """Logs an application's answers and its users' feedback, from a background thread.

    No method but `flush` waits, and none raises: errors go to the logger "ragjury". While the
    database or the endpoint is down, up to 10,000 events wait in memory.

    Args:
        name: The stream, to write to the database directly. It is created if it is new.
        url: Instead, the address of `ragjury stream serve`. There the token names the stream.
        token: The stream's token, for `url`. The default is `RAGJURY_STREAM_TOKEN`.
        database: As in `evaluate`.

    Attributes:
        dropped: The number of events that were rejected, or found no room to wait.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        database: "Database" = None,
    ) -> None:
        self._connect: Callable[[], _Sender]
        if url:
            self._connect = partial(_http_sender, url, token or os.environ.get(TOKEN_VARIABLE, ""))
        else:
            self._connect = partial(_database_sender, name or "", database)
        self.dropped = 0
        self._dropped_at_last_flush = 0
        self._warned_at: dict[str, float] = {}
        self._reset_queue()
        atexit.register(self._flush_at_exit)
        # A forked process has no sending thread, and must not send its parent's events again.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset_queue)

    def _reset_queue(self) -> None:
        # Each event is its route and its JSON. It stays here until it is stored or dropped.
        self._waiting: deque[tuple[str, str]] = deque()
        self._changed = threading.Condition()
        self._has_thread = False

    def log(self, question: str | None = None, answer: str | None = None, **fields: Any) -> str:
        """Log one answer, and return its id.

        Args:
            question: What the user asked.
            answer: What the application answered.
            fields: Any field of a case, such as `contexts` and `latency_ms`; `id`, `user` and
                `time`; and tags.
        """
        record_id = secrets.token_hex(16) if fields.get("id") is None else fields["id"]
        record = {
            **fields,
            "question": question,
            "answer": answer,
            "id": record_id,
            "time": fields.get("time") or datetime.now(UTC),
        }
        self._enqueue("records", record)
        return str(record_id)

    def feedback(
        self,
        id: str,
        *,
        thumbs_up: bool | None = None,
        clicked: str | None = None,
        report: str | None = None,
    ) -> None:
        """Attach a thumb, a click on a source, or a problem report to the record of that id."""
        event = {
            "id": id,
            "thumbs_up": thumbs_up,
            "clicked": clicked,
            "report": report,
            # With an id of its own, the event is stored once however often it has to be sent.
            "event_id": secrets.token_hex(16),
            "time": datetime.now(UTC),
        }
        self._enqueue("feedback", event)

    def flush(self, timeout_s: float = 30) -> bool:
        """Wait until nothing is left to send.

        Returns:
            Whether everything that was logged since the last flush is stored.
        """
        with self._changed:
            is_sent = self._changed.wait_for(lambda: not self._waiting, timeout_s)
            has_dropped = self.dropped != self._dropped_at_last_flush
            self._dropped_at_last_flush = self.dropped
            return is_sent and not has_dropped

    def _enqueue(self, route: str, event: dict[str, Any]) -> None:
        try:
            # It is serialized at once, since the caller may go on to change what it handed over.
            text = json.dumps(event, default=_json_value)
            with self._changed:
                if len(self._waiting) >= _MAX_WAITING_EVENTS:
                    raise OverflowError(f"{_MAX_WAITING_EVENTS:,} events are waiting already.")
                if not self._has_thread:
                    threading.Thread(target=self._send_forever, daemon=True).start()
                    self._has_thread = True
                self._waiting.append((route, text))
                self._changed.notify_all()
        except Exception as error:
            self._drop([str(error)])

    def _send_forever(self) -> None:
        """Send batch after batch, with exponential backoff while the other side is down."""
        send: _Sender | None = None
        wait_s = _LINGER_S
        batch_size = 0
        unsent: dict[str, list[str]] = {}
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            time.sleep(wait_s)
            if not unsent:
                with self._changed:
                    batch_size, unsent = self._next_batch()
            try:
                send = send or self._connect()
                # A route that has arrived is not sent again. Otherwise, under a rate limit, the
                # other route would never get its turn.
                for route in list(unsent):
                    errors = send(route, f"[{','.join(unsent[route])}]")
                    self._drop(errors)
                    del unsent[route]
            except ServiceError as error:
                self._warn(f"RagJury cannot log just now, and keeps trying. {error}")
                wait_s = min(max(2 * wait_s, _MIN_RETRY_WAIT_S), _MAX_RETRY_WAIT_S)
                continue
            except Exception as error:
                self._drop([str(error) for events in unsent.values() for _ in events])
                unsent = {}
            with self._changed:
                for _ in range(batch_size):
                    self._waiting.popleft()
                wait_s = 0 if len(self._waiting) >= _MAX_BATCH_EVENTS else _LINGER_S
                self._changed.notify_all()

    def _next_batch(self) -> tuple[int, dict[str, list[str]]]:
        """Return how many of the oldest events fit one batch, and those events by route."""
        events_by_route: dict[str, list[str]] = {}
        size = 0
        length = 0
        for route, text in self._waiting:
            is_full = size == _MAX_BATCH_EVENTS or length + len(text) > _MAX_BATCH_BYTES
            # An event that is too long for any batch goes alone.
            if size and is_full:
                break
            events_by_route.setdefault(route, []).append(text)
            size += 1
            length += len(text)
        return size, events_by_route

    def _drop(self, errors: list[str]) -> None:
        """Count one lost event per error."""
        with self._changed:
            self.dropped += len(errors)
        for error in errors[:_MAX_WARNINGS_PER_BATCH]:
            self._warn(f"RagJury dropped an event. {error}")

    def _warn(self, message: str) -> None:
        now = time.monotonic()
        # The dict is replaced, never changed, since another thread may be reading it.
        recent = {
            earlier: warned_at
            for earlier, warned_at in self._warned_at.items()
            if now - warned_at < _WARNING_INTERVAL_S
        }
        if message not in recent and len(recent) < _MAX_WARNINGS_PER_INTERVAL:
            self._warned_at = recent | {message: now}
            _log.warning("%s", message)

    def _flush_at_exit(self) -> None:
        if not self.flush(_EXIT_TIMEOUT_S) and self._waiting:
            _log.warning("RagJury could not store %d events before the exit.", len(self._waiting))


def _json_value(value: Any) -> Any:
    """Convert a value that JSON has no type for."""
    if isinstance(value, datetime):
        # In Python a time without a zone is local, whereas the server would take it for UTC.
        return value.astimezone(UTC).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    # NumPy's arrays and numbers have this method.
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if is_message_object(value):
        return value.model_dump()
    # LangChain's documents have this attribute.
    return getattr(value, "page_content", None) or str(value)


def _database_sender(name: str, database: "Database") -> _Sender:
    from ragjury._api.project import workspace_for
    from ragjury._features.monitoring import add_feedback, add_records, open_stream

    workspace = workspace_for(database)

    def send(route: str, body: str) -> list[str]:
        with workspace.write() as tx:
            stream = open_stream(tx, name, workspace.actor.name)
        add = add_records if route == "records" else add_feedback
        receipt = add(workspace, stream, json.loads(body))
        # An application that logs straight to the database may be all of RagJury that ever runs.
        if stream.is_retention_due(datetime.now(UTC)):
            threading.Thread(target=_apply_retention, args=[workspace], daemon=True).start()
        return [rejection.error for rejection in receipt.rejected]

    return send


def _apply_retention(workspace: "Workspace") -> None:
    from ragjury._features.erasure import apply_retention

    try:
        apply_retention(workspace)
    except RagJuryError as error:
        _log.warning("RagJury could not apply a retention period, and tries again later. %s", error)


def _http_sender(url: str, token: str) -> _Sender:
    import httpx

    if not url.startswith(("http://", "https://")) or "@" in url:
        raise InputError("The url must look like http://HOST:PORT, with no password in it.")
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"Give the stream's token, or set {TOKEN_VARIABLE}.")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    client = httpx.Client(base_url=url, headers=headers, timeout=90)

    def send(route: str, body: str) -> list[str]:
        try:
            response = client.post(f"v1/{route}", content=body)
        except httpx.TransportError as error:
            raise ServiceError(f"{url} cannot be reached: {error}.") from None
        reply = {}
        # A proxy's error page is not JSON.
        with suppress(ValueError):
            reply = response.json()
        if "rejected" in reply:
            return [rejection["error"] for rejection in reply["rejected"]]
        status = response.status_code
        message = f"{url} answers {status}. {reply.get('error', '')}"
        if status in (408, 429) or status >= 500:
            raise ServiceError(message)
        raise InputError(message)

    return send
