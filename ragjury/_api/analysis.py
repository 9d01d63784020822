"""The Python API's verdicts. Each returns its command's JSON document, which prints as a table."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ragjury._api.run import Run
from ragjury._core.workspace import Address, Workspace, open_workspace
from ragjury._errors import InputError
from ragjury._features.compare import compare_runs
from ragjury._features.gate import CriteriaSource, check_gate, gate_junit, gate_markdown
from ragjury._features.meta_eval import (
    align_metrics,
    calibrate_grounding,
    ppi_estimate,
    queue_more_cases,
    reset_calibration,
)
from ragjury._features.review import load_queue_labels
from ragjury._formatting import pluralize, short_repr
from ragjury._records.run import RunInfo
from ragjury._render import analysis_tables
from ragjury._render.console import Document, plain
from ragjury._writers import write_text


def locate(database: Address, *given: Run | str | None) -> tuple[Workspace, list[Any]]:
    """The workspace, and each run's `RunInfo`. A `Run` brings its own database."""
    own = [run._workspace for run in given if isinstance(run, Run)]
    workspace = own[0] if own and database is None else open_workspace(database)
    if any(other.db is not workspace.db for other in own):
        raise InputError("The runs must be in one database.")
    found: list[RunInfo | None] = []
    for run in given:
        if not isinstance(run, Run | str | None):
            raise InputError(f"Expected a Run or its name, not {short_repr(run)}.")
        name = run.name if isinstance(run, Run) else run
        found.append(None if name is None else workspace.run(name))
    return workspace, found


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def compare(
    base: Run | str,
    candidate: Run | str,
    *,
    by: str | Iterable[str] = (),
    metrics: str | Iterable[str] = (),
    database: Address = None,
) -> dict[str, Any]:
    """For each metric, whether the candidate is better or worse than the base beyond chance.

    Args:
        by: Tags to break it down by.
        metrics: Only these, which leaves fewer comparisons to correct for.
    """
    workspace, runs = locate(database, base, candidate)
    names = [name.strip() for part in _listed(metrics) for name in part.split(",") if name.strip()]
    found = compare_runs(workspace, runs[0], runs[1], by=_listed(by), metrics=names)
    return Document(found.to_dict(), analysis_tables.of_comparison(found))


def gate(
    run: Run | str,
    criteria: CriteriaSource = None,
    *,
    baseline: Run | str | None = None,
    junit: str | os.PathLike[str] | None = None,
    markdown: str | os.PathLike[str] | None = None,
    database: Address = None,
) -> dict[str, Any]:
    """Check a run against acceptance criteria. The result's "passed" says whether it meets them.

    Args:
        criteria: A TOML or JSON file, a dict of the same shape, or a list of criteria. The default
            is the file that the settings name, or else the built-in criteria.
        baseline: A run against which no metric may be significantly worse.
        junit: A file to write the outcome to, as JUnit XML.
        markdown: The same, as Markdown.
    """
    workspace, runs = locate(database, run, baseline)
    found = check_gate(workspace, runs[0], criteria, runs[1])
    for path, render in ((junit, gate_junit), (markdown, gate_markdown)):
        if path is not None:
            write_text(render(found), Path(path).expanduser())
    return Document(found.to_dict(), analysis_tables.of_gate(found))


def assert_passes(
    run: Run | str,
    criteria: CriteriaSource = None,
    *,
    baseline: Run | str | None = None,
    database: Address = None,
) -> None:
    """As `gate`, for a test: it raises an `AssertionError` that says what fails."""
    __tracebackhide__ = True
    found = gate(run, criteria, baseline=baseline, database=database)
    if not found["passed"]:
        failed = (f"- {c['title']}: {c['detail']}" for c in found["checks"] if c["fails"])
        raise AssertionError("\n".join([f"{found['summary']}:", *failed]))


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
    workspace, (stored,) = locate(database, run)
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
