"""Counting tokens and money, and keeping within the budget."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from ragjury._judge.endpoints import Endpoint
from ragjury._judge.options import Price
from ragjury._judge.requests import BYTES_A_TOKEN, Request, Response
from ragjury._records.llm import Usage

_RECHECK_S = 0.01
# On the high side: context_precision makes one for each passage.
_CALLS_A_SCORE = 6


class Stopped(BaseException):
    """Ends a case without a score. Not an `Exception`, so that no evaluator turns it into one."""


class OverBudget(Stopped):
    pass


class UsageTracker:
    def __init__(
        self, prices: Mapping[Endpoint, Price | None], budget: float | None, spent: Usage
    ) -> None:
        self.prices, self.budget = prices, budget
        self.usage = spent
        self._unsaved: deque[Usage] = deque()
        self.tokens_a_byte = 1 / BYTES_A_TOKEN
        # Requests that were paid for as a trial, and so are no saving when the job reuses them.
        self.tried: set[str] = set()
        # The largest share of its cap that a reply has filled.
        self._fullest = 0.0
        self._dearest = 0.0
        self._in_flight: list[float] = []

    def cost(self, request: Request, input_tokens: float, output_tokens: float) -> float | None:
        price = self.prices.get(request.endpoint)
        return price.of(input_tokens, output_tokens) if price else None

    def record(self, request: Request, response: Response) -> None:
        sent, received = response.input_tokens, response.output_tokens
        is_unmetered = sent is None or (received is None and bool(response.text))
        if sent is None:
            sent = math.ceil(request.size * self.tokens_a_byte)
        elif sent and request.max_tokens:
            self.tokens_a_byte = sent / request.size
        if received is None:
            received = math.ceil(len(response.text.encode()) * self.tokens_a_byte)
        if request.max_tokens:
            self._fullest = max(self._fullest, received / request.max_tokens)
        self.add(Usage(1, 0, sent, received, self.cost(request, sent, received), int(is_unmetered)))

    def record_unanswered(self, request: Request) -> None:
        """The server may have finished, and billed, a call that we stopped waiting for."""
        sent = math.ceil(request.size * self.tokens_a_byte)
        received = round(self._fullest * request.max_tokens)
        self.add(Usage(1, 0, sent, received, self.cost(request, sent, received), unmetered=1))

    def record_reuse(self, request: Request) -> None:
        if request.key in self.tried:
            self.tried.remove(request.key)
        else:
            self.add(Usage(cached=1))

    def affords(self, scores: int) -> bool:
        """Whether the budget is likely to see this many scores to their end."""
        if self.budget is None:
            return True
        left = self.budget - (self.usage.cost or 0)
        is_known = self._dearest > 0 or (self.usage.calls > 0 and not self.usage.cost)
        return is_known and scores * _CALLS_A_SCORE * self._dearest <= left

    def add(self, usage: Usage) -> None:
        self._dearest = max(self._dearest, usage.cost or 0)
        self.usage += usage
        self._unsaved.append(usage)

    def take_unsaved(self) -> Usage:
        """What was added since the last time. Another thread may call this."""
        return sum((self._unsaved.popleft() for _ in range(len(self._unsaved))), Usage())

    @asynccontextmanager
    async def allowance(self, request: Request, *, is_capped: bool) -> AsyncIterator[None]:
        """Calls run side by side only while the budget covers the most that they could cost.

        Near its end they go one by one, while it covers what the next is likely to cost.
        """
        most = self.cost(request, request.size, request.max_tokens) or 0
        if most and request.max_tokens and not is_capped:
            most = math.inf
        while self.budget is not None:
            left = self.budget - (self.usage.cost or 0)
            if sum(self._in_flight) + most <= left:
                break
            if not self._in_flight:
                likely = self.cost(
                    request, request.size * self.tokens_a_byte, self._fullest * request.max_tokens
                )
                if (likely or 0) > left:
                    raise OverBudget
                break
            await asyncio.sleep(_RECHECK_S)
        self._in_flight.append(most)
        try:
            yield
        finally:
            self._in_flight.remove(most)
