"""The cache of the judge's replies, used from an event loop without blocking it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from ragjury._core.workspace import Workspace
from ragjury._judge.requests import Request, Response
from ragjury._judge.usage_tracker import UsageTracker
from ragjury._records.llm import Subject
from ragjury._store import jobs, judge_cache
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import marks

Item = TypeVar("Item")
Result = TypeVar("Result")
# A row of `replies`, and what it is about if that is known.
_Reply = tuple[dict[str, Any], Subject | None]

# A transaction takes as much CPU time as a call, so it pays to wait for more items to share it.
_BATCH_DELAY_S = 0.015


class _Batcher(Generic[Item, Result]):
    """Collects items for a blocking function. All that arrive during one call share the next."""

    def __init__(self, process: Callable[[list[Item]], Result]) -> None:
        self._process = process
        self._items: list[Item] = []
        self._next_batch: asyncio.Task[Result] | None = None
        self._one_at_a_time = asyncio.Lock()

    async def add(self, item: Item) -> Result:
        """Add an item to the next batch, and return the result of that whole batch."""
        self._items.append(item)
        if self._next_batch is None:
            self._next_batch = asyncio.create_task(self._process_batch())
        return await asyncio.shield(self._next_batch)

    async def _process_batch(self) -> Result:
        await asyncio.sleep(_BATCH_DELAY_S)
        async with self._one_at_a_time:
            items = self._items
            self._items = []
            self._next_batch = None
            return await asyncio.to_thread(self._process, items)


class JudgeCache:
    """The judge's replies in the database, read and written in batches.

    The job's usage is stored with each batch of replies, so that a crash cannot hide the cost.

    Args:
        erasures: The revision of erasures from before the work loaded its texts.
    """

    def __init__(
        self, workspace: Workspace, usage_tracker: UsageTracker, job_id: int | None, erasures: int
    ) -> None:
        self._erasures = erasures
        self._workspace = workspace
        self._usage_tracker = usage_tracker
        self._job_id = job_id
        self._reads = _Batcher(self._read)
        self._writes = _Batcher(self._write)

    async def find(self, key: str) -> Response | None:
        """Return the stored response to the request with this key."""
        cached = await self._reads.add(key)
        return Response(*cached[key]) if key in cached else None

    async def keep(self, request: Request, response: Response, subject: Subject | None) -> None:
        """Store a response, and return once it is committed."""
        row = {"key": request.key, "model": request.endpoint.model, **vars(response)}
        await self._writes.add((row, subject))

    def _read(self, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
        with self._workspace.read() as tx:
            return judge_cache.find(tx, keys)

    def _write(self, replies: Sequence[_Reply]) -> None:
        with self._workspace.write() as tx:
            advisory_lock(tx, LockName.REPLIES)
            if marks.revision(tx) != self._erasures:
                replies = _surely_not_erased(tx, replies)
            judge_cache.keep(tx, [row for row, _ in replies])
            judge_cache.add_subjects(tx, ((row["key"], about) for row, about in replies if about))
            if self._job_id is not None:
                jobs.add_usage(tx, self._job_id, self._usage_tracker.take_unsaved())


def _surely_not_erased(tx: Transaction, replies: Sequence[_Reply]) -> list[_Reply]:
    """The replies that cannot be about a record which was erased while the judge worked."""
    erased = marks.erased_cases(
        tx, {about.case_id for _, about in replies if about and about.case_id}
    )
    return [
        (row, about)
        for row, about in replies
        if about == Subject() or (about and about.case_id and about.case_id not in erased)
    ]
