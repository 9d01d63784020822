"""Scoring with the judge: an estimate and a trial call first, then many cases at once."""

import asyncio
import math
import random
from collections import deque
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ragjury._core.judge_session import GRACE_S, TICK_S, JudgeSession
from ragjury._core.workspace import Workspace
from ragjury._errors import ServiceError
from ragjury._features.scoring.apply import apply_judged
from ragjury._features.scoring.registry import BoundMetric
from ragjury._judge.client import CaseJudge, Client
from ragjury._judge.dry_run import DryRun, DryRunJudge
from ragjury._judge.endpoints import moderation_endpoint
from ragjury._judge.options import Price, price_of
from ragjury._judge.requests import CaseError, Request, Response
from ragjury._judge.usage_tracker import OverBudget, Stopped
from ragjury._records.case import Case
from ragjury._records.llm import Usage
from ragjury._records.metric import Score
from ragjury._store.bulk import batches
from ragjury.text import sentences

# The metrics that each case still needs, by a number that `Load` knows the case by.
Todo = Mapping[int, Sequence[BoundMetric]]
Load = Callable[[list[int]], Mapping[int, Case]]
# Stores scores by metric name and case, and drops the cached replies that ended in errors.
Save = Callable[[dict[str, dict[int, Score]], list[str]], None]

# The estimate stops once this many cases have needed a call.
_REHEARSED = 100
_CLAIMS_A_SENTENCE = 1.3


class JudgeRunner(JudgeSession):
    def __init__(
        self,
        workspace: Workspace,
        offers: Sequence[BoundMetric],
        budget: float | None,
        spent: Usage,
    ) -> None:
        asks, embeds, moderates = (
            any(model in offer.rests_on for offer in offers)
            for model in ("judge_model", "embedding_model", "moderation_model")
        )
        super().__init__(workspace, budget, spent, asks=asks or moderates, embeds=embeds)
        if moderates:
            endpoint = moderation_endpoint()
            # OpenAI's is free.
            price = price_of(endpoint.model, workspace.settings.prices) or Price(0)
            self.usage_tracker.prices = {**self.usage_tracker.prices, endpoint: price}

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

    async def _estimate(self, todo: Todo, load: Load, columns: Collection[str]) -> Usage:
        rehearsal, seen, paying = DryRun(self._cached), 0, 0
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
                judge = DryRunJudge(fetch, self._endpoint, self._options)
                await apply_judged(offer, case, columns, judge)
            seen, paying = seen + 1, paying + (len(rehearsal.calls) > before)
        if rehearsal.calls:
            trying = asyncio.create_task(self._try(rehearsal.trials(), rehearsal.found > 0))
            while not (await asyncio.wait([trying], timeout=TICK_S))[0]:
                if self._stop.is_set():
                    trying.cancel()
            trying.result()
        return rehearsal.usage(self.usage_tracker, len(todo) / max(seen, 1))

    async def _try(self, trials: list[list[Request]], has_worked: bool) -> None:
        async with self._client(None) as client:
            for requests in trials:
                for request in requests:
                    try:
                        with suppress(OverBudget):
                            await client.fetch(request)
                            self.usage_tracker.tried.add(request.key)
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

        async def score(client: Client, key: int, case: Case, offer: BoundMetric) -> None:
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
                    while len(under_way) > 1 and not self.usage_tracker.affords(len(under_way)):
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
            while under_way and stopping_s < GRACE_S:
                await asyncio.wait(under_way, timeout=TICK_S)
                await guarded(flush())
                stopping_s += TICK_S * self._stop.is_set()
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
