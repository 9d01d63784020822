"""Scoring a run's stored outputs against another version of the golden data."""

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, count, quote, some
from ragjury._features.datasets.versions import version_named
from ragjury._features.runs import create as importing
from ragjury._features.scoring import plan as ordering
from ragjury._features.scoring.jobs import submit_plan
from ragjury._features.scoring.plan import Choice, Order
from ragjury._features.scoring.registry import choose
from ragjury._readers.joining import Pairing
from ragjury._records.case import Half, columns_of, join_halves
from ragjury._records.job import Progress
from ragjury._records.run import RunInfo
from ragjury._store import datasets, runs, scores


def rescore(
    workspace: Workspace,
    run: RunInfo,
    reference: str,
    *,
    name: str | None = None,
    order: Order | None = None,
    progress: Progress | None = None,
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
        raise InputError(f"{quote(run.name)} was scored against {version.reference} already.")

    usual = f"{run.name[:85]}@{version.number}"
    if name is None and any(
        (r.name, r.version_id) == (usual, version.id) for r in workspace.runs()
    ):
        raise InputError(f"{quote(usual)} is this run, scored against that version.")

    kept = [
        case
        for case in golden
        if case["id"] in before and _asked(case) == _asked(before[case["id"]][0])
    ]
    if not kept:
        raise InputError(
            f"{quote(run.name)} answered none of the questions of {version.reference}."
        )
    outputs = {case["id"]: before[case["id"]][1] for case in kept}
    notes = [f"The outputs of {run.name}, scored against {version.reference}."]
    if unasked := [case["id"] for case in golden if case["id"] not in outputs]:
        notes.append(
            f"Left out {count(len(unasked), 'case')} that it was never asked: {some(unasked)}."
        )
    if own := [
        case["id"]
        for case in kept
        if (answer := outputs[case["id"]].get("answer")) in case.get("reference", ())
        if answer not in before[case["id"]][0].get("reference", ())
    ]:
        notes.append(
            f"This run's own answer is now a reference for {some(own)}, which flatters it there."
        )

    order, choice = order or Order(), None
    if not (order.wanted or order.rubric):
        columns = {
            column for case in kept for column in columns_of(join_halves(case, outputs[case["id"]]))
        }
        quick = [offer.metric.name for offer in choose(workspace.settings, columns, None)]
        choice = ordering.among(
            ordering.for_grounding(workspace, order.grounding, run),
            columns,
            list(dict.fromkeys(quick + metrics)),
            run,
        )
    draft = importing.Draft(
        usual,
        run.source,
        Pairing(golden, {**outputs}, notes),
        version.dataset,
        version.id,
    )
    if not (by_worker and choice):
        return importing.store_and_score(
            workspace, draft, name=name, order=order, choice=choice, progress=progress
        )
    stored, _ = importing.store_and_score(workspace, draft, name=name, choice=Choice([]))
    submit_plan(workspace, stored, choice)
    return stored, choice.notes


def _asked(golden: Half) -> tuple[object, object]:
    return golden.get("question"), golden.get("history")
