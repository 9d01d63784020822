"""The Python API's verdicts. Each returns its command's JSON document, which prints as a table."""

from typing import Any

from ragjury._api.run import Run
from ragjury._api.run_lookup import look_up, workspace_of
from ragjury._core.workspace import Address, open_workspace
from ragjury._features.meta_eval import (
    align_metrics,
    calibrate_grounding,
    ppi_estimate,
    queue_more_cases,
    reset_calibration,
)
from ragjury._features.review import load_queue_labels
from ragjury._formatting import pluralize
from ragjury._render import analysis_tables
from ragjury._render.console import Document, plain


def align(queue: str, *, database: Address = None) -> dict[str, Any]:
    """How well each metric follows each criterion that was rated in a queue, and which to track."""
    found = align_metrics(load_queue_labels(open_workspace(database), queue))
    return Document(found.to_dict(), analysis_tables.of_alignment(found))


def estimate(
    queue: str,
    run: Run | str,
    criterion: str,
    metric: str,
    *,
    precision: float | None = None,
    add_cases: bool = False,
    database: Address = None,
) -> dict[str, Any]:
    """What people would say of a whole run, from a queue's random sample of labels and a metric.

    Args:
        precision: The wanted half-width of the interval. The default is 5% of the scale, or 10%
            where the run is too small for that.
        add_cases: Add to the queue as many random cases as that precision needs.

    Raises:
        InputError: The labels are no random sample, so nothing can be generalised from them.
    """
    workspace = workspace_of(database, run)
    stored = look_up(workspace, run)
    ledger = load_queue_labels(workspace, queue)
    found = ppi_estimate(ledger, stored, criterion, metric, precision)
    queued = queue_more_cases(workspace, found) if add_cases else 0
    done = [plain(f"Added {pluralize(queued, 'random case')} to the queue.")] * add_cases
    return Document(
        found.to_dict() | {"queued": queued}, [*analysis_tables.of_estimate(found), *done]
    )


def calibrate(
    queue: str | None = None,
    criterion: str | None = None,
    *,
    reset: bool = False,
    database: Address = None,
) -> dict[str, Any]:
    """Refit the fast grounding tier on people's ratings and marks, and keep it if it is better.

    Args:
        queue: Only this one's labels. The default is every queue's.
        criterion: The one that rates support. The default is one named like faithfulness.
        reset: Go back to the shipped weights instead.
    """
    workspace = open_workspace(database)
    if reset:
        reset_calibration(workspace)
        return Document({"saved": False, "version": 1}, [plain("The shipped weights are in use.")])
    found = calibrate_grounding(workspace, queue, criterion)
    return Document(found.to_dict(), analysis_tables.of_calibration(found))
