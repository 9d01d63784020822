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
    lock: threading.Lock = field(default_factory=threading.Lock)


# One attempt at a time for each, however many people have the page open.
_servers: dict[frozenset[tuple[str, str]], _Server] = {}


def _server(address: Address) -> _Server:
    return _servers.setdefault(frozenset(address.parameters.items()), _Server())


def server_version(address: Address) -> str:
    """Connect, and return a version such as "17.2". A failure is remembered for `probe`."""
    server = _server(address)
    try:
        with Session(address) as session:
            version = session.ping()
    except ServiceError as error:
        server.error = str(error)
        raise
    server.error = None
    return version


def probe(address: Address) -> Answer:
    """Try the server in the background, and wait a moment for its answer."""
    server = _server(address)

    def attempt() -> None:
        with suppress(ServiceError):
            server_version(address)

    with server.lock:
        if not (server.attempt and server.attempt.is_alive()):
            patience = _SHORT_PATIENCE_S if server.error else _PATIENCE_S
            server.deadline = time.monotonic() + patience
            server.attempt = threading.Thread(target=attempt, daemon=True)
            server.attempt.start()
    server.attempt.join(max(server.deadline - time.monotonic(), 0))
    return last_answer(address)


def last_answer(address: Address) -> Answer:
    """What `probe` has found so far. This starts no attempt."""
    server = _server(address)
    is_pending = bool(server.attempt and server.attempt.is_alive())
    return Answer(server.error, is_pending)
