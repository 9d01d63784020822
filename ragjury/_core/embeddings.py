"""Embedding questions: by an endpoint, by a local model, or by their words."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ragjury import _local, local_models
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError, not_found_error
from ragjury._judge.endpoints import embedding_endpoint
from ragjury._records.llm import Judge, Subject, Usage
from ragjury._statistics.topics import Vectors, word_vectors
from ragjury._store.bulk import batches

if TYPE_CHECKING:
    from ragjury._core.judge_session import JudgeSession

# Is shown what the endpoint would take. It may raise, to stop before any call.
ConfirmEmbedding = Callable[[Usage], None]

SOURCES = ("words", "local", "endpoint")
# A question's topic shows in its beginning, so the rest is left out.
_MAX_CHARACTERS = 2_000
_TEXTS_PER_CALL = 100


def default_source() -> str:
    """The source to use when none is named. Words need neither a model nor a server."""
    return local_models.default_embedding_source() or "words"


def free_source() -> str:
    """The best source that costs nothing."""
    return "local" if _local.is_installed() else "words"


def embed(
    workspace: Workspace,
    texts: Sequence[str],
    source: str | None,
    confirm: ConfirmEmbedding | None = None,
) -> tuple[Vectors, str]:
    """Embed the texts. Return one vector per text, and the name of the model that made them."""
    source = source or default_source()
    if source not in SOURCES:
        raise not_found_error("source of embeddings", source, SOURCES)
    beginnings = [text[:_MAX_CHARACTERS] for text in texts]
    if source == "words":
        return word_vectors(beginnings), "words"
    if source == "local":
        local_models.require_extra("A local embedding model")
        options = workspace.settings.evaluators.get("meaning", {})
        model = options.get("model", local_models.EMBEDDING_MODEL)
        vectors = local_models.embed(beginnings, model, max_windows=1)
    else:
        if confirm:
            confirm(estimate_embedding(workspace, texts))
        vectors = _embed_by_endpoint(workspace, texts)
        model = embedding_endpoint().model
    return local_models.unit_vectors(vectors), model


def estimate_embedding(workspace: Workspace, texts: Sequence[str]) -> Usage:
    """Estimate what the endpoint would take for the texts, without any call."""
    return _session(workspace).estimate_each(_parts(texts), _embed_part)


def _embed_by_endpoint(workspace: Workspace, texts: Sequence[str]) -> Vectors:
    from ragjury._judge.requests import CaseError
    from ragjury._judge.usage_tracker import OverBudget

    parts = _session(workspace).each(_parts(texts), _embed_part, subject=Subject)
    for part in parts:
        if isinstance(part, CaseError):
            raise ServiceError(str(part))
        if isinstance(part, OverBudget):
            raise InputError("The judge's budget does not cover the embeddings.")
    return np.vstack([part for part in parts if isinstance(part, list)])


def _session(workspace: Workspace) -> "JudgeSession":
    # The import is here because it loads the judge's client, which only the endpoint needs.
    from ragjury._core.judge_session import JudgeSession

    return JudgeSession(workspace, asks=False, embeds=True)


def _parts(texts: Sequence[str]) -> list[list[str]]:
    return list(batches([text[:_MAX_CHARACTERS] for text in texts], _TEXTS_PER_CALL))


async def _embed_part(part: list[str], judge: Judge) -> list[list[float]]:
    return await judge.embed(part)
