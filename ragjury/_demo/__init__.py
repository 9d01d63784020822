"""The demo: a paper-review assistant, run and scored when the demo is first opened."""

import json
import threading
from dataclasses import replace
from typing import Any

from ragjury._core import importing, scoring
from ragjury._core.settings import Settings
from ragjury._core.workspace import Workspace, open_workspace
from ragjury._paths import bundled, working_file

DATASET = "paper questions (model-written)"
RUNS = {
    "bm25": {"tools": False, "rerank": False},
    "bm25-tools": {"tools": True, "rerank": False},
    "bm25-tools-rerank": {"tools": True, "rerank": True},
}
# The assistant shows five passages, so deeper cut-offs would repeat the fifth.
_SETTINGS = Settings(evaluators={"retrieval": {"k": [1, 2, 3, 5]}})
_filling = threading.Lock()


def demo_workspace() -> Workspace:
    return open_workspace(working_file("demo.db"), _SETTINGS)


def open_demo() -> Workspace:
    """Add whatever the demo lacks. What visitors have labelled stays."""
    workspace = demo_workspace()
    with _filling:
        stored = {run.name: run for run in workspace.runs()}
        for name, options in RUNS.items():
            if name in stored:
                scoring.score_run(workspace, stored[name])
                continue
            golden = bundled("data", "demo", "golden.jsonl")
            draft = importing.read_draft(workspace, _outputs(**options), golden)
            draft = replace(draft, dataset=DATASET, source="the demo's assistant")
            importing.store_and_score(workspace, draft, name=name)
    return workspace


def _outputs(**options: bool) -> list[dict[str, Any]]:
    from ragjury._demo.assistant import Assistant, Document

    corpus = [Document(**row) for row in _rows("corpus")]
    glossary = {row["term"]: row["definition"] for row in _rows("glossary")}
    assistant = Assistant(corpus, glossary, **options)
    return [{"id": case["id"], **assistant(case["question"])} for case in _rows("golden")]


def _rows(name: str) -> list[dict[str, Any]]:
    text = bundled("data", "demo", f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]
