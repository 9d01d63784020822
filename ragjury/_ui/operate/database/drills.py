"""The drills of the Database page: their latest results, and the form that runs them."""

from collections.abc import Sequence

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._features.db_health import (
    DatabaseToDiagnose,
    latest_drill,
    read_checks,
    stored_diagnosis,
    submit_drill,
)
from ragjury._records.diagnosis import DRILL_CHECKS, Reading
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.markup import heading, notice, show

_DRILLS = {
    "writes": "Time inserts and upserts, on an empty copy of each table",
    "backup": "Dump the database, restore it into a fresh one, and compare",
}


def draw(
    workspace: Workspace,
    database: DatabaseToDiagnose | None,
    readings: Sequence[Reading],
    ticked: str = "",
) -> None:
    """Show the latest result of each drill and, to an admin, the form that runs them."""
    latest = {drill: reading for reading in readings for drill in reading.drills}
    if database is None and not latest:
        return
    lead = "They write only to scratch objects, which are then removed, but do load the server."
    heading("Drills", lead, 2)
    results = [
        (reading.at, check)
        for drill, reading in latest.items()
        for check in stored_diagnosis(workspace, reading).checks
        if check.name in DRILL_CHECKS[drill]
    ]
    if results:
        show("db_health/drills", results=results)
    if database is None or not workspace.actor.may("manage"):
        return
    job = latest_drill(workspace, database)
    if job and job.is_open:
        _wait_for(workspace, database)
        return
    if job and job.state == "failed":
        notice(f"The last drill could not run. {job.message}", "bad")
    with st.container(border=True):
        chosen = [name for name, words in _DRILLS.items() if st.checkbox(words, name == ticked)]
        has_queries = bool(read_checks(workspace, database).queries)
        ddl = st.text_area(
            "Rehearse a migration on a scratch copy, against the named queries",
            placeholder="ALTER TABLE papers RENAME COLUMN title TO heading;"
            if has_queries
            else "This needs queries to time, which the Set-up tab takes.",
            disabled=not has_queries,
        )
        if st.button("Run the drills", disabled=not (chosen or ddl.strip())):
            with forms.attempt():
                submit_drill(workspace, database, chosen, ddl.strip() or None)
                st.rerun()


def _wait_for(workspace: Workspace, database: DatabaseToDiagnose) -> None:
    def draw() -> bool:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
        if not ((job := latest_drill(workspace, database)) and job.is_open):
            return False
        state = "running" if job.state == "running" else "waiting for a worker"
        notice(f"The drills are {state}. You can close this tab.")
        return True

    job_progress.follow(draw)
