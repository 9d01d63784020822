"""Evaluate RAG systems and agents.

The names in `__all__` and the modules `guard`, `ranking` and `text` are the public interface.
Anything whose name starts with an underscore may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ragjury._core.api import backup, diagnose, evaluate, generate, load_run, restore, run, tune
    from ragjury._core.run import Run
    from ragjury._core.stream_client import Stream
    from ragjury._core.verdict_api import align, assert_passes, calibrate, compare, estimate, gate
    from ragjury._drift import drift
    from ragjury._errors import InputError, RagJuryError, ServiceError
    from ragjury._readers.corpus import read_corpus
    from ragjury._records.case import Case
    from ragjury._records.diagnosis import Check, Diagnosis
    from ragjury._records.evaluator import Evaluator
    from ragjury._records.function_metric import metric
    from ragjury._records.llm import Judge, LLMEvaluator, Usage
    from ragjury._records.metric import Aggregate, Claim, Metric, Score, Span
    from ragjury._report import report

__all__ = [
    "Aggregate",
    "Case",
    "Check",
    "Claim",
    "Diagnosis",
    "Evaluator",
    "InputError",
    "Judge",
    "LLMEvaluator",
    "Metric",
    "RagJuryError",
    "Run",
    "Score",
    "ServiceError",
    "Span",
    "Stream",
    "Usage",
    "align",
    "assert_passes",
    "backup",
    "calibrate",
    "compare",
    "diagnose",
    "drift",
    "estimate",
    "evaluate",
    "gate",
    "generate",
    "load_run",
    "metric",
    "read_corpus",
    "report",
    "restore",
    "run",
    "tune",
]

# Loaded on first use, so that `ragjury --help` does not wait for SQLAlchemy and NumPy.
_HOMES = {
    "Aggregate": "_records.metric",
    "Case": "_records.case",
    "Check": "_records.diagnosis",
    "Claim": "_records.metric",
    "Diagnosis": "_records.diagnosis",
    "Evaluator": "_records.evaluator",
    "InputError": "_errors",
    "Judge": "_records.llm",
    "LLMEvaluator": "_records.llm",
    "Metric": "_records.metric",
    "RagJuryError": "_errors",
    "Run": "_core.run",
    "Score": "_records.metric",
    "ServiceError": "_errors",
    "Span": "_records.metric",
    "Stream": "_core.stream_client",
    "drift": "_drift",
    "Usage": "_records.llm",
    "align": "_core.verdict_api",
    "assert_passes": "_core.verdict_api",
    "backup": "_core.api",
    "calibrate": "_core.verdict_api",
    "compare": "_core.verdict_api",
    "estimate": "_core.verdict_api",
    "gate": "_core.verdict_api",
    "report": "_report",
    "diagnose": "_core.api",
    "evaluate": "_core.api",
    "generate": "_core.api",
    "tune": "_core.api",
    "load_run": "_core.api",
    "metric": "_records.function_metric",
    "read_corpus": "_readers.corpus",
    "restore": "_core.api",
    "run": "_core.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "guard":
            return import_module("ragjury.guard")
        if name not in _HOMES:
            raise AttributeError(f"module 'ragjury' has no attribute {name!r}")
        return getattr(import_module(f"ragjury.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
