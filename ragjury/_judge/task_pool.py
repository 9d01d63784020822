"""Working on many items at once, with results that are saved in the order of the items."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from typing import Any, Generic, TypeVar

from ragjury._judge.usage_tracker import Stopped

Item = TypeVar("Item")
Result = TypeVar("Result")

# How often results are saved, and progress is reported.
TICK_S = 0.2
# How long work that is stopping waits for the calls in flight, which are paid for anyway.
GRACE_PERIOD_S = 10


class OrderedTaskPool(Generic[Item, Result]):
    """Runs a coroutine for each item, a limited number at a time. A pool is used once.

    Results are saved in the order in which the items were begun, and none past a gap. Otherwise
    work that stops early would report only on the items that need few calls.

    Args:
        work: Computes one item's result. If it raises, no more items are begun.
        save: Stores the next results. It is called in another thread.
        max_at_once: The maximum number of items under way.
        can_afford: Whether the budget allows this many items under way. One is always allowed.
        stop: Is set on a failure, and may be set from outside. The items under way then have
            `GRACE_PERIOD_S` to finish.
    """

    def __init__(
        self,
        work: Callable[[Item], Awaitable[Result]],
        save: Callable[[list[Result]], None],
        *,
        max_at_once: int,
        can_afford: Callable[[int], bool],
        stop: threading.Event,
    ) -> None:
        self._work = work
        self._save = save
        self._can_afford = can_afford
        self._stop = stop
        self._free_places = asyncio.Semaphore(max_at_once)
        # A task for each item under way, and one that begins the items.
        self._tasks: set[asyncio.Task[None]] = set()
        # The results that are not saved yet, by the positions of their items.
        self._unsaved: dict[int, Result] = {}
        self._next_to_save = 0
        self._failures: list[BaseException] = []

    async def run(self, batches: Iterator[Sequence[Item]]) -> None:
        """Work through the items. After a failure, save what can be saved, and then raise it.

        `batches` is advanced in another thread, so it may read the database.
        """
        self._start(self._begin_items(batches))
        stopping_for_s = 0.0
        while self._tasks and stopping_for_s < GRACE_PERIOD_S:
            await asyncio.wait(self._tasks, timeout=TICK_S)
            await self._stop_on_failure(self._save_finished())
            if self._stop.is_set():
                stopping_for_s += TICK_S
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._stop_on_failure(self._save_finished())
        if self._failures:
            raise self._failures[0]

    async def _begin_items(self, batches: Iterator[Sequence[Item]]) -> None:
        position = 0
        while (batch := await asyncio.to_thread(next, batches, None)) is not None:
            for item in batch:
                await self._free_places.acquire()
                # The last of a budget goes to finishing items, rather than to beginning more.
                # This task is among those counted, and stands for the item that is to begin.
                while len(self._tasks) > 1 and not self._can_afford(len(self._tasks)):
                    await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
                if self._stop.is_set():
                    return
                self._start(self._work_on(item, position))
                position += 1

    async def _work_on(self, item: Item, position: int) -> None:
        try:
            self._unsaved[position] = await self._work(item)
        finally:
            self._free_places.release()

    async def _save_finished(self) -> None:
        # Results can wait for the next tick: after a crash, the cached replies give them again.
        results: list[Result] = []
        while self._next_to_save in self._unsaved:
            results.append(self._unsaved.pop(self._next_to_save))
            self._next_to_save += 1
        if results:
            await asyncio.to_thread(self._save, results)

    def _start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(self._stop_on_failure(coroutine))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _stop_on_failure(self, coroutine: Coroutine[Any, Any, None]) -> None:
        try:
            await coroutine
        except (Exception, Stopped) as error:
            # A plain `Stopped` only follows from another failure, which is the one to report.
            if type(error) is not Stopped:
                self._failures.append(error)
            self._stop.set()
