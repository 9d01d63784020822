"""Counting calls, tokens and cost, and keeping within the budget."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from ragjury._judge.endpoints import Endpoint
from ragjury._judge.options import Price
from ragjury._judge.requests import BYTES_PER_TOKEN, Request, Response
from ragjury._records.llm import Usage

_BUDGET_CHECK_INTERVAL_S = 0.01
# This is on the high side, because context_precision makes one call per passage.
_CALLS_PER_SCORE = 6


class Stopped(BaseException):
    """Ends a case without a score, because the job is stopping.

    It is not an `Exception`, so that no evaluator catches it and turns it into a score.
    """


class OverBudget(Stopped):
    """The rest of the budget does not cover the next call."""


class UsageTracker:
    """Counts what a job's calls use, and holds back those that the budget may not cover.

    Attributes:
        budget: In US dollars, or `None` for no limit.
        usage: The total so far, which starts from `spent`.
        tokens_per_byte: The ratio in the latest chat request, for estimating token counts.
    """

    def __init__(
        self, prices: Mapping[Endpoint, Price | None], budget: float | None, spent: Usage
    ) -> None:
        self.budget = budget
        self.usage = spent
        self.tokens_per_byte = 1 / BYTES_PER_TOKEN
        self._prices = prices
        self._unsaved: deque[Usage] = deque()
        self._trial_keys: set[str] = set()
        # The largest share of its token limit that a reply has filled.
        self._max_reply_share = 0.0
        self._max_call_cost = 0.0
        # The most that each call in flight can cost.
        self._reservations: list[float] = []

    def cost(self, request: Request, input_tokens: float, output_tokens: float) -> float | None:
        """Return the cost of these tokens at the request's model, or `None` if it has no price."""
        price = self._prices.get(request.endpoint)
        return price.of(input_tokens, output_tokens) if price else None

    def record(self, request: Request, response: Response) -> None:
        """Count a call. Token counts that the server left out are estimated."""
        input_tokens = response.input_tokens
        output_tokens = response.output_tokens
        is_unmetered = input_tokens is None or (output_tokens is None and bool(response.text))
        if input_tokens is None:
            input_tokens = self._estimate_tokens(request.size)
        elif input_tokens and request.max_tokens:
            self.tokens_per_byte = input_tokens / request.size
        if output_tokens is None:
            output_tokens = self._estimate_tokens(len(response.text.encode()))
        if request.max_tokens:
            self._max_reply_share = max(self._max_reply_share, output_tokens / request.max_tokens)
        self._add_call(request, input_tokens, output_tokens, is_unmetered=is_unmetered)

    def record_unanswered(self, request: Request) -> None:
        """Count a call that timed out, since the server may have finished it and billed for it."""
        output_tokens = round(self._max_reply_share * request.max_tokens)
        input_tokens = self._estimate_tokens(request.size)
        self._add_call(request, input_tokens, output_tokens, is_unmetered=True)

    def mark_as_trial(self, request: Request) -> None:
        """Note that a request was paid for as a trial call, so its first reuse is no saving."""
        self._trial_keys.add(request.key)

    def record_reuse(self, request: Request) -> None:
        """Count a reply that needed no call."""
        if request.key in self._trial_keys:
            self._trial_keys.remove(request.key)
        else:
            self._add(Usage(cached=1))

    def take_unsaved(self) -> Usage:
        """Return what was counted since the last time. Another thread may call this."""
        total = Usage()
        for _ in range(len(self._unsaved)):
            total += self._unsaved.popleft()
        return total

    def can_afford(self, scores: int) -> bool:
        """Return whether the budget is likely to be enough to finish this many scores."""
        if self.budget is None:
            return True
        calls_are_free = self.usage.calls > 0 and not self.usage.cost
        if not (self._max_call_cost > 0 or calls_are_free):
            return False  # No call has shown yet what one costs.
        return scores * _CALLS_PER_SCORE * self._max_call_cost <= self._budget_left()

    @asynccontextmanager
    async def reserve_budget(self, request: Request, *, limits_tokens: bool) -> AsyncIterator[None]:
        """Wait until the budget allows a call, and reserve its maximum cost while it is made.

        Calls run side by side only while the budget covers the maximum cost of them all. Near its
        end they go one by one, until it does not cover the likely cost: that raises `OverBudget`.
        """
        # A token has at least one byte.
        max_cost = self.cost(request, request.size, request.max_tokens) or 0
        if max_cost and request.max_tokens and not limits_tokens:
            max_cost = math.inf
        while sum(self._reservations) + max_cost > self._budget_left():
            if not self._reservations:
                if self._likely_cost(request) > self._budget_left():
                    raise OverBudget
                break
            await asyncio.sleep(_BUDGET_CHECK_INTERVAL_S)
        self._reservations.append(max_cost)
        try:
            yield
        finally:
            self._reservations.remove(max_cost)

    def _budget_left(self) -> float:
        return math.inf if self.budget is None else self.budget - (self.usage.cost or 0)

    def _likely_cost(self, request: Request) -> float:
        input_tokens = request.size * self.tokens_per_byte
        output_tokens = self._max_reply_share * request.max_tokens
        return self.cost(request, input_tokens, output_tokens) or 0

    def _estimate_tokens(self, size_in_bytes: int) -> int:
        return math.ceil(size_in_bytes * self.tokens_per_byte)

    def _add_call(
        self, request: Request, input_tokens: int, output_tokens: int, *, is_unmetered: bool
    ) -> None:
        self._add(
            Usage(
                calls=1,
                input_tokens=input_tokens,
                output_tokens=output_tokens,
                cost=self.cost(request, input_tokens, output_tokens),
                unmetered=int(is_unmetered),
            )
        )

    def _add(self, usage: Usage) -> None:
        self._max_call_cost = max(self._max_call_cost, usage.cost or 0)
        self.usage += usage
        self._unsaved.append(usage)
