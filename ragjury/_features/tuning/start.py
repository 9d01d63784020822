"""Starting a study or resuming it: the checks, the stored splits, and the lease on its job."""

import json

from ragjury._core import job_lease
from ragjury._core.job_lease import JobLease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.runs import delete_run, plan_live_scoring
from ragjury._features.scoring import ScoringOptions
from ragjury._features.tuning import params_file
from ragjury._features.tuning.splits import split_cases
from ragjury._features.tuning.trials import Trials
from ragjury._formatting import short_repr
from ragjury._readers.golden_files import GoldenSet
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import is_silver
from ragjury._records.job import TuneRequest
from ragjury._records.names import numbered
from ragjury._records.study import FINAL, Round, Setup, Study
from ragjury._store import datasets, jobs, studies
from ragjury._store.bulk import digest
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._targets import secrets


def check_metrics(trials: Trials, golden: GoldenSet) -> None:
    """Refuse a metric that does not exist, or that this golden set cannot be scored with."""
    config = trials.config
    names = [*trials.required_metrics, *config.metrics, *trials.criteria.baseline.tolerance]
    # Imported scores are known only once the target has answered.
    options = ScoringOptions([name for name in names if not name.startswith("imported")])
    available = plan_live_scoring(trials.workspace, golden, options).names
    for name in config.objectives:
        if name not in available and not name.startswith("imported."):
            raise InputError(f"objectives: {not_found_error('metric', name, available)}")


def start_or_resume(trials: Trials, golden: GoldenSet, interrupted: Study | None) -> JobLease:
    """Store a new study, or take over an interrupted one, and return the lease on its job."""
    workspace = trials.workspace
    config = trials.config
    if interrupted:
        has_changed = interrupted.setup.fingerprint != _fingerprint(trials)
        # While only the start is measured, nothing has been decided under the old settings.
        if has_changed and any(round_.decision for round_ in interrupted.rounds[1:]):
            raise InputError(
                f"The file, target or corpus of {short_repr(config.name)} has changed since it "
                "began. Only its budget may change. Set it back, or give the study a new name."
            )
        wait_until_idle(workspace, interrupted)
        if has_changed:
            _discard(workspace, interrupted)
            interrupted = None

    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        # Another process may have started or resumed it since it was read.
        if _job_id(studies.named(tx, config.name)) != _job_id(interrupted):
            raise _busy_error(config.name)
        _check_file_is_free(tx, config.name, config.apply_to)
        lease = job_lease.start_job(workspace, tx, TuneRequest(config.name))
        if interrupted:
            jobs.revoke_lease(tx, interrupted.job_id)
            studies.save_job(tx, interrupted, lease.job_id)
        else:
            start = Round(0, "start", params_file.starting_parameters(config))
            studies.add(tx, config.name, _set_up(tx, trials, golden), lease.job_id, start)
    return lease


def wait_until_idle(workspace: Workspace, study: Study) -> None:
    """Wait for the lease of a process that has died to expire. Refuse if one is still working."""
    job_lease.wait_for_job(workspace, study.job_id, _busy_error(study.name))


def _busy_error(name: str) -> InputError:
    return InputError(f"The study {short_repr(name)} is running in another process.")


def _job_id(study: Study | None) -> int | None:
    return study.job_id if study else None


def _fingerprint(trials: Trials) -> str:
    """Hash the study's file, target and corpus. Rounds under two of these cannot be compared."""
    settings = trials.target.settings
    target = [
        trials.target.display_name,
        secrets.recordable([settings.parameters, settings.request, settings.response]),
    ]
    if settings.way_of_asking:
        target.append(settings.way_of_asking)
    return digest(json.dumps([trials.config.fingerprint, target, dict(trials.corpus or {})]))


def _discard(workspace: Workspace, study: Study) -> None:
    for run in workspace.runs(with_archived=True):
        if run.provenance.get("study") == study.name:
            delete_run(workspace, run)
    with workspace.write() as tx:
        studies.remove(tx, study)


def _other_studies(tx: Transaction, name: str) -> list[Study]:
    loaded = [studies.named(tx, other) for other in studies.names(tx) if other != name]
    return [study for study in loaded if study]


def _check_file_is_free(tx: Transaction, name: str, apply_to: str) -> None:
    for other in _other_studies(tx, name):
        (job,) = jobs.list_jobs(tx, job_id=other.job_id)
        if job.state == "running" and other.setup.apply_to == apply_to:
            raise InputError(f"The study {short_repr(other.name)} is changing {apply_to} too.")


def _set_up(tx: Transaction, trials: Trials, golden: GoldenSet) -> Setup:
    """Split the golden set, and store each split as a dataset."""
    config = trials.config
    splits = split_cases(golden.cases, config)
    earlier_studies = _studies_that_used(tx, config.name, splits[FINAL])
    author = trials.workspace.actor.name
    references = {
        split: _store_split(tx, f"{config.name} {split}", cases, author)
        for split, cases in splits.items()
    }
    return Setup(
        fingerprint=_fingerprint(trials),
        target=trials.target.display_name,
        apply_to=config.apply_to,
        rounds=len(config.schedule),
        objectives=list(config.objectives),
        splits=references,
        sizes={split: len(cases) for split, cases in splits.items()},
        reuses_final_split=bool(earlier_studies),
        earlier_studies=earlier_studies,
        silver_cases=sum(is_silver(case) for case in golden.cases),
    )


def _studies_that_used(tx: Transaction, name: str, final_cases: list[GoldenRow]) -> list[str]:
    """Return the names of the other studies that have run on any of these questions."""
    questions = {case["question"] for case in final_cases}
    versions = datasets.list_versions(tx, with_withdrawn=True)
    version_ids = {version.reference: version.id for version in versions}
    return [
        other.name
        for other in _other_studies(tx, name)
        if any(
            case["question"] in questions
            for reference in _used_splits(other)
            for case in datasets.members(tx, version_ids[reference])
        )
    ]


def _used_splits(study: Study) -> list[str]:
    has_used_final = study.outcome and study.outcome.runs
    splits = study.setup.splits
    return [reference for split, reference in splits.items() if split != FINAL or has_used_final]


def _store_split(tx: Transaction, name: str, cases: list[GoldenRow], author: str | None) -> str:
    """Store a split as a dataset version, and return its reference."""
    # A study that is begun anew reuses the names of its earlier splits, but never a user's dataset.
    stored = datasets.list_versions(tx, with_withdrawn=True)
    taken = {version.dataset for version in stored if not version.is_study_split}
    free_name = next(candidate for candidate in numbered(name) if candidate not in taken)
    case_ids = datasets.store_cases(tx, cases)
    note = "Split off by a tuning study."
    version_id = datasets.add_version(
        tx, free_name, cases, case_ids, note, author, is_study_split=True
    )
    versions = datasets.list_versions(tx)
    return next(version.reference for version in versions if version.id == version_id)
