"""Putting many questions to a system: several at once, each within a time limit."""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ragjury._targets.outputs import Failed, Row, System, Unreachable

# Marks a failure that may mean that the system is not there.
UNREACHABLE = "unreachable"
_TICK_S = 0.2
_GRACE_S = 10


def ask_all(
    system: System, questions: Iterable[Mapping[str, Any]], concurrency: int, timeout_s: float
) -> Iterator[dict[str, Row]]:
    """Yields what has come in since the last time, by case id, and often nothing.

    No more is asked until the caller is back, so a crash loses at most `concurrency` answers.
    """
    waiting = deque(questions)
    deadlines: dict[str, float] = {}
    finished: queue.SimpleQueue[tuple[str, Row]] = queue.SimpleQueue()
    work: queue.SimpleQueue[Mapping[str, Any] | None] = queue.SimpleQueue()
    threads, give_up_at = 0, math.inf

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
            if now > give_up_at:
                break
            arrived: dict[str, Row] = {}
            try:
                with suppress(queue.Empty):
                    wait_s = max(0, min(_TICK_S, min(deadlines.values()) - now))
                    arrived.update([finished.get(timeout=wait_s)])
                    while True:
                        arrived.update([finished.get_nowait()])
            except KeyboardInterrupt:
                # What has been asked gets a moment to come in, unless Ctrl+C is pressed again.
                give_up_at = now + _GRACE_S if give_up_at == math.inf else now
                waiting.clear()
            for case_id, deadline in deadlines.items():
                if deadline <= now and case_id not in arrived:
                    arrived[case_id] = _late(timeout_s)
                    hire()
            yield {key: value for key, value in arrived.items() if deadlines.pop(key, None)}
        if give_up_at < math.inf:
            raise KeyboardInterrupt
    finally:
        for _ in range(threads):
            work.put(None)


def _late(timeout_s: float) -> Row:
    # It took at least this long. Leaving the time out would flatter the latency.
    return {"error": f"No answer within {timeout_s:g} s.", "latency_ms": timeout_s * 1000}


def _ask(system: System, question: Mapping[str, Any], timeout_s: float) -> Row:
    began = time.perf_counter()
    try:
        row = system.ask(question)
    except Failed as failure:
        row = {"error": str(failure), UNREACHABLE: isinstance(failure, Unreachable)}
    except BaseException as error:
        row = {"error": f"{type(error).__name__}: {error}"}
    seconds = time.perf_counter() - began
    return _late(timeout_s) if seconds > timeout_s else row | {"latency_ms": seconds * 1000}
