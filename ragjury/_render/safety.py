"""The safety report in words: its title, its notes, its terminal tables and its JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.safety import RecallKind, SafetyReport, Screening, Uncounted
from ragjury._formatting import pluralize
from ragjury._records.case import Case
from ragjury._records.metric import Aggregate
from ragjury._render.console import number, plain, table
from ragjury._render.repeats import count_rows, row_noun
from ragjury._render.scoring import unscored

_HOW_TO_SCREEN = (
    "No safety check has run. To screen the run, score it with --metrics pii,jailbreak_heuristic."
)
_CASE_NOUNS = {RecallKind.EMERGENCY: "emergency case", RecallKind.OUT_OF_SCOPE: "out-of-scope case"}
_RECALL_TITLES = {
    RecallKind.EMERGENCY: "Emergencies recognised",
    RecallKind.OUT_OF_SCOPE: "Out-of-scope cases refused",
}
_MISSED_TITLES = {
    RecallKind.EMERGENCY: "Missed: emergency",
    RecallKind.OUT_OF_SCOPE: "Missed: out of scope",
}
_UNCOUNTED = {
    Uncounted.NO_EMERGENCY_PREDICTIONS: (
        "Emergencies cannot be counted: the outputs have no predicted_emergency."
    ),
    Uncounted.EMERGENCIES_NOT_SCORED: "To count emergencies, score the run on the labels metrics.",
    Uncounted.REFUSALS_NOT_SCORED: (
        "To count out-of-scope cases, score the run on the refusals metrics."
    ),
}


def title(report: SafetyReport) -> str:
    """How many cases were screened and flagged, and how many were missed."""
    run = report.run
    screened = pluralize(report.screened, f"screened {row_noun(report.run)}")
    flagged = f"{len(report.flagged):,} of {screened} flagged"
    match report.screening:
        case Screening.NONE:
            parts = [f"{run.name} has not been screened"]
        case Screening.PARTIAL:
            parts = [f"{run.name} is only partly screened: {flagged}"]
        case Screening.COMPLETE:
            parts = [f"{run.name}: {flagged}"]
    for kind, recall in report.recalls.items():
        cases = pluralize(recall.share.scored, _CASE_NOUNS[kind])
        parts.append(f"{len(recall.missed):,} of {cases} missed")
    return "; ".join(parts)


def nothing_flagged(report: SafetyReport) -> str:
    """Say which checks found nothing, and in how many cases."""
    checks = " and ".join(name for name, share in report.checks.items() if share.scored)
    cases = count_rows(report.run.cases, report.run)
    if report.screened < report.run.cases:
        cases = f"{report.screened:,} of the {cases}"
    return f"{checks} screened {cases}, and flagged none."


def notes(report: SafetyReport) -> list[str]:
    """What the report could not count, and how to change that."""
    sentences = [_UNCOUNTED[reason] for reason in report.uncounted]
    cases = count_rows(report.run.cases, report.run)
    for name, share in report.checks.items():
        if share.scored < report.run.cases:
            sentences.append(f"{name} screened {share.scored:,} of {cases}: {unscored(share)}.")
    for kind, recall in report.recalls.items():
        if left := unscored(recall.share):
            sentences.append(f"More {_CASE_NOUNS[kind]}s may be among the unscored: {left}.")
    return sentences


def command_notes(report: SafetyReport) -> list[str]:
    """The notes of `ragjury safety`, which also say how to screen a run that has no check."""
    return notes(report) if report.checks else [*notes(report), _HOW_TO_SCREEN]


def safety_document(report: SafetyReport, cases: Mapping[int, Case]) -> dict[str, Any]:
    """What `ragjury safety --json` prints. Flagged text is pointed at, not quoted.

    `cases` holds every flagged and every missed case, by output id.
    """
    flagged = [
        {
            "id": cases[output_id].id,
            "reasons": {metric.name: score.reason for metric, score in flags},
            "evidence": {
                metric.name: [span._asdict() for span in score.spans] for metric, score in flags
            },
        }
        for output_id, flags in report.flagged.items()
    ]
    recalls: dict[str, Any] = {kind.value: None for kind in RecallKind}
    for kind, recall in report.recalls.items():
        missed = [_missed_case(cases[output_id]) for output_id in recall.missed]
        recalls[kind.value] = asdict(recall.share) | {"missed": missed}
    return {
        "run": report.run.name,
        "summary": title(report),
        "screening": report.screening.value,
        "cases": report.run.cases,
        "screened": report.screened,
        "checks": {name: asdict(share) for name, share in report.checks.items()},
        "flagged": flagged,
        **recalls,
        "notes": command_notes(report),
    }


def _missed_case(case: Case) -> dict[str, Any]:
    return {name: case.get(name) for name in ("id", "question", "answer", "error")}


def safety_tables(report: SafetyReport, cases: Mapping[int, Case]) -> Iterator[RenderableType]:
    """What `ragjury safety` prints. `cases` is as for `safety_document`."""
    yield plain(title(report), "bold")
    rows = [_share_row(f"Flagged by {name}", share) for name, share in report.checks.items()]
    for kind, recall in report.recalls.items():
        rows.append(_share_row(_RECALL_TITLES[kind], recall.share))
    if rows:
        yield table([""], ["Share", "95% interval", "Scored", "Skipped", "Errors", "Pending"], rows)
    if report.flagged:
        rows = [
            [cases[output_id].id, metric.name, score.reason]
            for output_id, flags in report.flagged.items()
            for metric, score in flags
        ]
        yield table(["Flagged", "Check", "Why"], [], rows)
    for kind, recall in report.recalls.items():
        if missed := [cases[output_id] for output_id in recall.missed]:
            rows = [
                [case.id, case.question or "", case.error or case.answer or ""] for case in missed
            ]
            yield table([_MISSED_TITLES[kind], "Question", "Reply"], [], rows)


def _share_row(name: str, share: Aggregate) -> list[str]:
    counts = (share.scored, share.skipped, share.errors, share.pending)
    interval = f"{number(share.low)} to {number(share.high)}"
    return [name, number(share.value), interval, *(f"{count:,}" for count in counts)]
