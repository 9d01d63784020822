"""The process that takes queued jobs, one at a time, and scores streams' new records."""

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from ragjury._core import job_lease
from ragjury._core.job_lease import Cancelled, JobLease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError
from ragjury._features.db_health import diagnose_database, find_database
from ragjury._features.generation import GenerationConfig, generate_cases
from ragjury._features.monitoring import list_streams, score_new_records
from ragjury._features.runs import find_target, run_live
from ragjury._features.scoring import ScoringOptions, ScoringRunner, for_run
from ragjury._formatting import format_list, short_repr
from ragjury._records.job import Job
from ragjury._records.llm import Usage
from ragjury._store import jobs, pending

_POLL_S = 0.3
# New records are scored together, every so often.
_STREAM_S, _STREAM_RETRY_S = 2, 15
_MOST_RESTARTS = 5


def work(
    open_workspace: Callable[[], Workspace], say: Callable[[str], None], idle_s: float | None
) -> None:
    """Ends after `idle_s` with nothing to do, if that is given."""
    workspace, busy_at, trouble = open_workspace(), time.monotonic(), ""
    # By stream: when the worker next looks at it.
    due: dict[int, float] = {}
    while idle_s is None or time.monotonic() - busy_at < idle_s:
        try:
            with workspace.read() as tx:
                is_wanted = jobs.next_waiting(tx) is not None
            # Opened again, for the settings as they are now.
            if is_wanted and (job := work_once(open_workspace())):
                say(f"Job {job.id} on {job.run or job.kind}: {job.state}. {job.message}".strip())
                busy_at, trouble = time.monotonic(), ""
                continue
            for stream in list_streams(workspace):
                if stream.is_behind and due.get(stream.run_id, 0) < time.monotonic():
                    problem = score_new_records(open_workspace(), stream)
                    if problem and problem != stream.problem:
                        say(f"Stream {stream.name}: {problem}")
                    busy_at = busy_at if problem else time.monotonic()
                    due[stream.run_id] = time.monotonic() + (
                        _STREAM_RETRY_S if problem else _STREAM_S
                    )
        except RagJuryError as error:  # the database may come back
            if trouble != str(error):
                say(trouble := str(error))
        time.sleep(_POLL_S)


def work_once(workspace: Workspace) -> Job | None:
    """Take the oldest waiting job as far as it goes, and return it as it then stands."""
    token = job_lease.new_token()
    with workspace.write() as tx:
        job_id = jobs.next_waiting(tx)
        if job_id is None or not jobs.claim(tx, job_id, token):
            return None
        (job,) = jobs.list_jobs(tx, job_id=job_id)
    hold = JobLease(workspace, job.id, token)
    try:
        with hold.working(if_interrupted="queued"):
            _carry_out(workspace, job, hold)
    except RagJuryError:
        pass  # the job's row says why
    except Exception:
        traceback.print_exc()
    with workspace.write() as tx:
        if job.kind == "drill":  # a migration may set a password
            jobs.replace_ended_request(tx, job.id, job.request | {"ddl": None})
        return next(iter(jobs.list_jobs(tx, job_id=job.id)), None)


def _carry_out(workspace: Workspace, job: Job, hold: JobLease) -> None:
    if job.restarts > _MOST_RESTARTS:
        raise InputError(f"Its worker died {_MOST_RESTARTS} times without getting any further.")
    {"score": _score, "drill": _drill, "run": _ask, "generate": _generate}[job.kind](
        workspace, job, hold
    )


class _AwaitsConsent(Exception):
    pass


def _generate(workspace: Workspace, job: Job, hold: JobLease) -> None:
    request = job.request
    with workspace.read() as tx:
        corpus = {k: row["text"] for k, row in pending.load(tx, request["corpus"]).items()}

    def review(estimate: Usage, _: list[str]) -> None:
        if estimate.calls and not request.get("accepted"):
            hold.ending = {"state": "ready", "estimate": asdict(estimate)}
            raise _AwaitsConsent

    with suppress(_AwaitsConsent):
        found = generate_cases(
            workspace.acting_as("admin", job.author or "unknown"),
            corpus,
            request["dataset"],
            GenerationConfig(**request["recipe"]),
            budget=request["budget"],
            review=review,
            progress=hold.report,
            job_id=job.id,
            spent=job.usage,
        )
        hold.ending = {"state": "done", "request": request | {"result": found.to_dict()}}
        with workspace.write() as tx:
            pending.forget(tx, request["corpus"])


def _ask(workspace: Workspace, job: Job, hold: JobLease) -> None:
    request = job.request
    if request["target"] not in workspace.settings.targets:
        raise InputError(f"The worker's settings name no target {short_repr(request['target'])}.")
    run, _ = run_live(
        workspace.acting_as("admin", job.author),
        request["golden"],
        find_target(workspace, request["target"], {}),
        name=request["name"],
        robustness=request["robustness"],
        progress=hold.report,
    )
    hold.ending = {"state": "done", "message": run.name}


def _drill(workspace: Workspace, job: Job, hold: JobLease) -> None:
    request = job.request
    target = find_database(workspace, request["database"])
    if target.location != request["location"]:
        raise InputError(f"For the worker, {target.name} is another database: {target.location}.")
    diagnose_database(workspace, target, drills=request["drills"], ddl=request["ddl"])


def _score(workspace: Workspace, job: Job, hold: JobLease) -> None:
    run, request = workspace.run(job.request.get("run") or job.run or ""), job.request
    order = ScoringOptions(
        request["metrics"], request["rubric"], request["budget"], request["resumes"]
    )
    choice = for_run(workspace, run, order)
    # Or it would replace scores, and spend money, in ways that nobody agreed to.
    asked = request["fingerprints"]
    if changed := [
        o.metric.name for o in choice.offers if asked.get(o.metric.name) != o.fingerprint
    ]:
        raise InputError(
            "The worker's version, model, "
            f"rubric or settings for {format_list(changed)} are not those "
            "that the job was asked for with. Nothing was changed."
        )
    scoring = ScoringRunner(workspace, order, choice, hold, job.usage)
    if not request.get("accepted"):
        scoring.estimate_run(run)
        if scoring.estimate.calls:
            hold.ending = {"state": "ready", "estimate": asdict(scoring.estimate)}
            return
    with workspace.write() as tx:
        scoring.plan(tx, run.id)
        # Whoever takes over from here goes on with this plan, instead of making it again.
        if not hold.change(tx, request=request | {"accepted": True, "resumes": True}):
            raise Cancelled
    scoring.finish(run)
