"""One spell of work with the judge: its event loop, its client, its cache and its budget."""

import asyncio
import gc
import math
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, wait
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from ragjury._core.judge_cache import JudgeCache
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._judge.capabilities import Capabilities
from ragjury._judge.client import CaseJudge, Client
from ragjury._judge.dry_run import DryRun, DryRunJudge
from ragjury._judge.endpoints import embedding_endpoint, judge_endpoint
from ragjury._judge.options import price_of
from ragjury._judge.requests import CaseError, Request, Response
from ragjury._judge.usage_tracker import OverBudget, Stopped, UsageTracker
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Judge, Usage
from ragjury._store import judge_cache

T = TypeVar("T")
Item = TypeVar("Item")

_REHEARSED = 200
TICK_S = 0.2
# How long a job that is stopping waits for the calls in flight, which are paid for anyway.
GRACE_S = 10


class JudgeSession:
    def __init__(
        self,
        workspace: Workspace,
        budget: float | None = None,
        spent: Usage | None = None,
        *,
        asks: bool = True,
        embeds: bool = False,
    ) -> None:
        self._workspace, self._options = workspace, workspace.settings.judge
        self._endpoint = judge_endpoint() if asks else embedding_endpoint()
        self._dialect = Capabilities()
        self._stop = threading.Event()
        endpoints = [self._endpoint]
        if embeds:
            endpoints.append(embedding_endpoint())
        prices = {e: price_of(e.model, workspace.settings.prices) for e in endpoints}
        budget = self._options.budget if budget is None else budget
        if budget is not None:
            if not (isinstance(budget, int | float) and 0 <= budget < math.inf):
                raise InputError(f"A budget is 0 or more US dollars, not {short_repr(budget)}.")
            for endpoint in (endpoint for endpoint, price in prices.items() if price is None):
                raise InputError(
                    f"A budget needs the price of {short_repr(endpoint.model)}. "
                    "Give it in dollars a "
                    f'million tokens, under [prices] in ragjury.toml: "{endpoint.model}" = '
                    "{ input = 0.5, output = 2 }"
                )
        self.usage_tracker = UsageTracker(prices, budget, spent or Usage())

    def each(
        self,
        items: Sequence[Item],
        work: Callable[[Item, Judge], Awaitable[T]],
        progress: ProgressCallback | None = None,
        job_id: int | None = None,
    ) -> list[T | CaseError | OverBudget]:
        """Do the work on many items at once. One that fails or finds no budget gives its cause."""
        found: dict[int, T | CaseError | OverBudget] = {}
        waiting = iter(enumerate(items))
        spoiled: list[str] = []

        async def serve(client: Client) -> None:
            for place, item in waiting:
                judge = CaseJudge(client.fetch, self._endpoint, self._options)
                try:
                    found[place] = await work(item, judge)
                except (CaseError, OverBudget) as cause:
                    found[place] = cause
                    spoiled.extend(judge.spoiled)
                except BaseException:
                    self._stop.set()
                    raise

        async def serve_all() -> None:
            async with self._client(job_id) as client:
                servers = (serve(client) for _ in range(self._options.concurrency))
                failures = filter(None, await asyncio.gather(*servers, return_exceptions=True))
            # Stopped only follows from another failure.
            for failure in sorted(failures, key=lambda failure: type(failure) is Stopped):
                raise failure

        self._in_loop(serve_all(), lambda: progress and progress(len(found), len(items)))
        with self._workspace.write() as tx:
            judge_cache.forget(tx, spoiled)  # or another try would only find the same replies
        return [found[place] for place in range(len(items))]

    def rehearse(self, items: Sequence[Item], work: Callable[[Item, Judge], Awaitable[T]]) -> Usage:
        """What `each` would take, going by made-up replies to some of the items."""
        rehearsal, tried = DryRun(self._cached), items[:: len(items) // _REHEARSED + 1]

        async def fetch(request: Request) -> Response:
            return rehearsal.respond(request, 1)

        async def go_through() -> None:
            for item in tried:
                with suppress(CaseError):
                    await work(item, DryRunJudge(fetch, self._endpoint, self._options))

        self._in_loop(go_through(), lambda: None)
        return rehearsal.usage(self.usage_tracker, len(items) / len(tried))

    def _cached(self, key: str) -> Response | None:
        with self._workspace.read() as tx:
            found = judge_cache.find(tx, [key])
        return Response(*found[key]) if found else None

    def _in_loop(self, work: Coroutine[Any, Any, T], tick: Callable[[], object]) -> T:
        """In a thread of its own: a notebook has a loop already, and Ctrl+C must not drop calls."""
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(asyncio.run(work))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            while not wait([outcome], TICK_S).done:
                tick()
        except BaseException:
            self._stop.set()
            wait([outcome], GRACE_S * 2)
            raise
        with suppress(Stopped):
            tick()
        return outcome.result()

    @asynccontextmanager
    async def _client(self, job_id: int | None) -> AsyncIterator[Client]:
        from ragjury._judge.retries import Caller  # loads LangChain

        caller = Caller(self._options, self.usage_tracker, self._dialect, self._stop)
        cache = JudgeCache(self._workspace, self.usage_tracker, job_id)
        # A full collection walks all of LangChain and Ragas, and leaves every slot idle meanwhile.
        gc.freeze()
        try:
            yield Client(caller, cache, self.usage_tracker, self._options.concurrency)
        finally:
            gc.unfreeze()
            self._dialect = caller.dialect
            await caller.close()
