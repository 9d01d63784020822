"""Ranking metrics on many queries at once, equal to trec_eval. Nothing is stored."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragjury._errors import InputError
from ragjury._formatting import short_repr

__all__ = ["score_rankings"]

_Values = NDArray[np.float64]
_Gold = Mapping[Any, float] | Collection[Hashable]


def score_rankings(
    relevant_ids: Sequence[_Gold], context_ids: Sequence[Sequence[Hashable]], metrics: Iterable[str]
) -> dict[str, _Values]:
    """Each metric's value on each query, or NaN where the query has no gold id.

    Args:
        relevant_ids: For each query, its gold ids, or `{id: grade}`. A grade above 0 is relevant.
        context_ids: For each query, the retrieved ids, best first. A repeated id counts once.
        metrics: `recall@k`, `precision@k`, `hit@k` and `ndcg@k` with any k, `mrr` and `map`.

    >>> score_rankings([["a", "b"]], [["x", "a"]], ["recall@5", "mrr"])
    {'recall@5': array([0.5]), 'mrr': array([0.5])}
    """
    if len(relevant_ids) != len(context_ids):
        raise InputError(
            f"There are gold ids for {len(relevant_ids):,} queries, "
            f"and rankings for {len(context_ids):,}."
        )
    if {str, bytes} & {*map(type, relevant_ids), *map(type, context_ids)}:
        raise InputError("Each query needs a list of ids, not one text.")
    if {set, frozenset} & set(map(type, context_ids)):
        raise InputError("A set has no order, so it is not a ranking.")
    try:
        hits = _find_hits(relevant_ids, context_ids)
    except (TypeError, ValueError) as error:
        raise InputError(f"Each query needs a list of ids, or {{id: grade}}: {error}.") from None
    names = metrics.split(",") if isinstance(metrics, str) else metrics
    with np.errstate(invalid="ignore", divide="ignore"):
        return {name: np.where(hits.gold_counts > 0, hits.score(name), np.nan) for name in names}


@dataclass(frozen=True)
class _RelevantEntries:
    """The relevant entries of all the queries' lists, end to end, so that no loop is needed.

    Attributes:
        queries: The number of queries.
        query: Each entry's query, in ascending order.
        rank: Each entry's rank in its query's list, from 1.
        grade: Each entry's relevance grade.
    """

    queries: int
    query: NDArray[np.intp]
    rank: NDArray[np.intp]
    grade: _Values

    def total(self, weights: Any) -> _Values:
        """For each query, the sum of its entries' weights. Without weights, their number."""
        return np.bincount(self.query, weights, self.queries).astype(np.float64)

    def dcg(self, k: int) -> _Values:
        """For each query, the discounted cumulative gain of its top `k`."""
        return self.total(np.where(self.rank <= k, self.grade, 0.0) / np.log2(self.rank + 1))

    @cached_property
    def ordinal(self) -> NDArray[np.intp]:
        """Each entry's position among the relevant entries of its query, from 1."""
        return np.arange(1, len(self.query) + 1) - np.searchsorted(self.query, self.query)


@dataclass(frozen=True)
class _Hits:
    """The relevant ids that were retrieved, and all those that could have been."""

    retrieved: _RelevantEntries
    gold: _RelevantEntries

    @cached_property
    def gold_counts(self) -> _Values:
        return self.gold.total(None)

    @cached_property
    def ideal(self) -> _RelevantEntries:
        """The best possible ranking: each query's gold ids by descending grade."""
        gold = self.gold
        order = np.lexsort((-gold.grade, gold.query))
        return _RelevantEntries(gold.queries, gold.query, gold.ordinal, gold.grade[order])

    def score(self, name: str) -> _Values:
        """The named metric's value on each query."""
        retrieved = self.retrieved
        if name == "mrr":
            return retrieved.total(np.where(retrieved.ordinal == 1, 1 / retrieved.rank, 0.0))
        if name == "map":
            return retrieved.total(retrieved.ordinal / retrieved.rank) / self.gold_counts
        match = re.fullmatch(r"(recall|precision|hit|ndcg)@([1-9][0-9]{0,8})", name)
        if not match:
            known = "recall@k, precision@k, hit@k, ndcg@k, mrr and map"
            raise InputError(f"No ranking metric is named {short_repr(name)}. There are {known}.")
        kind = match[1]
        k = int(match[2])
        if kind == "ndcg":
            return np.minimum(retrieved.dcg(k) / self.ideal.dcg(k), 1)
        hits_in_top = retrieved.total(retrieved.rank <= k)
        if kind == "hit":
            return np.minimum(hits_in_top, 1)
        return hits_in_top / (self.gold_counts if kind == "recall" else k)


def _find_hits(relevant: Sequence[_Gold], rankings: Sequence[Sequence[Hashable]]) -> _Hits:
    graded: list[Any] = [
        gold if hasattr(gold, "values") else dict.fromkeys(gold, 1.0) for gold in relevant
    ]
    deduplicated = [
        ids if len(set(ids)) == len(ids) else list(dict.fromkeys(ids)) for ids in rankings
    ]
    # This is `gold.get(id, 0.0)` for each id, with the loop run by `map` for speed.
    zeros = repeat(0.0)
    retrieved_grades = (
        map(gold.get, ids, zeros) for gold, ids in zip(graded, deduplicated, strict=True)
    )
    return _Hits(
        retrieved=_relevant_entries(retrieved_grades, deduplicated),
        gold=_relevant_entries((gold.values() for gold in graded), graded),
    )


def _relevant_entries(
    grades: Iterable[Iterable[float]], lists: Sequence[Collection[Any]]
) -> _RelevantEntries:
    """The entries with a grade above 0. `grades` has a grade for each item of each list."""
    sizes = np.fromiter(map(len, lists), np.intp, len(lists))
    ends = sizes.cumsum()
    starts = ends - sizes
    all_grades = np.fromiter(chain.from_iterable(grades), np.float64, sizes.sum())
    positions = np.flatnonzero(all_grades > 0)
    query = np.searchsorted(ends, positions, side="right")
    rank = positions - starts[query] + 1
    return _RelevantEntries(len(lists), query, rank, all_grades[positions])
