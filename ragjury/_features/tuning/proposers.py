"""Getting the next candidate from a proposer. Nothing here sees more than the tuning split."""

import copy
import inspect
import json
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, describe_error
from ragjury._features.failures import analyse_failures
from ragjury._features.results import load_results, load_score_vector
from ragjury._features.tuning import llm_proposer
from ragjury._features.tuning.config import Proposer, StudyConfig
from ragjury._features.tuning.trials import Trials
from ragjury._formatting import format_list, short_repr
from ragjury._judge.endpoints import judge_endpoint
from ragjury._judge.requests import CaseError
from ragjury._records.case import Case
from ragjury._records.llm import Judge
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._records.study import TUNING, FailureCount, Reason, ReasonKind, Round, Study
from ragjury._store import runs
from ragjury._targets import functions

if TYPE_CHECKING:
    from ragjury._features.tuning.optuna_proposer import OptunaSearch

# A user's function may take any of these.
_FUNCTION_ARGUMENTS = ("parameters", "cases", "failed", "round")
# This stands for a cause of failure where none is known.
_BELOW_AVERAGE = "low"
_MAX_IDEA_LENGTH = 1_000


class _NoProposal(Exception):
    """The proposer has no usable candidate for this round."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.kind)
        self.reason = reason


@dataclass(frozen=True)
class _BestRun:
    """What proposers are shown of the best round's run on the tuning split."""

    round_number: int
    cases: list[Case]
    failed_by_cause: dict[str, list[Case]]
    diagnosis: FailureCount | None


class Proposers:
    """The proposers of one study, which take their turns in the order of its file.

    Creating this checks that each of them can work, before the target is asked any question.
    """

    def __init__(self, config: StudyConfig, judge_model: str | None) -> None:
        self._config = config
        self._functions = {
            proposer.function: _load_function(proposer.function)
            for proposer in config.proposers
            if proposer.function
        }
        if any(proposer.kind == "llm" for proposer in config.proposers):
            # This raises if no judge is connected.
            judge_endpoint(judge_model)
        # By the proposer's position in the file.
        self._searches: dict[int, OptunaSearch] = {}
        self._best_run: _BestRun | None = None

    def next_round(self, trials: Trials, study: Study) -> Round:
        """Return the next round: with new parameters to try, or decided as having no proposal."""
        number = len(study.rounds)
        position = self._config.schedule[number - 1]
        proposer = self._config.proposers[position]
        first_round = self._config.schedule.index(position) + 1
        best = study.best
        best_run = self._load_best_run(trials, study)
        name = proposer.function.rpartition(":")[2] if proposer.function else proposer.kind
        round_ = Round(number, name, best.parameters, best.number, diagnosis=best_run.diagnosis)
        idea = ""
        try:
            if proposer.kind == "optuna":
                changes = self._search(trials, study, position, first_round)
            elif proposer.kind == "llm":
                turn = number - first_round
                changes, idea = self._ask_model(trials, study, proposer, best_run, turn)
            else:
                changes = self._call_function(proposer, round_, best_run)
            parameters = best.parameters | self._checked_changes(proposer, changes)
            _check_untried(study, parameters)
        except _NoProposal as no_proposal:
            return replace(round_, decision="no proposal", reason=no_proposal.reason)
        return replace(round_, parameters=parameters, idea=idea)

    def _load_best_run(self, trials: Trials, study: Study) -> _BestRun:
        if self._best_run is None or self._best_run.round_number != study.best.number:
            run = trials.run(study, study.best, TUNING)
            objective = self._config.objectives[0]
            self._best_run = _analyse(trials.workspace, study.best, run, objective)
        return self._best_run

    def _search(
        self, trials: Trials, study: Study, position: int, first_round: int
    ) -> dict[str, Any]:
        # Imported here, so that only a study that searches loads Optuna.
        from ragjury._features.tuning.optuna_proposer import OptunaSearch

        if position not in self._searches:
            proposer = self._config.proposers[position]
            self._searches[position] = OptunaSearch(
                self._config.parameters_of(proposer),
                trials.objectives(study),
                rounds=proposer.rounds,
                first_round=first_round,
                seed=self._config.seed + position,
            )
        point = self._searches[position].propose(study.rounds)
        if point is None:
            raise _NoProposal(Reason(ReasonKind.SEARCH_EXHAUSTED))
        return point

    def _ask_model(
        self, trials: Trials, study: Study, proposer: Proposer, best_run: _BestRun, turn: int
    ) -> tuple[dict[str, Any], str]:
        """Have the model edit one parameter, each in its turn. Return that, and its reasoning."""
        if not best_run.failed_by_cause:
            raise _NoProposal(Reason(ReasonKind.NO_FAILING_CASE))
        editable = list(self._config.parameters_of(proposer).items())
        name, parameter = editable[turn % len(editable)]
        current = study.best.parameters[name]
        values = [round_.parameters[name] for round_ in study.rounds]
        request = llm_proposer.EditRequest(
            current=current,
            tried=[value for value in values if value != current],
            failed_by_cause=best_run.failed_by_cause,
            turn=turn,
        )

        async def ask(judge: Judge) -> llm_proposer.Proposal:
            if parameter.kind == "prompt":
                return await llm_proposer.propose_prompt(judge, request)
            return await llm_proposer.propose_rules(judge, request, _labels(best_run.cases))

        proposal = trials.ask_judge(study, ask)
        if isinstance(proposal, CaseError):
            raise _NoProposal(Reason(ReasonKind.UNUSABLE_REPLY, error=storable(str(proposal))))
        return {name: proposal.value}, proposal.reasoning[:_MAX_IDEA_LENGTH]

    def _call_function(self, proposer: Proposer, round_: Round, best_run: _BestRun) -> Any:
        function = self._functions[proposer.function or ""]
        # The function gets copies, which it may change.
        available = {
            "parameters": copy.deepcopy(round_.parameters),
            "cases": list(best_run.cases),
            "failed": [case for cases in best_run.failed_by_cause.values() for case in cases],
            "round": round_.number,
        }
        accepted = inspect.signature(function).parameters
        arguments = {name: value for name, value in available.items() if name in accepted}
        try:
            changes = function(**arguments)
        except (Exception, SystemExit) as error:
            # A fault in the user's code stops the study, instead of using up its rounds.
            # The traceback's first frame is this one, and its second is the user's function.
            frame = traceback.extract_tb(error.__traceback__)[:2][-1]
            raise InputError(
                f"{frame.filename}, line {frame.lineno}: {describe_error(error)}"
            ) from None
        if not changes:
            raise _NoProposal(Reason(ReasonKind.NOTHING_PROPOSED))
        return changes

    def _checked_changes(self, proposer: Proposer, changes: Any) -> dict[str, Any]:
        allowed = self._config.parameters_of(proposer)
        if not (isinstance(changes, Mapping) and changes.keys() <= allowed.keys()):
            raise InputError(
                f"A proposal must be a dict of {format_list(allowed)}, not {short_repr(changes)}."
            )
        # Tuples and NumPy's numbers are fine. They become what the parameter file will hold.
        values: dict[str, Any] = json.loads(json.dumps(dict(changes), default=_json_value))
        for name, value in values.items():
            try:
                allowed[name].check(value)
            except ValueError as error:
                message = storable(str(error))
                reason = Reason(ReasonKind.INVALID_VALUE, parameter=name, error=message)
                raise _NoProposal(reason) from None
        return values


def _check_untried(study: Study, parameters: dict[str, Any]) -> None:
    same = [round_.number for round_ in study.rounds if round_.parameters == parameters]
    if same:
        raise _NoProposal(Reason(ReasonKind.ALREADY_TRIED, earlier_round=same[0]))


def _analyse(workspace: Workspace, best: Round, run: RunInfo, objective: str) -> _BestRun:
    failures = analyse_failures(workspace, run)
    diagnosis = None
    if failures.commonest_cause:
        diagnosis = FailureCount(failures.failing, failures.checked, failures.commonest_cause.value)
    outputs_by_cause = {cause.value: ids for cause, ids in failures.outputs.items()}
    # With a metric of the user's own, no cause may be known.
    if not outputs_by_cause:
        outputs_by_cause = _below_average(workspace, run, objective)
    with workspace.read() as tx:
        cases = runs.load_cases(tx, runs.output_ids(tx, run))
    failed_by_cause = {
        cause: [cases[output_id] for output_id in output_ids]
        for cause, output_ids in outputs_by_cause.items()
    }
    return _BestRun(best.number, list(cases.values()), failed_by_cause, diagnosis)


def _below_average(workspace: Workspace, run: RunInfo, objective: str) -> dict[str, list[int]]:
    """Return the outputs that score worse than the mean on an objective, as if of one cause."""
    result = load_results(workspace, run)[objective]
    with workspace.read() as tx:
        values = load_score_vector(tx, run, result.source).values
    mean = fmean(values.values())
    if result.metric.higher_is_better:
        output_ids = [output_id for output_id, value in values.items() if value < mean]
    else:
        output_ids = [output_id for output_id, value in values.items() if value > mean]
    return {_BELOW_AVERAGE: output_ids} if output_ids else {}


def _labels(cases: list[Case]) -> set[str]:
    """Return every label that any of the cases expects."""
    labels = set()
    for case in cases:
        for expected in case.expected.values():
            values = expected if isinstance(expected, list) else [expected]
            labels |= {str(value) for value in values}
    return labels


def _json_value(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__fspath__"):
        return str(value)
    raise InputError(f"A proposal holds a {type(value).__name__}. Save it, and propose its path.")


def _load_function(reference: str) -> Callable[..., Any]:
    function: Callable[..., Any] = functions.load(reference)
    try:
        signature = inspect.signature(function)
        arguments = [name for name in _FUNCTION_ARGUMENTS if name in signature.parameters]
        signature.bind(**dict.fromkeys(arguments))
    except (TypeError, ValueError):
        raise InputError(
            f"{short_repr(reference, 200)} must take only {format_list(_FUNCTION_ARGUMENTS)}."
        ) from None
    return function
