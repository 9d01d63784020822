"""Asking whether a server answers, without making a page wait for one that does not."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.session import Session
from ragjury._errors import ServiceError

_PATIENCE_S = 2
# For a server that failed last time. A refusal, or a server that is back, needs no longer.
_SHORT_PATIENCE_S = 0.3
# An answer that came too late for whoever asked is kept, or they would never get to see one.
_LATE_ANSWER_KEPT_S = 15


@dataclass(frozen=True)
class Answer:
    """What is known of a server.

    Attributes:
        error: Why the latest attempt that has ended failed, if it did.
        is_pending: Whether an attempt is still waiting for the server.
    """

    error: str | None
    is_pending: bool


@dataclass
class _Server:
    error: str | None = None
    attempt: threading.Thread | None = None
    deadline: float = 0
    kept_until: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def patience_s(self) -> float:
        return _SHORT_PATIENCE_S if self.error else _PATIENCE_S

    @property
    def is_pending(self) -> bool:
        return self.attempt is not None and self.attempt.is_alive()


# One attempt at a time for each, however many people have the page open.
_servers: dict[frozenset[tuple[str, str]], _Server] = {}


def _server(address: Address) -> _Server:
    return _servers.setdefault(frozenset(address.parameters.items()), _Server())


def server_version(address: Address) -> str:
    """Connect, and return a version such as "17.2". A failure is remembered for `probe`."""
    server = _server(address)
    began = time.monotonic()
    patience = server.patience_s
    try:
        with Session(address) as session:
            version = session.ping()
    except ServiceError as error:
        server.error = str(error)
        raise
    finally:
        if time.monotonic() - began > patience:
            server.kept_until = time.monotonic() + _LATE_ANSWER_KEPT_S
    server.error = None
    return version


def probe(address: Address) -> Answer:
    """Try the server in the background, and wait a moment for its answer."""
    server = _server(address)

    def attempt() -> None:
        with suppress(ServiceError):
            server_version(address)

    with server.lock:
        if not server.is_pending and time.monotonic() > server.kept_until:
            server.deadline = time.monotonic() + server.patience_s
            server.attempt = threading.Thread(target=attempt, daemon=True)
            server.attempt.start()
    if server.attempt:
        server.attempt.join(max(server.deadline - time.monotonic(), 0))
    return last_answer(address)


def last_answer(address: Address) -> Answer:
    """What `probe` has found so far. This starts no attempt."""
    server = _server(address)
    # In this order, so that an attempt which ends meanwhile is not taken for a success.
    is_pending = server.is_pending
    return Answer(server.error, is_pending)
