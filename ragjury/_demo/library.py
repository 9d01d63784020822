"""The demo's runs of an agent: two versions of a library's desk, with repeats and conversations."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._demo.desk_agent import ACTIONS, DeskAgent, Habits
from ragjury._features.experiments import pin_baseline
from ragjury._features.runs import read_draft, store_and_score
from ragjury._features.scoring import PlanRequest, ScoringOptions, plan_scoring, score_run
from ragjury._records.run import RunInfo
from ragjury.tool_calls import match_calls

DATASET = "library desk tasks (model-written)"
BASELINE = "desk-agent-v1"
RUNS = {
    BASELINE: Habits(
        misreads_afternoon=0.6,
        forgets_second_request=0.5,
        searches_in_a_loop=0.7,
        asks_branch_for_hold=0.15,
        retries=False,
    ),
    "desk-agent-v2": Habits(
        misreads_afternoon=0.2,
        forgets_second_request=0.25,
        searches_in_a_loop=0.25,
        asks_branch_for_hold=0.05,
        retries=True,
    ),
}
_NOTES = {
    BASELINE: "The first version of a simulated agent.",
    "desk-agent-v2": "It slips less often, and retries a tool that fails.",
}
_REPEATS = 4


def add(
    workspace: Workspace, stored: Mapping[str, RunInfo], golden: Sequence[dict[str, Any]]
) -> None:
    """Run, store and score each version that is not among the `stored` runs."""
    for name, habits in RUNS.items():
        if run := stored.get(name):  # Its scoring may have been interrupted.
            defaults = plan_scoring(workspace, PlanRequest(run.columns))
            score_run(workspace, run, ScoringOptions(defaults.names))
            continue
        draft = replace(
            read_draft(workspace, _outputs(habits, golden)),
            dataset=DATASET,
            source="the demo's agent",
            # As a sideline, it does not displace the assistant from the first page.
            provenance={
                "parameters": {"retries": habits.retries},
                "commit": None,
                "sideline": True,
            },
            note=_NOTES[name],
        )
        run = store_and_score(workspace, draft, name=name).run
        if name == BASELINE:
            pin_baseline(workspace, run.dataset, run)


def _outputs(habits: Habits, golden: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    agents: dict[str, DeskAgent] = {}
    rows = []
    for case in golden:
        for repeat in range(1, _REPEATS + 1):
            thread = f"{case.get('conversation_id', case['id'])} {repeat}"
            agent = agents.setdefault(thread, DeskAgent(habits, random.Random(thread)))
            output = agent(case["question"])
            scores = {"success": _is_done(case["expected_tools"], output["steps"])}
            rows.append(case | output | {"repeat": repeat, "scores": scores})
    return rows


def _is_done(expected: list[dict[str, Any]], steps: list[dict[str, Any]]) -> int:
    """1 if the library ends up as it should, and otherwise 0."""
    wanted = [call for call in expected if call["name"] in ACTIONS]
    done = [step for step in steps if step.get("name") in ACTIONS and "error" not in step]
    return int(all(pair.outcome == "matched" for pair in match_calls(wanted, done)))
