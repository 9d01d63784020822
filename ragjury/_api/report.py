"""A run's report: one HTML file that needs nothing else, and the same numbers as JSON."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ragjury._api.analysis import locate
from ragjury._api.run import Run
from ragjury._core.workspace import Address, Workspace
from ragjury._errors import InputError
from ragjury._features.compare import changed_cases
from ragjury._features.failures import analyse_failures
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
from ragjury._render.html import standalone
from ragjury._version import __version__
from ragjury._writers import write_text

PAGE, NUMBERS = "report.html", "results.json"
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
    workspace, runs = locate(database, run, baseline)
    return write_report(workspace, runs[0], Path(out).expanduser(), criteria, runs[1])


def write_report(
    workspace: Workspace,
    run: RunInfo,
    folder: Path,
    criteria: CriteriaSource = None,
    baseline: RunInfo | None = None,
) -> tuple[Path, Path]:
    assessment = check_gate(workspace, run, criteria, baseline)
    compared, found = assessment.comparison, load_results(workspace, run)
    failing, estimates = analyse_failures(workspace, run), _estimates(workspace, run)
    tags = [
        tag
        for tag, values in tag_value_counts(workspace, run).items()
        if 1 < values <= _MOST_SLICES
    ]
    shown = sorted(tags, key=lambda tag: tag not in {w.tag for w in failing.weak})[:_MOST_TAGS]
    leading = leading_results(found.values(), 6)
    main = compared and compared.main
    page = standalone(
        "results/report",
        run=run,
        made=f"{datetime.now(UTC):%d %B %Y} with RagJury {__version__}",
        assessment=assessment,
        compared=compared,
        losses=changed_cases(workspace, compared, main.metric.name, gains=False, most=3)
        if compared and main and compared.pairs
        else [],
        failing=failing,
        examples={
            cause: load_cases(workspace, ids[:_EXAMPLES]).values()
            for cause, ids in list(failing.outputs.items())[:3]
        },
        estimates=estimates,
        leading=leading,
        sliced={t: load_slices(workspace, run, t, [r.source for r in leading]) for t in shown},
        labels=[confusion_matrix(workspace, run, n) for n in predicted_labels(workspace, run)],
        every_result=list(found.values()),
    )
    numbers = Run(workspace, run.name).to_dict(tags) | {
        "gate": assessment.to_dict(),
        "failures": failing.to_dict(workspace),
        "estimates": [estimate.to_dict() for estimate in estimates],
    }
    write_text(page, folder / PAGE)
    write_text(json.dumps(numbers, indent=1, ensure_ascii=False, allow_nan=False), folder / NUMBERS)
    return folder / PAGE, folder / NUMBERS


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
