"""Treating SIGTERM like Ctrl+C, so that `docker stop` lets a command clean up."""

import signal
from collections.abc import Callable
from functools import wraps
from typing import Any


def stops_gently(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            command(*arguments, **options)
        finally:
            signal.signal(signal.SIGTERM, usual)

    return run
