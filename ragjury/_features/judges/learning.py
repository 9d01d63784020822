"""Learning a version from the development part, and then testing it on the test part."""

from dataclasses import dataclass, replace
from enum import StrEnum

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.judges.agreement import (
    VersionComparison,
    compare_versions,
    count_questions,
    differing,
    record_look,
    texts_of,
    without_examples,
)
from ragjury._features.judges.asking import (
    Asker,
    Spending,
    keep_verdicts,
    require_a_verdict,
    still_to_ask,
    stored_verdicts,
)
from ragjury._features.judges.labels import LabelSet, Part, load_labels
from ragjury._features.judges.optimiser import Candidate, Optimiser
from ragjury._features.judges.versions import add_version, find_judge
from ragjury._features.scoring import VersionedJudge
from ragjury._formatting import short_repr
from ragjury._records.judge import Definition, JudgeVersion, NamedJudge, Origin
from ragjury._records.llm import Usage

_DEFAULT_ROUNDS = 3
_MAX_ROUNDS = 10
_MIN_QUESTIONS_PER_PART = 10
# An estimate guesses the length of the replies, and the test must not be left half done.
_BUDGET_MARGIN = 1.25


class Outcome(StrEnum):
    """How learning ended. The values are those of `--json`."""

    IMPROVED = "improved"
    # A version was proposed, and did not win on the test part.
    NOT_CONFIRMED = "not_confirmed"
    # No candidate was better even on the development part, so the test part was not looked at.
    NO_CANDIDATE = "no_candidate"
    NO_DISAGREEMENT = "no_disagreement"
    OVER_BUDGET = "over_budget"


@dataclass(frozen=True)
class Lesson:
    """What came of learning from the labels.

    Attributes:
        base: The number of the version that it began with, and `proposed` that of the new one.
        was_cut_short: Whether the search ended early, to leave enough budget for the test.
    """

    judge: str
    base: int
    outcome: Outcome
    usage: Usage
    proposed: int | None = None
    comparison: VersionComparison | None = None
    candidates: int = 0
    failed_rewrites: tuple[str, ...] = ()
    was_cut_short: bool = False
    # Only a version that beats the one in force is recommended.
    is_base_in_force: bool = True


def learn(
    workspace: Workspace,
    judge: NamedJudge,
    number: int | None,
    spending: Spending,
    rounds: int = _DEFAULT_ROUNDS,
) -> Lesson:
    """Propose a version that agrees better than the given one. It is not put in force."""
    if not 1 <= rounds <= _MAX_ROUNDS:
        raise InputError(f"Learning takes 1 to {_MAX_ROUNDS} rounds, not {short_repr(rounds)}.")
    base = judge.version(number)
    evaluator = VersionedJudge.of(judge, base)
    labels = load_labels(workspace, judge)
    _require_enough(judge, labels)
    development = without_examples(labels.parts[Part.DEVELOPMENT], base.definition)
    asker = Asker(workspace, base.definition, spending)
    optimiser = Optimiser(judge, development, asker, base.definition)
    test = _Test(workspace, judge, labels, asker)

    unjudged = still_to_ask(workspace, base, texts_of(development))
    for_search, largest = optimiser.estimate(rounds)
    asker.confirm(asker.estimate(evaluator, unjudged) + for_search + test.estimate(base, largest))

    def ended(outcome: Outcome) -> Lesson:
        return Lesson(
            judge.name,
            base.number,
            outcome,
            asker.usage,
            candidates=optimiser.tried,
            failed_rewrites=optimiser.failed_rewrites,
            was_cut_short=optimiser.was_cut_short,
            is_base_in_force=base.number == judge.number_in_force,
        )

    def can_afford(definition: Definition) -> bool:
        candidate = VersionedJudge.defined_by(judge, definition)
        needed = asker.estimate(candidate, texts_of(development)) + test.estimate(base, definition)
        return _covers(asker, needed)

    new_verdicts = asker.verdicts(evaluator, unjudged)
    if len(unjudged) == len(development):
        require_a_verdict(new_verdicts)
    keep_verdicts(workspace, base, new_verdicts)
    if asker.is_over_budget:
        return ended(Outcome.OVER_BUDGET)
    verdicts = stored_verdicts(workspace, base, [labelled.item for labelled in development])
    if not differing(judge.criterion, development, verdicts):
        return ended(Outcome.NO_DISAGREEMENT)
    best = optimiser.search(verdicts, rounds, can_afford)
    if best.definition == base.definition:
        has_tried = optimiser.tried or not optimiser.was_cut_short
        return ended(Outcome.NO_CANDIDATE if has_tried else Outcome.OVER_BUDGET)

    proposed = _stored(workspace, judge, best, base)
    comparison = test.run(base, proposed)
    outcome = (
        Outcome.OVER_BUDGET if asker.is_over_budget and not comparison else Outcome.NOT_CONFIRMED
    )
    if comparison and comparison.verdict == "better":
        outcome = Outcome.IMPROVED
    return replace(ended(outcome), proposed=proposed.number, comparison=comparison)


def _require_enough(judge: NamedJudge, labels: LabelSet) -> None:
    development, test = (count_questions(labels.parts[part]) for part in Part)
    if min(development, test) < _MIN_QUESTIONS_PER_PART:
        raise InputError(
            f"The labels of {short_repr(judge.queue)} cover {development} questions in the "
            f"development part and {test} in the test part, where a conversation counts as one. "
            f"Learning needs {_MIN_QUESTIONS_PER_PART} in each, and about 100 in all is better."
        )
    for part, members in labels.parts.items():
        if len({labelled.label for labelled in members}) < 2:
            raise InputError(
                f"Every label of the {part} part is the same, so agreement cannot be told from "
                "chance. Label some cases that deserve another answer."
            )


def _covers(asker: Asker, needed: Usage) -> bool:
    """Whether what is left of the budget covers an estimate, or as many calls like those so far."""
    budget, spent = asker.session.usage_tracker.budget, asker.usage
    if budget is None:
        return True
    like_so_far = needed.calls * (spent.cost or 0) / max(spent.calls, 1)
    return (spent.cost or 0) + max(needed.cost or 0, like_so_far) * _BUDGET_MARGIN <= budget


def _stored(
    workspace: Workspace, judge: NamedJudge, best: Candidate, base: JudgeVersion
) -> JudgeVersion:
    """Store the candidate as a version, unless an earlier search has found the same."""
    versions = find_judge(workspace, judge.name).versions
    version = next((each for each in versions if each.definition == best.definition), None)
    version = version or add_version(workspace, judge, best.definition, Origin.LEARNED, base.number)
    keep_verdicts(workspace, version, best.verdicts)
    return version


@dataclass(frozen=True)
class _Test:
    """Measures the base and the proposal on the test part, whose texts alone are sent."""

    workspace: Workspace
    judge: NamedJudge
    labels: LabelSet
    asker: Asker

    def estimate(self, base: JudgeVersion, proposed: Definition) -> Usage:
        shown = texts_of(self.labels.parts[Part.TEST])
        unjudged = still_to_ask(self.workspace, base, shown)
        for_base = self.asker.estimate(VersionedJudge.of(self.judge, base), unjudged)
        return for_base + self.asker.estimate(
            VersionedJudge.defined_by(self.judge, proposed), shown
        )

    def run(self, base: JudgeVersion, proposed: JudgeVersion) -> VersionComparison | None:
        """Return the comparison, or `None` if the budget ended first."""
        shown = texts_of(self.labels.parts[Part.TEST])
        unjudged = [(each, still_to_ask(self.workspace, each, shown)) for each in (base, proposed)]
        new = [
            (version, self.asker.verdicts(VersionedJudge.of(self.judge, version), todo))
            for version, todo in unjudged
        ]
        # Half a test is not kept, since it would be a look that decides nothing. Its replies are
        # in the cache.
        if any(len(got) < len(todo) for (_, got), (_, todo) in zip(new, unjudged, strict=True)):
            return None
        if any(verdicts for _, verdicts in new):
            record_look(self.workspace, self.judge, self.labels)
        for version, verdicts in new:
            keep_verdicts(self.workspace, version, verdicts)
        judge = find_judge(self.workspace, self.judge.name)
        return compare_versions(self.workspace, judge, self.labels, base.number, proposed.number)
