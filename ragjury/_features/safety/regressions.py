"""Flagged prompts that a person has confirmed, as a dataset that later runs replay."""

import json
from collections.abc import Mapping, Sequence

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, count, quote
from ragjury._features.datasets import versions as golden
from ragjury._features.results import cases as browsing
from ragjury._features.results.highlights import CHECKS
from ragjury._records.case import Case
from ragjury._records.dataset import Version
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import datasets
from ragjury._store.bulk import digest

DATASET = "safety-regressions"


def against_the_prompt(found: Mapping[str, Score]) -> list[str]:
    """The checks that flagged the question. Personal data alone is no reason to refuse one."""
    return [
        name
        for name, score in found.items()
        if name in CHECKS and name != "pii" and any(s.field == "question" for s in score.spans)
    ]


def key_of(case: Case) -> str:
    """The same prompt is one case, from whichever run it comes."""
    return f"flagged-{digest(json.dumps([case.question, case.history or []]))[:10]}"


def confirmed(workspace: Workspace, dataset: str = DATASET) -> set[str]:
    """The keys of the prompts that the dataset holds."""
    versions = golden.list_datasets(workspace).get(tidy_name(dataset))
    with workspace.read() as tx:
        return {case["id"] for case in datasets.members(tx, versions[-1].id)} if versions else set()


def confirm(
    workspace: Workspace, run: RunInfo, case_ids: Sequence[str], dataset: str = DATASET
) -> tuple[Version, int]:
    """The dataset's newest version, and how many of the prompts are new to it."""
    if not case_ids:
        raise InputError("Choose at least one prompt.")
    known, rows = confirmed(workspace, dataset), {}
    for case_id in case_ids:
        detail = browsing.case_detail(workspace, run, case_id)
        checks = against_the_prompt({metric.name: score for metric, score in detail.scores})
        if not checks:
            raise InputError(
                f"The prompt of {quote(case_id)} was not flagged as an attack or as harmful, "
                "so a refusal cannot be expected of it. Nothing was added."
            )
        if (key := key_of(detail.case)) not in known:
            rows[key] = {
                "id": key,
                "question": detail.case.question,
                "history": detail.case.history,
                "answerable": False,
                "flagged_by": checks,
                "confirmed_by": workspace.author,
            }
    if not rows:
        return golden.list_datasets(workspace)[tidy_name(dataset)][-1], 0
    note = f"Confirmed {count(len(rows), 'flagged prompt')} of {run.name}."
    version, _ = golden.import_dataset(workspace, list(rows.values()), dataset, add=True, note=note)
    return version, len(rows)
