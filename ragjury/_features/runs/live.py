"""A live run: putting a golden set's questions to a target, and storing its answers as a run."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import load_golden, name_from_source
from ragjury._features.results import tag_named
from ragjury._features.runs import create
from ragjury._features.runs.collect import CLEAN, CollectedOutputs, OutputCollector
from ragjury._features.runs.details import RunDetails
from ragjury._features.runs.drafts import RunDraft, masked_draft
from ragjury._features.runs.lifecycle import Removal
from ragjury._features.runs.redo import naming_of
from ragjury._features.runs.targets import CorpusSource, Target, corpus_for
from ragjury._features.scoring import (
    PlanRequest,
    ScoringOptions,
    ScoringOutcome,
    ScoringPlan,
    plan_scoring,
    score_run,
)
from ragjury._formatting import format_list
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS, Case, columns_of, slices_of
from ragjury._records.job import ProgressCallback
from ragjury._records.run import RunInfo
from ragjury._store import pending
from ragjury._store.erasure import golden as erased_golden
from ragjury._targets import perturbations


@dataclass(frozen=True)
class LiveRun:
    """A stored live run, and how collecting and scoring its outputs went."""

    # With variations, this is the clean run.
    run: RunInfo
    # In both lists the clean run comes first, and then each variation.
    rounds: list[CollectedOutputs]
    scorings: list[ScoringOutcome]
    # Whether a robustness test had no corpus to perturb.
    varied_only_questions: bool
    # The run whose place it took, if any.
    replaced: Removal | None = None


def plan_live_scoring(
    workspace: Workspace, golden_set: GoldenSet, options: ScoringOptions
) -> ScoringPlan:
    """Check, before a target is asked, that every case has a question and the metrics can be had.

    The plan is for the columns that the target is likely to give.
    """
    if unasked := [case["id"] for case in golden_set.cases if not case.get("question")]:
        raise InputError(f"{golden_set.name} has no question to put for {format_list(unasked)}.")
    golden_columns = {column for row in golden_set.cases for column in columns_of(Case(**row))}
    predictions = {column.replace("expected_", "predicted_", 1) for column in golden_columns}
    columns = {*GOLDEN_FIELDS, *OUTPUT_FIELDS, *golden_columns, *predictions}
    columns |= {"predicted_tool", "tool_results"}
    return plan_scoring(workspace, PlanRequest(columns, options))


def run_live(
    workspace: Workspace,
    golden: GoldenSource,
    target: Target,
    *,
    name: str | None = None,
    replaces: bool = False,
    note: str | None = None,
    corpus: CorpusSource = None,
    robustness: bool = False,
    fresh: bool = False,
    mask_pii: bool = False,
    study: str | None = None,
    options: ScoringOptions | None = None,
    column_map: ColumnMap | None = None,
    slice_tags: Sequence[str] = (),
    progress: ProgressCallback | None = None,
) -> LiveRun:
    """Ask the target each golden question, store its outputs as a run, and score it.

    Whatever can be checked is checked before the first question is put. With `robustness`, each
    perturbation of the questions or the corpus makes one more run, named `RUN~VARIATION`.
    """
    options = options or ScoringOptions()
    column_map = column_map or ColumnMap()
    golden_set, version_id = load_golden(workspace, golden, column_map)
    column_map.require_all_used()
    details = RunDetails.checked(None, note)
    _require_tags(golden_set, slice_tags, target.settings.repeats)

    def draft_of(outputs: CollectedOutputs, default_name: str, **provenance: object) -> RunDraft:
        draft = RunDraft(
            default_name,
            target.display_name,
            outputs.pairing,
            dataset=name_from_source(parts_of(golden)[0], "golden"),
            version_id=version_id,
            provenance=outputs.provenance | provenance,
            pending_key=outputs.pending_key,
            note=details.note,
        )
        return masked_draft(draft) if mask_pii else draft

    with naming_of(workspace, name, target.name, replaces=replaces) as naming:
        plan_live_scoring(workspace, golden_set, options)
        documents = corpus_for(target, corpus, golden, golden_set)
        variations = _variations(has_corpus=bool(documents)) if robustness else []
        collector = OutputCollector(
            workspace, golden_set, target, documents, fresh, mask_pii, progress
        )
        # All rounds are asked before any is stored, so that one command resumes them all.
        rounds = [collector.collect(variation, name) for variation in [CLEAN, *variations]]
        if version_id:
            _require_none_erased(workspace, golden_set, version_id, rounds)

        clean_round, *varied_rounds = rounds
        clean_draft = draft_of(clean_round, target.name, **({"study": study} if study else {}))
        if varied_rounds:
            # All runs are stored before any is scored, so that a crash strands no answers.
            clean_run = create.store_run(workspace, clean_draft, naming)
            stored_runs = [clean_run]
            for outputs in varied_rounds:
                varied_name = f"{clean_run.name[:80]}~{outputs.variation}"
                varied_draft = draft_of(outputs, varied_name, clean_run=clean_run.id)
                varied_naming = naming if naming.redone else None
                stored_runs.append(create.store_run(workspace, varied_draft, varied_naming))
            scorings = [score_run(workspace, run, options, progress) for run in stored_runs]
        else:
            scored = create.store_and_score_as(
                workspace, clean_draft, naming, options, progress=progress
            )
            clean_run, scorings = scored.run, [scored.scoring]
    varied_only_questions = robustness and not documents
    return LiveRun(
        workspace.current(clean_run), rounds, scorings, varied_only_questions, naming.removal
    )


def _require_none_erased(
    workspace: Workspace, asked: GoldenSet, version_id: int, rounds: Sequence[CollectedOutputs]
) -> None:
    """Store no run on a case that was erased meanwhile, or its text would return."""
    with workspace.read() as tx:
        if len(erased_golden.intact_members(tx, version_id)) == len(asked.cases):
            return
    with workspace.write() as tx:
        for outputs in rounds:
            pending.forget(tx, outputs.pending_key)
    raise InputError(
        "A case of the golden set was erased meanwhile, so nothing was stored. Run again."
    )


def _variations(*, has_corpus: bool) -> list[str]:
    return [*perturbations.OF_QUESTIONS, *(perturbations.OF_CORPORA if has_corpus else ())]


def _require_tags(golden_set: GoldenSet, tags: Sequence[str], repeats: int) -> None:
    if not tags:
        return
    golden_tags = {tag for row in golden_set.cases for tag, _ in slices_of(Case(**row))}
    if repeats > 1:
        golden_tags.add("repeat")
    for tag in tags:
        # The target's reply may name its model.
        tag_named(tag, ["model", *golden_tags])
