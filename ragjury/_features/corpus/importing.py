"""Adding files to a corpus, and taking them out. A file replaces the one of its name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.corpus.bm25 import TermCounts, update_index
from ragjury._features.corpus.lookup import corpus_named
from ragjury._features.corpus.staging import changed_copy
from ragjury._formatting import short_repr
from ragjury._readers import limits
from ragjury._readers.corpus import CorpusFile, CorpusReading, SkippedFile
from ragjury._records.corpus import CorpusPassage, StoredCorpus
from ragjury._store.corpus import passages, postings
from ragjury._store.database import LockName, Transaction, advisory_lock

_MAX_REASONS_IN_ERROR = 10
# In passages.
_LARGE_IMPORT = 1_000
_MANY_TERMS = 15_000
_LARGE_POSTINGS_BYTES = 30_000_000

# The terms of the passages that are added, and of those that are removed.
_Counts = tuple[TermCounts, TermCounts]
_PassagesByFile = Mapping[str, Sequence[CorpusPassage]]


@dataclass(frozen=True)
class CorpusChange:
    """What an import did. The lists hold the names of files."""

    corpus: StoredCorpus
    documents: int
    added: list[str]
    updated: list[str]
    unchanged: list[str]
    removed: list[str]
    # Those that the corpus has, and that the import did not bring.
    kept: list[str]
    skipped: list[SkippedFile]
    notes: dict[str, list[str]]
    # How many ids the corpus had before, and has no more.
    ids_gone: int


def import_corpus(
    workspace: Workspace,
    name: str,
    reading: CorpusReading,
    *,
    replace_all: bool = False,
) -> CorpusChange:
    """Store files in a corpus, which is created if it is new.

    `replace_all` also removes the files that the reading lacks. One that it could not read stays.
    """
    name = checked_name("corpus", name)
    _require_some(reading.files, reading.skipped)
    corpus, plan = _change(workspace, name, lambda tx, seen: _plan(tx, seen, reading, replace_all))
    with workspace.read("edit") as tx:
        documents = passages.list_documents(tx, corpus)

    brought = {file.name for file in reading.files}
    old_ids = {passage.id for passage in plan.outgoing.values()}
    return CorpusChange(
        corpus=corpus,
        documents=len(documents),
        added=[file for file in plan.incoming if file not in plan.outgoing_files],
        updated=[file for file in plan.incoming if file in plan.outgoing_files],
        unchanged=plan.unchanged,
        removed=sorted(plan.outgoing_files - brought),
        kept=sorted({document.file for document in documents} - brought),
        skipped=plan.skipped,
        notes={file.name: file.notes for file in reading.files if file.notes},
        ids_gone=len(old_ids - {passage.id for passage in chain(*plan.incoming.values())}),
    )


def remove_files(workspace: Workspace, name: str, files: Collection[str]) -> list[CorpusFile]:
    """Take files out of a corpus, and return them, so that they can be imported again."""
    by_file: dict[str, dict[int, CorpusPassage]] = {}

    def plan_removal(tx: Transaction, _: StoredCorpus | None) -> _Plan:
        corpus = corpus_named(tx, name)
        by_file.update({file: passages.of_file(tx, corpus, file) for file in files})
        for file, found in by_file.items():
            if not found:
                known = {document.file for document in passages.list_documents(tx, corpus)}
                raise not_found_error("file", file, sorted(known))
        outgoing = dict(chain.from_iterable(found.items() for found in by_file.values()))
        return _Plan({}, set(files), outgoing, [], [])

    _change(workspace, tidy_name(name), plan_removal)
    return [CorpusFile(file, list(found.values()), []) for file, found in by_file.items()]


def delete_corpus(workspace: Workspace, name: str) -> StoredCorpus:
    """Delete a corpus, and return it as it was. Golden cases keep their passages' texts."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.CORPORA)
        corpus = corpus_named(tx, name)
        passages.delete_corpus(tx, corpus)
    return corpus


def _require_some(files: Collection[object], skipped: Sequence[SkippedFile]) -> None:
    if files:
        return
    reasons = [file.reason for file in skipped[:_MAX_REASONS_IN_ERROR]]
    if rest := len(skipped) - len(reasons):
        reasons.append(f"The other {rest:,} files could not be read either.")
    raise InputError("\n".join([*reasons, "Nothing was imported."]))


@dataclass(frozen=True)
class _Plan:
    """The passages to store by their files, and those to delete by their numbers."""

    incoming: _PassagesByFile
    outgoing_files: set[str]
    outgoing: dict[int, CorpusPassage]
    unchanged: list[str]
    skipped: list[SkippedFile]

    @property
    def added(self) -> int:
        return sum(map(len, self.incoming.values()))

    @property
    def growth(self) -> int:
        return self.added - len(self.outgoing)

    def term_counts(self) -> _Counts:
        return TermCounts(chain(*self.incoming.values())), TermCounts(self.outgoing.values())


def _plan(
    tx: Transaction, corpus: StoredCorpus | None, reading: CorpusReading, replace_all: bool
) -> _Plan:
    stored_files = {doc.file for doc in passages.list_documents(tx, corpus)} if corpus else set()
    mentioned = {file.name for file in reading.files} | {file.name for file in reading.skipped}
    dropped = stored_files - mentioned if replace_all else set()
    files, clashes = _without_clashes(tx, corpus, reading.files, dropped)
    skipped = [*reading.skipped, *clashes]
    _require_some(files, skipped)

    old = {
        file: passages.of_file(tx, corpus, file)
        for file in stored_files & {*files, *dropped}
        if corpus
    }
    if reading.adds_rows and not replace_all:
        new_ids = {passage.id for passage in chain(*files.values())}
        old = {
            file: {number: passage for number, passage in found.items() if passage.id in new_ids}
            for file, found in old.items()
        }
    unchanged = [file for file in files if list(old.get(file, {}).values()) == files[file]]
    for file in unchanged:
        del files[file], old[file]
    outgoing = dict(chain.from_iterable(found.items() for found in old.values()))
    return _Plan(files, set(old), outgoing, unchanged, skipped)


def _without_clashes(
    tx: Transaction, corpus: StoredCorpus | None, files: Sequence[CorpusFile], dropped: set[str]
) -> tuple[dict[str, list[CorpusPassage]], list[SkippedFile]]:
    """Set aside each file that has an id of another file, which only a table of chunks can."""
    ids = (passage.id for file in files for passage in file.passages)
    stored_owners = passages.files_by_id(tx, corpus, ids) if corpus else {}
    owners = {key: file for key, file in stored_owners.items() if file not in dropped}
    accepted = {}
    clashes = []
    for name, file_passages, _ in files:
        taken = [passage.id for passage in file_passages if owners.get(passage.id, name) != name]
        if taken:
            reason = (
                f"{name} has the id {short_repr(taken[0])}, which {owners[taken[0]]} has already. "
                "To replace that file, give this one its name, or remove it first."
            )
            clashes.append(SkippedFile(name, reason))
        else:
            accepted[name] = file_passages
            owners.update((passage.id, name) for passage in file_passages)
    return accepted, clashes


def _change(
    workspace: Workspace,
    name: str,
    make_plan: Callable[[Transaction, StoredCorpus | None], _Plan],
) -> tuple[StoredCorpus, _Plan]:
    """Plan a change and carry it out. If the corpus has changed in between, begin again."""
    while True:
        with workspace.read("edit") as tx:
            seen = passages.find_corpus(tx, name)
            plan = make_plan(tx, seen)
            limits.check_corpus((seen.passages if seen else 0) + plan.growth)
            # Counting takes the most time, so it is done before the database is locked.
            counts = plan.term_counts()
            needs_copy = workspace.db.is_sqlite and _is_large(tx, seen, plan, counts)
        with ExitStack() as stack:
            copy = None
            if needs_copy:
                copy = stack.enter_context(
                    changed_copy(workspace, seen, plan.incoming, plan.outgoing, counts)
                )
            with workspace.write("edit") as tx:
                advisory_lock(tx, LockName.CORPORA)
                if passages.find_corpus(tx, name) != seen:
                    continue
                if copy is None:
                    corpus = seen or passages.add_corpus(tx, name)
                    _change_in_place(tx, corpus, plan, counts)
                elif passages.keep_staged(tx, copy):
                    passages.publish(tx, copy, name, seen)
                    corpus = replace(seen or copy, id=copy.id, name=name)
                else:
                    continue
                return _save_counts(tx, corpus, plan, counts), plan


def _is_large(tx: Transaction, corpus: StoredCorpus | None, plan: _Plan, counts: _Counts) -> bool:
    """Whether making a change in one transaction would keep other writers waiting."""
    terms = {term for each in counts for term in each.terms}
    if plan.added + len(plan.outgoing) > _LARGE_IMPORT or len(terms) > _MANY_TERMS:
        return True
    return corpus is not None and postings.stored_size(tx, corpus, terms) > _LARGE_POSTINGS_BYTES


def _change_in_place(tx: Transaction, corpus: StoredCorpus, plan: _Plan, counts: _Counts) -> None:
    passages.remove_passages(tx, corpus, plan.outgoing)
    rows = ((file, passage) for file, found in plan.incoming.items() for passage in found)
    passages.add_passages(tx, corpus, rows)
    update_index(tx, corpus, *counts, plan.outgoing.keys())
    if plan.added > _LARGE_IMPORT:
        passages.refresh_statistics(tx)


def _save_counts(
    tx: Transaction, corpus: StoredCorpus, plan: _Plan, counts: _Counts
) -> StoredCorpus:
    added, removed = counts
    changed = replace(
        corpus,
        passages=corpus.passages + plan.growth,
        terms=corpus.terms + added.total - removed.total,
        next_number=corpus.next_number + plan.added,
    )
    passages.save_counts(tx, changed)
    return changed
