"""Is the database healthy, and what do I do about it?"""

from collections.abc import Sequence

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError, not_found_error
from ragjury._features.db_health import (
    OWN_STORE,
    DatabaseToDiagnose,
    database_growth,
    database_names,
    diagnose_database,
    diagnosed_locations,
    diagnosis_history,
    find_database,
    latest_drill,
    stored_diagnosis,
    submit_drill,
)
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import DRILL_CHECKS, Diagnosis, Reading
from ragjury._ui.widgets import charts, forms, job_progress, routes
from ragjury._ui.widgets.markup import heading, notice, show

_MOST_TABLES = 15
_DRILLS = {
    "writes": "Time inserts and upserts, on an empty copy of each table",
    "backup": "Dump the database, restore it into a fresh one, and compare",
}
_QUICKLY_CHECKED = 20_000


def page(workspace: Workspace) -> None:
    targets, problems = {}, {}
    for name in database_names(workspace):
        try:
            targets[name] = find_database(workspace, name)
        except RagJuryError as error:
            problems[name] = str(error)
    # One that was diagnosed from the command line has a history here, but no URL is kept.
    known = {target.location for target in targets.values()}
    others = (
        [] if routes.in_demo() else [p for p in diagnosed_locations(workspace) if p not in known]
    )
    options = [*database_names(workspace), *others]
    if (asked := st.query_params.get("database", options[0])) not in options:
        raise not_found_error("database", asked, options)

    words, picker, button = st.columns([3.6, 1.3, 0.8], vertical_alignment="bottom")
    with picker:
        name = routes.choice("Database", "database", options, describe=_title)
    target = targets.get(name)
    location = target.location if target else name
    may_run = target is not None and workspace.actor.may("manage")
    is_asked = may_run and button.button("Check now", type="primary", width="stretch")
    trouble = st.container()
    if target and may_run and (is_asked or _is_first_look(workspace, target)):
        with trouble, forms.attempt(), st.spinner("Checking…"):
            diagnose_database(workspace, target)
    if name in problems:
        notice(problems[name], "bad")

    readings = diagnosis_history(workspace, location)
    found = stored_diagnosis(workspace, readings[-1]) if readings else None
    with words:
        if found:
            heading(found.verdict, _lead(found, name, target))
        else:
            heading(
                f"{_title(name)} has not been checked",
                ("“Check now” does." if may_run else "An admin can check it.") if target else "",
            )
    if found:
        show("db_health/findings", groups=found.grouped("fail", "warn"))
        _history(readings)
        show("db_health/diagnosis", found=found, tables=found.tables[:_MOST_TABLES])
    if target and target.address:
        _drills(workspace, target, readings)
    if database_names(workspace) == [OWN_STORE]:
        show("db_health/connect_database", in_demo=routes.in_demo())


def _title(name: str) -> str:
    return "RagJury's own store" if name == OWN_STORE else name


def _is_first_look(workspace: Workspace, target: DatabaseToDiagnose) -> bool:
    """Once a visit, so that a server that is down is not tried at every click."""
    # Checking a large store reads all of it, so that waits to be asked for.
    if target.name == OWN_STORE and sum(r.cases for r in workspace.runs()) > _QUICKLY_CHECKED:
        return False
    tried = st.session_state.setdefault("databases tried", set())
    is_first = target.location not in tried
    tried.add(target.location)
    return is_first and not diagnosis_history(workspace, target.location)


def _lead(found: Diagnosis, name: str, target: DatabaseToDiagnose | None) -> str:
    where = f" at {found.database}" if target and target.address else ""
    passed = f"{len(found.having('pass')):,} of {pluralize(len(found.checks), 'check')} pass."
    return f"{_title(name)}{where}, as of {found.created_at:%Y-%m-%d %H:%M} UTC. {passed}"


def _history(readings: Sequence[Reading]) -> None:
    if len(readings) < 2:
        return
    growth = database_growth(readings) or "Growth a week shows once the checks span a day"
    heading("Over time", f"{growth}.", 2)
    size, latency = st.columns([1, 1.5])
    with size:
        sizes = [(r.at, r.bytes / 2**20) for r in readings if r.bytes is not None]
        charts.over_time("Size", {"database": sizes}, "MB")
    series = {
        name: [(r.at, r.latencies[name]) for r in readings if name in r.latencies]
        for name in dict.fromkeys(name for r in reversed(readings) for name in r.latencies)
    }
    if series:
        with latency:
            charts.over_time("p95 latency", dict(list(series.items())[:8]), "ms")


def _drills(workspace: Workspace, target: DatabaseToDiagnose, readings: Sequence[Reading]) -> None:
    lead = "They write only to scratch objects, which are then removed, but do load the server."
    heading("Drills", lead, 2)
    latest = {drill: reading for reading in readings for drill in reading.drills}
    results = [
        (reading.at, check)
        for drill, reading in latest.items()
        for check in stored_diagnosis(workspace, reading).checks
        if check.name in DRILL_CHECKS[drill]
    ]
    if results:
        show("db_health/drills", results=results)
    if not workspace.actor.may("manage"):
        return
    job = latest_drill(workspace, target)
    if job and job.is_open:
        _wait_for(workspace, target)
        return
    if job and job.state == "failed":
        notice(f"The last drill could not run. {job.message}", "bad")
    with st.container(border=True):
        chosen = [name for name, words in _DRILLS.items() if st.checkbox(words)]
        has_queries = bool(target.checks) or target.name == OWN_STORE
        ddl = st.text_area(
            "Rehearse a migration on a scratch copy, against the named queries",
            placeholder="ALTER TABLE papers RENAME COLUMN title TO heading;"
            if has_queries
            else "This needs a checks file with named queries, in ragjury.toml.",
            disabled=not has_queries,
        )
        if st.button("Run the drills", disabled=not (chosen or ddl.strip())):
            with forms.attempt():
                submit_drill(workspace, target, chosen, ddl.strip() or None)
                st.rerun()


def _wait_for(workspace: Workspace, target: DatabaseToDiagnose) -> None:
    def draw() -> bool:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
        if not ((job := latest_drill(workspace, target)) and job.is_open):
            return False
        state = "running" if job.state == "running" else "waiting for a worker"
        notice(f"The drills are {state}. You can close this tab.")
        return True

    job_progress.follow(draw)
