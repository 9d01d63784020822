"""What the forms that call the judge have in common: its connection, and their budget."""

from typing import Any

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.scoring import connected_judge


def judge_or_problem(model: str | None = None) -> tuple[str | None, str]:
    """Name the connected judge, if there is one, or say what is wrong with its settings."""
    try:
        return connected_judge(model), ""
    except InputError as error:
        return None, str(error)


def budget_input(workspace: Workspace, last_budget: float | None, **options: Any) -> float | None:
    """Draw the field for a budget. It begins at the last job's, or else at that of the settings."""
    default = workspace.settings.judge.budget if last_budget is None else last_budget
    budget: float | None = st.number_input(
        "Budget, in US dollars",
        0.0,
        value=None if default is None else float(default),
        step=1.0,
        format="%g",
        placeholder="No limit",
        **options,
    )
    return budget
