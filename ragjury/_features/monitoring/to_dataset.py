"""From real traffic to a silver dataset: a sample that is spread over topics and documents."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ragjury._core import embeddings as embedding
from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError
from ragjury._features.datasets import import_dataset
from ragjury._features.monitoring.drift import questions_of
from ragjury._features.review import allocate_sample
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import Case, passages_of, plain_question
from ragjury._records.dataset import Version
from ragjury._records.run import RunInfo
from ragjury._records.stream import DOWN
from ragjury._statistics import topics
from ragjury._store import datasets, feedback, runs

_MOST_CONSIDERED = 5_000


@dataclass(frozen=True)
class Sampled:
    version: Version
    cases: int
    topics: int
    documents: int

    def __str__(self) -> str:
        return (
            f"Added {pluralize(self.cases, 'silver case')} to {self.version.reference}, from "
            f"{pluralize(self.topics, 'topic')} and {pluralize(self.documents, 'document')}. Their "
            "references are the system's own answers: check them on the Datasets page."
        )


def sample_to_dataset(
    workspace: Workspace, run: RunInfo, dataset: str, size: int, embeddings: str | None = None
) -> Sampled:
    """Each topic gets its share of the traffic, and at least one case."""
    if not 1 <= size <= _MOST_CONSIDERED:
        raise InputError(f"A sample has 1 to {_MOST_CONSIDERED:,} cases.")
    asked = questions_of(workspace, run, _MOST_CONSIDERED)
    with workspace.read("manage") as tx:
        own = [v for v in datasets.list_versions(tx) if v.dataset == tidy_name(dataset)]
        present = datasets.members(tx, own[-1].id) if own else []
        cases = runs.load_cases(tx, [question.output_id for question in asked])
        thumbs = {row.output_id: row.value for row in feedback.of_run(tx, run, "thumbs")}
        doubted = {row.output_id for row in feedback.of_run(tx, run, "report")}
    doubted |= {output_id for output_id, thumb in thumbs.items() if thumb == DOWN}
    seen = {plain_question(c.get("question", "")) for c in present}
    taken_ids = {c["id"] for c in present}
    if all(plain_question(q.text) in seen or q.id in taken_ids for q in asked):
        raise InputError(
            f"{short_repr(run.name, 100)} has no question that {short_repr(dataset)} lacks."
        )

    texts = [question.text for question in asked]
    groups = topics.clusters(topics.compact(embedding.embed(workspace, texts, embeddings)[0]), size)
    names, traffic = topics.names(texts, groups), Counter(groups.tolist())
    pools = defaultdict(list)
    for question, group in zip(asked, groups.tolist(), strict=True):
        if plain_question(question.text) not in seen and question.id not in taken_ids:
            seen.add(plain_question(question.text))
            pools[group].append(question.output_id)
    quotas = dict(zip(traffic, allocate_sample(list(traffic.values()), size), strict=True))
    used: Counter[str | None] = Counter()
    rows: list[dict[str, object]] = []
    while len(rows) < size and any(pools.values()):
        # A topic that runs out of different questions leaves its places to the others.
        group = max((g for g in pools if pools[g]), key=quotas.__getitem__)
        output_id = min(pools[group], key=lambda o: used[_document(cases[o])])
        pools[group].remove(output_id)
        quotas[group] -= 1
        used[_document(cases[output_id])] += 1
        row = _silver(cases[output_id], is_doubted=output_id in doubted)
        rows.append(row | {"topic": names[group], "sampled_from": run.whole_name})
    note = f"Sampled from {run.name}."
    version, _ = import_dataset(workspace, rows, dataset, add=True, silver=True, note=note)
    return Sampled(version, len(rows), len({row["topic"] for row in rows}), len({*used} - {None}))


def _document(case: Case) -> str | None:
    return next((passage.id or passage.text for passage in passages_of(case)), None)


def _silver(case: Case, *, is_doubted: bool) -> dict[str, object]:
    """The system's answer is a draft of the reference, unless a user objected to it."""
    row: dict[str, object] = {"id": case.id, "question": case.question, "history": case.history}
    if case.answer and not (is_doubted or case.error):
        row |= {"reference": [case.answer], "reference_written_by": "the system"}
    return row
