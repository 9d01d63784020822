"""The Judges page's figures: a version's agreement with the labels, and its bias."""

from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.judges import JudgeReport, Part, stored_bias
from ragjury._records.job import JudgeWork
from ragjury._render import judges as wording
from ragjury._ui.judges import versions, work
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.queue_links import link_to_queues


def recommendation(workspace: Workspace, report: JudgeReport) -> None:
    """Say how the version fares against another on the test part, and offer a winner."""
    # One container, so that the rest of the page keeps its place.
    with st.container():
        if report.comparison is None:
            return
        text = wording.comparison_text(report.comparison)
        number = report.recommended
        if number is None:
            notice(text, "good" if report.comparison.verdict == "better" else "plain")
            return
        text_column, button_column = st.columns([6, 1], vertical_alignment="center")
        with text_column:
            notice(f"Version {number} is recommended. {text}", "good")
        label = f"Use version {number}"
        if workspace.actor.may("manage") and button_column.button(label, type="primary"):
            versions.put_in_force(workspace, report.judge, number)


def tab(workspace: Workspace, report: JudgeReport) -> None:
    """Show the agreement on each part, beside the reviewers' own."""
    if report.labels is None:
        notice("This judge has no queue, so no labels can measure it. Under Versions, choose one.")
        link_to_queues(workspace)
        return
    unjudged = {part: each.unjudged + each.errors for part, each in report.parts.items()}
    offers: dict[JudgeWork, str] = {}
    if unjudged[Part.DEVELOPMENT]:
        offers["development"] = "Measure on the development part"
    offers["learn"] = "Learn from the labels"
    if unjudged[Part.TEST]:
        offers["test"] = "Measure on the test part"
    work.buttons(workspace, report, offers)
    if warnings := list(wording.report_warnings(report)):
        notice(" ".join(warnings), "warn")
    listed = partial(routes.link, "judges", **routes.kept("judge", "version"), view="disagreements")
    show("judges/agreement", report=report, disagreements_link=listed)


def bias_tab(workspace: Workspace, report: JudgeReport) -> None:
    """Show the probes for bias, and offer to make them."""
    if report.labels is None:
        notice("The checks for bias need a queue of labels. Under Versions, choose one.")
        link_to_queues(workspace)
        return
    findings = wording.bias_findings(
        stored_bias(workspace, report.judge, report.version, report.labels)
    )
    lead = "These checks use the development part, so they are no look at the test part."
    heading(wording.bias_title(findings), lead, 2)
    work.buttons(workspace, report, {"bias": "Check for bias"})
    show("judges/bias", findings=findings)
