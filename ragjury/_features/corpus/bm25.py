"""BM25 over the stored postings, in Lucene's form and with its defaults.

See Robertson and Zaragoza (2009), "The Probabilistic Relevance Framework: BM25 and Beyond".
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial

import numpy as np

from ragjury._features.corpus.terms import search_terms
from ragjury._records.corpus import CorpusPassage, StoredCorpus
from ragjury._store.bulk import batches
from ragjury._store.corpus import postings
from ragjury._store.corpus.postings import POSTING, Postings
from ragjury._store.database import Transaction

_K1 = 1.2
_B = 0.75
_NO_POSTINGS = np.empty(0, POSTING)


class TermCounts:
    """The postings of some passages, which are numbered from 0."""

    def __init__(self, passages: Iterable[CorpusPassage]) -> None:
        # Each array alternates a passage's number and its count, in a fraction of a list's memory.
        self._by_term: dict[str, array[int]] = defaultdict(partial(array, "I"))
        lengths = []
        for number, passage in enumerate(passages):
            # A passage seldom repeats what its document is about, but a question says it.
            terms = search_terms(f"{passage.document} {passage.text}")
            lengths.append(len(terms))
            for term, count in Counter(terms).items():
                self._by_term[term].extend((number, count))
        self._lengths = np.array(lengths, dtype=np.int64)

    @property
    def terms(self) -> Collection[str]:
        """The distinct terms."""
        return self._by_term.keys()

    @property
    def total(self) -> int:
        """The sum of the passages' lengths in terms."""
        return int(self._lengths.sum())

    def postings(self, term: str, first_number: int) -> Postings:
        """A term's postings, with the passages numbered from `first_number`."""
        numbers, counts = np.array(self._by_term.get(term, ()), dtype=np.int64).reshape(-1, 2).T
        packed = np.empty(len(numbers), POSTING)
        packed["number"] = numbers + first_number
        packed["count"] = np.minimum(counts, 2**8 - 1)
        packed["length"] = np.minimum(self._lengths[numbers], 2**16 - 1)
        return packed


def update_index(
    tx: Transaction,
    corpus: StoredCorpus,
    added: TermCounts,
    removed: TermCounts,
    removed_numbers: Collection[int],
) -> None:
    """Rewrite the postings of only those terms that the added or the removed passages have."""
    for terms in batches(sorted({*added.terms, *removed.terms})):
        postings.save(tx, corpus, updated_postings(tx, corpus, terms, added, removed_numbers))


def updated_postings(
    tx: Transaction,
    corpus: StoredCorpus,
    terms: Collection[str],
    added: TermCounts,
    removed_numbers: Collection[int],
) -> dict[str, Postings]:
    """These terms' postings, as they are after passages have been added and removed."""
    is_kept = np.ones(corpus.next_number, dtype=bool)
    is_kept[list(removed_numbers)] = False
    stored = postings.load(tx, corpus, terms)
    updated = {}
    for term in terms:
        old = stored.get(term, _NO_POSTINGS)
        new = added.postings(term, corpus.next_number)
        updated[term] = np.concatenate([old[is_kept[old["number"]]], new]) if len(old) else new
    return updated


def best_passages(
    tx: Transaction, corpus: StoredCorpus, query: str, top: int
) -> Mapping[int, float]:
    """The scores of the passages that match best, by their numbers, from the best."""
    matches = postings.load(tx, corpus, set(search_terms(query)))
    if not matches:
        return {}
    mean_length = corpus.terms / corpus.passages
    scores = np.zeros(corpus.next_number)
    # In a fixed order, so that both databases round alike.
    for _, found in sorted(matches.items()):
        rarity = np.log1p((corpus.passages - len(found) + 0.5) / (len(found) + 0.5))
        counts = found["count"].astype(np.float64)
        damping = _K1 * (1 - _B + _B * found["length"] / mean_length)
        scores[found["number"]] += rarity * counts / (counts + damping)
    matching = np.flatnonzero(scores)
    best = matching[np.argsort(-scores[matching], kind="stable")[:top]]
    return dict(zip(best.tolist(), scores[best].tolist(), strict=True))
