"""What is in the golden set, what is about to change, and what has?"""

import streamlit as st

from ragjury._features.datasets import (
    CaseDifference,
    DatasetDraft,
    diff_versions,
    export_dataset,
    summarise_differences,
)
from ragjury._features.runs import queue_rescoring
from ragjury._formatting import pluralize
from ragjury._records.dataset import Version, is_silver
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

PAGE_SIZE = 20


def header(
    draft: DatasetDraft, newest: Version, names: list[str], differences: list[CaseDifference]
) -> None:
    words, picker = st.columns([3.6, 1.4])
    with words:
        silver = draft.count(only_silver=True)
        facts = [
            f"{pluralize(len(differences), 'case')} changed since, not yet published."
            if differences
            else "",
            f"{pluralize(silver, 'silver case')} waiting for approval." if silver else "",
        ]
        lead = (
            " ".join(filter(None, facts))
            or "Edits gather in a draft until you publish them as a version."
        )
        heading(f"Version {newest.number} has {pluralize(newest.cases, 'case')}", lead)
    with picker:
        resets = ("page", "case", "search", "old", "new")
        routes.choice("Dataset", "dataset", names, draft.dataset, resets=resets)
    tabs = {
        "": "Cases",
        "promote": "From labels",
        "changes": f"Unpublished ({len(differences)})",
        "versions": "Versions",
    } | ({"generate": "Generate"} if draft.workspace.actor.may("manage") else {})
    show(
        "widgets/tabs",
        tabs=tabs,
        current=st.query_params.get("view", ""),
        page="datasets",
        params={"dataset": draft.dataset},
    )


def case_list(draft: DatasetDraft, differences: list[CaseDifference]) -> None:
    left, middle, _, right = st.columns([2, 1.2, 1.8, 1], vertical_alignment="bottom")
    with left:
        search = routes.typed("Search", "search", "Question, reference, tag or id")
    with middle:
        only = routes.choice(
            "Show", "only", ["", "silver"], describe=lambda v: "Silver cases" if v else "All cases"
        )
    if draft.workspace.actor.may("manage") and right.button("Add a case", width="stretch"):
        routes.go(routes.link("datasets", dataset=draft.dataset, view="add"))
    places, page, pages = routes.paged(
        range(draft.count(search, only_silver=bool(only))), PAGE_SIZE
    )
    if not places:
        notice("No case matches.")
        return
    cases = draft.page(places[0], len(places), search, only_silver=bool(only))
    changed = {difference.id: difference.kind for difference in differences}
    show(
        "datasets/golden_list",
        dataset=draft.dataset,
        cases=cases,
        changed=changed,
        is_silver=is_silver,
        page=page,
        pages=pages,
    )


def _differences(dataset: str, differences: list[CaseDifference], *, are_pending: bool) -> None:
    shown, page, pages = routes.paged(differences, PAGE_SIZE)
    show(
        "datasets/differences",
        dataset=dataset,
        differences=shown,
        are_pending=are_pending,
        page=page,
        pages=pages,
    )


def changes(
    draft: DatasetDraft, newest: Version, differences: list[CaseDifference], may_change: bool
) -> None:
    if not differences:
        notice("Nothing has changed. Edit a case, or promote labels, and it shows here.")
        return
    if may_change:
        with (
            st.form("publish", border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            note = st.text_input(
                "What changed, in a line", placeholder=summarise_differences(differences)
            )
            sent = st.form_submit_button(f"Publish version {newest.number + 1}", type="primary")
        if sent:
            with forms.attempt():
                version = draft.publish(note or summarise_differences(differences))
                then = routes.link("datasets", dataset=draft.dataset, view="versions")
                forms.succeed(f"Published version {version.number}, which will never change.", then)
        with st.container(horizontal=True, vertical_alignment="bottom", width=520):
            key = st.selectbox("Take back the changes to a case", [d.id for d in differences], None)
            if st.button("Take back", disabled=key is None) and key:
                draft.discard(key)
                forms.succeed(f"{key} is as it was in version {newest.number}.")
    _differences(draft.dataset, differences, are_pending=True)


def versions(draft: DatasetDraft, history: list[Version], may_change: bool) -> None:
    workspace, newest = draft.workspace, history[-1]
    show("datasets/versions", versions=history[::-1])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        forms.download(
            f"Version {newest.number}",
            "golden.csv",
            lambda path: export_dataset(workspace, newest.reference, path),
        )
        behind = [
            r for r in workspace.runs() if r.dataset == draft.dataset and r.version_id != newest.id
        ]
        run = None
        if may_change and behind:
            label = f"Score a run's stored answers against version {newest.number}"
            name = st.selectbox(label, [run.name for run in reversed(behind)], width=340)
            run = workspace.run(name) if st.button("Rescore") else None
    if run:
        with forms.attempt(), st.spinner("Copying the run…"):
            new_run, plan = queue_rescoring(workspace, run, newest.reference)
            outcome = " ".join([f"Made the run {new_run.name}.", *plan.explain()])
            forms.succeed(outcome, routes.link("scoring", run=new_run.name))
    if len(history) < 2:
        return
    numbers = [str(version.number) for version in reversed(history)]
    words, left, right = st.columns([4, 0.8, 0.8], vertical_alignment="bottom")
    with left:
        old = routes.choice("From version", "old", numbers, numbers[1])
    with right:
        new = routes.choice("To version", "new", numbers)
    _, _, differences = diff_versions(workspace, f"{draft.dataset}@{old}", f"{draft.dataset}@{new}")
    with words:
        heading(f"From version {old} to {new}: {summarise_differences(differences)}", level=2)
    _differences(draft.dataset, differences, are_pending=False)
