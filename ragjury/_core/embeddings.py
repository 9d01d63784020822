"""Embedding questions: by an endpoint, by a local model, or by their words."""

from collections.abc import Sequence

import numpy as np

from ragjury import local_models
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError, not_found_error
from ragjury._judge.endpoints import embedding_endpoint
from ragjury._statistics.topics import Vectors, word_vectors
from ragjury._store.bulk import batches

SOURCES = ("words", "local", "endpoint")
# A question's topic shows in its beginning, so the rest is left out.
_MAX_CHARACTERS = 2_000
_TEXTS_PER_CALL = 100


def default_source() -> str:
    """The source to use when none is named. Words need neither a model nor a server."""
    return local_models.default_embedding_source() or "words"


def embed(workspace: Workspace, texts: Sequence[str], source: str | None) -> tuple[Vectors, str]:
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
        vectors = _embed_by_endpoint(workspace, beginnings)
        model = embedding_endpoint().model
    return local_models.unit_vectors(vectors), model


def _embed_by_endpoint(workspace: Workspace, texts: Sequence[str]) -> Vectors:
    # The imports are here because they load the judge's client, which only this source needs.
    from ragjury._core.judge_session import JudgeSession
    from ragjury._judge.requests import CaseError
    from ragjury._judge.usage_tracker import OverBudget

    session = JudgeSession(workspace, asks=False, embeds=True)
    parts = session.each(
        list(batches(texts, _TEXTS_PER_CALL)), lambda part, judge: judge.embed(part)
    )
    for part in parts:
        if isinstance(part, CaseError):
            raise ServiceError(str(part))
        if isinstance(part, OverBudget):
            raise InputError("The judge's budget does not cover the embeddings.")
    return np.vstack([part for part in parts if isinstance(part, list)])
