"""`ragjury.corpus`: the documents that golden cases are written from."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ragjury._api.arguments import Corpus, as_list, whole_number
from ragjury._api.progress import shown_progress
from ragjury._api.project import Group
from ragjury._api.results.corpus import CorpusList, CorpusSearch, CorpusUpdate
from ragjury._core.workspace import checked_name
from ragjury._features import corpus as corpora
from ragjury._features.datasets import datasets_written_from, name_from_source
from ragjury._readers.corpus import read_passages
from ragjury._records.corpus import CorpusPassage
from ragjury._records.job import ProgressCallback
from ragjury._render.golden import corpus as wording

if TYPE_CHECKING:
    from pandas import DataFrame


class Corpora(Group):
    """The functions on corpora: documents that are cut into passages, and can be searched."""

    def add(
        self,
        source: Corpus,
        name: str | None = None,
        *,
        replace: bool = False,
        progress: ProgressCallback | None = None,
    ) -> CorpusUpdate:
        """Import documents into a corpus, as `ragjury corpus import` does.

        A file replaces the one of its name. One that cannot be read is listed under `skipped`.

        Args:
            source: A PDF, DOCX, HTML, Markdown or text file, a table of chunks, or a folder of
                these. Chunks may also be a DataFrame, a list of dicts, or texts by their ids,
                and then replace only the chunks that have the same ids.
            name: The corpus, which is created if it is new. The default is the source's name.
            replace: Also remove the files that the corpus has and `source` lacks.
            progress: Called with the number of files read and their total.
        """
        workspace = self._workspace
        name = checked_name("corpus", name_from_source(source, "corpus") if name is None else name)
        if isinstance(source, Mapping):
            source = [{"id": key, "text": text} for key, text in source.items()]
        with shown_progress(progress, "Reading documents") as report:
            reading = read_passages(source, report)
        change = corpora.import_corpus(workspace, name, reading, replace_all=replace)
        return CorpusUpdate(wording.change_document(change))

    def search(self, name: str, query: str, *, top: int = 5) -> CorpusSearch:
        """Find the `top` passages that match a query best, by BM25."""
        hits = corpora.search_corpus(self._workspace, name, query, whole_number("top", top))
        return CorpusSearch(wording.hits_document(hits))

    def load(self, name: str) -> "DataFrame":
        """Tabulate a corpus's passages by id, with their document, page and text."""
        from pandas import DataFrame

        passages = corpora.corpus_passages(self._workspace, name)
        frame = DataFrame(passages, columns=CorpusPassage._fields)
        return frame.astype({"page": "Int64"}).set_index("id")

    def remove(self, name: str, files: str | Iterable[str]) -> CorpusUpdate:
        """Take files out of a corpus, by the names that they were imported under."""
        removed = corpora.remove_files(self._workspace, name, as_list(files))
        return CorpusUpdate(wording.removal_document(name, removed))

    def delete(self, name: str) -> CorpusUpdate:
        """Delete a corpus. Golden cases keep the ids and the texts of their passages."""
        datasets = datasets_written_from(self._workspace, name)
        deleted = corpora.delete_corpus(self._workspace, name)
        return CorpusUpdate(wording.deletion_document(deleted, datasets))

    def list(self) -> CorpusList:
        """List every corpus."""
        workspace = self._workspace
        documents = {
            stored: corpora.list_documents(workspace, stored.name)
            for stored in corpora.list_corpora(workspace)
        }
        return CorpusList(wording.corpora_document(documents))


corpus = Corpora()
