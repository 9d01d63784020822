"""A one-shot client, for a guard's few calls. They are retried, but have no database or cache."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ragjury._errors import ServiceError
from ragjury._judge.capabilities import Capabilities
from ragjury._judge.client import CaseJudge
from ragjury._judge.endpoints import Endpoint
from ragjury._judge.options import JudgeOptions
from ragjury._judge.requests import CaseError
from ragjury._judge.retries import RetryingCaller
from ragjury._judge.usage_tracker import UsageTracker
from ragjury._records.llm import Usage

Result = TypeVar("Result")

# These are less patient than a job's, because somebody is waiting for the answer.
_OPTIONS = JudgeOptions(timeout_s=20, retries=1)


def with_judge(endpoint: Endpoint, work: Callable[[CaseJudge], Awaitable[Result]]) -> Result:
    """Run `work` with a judge, and wait for its result. Any failed call is a `ServiceError`."""

    async def run() -> Result:
        usage_tracker = UsageTracker(prices={}, budget=None, spent=Usage())
        caller = RetryingCaller(_OPTIONS, usage_tracker, Capabilities(), stop=threading.Event())
        try:
            return await work(CaseJudge(caller.call, endpoint, _OPTIONS))
        except CaseError as error:
            raise ServiceError(str(error)) from None
        finally:
            await caller.close()

    # The application's thread may have an event loop already, so this takes a thread of its own.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, run()).result()
