"""Making a large change to a corpus on a hidden copy, in short transactions.

SQLite has one writer at a time, so a single transaction would hold up everybody else. The copy
takes the corpus's place at the end, so nobody sees half of the change.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError, ServiceError
from ragjury._features.corpus.bm25 import TermCounts, updated_postings
from ragjury._records.corpus import CorpusPassage, StoredCorpus
from ragjury._store.bulk import batches
from ragjury._store.corpus import passages, postings
from ragjury._store.database import Transaction
from ragjury._store.schema import now

_PASSAGES_PER_TRANSACTION = 2_000
_TERMS_PER_TRANSACTION = 5_000
_POSTINGS_PER_TRANSACTION = 500_000
# An import that has added nothing for this long is taken to have been killed.
_ABANDONED_AFTER = timedelta(minutes=10)


@contextmanager
def changed_copy(
    workspace: Workspace,
    corpus: StoredCorpus | None,
    incoming: Mapping[str, Sequence[CorpusPassage]],
    outgoing: Collection[int],
    counts: tuple[TermCounts, TermCounts],
) -> Iterator[StoredCorpus]:
    """Write a hidden corpus that is this one, if there is one, with a change made.

    The copy is only right if the corpus has not changed meanwhile. It is discarded on leaving,
    unless it was published.
    """
    with workspace.write("edit") as tx:
        copy = passages.stage_corpus(tx, abandoned_before=now() - _ABANDONED_AFTER)

    def write(step: Callable[[Transaction], None]) -> None:
        with workspace.write("edit") as tx:
            if not passages.keep_staged(tx, copy):
                raise ServiceError(
                    "The import stood still for so long that it was removed; try again."
                )
            step(tx)

    original = corpus or copy
    added, _ = counts
    try:
        with workspace.read("edit") as tx:
            kept = sorted(set(passages.numbers(tx, original)).difference(outgoing))
            terms = sorted({*postings.terms(tx, original), *added.terms})
        rows = [(file, passage) for file, found in incoming.items() for passage in found]
        done, total = 0, len(kept) + len(rows) + len(terms)
        for numbers in batches(kept, _PASSAGES_PER_TRANSACTION):
            write(partial(passages.copy_passages, source=original, copy=copy, numbers=numbers))
            workspace.progress(done := done + len(numbers), total)
        for start in range(0, len(rows), _PASSAGES_PER_TRANSACTION):
            batch = rows[start : start + _PASSAGES_PER_TRANSACTION]
            numbered_from = replace(copy, next_number=original.next_number + start)
            write(partial(passages.add_passages, corpus=numbered_from, by_file=batch))
            workspace.progress(done := done + len(batch), total)
        for some_terms in batches(terms, _TERMS_PER_TRANSACTION):
            with workspace.read("edit") as tx:
                if corpus and passages.find_corpus(tx, corpus.name) != corpus:
                    break
                by_term = updated_postings(tx, original, some_terms, added, outgoing)
            for part in _in_parts(by_term):
                write(partial(postings.save, corpus=copy, by_term=part))
            workspace.progress(done := done + len(some_terms), total)
        yield copy
    finally:
        with suppress(RagJuryError), workspace.write("edit") as tx:
            passages.unstage(tx, copy)


def _in_parts(by_term: Mapping[str, postings.Postings]) -> Iterator[dict[str, postings.Postings]]:
    """Split terms by the length of their postings, since a common one has every passage."""
    part, size = {}, 0
    for term, found in by_term.items():
        part[term] = found
        size += len(found)
        if size >= _POSTINGS_PER_TRANSACTION:
            yield part
            part, size = {}, 0
    yield part
