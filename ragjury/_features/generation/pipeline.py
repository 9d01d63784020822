"""The way from a corpus to silver cases in a dataset: assign, write, filter and publish.

The same request makes the same calls, so after an interruption it resumes from the judge's cache.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ragjury._core.judge_session import JudgeSession
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.corpus import corpus_passages
from ragjury._features.datasets import checked_dataset_name, corpus_of, publish_cases, set_corpus
from ragjury._features.generation.assignments import Assigner, Assignment
from ragjury._features.generation.config import (
    DETAIL_LEVELS,
    OUT_OF_SCOPE,
    SPECIAL,
    GenerationConfig,
)
from ragjury._features.generation.filters import DroppedQuestion, DropReason, QuestionFilter
from ragjury._features.generation.passages import Passage, split_into_passages, without_scraps
from ragjury._features.generation.prompts import QuestionDraft, QuestionWriter
from ragjury._judge.endpoints import judge_endpoint
from ragjury._judge.requests import CaseError
from ragjury._judge.usage_tracker import OverBudget
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import SILVER, with_status
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Judge, Subject, Usage
from ragjury._records.storable import storable
from ragjury._store import datasets
from ragjury._store.bulk import digest

# A dropped question is written again from another passage, up to this many attempts in all.
MAX_ATTEMPTS = 3
# The model is shown this many of the earlier questions on its passage.
_MAX_ALREADY_ASKED = 10


@dataclass(frozen=True)
class GenerationResult:
    """What a generation kept, added to its dataset, and dropped."""

    dataset: str
    config: GenerationConfig
    # The number of the version that it published, if it added any case.
    version: int | None
    # The number of cases that the dataset had before, or `None` if the dataset is new.
    previous_cases: int | None
    kept_by_kind: Counter[str]
    # The kept cases that the dataset never had.
    added: int
    dropped: list[DroppedQuestion]
    documents: int
    documents_covered: int
    usage: Usage
    # If it stopped because its budget was spent, that budget in US dollars.
    spent_budget: float | None

    @property
    def kept(self) -> int:
        """The number of cases that passed the filters."""
        return self.kept_by_kind.total()

    @property
    def missing_by_kind(self) -> Counter[str]:
        """How many cases each kind is short of its quota."""
        return self.config.quotas() - self.kept_by_kind


def generate_cases(
    workspace: Workspace,
    corpus: Mapping[str, str] | str,
    dataset: str,
    config: GenerationConfig,
    *,
    budget: float | None = None,
    confirm: Callable[[Usage], None] | None = None,
    progress: ProgressCallback | None = None,
    job_id: int | None = None,
    spent: Usage | None = None,
) -> GenerationResult:
    """Have the judge's model write silver cases from a corpus, and add them to a dataset.

    Args:
        corpus: Texts by their documents' ids, or the name of a stored corpus.
        confirm: Called with the estimate of the first attempt, before any call. It raises to stop.
        job_id: The job whose row is to record the usage.
        spent: What that job has used already, which counts against the budget.
    """
    dataset = checked_dataset_name(dataset)
    with workspace.read("manage") as tx:
        versions = [version for version in datasets.list_versions(tx) if version.dataset == dataset]
        # These come from every version, so that a case that was rejected does not come back.
        questions_by_id = {
            case["id"]: case.get("question", "")
            for version in versions
            for case in datasets.members(tx, version.id)
        }
    passages = (
        _stored_passages(workspace, corpus)
        if isinstance(corpus, str)
        else _checked_passages(corpus)
    )
    session = JudgeSession(workspace, budget, spent)
    question_filter = QuestionFilter(questions_by_id.values())
    generation = _Generation(config, passages, question_filter, session, progress, job_id)
    generation.run(confirm)

    kept_cases = [_silver_case(kept, config) for kept in generation.kept]
    new_cases = [case for case in kept_cases if case["id"] not in questions_by_id]
    version_number = None
    if new_cases:
        note = f"Model-written by {judge_endpoint(workspace.judge_model).model}, for approval."
        published = publish_cases(workspace, dataset, new_cases, note, add=True).version
        version_number = published.number
        if isinstance(corpus, str) and corpus_of(workspace, dataset) is None:
            set_corpus(workspace, dataset, corpus)
    covered_documents = {
        assignment.passage.document
        for assignment, _ in generation.kept
        if assignment.kind != OUT_OF_SCOPE
    }
    tracker = session.usage_tracker
    return GenerationResult(
        dataset=dataset,
        config=config,
        version=version_number,
        previous_cases=versions[-1].cases if versions else None,
        kept_by_kind=generation.kept_by_kind(),
        added=len(new_cases),
        dropped=generation.dropped,
        documents=len({p.document for p in passages} if isinstance(corpus, str) else corpus),
        documents_covered=len(covered_documents),
        usage=tracker.usage,
        spent_budget=tracker.budget if generation.is_over_budget else None,
    )


def _stored_passages(workspace: Workspace, corpus: str) -> list[Passage]:
    stored = corpus_passages(workspace, corpus)
    if not stored:
        raise InputError("The corpus holds no text.")
    # Sorted, so that the order of the imports does not change the questions.
    return without_scraps(sorted(Passage(each.document, each.text, each.id) for each in stored))


def _checked_passages(corpus: Mapping[str, str]) -> list[Passage]:
    if not all(isinstance(key, str) and isinstance(text, str) for key, text in corpus.items()):
        raise InputError("A corpus must map each document's id to its text, both as strings.")
    passages = split_into_passages({storable(key): storable(text) for key, text in corpus.items()})
    if not passages:
        raise InputError("The corpus holds no text.")
    return passages


class _KeptQuestion(NamedTuple):
    assignment: Assignment
    draft: QuestionDraft


class _Generation:
    """The state of one generation while it writes: what is kept and dropped so far."""

    def __init__(
        self,
        config: GenerationConfig,
        passages: list[Passage],
        question_filter: QuestionFilter,
        session: JudgeSession,
        progress: ProgressCallback | None,
        job_id: int | None,
    ) -> None:
        self.kept: list[_KeptQuestion] = []
        self.dropped: list[DroppedQuestion] = []
        self.is_over_budget = False
        self._config = config
        self._assigner = Assigner(config, passages)
        self._writer = QuestionWriter(config, passages)
        self._filter = question_filter
        self._session = session
        self._progress = progress
        self._job_id = job_id
        self._questions_by_source: dict[str, list[str]] = defaultdict(list)

    def kept_by_kind(self) -> Counter[str]:
        return Counter(assignment.kind for assignment, _ in self.kept)

    def run(self, confirm: Callable[[Usage], None] | None) -> None:
        """Write until the quotas are met, or the attempts or the budget run out."""
        for attempt in range(MAX_ATTEMPTS):
            missing = self._config.quotas() - self.kept_by_kind()
            if self.is_over_budget or not missing:
                return
            assignments = self._assigner.assign(missing)
            if confirm and attempt == 0:
                confirm(self._session.estimate_each(assignments, self._write))
            # A passage's next question waits for its last, so that the model can be told of it.
            for turn in sorted({assignment.turn for assignment in assignments}):
                self._write_all([assigned for assigned in assignments if assigned.turn == turn])

    def _write_all(self, assignments: list[Assignment]) -> None:
        outcomes = self._session.each(
            assignments, self._write, self._report_progress, self._job_id, lambda _: Subject()
        )
        for assignment, outcome in zip(assignments, outcomes, strict=True):
            if isinstance(outcome, OverBudget):
                self.is_over_budget = True
            elif isinstance(outcome, CaseError):
                document = assignment.passage.document
                error = storable(str(outcome))
                self.dropped.append(DroppedQuestion(DropReason.UNUSABLE, document, "", error))
            else:
                self._keep_or_drop(assignment, outcome)

    async def _write(self, assignment: Assignment, judge: Judge) -> QuestionDraft:
        already_asked = self._already_asked(assignment)[-_MAX_ALREADY_ASKED:]
        return await self._writer.write(assignment, already_asked, judge)

    def _keep_or_drop(self, assignment: Assignment, draft: QuestionDraft) -> None:
        if draft.question:
            self._already_asked(assignment).append(draft.question)
        if dropped := self._filter.keep_or_drop(assignment, draft):
            self.dropped.append(dropped)
        else:
            self.kept.append(_KeptQuestion(assignment, draft))

    def _already_asked(self, assignment: Assignment) -> list[str]:
        """Return the list of the passage's questions. All out-of-scope ones share one list."""
        source = OUT_OF_SCOPE if assignment.kind == OUT_OF_SCOPE else assignment.passage.text
        return self._questions_by_source[source]

    def _report_progress(self, written: int, _total: int) -> None:
        if self._progress:
            # It stays short of the total, since what was just written may yet be dropped.
            size = self._config.size
            self._progress(min(len(self.kept) + written, size - 1), size)


def _silver_case(kept: _KeptQuestion, config: GenerationConfig) -> GoldenRow:
    assignment, draft = kept
    if assignment.kind in DETAIL_LEVELS:
        kind_tags = {"kind": "ordinary", "detail_level": assignment.kind}
    else:
        kind_tags = {"kind": config.kind_name(assignment.kind)}
    is_answerable = assignment.kind != OUT_OF_SCOPE
    case: GoldenRow = {
        # The id comes from the question, so that a resumed generation finds its earlier cases.
        "id": f"gen-{digest(draft.question)[:12]}",
        "question": draft.question,
        "answerable": is_answerable,
        "tags": kind_tags | assignment.persona | {"written_by": "model"},
    }
    if config.emergency_share:
        case["expected"] = {config.category_label: assignment.kind == SPECIAL}
    if is_answerable:
        case["reference"] = [draft.reference]
        case["relevant_ids"] = {assignment.passage.id or assignment.passage.document: 1.0}
        case["reference_contexts"] = [assignment.passage.text]
    return with_status(case, SILVER)
