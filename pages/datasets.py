"""Datasets: edit golden cases, promote labels, publish a version and see what changed."""

import streamlit as st

from ragjury._errors import not_found_error
from ragjury._features.datasets import DatasetDraft, default_dataset, list_datasets
from ragjury._ui.datasets import browse, case_editor, generate, promotion
from ragjury._ui.frame import auth, shell
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

with shell.open_page("datasets") as workspace:
    known = list_datasets(workspace)
    if st.query_params.get("view") == "generate":
        generate.page(workspace)
        st.stop()
    if not known:
        heading("No golden data yet", "Bring some in with: ragjury dataset import golden.csv")
        writing = {
            "Or generate a test set from documents": routes.link("datasets", view="generate")
        }
        show("widgets/onward", targets=writing if workspace.actor.may("manage") else {})
        st.stop()
    name = st.query_params.get("dataset") or default_dataset(known)
    if name not in known:
        raise not_found_error("dataset", name, known)
    draft, view, case = (
        DatasetDraft(workspace, name),
        st.query_params.get("view"),
        st.query_params.get("case"),
    )
    differences = draft.differences()
    browse.header(draft, known[name][-1], list(known), differences)

    is_editing = bool(case) or view == "add"
    if not is_editing:
        st.session_state.pop("editing", None)
    may_change = (
        workspace.actor.may("manage")
        and bool(view or case)
        and auth.has_name(workspace, "your changes")
    )
    if is_editing:
        case_editor.editor(draft, case, may_change)
    elif view == "promote":
        promotion.promote(draft, may_change)
    elif view == "changes":
        browse.changes(draft, known[name][-1], differences, may_change)
    elif view == "versions":
        browse.versions(draft, known[name], may_change)
    else:
        browse.case_list(draft, differences)
