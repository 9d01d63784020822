"""How far along are the queues? And the form that makes one."""

import streamlit as st

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._features.results import default_sort_metric, load_results, tag_value_counts
from ragjury._features.review import (
    MAX_OVERLAP,
    Selection,
    add_to_queue,
    list_queues,
    rubric_versions,
    why_rubric_misfits,
)
from ragjury._formatting import pluralize
from ragjury._render.review import describe_draw
from ragjury._ui.frame import shell
from ragjury._ui.results import cases
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_MODES = {
    "answers": "Judge each answer",
    "pairs": "Compare two runs, blind",
    "passages": "Grade the retrieved passages",
}
_SAMPLES = ("All cases", "A random sample", "A stratified sample", "The lowest scores")


def overview(workspace: Workspace) -> None:
    listed = list_queues(workspace)
    words, button = st.columns([5, 1], vertical_alignment="center")
    with words:
        if listed:
            needed = sum(progress.slots - progress.done for _, progress in listed)
            title = (
                f"{pluralize(needed, 'label')} still to give"
                if needed
                else "Every queue is finished"
            )
            heading(
                title,
                "Choose a queue to see how its reviewers agree, and rule where they differ.",
            )
        else:
            heading(
                "No queues yet",
                "A queue hands answers from your runs to reviewers, with a rubric to judge by.",
            )
    if workspace.actor.may("manage") and button.button(
        "New queue", type="primary", width="stretch"
    ):
        routes.go(routes.link("queues", new=1))
    show("review/queue_list", queues=listed, describe_draw=describe_draw)


def new_queue(workspace: Workspace) -> None:
    start = shell.linked_run(workspace)
    wanted = cases.linked_filter()
    heading(
        "Add cases to a queue",
        "Name a new queue, or an existing one to add to it. No case goes in twice.",
    )
    if wanted.narrows:
        parts = (
            wanted.search and f"“{wanted.search}”",
            wanted.value and f"{wanted.tag} = {wanted.value}",
            wanted.only,
            *(f"{name or 'nothing'} {verdict}" for name, verdict in wanted.verdicts),
        )
        notice(f"Only cases that pass the Cases page's filter: {', '.join(filter(None, parts))}.")
    what, which, who = st.columns(3, border=True)

    with what:
        name = st.text_input("Queue", placeholder="Reviewers see this name", max_chars=100)
        existing = next((q for q, _ in list_queues(workspace) if q.name == tidy_name(name)), None)
        modes = [existing.mode] if existing else list(_MODES)
        mode = st.selectbox("Task", modes, format_func=_MODES.__getitem__)
        known = {name: history[-1] for name, history in rubric_versions(workspace).items()}
        fitting = {
            name: rubric for name, rubric in known.items() if not why_rubric_misfits(rubric, mode)
        }
        if existing:
            fitting = {existing.rubric.name: existing.rubric}
        rubric = fitting.get(st.selectbox("Rubric", list(fitting)))
    with which:
        names = st.multiselect(
            "Runs", [run.name for run in reversed(workspace.runs())], [start.name]
        )
        first = workspace.run(names[0]) if names else start
        sample = st.selectbox("Cases", _SAMPLES)
        size = None if sample == _SAMPLES[0] else st.number_input("How many", 1, value=30)
        tag = (
            st.selectbox("Spread over", tag_value_counts(workspace, first))
            if sample == _SAMPLES[2]
            else None
        )
        found = load_results(workspace, first)
        lead_first = sorted(found, key=lambda metric: metric != default_sort_metric(found))
        lowest = st.selectbox("By metric", lead_first) if sample == _SAMPLES[3] else None
        seed = st.number_input("Seed", 0) if sample in _SAMPLES[1:3] else 0
        depth = st.number_input("Passages from each run", 1, value=10) if mode == "passages" else 10
    with who:
        overlap = st.number_input(
            "Reviewers for each item",
            1,
            MAX_OVERLAP,
            help="Two or more let you measure agreement.",
        )
        share = st.number_input(
            "On this share of the items, in %", 0, 100, 100, 10, disabled=overlap == 1
        )
        show_scores = st.checkbox(
            "Show reviewers the scores and the run's name", disabled=bool(existing)
        )

    if st.button("Add to this queue" if existing else "Create the queue", type="primary"):
        with forms.attempt():
            metric = st.query_params.get("metric") or default_sort_metric(found)
            added = add_to_queue(
                workspace,
                name,
                Selection(
                    names,
                    size,
                    tag,
                    lowest,
                    wanted,
                    metric if wanted.only or wanted.verdicts else None,
                    seed,
                    depth,
                ),
                mode=mode,
                rubric=rubric,
                overlap=overlap,
                overlap_share=share / 100 if overlap > 1 else 1,
                show_scores=show_scores and not existing,
            )
            forms.succeed(" ".join([str(added), *added.notes]), routes.link("queues"))
