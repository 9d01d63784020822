"""Making and loading runs: `evaluate`, `run` and `load_run`.

The commands of the same names share the `*_with_options` functions. They pass what Python does not
offer: a confirmation of the judge's cost, and the tags by which they will slice the result.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._api.run import Run
from ragjury._core.workspace import Address, open_workspace
from ragjury._features.mappings import ReadOptions, reading_with
from ragjury._features.runs import (
    find_target,
    read_drafts,
    run_live,
    store_and_score,
    with_run_names,
)
from ragjury._features.scoring import MetricSelector, ScoringOptions
from ragjury._readers.files import Source
from ragjury._readers.golden_files import GoldenSource
from ragjury._records.job import ProgressCallback
from ragjury._render.runs import live_run_notes, several_runs_note
from ragjury._render.scoring import scoring_notes


def evaluate(
    outputs: Source,
    golden: "Source | Sequence[str | os.PathLike[str]] | None" = None,
    *,
    name: str | None = None,
    metrics: MetricSelector = None,
    rubric: str | None = None,
    budget: float | None = None,
    grounding: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    mapping: str | None = None,
    save_mapping: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    golden_sheet: str | int | None = None,
    golden_header_row: int | None = None,
    only_answered: bool = False,
    mask_pii: bool = False,
    database: Address = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Store a system's outputs as a run, and score it.

    If the file holds several runs, all are stored. The first is returned, and its `other_runs`
    has the rest.

    Args:
        outputs: A file, a DataFrame or a list of dicts, with a row per case.
        golden: The golden set: the same kinds of source, several files to join on their ids, or a
            stored dataset as `NAME` or `NAME@VERSION`. Without it, `outputs` holds the golden
            columns too.
        name: The run's name. The default is the file's, numbered if that is taken.
        metrics: Metric names, family names, "all" or evaluators. Without it, the run gets the
            default metrics that the data allows.
        rubric: The name or file of the rubric whose criteria the judge answers.
        budget: The cost in US dollars at which the judge stops, leaving the other cases pending.
        grounding: The tier of the grounding metrics, "fast" or "model".
        workers: The number of Dask processes to score in.
        scheduler: The address of a Dask cluster to score on, instead of `workers`.
        columns: What to read columns as, or paths into them: `{"Antwort": "answer"}`.
        mapping: The name of a saved mapping, over which `columns` are laid.
        save_mapping: The name under which to save the mapping.
        sheet: The sheet of `outputs`, by its name or its number from 1; in JSON, its rows' key.
        header_row: The row of `outputs` that names the columns.
        golden_sheet: The same as `sheet`, for `golden`.
        golden_header_row: The same as `header_row`, for `golden`.
        only_answered: Leave out golden cases that have no output, instead of failing them.
        mask_pii: Replace personal data by placeholders before anything is stored or judged.
        database: A URL or a SQLite file. The default is `RAGJURY_DATABASE_URL`.
        progress: Called with the number of cases scored and their total.

    Raises:
        InputError: The input cannot be used. Nothing was stored.
        ServiceError: The database or the judge failed.
    """
    options = ScoringOptions(
        metrics, rubric, budget, grounding=grounding, workers=workers, scheduler=scheduler
    )
    return evaluate_with_options(
        outputs,
        golden,
        options,
        name=name,
        read_options=ReadOptions(
            list((columns or {}).items()),
            mapping,
            save_mapping,
            sheet,
            header_row,
            golden_sheet,
            golden_header_row,
        ),
        only_answered=only_answered,
        mask_pii=mask_pii,
        database=database,
        progress=progress,
    )


def run(
    golden: "Source | Sequence[str | os.PathLike[str]]",
    target: object,
    *,
    name: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    corpus: str | os.PathLike[str] | Mapping[str, str] | None = None,
    concurrency: int | None = None,
    timeout_s: float | None = None,
    robustness: bool = False,
    fresh: bool = False,
    mask_pii: bool = False,
    metrics: MetricSelector = None,
    rubric: str | None = None,
    budget: float | None = None,
    grounding: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    mapping: str | None = None,
    save_mapping: str | None = None,
    golden_sheet: str | int | None = None,
    golden_header_row: int | None = None,
    database: Address = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Put each golden question to a live system, store its answers as a run, and score it.

    After a crash, the same call resumes with the questions that have no answer yet.

    Args:
        golden: The golden set. This, `name` and the arguments from `metrics` on are as in
            `evaluate`.
        target: A function, a class or a LangChain runnable; "module:function"; a URL; a name from
            `ragjury.toml`; or a dict with the keys of such a target.
        parameters: Passed to the target, and recorded with the run.
        corpus: Documents for a target that takes them. The default is the golden file's own.
        concurrency: The number of questions to ask at once. The default is 1, or 4 over HTTP.
        timeout_s: The time limit per question, in seconds. The default is 120.
        robustness: Also run with perturbed questions and corpora; see `Run.robustness`.
        fresh: Forget the answers of an interrupted attempt.
        mask_pii: As in `evaluate`. The target itself is asked the real questions.

    Raises:
        InputError: The input or the target cannot be used.
        ServiceError: The target cannot be reached, or the database or the judge failed.
    """
    options = ScoringOptions(
        metrics, rubric, budget, grounding=grounding, workers=workers, scheduler=scheduler
    )
    overrides = {"parameters": parameters, "concurrency": concurrency, "timeout_s": timeout_s}
    return run_with_options(
        golden,
        target,
        options,
        target_overrides=overrides,
        name=name,
        corpus=corpus,
        robustness=robustness,
        fresh=fresh,
        mask_pii=mask_pii,
        read_options=ReadOptions(
            list((columns or {}).items()),
            mapping,
            save_mapping,
            golden_sheet=golden_sheet,
            golden_header_row=golden_header_row,
        ),
        database=database,
        progress=progress,
    )


def load_run(name: str, *, database: Address = None) -> Run:
    """Open a stored run, a stream, or a window of a stream such as `chat@7d`."""
    return Run(open_workspace(database), name)


def evaluate_with_options(
    outputs: Source,
    golden: GoldenSource,
    options: ScoringOptions,
    *,
    name: str | None,
    read_options: ReadOptions,
    only_answered: bool,
    mask_pii: bool,
    slice_tags: Sequence[str] = (),
    database: Address = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Carry out `evaluate`. An unknown tag in `slice_tags` is refused before anything is stored."""
    workspace = open_workspace(database)
    with reading_with(workspace, read_options) as reading:
        drafts = read_drafts(
            workspace,
            read_options.located_outputs(outputs),
            read_options.located_golden(golden),
            only_answered=only_answered,
            column_map=reading.column_map,
            mask_pii=mask_pii,
        )
    notes_by_run = {}
    for draft, run_name in with_run_names(drafts, name):
        scored = store_and_score(
            workspace,
            draft,
            name=run_name,
            options=options,
            slice_tags=slice_tags,
            progress=progress,
        )
        notes_by_run[scored.run.name] = [*reading.notes, *scoring_notes(scored.scoring)]

    first_name, *other_names = notes_by_run
    if other_names:
        for notes in notes_by_run.values():
            notes.append(several_runs_note(list(notes_by_run)))
    other_runs = [Run(workspace, other, notes_by_run[other]) for other in other_names]
    warnings = (str(warning) for draft in drafts for warning in draft.pairing.warnings)
    return Run(workspace, first_name, notes_by_run[first_name], other_runs, warnings)


def run_with_options(
    golden: GoldenSource,
    target: object,
    options: ScoringOptions,
    *,
    target_overrides: Mapping[str, Any],
    name: str | None,
    corpus: str | os.PathLike[str] | Mapping[str, str] | None,
    robustness: bool,
    fresh: bool,
    mask_pii: bool,
    read_options: ReadOptions,
    slice_tags: Sequence[str] = (),
    database: Address = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Carry out `run`. `target_overrides` has the keys of a target in `ragjury.toml`."""
    workspace = open_workspace(database)
    with reading_with(workspace, read_options) as reading:
        live_run = run_live(
            workspace,
            read_options.located_golden(golden),
            find_target(workspace, target, target_overrides),
            name=name,
            corpus=corpus,
            robustness=robustness,
            fresh=fresh,
            mask_pii=mask_pii,
            options=options,
            column_map=reading.column_map,
            slice_tags=slice_tags,
            progress=progress,
        )
    return Run(workspace, live_run.run.name, [*reading.notes, *live_run_notes(live_run)])
