"""The top of the Database page: which database, whether it is there, and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._demo import papers
from ragjury._errors import InputError, RagJuryError, not_found_error
from ragjury._features.db_health import (
    OWN_STORE,
    DatabaseToDiagnose,
    Doubt,
    Standing,
    database_names,
    diagnose_database,
    diagnosed_locations,
    diagnosis_history,
    find_database,
    is_being_probed,
    last_location,
    standing_of,
    stored_diagnosis,
    weekly_growth_bytes,
)
from ragjury._records.diagnosis import Diagnosis, Reading, amount
from ragjury._render.database import verdicts
from ragjury._ui.widgets import charts, job_progress, routes
from ragjury._ui.widgets.markup import heading, notice, show

_MAX_CASES_CHECKED_UNASKED = 20_000


@dataclass(frozen=True)
class Chosen:
    """The database that the page is about.

    Attributes:
        location: What its history is kept under, if that is known.
        database: `None` if there is no URL to connect with. `obstacle` then says why.
    """

    name: str
    location: str | None
    database: DatabaseToDiagnose | None = None
    obstacle: Standing = field(default_factory=Standing)

    @property
    def has_setup(self) -> bool:
        """Whether it has a set-up to show. RagJury's own store needs none."""
        return self.database is not None and self.name != OWN_STORE


@dataclass(frozen=True)
class Latest:
    """A database's history, its last diagnosis, and whether that still holds."""

    readings: list[Reading]
    diagnosis: Diagnosis | None
    standing: Standing


def pick_database(workspace: Workspace) -> str:
    """Draw the drop-down of databases, and return the chosen one's name."""
    options = database_names(workspace)
    if routes.in_demo():
        options = [papers.NAME, papers.RECORDING_NAME, OWN_STORE]
    else:
        # One that was diagnosed from the command line has a history here, but no URL is kept.
        configured = {_find(workspace, name).location for name in options}
        options += [place for place in diagnosed_locations(workspace) if place not in configured]
    requested = st.query_params.get("database", options[0])
    if requested not in options:
        raise not_found_error("database", requested, options)
    resets = ("view", "part", "store", "check", "page")
    return routes.choice("Database", "database", options, describe=verdicts.title, resets=resets)


def open_database(workspace: Workspace, name: str) -> Chosen:
    """Look up one of the drop-down's options. The demo's server starts now, if it has not yet."""
    if routes.in_demo() and name == papers.NAME:
        with st.spinner("Starting the demo's PostgreSQL, and checking it…"):
            if obstacle := papers.open_papers():
                return Chosen(name, papers.RECORDED_AT, obstacle=Standing(Doubt.RECORDED, obstacle))
    if routes.in_demo() and name == papers.RECORDING_NAME:
        papers.store_recording()
        return Chosen(name, papers.RECORDED_AT, obstacle=Standing(Doubt.RECORDED))
    if name in database_names(workspace):
        return _find(workspace, name)
    return Chosen(name, name, obstacle=Standing(Doubt.NO_URL))


def _find(workspace: Workspace, name: str) -> Chosen:
    try:
        database = find_database(workspace, name)
    except InputError as error:
        obstacle = Standing(Doubt.SETTINGS, str(error))
        return Chosen(name, last_location(workspace, name), obstacle=obstacle)
    return Chosen(name, database.location, database)


def latest_result(workspace: Workspace, chosen: Chosen, *, is_asked_to_check: bool) -> Latest:
    """Load the last diagnosis, after making one if that is asked for or there is none yet."""
    database = chosen.database
    latest = None if is_asked_to_check else _load(workspace, chosen)
    if latest and not (database and _is_first_look(workspace, database, latest)):
        return latest
    assert database
    try:
        with st.spinner("Checking…"):
            diagnose_database(workspace, database)
    except RagJuryError as error:
        latest = _load(workspace, chosen)
        if latest.standing.is_usable:
            return Latest(latest.readings, latest.diagnosis, Standing(Doubt.FAILED, str(error)))
        return latest
    if is_asked_to_check and routes.value_of("view") == "setup":
        routes.go(routes.link("database", database=chosen.name))
    return _load(workspace, chosen)


def _load(workspace: Workspace, chosen: Chosen) -> Latest:
    readings = diagnosis_history(workspace, chosen.location) if chosen.location else []
    diagnosis = stored_diagnosis(workspace, readings[-1]) if readings else None
    if chosen.database is None:
        return Latest(readings, diagnosis, chosen.obstacle)
    return Latest(readings, diagnosis, standing_of(workspace, chosen.database, diagnosis))


def _is_first_look(workspace: Workspace, database: DatabaseToDiagnose, latest: Latest) -> bool:
    """Whether to check a database unasked, because it has never been checked.

    This is true once per visit, so that a check which fails is not repeated at every click.
    """
    if latest.readings or not (latest.standing.is_usable and workspace.actor.may("manage")):
        return False
    # Checking a large store reads all of it, so that waits to be asked for.
    if (
        database.name == OWN_STORE
        and sum(r.cases for r in workspace.runs(with_archived=True)) > _MAX_CASES_CHECKED_UNASKED
    ):
        return False
    tried = st.session_state.setdefault("databases tried", set())
    is_first = database.location not in tried
    tried.add(database.location)
    return is_first


def headline(chosen: Chosen, latest: Latest, *, may_check: bool) -> None:
    """Show the verdict in one line, or else why there is none."""
    title = verdicts.headline(chosen.name, latest.diagnosis, latest.standing)
    heading(title, verdicts.lead(chosen.name, latest.diagnosis, latest.standing, may_check))


def doubts(chosen: Chosen, latest: Latest) -> None:
    """Say why the last result is no verdict, and go on watching a server that is slow to answer."""
    if explanation := verdicts.explanation(latest.standing):
        notice(*explanation)
    is_live_demo = routes.in_demo() and chosen.name == papers.NAME and chosen.database
    checks = latest.diagnosis.checks if latest.diagnosis else []
    if is_live_demo and not any(check.name == "vector_stores" for check in checks):
        show("db_health/no_pgvector", recording=papers.RECORDING_NAME)
    if chosen.database and is_being_probed(chosen.database):
        job_progress.follow(partial(is_being_probed, chosen.database))


def picture(workspace: Workspace, chosen: Chosen, latest: Latest) -> None:
    """Draw every check by its area, and what has changed since the diagnosis before."""
    show(
        "db_health/picture",
        diagnosis=latest.diagnosis,
        is_stale=latest.standing.doubt not in (None, Doubt.RECORDED),
        may_set_up=chosen.has_setup and workspace.actor.may("manage"),
    )


def _legend(name: str) -> str:
    """A series' name, with its middle cut out if it would crowd out the chart."""
    return name if len(name) <= 40 else f"{name[:19]}…{name[-20:]}"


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
        _legend(name): [(r.at, r.latencies[name]) for r in readings if name in r.latencies]
        for name in dict.fromkeys(name for r in reversed(readings) for name in r.latencies)
    }
    if series:
        with latency:
            charts.over_time("p95 latency", dict(list(series.items())[:8]), "ms")
