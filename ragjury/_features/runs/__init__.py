"""Making runs from files and from live systems, and redoing, renaming and putting them away."""

from ragjury._features.runs.create import ScoredRun, free_run_name, store_and_score
from ragjury._features.runs.details import MAX_NOTE_LENGTH, RunDetails
from ragjury._features.runs.drafts import RunDraft, read_draft, read_drafts, with_run_names
from ragjury._features.runs.jobs import store_and_queue, submit_live_run
from ragjury._features.runs.lifecycle import (
    Removal,
    archive_runs,
    delete_run,
    describe_run,
    former_names,
    input_paths,
    rename_run,
)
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
from ragjury._features.runs.primary_choice import (
    PrimaryChoice,
    named_primary_metrics,
    set_primary_metrics,
)
from ragjury._features.runs.rescore import queue_rescoring, rescore_run
from ragjury._features.runs.targets import Target, corpus_for, find_target

__all__ = [
    "MAX_NOTE_LENGTH",
    "ColumnAccount",
    "ColumnUse",
    "FileAccount",
    "ImportPreview",
    "LiveRun",
    "PrimaryChoice",
    "Removal",
    "RunDetails",
    "RunDraft",
    "RunOverview",
    "ScoredRun",
    "Target",
    "archive_runs",
    "corpus_for",
    "delete_run",
    "describe_run",
    "find_target",
    "former_names",
    "free_run_name",
    "input_paths",
    "load_overview",
    "named_primary_metrics",
    "plan_live_scoring",
    "preview_file",
    "preview_import",
    "queue_rescoring",
    "read_draft",
    "read_drafts",
    "rename_run",
    "rescore_run",
    "run_live",
    "set_primary_metrics",
    "store_and_queue",
    "store_and_score",
    "submit_live_run",
    "with_run_names",
]
