"""A study from its first round to its outcome. Each step is stored before the next begins."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from ragjury._core import job_lease
from ragjury._core.job_lease import Cancelled, JobLease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError, not_found_error
from ragjury._features.datasets import load_golden
from ragjury._features.runs import corpus_for, delete_run, find_target, plan_live_scoring
from ragjury._features.scoring import ScoringOptions
from ragjury._features.tuning import params_file, status
from ragjury._features.tuning.config import StudyConfig
from ragjury._features.tuning.proposers import Proposers
from ragjury._features.tuning.splits import split
from ragjury._features.tuning.trials import EvidenceWording, Trials, wanted
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.golden_files import GoldenSet
from ragjury._records.case import CaseRow
from ragjury._records.dataset import is_silver
from ragjury._records.job import TuneRequest
from ragjury._records.names import numbered
from ragjury._records.study import FINAL, Outcome, Round, Setup, Study
from ragjury._store import datasets, jobs, studies
from ragjury._store.bulk import digest
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._targets import secrets
from ragjury._targets.functions import CannotStart
from ragjury._writers import write_text


def run_study(
    workspace: Workspace,
    plan: StudyConfig,
    wording: EvidenceWording,
    *,
    resume: bool = False,
    on_round: Callable[[Round], None] = lambda one: None,
) -> Study:
    """What can be checked is checked before anything is stored."""
    with workspace.read("manage") as tx:
        known = studies.named(tx, plan.name)
    if known and not resume:
        what = "has ended" if known.outcome else "was begun already; --resume goes on with it"
        raise InputError(f"The study {short_repr(plan.name)} {what}. A new study needs a new name.")
    if known and known.outcome:
        _write_log(workspace, known)
        return known
    if plan.budget is None:  # or the settings' would begin afresh with every run
        plan = plan.model_copy(update={"budget": workspace.settings.judge.budget})
    target = find_target(workspace, plan.target, {})
    gold, _ = load_golden(workspace, plan.golden)
    corpus = corpus_for(target, plan.corpus, plan.golden, gold)
    criteria = plan.criteria(workspace.settings)
    trials = Trials(
        workspace, plan, target, corpus, criteria, wording, lambda *done: lease.report(*done)
    )
    _check_metrics(trials, gold)
    proposers = Proposers(plan, trials)
    if known and known.setup.fingerprint != _fingerprint(trials):
        # With only the start measured, nothing has been decided under the old plan.
        if any(one.decision for one in known.rounds[1:]):
            raise InputError(
                f"The file, target or corpus of {short_repr(plan.name)} has changed since it "
                "began. "
                "Only its budget may. Set it back, or give it a new name."
            )
        _discard(workspace, known)
        known = None
    lease: JobLease = _take(trials, gold, known)
    try:
        with lease.working():
            return _work(trials, proposers, lease, on_round)
    except RagJuryError as error:
        raise type(error)(
            f"{str(error).rstrip('.')}. What is done is kept, and --resume goes on."
        ) from None


def _fingerprint(trials: Trials) -> str:
    """Rounds under another system would be compared with those before them."""
    own = trials.target.settings
    system = [
        trials.target.display_name,
        secrets.recordable([own.parameters, own.request, own.response]),
    ]
    return digest(json.dumps([trials.plan.fingerprint, system, dict(trials.corpus or {})]))


def _check_metrics(trials: Trials, gold: GoldenSet) -> None:
    # Imported scores are known only once the target has answered.
    asked = [*wanted(trials.plan, trials.criteria), *trials.plan.metrics]
    asked += trials.criteria.baseline.tolerance
    options = ScoringOptions([name for name in asked if not name.startswith("imported")])
    known = plan_live_scoring(trials.workspace, gold, options).names
    for name in trials.plan.objectives:
        if name not in known and not name.startswith("imported."):
            raise InputError(f"objectives: {not_found_error('metric', name, known)}")


def _discard(workspace: Workspace, study: Study) -> None:
    job_lease.wait_for_job(workspace, study.job_id, _busy(study.name))
    for run in workspace.runs():
        if run.provenance.get("study") == study.name:
            delete_run(workspace, run.name)
    with workspace.write() as tx:
        studies.remove(tx, study)


def _busy(name: str) -> InputError:
    return InputError(f"The study {short_repr(name)} is running in another process.")


def _take(trials: Trials, gold: GoldenSet, known: Study | None) -> JobLease:
    """Begin the study, or take it over from a process that has died."""
    workspace, plan = trials.workspace, trials.plan
    if known:
        job_lease.wait_for_job(workspace, known.job_id, _busy(plan.name))
    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        now = studies.named(tx, plan.name)
        if (now and now.job_id) != (known and known.job_id):
            raise _busy(plan.name)
        for other in _others(tx, plan.name):
            is_running = jobs.list_jobs(tx, job_id=other.job_id)[0].state == "running"
            if is_running and other.setup.apply_to == plan.apply_to:
                raise InputError(
                    f"The study {short_repr(other.name)} is changing {plan.apply_to} too."
                )
        lease = job_lease.start_job(workspace, tx, TuneRequest(plan.name))
        if known:
            jobs.revoke_lease(tx, known.job_id)
            studies.change(tx, known, job_id=lease.job_id)
        else:
            start = Round(0, "start", params_file.starting(plan))
            studies.add(tx, plan.name, _set_up(tx, trials, gold), lease.job_id, start)
    return lease


def _others(tx: Transaction, name: str) -> list[Study]:
    return [
        own for other in studies.names(tx) if other != name and (own := studies.named(tx, other))
    ]


def _set_up(tx: Transaction, trials: Trials, gold: GoldenSet) -> Setup:
    plan, author, target = trials.plan, trials.workspace.actor.name, trials.target.display_name
    parts, notes = split(gold.cases, plan), []
    if silver := sum(map(is_silver, gold.cases)):
        notes.append(
            f"The golden set has {pluralize(silver, 'silver case')}, which nobody has approved."
        )
    if worn := _used_before(tx, plan.name, parts[FINAL]):
        notes.append(
            f"Cases of the final part were used by {format_list(worn)}. "
            "If that shaped this study, its "
            "final figure flatters it."
        )
    versions = {
        part: _stored(tx, f"{plan.name} {part}", cases, author) for part, cases in parts.items()
    }
    sizes = {part: len(cases) for part, cases in parts.items()}
    rounds, objectives = len(plan.schedule), list(plan.objectives)
    return Setup(
        _fingerprint(trials),
        target,
        plan.apply_to,
        rounds,
        objectives,
        versions,
        sizes,
        notes,
        bool(worn),
    )


def _used_before(tx: Transaction, name: str, final: list[CaseRow]) -> list[str]:
    asked = {case["question"] for case in final}
    ids = {version.reference: version.id for version in datasets.list_versions(tx)}
    return [
        other.name
        for other in _others(tx, name)
        if any(
            case["question"] in asked
            for part, reference in other.setup.parts.items()
            if part != FINAL or (other.outcome and other.outcome.runs)
            for case in datasets.members(tx, ids[reference])
        )
    ]


def _stored(tx: Transaction, wanted: str, cases: list[CaseRow], author: str | None) -> str:
    # A study that is begun anew takes the names of its earlier parts.
    taken = {
        version.dataset for version in datasets.list_versions(tx) if not version.is_study_split
    }
    name = next(name for name in numbered(wanted) if name not in taken)
    ids = datasets.store_cases(tx, cases)
    note = "Split off by a tuning study."
    version_id = datasets.add_version(tx, name, cases, ids, note, author, is_study_split=True)
    return next(v.reference for v in datasets.list_versions(tx) if v.id == version_id)


def _work(
    trials: Trials, proposers: Proposers, lease: JobLease, on_round: Callable[[Round], None]
) -> Study:
    workspace, plan = trials.workspace, trials.plan
    while True:
        study = status.study_named(workspace, plan.name)
        last = study.rounds[-1]
        # Here, and not beside the decision, so that a crash between the two is made up for.
        if last.decision == "accepted":
            before = study.rounds[last.against or 0].parameters
            with _held(workspace, lease):
                params_file.apply(Path(plan.apply_to), last.parameters, before)
        _write_log(workspace, study)
        if last.decision and last.number == len(plan.schedule):
            break
        one = proposers.next_round(study) if last.decision else _decided(trials, study, last)
        with _held(workspace, lease) as tx:
            studies.save_round(tx, study.id, one)
        if one.decision:
            on_round(one)
    outcome = trials.concluded(study)
    with _held(workspace, lease) as tx:
        study = _end(tx, study, outcome)
    _write_log(workspace, study)
    return study


@contextmanager
def _held(workspace: Workspace, lease: JobLease) -> Iterator[Transaction]:
    """A process that slept may wake to find its study resumed elsewhere, or rolled back."""
    with workspace.write() as tx:
        if not lease.renew(tx):
            raise Cancelled("Another process has taken the study over.")
        yield tx


def _decided(trials: Trials, study: Study, one: Round) -> Round:
    if not one.number:
        return trials.started(study)
    try:
        return trials.decided(study, one)
    except CannotStart as error:
        return replace(one, decision="rolled back", reason=str(error))


def _end(tx: Transaction, study: Study, outcome: Outcome) -> Study:
    if outcome.rolled_back:
        params_file.apply(Path(study.setup.apply_to), study.rounds[0].parameters, {})
    studies.change(tx, study, outcome=asdict(outcome))
    return replace(study, outcome=outcome)


def roll_back_study(workspace: Workspace, name: str) -> Study:
    """Put the starting parameters back, which also ends a study that was interrupted."""
    study = status.study_named(workspace, name)
    if not study.in_force.number:
        raise InputError(
            f"The study {short_repr(name)} has applied nothing that is still in force."
        )
    job_lease.wait_for_job(workspace, study.job_id, _busy(name))
    outcome = study.outcome or Outcome("unchanged", "It was ended before the final part was used.")
    path = Path(study.setup.apply_to)
    own = (one.parameters for one in study.rounds if one.decision in ("start", "accepted"))
    if not any(params_file.holds(path, parameters) for parameters in own):
        raise InputError(
            f"{path} no longer has the parameters of {short_repr(name)}. Roll back the study that "
            "changed it since, or edit the file."
        )
    with workspace.write() as tx:
        jobs.revoke_lease(tx, study.job_id)
        study = _end(tx, study, replace(outcome, rolled_back=True))
    _write_log(workspace, study)
    return study


def _write_log(workspace: Workspace, study: Study) -> None:
    document = status.study_status(workspace, study).to_dict()
    text = json.dumps(document, indent=1, ensure_ascii=False)
    write_text(text + "\n", params_file.log_of(Path(study.setup.apply_to)))
