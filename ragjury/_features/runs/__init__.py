"""Creating runs from files and from live systems, rescoring them and deleting them."""

from ragjury._features.runs.collect import Target
from ragjury._features.runs.create import (
    RunDraft,
    delete_run,
    free_run_name,
    read_draft,
    read_drafts,
    store_all,
    store_and_score,
)
from ragjury._features.runs.jobs import store_and_queue, submit_live_run
from ragjury._features.runs.live import corpus_for, find_target, load_target, run_live
from ragjury._features.runs.preview import preview_columns
from ragjury._features.runs.rescore import rescore_run

__all__ = [
    "RunDraft",
    "Target",
    "corpus_for",
    "delete_run",
    "find_target",
    "free_run_name",
    "load_target",
    "preview_columns",
    "read_draft",
    "read_drafts",
    "rescore_run",
    "run_live",
    "store_all",
    "store_and_queue",
    "store_and_score",
    "submit_live_run",
]
