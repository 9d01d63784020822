"""A piece of long work, as the store hands it out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ragjury._records.llm import Usage

# "ready" waits for a person to accept the estimate. "interrupted" is also how a running job is
# reported once its process has fallen silent.
State = Literal[
    "queued", "ready", "running", "done", "over_budget", "cancelled", "interrupted", "failed"
]
OPEN_STATES = ("queued", "ready", "running")


@dataclass(frozen=True)
class Job:
    """`holder` is the token of the process at work on it. `done` and `total` count cases."""

    id: int
    # "score"; or "drill", "run", "generate" or "tune", which have no run.
    kind: str
    run: str | None
    state: State
    request: dict[str, Any]
    by_worker: bool
    author: str | None
    holder: str | None
    cancelling: bool
    restarts: int
    done: int
    total: int
    seconds_left: float | None
    estimate: Usage | None
    usage: Usage
    message: str
    created_at: datetime
    beat_at: datetime | None

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES


# Told how many cases are done, and of how many.
ProgressCallback = Callable[[int, int], None]
