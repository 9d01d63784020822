"""Scoring with the judge: an estimate and a trial call first, then many cases at once."""

import asyncio
import gc
import math
import random
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from ragjury._core.applying import apply_judged
from ragjury._core.catalog import Offer
from ragjury._core.reply_cache import ReplyCache
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError, quote
from ragjury._judge.client import CaseJudge, Client
from ragjury._judge.dialect import Dialect
from ragjury._judge.endpoints import embedding_endpoint, judge_endpoint
from ragjury._judge.meter import Meter, OverBudget, Stopped
from ragjury._judge.options import price_of
from ragjury._judge.rehearsal import Rehearsal, RehearsingJudge
from ragjury._judge.requests import CaseError, Request, Response
from ragjury._records.case import Case
from ragjury._records.llm import Usage
from ragjury._records.metric import Score
from ragjury._store import replies
from ragjury._store.bulk import batches
from ragjury.text import sentences

T = TypeVar("T")
# The metrics that each case still needs, by a number that `Load` knows the case by.
Todo = Mapping[int, Sequence[Offer]]
Load = Callable[[list[int]], Mapping[int, Case]]
# Stores scores by metric name and case, and drops the cached replies that ended in errors.
Save = Callable[[dict[str, dict[int, Score]], list[str]], None]

# The estimate stops once this many cases have needed a call.
_REHEARSED = 100
_CLAIMS_A_SENTENCE = 1.3
_TICK_S = 0.2
# How long a job that is stopping waits for the calls in flight, which are paid for anyway.
_GRACE_S = 10


class JudgeWork:
    def __init__(
        self, workspace: Workspace, offers: Sequence[Offer], budget: float | None, spent: Usage
    ) -> None:
        self._workspace, self._options = workspace, workspace.settings.judge
        asks = any("judge_model" in offer.rests_on for offer in offers)
        self._endpoint = judge_endpoint() if asks else embedding_endpoint()
        self._dialect = Dialect()
        self._stop = threading.Event()
        endpoints = [self._endpoint]
        if any("embedding_model" in offer.rests_on for offer in offers):
            endpoints.append(embedding_endpoint())
        prices = {e: price_of(e.model, workspace.settings.prices) for e in endpoints}
        budget = self._options.budget if budget is None else budget
        if budget is not None:
            if not (isinstance(budget, int | float) and 0 <= budget < math.inf):
                raise InputError(f"A budget is 0 or more US dollars, not {quote(budget)}.")
            for endpoint in (endpoint for endpoint, price in prices.items() if price is None):
                raise InputError(
                    f"A budget needs the price of {quote(endpoint.model)}. Give it in dollars a "
                    f'million tokens, under [prices] in ragjury.toml: "{endpoint.model}" = '
                    "{ input = 0.5, output = 2 }"
                )
        self.meter = Meter(prices, budget, spent)

    def estimate(
        self, todo: Todo, load: Load, columns: Collection[str], tick: Callable[[], None]
    ) -> Usage:
        """Makes one trial call to each model that is needed. Its reply is cached for the job."""
        return self._in_loop(self._estimate(todo, load, columns), tick)

    def run(
        self,
        todo: Todo,
        load: Load,
        columns: Collection[str],
        save: Save,
        job_id: int,
        progress: Callable[[int], None],
    ) -> bool:
        """Returns whether the budget sufficed. `progress` gets the cases done, and may raise."""
        left = {key: len(offers) for key, offers in todo.items()}
        try:
            self._in_loop(
                self._run(todo, load, columns, save, job_id, left),
                lambda: progress(len(todo) - len(left)),
            )
        except OverBudget:
            return False
        return True

    def _in_loop(self, work: Coroutine[Any, Any, T], tick: Callable[[], None]) -> T:
        """In a thread of its own: a notebook has a loop already, and Ctrl+C must not drop calls."""
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(asyncio.run(work))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            while not wait([outcome], _TICK_S).done:
                tick()
        except BaseException:
            self._stop.set()
            wait([outcome], _GRACE_S * 2)
            raise
        with suppress(Stopped):
            tick()
        return outcome.result()

    @asynccontextmanager
    async def _client(self, job_id: int | None) -> AsyncIterator[Client]:
        from ragjury._judge.caller import Caller  # loads LangChain

        caller = Caller(self._options, self.meter, self._dialect, self._stop)
        cache = ReplyCache(self._workspace, self.meter, job_id)
        # A full collection walks all of LangChain and Ragas, and leaves every slot idle meanwhile.
        gc.freeze()
        try:
            yield Client(caller, cache, self.meter, self._options.concurrency)
        finally:
            gc.unfreeze()
            self._dialect = caller.dialect
            await caller.close()

    async def _estimate(self, todo: Todo, load: Load, columns: Collection[str]) -> Usage:
        def find(key: str) -> Response | None:
            with self._workspace.read() as tx:
                found = replies.find(tx, [key])
            return Response(*found[key]) if found else None

        rehearsal, seen, paying = Rehearsal(find), 0, 0
        loaded = (pair for keys in batches(_shuffled(todo), 100) for pair in load(keys).items())
        for key, case in loaded:
            if paying >= _REHEARSED or self._stop.is_set():
                break
            text = case.answer or " ".join(case.reference or ())
            claims, before = (
                math.ceil(len(sentences(text)) * _CLAIMS_A_SENTENCE),
                len(rehearsal.calls),
            )

            async def fetch(request: Request, claims: int = min(max(claims, 1), 50)) -> Response:
                return rehearsal.respond(request, claims)

            for offer in todo[key]:
                judge = RehearsingJudge(fetch, self._endpoint, self._options)
                await apply_judged(offer, case, columns, judge)
            seen, paying = seen + 1, paying + (len(rehearsal.calls) > before)
        if rehearsal.calls:
            trying = asyncio.create_task(self._try(rehearsal.trials(), rehearsal.found > 0))
            while not (await asyncio.wait([trying], timeout=_TICK_S))[0]:
                if self._stop.is_set():
                    trying.cancel()
            trying.result()
        return rehearsal.usage(self.meter, len(todo) / max(seen, 1))

    async def _try(self, trials: list[list[Request]], has_worked: bool) -> None:
        async with self._client(None) as client:
            for requests in trials:
                for request in requests:
                    try:
                        with suppress(OverBudget):
                            await client.fetch(request)
                            self.meter.tried.add(request.key)
                        break
                    except CaseError as error:
                        # Where the judge has worked, what is left may just be the bad cases.
                        if has_worked:
                            break
                        if request is requests[-1] and len(requests) > 2:
                            raise ServiceError(f"Three trial calls failed. {error}") from None

    async def _run(
        self,
        todo: Todo,
        load: Load,
        columns: Collection[str],
        save: Save,
        job_id: int,
        left: dict[int, int],
    ) -> None:
        # Scores are stored in the order in which they were begun, and none past a gap. Otherwise
        # a job that stops early would report on the cases that need few calls.
        unsaved: deque[list[tuple[str, int, Score, list[str]]]] = deque()
        # More cases under way than calls allowed, so that a freed slot finds a request waiting.
        places = asyncio.Semaphore(2 * self._options.concurrency)
        under_way: set[asyncio.Task[None]] = set()
        failures: list[BaseException] = []

        async def guarded(work: Coroutine[Any, Any, None]) -> None:
            try:
                await work
            except (Exception, Stopped) as error:
                if type(error) is not Stopped:  # that one only follows from another
                    failures.append(error)
                self._stop.set()

        async def score(client: Client, key: int, case: Case, offer: Offer) -> None:
            judge = CaseJudge(client.fetch, self._endpoint, self._options)
            unsaved.append(place := [])
            try:
                found = await apply_judged(offer, case, columns, judge)
            finally:
                places.release()
            place.append((offer.metric.name, key, found, judge.spoiled))
            left[key] -= 1
            if not left[key]:
                del left[key]

        async def feed(client: Client) -> None:
            for keys in batches(_shuffled(todo), 200):
                cases = await asyncio.to_thread(load, keys)
                for key, offer in [(k, offer) for k in keys if k in cases for offer in todo[k]]:
                    await places.acquire()
                    # The last of a budget goes to finishing cases, not to beginning more.
                    while len(under_way) > 1 and not self.meter.affords(len(under_way)):
                        await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)
                    if self._stop.is_set():
                        return
                    start(score(client, key, cases[key], offer))

        def start(work: Coroutine[Any, Any, None]) -> None:
            under_way.add(task := asyncio.create_task(guarded(work)))
            task.add_done_callback(under_way.discard)

        async def flush() -> None:
            # Scores can wait for this: after a crash, the cached replies give them again.
            rows, by_metric = [], dict[str, dict[int, Score]]()
            while unsaved and unsaved[0]:
                rows += unsaved.popleft()
            for name, key, found, _ in rows:
                by_metric.setdefault(name, {})[key] = found
            if rows:
                await asyncio.to_thread(save, by_metric, [key for row in rows for key in row[3]])

        async with self._client(job_id) as client:
            start(feed(client))
            stopping_s = 0.0
            while under_way and stopping_s < _GRACE_S:
                await asyncio.wait(under_way, timeout=_TICK_S)
                await guarded(flush())
                stopping_s += _TICK_S * self._stop.is_set()
            for task in under_way:
                task.cancel()
            await asyncio.gather(*under_way, return_exceptions=True)
            await guarded(flush())
        if failures:
            raise failures[0]


def _shuffled(todo: Todo) -> list[int]:
    """So that the estimate, and a job that stops early, cover a random sample of the cases."""
    keys = list(todo)
    random.Random(0).shuffle(keys)
    return keys
