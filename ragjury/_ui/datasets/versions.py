"""The Datasets page's tab of versions: downloading, comparing and rescoring on them."""

import re
from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.datasets import DatasetDraft, diff_versions, export_dataset
from ragjury._features.runs import queue_rescoring
from ragjury._records.dataset import Version
from ragjury._records.run import RunInfo
from ragjury._render.golden.datasets import summarise_differences
from ragjury._ui.datasets import withdrawal
from ragjury._ui.datasets.publishing import difference_list
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.downloads import download
from ragjury._ui.widgets.markup import heading, notice, show

_DOWNLOAD_FORMATS = {"csv": "As CSV", "xlsx": "As XLSX", "jsonl": "As JSON Lines"}


def versions_tab(
    draft: DatasetDraft, newest: Version, history: list[Version], may_change: bool
) -> None:
    """List the versions, offer to download any or rescore on the newest, and compare any two.

    `history` includes the withdrawn versions.
    """
    workspace = draft.workspace
    if not history:
        notice("There is no version yet. Publish the cases on the Unpublished tab.")
        return
    may_manage = may_change and workspace.actor.may("manage")
    show("datasets/versions", versions=history[::-1])
    if may_manage:
        run_link = routes.link("import", dataset=newest.dataset)
        show("widgets/onward", links={"Import a run, to score it against this dataset": run_link})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _download_fields(workspace, newest, history)
        run_to_rescore = _rescore_fields(workspace, newest) if may_manage else None
    if run_to_rescore:
        _rescore(workspace, run_to_rescore, newest)
    if may_manage:
        withdrawal.controls(workspace, history)
    if len(history) > 1:
        _version_comparison(draft, history)


def _download_fields(workspace: Workspace, newest: Version, history: list[Version]) -> None:
    by_number = {str(version.number): version for version in reversed(history)}
    with st.container(width=170):
        number = routes.choice(
            "Download version",
            "version",
            list(by_number),
            str(newest.number),
            resets=(),
            settles_default=False,
        )
    version = by_number[number]
    write = partial(export_dataset, workspace, version.reference)
    # The dataset's name may hold anything, and the file's name is a path.
    stem = re.sub(r"[^\w-]+", "-", version.dataset)[:50].strip("-") or "golden"
    for ending, label in _DOWNLOAD_FORMATS.items():
        download(label, f"{stem}-{number}.{ending}", write)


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
    difference_list(draft.dataset, differences, are_pending=False)
