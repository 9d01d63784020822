"""Turning a file of outputs into a stored, scored run; and removing one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._features.datasets import load_golden, name_from_source
from ragjury._features.results import tag_named
from ragjury._features.runs import staging
from ragjury._features.scoring import ScoringOptions, ScoringPlan, ScoringRunner, for_columns
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers import joining
from ragjury._readers.column_mapping import ColumnMap
from ragjury._readers.files import Source, is_path
from ragjury._readers.golden_files import GoldenSource, parts_of
from ragjury._readers.rows import Row, read_sheet
from ragjury._readers.spool import Spool
from ragjury._readers.tool_exports import RUN
from ragjury._records.case import GROUPS, columns_of, join_rows, slices_of
from ragjury._records.job import ProgressCallback
from ragjury._records.names import numbered
from ragjury._records.run import RunInfo
from ragjury._store import datasets, judgments, new_runs, pending, queues, runs, streams
from ragjury._store.database import Transaction

_NESTED = {*GROUPS, "tags"}
MASKED = "Personal data was masked, except names and places."


@dataclass(frozen=True)
class RunDraft:
    """A run that has been read and checked, but not stored. `dataset` names a new golden set."""

    name: str
    source: str
    pairing: joining.Pairing
    dataset: str
    version_id: int | None = None
    # Which of a file's runs it is, if there are several.
    part: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)
    # The key under which a live system's answers wait until this is stored.
    asking: str | None = None


def read_drafts(
    workspace: Workspace,
    outputs: Source,
    golden: GoldenSource = None,
    *,
    only_answered: bool = False,
    columns: Iterable[tuple[str, str]] = (),
    mask_pii: bool = False,
) -> list[RunDraft]:
    """One, unless the file holds several runs."""
    chosen = ColumnMap(list(columns))
    sheet = read_sheet(outputs, "the outputs", "outputs", chosen)
    gold, version_id = (None, None) if golden is None else load_golden(workspace, golden, chosen)
    chosen.require_all_used()
    name = name_from_source(outputs, "run")
    source = Path(sheet.name).name if is_path(outputs) else "Python"
    dataset = name if golden is None else name_from_source(parts_of(golden)[0], "golden")
    parts: dict[str, list[Row]] = {}
    for row in sheet.rows:
        parts.setdefault(str(row.tags.pop(RUN, "")), []).append(row)
    drafts = []
    for part, rows in parts.items():
        own = replace(sheet, rows=rows)
        if gold is None:
            pairing = joining.split(own)
        else:
            pairing = joining.join(own, gold.cases, gold.name, only_answered=only_answered)
            pairing.notes[:0] = gold.notes
        drafts.append(RunDraft(name, source, pairing, dataset, version_id, part * (len(parts) > 1)))
    return [masked_draft(draft) for draft in drafts] if mask_pii else drafts


def masked_draft(draft: RunDraft) -> RunDraft:
    """After the join, since two questions may differ only in their personal data."""
    from ragjury._safety.masking import masked, masked_id, masked_note, masked_row

    pairing = draft.pairing
    golden = [masked_row(half) for half in pairing.golden]
    spool = Spool()  # a large file's rows were not in memory either
    outputs = {masked_id(key): spool.hold(masked_row(h)) for key, h in pairing.outputs.items()}
    notes = [*map(masked_note, pairing.notes), MASKED]
    # The stored version stays as it is, and the masked cases become a dataset of their own.
    is_other = draft.version_id is not None and golden != pairing.golden
    return replace(
        draft,
        pairing=replace(pairing, golden=golden, outputs=outputs, notes=notes),
        dataset=f"{draft.dataset[:80]} (masked)" if is_other else draft.dataset,
        version_id=None if is_other else draft.version_id,
        provenance=masked(draft.provenance),
    )


def read_draft(workspace: Workspace, outputs: Source, golden: GoldenSource = None) -> RunDraft:
    (draft,) = read_drafts(workspace, outputs, golden)
    return draft


def store_all(
    workspace: Workspace, drafts: Sequence[RunDraft], *, name: str | None = None, **options: Any
) -> list[tuple[RunInfo, list[str]]]:
    """As `store_and_score`. Where there are several, each run's name ends in its part's."""
    if len(drafts) == 1:
        return [store_and_score(workspace, drafts[0], name=name, **options)]
    named = [
        replace(draft, name=checked_name("run", f"{(name or draft.name)[:40]} {draft.part[-55:]}"))
        for draft in drafts
    ]
    stored = [store_and_score(workspace, draft, **options) for draft in named]
    note = f"The file holds {len(stored)} runs: {format_list((run.name for run, _ in stored), 20)}."
    return [(run, [*notes, note]) for run, notes in stored]


def store_and_score(
    workspace: Workspace,
    draft: RunDraft,
    *,
    name: str | None = None,
    order: ScoringOptions | None = None,
    choice: ScoringPlan | None = None,
    by: tuple[str, ...] = (),
    progress: ProgressCallback | None = None,
) -> tuple[RunInfo, list[str]]:
    """The run, and notes on its scoring. A `choice` of metrics overrides the order's.

    Everything is checked before anything is stored, the judge and the tags in `by` included.
    """
    order = order or ScoringOptions()
    golden, outputs = draft.pairing.golden, draft.pairing.outputs
    columns: dict[str, object] = {}
    tags: dict[str, str] = {}
    pairs = [(half, outputs[half["id"]]) for half in golden if half["id"] in outputs]
    shapes = set()
    for pair in pairs:
        # Most cases have the same columns as one before them.
        shape = tuple((k, *v) if k in _NESTED else k for half in pair for k, v in half.items())
        if shape in shapes and not by:
            continue
        shapes.add(shape)
        case = join_rows(*pair)
        columns |= columns_of(case)
        tags.update(slices_of(case) if by else ())
    for tag in by:
        tag_named(tag, list(tags))
    with workspace.read("manage") as tx:
        free_run_name(tx, name, draft.name)
    scoring = ScoringRunner(workspace, order, choice or for_columns(workspace, columns, order))
    scoring.estimate_cases(lambda index: join_rows(*pairs[index]), len(pairs), columns)

    with staging.staged(workspace, golden, outputs) as (tx, run_id, case_ids):
        name = free_run_name(tx, name, draft.name)
        version_id = draft.version_id or datasets.version_for(
            tx, golden, case_ids, draft.dataset, f"Came with the run {name}.", workspace.actor.name
        )
        new_runs.publish(
            tx,
            run_id,
            name=name,
            version_id=version_id,
            source=draft.source,
            columns=list(columns),
            notes=draft.pairing.notes,
            provenance=draft.provenance or None,
        )
        if draft.asking:
            pending.forget(tx, draft.asking)
        scoring.plan(tx, run_id)
    scoring.finish(workspace.run(name), progress)
    return workspace.run(name), scoring.notes


def free_run_name(tx: Transaction, asked: str | None, default: str) -> str:
    taken = {run.name for run in runs.list_runs(tx)}
    if asked is None:
        return next(name for name in numbered(default) if name not in taken)
    if (name := checked_name("run", asked)) in taken:
        raise InputError(f"A run named {short_repr(name)} exists already. Choose another name.")
    return name


def delete_run(workspace: Workspace, name: str) -> None:
    run = workspace.run(name, may_be_empty=True)
    if run.window:
        raise InputError(f"{short_repr(name)} is a window. A stream can only be deleted whole.")
    with workspace.write() as tx:
        if labels := judgments.count_for_run(tx, run.id):
            raise InputError(
                f"{short_repr(name)} has {pluralize(labels, 'judgment')}, so it cannot be deleted."
            )
        queues.withdraw_run(tx, run.id)
        if stream := streams.named(tx, run.name):
            for name in (stream.feedback_queue, stream.reports_queue):
                if (queue := queues.find_queue(tx, name)) and not queues.queued_answers(tx, queue):
                    queues.delete_queue(tx, queue)
        runs.delete_run(tx, run.id)
