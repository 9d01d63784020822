"""Grouping short texts by their wording, with no model.

Unlike the k-means of `topics`, average-linkage clustering leaves a text out when no other is like
it. scikit-learn takes long to load, so each function imports what it needs.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from ragjury._statistics.topics import Vectors
from ragjury.text import overlap_tokens

T = TypeVar("T")

# Two groups merge while the mean cosine of their texts is above this, and a text leans to a group
# if its cosine with one of that group's is above the second. `benchmarks/themes.py` chose both.
MIN_MEAN_SIMILARITY = 0.07
MIN_NEAREST_SIMILARITY = 0.2
# A text this near to one of a known group joins that group, whatever the others do.
_CLEAR_SIMILARITY = 0.5
# Clustering takes quadratic time, so it gets at most this many texts, and the others join them.
_MAX_CLUSTERED = 2_000
_MAX_EXAMPLES = 4_000
_ROWS_PER_BATCH = 1_000
_MAX_WORDS = 100
_GRAM_LENGTH = 4
# Any comment may have these. Among a few dozen, their frequency would not show that yet.
_EMPTY_WORDS = frozenset({"answer", "response", "답변", "does", "doesn", "did", "didn", "s", "t"})
# The usual list of stop words has these, but a complaint may turn on one.
_TELLING_WORDS = frozenset(
    """
    not no never nothing cannot too only enough less more much many few empty full detail part
    twice again same another other name without
    """.split()  # noqa: SIM905 (a list would take a line per word)
)


class WordGroups(NamedTuple):
    """Where texts go, each by its position. A text that is in neither is like no other.

    Attributes:
        joined: The known group that a text joins.
        new: The new groups, the largest first, each with its most typical text first.
    """

    joined: dict[int, int]
    new: list[list[int]]


def group_texts(
    texts: Sequence[str],
    known: Mapping[int, Sequence[str]],
    min_mean: float = MIN_MEAN_SIMILARITY,
    min_nearest: float = MIN_NEAREST_SIMILARITY,
) -> WordGroups:
    """Cluster texts. A cluster joins a known group if most of its texts lean to that one."""
    per_group = max(_MAX_EXAMPLES // max(len(known), 1), 1)
    examples = [
        (group, text)
        for group, members in known.items()
        for text in _at_most(list(dict.fromkeys(members)), per_group)
    ]
    features = [_features(text) for text in (*texts, *(text for _, text in examples))]
    rows = [row for row in range(len(texts)) if features[row]]
    if not rows:
        return WordGroups({}, [])
    vectors = _tf_idf(features)
    group_by_example = {len(texts) + place: group for place, (group, _) in enumerate(examples)}
    joined = _nearest_groups(vectors, rows, group_by_example, _CLEAR_SIMILARITY)
    left = [row for row in rows if row not in joined]
    leanings = _nearest_groups(vectors, left, group_by_example, min_nearest)

    new = []
    for cluster in _clusters_of_all(vectors, left, min_mean, min_nearest):
        # One shared word must not tear a text from the new ones that are far more like it.
        group, votes = Counter(map(leanings.get, cluster)).most_common(1)[0]
        if group is not None and votes > len(cluster) / 2:
            joined |= dict.fromkeys(cluster, group)
        elif len(cluster) > 1:
            new.append(_typical_first(vectors, cluster))
    return WordGroups(joined, sorted(new, key=lambda rows: -len(rows)))


def _clusters_of_all(
    vectors: Vectors, rows: list[int], min_mean: float, min_nearest: float
) -> list[list[int]]:
    """Cluster a sample of the rows, and let the others join their neighbours or stand alone."""
    cluster_by_row = _clusters(vectors, _at_most(rows, _MAX_CLUSTERED), min_mean)
    others = [row for row in rows if row not in cluster_by_row]
    cluster_by_row |= _nearest_groups(vectors, others, cluster_by_row, min_nearest)
    members = defaultdict(list)
    for row in sorted(cluster_by_row):
        members[cluster_by_row[row]].append(row)
    return [*members.values(), *([row] for row in others if row not in cluster_by_row)]


def _at_most(values: list[T], count: int) -> list[T]:
    return values if len(values) <= count else random.Random(0).sample(values, count)


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return (frozenset(ENGLISH_STOP_WORDS) | _EMPTY_WORDS) - _TELLING_WORDS


def _features(text: str) -> list[str]:
    """A text's words and their character n-grams, by which the forms of a word match."""
    words = overlap_tokens(text)[:_MAX_WORDS]
    features = []
    for word in [word for word in words if word not in _stop_words()] or words:
        padded = f" {word} "
        # A Korean syllable holds two or three letters.
        length = _GRAM_LENGTH if word.isascii() else _GRAM_LENGTH - 1
        features.append(word)
        features += [padded[start : start + length] for start in range(len(padded) - length + 1)]
    return features


def _tf_idf(features: Sequence[list[str]]) -> Vectors:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(features)


def _nearest_groups(
    vectors: Vectors, rows: list[int], group_by_example: Mapping[int, int], min_similarity: float
) -> dict[int, int]:
    """The group of each row's nearest example, for the rows that have one near enough.

    A merged group has two centres, so a neighbour is a better guide to it than its mean.
    """
    if not group_by_example:
        return {}
    groups = list(group_by_example.values())
    examples = vectors[list(group_by_example)].T.tocsr()
    found: dict[int, int] = {}
    for start in range(0, len(rows), _ROWS_PER_BATCH):
        batch = rows[start : start + _ROWS_PER_BATCH]
        similarities = (vectors[batch] @ examples).toarray()
        nearest = zip(batch, similarities.argmax(axis=1), similarities.max(axis=1), strict=True)
        found |= {row: groups[place] for row, place, value in nearest if value >= min_similarity}
    return found


def _clusters(vectors: Vectors, rows: list[int], min_similarity: float) -> dict[int, int]:
    """The number of each row's cluster, by average linkage on the cosine."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(rows) < 2:
        return {}
    distances = np.clip(1 - (vectors[rows] @ vectors[rows].T).toarray(), 0, 1)
    tree = linkage(squareform(distances, checks=False), "average")
    return dict(zip(rows, fcluster(tree, 1 - min_similarity, "distance").tolist(), strict=True))


def _typical_first(vectors: Vectors, rows: list[int]) -> list[int]:
    """Order a group's rows by their nearness to its mean."""
    of_group = vectors[rows]
    nearness = of_group @ np.asarray(of_group.mean(axis=0)).ravel()
    return [rows[place] for place in np.argsort(-nearness.round(9), kind="stable")]
