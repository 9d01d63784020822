"""The proposer that searches the declared ranges and choices, with Optuna."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import optuna
from optuna import distributions, samplers
from optuna.trial import TrialState, create_trial

from ragjury._features.tuning.config import Parameter, rounded
from ragjury._records.study import TUNING, Round

# After so many points in a row that were tried before, the space counts as used up.
_MOST_REPEATS = 200
# A guided sampler may keep returning to a known point, so from here on they are drawn at random.
_GUIDED_REPEATS = 5


class Search:
    """It has no state but the rounds: after a restart, it goes through them again."""

    def __init__(
        self, space: Mapping[str, Parameter], rising: Sequence[bool], rounds: int, seed: int
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._parameters = space
        self._space = {name: _distribution(one) for name, one in space.items()}
        first = min(max(rounds // 3, 3), 20)
        self._study = optuna.create_study(
            directions=["maximize" if is_rising else "minimize" for is_rising in rising],
            sampler=samplers.TPESampler(n_startup_trials=first, seed=seed)
            if len(rising) == 1
            else samplers.NSGAIISampler(population_size=first, seed=seed),
        )
        self._random = optuna.create_study(sampler=samplers.RandomSampler(seed))
        self._asked: tuple[optuna.Trial | None, dict[str, Any] | None] | None = None
        self._told = 0

    def propose(self, rounds: Sequence[Round], first: int) -> dict[str, Any] | None:
        """`rounds` are all so far, and `first` is the number of this proposer's first."""
        if not self._study.trials:
            # The others were tried beside other values of the parameters that it cannot change.
            best = [r for r in rounds[:first] if r.decision in ("start", "accepted")][-1]
            self._base = best.parameters
            self._learn(best)
        for done in rounds[first + self._told :]:
            trial, point = self._asked or self._ask(rounds[: done.number])
            self._asked, self._told = None, self._told + 1
            values = done.values(TUNING)
            is_same = point is not None and self._base | point == done.parameters
            if trial and is_same and values:
                self._study.tell(trial, values)
            else:
                if trial:
                    self._study.tell(trial, state=TrialState.FAIL)
                self._learn(done)
        self._asked = self._ask(rounds)
        return self._asked[1]

    def _learn(self, done: Round) -> None:
        if values := done.values(TUNING):
            point = {name: done.parameters[name] for name in self._space}
            with suppress(ValueError):
                trial = create_trial(params=point, distributions=self._space, values=values)
                self._study.add_trial(trial)

    def _ask(self, rounds: Sequence[Round]) -> tuple[optuna.Trial | None, dict[str, Any] | None]:
        tried = [one.parameters for one in rounds]
        for attempt in range(_MOST_REPEATS):
            is_guided = attempt < _GUIDED_REPEATS
            trial = (self._study if is_guided else self._random).ask(self._space)
            point = {name: self._tidy(name, value) for name, value in trial.params.items()}
            if self._base | point not in tried:
                return trial if is_guided else None, point
            if is_guided:
                self._study.tell(trial, state=TrialState.FAIL)
        return None, None

    def _tidy(self, name: str, value: Any) -> Any:
        one = self._parameters[name]
        if one.low is None or one.high is None or one.is_whole:
            return value
        return short if one.low <= (short := rounded(value)) <= one.high else value


def _distribution(one: Parameter) -> distributions.BaseDistribution:
    if one.low is None or one.high is None:
        return distributions.CategoricalDistribution(one.choices)
    if one.is_whole:
        return distributions.IntDistribution(int(one.low), int(one.high), log=one.log)
    return distributions.FloatDistribution(one.low, one.high, log=one.log)
