"""Logging from inside an application. Importing this loads neither the store nor a client."""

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
from typing import Any

from ragjury._errors import InputError, ServiceError

TOKEN_VARIABLE = "RAGJURY_STREAM_TOKEN"
_MOST_WAITING = 10_000
_BATCH, _BATCH_BYTES = 200, 1_000_000
_LINGER_S, _LONGEST_WAIT_S, _EXIT_S = 0.05, 10, 5
_WARN_EVERY_S = 60

# Given "records" or "feedback" and a JSON list. Returns the causes of those that were rejected.
Send = Callable[[str, str], list[str]]

_log = logging.getLogger("ragjury")


class Stream:
    """Logs an application's answers and its users' feedback, from a thread of its own.

    No method but `flush` waits, and none raises: trouble goes to the logger "ragjury". While the
    database or the endpoint is down, 10,000 events wait in memory.

    Args:
        name: The stream, to write to the database directly. It is made if it is new.
        url: Instead, the address of `ragjury stream serve`. There the token names the stream.
        token: The default is `RAGJURY_STREAM_TOKEN`.
        database: As in `evaluate`.

    Attributes:
        dropped: How many events were rejected, or found no room to wait.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        database: str | os.PathLike[str] | None = None,
    ) -> None:
        token = token or os.environ.get(TOKEN_VARIABLE, "")
        self._connect: Callable[[], Send] = (
            partial(_over_http, url, token) if url else partial(_direct, name or "", database)
        )
        self.dropped = self._told = 0
        self._warned: dict[str, float] = {}
        self._start_afresh()
        atexit.register(self._at_exit)
        if hasattr(os, "register_at_fork"):  # a forked process has no thread, and owes nothing
            os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._waiting: deque[tuple[str, str]] = deque()
        self._changed = threading.Condition()
        self._is_sending = False

    def log(self, question: str | None = None, answer: str | None = None, **fields: Any) -> str:
        """Log one answer, and return its id.

        Args:
            fields: Any of a case's, such as `contexts` and `latency_ms`; `id`, `user` and `time`;
                and tags.
        """
        key = secrets.token_hex(16) if fields.get("id") is None else fields["id"]
        said = {"question": question, "answer": answer, "id": key}
        self._put("records", {**fields, **said, "time": fields.get("time") or datetime.now(UTC)})
        return str(key)

    def feedback(
        self,
        id: str,
        *,
        thumbs_up: bool | None = None,
        clicked: str | None = None,
        report: str | None = None,
    ) -> None:
        """Attach a thumb, a click on a source, or a problem report to the record of that id."""
        said = {"thumbs_up": thumbs_up, "clicked": clicked, "report": report}
        # With an id of its own, it is stored once however often it has to be sent.
        own = {"event_id": secrets.token_hex(16), "time": datetime.now(UTC)}
        self._put("feedback", {"id": id, **said, **own})

    def flush(self, timeout_s: float = 30) -> bool:
        """Wait for what was logged. Returns whether all since the last flush is stored."""
        with self._changed:
            is_sent = self._changed.wait_for(lambda: not self._waiting, timeout_s)
            before, self._told = self._told, self.dropped
            return is_sent and self.dropped == before

    def _put(self, route: str, event: dict[str, Any]) -> None:
        try:
            # Now, since the caller may go on to change what it handed over.
            text = json.dumps(event, default=_plain)
            with self._changed:
                if len(self._waiting) >= _MOST_WAITING:
                    raise OverflowError(f"{_MOST_WAITING:,} are waiting already.")
                if not self._is_sending:
                    threading.Thread(target=self._keep_sending, daemon=True).start()
                    self._is_sending = True
                self._waiting.append((route, text))
                self._changed.notify_all()
        except Exception as error:
            self._drop([str(error)])

    def _keep_sending(self) -> None:
        send: Send | None = None
        wait_s, size = _LINGER_S, 0
        unsent: dict[str, list[str]] = {}
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            time.sleep(wait_s)
            if not unsent:
                with self._changed:
                    size, unsent = self._next_batch()
            try:
                send = send or self._connect()
                # What has arrived is not sent again, or under a rate limit the rest never would.
                for route in list(unsent):
                    self._drop(send(route, f"[{','.join(unsent[route])}]"))
                    del unsent[route]
            except ServiceError as error:
                self._warn(f"RagJury cannot log just now, and keeps trying. {error}")
                wait_s = min(max(2 * wait_s, 0.5), _LONGEST_WAIT_S)
                continue
            except Exception as error:
                self._drop([str(error) for texts in unsent.values() for _ in texts])
                unsent = {}
            with self._changed:
                for _ in range(size):
                    self._waiting.popleft()
                wait_s = 0 if len(self._waiting) >= _BATCH else _LINGER_S
                self._changed.notify_all()

    def _next_batch(self) -> tuple[int, dict[str, list[str]]]:
        by_route: dict[str, list[str]] = {}
        size = length = 0
        for route, text in self._waiting:
            if size and (size == _BATCH or length + len(text) > _BATCH_BYTES):
                break
            by_route.setdefault(route, []).append(text)
            size, length = size + 1, length + len(text)
        return size, by_route

    def _drop(self, causes: list[str]) -> None:
        with self._changed:
            self.dropped += len(causes)
        for cause in causes[:3]:
            self._warn(f"RagJury dropped an event. {cause}")

    def _warn(self, text: str) -> None:
        now = time.monotonic()
        self._warned = {old: at for old, at in self._warned.items() if now - at < _WARN_EVERY_S}
        if text not in self._warned and len(self._warned) < 10:
            self._warned = self._warned | {text: now}
            _log.warning("%s", text)

    def _at_exit(self) -> None:
        if not self.flush(_EXIT_S) and self._waiting:
            _log.warning("RagJury could not store %d events before the exit.", len(self._waiting))


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()  # in Python, one without a zone is local
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):  # NumPy's
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    return getattr(value, "page_content", None) or str(value)  # LangChain's documents have one


def _direct(name: str, database: str | os.PathLike[str] | None) -> Send:
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import add_feedback, add_records, open_stream

    workspace = open_workspace(database)

    def send(route: str, body: str) -> list[str]:
        with workspace.write() as tx:
            stream = open_stream(tx, name, workspace.actor.name)
        add = add_records if route == "records" else add_feedback
        return [one["error"] for one in add(workspace, stream, json.loads(body)).rejected]

    return send


def _over_http(url: str, token: str) -> Send:
    import httpx

    if not (url.startswith(("http://", "https://")) and "@" not in url):
        raise InputError("The url must look like http://HOST:PORT, with no password in it.")
    if not ((token := token.strip()) and token.isascii() and token.isprintable()):
        raise InputError(f"Give the stream's token, or set {TOKEN_VARIABLE}.")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    client = httpx.Client(base_url=url, headers=headers, timeout=90)

    def send(route: str, body: str) -> list[str]:
        try:
            response = client.post(f"v1/{route}", content=body)
        except httpx.TransportError as error:
            raise ServiceError(f"{url} cannot be reached: {error}.") from None
        status, said = response.status_code, {}
        with suppress(ValueError):
            said = response.json()
        if "rejected" in said:
            return [one["error"] for one in said["rejected"]]
        kind = ServiceError if status in (408, 429) or status >= 500 else InputError
        raise kind(f"{url} answers {status}. {said.get('error', '')}")

    return send
