"""Every run with its primary metrics, and its verdict against its dataset's baseline."""

from collections.abc import Collection
from dataclasses import dataclass

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import Comparison, compare_runs
from ragjury._features.results import choose_primary, results_by_run
from ragjury._features.scoring import UnfinishedScoring, unfinished_scoring
from ragjury._records.run import Result, RunInfo


@dataclass(frozen=True)
class Experiment:
    """A run, with what a list of runs shows of it."""

    run: RunInfo
    results: dict[str, Result]
    primary: list[str]
    unfinished: UnfinishedScoring | None
    # It is None if no baseline is pinned, if this is it, or if the two cannot be compared.
    against_baseline: Comparison | None


def list_experiments(
    workspace: Workspace, dataset: str | None = None, *, with_archived: bool = False
) -> list[Experiment]:
    """List the runs, or those on one dataset or version, oldest first."""
    stored = workspace.runs(with_archived=True)
    baselines = {run.dataset: run for run in stored if run.is_baseline}
    if dataset is not None:
        datasets = dict.fromkeys(run.dataset for run in stored)
        name = tidy_name(dataset)
        stored = [r for r in stored if name in (r.dataset, f"{r.dataset}@{r.dataset_version}")]
        if not stored:
            raise not_found_error("dataset with runs", dataset, datasets)
    listed = [run for run in stored if with_archived or not run.is_archived]
    with workspace.read() as tx:
        results = results_by_run(tx, listed)
        primary = {
            run.name: choose_primary(tx, workspace.settings, run, results[run.name]).names
            for run in listed
        }
    experiments = []
    for run in listed:
        is_pending = any(result.aggregate.pending for result in results[run.name].values())
        baseline = baselines.get(run.dataset)
        experiments.append(
            Experiment(
                run,
                results[run.name],
                primary[run.name],
                unfinished_scoring(workspace, run) if is_pending else None,
                verdict_against(workspace, baseline, run) if baseline else None,
            )
        )
    return experiments


def verdict_against(
    workspace: Workspace, base: RunInfo, run: RunInfo, metrics: Collection[str] = ()
) -> Comparison | None:
    """Compare two runs on the primary metrics or on these alone, if they can be compared."""
    try:
        return compare_runs(workspace, base, run, metrics=metrics, only_primary=True)
    except InputError:
        return None
