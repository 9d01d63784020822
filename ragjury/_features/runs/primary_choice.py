"""Naming the primary metrics of a dataset's runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.datasets import list_datasets, unpublished_datasets
from ragjury._features.results import run_metrics
from ragjury._features.scoring import list_all_metrics
from ragjury._records.metric import MAX_PRIMARY_METRICS
from ragjury._store import datasets


@dataclass(frozen=True)
class PrimaryChoice:
    """The primary metrics that a dataset names. With none, they are chosen by role."""

    dataset: str
    names: list[str]
    # Those of the names that no run on the dataset has been scored with yet.
    unscored: list[str]


def set_primary_metrics(workspace: Workspace, dataset: str, names: Sequence[str]) -> PrimaryChoice:
    """Name the primary metrics of every run on a dataset, whichever version it was scored on."""
    dataset = tidy_name(dataset)
    chosen = list(dict.fromkeys(names))
    if len(chosen) > MAX_PRIMARY_METRICS:
        raise InputError(f"Name at most {MAX_PRIMARY_METRICS} primary metrics, not {len(chosen)}.")
    all_runs = workspace.runs(with_archived=True)
    known_datasets = {
        *list_datasets(workspace),
        *unpublished_datasets(workspace),
        *(run.dataset for run in all_runs),
    }
    if dataset not in known_datasets:
        # A stream has a dataset of its own, whose name the user never chose.
        of_streams = {run.name: run.dataset for run in all_runs if run.is_stream}
        if dataset not in of_streams:
            raise not_found_error("dataset", dataset, sorted(known_datasets))
        dataset = of_streams[dataset]

    with workspace.read() as tx:
        scored = {
            metric.name
            for run in all_runs
            if run.dataset == dataset
            for metric in run_metrics(tx, run)
        }
    unscored = [name for name in chosen if name not in scored]
    if unscored:
        declared = {bound.name for bound in list_all_metrics(workspace.settings)}
        for name in unscored:
            _require_plausible(name, sorted(scored | declared))
    with workspace.write() as tx:
        datasets.set_primary_metrics(tx, dataset, chosen)
    return PrimaryChoice(dataset, chosen, unscored)


def named_primary_metrics(workspace: Workspace, dataset: str) -> list[str]:
    """The primary metrics that a dataset names, if any."""
    with workspace.read() as tx:
        return datasets.primary_metrics(tx, dataset)


def _require_plausible(name: str, known: Sequence[str]) -> None:
    """Refuse a misspelt name. Names such as recall@7 and human.tone are open-ended."""
    kind, _, depth = name.partition("@")
    is_at_a_depth = depth.isdecimal() and any(other.startswith(f"{kind}@") for other in known)
    if not (name in known or is_at_a_depth or "." in name):
        raise not_found_error("metric", name, known)
