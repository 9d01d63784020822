"""Corpora, their imports and their hits, in words and as terminal tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import RenderableType

from ragjury._features.corpus import CorpusChange, Hit
from ragjury._formatting import format_list, pluralize
from ragjury._readers.corpus import CorpusFile
from ragjury._records.corpus import CorpusDocument, CorpusPassage, StoredCorpus
from ragjury._render.console import Document, line, plain, table


def place_of(passage: CorpusPassage) -> str:
    """Where a passage stands: "handbook.pdf, page 3"."""
    return passage.document if passage.page is None else f"{passage.document}, page {passage.page}"


def describe_change(change: CorpusChange) -> str:
    """What an import did, and what the corpus now holds."""
    files_by_fate: dict[str, Sequence[object]] = {
        "added": change.added,
        "updated": change.updated,
        "unchanged": change.unchanged,
        "removed": change.removed,
        "left out": change.skipped,
    }
    fates = ", ".join(f"{len(files):,} {fate}" for fate, files in files_by_fate.items() if files)
    return (
        f"The corpus {change.corpus.name} has {pluralize(change.corpus.passages, 'passage')} from "
        f"{pluralize(change.documents, 'document')}. Files: {fates}."
    )


def change_notes(change: CorpusChange) -> list[str]:
    """How the files were read, and which passages the import took away."""
    notes = [f"{file}: {note}" for file, file_notes in change.notes.items() for note in file_notes]
    if change.ids_gone:
        notes.append(
            f"The corpus no longer has {change.ids_gone:,} of its earlier passages. A dataset "
            "lists the cases that cite them as needing attention."
        )
    return notes


def change_document(change: CorpusChange) -> Document:
    """The result of `ragjury corpus import`."""
    notes = change_notes(change)
    if change.kept:
        notes.append(f"Kept from earlier imports: {format_list(change.kept, 4)}.")
    content = {
        "corpus": change.corpus.name,
        "documents": change.documents,
        "passages": change.corpus.passages,
        "added": change.added,
        "updated": change.updated,
        "unchanged": change.unchanged,
        "removed": change.removed,
        "skipped": [{"file": file.name, "reason": file.reason} for file in change.skipped],
        "notes": notes,
    }
    warnings = [file.reason for file in change.skipped]
    return Document(content, [line(describe_change(change))], notes, warnings)


def hits_document(hits: Sequence[Hit]) -> Document:
    """The result of `ragjury corpus search`."""
    entries: list[dict[str, Any]] = []
    parts: list[RenderableType] = []
    for rank, (passage, score) in enumerate(hits, 1):
        entries.append(passage._asdict() | {"score": score})
        parts.append(plain(f"{rank}. {place_of(passage)} (id {passage.id})", "bold"))
        parts.append(plain(f"{passage.text}\n"))
    return Document({"hits": entries}, parts or ["No passage has any of these words."])


def corpora_document(
    documents_by_corpus: Mapping[StoredCorpus, Sequence[CorpusDocument]],
) -> Document:
    """The result of `ragjury corpus list`."""
    entries = [
        {"corpus": corpus.name, "documents": len(documents), "passages": corpus.passages}
        for corpus, documents in documents_by_corpus.items()
    ]
    rows = [list(entry.values()) for entry in entries]
    return Document({"corpora": entries}, [table(["Corpus"], ["Documents", "Passages"], rows)])


def removal_document(corpus: str, files: Sequence[CorpusFile]) -> Document:
    """The result of `ragjury corpus remove`."""
    names = [file.name for file in files]
    count = sum(len(file.passages) for file in files)
    text = f"Took {format_list(names)} out of the corpus {corpus}: {pluralize(count, 'passage')}."
    return Document({"corpus": corpus, "removed": names, "passages": count}, [line(text)])


def deletion_document(corpus: StoredCorpus, datasets: Sequence[str]) -> Document:
    """The result of `ragjury corpus delete`. The `datasets` were written from it."""
    text = f"Deleted the corpus {corpus.name}. Golden cases keep the texts of their passages."
    notes = [f"{name} now has no corpus. `dataset set --corpus` gives it one." for name in datasets]
    content = {"corpus": corpus.name, "passages": corpus.passages, "notes": notes}
    return Document(content, [line(text)], notes)
