"""Generating a silver test set from documents, with a language model."""

from ragjury._features.generation.config import GenerationConfig, personas_from
from ragjury._features.generation.filters import DROP_REASONS
from ragjury._features.generation.jobs import submit_generation
from ragjury._features.generation.pipeline import GenerationResult, generate_cases

__all__ = [
    "DROP_REASONS",
    "GenerationConfig",
    "GenerationResult",
    "generate_cases",
    "personas_from",
    "submit_generation",
]
