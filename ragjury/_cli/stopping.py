"""Treating SIGTERM like Ctrl+C, so that `docker stop` lets a command clean up."""

import signal
from collections.abc import Callable
from functools import wraps
from typing import Any


def stops_gently(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command, so that SIGTERM raises `KeyboardInterrupt` while it runs."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            command(*arguments, **options)
        finally:
            signal.signal(signal.SIGTERM, previous_handler)

    return run
