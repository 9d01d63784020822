"""Starting a dataset empty, and the corpus that a dataset's cases are written from."""

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.corpus import corpus_named
from ragjury._features.datasets.versions import checked_dataset_name, draft_base
from ragjury._formatting import short_repr
from ragjury._store import datasets
from ragjury._store.corpus import passages
from ragjury._store.database import LockName, advisory_lock


def start_dataset(workspace: Workspace, name: str, corpus: str | None = None) -> str:
    """Create a dataset with no cases, and return its tidied name."""
    name = checked_dataset_name(name)
    with workspace.write("edit") as tx:
        advisory_lock(tx, LockName.IMPORTS)
        if datasets.exists(tx, name):
            raise InputError(f"There is a dataset {short_repr(name)} already.")
        datasets.add_empty(tx, name)
        if corpus:
            advisory_lock(tx, LockName.CORPORA)
            passages.set_corpus_of_dataset(tx, name, corpus_named(tx, corpus))
    return name


def set_corpus(workspace: Workspace, dataset: str, corpus: str | None) -> str:
    """Choose the corpus of a dataset, or with `None` no corpus. Returns the dataset's name."""
    with workspace.write("edit") as tx:
        advisory_lock(tx, LockName.CORPORA)
        name = draft_base(tx, dataset).dataset
        passages.set_corpus_of_dataset(tx, name, corpus_named(tx, corpus) if corpus else None)
    return name


def corpus_of(workspace: Workspace, dataset: str) -> str | None:
    """The name of a dataset's corpus, if it has one."""
    with workspace.read() as tx:
        corpus = passages.corpus_of_dataset(tx, dataset)
    return corpus.name if corpus else None


def datasets_written_from(workspace: Workspace, corpus: str) -> list[str]:
    """The names of the datasets that have this corpus."""
    with workspace.read() as tx:
        return passages.datasets_of_corpus(tx, corpus_named(tx, corpus))
