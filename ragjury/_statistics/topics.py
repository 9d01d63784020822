"""Texts as vectors: whether two sets of them differ, what they are about, and a map of them.

scikit-learn and SciPy take long to load, so each function imports what it needs.
"""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjury._statistics.paired import LEVEL
from ragjury.text import answer_tokens

# A row per text, each of length 1 or 0. Vectors of words are a sparse matrix.
Vectors = Any
# The number of each row's cluster.
Groups = NDArray[np.intp]
_Matrix = NDArray[np.float64]

_PERMUTATIONS = 999
_DIMENSIONS = 60
_MAX_TOPICS = 30
_WORDS_PER_NAME = 4
_NEIGHBOURHOOD_SIZES = (10, 15, 22, 33, 50, 75, 110, 170)
# A spot that shares more of its rows than this with stronger ones is only a part of them.
_MAX_OVERLAP = 0.25
# Keeps rounding from deciding between numbers that are equal.
_EPSILON = 1e-9


class Spot(NamedTuple):
    """Rows that lie together, of which significantly many are from one of the two samples.

    Its `p` allows for all of the neighbourhoods that were looked at.
    """

    members: list[int]
    is_of_second: bool
    p: float


class Shift(NamedTuple):
    """How two samples of vectors differ. `distance` is their maximum mean discrepancy (MMD)."""

    distance: float
    p: float
    spots: list[Spot]
    # The smallest neighbourhood that would be a spot if the second sample had it to itself.
    min_spot_size: int | None


class _Neighbourhood(NamedTuple):
    """A row's nearest rows, and how far they lean to the second sample, as a z-score."""

    members: list[int]
    z: float


def terms(text: str) -> list[str]:
    """List the words that say what a text is about."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return [word for word in answer_tokens(text) if word not in ENGLISH_STOP_WORDS]


def word_vectors(texts: Sequence[str]) -> Vectors:
    """Turn texts into TF-IDF vectors."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    tokens = [terms(text) or [""] for text in texts]
    return TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(tokens)


def shift(vectors: Vectors, first_size: int, seed: int = 0) -> Shift:
    """Test whether the first `first_size` rows and the others come from the same distribution.

    One statistic (MMD) looks at the whole, and another scans for a neighbourhood that one sample
    has to itself. Their joint p-value is from a permutation test, so it assumes only that the rows
    are independent.
    """
    from scipy.stats import rankdata
    from sklearn.metrics.pairwise import euclidean_distances

    rng = np.random.default_rng(seed)
    squared_distances = euclidean_distances(vectors, squared=True)
    rows = len(squared_distances)
    # Each assignment has a 1 for the rows that it puts in the second sample. The first assignment
    # is the true one, and the others are its permutations.
    assignments = np.tile(np.arange(rows) >= first_size, (_PERMUTATIONS + 1, 1)).astype(np.float64)
    assignments[1:] = rng.permuted(assignments[1:], axis=1)

    discrepancies = _squared_mmds(squared_distances, assignments)
    sizes = [size for size in _NEIGHBOURHOOD_SIZES if size <= rows / 3] or [2]
    # Equal distances are put in random order, or they would be ordered by sample.
    nearest = _nearest(squared_distances.round(9) + rng.random(rows) * 1e-10, sizes[-1])
    second_share = float(assignments[0].mean())
    z_scores = {}
    max_z_scores = np.zeros(len(assignments))
    for size, in_second in _counts_in_second(nearest, sizes, assignments):
        z_scores[size] = _z_score(in_second[:, 0], size, second_share, rows)
        for extreme in (in_second.min(axis=0), in_second.max(axis=0)):
            max_z_scores = np.maximum(
                max_z_scores, abs(_z_score(extreme, size, second_share, rows))
            )

    # Each assignment is ranked by whichever of its two statistics is the more extreme.
    ranks = np.minimum(
        rankdata(-discrepancies.round(10), "max"), rankdata(-max_z_scores.round(10), "max")
    )
    p = float(np.mean(ranks <= ranks[0]))

    critical_z = float(np.quantile(max_z_scores, 1 - LEVEL, method="higher")) + _EPSILON
    significant = [
        _Neighbourhood(nearest[row, :size].tolist(), z)
        for size, scores in z_scores.items()
        for row, z in enumerate(scores.tolist())
        if abs(z) > critical_z
    ]
    detectable = [size for size in sizes if _z_score(size, size, second_share, rows) > critical_z]
    return Shift(
        distance=math.sqrt(max(discrepancies[0], 0)),
        p=p,
        spots=_distinct_spots(significant, max_z_scores),
        min_spot_size=min(detectable, default=None),
    )


def _squared_mmds(squared_distances: _Matrix, assignments: _Matrix) -> _Matrix:
    """For each assignment, the squared maximum mean discrepancy, with a Gaussian kernel."""
    from scipy.linalg.blas import dtrmm

    kernel = squared_distances / -(np.median(squared_distances) or 1)
    np.exp(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    second_size = assignments[0].sum()
    first_size = len(kernel) - second_size
    # The kernel is symmetric, so its upper triangle gives half the sum for half the work.
    within_second = 2 * np.einsum("ji,ij->i", dtrmm(1.0, kernel.T, assignments.T), assignments)
    between = assignments @ kernel.sum(axis=1) - within_second
    within_first = kernel.sum() - within_second - 2 * between
    return np.asarray(
        within_second / (second_size * (second_size - 1))
        + within_first / (first_size * (first_size - 1))
        - 2 * between / (second_size * first_size)
    )


def _nearest(distances: _Matrix, count: int) -> NDArray[np.intp]:
    """For each row, the columns of its `count` smallest distances, the nearest first."""
    unordered = np.argpartition(distances, count - 1, axis=1)[:, :count]
    order = np.argsort(np.take_along_axis(distances, unordered, axis=1), axis=1)
    return np.take_along_axis(unordered, order, axis=1)


def _counts_in_second(
    nearest: NDArray[np.intp], sizes: Sequence[int], assignments: _Matrix
) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """Yield each size, with how many of each row's so many nearest each assignment puts second.

    The counts are bytes, which is fast, so no size may pass 255.
    """
    is_second = np.ascontiguousarray(assignments.T, dtype=np.uint8)
    counts = np.zeros_like(is_second)
    for size, neighbours in enumerate(nearest.T, start=1):
        counts += is_second[neighbours]
        if size in sizes:
            yield size, counts.copy()


def _z_score(in_second: Any, size: int, second_share: float, rows: int) -> Any:
    """Standardise a count, or an array of them, as a hypergeometric draw of `size` rows."""
    variance = size * second_share * (1 - second_share) * (rows - size) / (rows - 1)
    return (in_second - size * second_share) / math.sqrt(variance)


def _distinct_spots(neighbourhoods: list[_Neighbourhood], max_z_scores: _Matrix) -> list[Spot]:
    """Make a spot of each neighbourhood that is no part of stronger ones, the strongest first."""
    spots: list[Spot] = []
    covered: set[int] = set()
    for members, z in sorted(neighbourhoods, key=lambda n: (-abs(n.z), n.z > 0, n.members)):
        if len(covered.intersection(members)) < _MAX_OVERLAP * len(members):
            p = float(np.mean(max_z_scores >= abs(z) - _EPSILON))
            spots.append(Spot(members, is_of_second=z > 0, p=p))
        covered.update(members)
    return spots


def compact(vectors: Vectors) -> NDArray[np.float64]:
    """Reduce the dimensions by truncated SVD, which draws words that occur together close."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.preprocessing import normalize

    dimensions = min(_DIMENSIONS, min(vectors.shape) - 1)
    if dimensions < 2:
        return np.asarray(vectors.toarray() if hasattr(vectors, "toarray") else vectors)
    # Equal texts have no variance to explain, of which scikit-learn warns.
    with warnings.catch_warnings(action="ignore"):
        reduced = TruncatedSVD(dimensions, random_state=0).fit_transform(vectors)
        return np.asarray(normalize(reduced))


def clusters(points: NDArray[np.float64], limit: int = _MAX_TOPICS) -> Groups:
    """Group points into at most `limit` topics, by k-means."""
    from sklearn.cluster import KMeans

    rule_of_thumb = round(math.sqrt(len(points) / 2))
    distinct_points = len(np.unique(points.round(6), axis=0))
    count = max(min(rule_of_thumb, limit, _MAX_TOPICS, distinct_points), 1)
    return np.asarray(KMeans(count, n_init=3, random_state=0).fit_predict(points), dtype=np.intp)


def names(texts: Sequence[str], groups: Groups) -> dict[int, str]:
    """Name each group of texts by the words that are common in it and rare outside it."""
    # A dict keeps the words' order, so that ties are broken the same way in every process.
    words_by_text = [dict.fromkeys(terms(text)) for text in texts]
    overall = Counter(word for words in words_by_text for word in words)
    group_names = {}
    for group in np.unique(groups).tolist():
        rows = np.flatnonzero(groups == group)
        in_group = Counter(word for row in rows for word in words_by_text[row])
        salience = {word: count * count / overall[word] for word, count in in_group.items()}
        most_salient = sorted(salience, key=lambda word: -salience[word])[:_WORDS_PER_NAME]
        group_names[group] = ", ".join(most_salient) or "no words"
    return group_names


def flattened(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Lay points out on the unit square by t-SNE, which keeps neighbours together."""
    from sklearn.manifold import TSNE

    # Without a little noise, equal points would hide behind each other.
    jittered = points + np.random.default_rng(0).normal(0, 0.02, points.shape)
    perplexity = min(30, (len(points) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=400, init="random", random_state=0)
    positions = tsne.fit_transform(jittered)
    return np.asarray((positions - positions.min(axis=0)) / np.ptp(positions, axis=0))
