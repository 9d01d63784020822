"""Creating runs from files and from live systems, rescoring them and deleting them."""

from ragjury._features.runs.create import delete_run, free_run_name, store_and_score
from ragjury._features.runs.drafts import RunDraft, read_draft, read_drafts, with_run_names
from ragjury._features.runs.jobs import store_and_queue, submit_live_run
from ragjury._features.runs.live import LiveRun, plan_live_scoring, run_live
from ragjury._features.runs.overview import RunOverview, load_overview
from ragjury._features.runs.preview import (
    ColumnAccount,
    ColumnUse,
    FileAccount,
    ImportPreview,
    preview_file,
    preview_import,
)
from ragjury._features.runs.primary_choice import PrimaryChoice, set_primary_metrics
from ragjury._features.runs.rescore import queue_rescoring, rescore_run
from ragjury._features.runs.targets import Target, corpus_for, find_target

__all__ = [
    "ColumnAccount",
    "ColumnUse",
    "FileAccount",
    "ImportPreview",
    "LiveRun",
    "PrimaryChoice",
    "RunDraft",
    "RunOverview",
    "Target",
    "corpus_for",
    "delete_run",
    "find_target",
    "free_run_name",
    "load_overview",
    "plan_live_scoring",
    "preview_file",
    "preview_import",
    "queue_rescoring",
    "read_draft",
    "read_drafts",
    "rescore_run",
    "run_live",
    "set_primary_metrics",
    "store_and_queue",
    "store_and_score",
    "submit_live_run",
    "with_run_names",
]
