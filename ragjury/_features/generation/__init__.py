"""Generating a silver test set from documents, with a language model."""

from ragjury._features.generation.config import DETAIL_LEVELS, GenerationConfig, parse_personas
from ragjury._features.generation.filters import DroppedQuestion, DropReason
from ragjury._features.generation.jobs import submit_generation
from ragjury._features.generation.pipeline import MAX_ATTEMPTS, GenerationResult, generate_cases

__all__ = [
    "DETAIL_LEVELS",
    "MAX_ATTEMPTS",
    "DropReason",
    "DroppedQuestion",
    "GenerationConfig",
    "GenerationResult",
    "generate_cases",
    "parse_personas",
    "submit_generation",
]
