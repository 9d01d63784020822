"""Datasets: edit golden cases, promote labels, publish a version and see what changed."""

import streamlit as st

from ragjury._errors import not_found_error
from ragjury._features.datasets import DatasetDraft, default_dataset, list_datasets
from ragjury._ui.datasets import browse, case_editor, generate, promotion, withdrawal
from ragjury._ui.frame import auth, shell
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

with shell.open_page("datasets") as workspace:
    versions_by_dataset = list_datasets(workspace)
    histories = list_datasets(workspace, with_withdrawn=True)
    withdrawn_names = [name for name in histories if name not in versions_by_dataset]
    is_admin = workspace.actor.may("manage")
    view = st.query_params.get("view")
    if view == "generate":
        generate.page(workspace)
        st.stop()
    if (linked := st.query_params.get("dataset", "")) in withdrawn_names:
        withdrawal.withdrawn_heading(linked)
        show("datasets/versions", versions=histories[linked][::-1])
        if is_admin and auth.has_name(workspace, "your changes"):
            withdrawal.controls(workspace, histories[linked])
        st.stop()
    if not versions_by_dataset:
        heading("No golden data yet", "A golden set holds the questions, and what is expected.")
        if is_admin:
            links = {
                "Import a golden set from a file": routes.link("import"),
                "Or generate a test set from documents": routes.link("datasets", view="generate"),
            }
            show("widgets/onward", links=links)
        withdrawal.withdrawn_links(withdrawn_names)
        st.stop()

    name = linked or default_dataset(versions_by_dataset)
    if name not in versions_by_dataset:
        raise not_found_error("dataset", name, versions_by_dataset)
    versions = versions_by_dataset[name]
    draft = DatasetDraft(workspace, name)
    differences = draft.differences()
    browse.header(draft, versions[-1], list(versions_by_dataset), differences)

    case_id = st.query_params.get("case")
    is_editing = bool(case_id) or view == "add"
    if not is_editing:
        case_editor.forget_open_case()
    # The list of cases changes nothing, so it does not ask for a name.
    may_change = is_admin and bool(view or case_id) and auth.has_name(workspace, "your changes")

    if is_editing:
        case_editor.editor(draft, case_id, may_change)
    elif view == "promote":
        promotion.promotion_tab(draft, may_change)
    elif view == "changes":
        browse.unpublished_tab(draft, versions[-1], differences, may_change)
    elif view == "versions":
        browse.versions_tab(draft, versions[-1], histories[name], may_change)
        withdrawal.withdrawn_links(withdrawn_names)
    else:
        browse.cases_tab(draft, differences)
