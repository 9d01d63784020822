"""The judge's cache in the database, used from an event loop without holding it up."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from ragjury._core.workspace import Workspace
from ragjury._judge.requests import Request, Response
from ragjury._judge.usage_tracker import UsageTracker
from ragjury._store import jobs, judge_cache

Item = TypeVar("Item")
Result = TypeVar("Result")

# A transaction costs as much as a call does, so it pays to wait for company.
_LINGER_S = 0.015


class _Batches(Generic[Item, Result]):
    """Whatever arrives while one transaction runs shares the next."""

    def __init__(self, work: Callable[[list[Item]], Result]) -> None:
        self._work = work
        self._items: list[Item] = []
        self._next: asyncio.Task[Result] | None = None
        self._turn = asyncio.Lock()

    async def add(self, item: Item) -> Result:
        self._items.append(item)
        self._next = self._next or asyncio.create_task(self._run())
        return await asyncio.shield(self._next)

    async def _run(self) -> Result:
        await asyncio.sleep(_LINGER_S)
        async with self._turn:
            items, self._items, self._next = self._items, [], None
            return await asyncio.to_thread(self._work, items)


class JudgeCache:
    """The job's usage is stored with each batch of replies, so that a crash cannot hide it."""

    def __init__(self, workspace: Workspace, meter: UsageTracker, job_id: int | None) -> None:
        self._workspace, self._meter, self._job_id = workspace, meter, job_id
        self._finding = _Batches(self._find)
        self._keeping = _Batches(self._keep)

    async def find(self, key: str) -> Response | None:
        found = (await self._finding.add(key)).get(key)
        return Response(*found) if found else None

    async def keep(self, request: Request, response: Response) -> None:
        row = {"key": request.key, "model": request.endpoint.model, **vars(response)}
        await self._keeping.add(row)

    def _find(self, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
        with self._workspace.read() as tx:
            return judge_cache.find(tx, keys)

    def _keep(self, rows: Sequence[dict[str, Any]]) -> None:
        with self._workspace.write() as tx:
            judge_cache.keep(tx, rows)
            if self._job_id is not None:
                jobs.add_usage(tx, self._job_id, self._meter.take_unsaved())
