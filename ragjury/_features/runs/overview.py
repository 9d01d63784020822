"""The overview of a run: every number that `ragjury show` prints."""

from collections.abc import Iterable
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.compare import RobustnessDrop, robustness_drops
from ragjury._features.results import (
    Confusion,
    PrimaryMetrics,
    Reliability,
    Slice,
    confusion_matrix,
    flaky_counts,
    load_reliability,
    load_results,
    load_subgroups,
    predicted_labels,
    primary_metrics,
)
from ragjury._features.scoring import Skips, commonest_skip
from ragjury._records.run import Result, RunInfo


@dataclass(frozen=True)
class RunOverview:
    """A run's results: overall, by slice, by class, over repeats and under perturbation."""

    run: RunInfo
    results: dict[str, Result]
    primary: PrimaryMetrics
    # The keys are a tag, and then one of its values.
    slices: dict[str, dict[str, Slice]]
    confusions: list[Confusion]
    robustness: list[RobustnessDrop]
    # The skips of each metric that was skipped on every case.
    skips: dict[str, Skips | None]
    # By yes/no metric, where cases were repeated; and its flaky cases' successes and attempts.
    reliability: dict[str, Reliability]
    flaky: dict[str, dict[str, tuple[int, int]]]


def load_overview(workspace: Workspace, run: RunInfo, tags: Iterable[str] = ()) -> RunOverview:
    """Read a run's overview, with a slice for each value of each of the tags."""
    results = load_results(workspace, run)
    labels = predicted_labels(workspace, run)
    primary = primary_metrics(workspace, run, results)
    reliability = load_reliability(workspace, run, results, primary)
    return RunOverview(
        run,
        results,
        primary,
        slices=load_subgroups(workspace, run, tags, list(results.values())),
        confusions=[confusion_matrix(workspace, run, label) for label in labels],
        robustness=robustness_drops(workspace, run),
        skips={
            name: commonest_skip(workspace, result)
            for name, result in results.items()
            if run.cases and result.aggregate.skipped == run.cases
        },
        reliability=reliability,
        flaky=flaky_counts(workspace, run, reliability.values()) if reliability else {},
    )
