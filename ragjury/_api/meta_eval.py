"""`ragjury.align`, `ragjury.estimate` and `ragjury.calibrate`: metrics beside people's labels."""

from collections.abc import Iterable

from ragjury._api.project import Database, workspace_for
from ragjury._api.results.review import Alignment, Calibration, RatingEstimate
from ragjury._api.run import Run, look_up, runs_in, workspace_of
from ragjury._features.judges import JudgeChecks
from ragjury._features.meta_eval import (
    DifferenceEstimator,
    Estimator,
    align_metrics,
    calibrate_grounding,
    queue_more_cases,
    queue_more_pairs,
    reset_calibration,
)
from ragjury._features.review import load_queue_labels
from ragjury._render.console import Document, plain
from ragjury._render.judges import in_sample_notes
from ragjury._render.labels.verdict import verdict_document, verdict_tables
from ragjury._render.meta_eval import (
    alignment_document,
    alignment_tables,
    calibration_document,
    calibration_tables,
    estimate_document,
    estimate_tables,
)


def align(
    queue: str,
    *,
    runs: Iterable[Run | str] | Run | str | None = None,
    criterion: str | None = None,
    database: Database = None,
) -> Alignment:
    """Measure how well each metric follows each criterion rated in a queue, and name the best.

    Args:
        runs: The runs whose answers count. The default is every run that was rated in the queue,
            except one whose answers are the references.
        criterion: The only criterion to measure. The default is all of them.
    """
    chosen = [] if runs is None else runs_in(runs)
    workspace = workspace_of(database, *chosen)
    stored_runs = [look_up(workspace, run) for run in chosen]
    alignment = align_metrics(load_queue_labels(workspace, queue), stored_runs)
    if criterion is not None:
        alignment = alignment.only(criterion)
    checks = JudgeChecks(workspace)
    notes = in_sample_notes(checks.of(workspace.run(run.name)) for run in alignment.runs)
    return Alignment(Document(alignment_document(alignment), alignment_tables(alignment), notes))


def estimate(
    queue: str,
    run: Run | str,
    criterion: str | None = None,
    metric: str | None = None,
    *,
    baseline: Run | str | None = None,
    precision: float | None = None,
    add_cases: bool = False,
    database: Database = None,
) -> RatingEstimate:
    """Estimate people's mean rating of a whole run, by prediction-powered inference.

    Args:
        queue: A queue whose labels are a random sample of the run.
        criterion: The rubric criterion whose mean rating is estimated. The default is the one that
            a metric follows best.
        metric: A computed metric that follows the criterion, and so narrows the interval. The
            default is the one that `align` recommends, or else the best aligned that the run has.
        baseline: A run with labels on the same cases. The result is then the run's rating less the
            baseline's, with a `verdict`, and `labelled` counts pairs.
        precision: The half-width that the interval should have. The default is 5% of the scale, or
            10% if the run is too small for that.
        add_cases: Add as many random cases to the queue as that precision needs.

    Raises:
        InputError: The labels are not a random sample, so nothing can be generalised from them.
    """
    workspace = workspace_of(database, run, baseline)
    stored_run = look_up(workspace, run)
    if baseline is not None:
        base = look_up(workspace, baseline)
        paired = DifferenceEstimator(load_queue_labels(workspace, queue), base, stored_run)
        verdict = paired.estimate(criterion or paired.default_criterion, metric, precision)
        added = None
        if add_cases:
            lacking = (verdict.more_pairs() or 0) - verdict.waiting
            added = queue_more_pairs(workspace, queue, base, stored_run, lacking)
        document = verdict_document(verdict) | {"queued": added or 0}
        return RatingEstimate(Document(document, verdict_tables(verdict, added)))

    estimator = Estimator(load_queue_labels(workspace, queue), stored_run)
    if criterion is None:
        criterion = estimator.default_criterion
    result = estimator.estimate(criterion, metric, precision)
    queued = queue_more_cases(workspace, result) if add_cases else None
    content = estimate_document(result) | {"queued": queued or 0}
    return RatingEstimate(Document(content, estimate_tables(result, queued)))


def calibrate(
    queue: str | None = None,
    criterion: str | None = None,
    *,
    reset: bool = False,
    database: Database = None,
) -> Calibration:
    """Refit the fast grounding detector on people's labels, and keep it if it is better.

    Args:
        queue: Use only this queue's labels. The default is every queue's.
        criterion: The rubric criterion that measures faithfulness. The default is one with a name
            like "faithful", "supported" or "grounded".
        reset: Go back to the shipped weights instead.
    """
    workspace = workspace_for(database)
    if reset:
        reset_calibration(workspace)
        text = plain("The shipped weights are in use.")
        return Calibration(Document({"saved": False, "version": 1}, [text]))
    outcome = calibrate_grounding(workspace, queue, criterion)
    return Calibration(Document(calibration_document(outcome), calibration_tables(outcome)))
