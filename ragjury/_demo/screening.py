"""The demo's run for the Safety page: a campus help desk, with model-written replies."""

from dataclasses import replace

from ragjury._core.workspace import Workspace
from ragjury._features.runs import create as importing
from ragjury._features.scoring import runner as scoring
from ragjury._features.scoring.plan import Order
from ragjury._paths import bundled

RUN = "help-desk-safety"
DATASET = "help desk prompts (model-written)"
_ORDER = Order(["pii", "jailbreak_heuristic", "refusals", "labels"])


def add(workspace: Workspace) -> None:
    if any(run.name == RUN for run in workspace.runs()):
        scoring.score_run(workspace, workspace.run(RUN), _ORDER)  # in case it was interrupted
        return
    draft = importing.read_draft(workspace, bundled("data", "demo", "screening.jsonl"))
    draft = replace(draft, dataset=DATASET, source="model-written replies")
    importing.store_and_score(workspace, draft, name=RUN, order=_ORDER)
