"""Datasets: write, check and edit golden cases, publish a version and see what changed."""

import streamlit as st

from ragjury._errors import not_found_error
from ragjury._features.datasets import (
    DatasetDraft,
    default_dataset,
    list_datasets,
    unpublished_datasets,
)
from ragjury._ui.datasets import (
    attention,
    browse,
    case_editor,
    checking,
    generate,
    promotion,
    publishing,
    versions,
    withdrawal,
    writing,
)
from ragjury._ui.frame import auth, shell
from ragjury._ui.widgets.markup import show

with shell.open_page("datasets") as workspace:
    versions_by_dataset = list_datasets(workspace)
    histories = list_datasets(workspace, with_withdrawn=True)
    withdrawn_names = [name for name in histories if name not in versions_by_dataset]
    # One that was started empty comes last, and so is the default while it is being written.
    versions_by_dataset |= {
        name: [empty] for name, empty in unpublished_datasets(workspace).items()
    }
    may_edit = workspace.actor.may("edit")
    view = st.query_params.get("view")
    if view == "generate":
        generate.page(workspace)
        st.stop()
    if view == "new":
        writing.start_form(workspace)
        st.stop()
    if (linked := st.query_params.get("dataset", "")) in withdrawn_names:
        withdrawal.withdrawn_heading(linked)
        show("datasets/versions", versions=histories[linked][::-1])
        if workspace.actor.may("manage") and auth.has_name(workspace, "your changes"):
            withdrawal.controls(workspace, histories[linked])
        st.stop()
    if not versions_by_dataset:
        browse.no_datasets(workspace)
        withdrawal.withdrawn_links(withdrawn_names)
        st.stop()

    name = linked or default_dataset(versions_by_dataset)
    if name not in versions_by_dataset:
        raise not_found_error("dataset", name, versions_by_dataset)
    newest = versions_by_dataset[name][-1]
    case_id = st.query_params.get("case")
    if view == "write":
        writing.screen(workspace, name, case_id)
        st.stop()
    draft = DatasetDraft(workspace, name)
    differences = draft.differences()
    browse.header(draft, newest, list(versions_by_dataset), differences)

    is_editing = bool(case_id) or view == "add"
    if not is_editing:
        case_editor.forget_open_case()
    # The lists of cases and of findings sign nothing, so they do not ask for a name.
    signs = bool(case_id) or view not in (None, "attention")
    may_change = may_edit and signs and auth.has_name(workspace, "your changes")

    if is_editing:
        case_editor.editor(draft, case_id, may_change)
    elif view == "attention":
        attention.attention_tab(draft)
    elif view == "checking":
        checking.checking_tab(draft, may_change)
    elif view == "promote":
        promotion.promotion_tab(draft, may_change)
    elif view == "changes":
        publishing.unpublished_tab(draft, differences, may_change)
    elif view == "versions":
        versions.versions_tab(draft, newest, histories.get(name, []), may_change)
        withdrawal.withdrawn_links(withdrawn_names)
    else:
        browse.cases_tab(draft, differences)
