"""Making and loading runs: `evaluate`, `run` and `load_run`."""

from collections.abc import Iterable, Mapping
from typing import Any

from ragjury._api.arguments import Confirm, Corpus, Golden, as_list, confirm_scoring, read_options
from ragjury._api.progress import shown_progress
from ragjury._api.project import Database, with_judge, workspace_for
from ragjury._api.run import Run, run_of
from ragjury._errors import InputError
from ragjury._features.mappings import reading_with
from ragjury._features.runs import (
    RunDetails,
    find_target,
    read_drafts,
    run_live,
    store_and_score,
    with_run_names,
)
from ragjury._features.scoring import MetricSelector, ScoringOptions
from ragjury._formatting import short_repr
from ragjury._readers.files import Source
from ragjury._records.job import ProgressCallback
from ragjury._render.experiments import removal_notes
from ragjury._render.runs import live_run_notes, several_runs_note
from ragjury._render.scoring import scoring_notes


def evaluate(
    outputs: Source,
    golden: Golden | None = None,
    *,
    name: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    note: str | None = None,
    replace: bool = False,
    metrics: MetricSelector = None,
    by: str | Iterable[str] = (),
    judge: str | None = None,
    confirm: Confirm | None = None,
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
    database: Database = None,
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
        parameters: The settings that gave these outputs, such as `{"top_k": 5}`, to record.
        note: A note on the run, in your own words.
        replace: Take the place of any run of this name, once the new one is scored. A run that
            people have labelled is never replaced.
        metrics: Metric names, family names, "all" or evaluators. Without it, the run gets the
            default metrics that the data allows.
        by: Tags whose subgroups the run prints with. An unknown one is refused before storing.
        judge: The judge's model. The default is the project's, or else `RAGJURY_JUDGE_MODEL`.
        confirm: Called with the judge's estimated `Usage` and any warnings, before anything is
            stored. If it returns `False`, an `InputError` ends the call.
        rubric: The name or file of the rubric whose criteria the judge answers.
        budget: The cost in US dollars at which the judge stops, leaving the other cases pending.
        grounding: The tier of the grounding metrics, "fast" or "model".
        workers: The number of processes to score in. By default, a large run uses all cores.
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
        database: A `Project`, a URL or a SQLite file. The default is `RAGJURY_DATABASE_URL`.
        progress: Called with the number of cases scored and their total. Without it, a
            notebook shows a bar.

    Raises:
        InputError: The input cannot be used. Nothing was stored.
        ServiceError: The database or the judge failed.
    """
    workspace = with_judge(workspace_for(database), judge)
    options = ScoringOptions(
        metrics,
        rubric,
        budget,
        confirm=confirm_scoring(confirm),
        grounding=grounding,
        workers=workers,
        scheduler=scheduler,
    )
    details = RunDetails.checked(parameters, note)
    details = details.masked() if mask_pii else details
    layout = read_options(
        columns,
        mapping,
        save_mapping,
        sheet=sheet,
        header_row=header_row,
        golden_sheet=golden_sheet,
        golden_header_row=golden_header_row,
    )
    with reading_with(workspace, layout) as reading:
        drafts = read_drafts(
            workspace,
            layout.located_outputs(outputs),
            layout.located_golden(golden),
            only_answered=only_answered,
            column_map=reading.column_map,
            mask_pii=mask_pii,
        )
    stored = []
    for draft, run_name in with_run_names(drafts, name):
        with shown_progress(progress, f"Scoring {run_name or draft.default_name}") as report:
            scored = store_and_score(
                workspace,
                details.added_to(draft),
                name=run_name,
                replaces=replace,
                options=options,
                slice_tags=as_list(by),
                progress=report,
            )
        stored.append(scored)

    runs = []
    for scored in stored:
        notes = [*reading.notes, *scoring_notes(scored.scoring)]
        notes += removal_notes(scored.replaced, scored.run) if scored.replaced else []
        notes += [several_runs_note([each.run.name for each in stored])] if stored[1:] else []
        runs.append(run_of(workspace, scored.run, notes, as_list(by)))
    first, *others = runs
    first._other_runs = others
    first._warnings = [str(warning) for draft in drafts for warning in draft.pairing.warnings]
    return first


def run(
    golden: Golden,
    target: object,
    *,
    name: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    note: str | None = None,
    replace: bool = False,
    corpus: Corpus | None = None,
    request: Mapping[str, Any] | None = None,
    response: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    concurrency: int | None = None,
    timeout_s: float | None = None,
    repeats: int | None = None,
    send_tags: str | Iterable[str] = (),
    own_history: bool | None = None,
    robustness: bool = False,
    fresh: bool = False,
    mask_pii: bool = False,
    metrics: MetricSelector = None,
    by: str | Iterable[str] = (),
    judge: str | None = None,
    confirm: Confirm | None = None,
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
    database: Database = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Put each golden question to a live system, store its answers as a run, and score it.

    After a crash or an interrupt, the same call resumes with the questions that have no answer yet.

    Args:
        golden: The golden set. This, `name`, `note`, `replace` and the arguments from `metrics` on
            are as in `evaluate`.
        target: A function, a class, a LangChain runnable, a LangGraph graph or a LlamaIndex query
            engine; "module:name"; a URL; a name from `ragjury.toml`; or a dict with the keys of
            such a target.
        parameters: Passed to the target, and recorded with the run.
        corpus: Documents for a target that takes them. The default is the golden file's own.
        request: What to send to an endpoint, a runnable or a graph, with "{question}" in it.
        response: The JMESPath of each field in the reply of such a target.
        headers: The headers to send to an HTTP target. `$VARIABLE` is read from the environment.
        concurrency: The number of questions to ask at once. The default is 1, or 4 over HTTP.
        timeout_s: The time limit per question, in seconds. The default is 120.
        repeats: How often to ask each case, from 1 to 1,000. The default is once.
        send_tags: The tags of a case that the target gets with its question, such as a tenant.
        own_history: Play each conversation with the system's own answers, even where its later
            turns have a golden `history`.
        robustness: Also run with perturbed questions and corpora; see `Run.robustness`.
        fresh: Forget the answers of an interrupted attempt.
        mask_pii: As in `evaluate`. The target itself is asked the real questions.

    Raises:
        InputError: The input or the target cannot be used.
        ServiceError: The target cannot be reached, or the database or the judge failed.
    """
    workspace = with_judge(workspace_for(database), judge)
    options = ScoringOptions(
        metrics,
        rubric,
        budget,
        confirm=confirm_scoring(confirm),
        grounding=grounding,
        workers=workers,
        scheduler=scheduler,
    )
    overrides = {
        "parameters": parameters,
        "request": request,
        "response": response,
        "headers": headers,
        "concurrency": concurrency,
        "timeout_s": timeout_s,
        "repeats": repeats,
        "send_tags": as_list(send_tags) or None,
        "own_history": own_history,
    }
    layout = read_options(
        columns,
        mapping,
        save_mapping,
        golden_sheet=golden_sheet,
        golden_header_row=golden_header_row,
    )
    system = find_target(workspace, target, overrides)
    with (
        reading_with(workspace, layout) as reading,
        shown_progress(progress, f"Running {name or system.name}") as report,
    ):
        live_run = run_live(
            workspace,
            layout.located_golden(golden),
            system,
            name=name,
            replaces=replace,
            note=note,
            corpus=corpus,
            robustness=robustness,
            fresh=fresh,
            mask_pii=mask_pii,
            options=options,
            column_map=reading.column_map,
            slice_tags=as_list(by),
            progress=report,
        )
    notes = [*reading.notes, *live_run_notes(live_run)]
    notes += removal_notes(live_run.replaced, live_run.run) if live_run.replaced else []
    return run_of(workspace, live_run.run, notes, as_list(by))


def load_run(name: str, *, database: Database = None) -> Run:
    """Open a stored run, a stream, or a window of a stream such as `chat@7d`."""
    run = Run(name, database=database)
    if not len(run):
        raise InputError(f"Nothing was logged to {short_repr(run.name, 100)}.")
    return run
