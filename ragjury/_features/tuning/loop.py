"""Running a study from its first round to its outcome, and rolling it back.

Each step is stored before the next begins, so a study that is killed resumes where it stopped.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ragjury._core.job_lease import Cancelled, JobLease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError
from ragjury._features.datasets import load_golden
from ragjury._features.runs import corpus_for, find_target
from ragjury._features.tuning import decisions, params_file
from ragjury._features.tuning.config import StudyConfig
from ragjury._features.tuning.estimate import StudyEstimate, estimate_study
from ragjury._features.tuning.proposers import Proposers
from ragjury._features.tuning.start import check_metrics, start_or_resume, wait_until_idle
from ragjury._features.tuning.status import StudyStatus, study_status
from ragjury._features.tuning.trials import Trials
from ragjury._formatting import short_repr
from ragjury._records.llm import Usage
from ragjury._records.study import Outcome, Round, Study
from ragjury._store import jobs, studies
from ragjury._store.database import Transaction
from ragjury._writers import write_text

# This builds the content of the log beside the parameter file. The log has sentences, which are
# `_render`'s to write, so the caller passes it in.
LogBuilder = Callable[[StudyStatus], dict[str, Any]]


def run_study(
    workspace: Workspace,
    config: StudyConfig,
    build_log: LogBuilder,
    *,
    resume: bool = False,
    confirm: Callable[[StudyEstimate], None] | None = None,
    on_decision: Callable[[StudyStatus], None] | None = None,
) -> StudyStatus:
    """Run a study to its end. Whatever can be checked is checked before anything is stored.

    Args:
        resume: Whether to continue the study of that name, if there is one.
        confirm: Is shown what the judge would take. It may raise, to stop before anything is done.
        on_decision: Called each time that the study's last round has been decided.
    """
    with workspace.read("manage") as tx:
        stored = studies.named(tx, config.name)
    if stored and not resume:
        state = "has ended" if stored.outcome else "was begun already; --resume continues it"
        raise InputError(
            f"The study {short_repr(config.name)} {state}. A new study needs a new name."
        )
    if stored and stored.outcome:
        if confirm:
            confirm(StudyEstimate(Usage(), has_judged_metrics=False))
        return _load_and_log(workspace, config.name, build_log)

    # Left to each run, the settings' budget would begin afresh with every one of them.
    if config.budget is None:
        config = config.model_copy(update={"budget": workspace.settings.judge.budget})
    target = find_target(workspace, config.target, {})
    golden, _ = load_golden(workspace, config.golden)
    corpus = corpus_for(target, config.corpus, config.golden, golden)
    trials = Trials(workspace, config, target, corpus, config.criteria(workspace.settings))
    check_metrics(trials, golden)
    proposers = Proposers(config, workspace.judge_model)
    # Estimating also refuses a budget for a model without a price.
    estimate = estimate_study(trials, golden, stored)
    if confirm:
        confirm(estimate)

    lease = start_or_resume(trials, golden, stored)
    trials = replace(trials, progress=lease.report)
    try:
        with lease.working():
            return _run_rounds(trials, proposers, lease, build_log, on_decision)
    except RagJuryError as error:
        error.args = (f"{str(error).rstrip('.')}. What is done is kept; --resume continues it.",)
        raise


def _run_rounds(
    trials: Trials,
    proposers: Proposers,
    lease: JobLease,
    build_log: LogBuilder,
    on_decision: Callable[[StudyStatus], None] | None,
) -> StudyStatus:
    workspace = trials.workspace
    config = trials.config
    status = study_status(workspace, config.name)
    while True:
        study = status.study
        last = study.rounds[-1]
        # This is done here, and not beside the decision, so that resuming also does it after a
        # crash between the two.
        if last.decision == "accepted":
            previous = study.rounds[last.against or 0].parameters
            with _while_leased(workspace, lease):
                params_file.apply(Path(config.apply_to), last.parameters, previous)
        _write_log(status, build_log)
        if last.decision and last.number == len(config.schedule):
            break
        round_ = _next_step(trials, proposers, study)
        with _while_leased(workspace, lease) as tx:
            studies.save_round(tx, study.id, round_)
        status = study_status(workspace, config.name)
        if round_.decision and on_decision:
            on_decision(status)

    outcome = decisions.conclude_study(trials, study)
    with _while_leased(workspace, lease) as tx:
        _end(tx, study, outcome)
    return _load_and_log(workspace, config.name, build_log)


def _next_step(trials: Trials, proposers: Proposers, study: Study) -> Round:
    """Decide the round that is under way, or else propose the next."""
    last = study.rounds[-1]
    if last.decision:
        return proposers.next_round(trials, study)
    if last.number == 0:
        return decisions.measure_start(trials, study)
    return decisions.decide_round(trials, study, last)


@contextmanager
def _while_leased(workspace: Workspace, lease: JobLease) -> Iterator[Transaction]:
    """Open a transaction, unless this process has lost the study.

    A process that slept may wake to find its study resumed elsewhere, or rolled back.
    """
    with workspace.write() as tx:
        if not lease.renew(tx):
            raise Cancelled("Another process has taken the study over.")
        yield tx


def _end(tx: Transaction, study: Study, outcome: Outcome) -> None:
    if outcome.rolled_back:
        params_file.apply(Path(study.setup.apply_to), study.start.parameters, {})
    studies.save_outcome(tx, study, outcome)


def roll_back_study(workspace: Workspace, name: str, build_log: LogBuilder) -> StudyStatus:
    """Put the starting parameters back, which also ends a study that was interrupted."""
    study = study_status(workspace, name).study
    if study.in_force.number == 0:
        raise InputError(
            f"The study {short_repr(name)} has applied nothing that is still in force."
        )
    wait_until_idle(workspace, study)
    path = Path(study.setup.apply_to)
    applied = [round_.parameters for round_ in study.rounds if round_.was_in_force]
    if not any(params_file.holds(path, parameters) for parameters in applied):
        raise InputError(
            f"{path} no longer has the parameters of {short_repr(name)}. Roll back the study that "
            "changed it since, or edit the file."
        )
    outcome = study.outcome or Outcome("unchanged")
    with workspace.write() as tx:
        jobs.revoke_lease(tx, study.job_id)
        _end(tx, study, replace(outcome, rolled_back=True))
    return _load_and_log(workspace, name, build_log)


def _load_and_log(workspace: Workspace, name: str, build_log: LogBuilder) -> StudyStatus:
    status = study_status(workspace, name)
    _write_log(status, build_log)
    return status


def _write_log(status: StudyStatus, build_log: LogBuilder) -> None:
    text = json.dumps(build_log(status), indent=1, ensure_ascii=False)
    write_text(text + "\n", params_file.log_path(Path(status.study.setup.apply_to)))
