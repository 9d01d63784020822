"""What is in the golden set, what is about to change, and what has?"""

import streamlit as st

from ragjury._errors import count
from ragjury._features.datasets import versions as golden
from ragjury._features.datasets.draft import Draft
from ragjury._features.datasets.versions import Difference
from ragjury._features.runs import rescore as rescoring
from ragjury._records.dataset import Version, is_silver
from ragjury._ui.widgets import forms as actions
from ragjury._ui.widgets import routes as links
from ragjury._ui.widgets.markup import heading, notice, show

PAGE_SIZE = 20


def header(draft: Draft, newest: Version, names: list[str], differences: list[Difference]) -> None:
    words, picker = st.columns([3.6, 1.4])
    with words:
        silver = draft.count(only_silver=True)
        facts = [
            f"{count(len(differences), 'case')} changed since, not yet published."
            if differences
            else "",
            f"{count(silver, 'silver case')} waiting for approval." if silver else "",
        ]
        lead = (
            " ".join(filter(None, facts))
            or "Edits gather in a draft until you publish them as a version."
        )
        heading(f"Version {newest.number} has {count(newest.cases, 'case')}", lead)
    with picker:
        resets = ("page", "case", "search", "old", "new")
        links.choice("Dataset", "dataset", names, draft.dataset, resets=resets)
    tabs = {
        "": "Cases",
        "promote": "From labels",
        "changes": f"Unpublished ({len(differences)})",
        "versions": "Versions",
    } | ({"generate": "Generate"} if draft.workspace.actor.may("manage") else {})
    show(
        "tabs",
        tabs=tabs,
        current=st.query_params.get("view", ""),
        page="datasets",
        params={"dataset": draft.dataset},
    )


def case_list(draft: Draft, differences: list[Difference]) -> None:
    left, middle, _, right = st.columns([2, 1.2, 1.8, 1], vertical_alignment="bottom")
    with left:
        search = links.typed("Search", "search", "Question, reference, tag or id")
    with middle:
        only = links.choice(
            "Show", "only", ["", "silver"], describe=lambda v: "Silver cases" if v else "All cases"
        )
    if draft.workspace.actor.may("manage") and right.button("Add a case", width="stretch"):
        links.go(links.link("datasets", dataset=draft.dataset, view="add"))
    places, page, pages = links.paged(range(draft.count(search, only_silver=bool(only))), PAGE_SIZE)
    if not places:
        notice("No case matches.")
        return
    cases = draft.page(places[0], len(places), search, only_silver=bool(only))
    changed = {difference.id: difference.kind for difference in differences}
    show(
        "golden_list",
        dataset=draft.dataset,
        cases=cases,
        changed=changed,
        is_silver=is_silver,
        page=page,
        pages=pages,
    )


def _differences(dataset: str, differences: list[Difference], *, are_pending: bool) -> None:
    shown, page, pages = links.paged(differences, PAGE_SIZE)
    show(
        "differences",
        dataset=dataset,
        differences=shown,
        are_pending=are_pending,
        page=page,
        pages=pages,
    )


def changes(draft: Draft, newest: Version, differences: list[Difference], may_change: bool) -> None:
    if not differences:
        notice("Nothing has changed. Edit a case, or promote labels, and it shows here.")
        return
    if may_change:
        with (
            st.form("publish", border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            note = st.text_input("What changed, in a line", placeholder=golden.tally(differences))
            sent = st.form_submit_button(f"Publish version {newest.number + 1}", type="primary")
        if sent:
            with actions.attempt():
                version = draft.publish(note or golden.tally(differences))
                then = links.link("datasets", dataset=draft.dataset, view="versions")
                actions.succeed(
                    f"Published version {version.number}, which will never change.", then
                )
        with st.container(horizontal=True, vertical_alignment="bottom", width=520):
            key = st.selectbox("Take back the changes to a case", [d.id for d in differences], None)
            if st.button("Take back", disabled=key is None) and key:
                draft.discard(key)
                actions.succeed(f"{key} is as it was in version {newest.number}.")
    _differences(draft.dataset, differences, are_pending=True)


def versions(draft: Draft, history: list[Version], may_change: bool) -> None:
    workspace, newest = draft.workspace, history[-1]
    show("versions", versions=history[::-1])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        actions.download(
            f"Version {newest.number}",
            "golden.csv",
            lambda path: golden.export_dataset(workspace, newest.reference, path),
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
        with actions.attempt(), st.spinner("Copying the run…"):
            new_run, notes = rescoring.rescore(workspace, run, newest.reference, by_worker=True)
            outcome = " ".join([f"Made the run {new_run.name}.", *notes])
            actions.succeed(outcome, links.link("scoring", run=new_run.name))
    if len(history) < 2:
        return
    numbers = [str(version.number) for version in reversed(history)]
    words, left, right = st.columns([4, 0.8, 0.8], vertical_alignment="bottom")
    with left:
        old = links.choice("From version", "old", numbers, numbers[1])
    with right:
        new = links.choice("To version", "new", numbers)
    _, _, differences = golden.diff(workspace, f"{draft.dataset}@{old}", f"{draft.dataset}@{new}")
    with words:
        heading(f"From version {old} to {new}: {golden.tally(differences)}", level=2)
    _differences(draft.dataset, differences, are_pending=False)
