"""The Judges page's versions: choosing, comparing, editing and restoring them."""

from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features import judges
from ragjury._features.judges import JudgeReport, Part
from ragjury._features.review import list_queues
from ragjury._records.judge import JudgeVersion, NamedJudge, Origin
from ragjury._render import judges as wording
from ragjury._render.experiments import clipped
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.queue_links import link_to_queues


def _titles(judge: NamedJudge) -> dict[str, str]:
    """By each version's number as a parameter, its title, newest first."""
    return {
        str(each.number): f"{each.number} (in force)"
        if each is judge.in_force
        else str(each.number)
        for each in reversed(judge.versions)
    }


def pick(judge: NamedJudge) -> JudgeVersion:
    """Draw the drop-down of a judge's versions, and return the chosen one."""
    titles = _titles(judge)
    in_force = str(judge.number_in_force)
    resets = ("against", "page")
    chosen = routes.choice(
        "Version", "version", list(titles), in_force, describe=titles.__getitem__, resets=resets
    )
    return judge.version(int(chosen))


def restored(name: str, number: int, workspace: Workspace) -> str:
    """Put a version in force, and say so."""
    judges.restore_version(workspace, name, number)
    return f"Version {number} of {name} is in force."


def put_in_force(workspace: Workspace, judge: NamedJudge, number: int) -> None:
    """Put a version in force, and show it, with a button that reverses that."""
    with forms.attempt():
        outcome = restored(judge.name, number, workspace)
        shown = routes.link(
            "judges", judge=judge.name, version=number, view=routes.value_of("view")
        )
        forms.succeed(outcome, shown, partial(restored, judge.name, judge.number_in_force))


def tab(workspace: Workspace, report: JudgeReport) -> None:
    """List the versions, compare the chosen one with another, and offer to edit it."""
    judge, version = report.judge, report.version
    kappas = {
        (each.number, part): judges.part_agreement(workspace, judge, each, members).kappa
        for each in judge.versions
        for part, members in (report.labels.parts.items() if report.labels else ())
    }
    show("judges/versions", judge=judge, shown=version, kappas=kappas, parts=list(Part))
    may_manage = workspace.actor.may("manage")
    is_in_force = version.number == judge.number_in_force
    if may_manage and not is_in_force and st.button(f"Put version {version.number} in force"):
        put_in_force(workspace, judge, version.number)
    changes_column, form_column = st.columns(2, gap="large")
    with changes_column:
        _changes(workspace, report)
    if may_manage:
        with form_column:
            _edit_form(workspace, judge, version)
            _settings(workspace, judge)


def _changes(workspace: Workspace, report: JudgeReport) -> None:
    judge, version = report.judge, report.version
    others = {key: title for key, title in _titles(judge).items() if key != str(version.number)}
    heading(f"What version {version.number} says", "", 2)
    base = version
    if others:
        default = str(version.parent or judge.number_in_force)
        chosen = routes.choice(
            "Compared with version", "against", list(others), default, describe=others.__getitem__
        )
        base = judge.version(int(chosen))
    show("judges/changes", lines=wording.version_changes(judge, base, version))
    if others and report.labels:
        comparison = judges.compare_versions(
            workspace, judge, report.labels, base.number, version.number
        )
        notice(wording.comparison_text(comparison) if comparison else wording.NOT_BOTH_TESTED)


def _edit_form(workspace: Workspace, judge: NamedJudge, version: JudgeVersion) -> None:
    definition = version.definition
    is_recorded = version.origin is Origin.RECORDED
    examples = {
        each.item: f"Item {each.item}: {clipped(each.shown.get('question', ''))}"
        for each in definition.examples
    }
    heading("Edit it", "Saving adds a version and puts that in force. This one stays as it is.", 2)
    with st.form(f"judge version {version.id}"):
        question = st.text_input("Question", definition.question)
        instructions = st.text_area(
            "Instructions",
            definition.instructions,
            height=200,
            max_chars=judges.MAX_INSTRUCTIONS_LENGTH,
        )
        model = st.text_input(
            "Model", judges.default_model(workspace) if is_recorded else definition.model
        )
        kept = list(examples)
        if examples:
            kept = st.multiselect("Examples", kept, kept, format_func=examples.__getitem__)
        if not st.form_submit_button("Save as a new version", type="primary"):
            return
        with forms.attempt():
            number = judges.edit_judge(
                workspace,
                judge.name,
                parent=version.number,
                question=question,
                instructions=instructions,
                model=model,
                without_examples=examples.keys() - kept,
            ).number_in_force
            shown = routes.link("judges", judge=judge.name, version=number)
            undo = partial(restored, judge.name, judge.number_in_force)
            outcome = f"Version {number} is saved, and in force."
            if version is not judge.in_force:
                outcome += (
                    f" It was made from version {version.number}, so it has no change that only "
                    f"version {judge.number_in_force} had."
                )
            forms.succeed(outcome, shown, undo)


def _settings(workspace: Workspace, judge: NamedJudge) -> None:
    """Offer another queue of labels, and deleting the judge."""
    others = [
        queue.name
        for queue, _ in list_queues(workspace)
        if judges.fits(judge, queue) and queue.name != judge.queue
    ]
    with st.container(horizontal=True):
        with st.popover("Measure it on another queue" if judge.queue else "Choose its queue"):
            queue = st.selectbox("Queue", others, placeholder="No other has its criterion")
            if not others:
                link_to_queues(workspace)
            if st.button("Use this queue", disabled=queue is None):
                with forms.attempt():
                    judges.edit_judge(workspace, judge.name, queue=queue)
                    forms.succeed(f"The labels of {queue} now measure {judge.name}.")
        with st.popover("Delete the judge"):
            notice(
                f"This deletes {judge.name} and all its versions for good. No label is lost.",
                "warn",
            )
            if st.button("Delete it for good", type="primary"):
                with forms.attempt():
                    judges.delete_judge(workspace, judge.name)
                    forms.succeed(f"Deleted {judge.name}.", routes.link("judges"))
