"""Scoring the metrics that need the judge: first an estimate, then many cases at once."""

import math
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ragjury._core.judge_session import JudgeSession
from ragjury._core.workspace import Workspace
from ragjury._features.scoring.apply import apply_judged
from ragjury._features.scoring.named_judge import VersionedJudge
from ragjury._features.scoring.registry import BoundMetric
from ragjury._judge.client import with_model
from ragjury._judge.usage_tracker import OverBudget
from ragjury._records.case import Case, columns_of
from ragjury._records.llm import Judge, Subject, Usage
from ragjury._records.metric import Score
from ragjury._store.bulk import batches
from ragjury.text import sentences

# The metrics that each case still needs, by the key that `Load` knows the case by.
Todo = Mapping[int, Sequence[BoundMetric]]
Load = Callable[[list[int]], Mapping[int, Case]]
# Stores scores, by metric name and case key, and forgets the cached replies with the given keys.
Save = Callable[[dict[str, dict[int, Score]], list[str]], None]

# The estimate's dry run ends once this many cases have needed a call.
_MAX_DRY_RUN_CASES = 100
_CASES_PER_LOAD = 200
_CLAIMS_PER_SENTENCE = 1.3
_MAX_EXPECTED_CLAIMS = 50


class _Task(NamedTuple):
    """One metric to score on one case."""

    key: int
    case: Case
    bound_metric: BoundMetric


class JudgeRunner:
    """Scores cases with the judge, within one budget.

    Making one raises an `InputError` if a model that the metrics need is not configured, or has no
    price although there is a budget.
    """

    def __init__(
        self,
        workspace: Workspace,
        metrics: Sequence[BoundMetric],
        budget: float | None,
        spent: Usage,
    ) -> None:
        def any_needs(model: str) -> bool:
            return any(model in bound_metric.extra_settings for bound_metric in metrics)

        asking = [metric for metric in metrics if "judge_model" in metric.extra_settings]
        own_models = [model for metric in asking if (model := _own_model(metric))]
        # Judges that all name their models need none from the environment.
        if own_models and len(own_models) == len(asking):
            workspace = replace(workspace, judge_model=own_models[0])
        self._session = JudgeSession(
            workspace,
            budget,
            spent,
            asks=any_needs("judge_model"),
            embeds=any_needs("embedding_model"),
            moderates=any_needs("moderation_model"),
            other_models=own_models,
        )
        self.usage_tracker = self._session.usage_tracker

    def estimate(
        self, todo: Todo, load: Load, columns: Collection[str], tick: Callable[[], None]
    ) -> Usage:
        """Estimate what `run` would use. This makes one trial call to each model that is needed."""

        def sample() -> Iterator[tuple[int, Case]]:
            for keys in batches(_shuffled(todo), _MAX_DRY_RUN_CASES):
                yield from load(keys).items()

        async def score_case(keyed_case: tuple[int, Case], judge: Judge) -> None:
            key, case = keyed_case
            for bound_metric in todo[key]:
                await _score(bound_metric, case, columns, judge)

        return self._session.estimate(
            sample(),
            len(todo),
            score_case,
            expected_claims=lambda keyed_case: _expected_claims(keyed_case[1]),
            max_uncached_items=_MAX_DRY_RUN_CASES,
            trial_call=True,
            tick=tick,
            subject=lambda keyed_case: _subject(keyed_case[1]),
        )

    def estimate_like(
        self, cases: Sequence[Case], metrics: Sequence[BoundMetric], total: int
    ) -> Usage:
        """Estimate the usage on `total` cases like these, without any call."""

        async def score_case(case: Case, judge: Judge) -> None:
            for bound_metric in metrics:
                await _score(bound_metric, case, columns_of(case), judge)

        return self._session.estimate(
            cases,
            total,
            score_case,
            expected_claims=_expected_claims,
            max_uncached_items=_MAX_DRY_RUN_CASES,
        )

    def run(
        self,
        todo: Todo,
        load: Load,
        columns: Collection[str],
        save: Save,
        job_id: int,
        progress: Callable[[int], None],
    ) -> bool:
        """Score the cases, and return whether the budget was enough for all of them.

        `progress` gets the number of cases that are done. It may raise, to stop the scoring.
        """
        metrics_left = {key: len(metrics) for key, metrics in todo.items()}

        async def score(task: _Task, judge: Judge) -> tuple[_Task, Score]:
            case_score = await _score(task.bound_metric, task.case, columns, judge)
            metrics_left[task.key] -= 1
            if not metrics_left[task.key]:
                del metrics_left[task.key]
            return task, case_score

        def save_by_metric(scored: list[tuple[_Task, Score]], invalid_keys: list[str]) -> None:
            by_metric: dict[str, dict[int, Score]] = {}
            for task, case_score in scored:
                by_metric.setdefault(task.bound_metric.metric.name, {})[task.key] = case_score
            save(by_metric, invalid_keys)

        try:
            self._session.run_in_order(
                _task_batches(todo, load),
                score,
                save_by_metric,
                job_id=job_id,
                tick=lambda: progress(len(todo) - len(metrics_left)),
                # With more tasks than calls under way, a freed slot finds a request waiting.
                items_per_call=2,
                ration_budget=True,
                subject=lambda task: _subject(task.case),
            )
        except OverBudget:
            return False
        return True


def _subject(case: Case) -> Subject:
    return Subject([case.question or ""], case.id)


def _own_model(bound_metric: BoundMetric) -> str | None:
    evaluator = bound_metric.evaluator
    return evaluator.model if isinstance(evaluator, VersionedJudge) else None


async def _score(
    bound_metric: BoundMetric, case: Case, columns: Collection[str], judge: Judge
) -> Score:
    if isinstance(evaluator := bound_metric.evaluator, VersionedJudge):
        judge = with_model(judge, evaluator.model, evaluator.temperature)
    return await apply_judged(bound_metric, case, columns, judge)


def _task_batches(todo: Todo, load: Load) -> Iterator[list[_Task]]:
    for keys in batches(_shuffled(todo), _CASES_PER_LOAD):
        cases = load(keys)
        yield [
            _Task(key, cases[key], bound_metric)
            for key in keys
            if key in cases
            for bound_metric in todo[key]
        ]


def _shuffled(todo: Todo) -> list[int]:
    """Shuffle the keys, so that the estimate, and a job that stops early, cover a random sample."""
    keys = list(todo)
    random.Random(0).shuffle(keys)
    return keys


def _expected_claims(case: Case) -> int:
    text = case.answer or " ".join(case.reference or ())
    claims = math.ceil(len(sentences(text)) * _CLAIMS_PER_SENTENCE)
    return min(max(claims, 1), _MAX_EXPECTED_CLAIMS)
