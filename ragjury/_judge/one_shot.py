"""A few calls outside any job, for a guard: retried, but with no database and so no cache."""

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
from ragjury._judge.retries import Caller
from ragjury._judge.usage_tracker import UsageTracker
from ragjury._records.llm import Usage

T = TypeVar("T")
# Somebody is waiting for the answer.
_OPTIONS = JudgeOptions(timeout_s=20, retries=1)


def with_judge(endpoint: Endpoint, work: Callable[[CaseJudge], Awaitable[T]]) -> T:
    async def run() -> T:
        caller = Caller(
            _OPTIONS, UsageTracker({}, None, Usage()), Capabilities(), threading.Event()
        )
        try:
            return await work(CaseJudge(caller.call, endpoint, _OPTIONS))
        except CaseError as error:
            raise ServiceError(str(error)) from None
        finally:
            await caller.close()

    # In a thread of its own, since the application may have an event loop already.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, run()).result()
