"""Putting many questions to a system: several at once, each within a time limit."""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from ragjury._errors import describe_error
from ragjury._targets.chat import TOKEN_FIELDS
from ragjury._targets.step_log import RECORDED_STEPS
from ragjury._targets.system import Call, Failed, Question, Row, System, Unreachable

# The key in a reply that marks a failure that may mean that the system is not there.
UNREACHABLE = "unreachable"
_POLL_INTERVAL_S = 0.2
# How long the questions that are under way may still take after Ctrl+C.
_INTERRUPT_GRACE_S = 10


def ask_all(
    system: System, waiting: deque[Question], concurrency: int, timeout_s: float
) -> Iterator[dict[Call, Row]]:
    """Ask every question, and yield the replies since the last yield. Often there are none.

    No more is asked until the caller is back, so a crash loses at most `concurrency` answers.
    For each reply, the caller may add the next turn of its conversation to `waiting`.
    """
    # The questions that are under way.
    deadlines: dict[Call, float] = {}
    give_up_at = math.inf
    pool = _ThreadPool(system, timeout_s)
    try:
        for _ in range(min(concurrency, len(waiting))):
            pool.add_thread()
        while waiting or deadlines:
            while waiting and len(deadlines) < concurrency:
                question = waiting.popleft()
                pool.submit(question)
                deadlines[question.call] = time.monotonic() + timeout_s
            now = time.monotonic()
            if now > give_up_at:
                break
            replies: dict[Call, Row] = {}
            try:
                wait_s = max(0, min(_POLL_INTERVAL_S, min(deadlines.values()) - now))
                pool.collect(replies, wait_s)
            except KeyboardInterrupt:
                # What has been asked gets a moment to come in, unless Ctrl+C is pressed again.
                give_up_at = now + _INTERRUPT_GRACE_S if give_up_at == math.inf else now
            for call, deadline in deadlines.items():
                if deadline <= now and call not in replies:
                    replies[call] = _timed_out(timeout_s, system.recorded_so_far(call))
                    # The thread that has this question is stuck, so another takes its place.
                    pool.add_thread()
            # A reply that comes after its question has timed out is dropped.
            in_time = {call: row for call, row in replies.items() if call in deadlines}
            for call in in_time:
                del deadlines[call]
            yield in_time
            if give_up_at < math.inf:
                waiting.clear()
        if give_up_at < math.inf:
            raise KeyboardInterrupt
    finally:
        pool.stop()


class _ThreadPool:
    """Threads that ask a system. Unlike the standard pool, it never waits for one that hangs."""

    def __init__(self, system: System, timeout_s: float) -> None:
        self._system = system
        self._timeout_s = timeout_s
        self._thread_count = 0
        # None tells a thread to end.
        self._questions: queue.SimpleQueue[Question | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[tuple[Call, Row]] = queue.SimpleQueue()

    def add_thread(self) -> None:
        self._thread_count += 1
        # It is a daemon, since a function that hangs cannot be stopped, only left behind.
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, question: Question) -> None:
        self._questions.put(question)

    def collect(self, replies: dict[Call, Row], wait_s: float) -> None:
        """Wait for a reply, and add all that have come to `replies`, which survives Ctrl+C."""
        with suppress(queue.Empty):
            call, row = self._replies.get(timeout=wait_s)
            while True:
                replies[call] = row
                call, row = self._replies.get_nowait()

    def stop(self) -> None:
        for _ in range(self._thread_count):
            self._questions.put(None)

    def _serve(self) -> None:
        while question := self._questions.get():
            self._replies.put((question.call, _ask(self._system, question, self._timeout_s)))


def _ask(system: System, question: Question, timeout_s: float) -> Row:
    """Ask one question and time it. Any failure becomes the reply's error."""
    started_at = time.perf_counter()
    try:
        row = system.ask(question)
    except Failed as failure:
        row = {"error": str(failure), UNREACHABLE: isinstance(failure, Unreachable)}
    except BaseException as error:
        row = {"error": describe_error(error)}
    seconds = time.perf_counter() - started_at
    if seconds > timeout_s:
        return _timed_out(timeout_s, row)
    return row | {"latency_ms": seconds * 1000}


def _timed_out(timeout_s: float, so_far: Row) -> Row:
    """A time-out, with the steps that took so long and what they cost."""
    kept = {name: so_far[name] for name in (RECORDED_STEPS, *TOKEN_FIELDS) if name in so_far}
    # It took at least this long. Leaving the time out would flatter the latency.
    return kept | {"error": f"No answer within {timeout_s:g} s.", "latency_ms": timeout_s * 1000}
