"""The top of the Database page: its picker, its headline and its history."""

from collections.abc import Mapping, Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError, not_found_error
from ragjury._features.db_health import (
    OWN_STORE,
    DatabaseToDiagnose,
    database_names,
    diagnosed_locations,
    diagnosis_history,
    find_database,
    weekly_growth_bytes,
)
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Diagnosis, Reading, amount
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import heading

_MAX_CASES_CHECKED_UNASKED = 20_000


def configured_databases(
    workspace: Workspace,
) -> tuple[dict[str, DatabaseToDiagnose], dict[str, str]]:
    """The usable databases of the settings by name, and what is wrong with each of the others."""
    databases = {}
    problems = {}
    for name in database_names(workspace):
        try:
            databases[name] = find_database(workspace, name)
        except RagJuryError as error:
            problems[name] = str(error)
    return databases, problems


def pick_database(workspace: Workspace, databases: Mapping[str, DatabaseToDiagnose]) -> str:
    """Draw the drop-down of databases, and return the chosen one's name."""
    options = database_names(workspace)
    if not routes.in_demo():
        # One that was diagnosed from the command line has a history here, but no URL is kept.
        configured = {database.location for database in databases.values()}
        options += [place for place in diagnosed_locations(workspace) if place not in configured]
    requested = st.query_params.get("database", options[0])
    if requested not in options:
        raise not_found_error("database", requested, options)
    return routes.choice("Database", "database", options, describe=_title, resets=("check", "page"))


def _title(name: str) -> str:
    return "RagJury's own store" if name == OWN_STORE else name


def is_first_look(workspace: Workspace, database: DatabaseToDiagnose) -> bool:
    """Whether to check a database unasked, because it has never been checked.

    This is true once per visit, so that a server that is down is not tried at every click.
    """
    # Checking a large store reads all of it, so that waits to be asked for.
    if (
        database.name == OWN_STORE
        and sum(r.cases for r in workspace.runs(with_archived=True)) > _MAX_CASES_CHECKED_UNASKED
    ):
        return False
    tried = st.session_state.setdefault("databases tried", set())
    is_first = database.location not in tried
    tried.add(database.location)
    return is_first and not diagnosis_history(workspace, database.location)


def headline(
    name: str, database: DatabaseToDiagnose | None, diagnosis: Diagnosis | None, *, may_check: bool
) -> None:
    """Show the latest diagnosis in one line, or how to get the first."""
    if diagnosis is None:
        advice = ""
        if database:
            advice = "Choose “Check now” to check it." if may_check else "An admin can check it."
        heading(f"{_title(name)} has not been checked", advice)
        return
    where = f" at {diagnosis.database}" if database and database.address else ""
    when = f"{diagnosis.created_at:%Y-%m-%d %H:%M} UTC"
    passed = f"{len(diagnosis.having('pass')):,} of {pluralize(len(diagnosis.checks), 'check')}"
    heading(diagnosis.verdict, f"{_title(name)}{where}, as of {when}. {passed} pass.")


def history(readings: Sequence[Reading]) -> None:
    """Draw the database's size and latencies over time, once there are two readings."""
    if len(readings) < 2:
        return
    growth = weekly_growth_bytes(readings)
    if growth is None:
        lead = "The growth per week shows once the checks span a day."
    else:
        direction = "Growing" if growth >= 0 else "Shrinking"
        lead = f"{direction} by {amount(abs(growth), 'bytes')} per week."
    heading("Over time", lead, 2)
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
