"""Probing a judge for a bias towards length or position, and for consistency.

Only the development part is used, so that a probe is no look at the test part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.judges.agreement import (
    Verdicts,
    share_by_question,
    texts_of,
    without_examples,
)
from ragjury._features.judges.asking import (
    Asker,
    Shown,
    Spending,
    Spent,
    keep_verdicts,
    still_to_ask,
    stored_verdicts,
)
from ragjury._features.judges.labels import Labelled, LabelSet, Part, load_labels
from ragjury._features.scoring import VersionedJudge
from ragjury._formatting import short_repr
from ragjury._records.judge import Asking, JudgeVersion, NamedJudge
from ragjury._records.llm import Usage
from ragjury._records.review import POINTS_FOR_A
from ragjury._records.rubric import Answer
from ragjury._statistics import ranks
from ragjury._statistics.intervals import Estimate

_ASKINGS = (Asking.PLAIN, Asking.AGAIN, Asking.PASSAGES_REVERSED)


@dataclass(frozen=True)
class Probe:
    """One figure with its 95% interval, and the number of cases that it rests on."""

    estimate: Estimate
    cases: int


@dataclass(frozen=True)
class Bias:
    """What the probes found. One that does not apply to the judge, or was not made, is `None`.

    Attributes:
        length: Spearman's correlation of an answer's length with how much more the judge favours
            it than people do. People may rightly like long answers too, so that is no bias.
        changed_by_order: The share of verdicts that change when the two answers, or else the
            passages, are shown in the reverse order.
        favours_first: Of the pairs whose verdict changed, the share that leant to the first shown.
        consistency: The share of verdicts that are the same when asked again.
    """

    judge: NamedJudge
    version: JudgeVersion
    length: Probe | None
    changed_by_order: Probe | None
    favours_first: Probe | None
    consistency: Probe | None


def check_bias(
    workspace: Workspace, judge: NamedJudge, number: int | None, spending: Spending
) -> Spent:
    """Ask a version about the development part: plainly, again, and with the passages reversed."""
    version = judge.version(number)
    evaluator = VersionedJudge.of(judge, version)
    members = _members(load_labels(workspace, judge), version)
    if not members:
        raise InputError(f"The development part of {short_repr(judge.queue)} has no labels yet.")
    shown = texts_of(members)
    reversible = {
        item: texts for item, texts in shown.items() if len(texts.get("passages", ())) > 1
    }
    todo: dict[Asking, Shown] = {
        asking: still_to_ask(workspace, version, texts, asking)
        for asking, texts in zip(_ASKINGS, (shown, shown, reversible), strict=True)
    }
    asker = Asker(workspace, version.definition, spending)
    estimates = (asker.estimate(evaluator, texts, asking) for asking, texts in todo.items())
    asker.confirm(sum(estimates, Usage()))
    for asking, texts in todo.items():
        keep_verdicts(workspace, version, asker.verdicts(evaluator, texts, asking), asking)
    return asker.spent


def stored_bias(
    workspace: Workspace, judge: NamedJudge, version: JudgeVersion, labels: LabelSet
) -> Bias:
    """Work out the probes from the stored verdicts."""
    members = _members(labels, version)
    items = [labelled.item for labelled in members]
    plain, again, reversed_ = (
        {
            item: verdict
            for item, verdict in stored_verdicts(workspace, version, items, asking).items()
            if verdict.answer is not None
        }
        for asking in _ASKINGS
    )
    judged = [labelled for labelled in members if labelled.item in plain]

    def is_same(other: Verdicts) -> list[tuple[str, bool]]:
        return [
            (each.question, other[each.item].answer == plain[each.item].answer)
            for each in judged
            if each.item in other
        ]

    changed = [(question, not same) for question, same in is_same(reversed_)]
    leans_to_first = []
    if judge.mode == "pairs":
        changed = [(each.question, plain[each.item].has_flipped) for each in judged]
        for labelled in judged:
            when_first, when_second = map(POINTS_FOR_A.__getitem__, plain[labelled.item].by_order)
            if when_first != when_second:
                leans_to_first.append((labelled.question, when_first > when_second))
    return Bias(
        judge,
        version,
        length=_length_probe(judge, judged, plain),
        changed_by_order=_share(changed),
        favours_first=_share(leans_to_first),
        consistency=_share(is_same(again)),
    )


def _members(labels: LabelSet, version: JudgeVersion) -> list[Labelled]:
    return without_examples(labels.parts[Part.DEVELOPMENT], version.definition)


def _share(outcomes: Sequence[tuple[str, bool]]) -> Probe | None:
    return Probe(share_by_question(outcomes), len(outcomes)) if outcomes else None


def _length_probe(
    judge: NamedJudge, judged: Sequence[Labelled], verdicts: Verdicts
) -> Probe | None:
    # Categories have no order, so none is more favourable than another.
    if not judged or (judge.criterion.type == "category" and judge.mode != "pairs"):
        return None

    def favour(answer: Answer | None) -> float:
        if isinstance(answer, int):
            return answer if judge.criterion.higher_is_better else -answer
        return POINTS_FOR_A[str(answer)]

    lengths = np.array([_length(labelled) for labelled in judged], dtype=float)
    excess = np.array(
        [favour(verdicts[each.item].answer) - favour(each.label) for each in judged], dtype=float
    )
    _, questions = np.unique([labelled.question for labelled in judged], return_inverse=True)
    return Probe(ranks.spearman(lengths, excess, questions), len(judged))


def _length(labelled: Labelled) -> int:
    """The length of what is judged. For a pair, it is how much longer A is than B."""
    if passage := labelled.content.passage:
        return len(passage.text or "")
    first, *rival = (len(case.answer or "") for case in labelled.content.cases)
    return first - sum(rival)
