"""Turning a file of outputs into a stored, scored run; and removing one."""

from dataclasses import dataclass
from pathlib import Path

from ragjury._core import ordering
from ragjury._core.computing import Progress
from ragjury._core.golden import name_from, version_named
from ragjury._core.ordering import Choice, Order
from ragjury._core.results import tag_named
from ragjury._core.scoring import Scoring
from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError, count, quote
from ragjury._readers import joining
from ragjury._readers.files import Source, is_file, is_path
from ragjury._readers.rows import read_sheet
from ragjury._records.case import Half, columns_of, join_halves, slices_of
from ragjury._records.names import numbered
from ragjury._records.run import RunInfo
from ragjury._store import datasets, judgments, queues, runs
from ragjury._store.database import Transaction, take_turns


@dataclass(frozen=True)
class Draft:
    """A run that has been read and checked, but not stored. `dataset` names a new golden set."""

    name: str
    source: str
    pairing: joining.Pairing
    dataset: str
    version_id: int | None = None


def read_draft(
    workspace: Workspace, outputs: Source, golden: "Source | None", *, only_answered: bool = False
) -> Draft:
    sheet = read_sheet(outputs, "the outputs")
    name = name_from(outputs, "run")
    source = Path(sheet.name).name if is_path(outputs) else "Python"
    if golden is None:
        return Draft(name, source, joining.split(sheet), name)

    version_id, notes = None, []
    if isinstance(golden, str) and not is_file(golden):
        with workspace.read() as tx:
            version_id = version_named(tx, golden, also="a file").id
            cases, label = datasets.members(tx, version_id), golden
    else:
        golden_sheet = read_sheet(golden, "the golden set")
        cases, label = joining.golden_halves(golden_sheet), golden_sheet.name
        notes = joining.golden_notes(golden_sheet)
    pairing = joining.join(sheet, cases, label, only_answered=only_answered)
    pairing.notes[:0] = notes
    return Draft(name, source, pairing, name_from(golden, "golden"), version_id)


def store_and_score(
    workspace: Workspace,
    draft: Draft,
    *,
    name: str | None = None,
    order: Order | None = None,
    choice: Choice | None = None,
    by: tuple[str, ...] = (),
    progress: Progress | None = None,
) -> tuple[RunInfo, list[str]]:
    """The run, and notes on its scoring. A `choice` of metrics overrides the order's.

    Everything is checked before anything is stored, the judge and the tags in `by` included.
    """
    order = order or Order()
    golden, outputs = draft.pairing.golden, draft.pairing.outputs
    columns: dict[str, object] = {}
    tags: dict[str, str] = {}
    pairs = [(half, outputs[half["id"]]) for half in golden if half["id"] in outputs]
    for pair in pairs:
        case = join_halves(*pair)
        columns |= columns_of(case)
        tags.update(slices_of(case) if by else ())
    for tag in by:
        tag_named(tag, list(tags))
    with workspace.read("manage") as tx:
        _free_name(tx, name, draft.name)
    scoring = Scoring(workspace, order, choice or ordering.for_columns(workspace, columns, order))
    scoring.estimate_cases(lambda index: join_halves(*pairs[index]), len(pairs), columns)

    with workspace.write() as tx:
        take_turns(tx, "imports")
        name = _free_name(tx, name, draft.name)
        case_ids = datasets.store_cases(tx, golden)
        version_id = draft.version_id or datasets.version_for(
            tx, golden, case_ids, draft.dataset, f"Came with the run {name}.", workspace.actor.name
        )
        rows: list[tuple[int, Half, Half]] = [
            (case_id, half, outputs[half["id"]])
            for case_id, half in zip(case_ids, golden, strict=True)
            if half["id"] in outputs
        ]
        run_id = runs.insert_run(
            tx,
            name=name,
            version_id=version_id,
            source=draft.source,
            columns=list(columns),
            notes=draft.pairing.notes,
            rows=rows,
        )
        scoring.plan(tx, run_id)
    scoring.finish(workspace.run(name), progress)
    return workspace.run(name), scoring.notes


def _free_name(tx: Transaction, asked: str | None, default: str) -> str:
    taken = {run.name for run in runs.list_runs(tx)}
    if asked is None:
        return next(name for name in numbered(default) if name not in taken)
    if (name := checked_name("run", asked)) in taken:
        raise InputError(f"A run named {quote(name)} exists already. Choose another name.")
    return name


def delete_run(workspace: Workspace, name: str) -> None:
    run = workspace.run(name)
    with workspace.write() as tx:
        if labels := judgments.count_for_run(tx, run.id):
            raise InputError(
                f"{quote(name)} has {count(labels, 'judgment')}, so it cannot be deleted."
            )
        queues.withdraw_run(tx, run.id)
        runs.delete_run(tx, run.id)
