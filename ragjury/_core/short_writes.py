"""One long import as a series of short transactions, so that others can write meanwhile."""

import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, Self, TypeVar

from ragjury._core.workspace import Workspace
from ragjury._store.database import LockName, Transaction, advisory_lock

T = TypeVar("T")

_FIRST_BATCH_SIZE = 500
_MIN_BATCH_SIZE = 20
# How long the work on a batch should take. On PostgreSQL, only other imports wait for it.
_SQLITE_SECONDS = 0.1
_POSTGRES_SECONDS = 0.4
# On an overloaded machine, batches would shrink until their fixed cost was all that they did. So a
# batch counts as having taken at most this many times its CPU time.
_MAX_SLOWDOWN = 3


class ShortWrites:
    """Transactions that hold the lock `IMPORTS`, one after another. Use it in a `with` block.

    The last one ends with the block. What needs no second batch is thus written all at once.

    Attributes:
        has_committed: Whether anything stays stored if the block fails.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.has_committed = False
        self._workspace = workspace
        self._has_split = False
        self._open = ExitStack()
        self._tx: Transaction | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._open.__exit__(*failure)

    @property
    def tx(self) -> Transaction:
        """The open transaction, or else a new one."""
        if self._tx is None:
            self._tx = self._open.enter_context(self._workspace.write())
            advisory_lock(self._tx, LockName.IMPORTS)
        return self._tx

    def commit(self) -> None:
        """End the open transaction, if there is one."""
        if self._tx is not None:
            self._tx = None
            self._open.close()
            self.has_committed = True

    def batches(self, items: Iterable[T], max_size: int) -> Iterator[tuple[Transaction, list[T]]]:
        """Split items into batches that are each stored quickly, and give each its transaction.

        The first items that are split are the bulk of an import, so its progress goes by them.
        """
        total = len(items) if isinstance(items, Sized) and not self._has_split else 0
        self._has_split = True
        done = 0
        goal = _SQLITE_SECONDS if self._workspace.db.is_sqlite else _POSTGRES_SECONDS
        remaining = iter(items)
        size = min(_FIRST_BATCH_SIZE, max_size)
        following = list(islice(remaining, 1))
        while following:
            batch = list(chain(following, islice(remaining, size - 1)))
            tx = self.tx
            began, began_cpu = time.perf_counter(), time.thread_time()
            yield tx, batch
            cpu_seconds = time.thread_time() - began_cpu
            seconds = min(time.perf_counter() - began, _MAX_SLOWDOWN * cpu_seconds)
            fitting_size = int(size * goal / max(seconds, 1e-6))
            size = min(max(fitting_size, _MIN_BATCH_SIZE), 2 * size, max_size)
            following = list(islice(remaining, 1))
            if following or self.has_committed:
                self.commit()
                if total:
                    self._workspace.progress(done := done + len(batch), total)
