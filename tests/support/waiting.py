"""Waiting for something that another process or thread does."""

import time


def wait_for(condition, timeout_s=120):
    """Call `condition` until its result is true, and return that result."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {timeout_s} seconds."
        time.sleep(0.02)
    return result
