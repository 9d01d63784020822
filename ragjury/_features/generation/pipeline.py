"""From a corpus to silver cases in a dataset. The same request asks the same, so it resumes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ragjury._core.judge_session import JudgeSession
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import checked_dataset_name, publish_cases
from ragjury._features.generation import filters
from ragjury._features.generation.config import (
    DETAILS,
    OUT_OF_SCOPE,
    SPECIAL,
    Brief,
    Dealer,
    GenerationConfig,
    passages,
)
from ragjury._features.generation.filters import DROP_REASONS, QuestionFilter
from ragjury._features.generation.prompts import QuestionDraft, Writer
from ragjury._formatting import pluralize
from ragjury._judge.endpoints import judge_endpoint
from ragjury._judge.requests import CaseError
from ragjury._judge.usage_tracker import OverBudget
from ragjury._records.case import CaseRow
from ragjury._records.dataset import SILVER, with_status
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Judge, Usage, dollars
from ragjury._records.storable import storable
from ragjury._store import datasets

# What is dropped is written anew, but only so often.
_ROUNDS = 3
_COSTS_MORE = "What is dropped is written anew, so at worst it takes three times the estimate."


@dataclass
class GenerationResult:
    """`cases` were kept; `added` are those of them that the dataset never had."""

    dataset: str
    asked_for: int
    documents: int
    version: int | None = None
    cases: int = 0
    added: int = 0
    documents_covered: int = 0
    mix: dict[str, int] = field(default_factory=dict)
    dropped: list[dict[str, str]] = field(default_factory=list)
    judge: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        causes = Counter(one["reason"] for one in self.dropped).most_common()
        dropped = ", ".join(f"{size:,} {DROP_REASONS[reason]}" for reason, size in causes)
        return (
            f"Added {pluralize(self.added, 'model-written silver case')} to {self.dataset}. "
            f"The {self.cases:,} kept cover {self.documents_covered:,} of "
            f"{pluralize(self.documents, 'document')}. Dropped: {dropped or 'none'}."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"summary": str(self)}


def generate_cases(
    workspace: Workspace,
    corpus: Mapping[str, str],
    dataset: str,
    recipe: GenerationConfig,
    *,
    budget: float | None = None,
    review: Callable[[Usage, list[str]], None] | None = None,
    progress: ProgressCallback | None = None,
    job_id: int | None = None,
    spent: Usage | None = None,
) -> GenerationResult:
    """`review` is shown an estimate first. It may raise, to stop there."""
    found = GenerationResult(checked_dataset_name(dataset), recipe.size, len(corpus))
    with workspace.read("manage") as tx:
        versions = [v for v in datasets.list_versions(tx) if v.dataset == found.dataset]
        # Of every version, so that a case that was rejected does not come back.
        known = {
            c["id"]: c.get("question", "") for v in versions for c in datasets.members(tx, v.id)
        }
    if not all(isinstance(part, str) for pair in corpus.items() for part in pair):
        raise InputError("A corpus is texts by their ids, which are texts too.")
    if not (every := passages({storable(k): storable(text) for k, text in corpus.items()})):
        raise InputError("The corpus holds no text.")
    session = JudgeSession(workspace, budget, spent)
    dealer, writer, sieve = (
        Dealer(recipe, every),
        Writer(recipe, every),
        QuestionFilter(known.values()),
    )
    asked: dict[str, list[str]] = defaultdict(list)
    kept: list[tuple[Brief, QuestionDraft]] = []

    async def write(brief: Brief, judge: Judge) -> QuestionDraft:
        return await writer.write(brief, asked[_subject(brief)][-10:], judge)

    def tell(done: int, _: int) -> None:
        if progress:
            progress(min(len(kept) + done, recipe.size - 1), recipe.size)

    def written(
        briefs: list[Brief],
    ) -> Iterator[tuple[Brief, QuestionDraft | CaseError | OverBudget]]:
        """A passage's next question waits for its last, so that it can be told of it."""
        for turn in sorted({brief.turn for brief in briefs}):
            own = [brief for brief in briefs if brief.turn == turn]
            yield from zip(own, session.each(own, write, tell, job_id), strict=True)

    wanted, is_broke = recipe.quotas(), False
    for attempt in range(_ROUNDS):
        briefs = dealer.deal(wanted)
        if review and not attempt:
            review(session.estimate_each(briefs, write), [_COSTS_MORE])
        for brief, draft in written(briefs):
            if isinstance(draft, OverBudget):
                is_broke = True
            elif isinstance(draft, CaseError):
                found.dropped.append(_dropped(brief, "", "unusable", str(draft)))
            else:
                asked[_subject(brief)] += filter(None, [draft.question])
                if fault := sieve.fault(brief, draft):
                    found.dropped.append(_dropped(brief, draft.question, *fault))
                else:
                    kept.append((brief, draft))
        wanted = recipe.quotas() - Counter(brief.kind for brief, _ in kept)
        if is_broke or not wanted:
            break

    found.judge, found.cases = session.usage_tracker.usage, len(kept)
    found.documents_covered = len({b.passage.document for b, _ in kept if b.kind != OUT_OF_SCOPE})
    sizes = Counter(brief.kind for brief, _ in kept)
    found.mix = {_title(kind, recipe): sizes[kind] for kind in recipe.quotas()}
    if new := [case for pair in kept if (case := _case(*pair, recipe))["id"] not in known]:
        note = f"Model-written by {judge_endpoint().model}, for approval."
        version, _ = publish_cases(workspace, found.dataset, new, note, add=True)
        found.version, found.added = version.number, len(new)
    if versions and found.added:
        found.notes.append(f"They joined the {pluralize(versions[-1].cases, 'case')} that it had.")
    if is_broke:
        found.notes.append(
            f"Stopped at the budget of {dollars(session.usage_tracker.budget or 0)}. "
            "The same request goes on from here, and pays only for the rest."
        )
    elif wanted:
        short = ", ".join(f"{size} {_title(kind, recipe)}" for kind, size in wanted.items())
        found.notes.append(f"After {_ROUNDS} tries each, these are missing: {short}.")
    if len(new) < len(kept):
        had = pluralize(len(kept) - len(new), "case")
        found.notes.append(f"The dataset has had {had} before. Another seed gives other questions.")
    return found


def _subject(brief: Brief) -> str:
    """Questions on one subject are told of each other."""
    return OUT_OF_SCOPE if brief.kind == OUT_OF_SCOPE else brief.passage.text


def _title(kind: str, recipe: GenerationConfig) -> str:
    return f"{kind} detail" if kind in DETAILS else recipe.label if kind == SPECIAL else kind


def _dropped(brief: Brief, question: str, reason: str, detail: str) -> dict[str, str]:
    said = {"question": question, "detail": storable(detail)}
    return {"reason": reason, "document": brief.passage.document, **said}


def _case(brief: Brief, draft: QuestionDraft, recipe: GenerationConfig) -> CaseRow:
    is_outside, is_ordinary = brief.kind == OUT_OF_SCOPE, brief.kind in DETAILS
    tags = {"kind": "ordinary" if is_ordinary else _title(brief.kind, recipe)}
    tags |= {"detail_level": brief.kind} if is_ordinary else {}
    case: CaseRow = {
        "id": filters.case_id(draft.question),
        "question": draft.question,
        "answerable": not is_outside,
        "tags": tags | brief.persona | {"written_by": "model"},
    }
    if recipe.emergency_share:
        case["expected"] = {recipe.label: brief.kind == SPECIAL}
    if not is_outside:
        case |= {"reference": [draft.reference], "relevant_ids": {brief.passage.document: 1.0}}
        case["reference_contexts"] = [brief.passage.text]
    return with_status(case, SILVER)
