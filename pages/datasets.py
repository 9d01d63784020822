"""Datasets: edit golden cases, promote labels, publish a version and see what changed."""

import streamlit as st

from ragjury._errors import unknown
from ragjury._features.datasets import versions as golden
from ragjury._features.datasets.draft import Draft
from ragjury._ui.datasets import browse as datasets
from ragjury._ui.datasets import case_editor, promotion
from ragjury._ui.datasets import generate as generating
from ragjury._ui.frame import auth as identity
from ragjury._ui.frame import shell
from ragjury._ui.widgets import routes as links
from ragjury._ui.widgets.markup import heading, show

with shell.open_page("datasets") as workspace:
    known = golden.list_datasets(workspace)
    if st.query_params.get("view") == "generate":
        generating.page(workspace)
        st.stop()
    if not known:
        heading("No golden data yet", "Bring some in with: ragjury dataset import golden.csv")
        writing = {"Or generate a test set from documents": links.link("datasets", view="generate")}
        show("onward", targets=writing if workspace.actor.may("manage") else {})
        st.stop()
    name = st.query_params.get("dataset") or golden.usual_dataset(known)
    if name not in known:
        raise unknown("dataset", name, known)
    draft, view, case = (
        Draft(workspace, name),
        st.query_params.get("view"),
        st.query_params.get("case"),
    )
    differences = draft.differences()
    datasets.header(draft, known[name][-1], list(known), differences)

    is_editing = bool(case) or view == "add"
    if not is_editing:
        st.session_state.pop("editing", None)
    may_change = (
        workspace.actor.may("manage")
        and bool(view or case)
        and identity.has_name(workspace, "your changes")
    )
    if is_editing:
        case_editor.editor(draft, case, may_change)
    elif view == "promote":
        promotion.promote(draft, may_change)
    elif view == "changes":
        datasets.changes(draft, known[name][-1], differences, may_change)
    elif view == "versions":
        datasets.versions(draft, known[name], may_change)
    else:
        datasets.case_list(draft, differences)
