"""Getting the next candidate from a proposer. Nothing here sees more than the tuning part."""

import copy
import inspect
import json
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ragjury._errors import InputError, describe_error
from ragjury._features.failures import FailureAnalysis, analyse_failures
from ragjury._features.results import load_results, load_score_vector
from ragjury._features.tuning import llm_proposer
from ragjury._features.tuning.config import Proposer, StudyConfig
from ragjury._features.tuning.trials import Trials
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._judge.endpoints import judge_endpoint
from ragjury._judge.requests import CaseError
from ragjury._records.case import Case
from ragjury._records.llm import Judge
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._records.study import TUNING, Round, Study
from ragjury._store import runs
from ragjury._targets import functions

if TYPE_CHECKING:
    from ragjury._features.tuning.optuna_proposer import Search

_OFFERED = ("parameters", "cases", "failed", "round")


class NoProposal(Exception):
    """The message says why."""


@dataclass(frozen=True)
class _Evidence:
    """The best round's run on the tuning part. `failed` is by cause."""

    diagnosis: str
    cases: list[Case]
    failed: dict[str, list[Case]]


class Proposers:
    """Making this checks that each proposer can work, before any question is put."""

    def __init__(self, plan: StudyConfig, trials: Trials) -> None:
        self._plan, self._trials = plan, trials
        self._searches: dict[int, Search] = {}
        self._evidence: dict[int, _Evidence] = {}
        self._functions = {p.function: _loaded(p.function) for p in plan.proposers if p.function}
        if any(proposer.kind == "llm" for proposer in plan.proposers):
            judge_endpoint()

    def next_round(self, study: Study) -> Round:
        number, best, schedule = len(study.rounds), study.best, self._plan.schedule
        place = schedule[number - 1]
        proposer, first = self._plan.proposers[place], schedule.index(place) + 1
        name = proposer.function.rpartition(":")[2] if proposer.function else proposer.kind
        if best.number not in self._evidence:
            self._evidence = {best.number: self._gather(self._trials.run(study, best, TUNING))}
        evidence = self._evidence[best.number]
        begun = Round(number, name, best.parameters, best.number, diagnosis=evidence.diagnosis)
        try:
            if proposer.kind == "optuna":
                changes, idea = self._search(study, place, first), ""
            elif proposer.kind == "llm":
                changes, idea = self._rewrite(study, proposer, evidence, number - first)
            else:
                changes, idea = self._call(proposer, begun, evidence), ""
            parameters = best.parameters | self._checked(proposer, changes)
            if twin := next((r for r in study.rounds if r.parameters == parameters), None):
                raise NoProposal(f"It proposed what round {twin.number} has tried.")
        except NoProposal as cause:
            return replace(begun, decision="no proposal", reason=storable(str(cause)))
        return replace(begun, parameters=parameters, idea=idea)

    def _gather(self, run: RunInfo) -> _Evidence:
        workspace = self._trials.workspace
        found = analyse_failures(workspace, run)
        objective = load_results(workspace, run)[self._plan.objectives[0]]
        with workspace.read() as tx:
            cases = runs.load_cases(tx, runs.output_ids(tx, run))
            values = load_score_vector(tx, run, objective.source).values
        # With a metric of the user's own, no cause may be known.
        sign, usual = 1 if objective.metric.higher_is_better else -1, fmean(values.values())
        low = [output_id for output_id, value in values.items() if sign * (value - usual) < 0]
        by_cause = {cause.value: ids for cause, ids in found.outputs.items()}
        if low and not by_cause:
            by_cause = {"low": low}
        failed = {cause: [cases[o] for o in ids] for cause, ids in by_cause.items()}
        return _Evidence(_diagnosis(found), list(cases.values()), failed)

    def _search(self, study: Study, place: int, first: int) -> dict[str, Any]:
        from ragjury._features.tuning.optuna_proposer import Search

        if place not in self._searches:
            proposer = self._plan.proposers[place]
            rising = [metric.higher_is_better for metric in self._trials.objectives(study)]
            space, seed = self._plan.open_to(proposer), self._plan.seed + place
            self._searches[place] = Search(space, rising, proposer.rounds, seed)
        if (point := self._searches[place].propose(study.rounds, first)) is None:
            raise NoProposal("Every combination has been tried.")
        return point

    def _rewrite(
        self, study: Study, proposer: Proposer, evidence: _Evidence, turn: int
    ) -> tuple[dict[str, Any], str]:
        if not evidence.failed:
            raise NoProposal("No case of the tuning part fails.")
        editable = list(self._plan.open_to(proposer).items())
        name, parameter = editable[turn % len(editable)]
        current = study.best.parameters[name]
        tried = [r.parameters[name] for r in study.rounds if r.parameters[name] != current]
        given = current, tried, llm_proposer.patterns(evidence.failed, turn), turn
        labels = {
            str(label)
            for case in evidence.cases
            for expected in case.expected.values()
            for label in (expected if isinstance(expected, list) else [expected])
        }

        async def ask(_: None, judge: Judge) -> tuple[Any, str]:
            if parameter.kind == "prompt":
                return await llm_proposer.new_prompt(judge, *given)
            return await llm_proposer.new_rules(judge, *given, labels)

        said = self._trials.ask_the_judge(study, ask)
        if isinstance(said, CaseError):
            raise NoProposal(said)
        return {name: said[0]}, said[1][:1_000]

    def _call(self, proposer: Proposer, begun: Round, evidence: _Evidence) -> Any:
        function = self._functions[proposer.function or ""]
        failed = [case for cases in evidence.failed.values() for case in cases]
        given = (copy.deepcopy(begun.parameters), list(evidence.cases), failed, begun.number)
        takes = inspect.signature(function).parameters
        try:
            changes = function(**{k: v for k, v in zip(_OFFERED, given, strict=True) if k in takes})
        except (Exception, SystemExit) as error:
            # A fault in the user's code should not use up the study.
            frame = traceback.extract_tb(error.__traceback__)[:2][-1]
            raise InputError(
                f"{frame.filename}, line {frame.lineno}: {describe_error(error)}"
            ) from None
        if not changes:
            raise NoProposal("It had nothing to propose.")
        return changes

    def _checked(self, proposer: Proposer, changes: Any) -> dict[str, Any]:
        allowed = self._plan.open_to(proposer)
        if not (isinstance(changes, Mapping) and changes.keys() <= allowed.keys()):
            raise InputError(
                f"A proposal is a dict of {format_list(allowed)}, not {short_repr(changes)}."
            )
        # NumPy's numbers and tuples are fine, as what JSON makes of them.
        plain = json.loads(json.dumps(dict(changes), default=_as_json))
        for name, value in plain.items():
            try:
                allowed[name].check(value)
            except ValueError as error:
                raise NoProposal(f"Its {name} cannot be used: {error}.") from None
        return dict(plain)


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__fspath__"):
        return str(value)
    raise InputError(f"A proposal holds a {type(value).__name__}. Save it, and propose its path.")


def _loaded(reference: str) -> Any:
    function = functions.load(reference)
    try:
        signature = inspect.signature(function)
        signature.bind(**{name: None for name in _OFFERED if name in signature.parameters})
    except (TypeError, ValueError):
        raise InputError(
            f"{short_repr(reference, 200)} must take only {format_list(_OFFERED)}."
        ) from None
    return function


def _diagnosis(failures: FailureAnalysis) -> str:
    """The line of a round's log that says what was failing when it was proposed."""
    if failures.commonest_cause is None:
        return ""
    cause = failures.commonest_cause.replace("_", " ")
    checked = pluralize(failures.checked, "case")
    return f"{failures.failing:,} of {checked} fail, most often by “{cause}”."
