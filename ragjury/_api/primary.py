"""`ragjury.set_primary`: which metrics decide a dataset's comparisons."""

from collections.abc import Iterable
from typing import Any

from ragjury._api.names import metric_names
from ragjury._core.workspace import Address, open_workspace
from ragjury._features.runs import set_primary_metrics
from ragjury._render.console import Document, plain
from ragjury._render.runs import primary_choice_summary


def set_primary(
    dataset: str, metrics: str | Iterable[str], *, database: Address = None
) -> dict[str, Any]:
    """Name up to five primary metrics for every run on a dataset. With none, they go by role.

    Returns:
        The JSON document of `ragjury dataset set`.
    """
    choice = set_primary_metrics(open_workspace(database), dataset, metric_names(metrics))
    document = {"dataset": choice.dataset, "primary": choice.names, "unscored": choice.unscored}
    return Document(document, [plain(primary_choice_summary(choice))])
