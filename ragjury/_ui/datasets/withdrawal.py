"""Withdrawing a dataset's version and bringing it back, on the Datasets page."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.datasets import withdraw_version
from ragjury._records.dataset import Version
from ragjury._render.golden.datasets import describe_withdrawal
from ragjury._ui.widgets import forms
from ragjury._ui.widgets.markup import heading, show


def controls(workspace: Workspace, history: list[Version]) -> None:
    """Offer to withdraw any of a dataset's versions, and to bring back those that are withdrawn."""
    standing = [version for version in history if not version.is_withdrawn]
    withdrawn = [version for version in history if version.is_withdrawn]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        to_withdraw = _chosen("Withdraw a version made by mistake", "Withdraw", standing)
        to_bring_back = _chosen("Undo a withdrawal", "Bring back", withdrawn)
    if version := to_withdraw or to_bring_back:
        with forms.attempt():
            withdrawal = withdraw_version(workspace, version.reference, undo=version.is_withdrawn)
            # The page stays on this dataset, even if it is no longer the default.
            st.query_params["dataset"] = version.dataset
            forms.succeed(describe_withdrawal(withdrawal))


def _chosen(label: str, button: str, versions: list[Version]) -> Version | None:
    """Offer the versions, if any, and return the chosen one once the button is clicked."""
    if not versions:
        return None
    by_name = {f"Version {version.number}": version for version in reversed(versions)}
    name = st.selectbox(label, list(by_name), index=None, placeholder="Choose a version", width=260)
    is_clicked = st.button(button, disabled=name is None)
    return by_name[name] if is_clicked and name else None


def withdrawn_heading(name: str) -> None:
    """Head the page of a dataset whose versions are all withdrawn."""
    heading(
        f"Every version of {name} is withdrawn",
        "The dataset is not offered for runs or for editing. Its runs and its draft are kept.",
    )


def withdrawn_links(names: list[str]) -> None:
    """Link to the datasets whose versions are all withdrawn, which no drop-down offers."""
    if names:
        show("datasets/withdrawn", names=names)
