"""`ragjury.generate`: having a model write a silver test set from documents."""

from collections.abc import Mapping
from functools import partial

from ragjury._api.arguments import Confirm, Corpus, ask
from ragjury._api.progress import shown_progress
from ragjury._api.project import Database, with_judge, workspace_for
from ragjury._api.results.datasets import Generation
from ragjury._core.workspace import Workspace
from ragjury._features.corpus import list_corpora
from ragjury._features.datasets import name_from_source
from ragjury._features.generation import GenerationConfig, generate_cases
from ragjury._readers.corpus import read_corpus_with_notes
from ragjury._records.job import ProgressCallback
from ragjury._render.golden.generation import ESTIMATE_WARNING, generation_document


def generate(
    corpus: Corpus,
    dataset: str | None = None,
    *,
    size: int = 50,
    emergency: str = "emergency",
    emergency_share: float = 10,
    out_of_scope_share: float = 10,
    personas: Mapping[str, list[str]] | None = None,
    seed: int = 0,
    budget: float | None = None,
    judge: str | None = None,
    confirm: Confirm | None = None,
    database: Database = None,
    progress: ProgressCallback | None = None,
) -> Generation:
    """Have the judge's model write silver cases from documents, and add them to a dataset.

    After an interruption, the same call resumes from the cache.

    Args:
        corpus: A stored corpus's name, what `read_corpus` takes, or texts by their ids. For a
            folder that has a stored corpus's name, write `./NAME`.
        dataset: The dataset to add the cases to. It is created if it is new. The default is
            the corpus's name.
        size: The number of cases to write.
        emergency: The name of the special category.
        emergency_share: The percentage of cases in the special category. 0 drops the category.
        out_of_scope_share: The percentage of questions that the corpus does not answer.
        personas: Values by attribute, such as `{"age": ["teen", "senior"]}`. They become tags.
        seed: Another seed gives other questions.
        budget: US dollars at which the judge stops.
        judge: This and `confirm` are as in `evaluate`.
        progress: Called with the number of cases written and their total.
    """
    config = GenerationConfig(
        size=size,
        emergency_share=emergency_share,
        out_of_scope_share=out_of_scope_share,
        emergency=emergency,
        personas=personas or {},
        seed=seed,
    )
    workspace = with_judge(workspace_for(database), judge)
    documents, notes = _documents_of(workspace, corpus)
    with shown_progress(progress, "Writing cases") as report:
        result = generate_cases(
            workspace,
            documents,
            name_from_source(corpus, "generated") if dataset is None else dataset,
            config,
            budget=budget,
            confirm=confirm and partial(ask, confirm, warnings=[*notes, ESTIMATE_WARNING]),
            progress=report,
        )
    # Whoever confirms the cost has been given the notes, before paying.
    return Generation(generation_document(result, [] if confirm else notes))


def _documents_of(
    workspace: Workspace, corpus: Corpus
) -> tuple[Mapping[str, str] | str, list[str]]:
    """The texts by their ids or a stored corpus's name, and the notes on reading them."""
    stored_names = [stored.name for stored in list_corpora(workspace)]
    if isinstance(corpus, Mapping) or (isinstance(corpus, str) and corpus in stored_names):
        return corpus, []
    return read_corpus_with_notes(corpus)
