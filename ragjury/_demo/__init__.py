"""The demo: a paper-review assistant and an agent, run and scored when it is first opened."""

import json
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from ragjury._core import jobs
from ragjury._core.settings import DatabaseSettings, Settings
from ragjury._core.workspace import Workspace, open_workspace
from ragjury._demo import (
    controls,
    judge,
    library,
    recorded,
    satisfaction,
    screening,
    spreadsheet,
    themes,
    traffic,
    verdicts,
)
from ragjury._demo.desk_agent import MODEL
from ragjury._errors import InputError, RagJuryError
from ragjury._features.authoring import queue_cases
from ragjury._features.corpus import import_corpus, list_corpora
from ragjury._features.datasets import import_dataset, set_corpus
from ragjury._features.db_health import (
    OWN_STORE,
    diagnose_database,
    diagnosis_history,
    find_database,
)
from ragjury._features.experiments import pin_baseline
from ragjury._features.results import load_results
from ragjury._features.review import (
    Selection,
    add_to_queue,
    import_ratings,
    list_queues,
    rubric_templates,
)
from ragjury._features.runs import former_names, read_draft, store_and_score
from ragjury._features.scoring import (
    MetricSelector,
    PlanRequest,
    ScoringOptions,
    plan_scoring,
    score_run,
)
from ragjury._judge.options import Price
from ragjury._paths import bundled, working_file
from ragjury._readers.corpus import read_passages
from ragjury._targets.settings import TargetSettings

DATASET = "paper questions (model-written)"
CORPUS = "papers"
LABELLED = "Model-labelled sample"
BLEND_QUEUE = satisfaction.QUEUE
# The URL of the demo's own PostgreSQL, while `ragjury demo` runs, so that the worker finds it too.
POSTGRES_VARIABLE = "RAGJURY_DEMO_POSTGRES"
RUNS: dict[str, dict[str, Any]] = {
    "bm25": {"tools": False, "rerank": False, "top_k": 5},
    "rerank-top-1": {"tools": True, "rerank": True, "top_k": 1},
    "rerank-top-3": {"tools": True, "rerank": True, "top_k": 3},
    "bm25-tools": {"tools": True, "rerank": False, "top_k": 5},
    "bm25-tools-rerank": {"tools": True, "rerank": True, "top_k": 5},
}
BASELINE = "bm25-tools"
_NOTES = {"rerank-top-1": "One passage only, to save tokens.", BASELINE: "What is in production."}
# The assistant shows five passages, so deeper cut-offs would repeat the fifth.
_SETTINGS = Settings(
    evaluators={
        "retrieval": {"k": [1, 2, 3, 5]},
        "composite": {"weights": {"answer_match": 2, "tool.accuracy": 1}},
    },
    prices={MODEL: Price(input=0.5, output=2)},
    targets={
        "assistant": TargetSettings(function="demo", corpus=bundled("data", "demo", "corpus.jsonl"))
    },
)
_STUDY = "assistant"
_filling = threading.Lock()


def demo_workspace() -> Workspace:
    """Open the demo's own store, with the demo's settings, without filling it."""
    settings = _SETTINGS
    if POSTGRES_VARIABLE in os.environ:
        papers = DatabaseSettings(f"${POSTGRES_VARIABLE}", bundled("data", "checks", "papers.toml"))
        settings = replace(settings, databases={"papers": papers})
    return open_workspace(working_file("demo.db"), settings)


def open_demo() -> Workspace:
    """Open the demo's store, and add whatever it lacks. What visitors have labelled stays."""
    workspace = demo_workspace().acting_as("admin", "the demo")
    with _filling:
        screening.add(workspace)
        spreadsheet.add(workspace)
        stored = {run.name: run for run in workspace.runs(with_archived=True)}
        # A visitor may have renamed one.
        stored |= {old: stored[new] for old, new in former_names(workspace).items()}
        for name, options in RUNS.items():
            if name in stored:
                # Named, so that a visitor's unfinished judging is not resumed at their cost.
                defaults = plan_scoring(workspace, PlanRequest(stored[name].columns))
                score_run(workspace, stored[name], ScoringOptions(defaults.names))
                continue
            questions = bundled("data", "demo", "golden.jsonl")
            draft = read_draft(workspace, _outputs(**options), questions)
            draft = replace(
                draft,
                dataset=DATASET,
                source="the demo's assistant",
                # The visitor's working folder has nothing to do with these runs.
                provenance={"parameters": options, "commit": None},
                note=_NOTES.get(name, ""),
            )
            run = store_and_score(workspace, draft, name=name).run
            if name == BASELINE:
                pin_baseline(workspace, run.dataset, run)
        library.add(workspace, stored, _rows("desk_tasks"))
        if LABELLED not in (queue.name for queue, _ in list_queues(workspace, with_archived=True)):
            _add_labelling(workspace)
        verdicts.add(workspace, _rows("changes"))
        controls.add(workspace, "Answer quality", LABELLED, list(RUNS)[-1], _rows("controls"))
        themes.add(workspace, LABELLED, _rows("ratings"))
        if not list_corpora(workspace):
            _add_corpus(workspace)
        _add_extra_metrics(workspace)
        traffic.add(workspace, _assistant, _rows("golden"), _rows("new_topic"))
        if not diagnosis_history(workspace, workspace.db.display_name):
            diagnose_database(workspace, find_database(workspace, OWN_STORE))
    return workspace


@contextmanager
def running_study() -> Iterator[None]:
    """Run the demo's study in another process, while the visitor reads the first page.

    That process is stopped with the demo, and the next start continues the study.
    """
    if _study_state(demo_workspace()) == "done":
        yield
        return
    process = jobs.start_python("-c", "import ragjury._demo as demo; demo._run_study_quietly()")
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def _run_study_quietly() -> None:
    # Stopping as on Ctrl+C gives the study's lease back at once.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The Tuning page tries again, and shows what goes wrong.
    with suppress(KeyboardInterrupt, RagJuryError):
        _run_study()


def add_study() -> None:
    """Run the demo's study, which takes seconds, unless it has ended or is running elsewhere."""
    workspace = demo_workspace()
    with _filling:
        if _study_state(workspace) in ("running", "done"):
            return
        try:
            _run_study()
        except InputError:
            # Another process may have begun it at the same moment.
            if _study_state(workspace) not in ("running", "done"):
                raise


def _run_study() -> None:
    from ragjury._features.tuning import read_study_config, run_study
    from ragjury._render.tuning import study_json

    config = read_study_config(bundled("data", "demo", "study.toml"))
    config = config.model_copy(update={"apply_to": str(working_file("demo-assistant.json"))})
    run_study(demo_workspace().acting_as("admin", "the demo"), config, study_json, resume=True)


def _study_state(workspace: Workspace) -> str | None:
    from ragjury._features.tuning import study_names, study_status

    return study_status(workspace, _STUDY).state if _STUDY in study_names(workspace) else None


def add_judge() -> None:
    """Add the demo's judge with its labels, which only a visit to the Judges page needs."""
    workspace = demo_workspace().acting_as("admin", "the demo")
    first, *_ = RUNS
    with _filling:
        judge.add(workspace, workspace.run(first), _rows("judge"))


def add_blend_labels() -> None:
    """Add the ratings that the demo offers a blend for, once a visitor asks to see that."""
    workspace = demo_workspace().acting_as("admin", "the demo")
    with _filling:
        satisfaction.add(workspace)


def _add_extra_metrics(workspace: Workspace) -> None:
    """Give the last run a judged metric and some that are not computed by default."""
    run = workspace.run(list(RUNS)[-1])
    if recorded.NAME not in load_results(workspace, run):
        topics = {(row["id"], row["answer"]): row["topics"] for row in _rows("topics")}
        metrics: MetricSelector = [recorded.RecordedTopics(topics), "bleu", "chrf", "readability"]
        score_run(workspace, run, ScoringOptions(metrics))


def _add_corpus(workspace: Workspace) -> None:
    """Store the assistant's passages to write cases from, and queue the cases for a check."""
    import_corpus(workspace, CORPUS, read_passages(bundled("data", "demo", "corpus.jsonl")))
    # A visitor may have withdrawn the dataset, or approved all its cases.
    with suppress(InputError):
        set_corpus(workspace, DATASET, CORPUS)
        queue_cases(workspace, DATASET, "Check golden cases")


def _add_labelling(workspace: Workspace) -> None:
    """Add queues for a visitor to try, cases to approve, and a model's labels to adjudicate."""
    first, *_, last = RUNS
    for name, mode, selection in (
        ("Grade passages", "passages", Selection([first, last], 6, depth=3)),
        ("Which answer is better?", "pairs", Selection([first, last], 20, lowest="token_f1")),
        ("Answer quality", "answers", Selection([last], 20, stratify_by="kind")),
    ):
        add_to_queue(workspace, name, selection, mode=mode)
    silver = bundled("data", "demo", "silver.jsonl")
    note = "Four more model-written questions, for approval."
    import_dataset(workspace, silver, DATASET, add=True, silver=True, note=note)

    rubric = rubric_templates()["answer_quality"]
    labels = [
        {"run": last, "id": row["id"], "criterion": criterion.name, "value": value}
        | {"reviewer": f"{reading} reading", "labelled_by": "model"}
        | {"comment": row.get("comment") if reading == "strict" else None}
        for row in _rows("ratings")
        for reading in ("strict", "lenient")
        for criterion, value in zip(rubric.criteria, row[reading], strict=True)
    ]
    import_ratings(workspace, labels, LABELLED, rubric=rubric)


def _assistant(**options: Any) -> traffic.Assistant:
    from ragjury._demo.assistant import Assistant, Document

    corpus = [Document(**row) for row in _rows("corpus")]
    glossary = {row["term"]: row["definition"] for row in _rows("glossary")}
    return Assistant(corpus, glossary, **options)


def _outputs(**options: Any) -> list[dict[str, Any]]:
    assistant = _assistant(**options)
    outputs = []
    for case in _rows("golden"):
        output = assistant(case["question"])
        prompt = " ".join([case["question"], *output["contexts"]])
        tokens = {
            "input_tokens": len(prompt.split()),
            "output_tokens": len(output["answer"].split()),
        }
        outputs.append({"id": case["id"], "model": MODEL, **output, **tokens})
    return outputs


def _rows(name: str) -> list[dict[str, Any]]:
    text = bundled("data", "demo", f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]
