"""Judges: how well a named judge agrees with people, and how to bring it closer."""

import streamlit as st

from ragjury._demo import add_judge
from ragjury._features.judges import find_judge, judge_report, list_judges
from ragjury._render.judges import report_heading
from ragjury._ui.frame import shell
from ragjury._ui.judges import agreement, disagreements, new_judge, two_runs, versions, work
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

with shell.open_page("judges") as workspace:
    if routes.in_demo():
        add_judge()
    names = [judge.name for judge in list_judges(workspace)]
    if "new" in st.query_params or not (names or "judge" in st.query_params):
        new_judge.form(workspace, has_judges=bool(names))
        st.stop()
    judge = find_judge(workspace, st.query_params.get("judge") or names[0])

    heading_column, judge_column, version_column = st.columns([3.6, 1, 1])
    with judge_column:
        routes.choice("Judge", "judge", names, judge.name, resets=("version", "against", "page"))
        if workspace.actor.may("manage"):
            show("widgets/onward", links={"New judge": routes.link("judges", new=1)})
    with version_column:
        version = versions.pick(judge)
    report = judge_report(workspace, judge, version.number)
    with heading_column:
        heading(*report_heading(report))

    work.latest_job(workspace, judge)
    agreement.recommendation(workspace, report)

    tabs = {
        "": "Agreement",
        "disagreements": "Disagreements",
        "versions": "Versions",
        "bias": "Bias",
    }
    if judge.mode == "pairs":
        tabs["runs"] = "Two runs"
    view = routes.one_of("View", "view", list(tabs))
    params = routes.kept("judge", "version")
    show("widgets/tabs", page="judges", tabs=tabs, current=view, params=params)
    match view:
        case "disagreements":
            disagreements.tab(workspace, report)
        case "versions":
            versions.tab(workspace, report)
        case "bias":
            agreement.bias_tab(workspace, report)
        case "runs":
            two_runs.tab(workspace, report)
        case _:
            agreement.tab(workspace, report)
