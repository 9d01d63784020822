"""Texts as vectors: whether two sets of them differ, what they are about, and a map of them."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjury.text import answer_tokens

# A row a text, each of length 1 or 0. Those made of words are sparse.
Vectors = Any
Groups = NDArray[np.intp]

_SHUFFLES = 999
_DIMENSIONS = 60
_MOST_TOPICS = 30
_STRAY_BELOW = 0.6


class Shift(NamedTuple):
    distance: float
    p: float


def terms(text: str) -> list[str]:
    """The words that say what a text is about."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return [word for word in answer_tokens(text) if word not in ENGLISH_STOP_WORDS]


def word_vectors(texts: Sequence[str]) -> Vectors:
    from sklearn.feature_extraction.text import TfidfVectorizer

    tokens = [terms(text) or [""] for text in texts]
    return TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(tokens)


def shift(vectors: Vectors, first: int, seed: int = 0) -> Shift:
    """Whether the `first` rows and the others come from one source.

    The distance is their maximum mean discrepancy under a Gaussian kernel. Its p comes from
    shuffling which set each row is in, so it assumes nothing but independent rows.
    """
    from sklearn.metrics.pairwise import euclidean_distances

    squares = euclidean_distances(vectors, squared=True)
    kernel = np.exp(-squares / (np.median(squares) or 1))
    np.fill_diagonal(kernel, 0)
    second = len(kernel) - first
    sides = np.tile(np.arange(len(kernel)) < first, (_SHUFFLES + 1, 1)).astype(np.float64)
    sides[1:] = np.random.default_rng(seed).permuted(sides[1:], axis=1)
    among_first = np.einsum("ij,ij->i", sides @ kernel, sides)
    across = sides @ kernel.sum(axis=1) - among_first
    among_second = kernel.sum() - among_first - 2 * across
    gaps = (
        among_first / (first * (first - 1))
        + among_second / (second * (second - 1))
        - 2 * across / (first * second)
    )
    return Shift(math.sqrt(max(gaps[0], 0)), float(np.mean(gaps >= gaps[0] - 1e-12)))


def compact(vectors: Vectors) -> NDArray[np.float64]:
    """In few dimensions, where words that occur together have drawn close."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.preprocessing import normalize

    if (size := min(_DIMENSIONS, min(vectors.shape) - 1)) < 2:
        return np.asarray(vectors.toarray() if hasattr(vectors, "toarray") else vectors)
    with warnings.catch_warnings(action="ignore"):  # equal texts have no variance to explain
        return np.asarray(normalize(TruncatedSVD(size, random_state=0).fit_transform(vectors)))


def clusters(points: NDArray[np.float64], most: int = _MOST_TOPICS) -> Groups:
    from sklearn.cluster import KMeans

    distinct = len(np.unique(points.round(6), axis=0))
    size = max(min(round(math.sqrt(len(points) / 2)), most, _MOST_TOPICS, distinct), 1)
    return np.asarray(KMeans(size, n_init=3, random_state=0).fit_predict(points), dtype=np.intp)


def without_strays(points: NDArray[np.float64], groups: Groups) -> Groups:
    """Clustering puts every text somewhere. One that is far from its group's centre gets -1."""
    kept = groups.copy()
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        likeness = points[members] @ points[members].mean(axis=0)
        kept[members[likeness < _STRAY_BELOW * np.median(likeness)]] = -1
    return kept


def names(texts: Sequence[str], groups: Groups) -> dict[int, str]:
    """For each group, the words that are common in it and rare outside it."""
    words = [dict.fromkeys(terms(text)) for text in texts]
    everywhere = Counter(word for own in words for word in own)
    named = {}
    for group in np.unique(groups).tolist():
        inside = Counter(word for n in np.flatnonzero(groups == group) for word in words[n])
        telling = Counter({word: n * n / everywhere[word] for word, n in inside.items()})
        named[group] = ", ".join(word for word, _ in telling.most_common(4)) or "no words"
    return named


def flattened(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """On a square from 0 to 1, with neighbours kept together (t-SNE)."""
    from sklearn.manifold import TSNE

    # Equal points would hide behind each other.
    spread = points + np.random.default_rng(0).normal(0, 0.02, points.shape)
    perplexity = min(30, (len(points) - 1) / 3)
    flat = TSNE(perplexity=perplexity, max_iter=400, init="random", random_state=0).fit_transform(
        spread
    )
    return np.asarray((flat - flat.min(axis=0)) / np.ptp(flat, axis=0))
