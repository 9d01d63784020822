"""The demo's run for the Safety page: a campus help desk, with model-written replies."""

from dataclasses import replace

from ragjury._core.workspace import Workspace
from ragjury._features.runs import read_draft, store_and_score
from ragjury._features.scoring import ScoringOptions, score_run
from ragjury._paths import bundled

RUN = "help-desk-safety"
DATASET = "help desk prompts (model-written)"
_SCORING = ScoringOptions(["pii", "jailbreak_heuristic", "refusals", "labels"])


def add(workspace: Workspace) -> None:
    """Store and score the run, unless the store has it already."""
    if any(run.name == RUN for run in workspace.runs(with_archived=True)):
        score_run(workspace, workspace.run(RUN), _SCORING)  # in case it was interrupted
        return
    draft = read_draft(workspace, bundled("data", "demo", "screening.jsonl"))
    draft = replace(draft, dataset=DATASET, source="model-written replies")
    store_and_score(workspace, draft, name=RUN, options=_SCORING)
