"""The Datasets page's tab of what needs attention."""

import streamlit as st

from ragjury._features.datasets import Concern, DatasetDraft, find_attention
from ragjury._render.golden import attention as wording
from ragjury._ui.datasets.writing import corpus_form
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.downloads import TableRows
from ragjury._ui.widgets.markup import heading, notice, show

_FINDINGS_PER_PAGE = 20


def attention_tab(draft: DatasetDraft) -> None:
    """Show what each check found, and the findings of one of them."""
    workspace = draft.workspace
    with st.spinner("Checking the cases…"):
        attention = find_attention(workspace, draft.dataset)
    heading(wording.attention_title(attention), "The checks include unpublished changes.", level=2)
    with_findings = [concern.value for concern, check in attention.checks.items() if check.findings]
    concern = None
    if with_findings:
        linked = routes.value_of("concern")
        # A concern that has been dealt with gives way to the next.
        concern = Concern(linked if linked in with_findings else with_findings[0])
    show("datasets/checks", attention=attention, current=concern, wording=wording)

    if concern:
        findings = attention.checks[concern].findings
        shown, page, pages = routes.paged(findings, _FINDINGS_PER_PAGE)
        heading(wording.TITLES[concern], level=2)
        if concern is Concern.UNSUPPORTED:
            notice(wording.DETECTOR_CAVEAT)
        show(
            "datasets/findings",
            TableRows(concern.value, lambda: [finding._asdict() for finding in findings]),
            attention=attention,
            concern=concern,
            findings=shown,
            describe=wording.describe_finding,
            may_edit=workspace.actor.may("edit"),
            page=page,
            pages=pages,
        )
    if workspace.actor.may("edit"):
        corpus_form(workspace, draft.dataset)
