"""The proposer that searches the declared ranges and choices, with Optuna.

It uses the tree-structured Parzen estimator (TPE) for one objective, and NSGA-II for several.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import optuna
from optuna import distributions, samplers
from optuna.trial import TrialState, create_trial

from ragjury._features.tuning.config import Parameter
from ragjury._records.metric import Metric
from ragjury._records.study import TUNING, Round

# After so many draws in a row that were tried before, the search space counts as exhausted.
_MAX_DRAWS = 200
# A guided sampler may keep returning to a known point, so any further draws are random.
_MAX_GUIDED_DRAWS = 5
# A third of the rounds, within these limits, explore at random before the sampler takes over.
_MIN_STARTUP_TRIALS = 3
_MAX_STARTUP_TRIALS = 20
# A person who reads the parameter file has no use for more.
_SIGNIFICANT_DIGITS = 3


class _Suggestion(NamedTuple):
    # It is `None` if the search space is exhausted.
    point: dict[str, Any] | None
    # The trial that awaits the point's result. A point that was drawn at random has none.
    trial: optuna.Trial | None = None


class OptunaSearch:
    """The search of one proposer.

    Nothing of it is stored but the study's rounds. After a restart it replays them, and so makes
    the proposals that it would have made.

    Args:
        rounds: The number of rounds that this proposer gets.
        first_round: The number of the first of them.
    """

    def __init__(
        self,
        parameters: Mapping[str, Parameter],
        objectives: Sequence[Metric],
        *,
        rounds: int,
        first_round: int,
        seed: int,
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._parameters = parameters
        self._space = {name: _distribution(parameter) for name, parameter in parameters.items()}
        self._guided = optuna.create_study(
            directions=[_direction(metric) for metric in objectives],
            sampler=_sampler(len(objectives), rounds, seed),
        )
        self._random = optuna.create_study(sampler=samplers.RandomSampler(seed))
        self._first_round = first_round
        self._next_unreported = first_round
        # The best parameters when this proposer began, which each of its points modifies.
        self._base: dict[str, Any] = {}
        self._last_suggestion: _Suggestion | None = None

    def propose(self, rounds: Sequence[Round]) -> dict[str, Any] | None:
        """Return a point that none of the rounds so far has tried, or `None` if there is none."""
        if not self._guided.trials:
            # Of the earlier rounds only the best is comparable. The others had other values of the
            # parameters that this proposer cannot change.
            best = [round_ for round_ in rounds[: self._first_round] if round_.was_in_force][-1]
            self._base = best.parameters
            self._add_as_trial(best)
        for round_ in rounds[self._next_unreported :]:
            # After a restart there is no last suggestion, so it is drawn again.
            suggestion = self._last_suggestion or self._suggest(rounds[: round_.number])
            self._report(suggestion, round_)
            self._last_suggestion = None
            self._next_unreported += 1
        self._last_suggestion = self._suggest(rounds)
        return self._last_suggestion.point

    def _report(self, suggestion: _Suggestion, round_: Round) -> None:
        """Tell the sampler the result of the round that a suggestion was made for."""
        point, trial = suggestion
        values = round_.objective_values(TUNING)
        was_tried = point is not None and self._base | point == round_.parameters
        if trial and was_tried and values:
            self._guided.tell(trial, values)
            return
        if trial:
            self._guided.tell(trial, state=TrialState.FAIL)
        self._add_as_trial(round_)

    def _add_as_trial(self, round_: Round) -> None:
        """Show the sampler a result that it did not ask for."""
        if values := round_.objective_values(TUNING):
            point = {name: round_.parameters[name] for name in self._space}
            # Optuna refuses a point outside its space, which then teaches it nothing.
            with suppress(ValueError):
                trial = create_trial(params=point, distributions=self._space, values=values)
                self._guided.add_trial(trial)

    def _suggest(self, rounds: Sequence[Round]) -> _Suggestion:
        tried = [round_.parameters for round_ in rounds]
        for draw in range(_MAX_DRAWS):
            is_guided = draw < _MAX_GUIDED_DRAWS
            sampler = self._guided if is_guided else self._random
            trial = sampler.ask(self._space)
            point = {
                name: _rounded(self._parameters[name], value)
                for name, value in trial.params.items()
            }
            if self._base | point not in tried:
                return _Suggestion(point, trial if is_guided else None)
            if is_guided:
                self._guided.tell(trial, state=TrialState.FAIL)
        return _Suggestion(None)


def _direction(metric: Metric) -> Literal["maximize", "minimize"]:
    return "maximize" if metric.higher_is_better else "minimize"


def _sampler(objectives: int, rounds: int, seed: int) -> samplers.BaseSampler:
    startup_trials = min(max(rounds // 3, _MIN_STARTUP_TRIALS), _MAX_STARTUP_TRIALS)
    if objectives == 1:
        return samplers.TPESampler(n_startup_trials=startup_trials, seed=seed)
    return samplers.NSGAIISampler(population_size=startup_trials, seed=seed)


def _distribution(parameter: Parameter) -> distributions.BaseDistribution:
    low, high = parameter.low, parameter.high
    if low is None or high is None:
        return distributions.CategoricalDistribution(parameter.choices)
    if parameter.is_integer:
        return distributions.IntDistribution(int(low), int(high), log=parameter.log)
    return distributions.FloatDistribution(low, high, log=parameter.log)


def _rounded(parameter: Parameter, value: Any) -> Any:
    """Round a real number to its significant digits, unless that takes it out of its range."""
    if parameter.low is None or parameter.high is None or parameter.is_integer:
        return value
    if value == 0:
        return 0.0
    magnitude = math.floor(math.log10(abs(value)))
    rounded = round(value, _SIGNIFICANT_DIGITS - 1 - magnitude)
    return rounded if parameter.low <= rounded <= parameter.high else value
