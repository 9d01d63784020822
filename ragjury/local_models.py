"""Embeddings from a model on this machine. Public, so that any evaluator can use it.

The models need the `local` extra. Each is a Hugging Face name or a folder, and loads on first use.
"""

import os
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ragjury import _local

__all__ = [
    "EMBEDDING_MODEL",
    "default_embedding_source",
    "embed",
    "require_extra",
    "token_vectors",
    "unit_vectors",
]

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def require_extra(purpose: str) -> None:
    """Raise an `InputError` that names `purpose` unless the `local` extra is installed."""
    _local.require(purpose)


def default_embedding_source() -> Literal["endpoint", "local"] | None:
    """Where embeddings come from: an endpoint if one is set, else a local model if installed."""
    if os.environ.get("RAGJURY_EMBEDDING_MODEL") or os.environ.get("RAGJURY_EMBEDDING_BASE_URL"):
        return "endpoint"
    return "local" if _local.is_installed() else None


def token_vectors(
    texts: Sequence[str], model: str, layer: int = -1, *, max_windows: int | None = None
) -> list[list[NDArray[Any]]]:
    """The vectors of each text's tokens at one layer of the model.

    A text that is too long for the model is cut into windows, and has one array per window.
    """
    loaded = _local.load_model(model, "AutoModel")
    windows_by_text = [loaded.windows(text)[:max_windows] for text in texts]
    arrays = iter(loaded.run(list(chain.from_iterable(windows_by_text)), layer))
    return [list(islice(arrays, len(windows))) for windows in windows_by_text]


def embed(
    texts: Sequence[str], model: str = EMBEDDING_MODEL, *, max_windows: int | None = None
) -> NDArray[np.float64]:
    """One row per text: the mean of its tokens' vectors at the model's last layer."""
    by_text = token_vectors(texts, model, max_windows=max_windows)
    return np.array([np.vstack(windows).mean(axis=0) for windows in by_text], dtype=np.float64)


def unit_vectors(vectors: NDArray[Any]) -> NDArray[Any]:
    """Scale each row to length 1, so that dot products are cosines. A row of zeros stays."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12))
