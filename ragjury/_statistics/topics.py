"""Texts as vectors: whether two sets of them differ, what they are about, and a map of them."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjury._statistics.paired import LEVEL
from ragjury.text import answer_tokens

# A row a text, each of length 1 or 0. Those made of words are sparse.
Vectors = Any
Groups = NDArray[np.intp]
Table = NDArray[np.float64]

_SHUFFLES = 999
_DIMENSIONS = 60
_MOST_TOPICS = 30
_NEIGHBOURHOODS = (10, 15, 22, 33, 50, 75, 110, 170)
_MOST_OVERLAP = 0.25


class Spot(NamedTuple):
    """Rows that lie together, and are of one side beyond chance, however many were looked at."""

    members: list[int]
    is_of_second: bool
    p: float


class Shift(NamedTuple):
    distance: float
    p: float
    spots: list[Spot]
    # The smallest neighbourhood that would be a spot if the second side had it to itself.
    least_spot: int | None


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

    One test looks at the whole, and one for a neighbourhood that a side has to itself. Their
    joint p comes from shuffling which side each row is on, so it assumes only independent rows.
    """
    from scipy.stats import rankdata
    from sklearn.metrics.pairwise import euclidean_distances

    squares, chance = euclidean_distances(vectors, squared=True), np.random.default_rng(seed)
    # The first row is the truth.
    sides = np.tile(np.arange(len(squares)) >= first, (_SHUFFLES + 1, 1)).astype(np.float64)
    sides[1:] = chance.permuted(sides[1:], axis=1)
    gaps = _discrepancies(squares, sides)
    # Equal distances must not be ordered by side.
    nearest = np.argsort(squares.round(9) + chance.random(len(squares)) * 1e-10, axis=1)
    sizes = [size for size in _NEIGHBOURHOODS if size <= len(squares) / 3] or [2]
    leanings = [_leanings(nearest[:, :size], sides) for size in sizes]
    strongest = np.max([np.abs(one).max(axis=0) for one in leanings], axis=0)
    ranks = np.min([rankdata(-x.round(10), "max") for x in (gaps, strongest)], axis=0)

    bar = float(np.quantile(strongest, 1 - LEVEL, method="higher")) + 1e-9
    beyond = sorted(
        (-abs(z), z > 0, nearest[n, :size].tolist())
        for size, one in zip(sizes, leanings, strict=True)
        for n, z in enumerate(one[:, 0].tolist())
        if abs(z) > bar
    )
    least = (k for k in sizes if _leaning(k, k, 1 - first / len(squares), len(squares)) > bar)
    spots = _merged([(members, is_up, -z) for z, is_up, members in beyond], strongest)
    p = float(np.mean(ranks <= ranks[0]))
    return Shift(math.sqrt(max(gaps[0], 0)), p, spots, next(least, None))


def _discrepancies(squares: Table, sides: Table) -> Table:
    """For each way of taking sides, the squared maximum mean discrepancy, by a Gaussian kernel."""
    kernel = np.exp(-squares / (np.median(squares) or 1))
    np.fill_diagonal(kernel, 0)
    m, n = sides[0].sum(), len(kernel) - sides[0].sum()
    inside = np.einsum("ij,ij->i", sides @ kernel, sides)
    across = sides @ kernel.sum(axis=1) - inside
    outside = kernel.sum() - inside - 2 * across
    return np.asarray(inside / (m * (m - 1)) + outside / (n * (n - 1)) - 2 * across / (m * n))


def _leanings(nearest: Groups, sides: Table) -> Table:
    """By neighbourhood and way of taking sides: how far it leans to the second."""
    members = np.zeros((len(nearest), len(nearest)), dtype=np.float32)
    np.put_along_axis(members, nearest, 1, axis=1)
    counts = (members @ sides.T.astype(np.float32)).astype(np.float64)
    return np.asarray(_leaning(counts, nearest.shape[1], sides[0].mean(), len(nearest)))


def _leaning(counts: Any, size: int, share: float, rows: int) -> Any:
    """In standard deviations of a draw without replacement."""
    variance = size * share * (1 - share) * (rows - size) / (rows - 1)
    return (counts - size * share) / math.sqrt(variance)


def _merged(beyond: list[tuple[list[int], bool, float]], strongest: Table) -> list[Spot]:
    """The strongest first. One that overlaps a stronger one is a part of it."""
    spots: list[Spot] = []
    seen: set[int] = set()
    for members, is_up, z in beyond:
        if len(seen.intersection(members)) < _MOST_OVERLAP * len(members):
            spots.append(Spot(members, is_up, float(np.mean(strongest >= z - 1e-9))))
        seen.update(members)
    return spots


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
