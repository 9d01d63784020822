"""Counting the work that a call does, which unlike its time is the same on any machine."""

import sys
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import event
from sqlalchemy.engine import Engine

# SQLite reports once for this many instructions.
_INSTRUCTIONS_PER_REPORT = 100


@dataclass
class Work:
    """The lines of Python that ran, the statements of SQL, and the instructions of SQLite."""

    lines: int = 0
    statements: int = 0
    instructions: int = 0


@contextmanager
def counted():
    """Count the work that this thread does inside the block."""
    work = Work()
    connections = set()

    def count_line(*_):
        work.lines += 1
        return count_line

    def count_instructions():
        work.instructions += _INSTRUCTIONS_PER_REPORT

    def count_statement(_connection, cursor, *_):
        work.statements += 1
        if hasattr(cursor.connection, "set_progress_handler"):
            cursor.connection.set_progress_handler(count_instructions, _INSTRUCTIONS_PER_REPORT)
            connections.add(cursor.connection)

    def trace(frame, *_):
        module = frame.f_globals.get("__name__", "")
        return count_line if "ragjury" in module or "evaluators" in module else None

    earlier_trace = sys.gettrace()
    event.listen(Engine, "before_cursor_execute", count_statement)
    sys.settrace(trace)
    try:
        yield work
    finally:
        sys.settrace(earlier_trace)
        event.remove(Engine, "before_cursor_execute", count_statement)
        for connection in connections:
            connection.set_progress_handler(None, 0)


def assert_linear(prepare, size, factor=4):
    """Check that `factor` times the size takes little more than `factor` times the work.

    `prepare(size)` makes the input, and returns the call to count.
    """
    counts = []
    for call in (prepare(size), prepare(size * factor)):
        with counted() as work:
            call()
        counts.append(work)
    small, large = counts
    assert small.lines
    for kind, count in vars(large).items():
        assert count <= 1.25 * factor * getattr(small, kind), (kind, small, large)
