"""Evaluate RAG systems and agents.

The names in `__all__` and the modules `grounding`, `guard`, `local_models`, `ranking`, `safety`,
`text`, `tool_calls` and `types` are the public interface. Anything whose name starts with an
underscore may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ragjury._version import __version__ as __version__

if TYPE_CHECKING:
    from ragjury import grounding as grounding
    from ragjury import guard as guard
    from ragjury import local_models as local_models
    from ragjury import ranking as ranking
    from ragjury import safety as safety
    from ragjury import text as text
    from ragjury import tool_calls as tool_calls
    from ragjury import types as types
    from ragjury._api.catalogues import mappings, metrics
    from ragjury._api.compare import compare
    from ragjury._api.corpus import corpus
    from ragjury._api.databases import backup, diagnose, restore, setup_checks, try_fix
    from ragjury._api.datasets import datasets
    from ragjury._api.drift import drift
    from ragjury._api.experiments import list_runs, runs
    from ragjury._api.gate import assert_passes, gate
    from ragjury._api.generation import generate
    from ragjury._api.judges import judges
    from ragjury._api.meta_eval import align, calibrate, estimate
    from ragjury._api.people import people
    from ragjury._api.preview import preview
    from ragjury._api.project import Project
    from ragjury._api.report import report
    from ragjury._api.review import agreement, import_ratings, review
    from ragjury._api.run import Run
    from ragjury._api.runs import evaluate, load_run, run
    from ragjury._api.stream import Stream
    from ragjury._api.streams import streams
    from ragjury._api.themes import themes
    from ragjury._api.tuning import tune
    from ragjury._errors import InputError, RagJuryError, ServiceError
    from ragjury._readers.corpus import read_corpus
    from ragjury._records.case import Case
    from ragjury._records.diagnosis import Check, Diagnosis
    from ragjury._records.evaluator import Evaluator, EvaluatorContext
    from ragjury._records.function_metric import metric
    from ragjury._records.llm import Judge, LLMEvaluator, Moderator, Usage
    from ragjury._records.metric import Aggregate, Claim, Metric, Score, Span

__all__ = [
    "Aggregate",
    "Case",
    "Check",
    "Claim",
    "Diagnosis",
    "Evaluator",
    "EvaluatorContext",
    "InputError",
    "Judge",
    "LLMEvaluator",
    "Metric",
    "Moderator",
    "Project",
    "RagJuryError",
    "Run",
    "Score",
    "ServiceError",
    "Span",
    "Stream",
    "Usage",
    "agreement",
    "align",
    "assert_passes",
    "backup",
    "calibrate",
    "compare",
    "corpus",
    "datasets",
    "diagnose",
    "drift",
    "estimate",
    "evaluate",
    "gate",
    "generate",
    "import_ratings",
    "judges",
    "list_runs",
    "load_run",
    "mappings",
    "metric",
    "metrics",
    "people",
    "preview",
    "read_corpus",
    "report",
    "restore",
    "review",
    "run",
    "runs",
    "setup_checks",
    "streams",
    "themes",
    "try_fix",
    "tune",
]

_PUBLIC_MODULES = (
    "grounding",
    "guard",
    "local_models",
    "ranking",
    "safety",
    "text",
    "tool_calls",
    "types",
)

# The module that defines each public name.
# Loaded on first use, so that `ragjury --help` does not wait for SQLAlchemy and NumPy.
_HOMES = {
    "Aggregate": "_records.metric",
    "Case": "_records.case",
    "Check": "_records.diagnosis",
    "Claim": "_records.metric",
    "Diagnosis": "_records.diagnosis",
    "Evaluator": "_records.evaluator",
    "EvaluatorContext": "_records.evaluator",
    "InputError": "_errors",
    "Judge": "_records.llm",
    "LLMEvaluator": "_records.llm",
    "Metric": "_records.metric",
    "Moderator": "_records.llm",
    "Project": "_api.project",
    "RagJuryError": "_errors",
    "Run": "_api.run",
    "Score": "_records.metric",
    "ServiceError": "_errors",
    "Span": "_records.metric",
    "Stream": "_api.stream",
    "Usage": "_records.llm",
    "agreement": "_api.review",
    "align": "_api.meta_eval",
    "assert_passes": "_api.gate",
    "backup": "_api.databases",
    "calibrate": "_api.meta_eval",
    "compare": "_api.compare",
    "corpus": "_api.corpus",
    "datasets": "_api.datasets",
    "diagnose": "_api.databases",
    "try_fix": "_api.databases",
    "drift": "_api.drift",
    "estimate": "_api.meta_eval",
    "evaluate": "_api.runs",
    "gate": "_api.gate",
    "generate": "_api.generation",
    "import_ratings": "_api.review",
    "judges": "_api.judges",
    "list_runs": "_api.experiments",
    "load_run": "_api.runs",
    "mappings": "_api.catalogues",
    "metric": "_records.function_metric",
    "metrics": "_api.catalogues",
    "people": "_api.people",
    "preview": "_api.preview",
    "read_corpus": "_readers.corpus",
    "report": "_api.report",
    "restore": "_api.databases",
    "review": "_api.review",
    "run": "_api.runs",
    "runs": "_api.experiments",
    "setup_checks": "_api.databases",
    "streams": "_api.streams",
    "themes": "_api.themes",
    "tune": "_api.tuning",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _PUBLIC_MODULES:
            return import_module(f"ragjury.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'ragjury' has no attribute {name!r}")
        return getattr(import_module(f"ragjury.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, *_PUBLIC_MODULES, "__version__"]
