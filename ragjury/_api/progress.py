"""The progress bar that a notebook gets, unless the caller follows the progress itself."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ragjury._errors import InputError
from ragjury._records.job import ProgressCallback
from ragjury._render.notebook import progress_bar

_MIN_INTERVAL_S = 0.1


@contextmanager
def shown_progress(
    progress: ProgressCallback | None, label: str
) -> Iterator[ProgressCallback | None]:
    """Give the caller's callback; or without one, a bar if this is a Jupyter kernel."""
    if not (progress is None or callable(progress)):
        raise InputError(
            "progress is a function of two numbers. A notebook shows a bar without it."
        )
    # A kernel has imported IPython, and nothing else needs it.
    ipython: Any = sys.modules.get("IPython")
    if progress or not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield progress
        return
    display: Any = sys.modules["IPython.core.display_functions"].display
    handle: Any = None
    latest = (0, 0)
    drawn_at = 0.0

    def draw() -> None:
        nonlocal handle, drawn_at
        bar = progress_bar(label, *latest)
        if handle:
            handle.update(bar, raw=True)
        else:
            handle = display(bar, raw=True, display_id=True)
        drawn_at = time.monotonic()

    def update(done: int, total: int) -> None:
        nonlocal latest
        latest = done, total
        if time.monotonic() - drawn_at >= _MIN_INTERVAL_S:
            draw()

    try:
        yield update
    finally:
        if handle:
            draw()
