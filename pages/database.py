"""Database: is it healthy, and what would mend it?"""

import streamlit as st

from ragjury._features.db_health import OWN_STORE, database_names
from ragjury._ui.frame import shell
from ragjury._ui.operate.database import drills, findings, overview, recall_curve, setup
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import show

MAX_TABLES = 15
VIEWS = {"diagnosis": "Diagnosis", "setup": "Set-up"}

with shell.open_page("database") as workspace:
    headline, picker, button = st.columns([3.6, 1.3, 0.8], vertical_alignment="bottom")
    # Always one element, so that the rest of the page keeps its place and its state.
    progress = st.container()
    with picker:
        name = overview.pick_database(workspace)
    with progress:
        chosen = overview.open_database(workspace, name)
        may_check = chosen.database is not None and workspace.actor.may("manage")
        is_clicked = may_check and button.button("Check now", type="primary", width="stretch")
        latest = overview.latest_result(workspace, chosen, is_asked_to_check=is_clicked)
    with headline:
        overview.headline(chosen, latest, may_check=may_check)
    with progress:
        overview.doubts(chosen, latest)

    view = "diagnosis"
    if chosen.has_setup:
        view = routes.one_of("View", "view", list(VIEWS), settles_default=False)
        show("widgets/tabs", page="database", tabs=VIEWS, current=view, params={"database": name})
    # Nothing is offered that would only wait for a server which is not there.
    database = chosen.database if latest.standing.is_usable else None
    diagnosis = latest.diagnosis

    if view == "setup":
        setup.draw(workspace, chosen, is_reachable=database is not None)
    elif diagnosis and (check := routes.value_of("check")):
        findings.draw_check(workspace, database, diagnosis, check)
        if check.startswith("backup_"):
            drills.draw(workspace, database, latest.readings, ticked="backup")
    elif diagnosis:
        overview.picture(workspace, chosen, latest)
        findings.draw_all(workspace, database, diagnosis)
        findings.draw_unchecked(workspace, database, diagnosis)
        recall_curve.draw_passing(diagnosis)
        overview.history(latest.readings)
        if diagnosis.server:
            drills.draw(workspace, database, latest.readings)
        show("db_health/diagnosis", diagnosis=diagnosis, tables=diagnosis.tables[:MAX_TABLES])
    if database_names(workspace) == [OWN_STORE] and not routes.in_demo():
        show("db_health/connect_database")
