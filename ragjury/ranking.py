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
        return {name: np.where(hits.gold > 0, hits.score(name), np.nan) for name in names}


@dataclass(frozen=True)
class _Ranked:
    """The relevant entries of all the queries' lists, end to end."""

    queries: int
    query: NDArray[np.intp]
    rank: NDArray[np.intp]
    grade: _Values

    def total(self, weights: Any) -> _Values:
        return np.bincount(self.query, weights, self.queries).astype(np.float64)

    def gain(self, k: int) -> _Values:
        return self.total((self.rank <= k) * self.grade / np.log2(self.rank + 1))

    @cached_property
    def nth(self) -> NDArray[np.intp]:
        """Each entry's place among those of its query, from 1."""
        return np.arange(1, len(self.query) + 1) - np.searchsorted(self.query, self.query)


@dataclass(frozen=True)
class _Hits:
    found: _Ranked
    judged: _Ranked

    @cached_property
    def gold(self) -> _Values:
        return self.judged.total(None)

    @cached_property
    def ideal(self) -> _Ranked:
        judged = self.judged
        order = np.lexsort((-judged.grade, judged.query))
        return _Ranked(judged.queries, judged.query, judged.nth, judged.grade[order])

    def score(self, name: str) -> _Values:
        found = self.found
        if name == "mrr":
            return found.total((found.nth == 1) / found.rank)
        if name == "map":
            return found.total(found.nth / found.rank) / self.gold
        if not (match := re.fullmatch(r"(recall|precision|hit|ndcg)@([1-9][0-9]{0,8})", name)):
            known = "recall@k, precision@k, hit@k, ndcg@k, mrr and map"
            raise InputError(f"No ranking metric is named {short_repr(name)}. There are {known}.")
        kind, k = match[1], int(match[2])
        if kind == "ndcg":
            return np.minimum(found.gain(k) / self.ideal.gain(k), 1)
        top = found.total(found.rank <= k)
        return np.minimum(top, 1) if kind == "hit" else top / (self.gold if kind == "recall" else k)


def _find_hits(relevant: Sequence[_Gold], rankings: Sequence[Sequence[Hashable]]) -> _Hits:
    graded: list[Any] = [
        gold if hasattr(gold, "values") else dict.fromkeys(gold, 1.0) for gold in relevant
    ]
    once = [ids if len(set(ids)) == len(ids) else list(dict.fromkeys(ids)) for ids in rankings]
    zero = repeat(0.0)
    found = (map(gold.get, ids, zero) for gold, ids in zip(graded, once, strict=True))
    return _Hits(_relevant(found, once), _relevant((gold.values() for gold in graded), graded))


def _relevant(grades: Iterable[Iterable[float]], lists: Sequence[Collection[Any]]) -> _Ranked:
    sizes = np.fromiter(map(len, lists), np.intp, len(lists))
    flat = np.fromiter(chain.from_iterable(grades), np.float64, sizes.sum())
    places, ends = np.flatnonzero(flat > 0), sizes.cumsum()
    query = np.searchsorted(ends, places, side="right")
    return _Ranked(len(lists), query, places - (ends - sizes)[query] + 1, flat[places])
