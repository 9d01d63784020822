"""The passages that a golden case cites, by their ids, their texts, or both."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ragjury._records.case import GoldenRow
from ragjury._records.corpus import CorpusPassage, StoredCorpus
from ragjury._store.corpus import passages
from ragjury._store.database import Transaction


class Citation(NamedTuple):
    """A gold passage. Its text is the case's own copy, or else the corpus's."""

    id: str | None
    text: str | None


def gold_ids(case: GoldenRow) -> list[str]:
    """The ids of the passages that answer a case. A grade of 0 says that one does not."""
    return [key for key, grade in case.get("relevant_ids", {}).items() if grade > 0]


def cited_in_corpus(
    tx: Transaction, corpus: StoredCorpus | None, cases: Sequence[GoldenRow]
) -> dict[str, CorpusPassage]:
    """Those of the cases' gold passages that the corpus has, by id."""
    if corpus is None:
        return {}
    return passages.with_ids(tx, corpus, {key for case in cases for key in gold_ids(case)})


def citations_of(case: GoldenRow, in_corpus: Mapping[str, CorpusPassage]) -> list[Citation]:
    """Pair a case's gold ids with its gold texts: by the corpus's texts, and the rest in order."""
    ids = gold_ids(case)
    texts = case.get("reference_contexts", [])
    text_by_id = {key: in_corpus[key].text for key in ids if key in in_corpus}
    loose_ids = [key for key in ids if text_by_id.get(key) not in texts]
    loose_texts = [text for text in texts if text not in text_by_id.values()]
    if len(loose_ids) == len(loose_texts):
        text_by_id |= dict(zip(loose_ids, loose_texts, strict=True))
        loose_texts = []
    with_ids = [Citation(key, text_by_id.get(key)) for key in ids]
    return with_ids + [Citation(None, text) for text in loose_texts]


def citation_columns(case: GoldenRow, citations: Sequence[Citation]) -> dict[str, Any]:
    """The columns with which a case cites these passages. The grades that it has are kept."""
    grades = case.get("relevant_ids", {})
    cited = {key: grades.get(key) or 1 for key, _ in citations if key}
    irrelevant = {key: grade for key, grade in grades.items() if grade <= 0 and key not in cited}
    return {
        "relevant_ids": cited | irrelevant,
        "reference_contexts": [text for _, text in citations if text],
    }


def regraded(
    case: GoldenRow,
    grades: Mapping[str, float],
    in_corpus: Mapping[str, CorpusPassage],
    new_texts: Mapping[str, str | None],
) -> GoldenRow:
    """A case with other gold ids. Its gold texts follow the ids."""
    changed = case | {"relevant_ids": dict(grades)}
    # A dataset with neither texts nor a corpus is not given texts for some cases only.
    if "reference_contexts" not in case and in_corpus.keys().isdisjoint(grades):
        return changed
    old = citations_of(case, in_corpus)
    texts_by_id = {**new_texts, **{key: text for key, text in old if key and text}}
    texts = [texts_by_id.get(key) for key in gold_ids(changed)]
    texts += [text for key, text in old if key is None]
    changed["reference_contexts"] = list(dict.fromkeys(filter(None, texts)))
    return {name: value for name, value in changed.items() if value != []}
