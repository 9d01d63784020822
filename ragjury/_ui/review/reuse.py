"""The part of a queue's page that carries its labels over to another run."""

from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.reuse import Part, plan_reuse, reuse_labels, undo_reuse
from ragjury._records.review import Queue
from ragjury._render.labels import reuse as words
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice


def section(workspace: Workspace, queue: Queue) -> None:
    """Let an admin choose a run, see how many labels it would keep, and reuse them."""
    if queue.mode != "answers" or queue.is_closed or not workspace.actor.may("manage"):
        return
    heading(
        "Reuse these labels on another run",
        "An answer that has not changed keeps its label, and only the changed ones are queued.",
        level=2,
    )
    names = [run.name for run in reversed(workspace.runs()) if not run.is_stream]
    run_column, parts_column = st.columns([1, 2])
    with run_column:
        name = routes.choice("Run", "reuse", ["", *names], describe=lambda n: n or "Choose a run")
    if not name:
        return
    with parts_column:
        ignored = [part for part in routes.values_of("ignore") if part in list(Part)]
        routes.choices("No criterion depends on the", "ignore", list(map(str, Part)), ignored, ())
    with forms.attempt():
        run, parts = workspace.run(name), list(map(Part, ignored))
        plan = plan_reuse(workspace, queue.name, run, parts)
        notice(" ".join([words.reuse_summary(plan), *words.reuse_notes(plan, for_page=True)]))
        if plan.was_done_before and st.button("Take the run out of the queue"):
            forms.succeed(_undo(queue.name, name, workspace))
        if st.button("Reuse the labels", type="primary"):
            reuse = reuse_labels(workspace, queue.name, run, parts)
            then = routes.link("queues", queue=queue.name)
            forms.succeed(words.reuse_summary(reuse), then, partial(_undo, queue.name, name))


def _undo(queue: str, run: str, workspace: Workspace) -> str:
    return words.undo_summary(run, queue, undo_reuse(workspace, queue, workspace.run(run)))
