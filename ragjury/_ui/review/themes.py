"""The Comments page's controls: grouping the comments, and working on one theme."""

from collections.abc import Sequence

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._features import comments as feature
from ragjury._records.job import Job, JobKind, ThemesRequest
from ragjury._records.review import Comment, CommentScope, Theme
from ragjury._render.labels import comments as wording
from ragjury._ui.review.comments import way_back
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.judge_controls import budget_input, judge_or_problem
from ragjury._ui.widgets.markup import heading, notice, show


def grouping_controls(
    workspace: Workspace, scope: CommentScope, comments: Sequence[Comment]
) -> None:
    """Offer to group the comments by their wording, and an admin to have the judge do it."""
    if not workspace.actor.may("edit"):
        return
    is_admin = workspace.actor.may("manage")
    job = jobs.latest(workspace, JobKind.THEMES) if is_admin else None
    # One container, so that the rest of the page keeps its place.
    with st.container():
        if job and job.is_open:
            job_progress.watch(workspace, job, lambda _: "Grouping comments with the judge")
            return
        has_new = any(comment.placement is None for comment in comments)
        with st.container(horizontal=True, vertical_alignment="center"):
            groups = st.button("Group by wording", type="primary" if has_new else "secondary")
            judge_slot = st.popover("Group with a judge") if is_admin else None
            anew = any(comment.theme for comment in comments) and st.checkbox(
                "Regroup all, but for people's corrections"
            )
        if judge_slot:
            with judge_slot:
                _judge_form(workspace, scope, job, anew=anew)
        if groups:
            with forms.attempt():
                grouped = feature.group_by_wording(workspace, scope, anew=anew)
                forms.succeed(wording.describe_grouping(grouped), _view_of(None) if anew else None)
        if job and job.message:
            text = f"The judge's last grouping: {job.message}"
            notice(text, "bad" if job.state == "failed" else "plain")


def _judge_form(workspace: Workspace, scope: CommentScope, last: Job | None, *, anew: bool) -> None:
    connected, problem = judge_or_problem()
    if not connected:
        show("scoring/connect_judge", problem=problem)
        return
    st.caption("A judge groups by meaning. It is sent the comments, and nothing of their cases.")
    budget = budget_input(workspace, last.request_as(ThemesRequest).budget if last else None)
    if st.button("Estimate the cost", type="primary"):
        with forms.attempt():
            feature.submit_grouping(workspace, ThemesRequest(scope.queue, scope.run, anew, budget))
            st.rerun()


def _view_of(theme: Theme | None) -> str:
    return routes.link("comments", **routes.here(theme=theme and theme.id, page=None))


def theme_controls(workspace: Workspace, theme: Theme) -> None:
    """Show a theme's name, and the controls that the actor's role allows."""
    heading(theme.name, level=2)
    if not workspace.actor.may("edit"):
        return
    # The keys name the theme, so that what was typed for one is never applied to the next.
    key = f"{workspace.db.display_name} {theme.id} {theme.name}"
    with st.container(horizontal=True):
        with st.popover("Rename", key=f"renaming {key}"):
            _rename_form(workspace, theme, key)
        with st.popover("Merge"):
            _merge_form(workspace, theme, key)
        marks = st.button(
            "It is no complaint" if theme.is_complaint else "It is a complaint", key=f"mark {key}"
        )
        is_admin = workspace.actor.may("manage")
        makes_criterion = is_admin and st.button("Make a criterion", key=f"criterion {key}")
        makes_judge = is_admin and st.button("Make a judge", key=f"judge {key}")
    with forms.attempt():
        if marks:
            before = feature.current_arrangement(workspace)
            marked = feature.mark_complaint(
                workspace, theme.name, is_complaint=not theme.is_complaint
            )
            forms.succeed(wording.describe_marking(marked), undo=way_back(workspace, before))
        if makes_criterion:
            made = feature.criterion_from_theme(workspace, theme.name)
            rubric_page = routes.link("rubrics", rubric=made.rubric)
            forms.succeed(wording.describe_criterion(made), rubric_page)
        if makes_judge:
            made = feature.judge_from_theme(workspace, theme.name)
            judge_page = routes.link("judges", judge=made.judge, view="versions")
            forms.succeed(wording.describe_criterion(made), judge_page)


def _rename_form(workspace: Workspace, theme: Theme, key: str) -> None:
    with st.form(f"rename {key}", border=False):
        name = st.text_input("New name", theme.name)
        is_sent = st.form_submit_button("Save the name", type="primary")
    if is_sent:
        with forms.attempt():
            before = feature.current_arrangement(workspace)
            renamed = feature.rename_theme(workspace, theme.name, name)
            forms.succeed(wording.describe_renaming(renamed), undo=way_back(workspace, before))


def _merge_form(workspace: Workspace, theme: Theme, key: str) -> None:
    others = [other.name for other in feature.list_themes(workspace) if other.id != theme.id]
    into = st.selectbox("Merge it into", sorted(others, key=str.casefold), None, key=f"into {key}")
    if st.button("Merge them", type="primary", disabled=into is None, key=f"merge {key}") and into:
        with forms.attempt():
            before = feature.current_arrangement(workspace)
            merged = feature.merge_themes(workspace, theme.name, into)
            undo = way_back(workspace, before)
            forms.succeed(wording.describe_merge(theme.name, merged), _view_of(merged), undo)
