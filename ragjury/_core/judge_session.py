"""A session with the judge: estimating the cost of work, and doing it within one budget."""

import asyncio
import gc
import threading
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from concurrent.futures import Future, wait
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from ragjury._core.judge_cache import JudgeCache
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._formatting import short_repr
from ragjury._judge.capabilities import Capabilities
from ragjury._judge.client import CaseJudge, Client
from ragjury._judge.dry_run import DryRun, PlannedCall
from ragjury._judge.endpoints import (
    Endpoint,
    embedding_endpoint,
    judge_endpoint,
    moderation_endpoint,
)
from ragjury._judge.options import Price, check_budget
from ragjury._judge.prices import price_of
from ragjury._judge.requests import CaseError, Response
from ragjury._judge.task_pool import GRACE_PERIOD_S, TICK_S, OrderedTaskPool
from ragjury._judge.usage_tracker import OverBudget, Stopped, UsageTracker
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Judge, Subject, Usage
from ragjury._store import judge_cache
from ragjury._store.erasure import marks

Item = TypeVar("Item")
Result = TypeVar("Result")

# `estimate_each` makes a dry run of at most this many items.
_MAX_DRY_RUN_ITEMS = 200


class JudgeSession:
    """Work with the judge that shares one budget, one cache and one count of the usage.

    Opening a session raises an `InputError` if a model is not configured, or if there is a budget
    and a model has no price. `each` and `estimate_each` suit a list of items that is in memory.
    They are built on `run_in_order` and `estimate`, which suit the many cases of a run.

    Args:
        budget: In US dollars. The default is the one in the settings.
        spent: What the job has used already, which counts against the budget.
        asks: Whether the work needs the judge's chat model.
        embeds: Whether it needs the embedding model.
        moderates: Whether it needs the moderation model.
        other_models: The chat models that it asks `with_model`, beside the judge's own.
    """

    def __init__(
        self,
        workspace: Workspace,
        budget: float | None = None,
        spent: Usage | None = None,
        *,
        asks: bool = True,
        embeds: bool = False,
        moderates: bool = False,
        other_models: Iterable[str] = (),
    ) -> None:
        self._workspace = workspace
        self._options = workspace.settings.judge
        self._endpoint = (
            judge_endpoint(workspace.judge_model) if asks or moderates else embedding_endpoint()
        )
        self._capabilities = Capabilities()
        self._stop = threading.Event()
        with workspace.db.read() as tx:
            self._erasures = marks.revision(tx)

        endpoints = [self._endpoint, embedding_endpoint()] if embeds else [self._endpoint]
        endpoints += [
            judge_endpoint(model) for model in other_models if model != self._endpoint.model
        ]
        configured_prices = workspace.settings.prices
        prices = {
            endpoint: price_of(endpoint.model, configured_prices, endpoint.url)
            for endpoint in endpoints
        }
        if budget is None:
            budget = self._options.budget
        if budget is not None:
            check_budget(budget)
            _require_prices(prices)
        if moderates:
            moderation = moderation_endpoint()
            # OpenAI's moderation is free.
            prices[moderation] = price_of(moderation.model, configured_prices) or Price(0)
        self.usage_tracker = UsageTracker(prices, budget, spent or Usage())

    def each(
        self,
        items: Sequence[Item],
        work: Callable[[Item, Judge], Awaitable[Result]],
        progress: ProgressCallback | None = None,
        job_id: int | None = None,
        subject: Callable[[Item], Subject] | None = None,
    ) -> list[Result | CaseError | OverBudget]:
        """Do the work on every item, and return the results in order.

        An item that fails, or for which no budget is left, has that exception as its result. The
        other items go on, since their replies may be in the cache.
        """
        outcomes: list[Result | CaseError | OverBudget] = []
        invalid_cache_keys: list[str] = []
        finished = 0

        async def attempt(item: Item, judge: Judge) -> Result | CaseError | OverBudget:
            nonlocal finished
            try:
                return await work(item, judge)
            except (CaseError, OverBudget) as cause:
                return cause
            finally:
                finished += 1

        def collect(batch: list[Result | CaseError | OverBudget], keys: list[str]) -> None:
            outcomes.extend(batch)
            invalid_cache_keys.extend(keys)

        def tick() -> None:
            if progress:
                progress(finished, len(items))

        self.run_in_order([items], attempt, collect, job_id=job_id, tick=tick, subject=subject)
        with self._workspace.write() as tx:
            judge_cache.forget(tx, invalid_cache_keys)
        return outcomes

    def run_in_order(
        self,
        batches: Iterable[Sequence[Item]],
        work: Callable[[Item, Judge], Awaitable[Result]],
        save: Callable[[list[Result], list[str]], None],
        *,
        job_id: int | None,
        tick: Callable[[], None],
        items_per_call: int = 1,
        ration_budget: bool = False,
        subject: Callable[[Item], Subject] | None = None,
    ) -> None:
        """Do the work on many items at once, and save the results in the order of the items.

        The first exception, `OverBudget` included, stops the work and is raised here. The calls in
        flight get a grace period, and what has finished in order is saved.

        Args:
            batches: The items. They are loaded a batch at a time, as they are needed.
            save: Gets the next results, and the cache keys of the replies that they found invalid.
                It must see that those are forgotten, or a retry would find the same replies.
            job_id: The job to whose usage the calls are added.
            tick: Is called in this thread a few times per second. It may raise, to stop the work.
            items_per_call: How many items are under way for each call that may be in flight.
            ration_budget: Whether to begin only as many items as the budget is likely to finish.
            subject: What an item is about. Without it, erasing any record deletes these replies.
        """

        def can_afford(items: int) -> bool:
            return not ration_budget or self.usage_tracker.can_afford(items)

        def save_with_keys(finished: list[tuple[Result, CaseJudge]]) -> None:
            keys = [key for _, judge in finished for key in judge.invalid_cache_keys]
            save([result for result, _ in finished], keys)

        async def work_on_all() -> None:
            async with self._open_client(job_id) as client:

                async def work_on(item: Item) -> tuple[Result, CaseJudge]:
                    fetch = partial(client.fetch, subject=subject(item) if subject else None)
                    judge = CaseJudge(fetch, self._endpoint, self._options)
                    return await work(item, judge), judge

                pool = OrderedTaskPool(
                    work_on,
                    save_with_keys,
                    max_at_once=items_per_call * self._options.concurrency,
                    can_afford=can_afford,
                    stop=self._stop,
                )
                await pool.run(iter(batches))

        self._run_in_thread(work_on_all(), tick)

    def estimate_each(
        self, items: Sequence[Item], work: Callable[[Item, Judge], Awaitable[object]]
    ) -> Usage:
        """Estimate what `each` would use, from a dry run of evenly spaced items."""
        step = len(items) // _MAX_DRY_RUN_ITEMS + 1
        return self.estimate(items[::step], len(items), work)

    def estimate(
        self,
        sample: Iterable[Item],
        total: int,
        work: Callable[[Item, Judge], Awaitable[object]],
        *,
        expected_claims: Callable[[Item], int] = lambda item: 1,
        max_uncached_items: int | None = None,
        trial_call: bool = False,
        tick: Callable[[], None] = lambda: None,
        subject: Callable[[Item], Subject] | None = None,
    ) -> Usage:
        """Estimate what the work would use on `total` items, from a dry run of a sample of them.

        Args:
            expected_claims: How long the lists in the judge's replies about an item will be.
            max_uncached_items: The dry run ends once this many items have needed a call.
            trial_call: Whether to make one real call to each model that is needed. That shows a
                wrong key or model early. Its reply is cached, so the work does not pay twice.
            tick: As for `run_in_order`, and so is `subject`.
        """

        async def dry_run_sample() -> Usage:
            dry_run = DryRun(self._cached_response)
            items_seen = uncached_items = 0
            for item in sample:
                if uncached_items == max_uncached_items or self._stop.is_set():
                    break
                calls_before = len(dry_run.calls)
                about = subject(item) if subject else None
                judge = dry_run.judge(self._endpoint, self._options, expected_claims(item), about)
                with suppress(CaseError):
                    await work(item, judge)
                items_seen += 1
                if len(dry_run.calls) > calls_before:
                    uncached_items += 1
            if trial_call and dry_run.calls:
                await self._unless_stopped(self._make_trial_calls(dry_run))
            return dry_run.usage(self.usage_tracker, scale=total / max(items_seen, 1))

        return self._run_in_thread(dry_run_sample(), tick)

    async def _make_trial_calls(self, dry_run: DryRun) -> None:
        async with self._open_client(job_id=None) as client:
            for candidates in dry_run.trial_calls():
                await self._make_trial_call(client, candidates, dry_run.stored_replies > 0)

    async def _make_trial_call(
        self, client: Client, candidates: Sequence[PlannedCall], has_worked_before: bool
    ) -> None:
        """Send one model's candidate requests in turn, until one gets a reply."""
        for failures, (request, _, subject) in enumerate(candidates, start=1):
            try:
                await client.fetch(request, subject)
            except OverBudget:
                return
            except CaseError as error:
                # Where the judge has worked before, what is left may be only the bad cases.
                if has_worked_before:
                    return
                if failures == 3:
                    raise ServiceError(f"Three trial calls failed. {error}") from None
            else:
                self.usage_tracker.mark_as_trial(request)
                return

    async def _unless_stopped(self, coroutine: Coroutine[Any, Any, None]) -> None:
        """Run a coroutine, but cancel it without a grace period if the session is stopped."""
        task = asyncio.create_task(coroutine)
        while not task.done():
            await asyncio.wait([task], timeout=TICK_S)
            if self._stop.is_set():
                task.cancel()
        task.result()

    def _cached_response(self, key: str) -> Response | None:
        with self._workspace.read() as tx:
            cached = judge_cache.find(tx, [key])
        return Response(*cached[key]) if cached else None

    def _run_in_thread(
        self, coroutine: Coroutine[Any, Any, Result], tick: Callable[[], None]
    ) -> Result:
        """Run a coroutine on an event loop in a thread of its own, and call `tick` meanwhile.

        A notebook's thread has an event loop already, and Ctrl+C must not drop the calls in flight.
        """
        outcome: Future[Result] = Future()

        def run() -> None:
            try:
                outcome.set_result(asyncio.run(coroutine))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            while not wait([outcome], TICK_S).done:
                tick()
        except BaseException:
            self._stop.set()
            wait([outcome], GRACE_PERIOD_S * 2)
            raise
        with suppress(Stopped):
            tick()
        return outcome.result()

    @asynccontextmanager
    async def _open_client(self, job_id: int | None) -> AsyncIterator[Client]:
        from ragjury._judge.retries import RetryingCaller  # This loads LangChain.

        caller = RetryingCaller(self._options, self.usage_tracker, self._capabilities, self._stop)
        cache = JudgeCache(self._workspace, self.usage_tracker, job_id, self._erasures)
        # A full garbage collection walks all of LangChain and Ragas, while no call is sent.
        gc.freeze()
        try:
            yield Client(caller, cache, self.usage_tracker, self._options.concurrency)
        finally:
            gc.unfreeze()
            self._capabilities = caller.capabilities
            await caller.close()


def _require_prices(prices: Mapping[Endpoint, Price | None]) -> None:
    unpriced = [endpoint.model for endpoint, price in prices.items() if price is None]
    if unpriced:
        raise InputError(
            f"A budget needs the price of {short_repr(unpriced[0])}. Give it in dollars per "
            f'million tokens, under [prices] in ragjury.toml: "{unpriced[0]}" = '
            "{ input = 0.5, output = 2 }"
        )
