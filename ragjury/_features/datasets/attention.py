"""What in a dataset's draft needs attention, and how much of it could be checked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ragjury._core.workspace import Workspace
from ragjury._features.datasets.citations import citations_of, cited_in_corpus, gold_ids
from ragjury._features.datasets.versions import draft_base
from ragjury._records.case import Case, GoldenRow
from ragjury._records.corpus import CorpusDocument, CorpusPassage
from ragjury._store import drafts
from ragjury._store.bulk import batches
from ragjury._store.corpus import passages
from ragjury.text import answer_tokens

# Below this probability, the grounding detector takes a reference to be unsupported.
_MIN_SUPPORT = 0.5
_REFERENCES_PER_BATCH = 500


class Concern(StrEnum):
    """The reasons for which a case or a document needs attention."""

    DUPLICATE = "duplicate"
    NO_REFERENCE = "no_reference"
    NO_PASSAGE = "no_passage"
    PASSAGE_GONE = "passage_gone"
    UNSUPPORTED = "unsupported_reference"
    UNCOVERED = "uncovered_document"


class Finding(NamedTuple):
    """A case or a document that needs attention.

    Attributes:
        subject: The id of the case, or the name of the document.
        evidence: The id of the earlier case, the ids that are gone, or the unsupported reference.
    """

    subject: str
    question: str | None = None
    evidence: Sequence[str] = ()


class Check(NamedTuple):
    """What one check found, and how many cases or documents it could look at."""

    checked: int
    findings: list[Finding]


@dataclass(frozen=True)
class Attention:
    """The checks of one dataset's draft."""

    dataset: str
    corpus: str | None
    cases: int
    checks: dict[Concern, Check]

    @property
    def count(self) -> int:
        """The number of findings."""
        return sum(len(check.findings) for check in self.checks.values())


def find_attention(workspace: Workspace, dataset: str) -> Attention:
    """Check a dataset as its draft has it. Three of the checks need its corpus."""
    with workspace.read() as tx:
        newest = draft_base(tx, dataset)
        cases = drafts.list_cases(tx, newest)
        corpus = passages.corpus_of_dataset(tx, newest.dataset)
        documents = passages.list_documents(tx, corpus) if corpus else []
        in_corpus = cited_in_corpus(tx, corpus, cases)
    checks = {
        Concern.DUPLICATE: _duplicates(cases),
        Concern.NO_REFERENCE: _lacking(cases, _has_reference),
        Concern.NO_PASSAGE: _lacking(cases if corpus else [], _has_passage),
        Concern.PASSAGE_GONE: _gone(cases if corpus else [], in_corpus, documents),
        Concern.UNSUPPORTED: _unsupported(cases, in_corpus),
        Concern.UNCOVERED: _uncovered(cases if corpus else [], in_corpus, documents),
    }
    return Attention(newest.dataset, corpus.name if corpus else None, len(cases), checks)


def _duplicates(cases: Sequence[GoldenRow]) -> Check:
    """Questions that differ only in case, spacing, punctuation, articles or particles."""
    asking = [case for case in cases if "question" in case]
    first_ids: dict[str, str] = {}
    findings = []
    for case in asking:
        # One text takes far less memory than its words do.
        words = " ".join(answer_tokens(case["question"]) or case["question"])
        if (history := case.get("history")) is not None:
            words += f"\n{history!r}"
        if (first_id := first_ids.setdefault(words, case["id"])) != case["id"]:
            findings.append(Finding(case["id"], case["question"], [first_id]))
    return Check(len(asking), findings)


def _lacking(cases: Sequence[GoldenRow], has_it: Callable[[GoldenRow], bool]) -> Check:
    """The answerable cases that lack something which an unanswerable one does not need."""
    answerable = [case for case in cases if case.get("answerable") is not False]
    findings = [
        Finding(case["id"], case.get("question")) for case in answerable if not has_it(case)
    ]
    return Check(len(answerable), findings)


def _has_reference(case: GoldenRow) -> bool:
    """Whether a case says what is right. An agent's task may say it by its expected calls."""
    return bool(case.get("reference")) or "tools" in case.get("expected", ())


def _has_passage(case: GoldenRow) -> bool:
    return bool(gold_ids(case) or case.get("reference_contexts"))


def _gone(
    cases: Sequence[GoldenRow],
    in_corpus: Mapping[str, CorpusPassage],
    documents: Sequence[CorpusDocument],
) -> Check:
    """Gold ids that the corpus lacks, or that a table of chunks has given to another text."""
    # A gold id may name a whole document.
    document_names = {document.name for document in documents}

    def is_gone(passage_id: str, text: str | None) -> bool:
        if passage_id not in in_corpus:
            return passage_id not in document_names
        return "".join((text or "").split()) not in "".join(in_corpus[passage_id].text.split())

    citing = [case for case in cases if gold_ids(case)]
    findings = []
    for case in citing:
        if gone := [
            key for key, text in citations_of(case, in_corpus) if key and is_gone(key, text)
        ]:
            findings.append(Finding(case["id"], case.get("question"), gone))
    return Check(len(citing), findings)


def _unsupported(cases: Sequence[GoldenRow], in_corpus: Mapping[str, CorpusPassage]) -> Check:
    """Cases with a reference that the grounding detector's fast tier does not find supported."""
    from ragjury.grounding import fast_scorer

    scorer = fast_scorer()
    checked_ids = set()
    findings: dict[str, Finding] = {}
    for batch in batches(_references_as_answers(cases, in_corpus), _REFERENCES_PER_BATCH):
        for case, scores in zip(batch, scorer.score(batch, ["context_adherence"]), strict=True):
            support = scores["context_adherence"].value
            # A bare "Yes" makes no claim that could be looked for.
            if support is None:
                continue
            checked_ids.add(case.id)
            if support < _MIN_SUPPORT and not _is_quoted(case):
                findings.setdefault(case.id, Finding(case.id, case.question, [case.answer or ""]))
    return Check(len(checked_ids), list(findings.values()))


def _references_as_answers(
    cases: Sequence[GoldenRow], in_corpus: Mapping[str, CorpusPassage]
) -> Iterator[Case]:
    for case in cases:
        if not (in_corpus or case.get("reference_contexts")):
            continue
        texts = [text for _, text in citations_of(case, in_corpus) if text]
        if texts and case.get("answerable") is not False:
            for answer in case.get("reference", []):
                yield Case(
                    id=case["id"], question=case.get("question"), answer=answer, contexts=texts
                )


def _is_quoted(case: Case) -> bool:
    """Whether the answer stands in a passage word for word, whatever the detector makes of it."""
    quote = f" {' '.join(answer_tokens(case.answer or ''))} "
    return any(quote in f" {' '.join(answer_tokens(text))} " for text in case.contexts or ())


def _uncovered(
    cases: Sequence[GoldenRow],
    in_corpus: Mapping[str, CorpusPassage],
    documents: Sequence[CorpusDocument],
) -> Check:
    ids = {key for case in cases for key in gold_ids(case)}
    covered = {in_corpus[key].document if key in in_corpus else key for key in ids}
    names = dict.fromkeys(document.name for document in documents)
    return Check(len(names), [Finding(name) for name in names if name not in covered])
