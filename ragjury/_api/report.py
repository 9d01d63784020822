"""A run's report: one HTML file that needs nothing else, and the same numbers as JSON."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ragjury._api.run import Run
from ragjury._api.run_lookup import look_up, workspace_of
from ragjury._core.workspace import Address, Workspace
from ragjury._errors import InputError
from ragjury._features.compare import changed_cases
from ragjury._features.failures import analyse_failures, failing_case_ids
from ragjury._features.gate import CriteriaSource, check_gate
from ragjury._features.meta_eval import (
    PpiEstimate,
    metrics_for_ppi,
    ppi_estimate,
    queues_with_labels,
)
from ragjury._features.results import (
    confusion_matrix,
    leading_results,
    load_cases,
    load_results,
    load_slices,
    predicted_labels,
    tag_value_counts,
)
from ragjury._features.review import final_labels_of, load_queue_labels
from ragjury._records.run import RunInfo
from ragjury._render.failures import failures_document
from ragjury._render.gate import gate_document
from ragjury._render.html import standalone
from ragjury._render.meta_eval import estimate_document, estimate_notes
from ragjury._version import __version__
from ragjury._writers import write_text

HTML_FILE = "report.html"
JSON_FILE = "results.json"
_MOST_SLICES, _MOST_TAGS, _EXAMPLES = 12, 3, 2


def report(
    run: Run | str,
    out: str | os.PathLike[str],
    *,
    criteria: CriteriaSource = None,
    baseline: Run | str | None = None,
    database: Address = None,
) -> tuple[Path, Path]:
    """Write `report.html` and `results.json` into the folder `out`, and return their paths.

    `criteria` and `baseline` are as in `gate`. The page quotes a few questions and answers.
    """
    workspace = workspace_of(database, run, baseline)
    stored_run = look_up(workspace, run)
    stored_baseline = None if baseline is None else look_up(workspace, baseline)
    return write_report(workspace, stored_run, Path(out).expanduser(), criteria, stored_baseline)


def write_report(
    workspace: Workspace,
    run: RunInfo,
    folder: Path,
    criteria: CriteriaSource = None,
    baseline: RunInfo | None = None,
) -> tuple[Path, Path]:
    outcome = check_gate(workspace, run, criteria, baseline)
    comparison, found = outcome.comparison, load_results(workspace, run)
    failures, estimates = analyse_failures(workspace, run), _estimates(workspace, run)
    tags = [
        tag
        for tag, values in tag_value_counts(workspace, run).items()
        if 1 < values <= _MOST_SLICES
    ]
    shown = sorted(tags, key=lambda tag: tag not in {w.tag for w in failures.weak})[:_MOST_TAGS]
    leading = leading_results(found.values(), 6)
    main = comparison and comparison.main_difference
    page = standalone(
        "results/report",
        run=run,
        made=f"{datetime.now(UTC):%d %B %Y} with RagJury {__version__}",
        outcome=outcome,
        comparison=comparison,
        losses=changed_cases(workspace, comparison, main.metric.name, gains=False, limit=3)
        if comparison and main and comparison.pairs
        else [],
        failures=failures,
        examples={
            cause: load_cases(workspace, ids[:_EXAMPLES]).values()
            for cause, ids in list(failures.outputs.items())[:3]
        },
        estimates=estimates,
        estimate_notes=dict.fromkeys(note for e in estimates for note in estimate_notes(e)),
        leading=leading,
        sliced={t: load_slices(workspace, run, t, [r.source for r in leading]) for t in shown},
        labels=[confusion_matrix(workspace, run, n) for n in predicted_labels(workspace, run)],
        every_result=list(found.values()),
    )
    numbers = Run(workspace, run.name).to_dict(tags) | {
        "gate": gate_document(outcome),
        "failures": failures_document(failures, failing_case_ids(workspace, failures)),
        "estimates": [estimate_document(estimate) for estimate in estimates],
    }
    write_text(page, folder / HTML_FILE)
    write_text(
        json.dumps(numbers, indent=1, ensure_ascii=False, allow_nan=False), folder / JSON_FILE
    )
    return folder / HTML_FILE, folder / JSON_FILE


def _estimates(workspace: Workspace, run: RunInfo) -> list[PpiEstimate]:
    """For each criterion of the first queue whose labels are a random sample of the run."""
    metrics, found = metrics_for_ppi(workspace, run), list[PpiEstimate]()
    for queue in queues_with_labels(workspace, run) if metrics else ():
        ledger = load_queue_labels(workspace, queue)
        with suppress(InputError):
            for name in final_labels_of(ledger):
                with suppress(InputError):
                    found.append(ppi_estimate(ledger, run, name, metrics[0]))
        if found:
            break
    return found
