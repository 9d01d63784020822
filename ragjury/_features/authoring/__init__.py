"""Writing golden cases from a corpus, and having a second person check them."""

from ragjury._features.authoring.checking import (
    CheckingProgress,
    checking_progress,
    count_waiting,
    default_queue_name,
    holds_golden_cases,
    queue_cases,
)
from ragjury._features.authoring.screen import sync_checking, sync_writing

__all__ = [
    "CheckingProgress",
    "checking_progress",
    "count_waiting",
    "default_queue_name",
    "holds_golden_cases",
    "queue_cases",
    "sync_checking",
    "sync_writing",
]
