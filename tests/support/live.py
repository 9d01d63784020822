"""Golden cases for a live run."""

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.results import scored_cases

ONE_QUESTION = [
    {"id": "a", "question": "Capital?", "reference": "Paris is", "relevant_ids": ["d1"]}
]
SECRET = "s3cret-token"


def echo_cases(size):
    """Cases whose reference is their question, so that a target is right if it repeats that."""
    return [{"id": f"n{n}", "question": f"Say {n}", "reference": f"Say {n}"} for n in range(size)]


def only_case(target, golden=ONE_QUESTION, **options):
    """Put one question to a target, and return the stored case."""
    return ragjury.run(golden, target, **options).cases().iloc[0]


def stored_cases(run):
    """The rows of a run, as `Case`s."""
    workspace = open_workspace()
    return [case for case, _ in scored_cases(workspace, workspace.run(run.name))]


def outline(case):
    """Each step's role, or its tool, or its type."""
    return [step.get("role") or step.get("name") or step["type"] for step in case.steps]
