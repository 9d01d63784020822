"""The Datasets page's header, and its tabs for the cases, the draft and the versions."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.datasets import CaseDifference, DatasetDraft, diff_versions, export_dataset
from ragjury._features.runs import queue_rescoring
from ragjury._formatting import pluralize
from ragjury._records.dataset import Version, is_silver
from ragjury._records.run import RunInfo
from ragjury._render.datasets import summarise_differences
from ragjury._ui.datasets import withdrawal
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.downloads import download
from ragjury._ui.widgets.markup import heading, notice, show

_CASES_PER_PAGE = 20


def header(
    draft: DatasetDraft, newest: Version, names: list[str], differences: list[CaseDifference]
) -> None:
    """Show the dataset's state, the drop-down of all datasets' `names`, and the tabs."""
    facts = []
    if differences:
        facts.append(f"{pluralize(len(differences), 'case')} changed since, not yet published.")
    if silver_count := draft.count(only_silver=True):
        facts.append(f"{pluralize(silver_count, 'silver case')} waiting for approval.")

    heading_column, dataset_column = st.columns([3.6, 1.4])
    with heading_column:
        heading(
            f"Version {newest.number} has {pluralize(newest.cases, 'case')}",
            " ".join(facts) or "Edits gather in a draft until you publish them as a version.",
        )
    with dataset_column:
        resets = ("page", "case", "search", "old", "new")
        routes.choice("Dataset", "dataset", names, draft.dataset, resets=resets)

    tabs = {
        "": "Cases",
        "promote": "From labels",
        "changes": f"Unpublished ({len(differences)})",
        "versions": "Versions",
    }
    if draft.workspace.actor.may("manage"):
        tabs["generate"] = "Generate"
    show(
        "widgets/tabs",
        tabs=tabs,
        current=st.query_params.get("view", ""),
        page="datasets",
        params={"dataset": draft.dataset},
    )


def cases_tab(draft: DatasetDraft, differences: list[CaseDifference]) -> None:
    """List the draft's cases, with a search box."""
    search_column, status_column, _, button_column = st.columns(
        [2, 1.2, 1.8, 1], vertical_alignment="bottom"
    )
    with search_column:
        search = routes.typed("Search", "search", "Question, reference, tag or id")
    with status_column:
        statuses = {"": "All cases", "silver": "Silver cases"}
        status = routes.choice("Show", "only", list(statuses), describe=lambda key: statuses[key])
    if draft.workspace.actor.may("manage") and button_column.button("Add a case", width="stretch"):
        routes.go(routes.link("datasets", dataset=draft.dataset, view="add"))

    only_silver = status == "silver"
    match_count = draft.count(search, only_silver=only_silver)
    positions, page, pages = routes.paged(range(match_count), _CASES_PER_PAGE)
    if not positions:
        notice("No case matches.")
        return
    show(
        "datasets/golden_list",
        dataset=draft.dataset,
        cases=draft.page(positions[0], len(positions), search, only_silver=only_silver),
        change_by_case={difference.id: difference.kind for difference in differences},
        is_silver=is_silver,
        page=page,
        pages=pages,
    )


def unpublished_tab(
    draft: DatasetDraft, newest: Version, differences: list[CaseDifference], may_change: bool
) -> None:
    """Show the draft's changes, with the forms that publish or discard them."""
    if not differences:
        notice("Nothing has changed. Edit a case, or promote labels, and it shows here.")
        return
    if may_change:
        _publish_form(draft, differences)
        _discard_form(draft, newest, differences)
    _difference_list(draft.dataset, differences, are_pending=True)


def _publish_form(draft: DatasetDraft, differences: list[CaseDifference]) -> None:
    default_note = summarise_differences(differences)
    with (
        st.form("publish", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        note = st.text_input("What changed, in a line", placeholder=default_note)
        is_sent = st.form_submit_button(f"Publish version {draft.next_number()}", type="primary")
    if is_sent:
        with forms.attempt():
            version = draft.publish(note or default_note)
            forms.succeed(
                f"Published version {version.number}, which will never change.",
                routes.link("datasets", dataset=draft.dataset, view="versions"),
            )


def _discard_form(draft: DatasetDraft, newest: Version, differences: list[CaseDifference]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", width=520):
        changed_ids = [difference.id for difference in differences]
        case_id = st.selectbox("Discard the changes to a case", changed_ids, index=None)
        if st.button("Discard", disabled=case_id is None) and case_id:
            draft.discard(case_id)
            forms.succeed(f"{case_id} is as it was in version {newest.number}.")


def versions_tab(
    draft: DatasetDraft, newest: Version, history: list[Version], may_change: bool
) -> None:
    """List the versions, offer to download the newest or rescore on it, and compare any two.

    `history` includes the withdrawn versions.
    """
    workspace = draft.workspace
    show("datasets/versions", versions=history[::-1])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        download(
            f"Version {newest.number}",
            "golden.csv",
            lambda path: export_dataset(workspace, newest.reference, path),
        )
        run_to_rescore = _rescore_fields(workspace, newest) if may_change else None
    if run_to_rescore:
        _rescore(workspace, run_to_rescore, newest)
    if may_change:
        withdrawal.controls(workspace, history)
    if len(history) > 1:
        _version_comparison(draft, history)


def _rescore_fields(workspace: Workspace, newest: Version) -> RunInfo | None:
    """Offer the runs on other versions, and return the chosen one once the button is clicked."""
    outdated = [
        run.name
        for run in reversed(workspace.runs())
        if run.dataset == newest.dataset and run.version_id != newest.id
    ]
    if not outdated:
        return None
    label = f"Score a run's stored answers against version {newest.number}"
    name = st.selectbox(label, outdated, width=340)
    return workspace.run(name) if st.button("Rescore") else None


def _rescore(workspace: Workspace, run: RunInfo, newest: Version) -> None:
    with forms.attempt(), st.spinner("Copying the run…"):
        new_run, plan = queue_rescoring(workspace, run, newest.reference)
        outcome = " ".join([f"Made the run {new_run.name}.", *plan.explain()])
        forms.succeed(outcome, routes.link("scoring", run=new_run.name))


def _version_comparison(draft: DatasetDraft, versions: list[Version]) -> None:
    numbers = [str(version.number) for version in reversed(versions)]
    standing = [str(version.number) for version in reversed(versions) if not version.is_withdrawn]
    default_new, default_old, *_ = standing if len(standing) > 1 else numbers
    heading_column, old_column, new_column = st.columns([4, 0.8, 0.8], vertical_alignment="bottom")
    with old_column:
        old = routes.choice("From version", "old", numbers, default=default_old)
    with new_column:
        new = routes.choice("To version", "new", numbers, default=default_new)
    _, _, differences = diff_versions(
        draft.workspace, f"{draft.dataset}@{old}", f"{draft.dataset}@{new}"
    )
    with heading_column:
        heading(f"From version {old} to {new}: {summarise_differences(differences)}", level=2)
    _difference_list(draft.dataset, differences, are_pending=False)


def _difference_list(dataset: str, differences: list[CaseDifference], *, are_pending: bool) -> None:
    shown, page, pages = routes.paged(differences, _CASES_PER_PAGE)
    show(
        "datasets/differences",
        dataset=dataset,
        differences=shown,
        are_pending=are_pending,
        page=page,
        pages=pages,
    )
