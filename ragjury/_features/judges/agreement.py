"""How well a judge's versions agree with the labels, and where they do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import mode
from typing import Literal

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.judges.asking import (
    Asker,
    Shown,
    Spending,
    Spent,
    keep_verdicts,
    require_a_verdict,
    still_to_ask,
    stored_verdicts,
)
from ragjury._features.judges.labels import Labelled, LabelSet, Part, load_labels, question_key
from ragjury._features.review import unit_by_item
from ragjury._features.scoring import VersionedJudge
from ragjury._formatting import short_repr
from ragjury._records.judge import Definition, JudgeVerdict, JudgeVersion, NamedJudge
from ragjury._records.review import Item
from ragjury._records.rubric import Answer, Criterion
from ragjury._statistics.intervals import Estimate, share_of
from ragjury._statistics.kappa import KappaDifference, Ratings
from ragjury._statistics.paired import LEVEL
from ragjury._store import judges

# With fewer, kappa's interval is usually wider than ±0.25, or a rate's than ±0.3.
ENOUGH_LABELS = 30
ENOUGH_PER_CLASS = 10

Verdicts = Mapping[Item, JudgeVerdict]


@dataclass(frozen=True)
class PartAgreement:
    """A version's agreement with the labels of one part. Its own examples are left out.

    Attributes:
        questions: The distinct questions or conversations among the judged labels, or if there
            are none, among all. They are what counts as evidence.
        judged: The labels that have a verdict, on which all figures rest.
        confusion: A row for each label, and a column for each verdict, as in `Criterion.choices`.
        recalls: For each row, the share that the judge got right.
        rarest: The number of judged labels in the smaller of the positive and the negative class,
            or in the second commonest category.
    """

    labels: int
    questions: int
    judged: int
    errors: int
    kappa: Estimate
    same: Estimate
    true_positive_rate: Estimate
    true_negative_rate: Estimate
    confusion: list[list[int]]
    recalls: list[Estimate]
    rarest: int
    commonest_error: str

    @property
    def unjudged(self) -> int:
        return self.labels - self.judged - self.errors

    @property
    def has_too_few_labels(self) -> bool:
        return self.questions < ENOUGH_LABELS or self.rarest < ENOUGH_PER_CLASS


@dataclass(frozen=True)
class VersionComparison:
    """Two versions' kappas on the same labels of the test part, by a paired test."""

    base: int
    candidate: int
    labels: int
    questions: int
    kappas: KappaDifference
    # The cases that are left out because the base failed on them.
    base_failures: int
    # Those of `labels` on which the candidate failed, which count against it.
    candidate_failures: int

    @property
    def verdict(self) -> Literal["better", "worse", "inconclusive"]:
        if self.kappas.p >= LEVEL:
            return "inconclusive"
        return "better" if self.kappas.candidate > self.kappas.base else "worse"


@dataclass(frozen=True)
class JudgeReport:
    """All that is known of a version's agreement with the labels.

    Attributes:
        between_reviewers: Kappa over every pair of reviewers, on `overlap` items of both parts.
        looks: How often any judge has been measured on this test part.
        comparison: This version against the one in force. For that one itself, it is a newer
            version that beats it, or else itself against its parent.
    """

    judge: NamedJudge
    version: JudgeVersion
    labels: LabelSet | None
    parts: dict[Part, PartAgreement]
    between_reviewers: Estimate = (None, None, None)
    overlap: int = 0
    looks: int = 0
    comparison: VersionComparison | None = None

    @property
    def recommended(self) -> int | None:
        """The number of a version that beats the one in force on the test part."""
        comparison = self.comparison
        if comparison and comparison.base == self.judge.number_in_force:
            return comparison.candidate if comparison.verdict == "better" else None
        return None


@dataclass(frozen=True)
class Disagreement:
    """An item of the development part on which the judge differs from the label, or failed."""

    labelled: Labelled
    verdict: JudgeVerdict


def classes_of(criterion: Criterion) -> list[Answer]:
    """The answers to a criterion, in the order of a confusion matrix."""
    return [answer for answer, _ in criterion.choices]


def _is_positive(criterion: Criterion, answer: Answer) -> bool | None:
    """Yes, a point above the middle of a scale, or the first of two categories."""
    classes = classes_of(criterion)
    if criterion.type == "scale":
        return classes.index(answer) > (len(classes) - 1) / 2
    return answer == classes[0] if len(classes) == 2 else None


def _ratings(criterion: Criterion, members: Sequence[Labelled]) -> Ratings:
    classes = classes_of(criterion)
    labels = [classes.index(labelled.label) for labelled in members]
    questions = [labelled.question for labelled in members]
    return Ratings(labels, questions, len(classes), is_ordinal=criterion.type == "scale")


def share_by_question(outcomes: Sequence[tuple[str, bool]]) -> Estimate:
    """The share that is true, with Wilson's interval for as many trials as there are questions."""
    questions = {question for question, _ in outcomes}
    return share_of(sum(holds for _, holds in outcomes), len(outcomes), trials=len(questions))


def count_questions(members: Sequence[Labelled]) -> int:
    """The number of distinct questions or conversations."""
    return len({labelled.question for labelled in members})


def without_examples(members: Sequence[Labelled], *definitions: Definition) -> list[Labelled]:
    """The items whose question no example has. A judge that is told the label proves nothing."""
    told = {example.question for definition in definitions for example in definition.examples}
    # An older example from a conversation has its own turn's key.
    told |= {each.question for each in members if question_key(each.content.case) in told}
    return [labelled for labelled in members if labelled.question not in told]


def part_agreement(
    workspace: Workspace, judge: NamedJudge, version: JudgeVersion, members: Sequence[Labelled]
) -> PartAgreement:
    """Compare a version's stored verdicts with the labels of one part."""
    criterion = judge.criterion
    members = without_examples(members, version.definition)
    verdicts = stored_verdicts(workspace, version, [labelled.item for labelled in members])
    answers = {item: v.answer for item, v in verdicts.items() if v.answer is not None}
    judged = [labelled for labelled in members if labelled.item in answers]
    classes = classes_of(criterion)
    ratings = _ratings(criterion, judged)
    rated = [classes.index(answers[labelled.item]) for labelled in judged]

    def share_right(among: Sequence[Labelled]) -> Estimate:
        return share_by_question(
            [(each.question, answers[each.item] == each.label) for each in among]
        )

    by_side = [
        [
            (each.question, _is_positive(criterion, answers[each.item]) is side)
            for each in judged
            if _is_positive(criterion, each.label) is side
        ]
        for side in (True, False)
    ]
    by_class = [[each for each in judged if each.label == answer] for answer in classes]
    sizes = list(map(len, by_side)) if any(by_side) else list(map(len, by_class))
    return PartAgreement(
        labels=len(members),
        questions=count_questions(judged or members),
        judged=len(judged),
        errors=len(verdicts) - len(judged),
        kappa=ratings.kappa(rated),
        same=share_right(judged),
        true_positive_rate=share_by_question(by_side[0]),
        true_negative_rate=share_by_question(by_side[1]),
        confusion=ratings.confusion(rated),
        recalls=list(map(share_right, by_class)),
        rarest=sorted(sizes)[-2],
        commonest_error=mode([v.reasoning for v in verdicts.values() if v.answer is None] or [""]),
    )


def comparable(members: Sequence[Labelled], base: Verdicts, candidate: Verdicts) -> list[Labelled]:
    """The items that both have judged, without the base's failures: an outage is no loss."""
    both = [
        labelled for labelled in members if labelled.item in base and labelled.item in candidate
    ]
    return [labelled for labelled in both if base[labelled.item].answer is not None]


def kappa_difference(
    criterion: Criterion, members: Sequence[Labelled], base: Verdicts, candidate: Verdicts
) -> KappaDifference:
    """Compare two sets of verdicts on the items that are `comparable`.

    The candidate's failure counts as the worst verdict, or it could win by failing on hard cases.
    """
    classes = classes_of(criterion)
    ratings = _ratings(criterion, members)

    def rated(verdicts: Verdicts) -> list[int]:
        answers = (verdicts[labelled.item].answer for labelled in members)
        last = len(classes) - 1
        return [
            classes.index(answer) if answer is not None else (0 if label > last / 2 else last)
            for answer, label in zip(answers, ratings.reference, strict=True)
        ]

    return ratings.difference(rated(base), rated(candidate))


def compare_versions(
    workspace: Workspace, judge: NamedJudge, labels: LabelSet, base: int, candidate: int
) -> VersionComparison | None:
    """Test two versions on the labels of the test part that both have judged, if there are any."""
    members = labels.parts[Part.TEST]
    items = [labelled.item for labelled in members]
    first, second = (stored_verdicts(workspace, judge.version(n), items) for n in (base, candidate))
    shared = comparable(members, first, second)
    if not shared:
        return None
    kappas = kappa_difference(judge.criterion, shared, first, second)
    return VersionComparison(
        base,
        candidate,
        len(shared),
        count_questions(shared),
        kappas,
        base_failures=len(first.keys() & second.keys()) - len(shared),
        candidate_failures=sum(second[labelled.item].answer is None for labelled in shared),
    )


def judge_report(workspace: Workspace, judge: NamedJudge, number: int | None = None) -> JudgeReport:
    """Gather what is known of a version. It calls no model, so it is no new look."""
    version = judge.version(number)
    if judge.queue is None:
        return JudgeReport(judge, version, None, {})
    labels = load_labels(workspace, judge)
    return JudgeReport(
        judge,
        version,
        labels,
        {part: part_agreement(workspace, judge, version, labels.parts[part]) for part in Part},
        *_between_reviewers(labels, judge.criterion),
        looks=_count_looks(workspace, judge, labels),
        comparison=_leading_comparison(workspace, judge, labels, version),
    )


def _count_looks(workspace: Workspace, judge: NamedJudge, labels: LabelSet) -> int:
    with workspace.read() as tx:
        recorded = judges.count_looks(tx, labels.queue_labels.queue.id, judge.criterion.name)
    # A version can also have come by its verdicts in another queue with the same items. The first
    # two versions may have shared one look.
    items = [labelled.item for labelled in labels.parts[Part.TEST]]
    measured = sum(bool(stored_verdicts(workspace, version, items)) for version in judge.versions)
    return max(recorded, measured - 1, min(measured, 1))


def _leading_comparison(
    workspace: Workspace, judge: NamedJudge, labels: LabelSet, version: JudgeVersion
) -> VersionComparison | None:
    in_force = judge.number_in_force
    if version.number != in_force:
        return compare_versions(workspace, judge, labels, in_force, version.number)
    for newer in reversed(judge.versions[in_force:]):
        comparison = compare_versions(workspace, judge, labels, in_force, newer.number)
        if comparison and comparison.verdict == "better":
            return comparison
    if version.parent is None:
        return None
    return compare_versions(workspace, judge, labels, version.parent, in_force)


def _between_reviewers(labels: LabelSet, criterion: Criterion) -> tuple[Estimate, int]:
    """Kappa over the pairs of labels on one item, each in both orders; and the number of items."""
    classes = classes_of(criterion)
    units = unit_by_item(labels.queue_labels)
    pairs = [
        (item_id, str(units[item_id]), classes.index(first), classes.index(second))
        for item_id, reviews in labels.queue_labels.by_item.items()
        for first, second in permutations(reviews.answers(criterion).values(), 2)
    ]
    if not pairs:
        return (None, None, None), 0
    items, groups, firsts, seconds = zip(*pairs, strict=True)
    ratings = Ratings(firsts, groups, len(classes), is_ordinal=criterion.type == "scale")
    return ratings.kappa(seconds), len(set(items))


def differing(
    criterion: Criterion, members: Sequence[Labelled], verdicts: Verdicts
) -> list[Disagreement]:
    """The items whose verdict is not their label: the widest first, and failures last."""
    classes = classes_of(criterion)

    def width(disagreement: Disagreement) -> int:
        answer, label = disagreement.verdict.answer, disagreement.labelled.label
        if answer is None:
            return 0
        return abs(classes.index(answer) - classes.index(label)) if criterion.type == "scale" else 1

    found = [
        Disagreement(labelled, verdicts[labelled.item])
        for labelled in members
        if labelled.item in verdicts and verdicts[labelled.item].answer != labelled.label
    ]
    return sorted(found, key=width, reverse=True)


def disagreements(
    workspace: Workspace, judge: NamedJudge, version: JudgeVersion, labels: LabelSet
) -> tuple[list[Disagreement], int]:
    """List where a version differs from the development part, and count the items it has judged.

    The test part is never listed.
    """
    members = without_examples(labels.parts[Part.DEVELOPMENT], version.definition)
    verdicts = stored_verdicts(workspace, version, [labelled.item for labelled in members])
    return differing(judge.criterion, members, verdicts), len(verdicts)


def texts_of(members: Sequence[Labelled]) -> Shown:
    """What the judge gets of these items, which is nothing of their labels."""
    return {labelled.item: labelled.shown for labelled in members}


def record_look(workspace: Workspace, judge: NamedJudge, labels: LabelSet) -> None:
    """Count a look at the test part."""
    with workspace.write() as tx:
        queue_id = labels.queue_labels.queue.id
        judges.add_look(tx, queue_id, judge.criterion.name, workspace.actor.name)


def measure_version(
    workspace: Workspace, judge: NamedJudge, number: int | None, part: Part, spending: Spending
) -> Spent:
    """Have a version judge the items of a part that it has not judged yet."""
    version = judge.version(number)
    evaluator = VersionedJudge.of(judge, version)
    labels = load_labels(workspace, judge)
    members = without_examples(labels.parts[part], version.definition)
    if not members:
        raise InputError(
            f"The {part} part of {short_repr(judge.queue)} has no label on "
            f"{short_repr(judge.criterion.name)} to measure with. Label more cases."
        )
    todo = still_to_ask(workspace, version, texts_of(members))
    asker = Asker(workspace, version.definition, spending)
    asker.confirm(asker.estimate(evaluator, todo))
    verdicts = asker.verdicts(evaluator, todo)
    if len(todo) == len(members):
        require_a_verdict(verdicts)
    if part is Part.TEST and len(verdicts) < len(todo):
        # Half a test would be a look that decides nothing. Its replies are in the cache.
        return asker.spent
    if verdicts and part is Part.TEST:
        record_look(workspace, judge, labels)
    keep_verdicts(workspace, version, verdicts)
    return asker.spent
