"""The Datasets page's header, and its list of cases."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.datasets import CaseDifference, DatasetDraft
from ragjury._formatting import pluralize
from ragjury._records.dataset import Version, is_approved, is_silver
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show

_CASES_PER_PAGE = 20


def no_datasets(workspace: Workspace) -> None:
    """Say that there is no dataset, and how one begins."""
    heading("No golden data yet", "A golden set holds the questions, and what is expected.")
    links = {}
    if workspace.actor.may("edit"):
        links["Write cases from your documents"] = routes.link("documents")
        links["Start an empty dataset"] = routes.link("datasets", view="new")
    if workspace.actor.may("manage"):
        links["Import a golden set from a file"] = routes.link("import")
        links["Or generate a test set from documents"] = routes.link("datasets", view="generate")
    show("widgets/onward", links=links)


def header(
    draft: DatasetDraft, newest: Version, names: list[str], differences: list[CaseDifference]
) -> None:
    """Show the dataset's state, the drop-down of all datasets' `names`, and the tabs."""
    facts = []
    if differences and newest.number:
        facts.append(f"{pluralize(len(differences), 'case')} changed since, not yet published.")
    if silver_count := draft.count(only_silver=True):
        facts.append(f"{pluralize(silver_count, 'silver case')} waiting for approval.")

    heading_column, dataset_column = st.columns([3.6, 1.4])
    with heading_column:
        heading(
            f"Version {newest.number} has {pluralize(newest.cases, 'case')}"
            if newest.number
            else f"{pluralize(len(differences), 'case')}, not yet published",
            " ".join(facts) or "Edits gather in a draft until you publish them as a version.",
        )
    with dataset_column:
        resets = ("page", "case", "search", "old", "new", "version", "concern")
        routes.choice("Dataset", "dataset", names, draft.dataset, resets=resets)

    tabs = {
        "": "Cases",
        "attention": "Needs attention",
        "checking": "Checking",
        "promote": "From labels",
        "changes": f"Unpublished ({len(differences)})",
        "versions": "Versions",
    }
    if draft.workspace.actor.may("manage"):
        tabs["generate"] = "Generate"
    if draft.workspace.actor.may("edit"):
        tabs["new"] = "New dataset"
    show(
        "widgets/tabs",
        tabs=tabs,
        current=st.query_params.get("view", ""),
        page="datasets",
        params={"dataset": draft.dataset},
    )


def cases_tab(draft: DatasetDraft, differences: list[CaseDifference]) -> None:
    """List the draft's cases, with a search box."""
    search_column, status_column, button_column = st.columns(
        [2, 1.2, 2.8], vertical_alignment="bottom"
    )
    with search_column:
        search = routes.typed("Search", "search", "Question, reference, tag or id")
    with status_column:
        statuses = {"": "All cases", "silver": "Silver cases"}
        status = routes.choice("Show", "only", list(statuses), describe=lambda key: statuses[key])
    if draft.workspace.actor.may("edit"):
        buttons = button_column.container(horizontal=True, horizontal_alignment="right")
        if buttons.button("Add a case"):
            routes.go(routes.link("datasets", dataset=draft.dataset, view="add"))
        if buttons.button("Write cases", type="primary"):
            routes.go(routes.link("datasets", dataset=draft.dataset, view="write"))

    only_silver = status == "silver"
    match_count = draft.count(search, only_silver=only_silver)
    positions, page, pages = routes.paged(range(match_count), _CASES_PER_PAGE)
    if not positions:
        notice("No case matches." if search or only_silver else "It has no case yet.")
        return
    show(
        "datasets/golden_list",
        dataset=draft.dataset,
        cases=draft.page(positions[0], len(positions), search, only_silver=only_silver),
        change_by_case={difference.id: difference.kind for difference in differences},
        is_silver=is_silver,
        is_approved=is_approved,
        page=page,
        pages=pages,
    )
