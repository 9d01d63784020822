"""Which run a page shows by default, and which others it offers beside it."""

from collections.abc import Sequence

from ragjury._records.run import RunInfo


def default_run(runs: Sequence[RunInfo]) -> RunInfo:
    """The latest run that says where the system stands. `runs` are oldest first.

    A stream, a perturbed run, a study's trial or a sideline of the demo is chosen only when there
    is nothing else.
    """
    ordinary = [
        run
        for run in runs
        if not run.is_stream and {"variation", "study", "sideline"}.isdisjoint(run.provenance)
    ]
    return (ordinary or runs)[-1]


def selectable_run_names(runs: Sequence[RunInfo], current: RunInfo) -> list[str]:
    """The names to offer beside the current run, newest first. `runs` are oldest first.

    A study's trials are offered only beside another trial of that study. A window or an archived
    run is offered only while it is the current one.
    """
    studies = (None, current.provenance.get("study"))
    names = [run.name for run in reversed(runs) if run.provenance.get("study") in studies]
    return [current.name, *names] if current.name not in names else names
