"""The event loop on which a Python target's async code runs."""

import asyncio
import threading
from collections.abc import Awaitable
from typing import Any


class EventLoop:
    """One loop for a whole round of questions, since an async client fails on any but its first."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._run, daemon=True).start()

    def wait_for(self, awaitable: Awaitable[Any]) -> Any:
        """Run something on the loop, from any other thread, and cancel it at the time limit."""

        async def within_time() -> Any:
            try:
                return await asyncio.wait_for(awaitable, self._timeout_s + 0.1)
            except SystemExit as error:
                # It would end the loop for every question.
                raise RuntimeError(f"it called sys.exit({error})") from None

        return asyncio.run_coroutine_threadsafe(within_time(), self._loop).result()

    def close(self) -> None:
        """End the loop's thread."""
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _run(self) -> None:
        self._loop.run_forever()
        self._loop.close()
