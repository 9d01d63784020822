"""`ragjury.generate`: having a model write a silver test set from documents."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from ragjury._core.workspace import Address, open_workspace
from ragjury._features.generation import GenerationConfig, generate_cases
from ragjury._readers.corpus import read_corpus
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Usage
from ragjury._render.console import Document
from ragjury._render.generation import generation_document


def generate(
    corpus: str | os.PathLike[str] | Mapping[str, str],
    dataset: str,
    *,
    size: int = 50,
    emergency: str = "emergency",
    emergency_share: float = 10,
    out_of_scope_share: float = 10,
    personas: Mapping[str, list[str]] | None = None,
    seed: int = 0,
    budget: float | None = None,
    database: Address = None,
    progress: ProgressCallback | None = None,
) -> dict[str, Any]:
    """Have the judge's model write silver cases from documents, and add them to a dataset.

    After an interruption, the same call resumes from the cache.

    Args:
        corpus: What `read_corpus` takes, or texts by their ids.
        dataset: The dataset to add the cases to. It is created if it is new.
        size: The number of cases to write.
        emergency: The name of the special category.
        emergency_share: The percentage of cases in the special category. 0 drops the category.
        out_of_scope_share: The percentage of questions that the corpus does not answer.
        personas: Values by attribute, such as `{"age": ["teen", "senior"]}`. They become tags.
        seed: Another seed gives other questions.
        budget: US dollars at which the judge stops.
        database: As in `evaluate`.
        progress: Called with the number of cases written and their total.

    Returns:
        What was kept and dropped, as `ragjury dataset generate --json` prints it.
    """
    config = GenerationConfig(
        size=size,
        emergency_share=emergency_share,
        out_of_scope_share=out_of_scope_share,
        emergency=emergency,
        personas=personas or {},
        seed=seed,
    )
    return generate_with_config(
        corpus, dataset, config, budget=budget, database=database, progress=progress
    )


def generate_with_config(
    corpus: str | os.PathLike[str] | Mapping[str, str],
    dataset: str,
    config: GenerationConfig,
    *,
    budget: float | None,
    database: Address = None,
    progress: ProgressCallback | None = None,
    confirm: Callable[[Usage], None] | None = None,
) -> Document:
    """Do the work of `generate` and of its command, which asks to `confirm` the estimate."""
    documents = corpus if isinstance(corpus, Mapping) else read_corpus(corpus)
    result = generate_cases(
        open_workspace(database),
        documents,
        dataset,
        config,
        budget=budget,
        confirm=confirm,
        progress=progress,
    )
    return generation_document(result)
