"""Having a judge's version decide on items, within one budget, and keeping its verdicts."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import mode
from typing import Any, NamedTuple

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.judges.labels import question_key
from ragjury._features.scoring import VersionedJudge
from ragjury._judge.requests import CaseError
from ragjury._records.case import Case
from ragjury._records.job import ProgressCallback
from ragjury._records.judge import Asking, Definition, JudgeVerdict, JudgeVersion
from ragjury._records.llm import Judge, Subject, Usage
from ragjury._records.review import Item
from ragjury._records.storable import storable
from ragjury._store import judges, runs
from ragjury._store.database import LockName, advisory_lock

# The texts of items, as the judge gets them.
Shown = Mapping[Item, dict[str, Any]]
_OTHER_SIDE = {"A": "B", "B": "A", "Tie": "Tie"}


@dataclass(frozen=True)
class Spending:
    """The terms on which the judge may be called.

    Attributes:
        budget: In US dollars. The default is the one in the settings.
        confirm: Is shown the estimate before any call. It may raise, to stop there.
        job_id: The job to whose usage the calls are added, and `spent` what that has used so far.
    """

    budget: float | None = None
    confirm: Callable[[Usage], None] | None = None
    progress: ProgressCallback | None = None
    job_id: int | None = None
    spent: Usage | None = None


class Spent(NamedTuple):
    """What some work took, and whether its budget stopped it."""

    usage: Usage
    is_over_budget: bool = False


class Asker:
    """Calls one model for the workbench. All its calls share one budget."""

    def __init__(self, workspace: Workspace, definition: Definition, spending: Spending) -> None:
        # The import is here because it loads the judge's client, which a page does not need.
        from ragjury._core.judge_session import JudgeSession

        self._spending = spending
        # Whoever could not store the verdicts must not pay for them either.
        workspace.require("manage")
        options = replace(workspace.settings.judge, temperature=definition.temperature)
        settings = replace(workspace.settings, judge=options)
        workspace = replace(workspace, judge_model=definition.model, settings=settings)
        self.session: JudgeSession = JudgeSession(workspace, spending.budget, spending.spent)
        self.is_over_budget = False

    @property
    def usage(self) -> Usage:
        return self.session.usage_tracker.usage

    @property
    def spent(self) -> Spent:
        return Spent(self.usage, self.is_over_budget)

    def confirm(self, estimate: Usage) -> None:
        """Have the estimate of all the work confirmed."""
        if self._spending.confirm:
            self._spending.confirm(estimate)

    def estimate(
        self, evaluator: VersionedJudge, shown: Shown, asking: Asking = Asking.PLAIN
    ) -> Usage:
        """Estimate what `verdicts` would take, without any call."""
        return self.session.estimate_each(list(shown.values()), partial(_decide, evaluator, asking))

    def verdicts(
        self, evaluator: VersionedJudge, shown: Shown, asking: Asking = Asking.PLAIN
    ) -> dict[Item, JudgeVerdict]:
        """Ask for a verdict on each item. Those for which no budget is left are missing."""
        outcomes = self.each(list(shown.values()), partial(_decide, evaluator, asking), _subject)
        return {
            item: JudgeVerdict(None, storable(str(outcome)))
            if isinstance(outcome, CaseError)
            else outcome
            for item, outcome in zip(shown, outcomes, strict=True)
            if outcome is not None
        }

    def each(
        self,
        items: Sequence[Any],
        work: Callable[[Any, Judge], Awaitable[Any]],
        subject: Callable[[Any], Subject],
    ) -> list[Any]:
        """Do work on items. A failure gives its `CaseError`, and a spent budget `None`."""
        from ragjury._judge.usage_tracker import OverBudget

        if not items:
            return []
        outcomes = self.session.each(
            items, work, self._spending.progress, self._spending.job_id, subject
        )
        self.is_over_budget |= any(isinstance(outcome, OverBudget) for outcome in outcomes)
        return [None if isinstance(outcome, OverBudget) else outcome for outcome in outcomes]


def _subject(shown: dict[str, Any]) -> Subject:
    return Subject([shown.get("question", "")])


async def _decide(
    evaluator: VersionedJudge, asking: Asking, shown: dict[str, Any], judge: Judge
) -> JudgeVerdict:
    if asking is Asking.AGAIN:
        from ragjury._judge.client import asking_anew

        judge = asking_anew(judge)
    if asking is Asking.PASSAGES_REVERSED:
        shown = shown | {"passages": shown["passages"][::-1]}
    answer, reasoning = await evaluator.decide(judge, shown)
    if not evaluator.of_pairs:
        return JudgeVerdict(answer, storable(reasoning))

    # A model favours one position, so each answer is shown in both, and a flip is a tie.
    swapped, second_reasoning = await evaluator.decide(
        judge, shown | {"A": shown["B"], "B": shown["A"]}
    )
    by_order = [str(answer), _OTHER_SIDE[str(swapped)]]
    both_reasonings = f"{reasoning}\n\nWith A and B exchanged: {second_reasoning}"
    agreed = by_order[0] if by_order[0] == by_order[1] else "Tie"
    asked = Case(id="", question=shown.get("question"), history=shown.get("earlier_turns"))
    question = question_key(asked) if asked.question else ""
    return JudgeVerdict(agreed, storable(both_reasonings), by_order, question)


def require_a_verdict(verdicts: Mapping[Item, JudgeVerdict]) -> None:
    """Raise a `ServiceError` if the judge failed on every one of these items."""
    if verdicts and all(verdict.answer is None for verdict in verdicts.values()):
        cause = mode(verdict.reasoning for verdict in verdicts.values())
        raise ServiceError(f"The judge failed on every case. {cause}")


def stored_verdicts(
    workspace: Workspace,
    version: JudgeVersion,
    items: Sequence[Item],
    asking: Asking = Asking.PLAIN,
) -> dict[Item, JudgeVerdict]:
    """A version's verdicts on those of the items that it has judged."""
    with workspace.read() as tx:
        by_key = judges.verdicts(tx, version.id, asking)
    keys = {item: judges.verdict_key(item) for item in items}
    return {item: by_key[key] for item, key in keys.items() if key in by_key}


def undecided(
    workspace: Workspace, version: JudgeVersion, items: Sequence[Item], asking: Asking
) -> list[Item]:
    """Those of the items that a version has not judged, or has failed on."""
    stored = stored_verdicts(workspace, version, items, asking)
    return [item for item in items if item not in stored or stored[item].answer is None]


def still_to_ask(
    workspace: Workspace, version: JudgeVersion, shown: Shown, asking: Asking = Asking.PLAIN
) -> Shown:
    """The texts of the items that are `undecided`."""
    return {item: shown[item] for item in undecided(workspace, version, list(shown), asking)}


def keep_verdicts(
    workspace: Workspace,
    version: JudgeVersion,
    verdicts: Mapping[Item, JudgeVerdict],
    asking: Asking = Asking.PLAIN,
) -> None:
    """Store a version's verdicts."""
    output_ids = list({output_id for item in verdicts for output_id in item.output_ids})
    with workspace.write() as tx:
        advisory_lock(tx, LockName.JUDGES)
        is_whole = len(runs.run_names(tx, output_ids)) == len(output_ids)
        if not (is_whole and judges.has_version(tx, version.id)):
            raise InputError("The judge or a judged run was deleted meanwhile.")
        judges.save_verdicts(tx, version.id, asking, verdicts)
