"""Putting many questions to a system: several at once, each within a time limit."""

import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ragjury._targets.replies import Failed, Row, System

_TICK_S = 0.2


def ask_all(
    system: System, questions: Iterable[Mapping[str, Any]], concurrency: int, timeout_s: float
) -> Iterator[dict[str, Row | Failed]]:
    """Yields what has come in since the last time, by case id, and often nothing.

    No more is asked until the caller is back, so a crash loses at most `concurrency` answers.
    """
    waiting = deque(questions)
    deadlines: dict[str, float] = {}
    finished: queue.SimpleQueue[tuple[str, Row | Failed]] = queue.SimpleQueue()
    work: queue.SimpleQueue[Mapping[str, Any] | None] = queue.SimpleQueue()
    threads = 0

    def serve() -> None:
        while question := work.get():
            finished.put((question["id"], _ask(system, question, timeout_s)))

    def hire() -> None:
        nonlocal threads
        threads += 1
        # A daemon, since a function that hangs cannot be stopped, only left behind.
        threading.Thread(target=serve, daemon=True).start()

    try:
        for _ in range(min(concurrency, len(waiting))):
            hire()
        while waiting or deadlines:
            while waiting and len(deadlines) < concurrency:
                work.put(question := waiting.popleft())
                deadlines[question["id"]] = time.monotonic() + timeout_s
            now = time.monotonic()
            arrived: dict[str, Row | Failed] = {}
            with suppress(queue.Empty):
                wait_s = max(0, min(_TICK_S, min(deadlines.values()) - now))
                arrived.update([finished.get(timeout=wait_s)])
                while True:
                    arrived.update([finished.get_nowait()])
            for case_id, deadline in deadlines.items():
                if deadline <= now and case_id not in arrived:
                    arrived[case_id] = _late(timeout_s)
                    hire()
            yield {key: value for key, value in arrived.items() if deadlines.pop(key, None)}
    finally:
        for _ in range(threads):
            work.put(None)


def _late(timeout_s: float) -> Row:
    # It took at least this long. Leaving the time out would flatter the latency.
    return {"error": f"No answer within {timeout_s:g} s.", "latency_ms": timeout_s * 1000}


def _ask(system: System, question: Mapping[str, Any], timeout_s: float) -> Row | Failed:
    began = time.perf_counter()
    try:
        row: Row | Failed = system.ask(question)
    except Failed as failure:
        row = failure
    except BaseException as error:
        row = Failed(f"{type(error).__name__}: {error}")
    if (seconds := time.perf_counter() - began) > timeout_s:
        return _late(timeout_s)
    return row if isinstance(row, Failed) else row | {"latency_ms": seconds * 1000}
