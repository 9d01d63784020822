"""Trying a finding's fix on a copy: its size first, then the job, then before and after."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._features.db_health import (
    DatabaseToDiagnose,
    StoredTrial,
    copy_size,
    fix_key,
    latest_trials,
    read_checks,
    submit_trial,
    trial_jobs,
)
from ragjury._records.diagnosis import FINDING_STATUSES, Check
from ragjury._records.job import Job
from ragjury._render.database import trials as words
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.markup import notice, show

# Holds the key of the fix whose size has been shown, and that size.
_ASKED = "trial asked"


@dataclass(frozen=True)
class Trials:
    """What is known of the trials of a page's fixes, each by its `fix_key`.

    `database` is `None` for one who may not try them, and where it cannot be connected to.
    """

    workspace: Workspace
    database: DatabaseToDiagnose | None
    results: dict[str, StoredTrial]
    jobs: dict[str, Job]


def load(
    workspace: Workspace,
    database: DatabaseToDiagnose | None,
    location: str,
    checks: Sequence[Check],
) -> Trials:
    """Read the trials of these findings, once for the whole page."""
    may_try = database is not None and workspace.actor.may("manage")
    # The jobs come first, so that one which ends meanwhile has its result or is still followed.
    latest_jobs = trial_jobs(workspace, location) if may_try else {}
    results = latest_trials(workspace, location, checks)
    return Trials(workspace, database if may_try else None, results, latest_jobs)


def draw(trials: Trials, check: Check, widget_key: str) -> None:
    """Show the latest trial of a finding's fix and, to an admin, the control that makes one."""
    if not check.trial_tables:
        if trials.database and check.status in FINDING_STATUSES:
            st.caption("This fix has not been tried: it acts on what only the live server has.")
        return
    key = fix_key(check)
    job = trials.jobs.get(key)
    if job and job.is_open:
        _follow(trials.workspace, job, widget_key)
        return
    if stored := trials.results.get(key):
        show("db_health/trial", stored=stored)
    if trials.database is None:
        return
    if job and not (stored and stored.created_at > job.created_at):
        if job.state == "failed":
            notice(job.message, "bad")
        elif job.state == "cancelled":
            notice("The last trial was cancelled, and no copy is left.")
    asked, size = st.session_state.get(_ASKED, (None, None))
    if asked == key:
        notice(words.size_sentence(size))
        _confirm(trials.workspace, trials.database, check, widget_key)
    elif st.button("Try it again" if stored else "Try this fix", key=f"try-{widget_key}"):
        with forms.attempt():
            file = read_checks(trials.workspace, trials.database)
            st.session_state[_ASKED] = (
                key,
                copy_size(trials.workspace, trials.database, file, check),
            )
            st.rerun()


def _confirm(
    workspace: Workspace, database: DatabaseToDiagnose, check: Check, widget_key: str
) -> None:
    with st.container(horizontal=True):
        is_confirmed = st.button("Copy and try", type="primary", key=f"confirm-{widget_key}")
        is_declined = st.button("Not now", key=f"decline-{widget_key}")
    if is_confirmed or is_declined:
        with forms.attempt():
            if is_confirmed:
                submit_trial(workspace, database, check)
            del st.session_state[_ASKED]
            st.rerun()


def _follow(workspace: Workspace, job: Job, widget_key: str) -> None:
    def draw_progress() -> bool:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
        if (current := jobs.find(workspace, job.id)) is None:
            return False
        if current.cancelling:
            doing = "Stopping, and dropping the copy"
        else:
            doing = words.STAGES[current.done] if current.state == "running" else "Waiting to start"
        notice(f"{doing}… You can close this tab.")
        return current.is_open

    job_progress.follow(draw_progress)
    if st.button("Cancel", key=f"cancel-{widget_key}", disabled=job.cancelling):
        jobs.cancel(workspace, job)
        st.rerun()
