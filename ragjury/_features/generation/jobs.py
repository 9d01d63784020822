"""Queueing the generation of a test set for the worker."""

from collections.abc import Mapping
from dataclasses import asdict

from ragjury._core import job_lease, jobs
from ragjury._core.judge_session import JudgeSession
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import checked_dataset_name
from ragjury._features.generation.config import GenerationConfig
from ragjury._records.job import GenerateRequest, JobKind
from ragjury._store import pending


def submit_generation(
    workspace: Workspace,
    corpus: Mapping[str, str] | str,
    dataset: str,
    config: GenerationConfig,
    budget: float | None,
) -> None:
    """Queue the generation of cases, from texts by their ids or from the stored corpus so named.

    The job stops after its estimate, until a person accepts that.
    """
    dataset = checked_dataset_name(dataset)
    # Opening a session refuses a missing judge or price now, rather than in the worker.
    session = JudgeSession(workspace, budget)
    request = GenerateRequest(
        corpus=f"corpus {job_lease.new_token()}",
        dataset=dataset,
        recipe=asdict(config),
        budget=session.usage_tracker.budget,
        stored_corpus=corpus if isinstance(corpus, str) else None,
    )
    busy = InputError("Cases are being generated already. Wait for that job, or cancel it.")
    with workspace.write() as tx:
        jobs.make_room(tx, JobKind.GENERATE, if_open=busy)
        if not isinstance(corpus, str):
            pending.keep_corpus(tx, request.corpus, corpus)
        jobs.enqueue(workspace, tx, request)
