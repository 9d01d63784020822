"""Scoring a run's stored outputs against another version of the golden set.

The result is a new run, since the old one's labels were given beside the old references.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import version_named
from ragjury._features.runs import create
from ragjury._features.runs.drafts import RunDraft
from ragjury._features.scoring import (
    Fallback,
    PlanRequest,
    ScoringOptions,
    ScoringPlan,
    plan_scoring,
    submit_plan,
)
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.joining import Attempts, gather, with_expected_labels
from ragjury._records.case import WORDING_FIELDS, GoldenRow
from ragjury._records.job import ProgressCallback
from ragjury._records.run import RunInfo
from ragjury._store import datasets, runs

_COPIED_PROVENANCE = ("parameters", "commit", "uncommitted_changes", "lower_is_better")


def rescore_run(
    workspace: Workspace,
    run: RunInfo,
    dataset: str,
    *,
    name: str | None = None,
    options: ScoringOptions | None = None,
    progress: ProgressCallback | None = None,
) -> create.ScoredRun:
    """Copy a run's outputs to a new run on `dataset` (`NAME` or `NAME@VERSION`), and score it.

    Unless the options name metrics, the new run gets the old one's and the defaults.
    """
    options = options or ScoringOptions()
    draft = _draft(workspace, run, dataset, name)
    # Metrics that are named are planned as for any new run.
    plan = None if options.metrics or options.rubric else _plan(workspace, run, draft, options)
    return create.store_and_score(
        workspace, draft, name=name, options=options, plan=plan, progress=progress
    )


def queue_rescoring(
    workspace: Workspace, run: RunInfo, dataset: str
) -> tuple[RunInfo, ScoringPlan]:
    """Make the same run as `rescore_run`, but leave its scoring to a worker."""
    draft = _draft(workspace, run, dataset, None)
    plan = _plan(workspace, run, draft, ScoringOptions())
    new_run = create.store_run(workspace, draft)
    submit_plan(workspace, new_run, plan)
    return new_run, plan


def _plan(
    workspace: Workspace, run: RunInfo, draft: RunDraft, options: ScoringOptions
) -> ScoringPlan:
    return plan_scoring(workspace, PlanRequest(draft.columns, options, run, Fallback.SAME_AS_RUN))


def _draft(workspace: Workspace, run: RunInfo, dataset: str, name: str | None) -> RunDraft:
    """Pair the run's outputs with those cases of the version that ask the same question."""
    with workspace.read() as tx:
        version = version_named(tx, dataset)
        golden = datasets.members(tx, version.id)
        stored_rows = runs.load_case_rows(tx, runs.output_ids(tx, run)).values()
        as_published = {case["id"]: case for case in datasets.members(tx, run.version_id)}
    old = gather(Attempts.of(stored_rows))
    old_attempts = dict(old.rows.by_case())
    old_golden = {case["id"]: case for case in old.golden}
    if version.id == run.version_id:
        raise InputError(f"{short_repr(run.name)} was scored against {version.reference} already.")

    default_name = f"{run.name[:85]}@{version.number}"
    stored = workspace.runs(with_archived=True)
    if name is None and any(
        other.name == default_name and other.version_id == version.id for other in stored
    ):
        raise InputError(f"{short_repr(default_name)} is this run, scored against that version.")

    golden = _completed(golden, old_golden, run)
    # A simulated user may have asked in other words than the dataset has.
    attempts = Attempts.of(
        (_worded_as(case, asked), output)
        for case in golden
        if (own := old_golden.get(case["id"]))
        if _asks_the_same(case, own) or _asks_the_same(case, as_published.get(case["id"], own))
        for asked, output in old_attempts[case["id"]]
    )
    reused = gather(attempts)
    outputs = {case_id: rows[0][1] for case_id, rows in reused.rows.by_case()}
    if not outputs:
        raise InputError(
            f"{short_repr(run.name)} answered none of the questions of {version.reference}."
        )

    # These are stored with the run, and only ever shown.
    notes = [f"The outputs of {run.name}, scored against {version.reference}."]
    if unasked := [case["id"] for case in golden if case["id"] not in outputs]:
        notes.append(
            f"Left out {pluralize(len(unasked), 'case')} that it was never asked: "
            f"{format_list(unasked)}."
        )
    if promoted := _promoted_answers(golden, old_golden, outputs):
        notes.append(
            f"This run's own answer is now a reference for {format_list(promoted)}, "
            "which flatters it there."
        )
    as_asked = {case["id"]: case for case in reused.golden}
    cases = [as_asked.get(case["id"], case) for case in golden]
    pairing = replace(reused, golden=cases, notes=notes)
    # The outputs are copied, and with them what made them and the direction of imported scores.
    copied = {key: run.provenance[key] for key in _COPIED_PROVENANCE if key in run.provenance}
    return RunDraft(
        default_name,
        run.source,
        pairing,
        version.dataset,
        version.id,
        provenance={"commit": None} | copied,
        note=run.note,
    )


def _completed(
    golden: Sequence[GoldenRow], old_golden: Mapping[str, GoldenRow], run: RunInfo
) -> list[GoldenRow]:
    """The cases as the run's own import would have made them: with its questions and labels."""
    cases = []
    for case in golden:
        old = {} if "question" in case else old_golden.get(case["id"], {})
        cases.append({name: old[name] for name in WORDING_FIELDS if name in old} | case)
    predicted = [name for name in run.columns if name.startswith("predicted_")]
    return with_expected_labels(cases, [name.removeprefix("predicted_") for name in predicted])


def _asks_the_same(case: GoldenRow, other: GoldenRow) -> bool:
    return all(case.get(field) == other.get(field) for field in WORDING_FIELDS)


def _worded_as(case: GoldenRow, asked: GoldenRow) -> GoldenRow:
    expected = {name: value for name, value in case.items() if name not in WORDING_FIELDS}
    return expected | {name: asked[name] for name in WORDING_FIELDS if name in asked}


def _promoted_answers(
    golden: Sequence[GoldenRow],
    old_golden: Mapping[str, GoldenRow],
    outputs: Mapping[str, Mapping[str, Any]],
) -> list[str]:
    """Find the ids of the cases where the run's own answer has since become a reference."""
    case_ids = []
    for case in golden:
        case_id = case["id"]
        if case_id not in outputs:
            continue
        answer = outputs[case_id].get("answer")
        was_reference = answer in old_golden[case_id].get("reference", ())
        if answer in case.get("reference", ()) and not was_reference:
            case_ids.append(case_id)
    return case_ids
