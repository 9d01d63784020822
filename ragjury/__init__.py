"""Evaluate RAG systems and agents.

The names in `__all__` and the module `ragjury.text` are the public interface. Anything whose name
starts with an underscore may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ragjury._core.api import evaluate, load_run
    from ragjury._core.run import Run
    from ragjury._errors import InputError, RagJuryError, ServiceError
    from ragjury._records.case import Case
    from ragjury._records.evaluator import Evaluator
    from ragjury._records.metric import Aggregate, Metric, Score, Span

__all__ = [
    "Aggregate",
    "Case",
    "Evaluator",
    "InputError",
    "Metric",
    "RagJuryError",
    "Run",
    "Score",
    "ServiceError",
    "Span",
    "evaluate",
    "load_run",
]

# Loaded on first use, so that `ragjury --help` does not wait for SQLAlchemy and NumPy.
_HOMES = {
    "Aggregate": "_records.metric",
    "Case": "_records.case",
    "Evaluator": "_records.evaluator",
    "InputError": "_errors",
    "Metric": "_records.metric",
    "RagJuryError": "_errors",
    "Run": "_core.run",
    "Score": "_records.metric",
    "ServiceError": "_errors",
    "Span": "_records.metric",
    "evaluate": "_core.api",
    "load_run": "_core.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'ragjury' has no attribute {name!r}")
        return getattr(import_module(f"ragjury.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
