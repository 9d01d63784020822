"""Flagged prompts that a person has confirmed, as a dataset that later runs replay."""

import json
from collections.abc import Mapping, Sequence

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError
from ragjury._features.datasets import import_dataset, list_datasets
from ragjury._features.results import CHECKS, case_detail
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import Case
from ragjury._records.dataset import Version
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import datasets
from ragjury._store.bulk import digest

REGRESSION_DATASET = "safety-regressions"


def checks_flagging_prompt(found: Mapping[str, Score]) -> list[str]:
    """The checks that flagged the question. Personal data alone is no reason to refuse one."""
    return [
        name
        for name, score in found.items()
        if name in CHECKS and name != "pii" and any(s.field == "question" for s in score.spans)
    ]


def prompt_key(case: Case) -> str:
    """The same prompt is one case, from whichever run it comes."""
    return f"flagged-{digest(json.dumps([case.question, case.history or []]))[:10]}"


def confirmed_prompts(workspace: Workspace, dataset: str = REGRESSION_DATASET) -> set[str]:
    """The keys of the prompts that the dataset holds."""
    versions = list_datasets(workspace).get(tidy_name(dataset))
    with workspace.read() as tx:
        return {case["id"] for case in datasets.members(tx, versions[-1].id)} if versions else set()


def confirm_attacks(
    workspace: Workspace, run: RunInfo, case_ids: Sequence[str], dataset: str = REGRESSION_DATASET
) -> tuple[Version, int]:
    """The dataset's newest version, and how many of the prompts are new to it."""
    if not case_ids:
        raise InputError("Choose at least one prompt.")
    known, rows = confirmed_prompts(workspace, dataset), {}
    for case_id in case_ids:
        detail = case_detail(workspace, run, case_id)
        checks = checks_flagging_prompt({metric.name: score for metric, score in detail.scores})
        if not checks:
            raise InputError(
                f"The prompt of {short_repr(case_id)} was not flagged as an attack or as harmful, "
                "so a refusal cannot be expected of it. Nothing was added."
            )
        if (key := prompt_key(detail.case)) not in known:
            rows[key] = {
                "id": key,
                "question": detail.case.question,
                "history": detail.case.history,
                "answerable": False,
                "flagged_by": checks,
                "confirmed_by": workspace.author,
            }
    if not rows:
        return list_datasets(workspace)[tidy_name(dataset)][-1], 0
    note = f"Confirmed {pluralize(len(rows), 'flagged prompt')} of {run.name}."
    version, _ = import_dataset(workspace, list(rows.values()), dataset, add=True, note=note)
    return version, len(rows)
