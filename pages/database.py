"""Database: is it healthy, and what would mend it?"""

import streamlit as st

from ragjury._features.db_health import (
    OWN_STORE,
    database_names,
    diagnose_database,
    diagnosis_history,
    stored_diagnosis,
)
from ragjury._ui.frame import shell
from ragjury._ui.operate.database import drills, findings, overview, recall_curve
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show

MAX_TABLES = 15

with shell.open_page("database") as workspace:
    databases, problems = overview.configured_databases(workspace)

    headline, picker, button = st.columns([3.6, 1.3, 0.8], vertical_alignment="bottom")
    with picker:
        name = overview.pick_database(workspace, databases)
    # There is none if its settings are wrong, or if only its history is known.
    database = databases.get(name)
    may_check = database is not None and workspace.actor.may("manage")
    is_clicked = may_check and button.button("Check now", type="primary", width="stretch")
    check_errors = st.container()
    if database and may_check and (is_clicked or overview.is_first_look(workspace, database)):
        with check_errors, forms.attempt(), st.spinner("Checking…"):
            diagnose_database(workspace, database)
    if name in problems:
        notice(problems[name], "bad")

    readings = diagnosis_history(workspace, database.location if database else name)
    diagnosis = stored_diagnosis(workspace, readings[-1]) if readings else None
    with headline:
        overview.headline(name, database, diagnosis, may_check=may_check)
    if diagnosis is not None and (check := routes.value_of("check")):
        findings.draw_check(workspace, database, diagnosis, check)
        st.stop()
    if diagnosis is not None:
        findings.draw_all(workspace, database, diagnosis)
        recall_curve.draw_passing(diagnosis)
        overview.history(readings)
        show("db_health/diagnosis", diagnosis=diagnosis, tables=diagnosis.tables[:MAX_TABLES])
    if database and database.address:
        drills.draw(workspace, database, readings)
    if database_names(workspace) == [OWN_STORE]:
        show("db_health/connect_database", in_demo=routes.in_demo())
