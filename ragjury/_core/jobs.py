"""Work in the background: asking for it, watching it and stopping it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from ragjury._core import diagnosing, golden, holding, importing, ordering
from ragjury._core.diagnosing import Target
from ragjury._core.generation.recipe import Recipe
from ragjury._core.judge_session import Session
from ragjury._core.llm_scoring import JudgeWork
from ragjury._core.ordering import Choice, Order
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, unknown
from ragjury._paths import bundled
from ragjury._records.job import Job
from ragjury._records.llm import Usage
from ragjury._records.run import RunInfo
from ragjury._store import jobs, pending, scores, streams
from ragjury._store.bulk import batches

_RESPAWN_S = 5
# By database: the worker that this process started, and when.
_workers: dict[str, tuple["subprocess.Popen[bytes]", float]] = {}
_spawning = threading.Lock()


def submit(
    workspace: Workspace,
    run: RunInfo,
    metrics: Sequence[str],
    *,
    rubric: str | None = None,
    budget: float | None = None,
) -> int:
    """Queue it for a worker. If it needs calls, it will wait for `accept` after its estimate.

    With no metrics named it finishes what is unfinished, or else tries the errors again.
    """
    choice = ordering.for_run(workspace, run, Order(metrics, rubric, budget))
    if not choice.offers:
        raise InputError(" ".join(choice.notes) or "There is nothing to score.")
    if choice.judged:  # a budget without a price is refused now, not by the worker
        budget = JudgeWork(workspace, choice.judged, budget, Usage()).meter.budget
    request = {
        "metrics": [offer.metric.name for offer in choice.offers],
        "fingerprints": {offer.metric.name: offer.fingerprint for offer in choice.offers},
        "run": run.lasting_name,
        "rubric": rubric,
        "budget": budget,
        "resumes": not choice.retries,
    }
    with workspace.write() as tx:
        holding.require_free(tx, run, queued_too=True)
        author = workspace.actor.name
        return jobs.add(
            tx,
            run.id,
            state="queued",
            by_worker=True,
            author=author,
            request=request,
            message=" ".join(choice.notes),
        )


def submit_plan(workspace: Workspace, run: RunInfo, choice: Choice) -> None:
    """Give a new run these very metrics, as pending, and queue their scoring."""
    with workspace.write() as tx:
        for offer in choice.offers:
            scores.add_metric(tx, run.id, offer.metric, offer.fingerprint, offer.settings)
    submit(workspace, run, [])


def store_and_queue(
    workspace: Workspace, drafts: Sequence[importing.Draft], name: str | None
) -> RunInfo:
    """Store them now, and leave their quick metrics to a worker. Returns the first."""
    stored = [
        run for run, _ in importing.store_all(workspace, drafts, name=name, choice=Choice([]))
    ]
    for run in stored:
        submit_plan(workspace, run, ordering.for_columns(workspace, run.columns, Order()))
    return stored[0]


def accept(workspace: Workspace, job: Job) -> None:
    with workspace.write() as tx:
        if not jobs.accept(tx, job.id, job.request | {"accepted": True}):
            raise InputError("This job has been started or cancelled in the meantime.")


def cancel(workspace: Workspace, job: Job) -> None:
    with workspace.write() as tx:
        jobs.cancel(tx, job.id)
        if job.kind == "generate":
            pending.forget(tx, job.request["corpus"])


def list_jobs(
    workspace: Workspace, run: RunInfo | None = None, most: int | None = None
) -> list[Job]:
    """Newest first."""
    with workspace.read() as tx:
        return jobs.list_jobs(tx, run_id=run.id if run else None, kind="score", most=most)


def submit_drill(
    workspace: Workspace, target: Target, drills: Sequence[str], ddl: str | None
) -> None:
    """By the target's name: its URL is never stored."""
    wanted = diagnosing.wanted_drills(target, diagnosing.read_checks(target), drills, ddl)
    request = {"database": target.name, "location": target.location, "drills": wanted, "ddl": ddl}
    with workspace.write() as tx:
        author = workspace.actor.name
        jobs.insert_job(
            tx, kind="drill", state="queued", by_worker=True, author=author, request=request
        )


def latest_drill(workspace: Workspace, target: Target) -> Job | None:
    with workspace.read("manage") as tx:
        drills = jobs.list_jobs(tx, kind="drill", most=100)
    return next((job for job in drills if job.request["location"] == target.location), None)


def submit_run(
    workspace: Workspace, target: str, dataset: str, name: str | None, *, robustness: bool
) -> None:
    """Only a target that the settings name: a page must not choose what is called."""
    if target not in workspace.settings.targets:
        raise unknown("target", target, workspace.settings.targets)
    with workspace.write() as tx:
        if any(job.is_open for job in jobs.list_jobs(tx, kind="run", most=1)):
            raise InputError("A system is being asked already. Wait for that, or cancel it.")
        request = {
            "target": target,
            "golden": golden.version_named(tx, dataset).reference,
            "name": name and importing.free_name(tx, name, ""),
            "robustness": robustness,
        }
        author = workspace.actor.name
        jobs.insert_job(
            tx, kind="run", state="queued", by_worker=True, author=author, request=request
        )


def submit_generation(
    workspace: Workspace,
    corpus: Mapping[str, str],
    dataset: str,
    recipe: Recipe,
    budget: float | None,
) -> None:
    """It will wait for `accept` after its estimate. The documents wait beside it."""
    dataset, key = golden.checked_dataset_name(dataset), f"corpus {holding.new_token()}"
    budget = Session(workspace, budget).meter.budget  # a missing judge or price is refused now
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


def latest(workspace: Workspace, kind: str) -> Job | None:
    with workspace.read("manage") as tx:
        return next(iter(jobs.list_jobs(tx, kind=kind, most=1)), None)


def ensure_worker(workspace: Workspace, *, demo: bool = False) -> None:
    """Start one if work is waiting. It outlives this process, and ends when it has been idle."""
    with workspace.read("manage") as tx:
        if not (jobs.next_waiting(tx) or any(s.is_behind for s in streams.list_streams(tx))):
            return
    with _spawning:
        if known := _workers.get(workspace.db.label):
            process, started = known
            if process.poll() is None or time.monotonic() - started < _RESPAWN_S:
                return
        environment = dict(os.environ)
        if bundled("pyproject.toml").exists():  # a clone, which need not be installed
            paths = filter(None, [str(bundled()), environment.get("PYTHONPATH")])
            environment["PYTHONPATH"] = os.pathsep.join(paths)
        process = subprocess.Popen(
            # -P keeps the user's files in the working folder from hiding our libraries.
            [sys.executable, "-P", "-m", "ragjury", "worker", "--until-idle", *["--demo"] * demo],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        _workers[workspace.db.label] = process, time.monotonic()
