"""Vectors for questions: from an endpoint, a local model, or their words."""

import os
from collections.abc import Sequence

import numpy as np

from ragjury import _local
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError, not_found_error
from ragjury._judge.endpoints import embedding_endpoint
from ragjury._statistics.topics import Vectors, word_vectors
from ragjury._store.bulk import batches

SOURCES = ("words", "local", "endpoint")
_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# What a question is about shows in its beginning.
_LONGEST = 2_000


def default_source() -> str:
    if any(os.environ.get(f"RAGJURY_EMBEDDING_{name}") for name in ("MODEL", "BASE_URL")):
        return "endpoint"
    return "local" if _local.is_installed() else "words"


def embed(workspace: Workspace, texts: Sequence[str], source: str | None) -> tuple[Vectors, str]:
    """The vectors, and what made them."""
    source, texts = source or default_source(), [text[:_LONGEST] for text in texts]
    if source not in SOURCES:
        raise not_found_error("source of embeddings", source, SOURCES)
    if source == "words":
        return word_vectors(texts), "words"
    if source == "local":
        _local.require("A local embedding model")
        maker = workspace.settings.evaluators.get("meaning", {}).get("model", _MODEL)
        model = _local.network(maker, "AutoModel")
        tables = model.run([model.windows(text)[0] for text in texts], -1)
        vectors = np.array([table.mean(axis=0) for table in tables], dtype=np.float64)
    else:
        vectors, maker = _from_endpoint(workspace, texts), embedding_endpoint().model
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12), maker


def _from_endpoint(workspace: Workspace, texts: Sequence[str]) -> Vectors:
    from ragjury._core.judge_session import JudgeSession

    session = JudgeSession(workspace, asks=False, embeds=True)
    parts = session.each(list(batches(texts, 100)), lambda part, judge: judge.embed(part))
    for part in parts:
        if isinstance(part, Exception):
            raise ServiceError(str(part))
        if isinstance(part, BaseException):
            raise InputError("The judge's budget does not cover the embeddings.")
    return np.vstack([part for part in parts if isinstance(part, list)])
