"""Queueing the generation of a test set for the worker."""

from collections.abc import Mapping
from dataclasses import asdict

from ragjury._core import job_lease
from ragjury._core.judge_session import JudgeSession
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import checked_dataset_name
from ragjury._features.generation.config import GenerationConfig
from ragjury._store import jobs, pending
from ragjury._store.bulk import batches


def submit_generation(
    workspace: Workspace,
    corpus: Mapping[str, str],
    dataset: str,
    recipe: GenerationConfig,
    budget: float | None,
) -> None:
    """It will wait for `accept` after its estimate. The documents wait beside it."""
    dataset, key = checked_dataset_name(dataset), f"corpus {job_lease.new_token()}"
    budget = JudgeSession(
        workspace, budget
    ).usage_tracker.budget  # a missing judge or price is refused now
    request = {"corpus": key, "dataset": dataset, "recipe": asdict(recipe), "budget": budget}
    with workspace.write() as tx:
        for job in jobs.list_jobs(tx, kind="generate", most=1):
            if job.is_open:
                raise InputError("Questions are being written already. Wait, or cancel that.")
            pending.forget(tx, job.request["corpus"])
        for part in batches(corpus.items()):
            pending.keep(tx, key, {name: {"text": text} for name, text in part})
        author = workspace.actor.name
        jobs.insert_job(
            tx, kind="generate", state="queued", by_worker=True, author=author, request=request
        )
