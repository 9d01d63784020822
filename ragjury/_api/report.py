"""A run's report: one HTML file that needs nothing else, and the same numbers as JSON."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ragjury._api.project import Database
from ragjury._api.results.replacing import Overwriting
from ragjury._api.results.verdicts import ReportFiles
from ragjury._api.run import Run, baseline_for, look_up, run_of, workspace_of
from ragjury._core.workspace import Workspace
from ragjury._features.comments import complaints_about
from ragjury._features.compare import CaseDiff, Comparison, changed_cases
from ragjury._features.failures import FailureAnalysis, analyse_failures, failing_case_ids
from ragjury._features.gate import CriteriaSource, check_gate
from ragjury._features.judges import judge_checks
from ragjury._features.meta_eval import default_estimates
from ragjury._features.results import (
    confusion_matrix,
    load_cases,
    load_reliability,
    load_results,
    load_subgroups,
    predicted_labels,
    primary_metrics,
    subgroup_tags,
)
from ragjury._features.review import reworded_in_runs
from ragjury._features.scoring import unfinished_scoring
from ragjury._records.case import Case
from ragjury._records.run import RunInfo
from ragjury._render.failures import failures_document
from ragjury._render.gate import gate_document
from ragjury._render.html import standalone
from ragjury._render.meta_eval import estimate_document, estimate_notes
from ragjury._render.scoring import explain_unfinished
from ragjury._render.wordings import rewording_notes
from ragjury._version import __version__
from ragjury._writers import write_texts

HTML_FILE = "report.html"
JSON_FILE = "results.json"

_MAX_LOSSES = 3
_MAX_CAUSES = 3
_EXAMPLES_PER_CAUSE = 2


def report(
    run: Run | str,
    out: str | os.PathLike[str],
    *,
    criteria: CriteriaSource = None,
    baseline: Run | str | Literal[False] | None = None,
    database: Database = None,
) -> ReportFiles:
    """Write `report.html` and `results.json` into the folder `out`, and return their paths.

    The page quotes a few questions, answers and comments.

    Args:
        criteria: The acceptance criteria, as in `gate`.
        baseline: A run to compare this one with, as in `gate`.
    """
    workspace = workspace_of(database, run, baseline or None)
    stored_run = look_up(workspace, run)
    stored_baseline = baseline_for(workspace, stored_run, baseline)
    return write_report(workspace, stored_run, Path(out).expanduser(), criteria, stored_baseline)


def write_report(
    workspace: Workspace,
    run: RunInfo,
    folder: Path,
    criteria: CriteriaSource = None,
    baseline: RunInfo | None = None,
) -> ReportFiles:
    """Write the two files of a run's report into a folder, and return their paths."""
    outcome = check_gate(workspace, run, criteria, baseline)
    results = load_results(workspace, run)
    failures = analyse_failures(workspace, run)
    complaints = complaints_about(workspace, run)
    estimates = default_estimates(workspace, run)
    tags = subgroup_tags(workspace, run)
    primary = primary_metrics(workspace, run, results)
    unfinished = unfinished_scoring(workspace, run)
    comparison = outcome.full_comparison

    notes = (note for estimate in estimates for note in estimate_notes(estimate))
    html = standalone(
        "results/report",
        judge_checks(workspace, run),
        run=run,
        date=f"{datetime.now(UTC):%d %B %Y}",
        version=__version__,
        outcome=outcome,
        comparison=comparison,
        losses=_largest_losses(workspace, comparison),
        failures=failures,
        complaints=complaints,
        examples=_failure_examples(workspace, failures),
        estimates=estimates,
        estimate_notes=list(dict.fromkeys(notes)),
        primary=primary,
        reliability=next(iter(load_reliability(workspace, run, results, primary).values()), None),
        wording_notes=rewording_notes(reworded_in_runs(workspace, filter(None, (run, baseline)))),
        unfinished=explain_unfinished(unfinished) if unfinished else None,
        slices_by_tag=load_subgroups(workspace, run, tags, primary.results),
        confusion_matrices=[
            confusion_matrix(workspace, run, label) for label in predicted_labels(workspace, run)
        ],
        all_results=list(results.values()),
    )
    document = run_of(workspace, run).to_dict(tags) | {
        "gate": gate_document(outcome),
        "failures": failures_document(failures, failing_case_ids(workspace, failures), complaints),
        "estimates": [estimate_document(estimate) for estimate in estimates],
    }
    html_path = folder / HTML_FILE
    json_path = folder / JSON_FILE
    files = ReportFiles(html_path, json_path)
    files.replaced = list(map(Path, Overwriting(*files).files))
    numbers = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    write_texts({html_path: html, json_path: numbers})
    return files


def _largest_losses(workspace: Workspace, comparison: Comparison | None) -> list[CaseDiff]:
    """The cases that lost most against the baseline, on the metric to look into first."""
    if not (comparison and comparison.pairs and comparison.main_difference):
        return []
    metric_name = comparison.main_difference.metric.name
    return changed_cases(workspace, comparison, metric_name, gains=False, limit=_MAX_LOSSES)


def _failure_examples(
    workspace: Workspace, failures: FailureAnalysis
) -> dict[str, dict[int, Case]]:
    """A few failing cases for each of the commonest causes."""
    return {
        cause: load_cases(workspace, output_ids[:_EXAMPLES_PER_CAUSE])
        for cause, output_ids in list(failures.outputs.items())[:_MAX_CAUSES]
    }
