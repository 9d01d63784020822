"""Sampling real traffic into a dataset, as silver cases spread over topics and documents."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ragjury._core.embeddings import ConfirmEmbedding, embed
from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError
from ragjury._features.datasets import import_dataset
from ragjury._features.monitoring.drift import Question, sample_questions
from ragjury._features.review import allocate_sample
from ragjury._formatting import short_repr
from ragjury._records.case import Case, GoldenRow, passages_of, plain_question
from ragjury._records.dataset import Version
from ragjury._records.run import RunInfo
from ragjury._records.stream import DOWN, SAMPLED_FROM, TOPIC
from ragjury._statistics import topics
from ragjury._store import datasets, feedback, runs
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks

_MAX_QUESTIONS = 5_000


@dataclass(frozen=True)
class TrafficSample:
    """The dataset version that a sample made, and how many cases, topics and documents it added."""

    version: Version
    cases: int
    topics: int
    documents: int


def sample_to_dataset(
    workspace: Workspace,
    run: RunInfo,
    dataset: str,
    size: int,
    embeddings: str | None = None,
    confirm: ConfirmEmbedding | None = None,
) -> TrafficSample:
    """Add a sample of a run's questions to a dataset, stratified by topic.

    Each topic gets its share of the traffic, and at least one case.
    """
    if not 1 <= size <= _MAX_QUESTIONS:
        raise InputError(f"The size of a sample must be from 1 to {_MAX_QUESTIONS:,} cases.")
    questions = sample_questions(workspace, run, _MAX_QUESTIONS)
    with workspace.read("manage") as tx:
        existing_cases = _latest_cases(tx, dataset)
        cases = runs.load_cases(tx, [question.output_id for question in questions])
        disputed = _disputed_outputs(tx, run)
    candidates = _new_questions(questions, existing_cases)
    if not candidates:
        raise InputError(
            f"{short_repr(run.name, 100)} has no question that {short_repr(dataset)} lacks."
        )

    # The topics and their shares are those of all the traffic, not only of the candidates.
    texts = [question.text for question in questions]
    vectors, _ = embed(workspace, texts, embeddings, confirm)
    groups = topics.clusters(topics.compact(vectors), size)
    topic_names = topics.names(texts, groups)
    topic_of = {
        question.output_id: group
        for question, group in zip(questions, groups.tolist(), strict=True)
    }
    document_of = {output_id: _top_document(case) for output_id, case in cases.items()}
    picked = _pick(candidates, topic_of, document_of, size)

    with workspace.read() as tx:
        if marks.erased_outputs(tx, cases):
            raise InputError("Some records were erased meanwhile, so nothing was added. Try again.")
    rows = []
    for output_id in picked:
        row = _silver_row(cases[output_id], is_disputed=output_id in disputed)
        row[TOPIC] = topic_names[topic_of[output_id]]
        row[SAMPLED_FROM] = run.whole_name
        rows.append(row)
    note = f"Sampled from {run.name}."
    version = import_dataset(workspace, rows, dataset, add=True, silver=True, note=note).version
    return TrafficSample(
        version,
        cases=len(rows),
        topics=len({row[TOPIC] for row in rows}),
        documents=len({document_of[output_id] for output_id in picked} - {None}),
    )


def _latest_cases(tx: Transaction, dataset: str) -> list[GoldenRow]:
    name = tidy_name(dataset)
    versions = [version for version in datasets.list_versions(tx) if version.dataset == name]
    return datasets.members(tx, versions[-1].id) if versions else []


def _disputed_outputs(tx: Transaction, run: RunInfo) -> set[int]:
    """Return the answers that a user has reported, or whose latest thumb is down."""
    latest_thumbs = {row.output_id: row.value for row in feedback.of_run(tx, run, "thumbs")}
    thumbed_down = {output_id for output_id, thumb in latest_thumbs.items() if thumb == DOWN}
    reported = {row.output_id for row in feedback.of_run(tx, run, "report")}
    return thumbed_down | reported


def _new_questions(questions: list[Question], existing_cases: list[GoldenRow]) -> list[Question]:
    """Return the distinct questions whose text and id the dataset does not have yet."""
    seen_texts = {plain_question(case.get("question", "")) for case in existing_cases}
    taken_ids = {case["id"] for case in existing_cases}
    new_questions = []
    for question in questions:
        text = plain_question(question.text)
        if text not in seen_texts and question.case_id not in taken_ids:
            seen_texts.add(text)
            new_questions.append(question)
    return new_questions


def _pick(
    candidates: list[Question],
    topic_of: Mapping[int, int],
    document_of: Mapping[int, str | None],
    size: int,
) -> list[int]:
    """Pick outputs by the topics' quotas. Within a topic, the least used document goes first."""
    pools = defaultdict(list)
    for question in candidates:
        pools[topic_of[question.output_id]].append(question.output_id)
    traffic = Counter(topic_of.values())
    quotas = dict(zip(traffic, allocate_sample(list(traffic.values()), size), strict=True))

    document_uses: Counter[str | None] = Counter()
    picked: list[int] = []
    while len(picked) < size and any(pools.values()):
        # A topic that runs out of distinct questions leaves its places to the others.
        open_topics = [topic for topic, pool in pools.items() if pool]
        topic = max(open_topics, key=quotas.__getitem__)
        output_id = min(pools[topic], key=lambda candidate: document_uses[document_of[candidate]])
        pools[topic].remove(output_id)
        quotas[topic] -= 1
        document_uses[document_of[output_id]] += 1
        picked.append(output_id)
    return picked


def _top_document(case: Case) -> str | None:
    return next((passage.id or passage.text for passage in passages_of(case)), None)


def _silver_row(case: Case, *, is_disputed: bool) -> dict[str, object]:
    """Make a golden row whose draft reference is the system's answer, unless that is in doubt."""
    row: dict[str, object] = {"id": case.id, "question": case.question, "history": case.history}
    if case.answer and not is_disputed and not case.error:
        row["reference"] = [case.answer]
        row["reference_written_by"] = "the system"
    return row
