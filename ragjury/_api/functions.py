"""The Python API's entry points. Each imports what only it needs, to keep the others quick."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ragjury._api.run import Run
from ragjury._core.workspace import Address, open_workspace
from ragjury._features.runs import read_drafts, store_all
from ragjury._features.scoring import MetricSelector, ScoringOptions
from ragjury._readers.files import Source
from ragjury._records.job import ProgressCallback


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
    only_answered: bool = False,
    mask_pii: bool = False,
    database: Address = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Store a system's outputs as a run, and score it.

    Args:
        outputs: A file, a DataFrame or a list of dicts, with a row a case.
        golden: The same, several files to join on their ids, or a stored dataset as `NAME` or
            `NAME@VERSION`. Without it, `outputs` holds both halves.
        name: The run's name. The default is the file's, numbered if that is taken.
        metrics: Metric names, family names, "all" or evaluators. The default is the quick metrics
            that the data allows.
        rubric: The name or file of the rubric whose criteria the judge answers.
        budget: US dollars at which the judge stops, leaving the other cases pending.
        grounding: The tier of the grounding metrics, "fast" or "model".
        workers: So many Dask processes to score in. `scheduler` is a cluster's address instead.
        columns: What some columns are, where that is not recognised: `{"Antwort": "answer"}`.
        only_answered: Leave out golden cases that have no output, instead of failing them.
        mask_pii: Replace personal data by placeholders before anything is stored or judged.
        database: A URL or a SQLite file. The default is `RAGJURY_DATABASE_URL`.
        progress: Called with the number of cases scored and their total.

    Raises:
        InputError: The input cannot be used. Nothing was stored.
        ServiceError: The database or the judge failed.
    """
    workspace = open_workspace(database)
    drafts = read_drafts(
        workspace,
        outputs,
        golden,
        only_answered=only_answered,
        columns=(columns or {}).items(),
        mask_pii=mask_pii,
    )
    order = ScoringOptions(
        metrics, rubric, budget, grounding=grounding, workers=workers, scheduler=scheduler
    )
    (stored, notes), *_ = store_all(workspace, drafts, name=name, order=order, progress=progress)
    return Run(workspace, stored.name, notes)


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
    database: Address = None,
    progress: ProgressCallback | None = None,
) -> Run:
    """Put each golden question to a live system, store its answers as a run, and score it.

    After a crash, the same call goes on with the questions that have no answer yet.

    Args:
        golden: As in `evaluate`, like `name` and the arguments from `metrics` on.
        target: A function, a class or a LangChain runnable; "module:function"; a URL; a name from
            `ragjury.toml`; or a dict with the keys of such a target.
        parameters: Passed to the target, and recorded with the run.
        corpus: Documents for a target that takes them. The default is the golden file's own.
        robustness: Also run with spoiled questions and corpora; see `Run.robustness`.
        fresh: Forget the answers of an interrupted attempt.
        mask_pii: As in `evaluate`. The target itself is asked the real questions.

    Raises:
        InputError: The input or the target cannot be used.
        ServiceError: The target cannot be reached, or the database or the judge failed.
    """
    from ragjury._features.runs import find_target, run_live

    workspace = open_workspace(database)
    options = {"parameters": parameters, "concurrency": concurrency, "timeout_s": timeout_s}
    stored, notes = run_live(
        workspace,
        golden,
        find_target(workspace, target, options),
        name=name,
        corpus=corpus,
        robustness=robustness,
        fresh=fresh,
        mask_pii=mask_pii,
        order=ScoringOptions(
            metrics, rubric, budget, grounding=grounding, workers=workers, scheduler=scheduler
        ),
        columns=list((columns or {}).items()),
        progress=progress,
    )
    return Run(workspace, stored.name, notes)


def tune(
    study: str | os.PathLike[str],
    *,
    resume: bool = False,
    golden: str | os.PathLike[str] | None = None,
    database: Address = None,
) -> dict[str, Any]:
    """Run a study, and return its rounds and its outcome, as `--json` has them.

    Args:
        study: The study's TOML file.
        resume: Go on with it after an interruption.
        golden: A file or a dataset in place of the study's own.
    """
    from ragjury._features.tuning import read_study_config, run_study, study_status
    from ragjury._render.console import Document
    from ragjury._render.tuning_tables import StudyLogWording, study_tables

    workspace = open_workspace(database)
    read = read_study_config(Path(study).expanduser(), os.fspath(golden or ""))
    found = study_status(workspace, run_study(workspace, read, StudyLogWording(), resume=resume))
    return Document(found.to_dict(), study_tables(found))


def load_run(name: str, *, database: Address = None) -> Run:
    """Open a stored run."""
    return Run(open_workspace(database), name)
