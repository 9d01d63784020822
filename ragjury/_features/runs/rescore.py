"""Scoring a run's stored outputs against another version of the golden data."""

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import version_named
from ragjury._features.runs import create
from ragjury._features.scoring import (
    ScoringOptions,
    ScoringPlan,
    among,
    choose,
    for_grounding,
    submit_plan,
)
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.joining import Pairing
from ragjury._records.case import CaseRow, columns_of, join_rows
from ragjury._records.job import ProgressCallback
from ragjury._records.run import RunInfo
from ragjury._store import datasets, runs, scores


def rescore_run(
    workspace: Workspace,
    run: RunInfo,
    reference: str,
    *,
    name: str | None = None,
    order: ScoringOptions | None = None,
    progress: ProgressCallback | None = None,
    by_worker: bool = False,
) -> tuple[RunInfo, list[str]]:
    """The result is a new run, since the old one's labels were given beside the old references."""
    with workspace.read() as tx:
        version = version_named(tx, reference)
        golden = datasets.members(tx, version.id)
        before = {
            old["id"]: (old, output)
            for old, output in runs.load_halves(tx, runs.output_ids(tx, run)).values()
        }
        metrics = [metric.name for metric in scores.list_metrics(tx, run.id)]
    if version.id == run.version_id:
        raise InputError(f"{short_repr(run.name)} was scored against {version.reference} already.")

    usual = f"{run.name[:85]}@{version.number}"
    if name is None and any(
        (r.name, r.version_id) == (usual, version.id) for r in workspace.runs()
    ):
        raise InputError(f"{short_repr(usual)} is this run, scored against that version.")

    kept = [
        case
        for case in golden
        if case["id"] in before and _asked(case) == _asked(before[case["id"]][0])
    ]
    if not kept:
        raise InputError(
            f"{short_repr(run.name)} answered none of the questions of {version.reference}."
        )
    outputs = {case["id"]: before[case["id"]][1] for case in kept}
    notes = [f"The outputs of {run.name}, scored against {version.reference}."]
    if unasked := [case["id"] for case in golden if case["id"] not in outputs]:
        notes.append(
            f"Left out {pluralize(len(unasked), 'case')} that it was never asked: "
            f"{format_list(unasked)}."
        )
    if own := [
        case["id"]
        for case in kept
        if (answer := outputs[case["id"]].get("answer")) in case.get("reference", ())
        if answer not in before[case["id"]][0].get("reference", ())
    ]:
        notes.append(
            f"This run's own answer is now a reference for {format_list(own)}, "
            "which flatters it there."
        )

    order, choice = order or ScoringOptions(), None
    if not (order.wanted or order.rubric):
        columns = {
            column for case in kept for column in columns_of(join_rows(case, outputs[case["id"]]))
        }
        quick = [offer.metric.name for offer in choose(workspace.settings, columns, None)]
        choice = among(
            for_grounding(workspace, order.grounding, run),
            columns,
            list(dict.fromkeys(quick + metrics)),
            run,
        )
    draft = create.RunDraft(
        usual,
        run.source,
        Pairing(golden, {**outputs}, notes),
        version.dataset,
        version.id,
    )
    if not (by_worker and choice):
        return create.store_and_score(
            workspace, draft, name=name, order=order, choice=choice, progress=progress
        )
    stored, _ = create.store_and_score(workspace, draft, name=name, choice=ScoringPlan([]))
    submit_plan(workspace, stored, choice)
    return stored, choice.notes


def _asked(golden: CaseRow) -> tuple[object, object]:
    return golden.get("question"), golden.get("history")
