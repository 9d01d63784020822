"""`ragjury.withdraw`: taking back a dataset version that was made by mistake."""

from typing import Any

from ragjury._core.workspace import Address, open_workspace
from ragjury._features.datasets import withdraw_version
from ragjury._render.datasets import withdrawal_document


def withdraw(version: str, *, undo: bool = False, database: Address = None) -> dict[str, Any]:
    """Withdraw the dataset version `NAME@NUMBER`, so that `NAME` no longer means it.

    Nothing is deleted, and `undo` brings the version back.

    Returns:
        The JSON document of `ragjury dataset withdraw`.
    """
    return withdrawal_document(withdraw_version(open_workspace(database), version, undo=undo))
