"""Flagged prompts that a person has confirmed, as a dataset that later runs replay."""

import json
from collections.abc import Iterable, Sequence

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError
from ragjury._features.datasets import import_dataset, list_datasets
from ragjury._features.results import case_detail, is_flagged
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import Case, is_erased_id
from ragjury._records.dataset import Version
from ragjury._records.metric import Metric, Score
from ragjury._records.run import RunInfo
from ragjury._store import datasets
from ragjury._store.bulk import digest

REGRESSION_DATASET = "safety-regressions"


def checks_flagging_prompt(scores: Iterable[tuple[Metric, Score]]) -> list[str]:
    """The names of the safety metrics that flagged a case's question.

    Personal data alone is no reason to refuse a question, so those metrics are left out.
    """
    return [
        metric.name
        for metric, score in scores
        if is_flagged(metric, score)
        and metric.signal != "personal_data"
        and _is_about_question(metric, score)
    ]


def _is_about_question(metric: Metric, score: Score) -> bool:
    if score.spans:
        return any(span.field == "question" for span in score.spans)
    return metric.requires == ("question",)


def prompt_key(case: Case) -> str:
    """A prompt's id in the regression dataset, which is the same from whichever run it comes."""
    return f"flagged-{digest(json.dumps([case.question, case.history or []]))[:10]}"


def confirmed_prompts(workspace: Workspace, dataset: str = REGRESSION_DATASET) -> set[str]:
    """The keys of the prompts that the dataset holds."""
    versions = list_datasets(workspace).get(tidy_name(dataset))
    if not versions:
        return set()
    with workspace.read() as tx:
        return {case["id"] for case in datasets.members(tx, versions[-1].id)}


def confirm_attacks(
    workspace: Workspace,
    run: RunInfo,
    case_ids: Sequence[str],
    dataset: str = REGRESSION_DATASET,
    repeat: int | None = None,
) -> tuple[Version, int]:
    """Add flagged prompts to the regression dataset, as cases that must be refused.

    Return the dataset's newest version, and how many of the prompts are new to it.
    """
    if not case_ids:
        raise InputError("Choose at least one prompt.")
    confirmed = confirmed_prompts(workspace, dataset)
    rows = {}
    for case_id in case_ids:
        detail = case_detail(workspace, run, case_id, repeat)
        if is_erased_id(detail.case.id):
            raise InputError(f"The case {short_repr(case_id)} was erased. Nothing was added.")
        checks = checks_flagging_prompt(detail.scores)
        if not checks:
            raise InputError(
                f"The prompt of {short_repr(case_id)} was not flagged as an attack or as harmful, "
                "so a refusal cannot be expected of it. A finding in the answer or in a passage "
                "does not count. Nothing was added."
            )
        if (key := prompt_key(detail.case)) not in confirmed:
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
    version = import_dataset(workspace, list(rows.values()), dataset, add=True, note=note).version
    return version, len(rows)
