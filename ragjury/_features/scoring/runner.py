"""Carrying out a scoring plan: estimate the judge's cost, record the plan, then compute it.

A score is stored as soon as its batch is done, so resuming scores whatever has no row yet.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ragjury._core import job_lease
from ragjury._core.job_lease import JobLease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.scoring import composite, local_runner
from ragjury._features.scoring.named_judge import VersionedJudge
from ragjury._features.scoring.options import (
    BudgetTooSmall,
    ReplacesScores,
    ScoringOptions,
    ScoringWarning,
)
from ragjury._features.scoring.plan import PlanRequest, ScoringPlan, plan_scoring
from ragjury._features.scoring.registry import BoundMetric
from ragjury._features.scoring.subset import chosen_outputs
from ragjury._formatting import format_list, short_repr
from ragjury._records.case import Case
from ragjury._records.job import JobEnding, ProgressCallback, ScoreRequest
from ragjury._records.llm import Usage, dollars
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import jobs, judge_cache, judges, runs, scores
from ragjury._store.database import Transaction

if TYPE_CHECKING:
    from ragjury._features.scoring.judge_runner import JudgeRunner, Load, Todo


class ScoringFailed(ServiceError):
    """A service failed during a scoring, which can be resumed."""

    # The failure alone, without the advice to resume.
    cause = ""


@dataclass
class ScoringOutcome:
    """What happened while a plan was carried out."""

    plan: ScoringPlan
    # The metrics that were scored anew, because their version or settings had changed.
    replaced_metrics: list[str] = field(default_factory=list)
    # The composite and the blends that were removed, because one of their parts had changed.
    removed_metrics: list[str] = field(default_factory=list)
    is_over_budget: bool = False
    # It is None if no case needed the judge.
    judge_usage: Usage | None = None


def score_run(
    workspace: Workspace,
    run: RunInfo,
    options: ScoringOptions,
    progress: ProgressCallback | None = None,
) -> ScoringOutcome:
    """Plan the scoring of a stored run, and carry it out in this process."""
    plan = plan_scoring(workspace, PlanRequest.for_run(run, options))
    outcome = carry_out_plan(workspace, run, options, plan, progress)
    local_runner.pack_older_metrics(workspace, run)
    return outcome


def estimate_scoring(workspace: Workspace, run: RunInfo, options: ScoringOptions) -> Usage:
    """Estimate what `score_run` would take from the judge. It makes one trial call."""
    plan = plan_scoring(workspace, PlanRequest.for_run(run, options))
    runner = ScoringRunner(workspace, options, plan)
    runner.estimate_run(run)
    return runner.estimate


def estimate_on_stand_ins(
    workspace: Workspace, plan: ScoringPlan, cases: Sequence[Case], total: int, budget: float | None
) -> Usage:
    """Estimate a plan's usage on `total` cases that do not exist yet, from some like them."""
    if not plan.judged:
        return Usage()
    return _judge_runner(workspace, plan, budget, Usage()).estimate_like(cases, plan.judged, total)


def carry_out_plan(
    workspace: Workspace,
    run: RunInfo,
    options: ScoringOptions,
    plan: ScoringPlan,
    progress: ProgressCallback | None = None,
) -> ScoringOutcome:
    """Score a stored run on a plan's metrics, in this process."""
    runner = ScoringRunner(workspace, options, plan)
    needs_job = plan.judged or options.is_partial
    if needs_job:
        job_lease.wait_until_free(workspace, run)
    with _unless_gone(workspace, run):
        runner.estimate_run(run)
        with workspace.write() as tx:
            if needs_job:
                job_lease.require_free(tx, run)
            runner.record_plan(tx, run.id)
    return runner.finish(run, progress)


@contextmanager
def _unless_gone(workspace: Workspace, run: RunInfo) -> Iterator[None]:
    """Name the cause if a run goes while it is scored, which can show as almost any error."""
    try:
        yield
    except Exception:
        is_gone = False
        with suppress(ServiceError), workspace.read() as tx:
            is_gone = runs.revision(tx, run.id) is None
        if not is_gone:
            raise
        name = short_repr(run.name, 100)
        raise InputError(
            f"The run {name} was deleted or replaced while it was being scored."
        ) from None


def checked_budget(workspace: Workspace, plan: ScoringPlan, budget: float | None) -> float | None:
    """Return the budget that a plan's judge will have: this one, or else that of the settings.

    A budget for a model with no known price is refused now, rather than later in a worker.
    """
    if not plan.judged:
        return budget
    return _judge_runner(workspace, plan, budget, Usage()).usage_tracker.budget


def _judge_runner(
    workspace: Workspace, plan: ScoringPlan, budget: float | None, spent: Usage
) -> "JudgeRunner":
    # The import is here because it loads the judge's client, which most scorings do not need.
    from ragjury._features.scoring.judge_runner import JudgeRunner

    return JudgeRunner(workspace, plan.judged, budget, spent)


class ScoringRunner:
    """The three steps of a scoring, for callers that must do something between them.

    Call `estimate_run` or `estimate_cases`, then `record_plan`, then `finish`. A worker passes the
    `lease` of its job, and what the job has `spent` so far. Without a lease, a plan that needs
    the judge starts a job of its own.
    """

    def __init__(
        self,
        workspace: Workspace,
        options: ScoringOptions,
        plan: ScoringPlan,
        lease: JobLease | None = None,
        spent: Usage | None = None,
    ) -> None:
        self.estimate = Usage()
        self._workspace = workspace
        self._options = options
        self._plan = plan
        self._lease = lease
        self._owns_job = lease is None
        self._spent = spent or Usage()
        self._outcome = ScoringOutcome(plan)
        # Gives a case by its position, while a new run's cases are still in memory.
        self._case_at: Callable[[int], Case] | None = None
        # The ids of the outputs to score, if those are not all.
        self._only: list[int] | None = None

    @cached_property
    def _judge(self) -> "JudgeRunner":
        return _judge_runner(self._workspace, self._plan, self._options.budget, self._spent)

    def estimate_cases(
        self, case_at: Callable[[int], Case], total: int, columns: Collection[str]
    ) -> None:
        """Estimate the judge's usage on cases that are not stored yet, and have it confirmed.

        `case_at` gives a case by its position in the run.
        """
        self._case_at = case_at

        def load(positions: list[int]) -> dict[int, Case]:
            return {position: case_at(position) for position in positions}

        judged = self._plan.judged
        todo = dict.fromkeys(range(total), judged) if judged else {}
        self._estimate(todo, load, columns)

    def estimate_run(self, run: RunInfo) -> None:
        """Estimate the judge's usage on a stored run, and have it confirmed."""
        self._choose_outputs(run)
        with self._workspace.read() as tx:
            stored = {metric.name: metric for metric in scores.list_metrics(tx, run.id)}
        changed = [
            metric
            for metric in self._plan.metrics
            if metric.name in stored and stored[metric.name].fingerprint != metric.fingerprint
        ]
        if changed and run.window:
            raise InputError(
                f"The stream has {format_list(metric.name for metric in changed)} with other "
                "settings, and a change would remove them outside this window too. "
                f"Score all of {short_repr(run.whole_name)} to change them."
            )
        replaced = [metric.name for metric in changed if metric.is_judged]
        finished = [metric.name for metric in changed if stored[metric.name].aggregate]
        if finished and self._only and len(self._only) < run.cases:
            raise InputError(
                f"{short_repr(run.name, 100)} has finished scores of {format_list(finished)} with "
                "another version or other settings, and a few new ones would replace them all. "
                "Score all its cases, or try a named judge with `ragjury judge measure`."
            )
        todo = self._cases_to_judge(run, retry_errors=self._plan.retry_errors)
        self._estimate(todo, self._load_cases, run.columns, replaced)

    def record_plan(self, tx: Transaction, run_id: int) -> None:
        """Store the plan's metrics as pending, in place of any that had other settings."""
        runs.touch(tx, run_id)
        stored = {metric.name: metric for metric in scores.list_metrics(tx, run_id)}
        for metric in self._plan.metrics:
            evaluator = metric.evaluator
            if isinstance(evaluator, VersionedJudge) and not judges.named(tx, evaluator.judge_name):
                raise InputError(f"The judge {short_repr(evaluator.judge_name)} was deleted.")
            earlier = stored.get(metric.name)
            if earlier is None or earlier.fingerprint != metric.fingerprint:
                scores.add_metric(tx, run_id, metric.metric, metric.fingerprint, metric.settings)
                if earlier:
                    self._outcome.replaced_metrics.append(metric.name)
                continue
            if earlier.metric != metric.metric:
                # The role and the description can change without changing any score.
                scores.update_declaration(tx, earlier.id, metric.metric)
            if self._plan.retry_errors and (not earlier.aggregate or earlier.aggregate.errors):
                scores.forget_errors(tx, earlier.id)
        self._remove_outdated_combinations(tx, run_id)
        # The job of a partial scoring is the record of why the other cases are pending.
        if self._owns_job and (self._plan.judged or self._options.is_partial):
            self._start_job(tx, run_id)

    def finish(self, run: RunInfo, progress: ProgressCallback | None = None) -> ScoringOutcome:
        """Compute every score of the recorded plan that is still missing."""
        self._choose_outputs(run)
        # A worker keeps its own lease alive.
        heartbeat = self._lease.working() if self._lease and self._owns_job else nullcontext()
        try:
            with _unless_gone(self._workspace, run), heartbeat:
                self._compute(run, self._progress_reporter(progress))
        except ServiceError as error:
            command = f"ragjury score {short_repr(run.name, 100)}"
            failure = ScoringFailed(f"{error} What was scored is kept: `{command}` resumes.")
            failure.cause = str(error)
            raise failure from None
        return self._outcome

    def _choose_outputs(self, run: RunInfo) -> None:
        if self._options.is_partial and self._only is None:
            self._only = chosen_outputs(self._workspace, run, self._options)

    def _estimate(
        self, todo: "Todo", load: "Load", columns: Collection[str], replaced: Sequence[str] = ()
    ) -> None:
        # This comes before the plan is recorded, so that a wrong key or model replaces no scores.
        warnings: list[ScoringWarning] = []
        if replaced:
            warnings.append(ReplacesScores(replaced))
        if todo:
            check_for_cancel = self._lease.check if self._lease else lambda: None
            self.estimate = self._judge.estimate(todo, load, columns, check_for_cancel)
            self._save_usage()
            budget = self._judge.usage_tracker.budget
            if budget is not None and (self.estimate.cost or 0) > budget:
                if replaced:
                    raise InputError(
                        f"This replaces the scores of {format_list(replaced)}, judged differently. "
                        f"The budget of {dollars(budget)} will not be enough. Nothing was changed."
                    )
                warnings.append(BudgetTooSmall(budget))
        if self._options.confirm:
            self._options.confirm(self.estimate, warnings)

    def _cases_to_judge(self, run: RunInfo, *, retry_errors: bool) -> "Todo":
        """Find the judged metrics that each output still needs."""
        if not self._plan.judged:
            return {}
        with self._workspace.read() as tx:
            stored = {(m.name, m.fingerprint): m for m in scores.list_metrics(tx, run.id)}
            needed: dict[int, list[BoundMetric]] = {
                output_id: [] for output_id in self._only or runs.output_ids(tx, run)
            }
            for metric in self._plan.judged:
                run_metric = stored.get((metric.name, metric.fingerprint))
                values = scores.values(tx, run, run_metric) if run_metric else {}
                for output_id, metrics in needed.items():
                    if output_id not in values or (retry_errors and values[output_id] == "error"):
                        metrics.append(metric)
        return {output_id: metrics for output_id, metrics in needed.items() if metrics}

    def _load_cases(self, output_ids: list[int]) -> dict[int, Case]:
        with self._workspace.read() as tx:
            return runs.load_cases(tx, output_ids)

    def _remove_outdated_combinations(self, tx: Transaction, run_id: int) -> None:
        planned = {metric.name: metric.fingerprint for metric in self._plan.metrics}
        for name, settings in scores.settings_of(tx, run_id).items():
            parts = settings.get(composite.PARTS, {})
            if any(planned.get(part, stored) != stored for part, stored in parts.items()):
                scores.remove_metric(tx, run_id, name)
                self._outcome.removed_metrics.append(name)

    def _start_job(self, tx: Transaction, run_id: int) -> None:
        options, judged = self._options, self._plan.judged
        request = ScoreRequest(
            metrics=[
                metric.name for metric in (self._plan.metrics if options.is_partial else judged)
            ],
            budget=self._judge.usage_tracker.budget if judged else None,
            queue=options.queue,
            sample=options.sample,
        )
        self._lease = job_lease.start_job(
            self._workspace, tx, request, run_id=run_id, estimate=self.estimate
        )
        if judged:
            jobs.add_usage(tx, self._lease.job_id, self._judge.usage_tracker.take_unsaved())

    def _progress_reporter(self, progress: ProgressCallback | None) -> ProgressCallback:
        """Make a callback that tells the job of every step, and the user only of changes."""
        last_done: int | None = None

        def report(done: int, total: int) -> None:
            nonlocal last_done
            if self._lease:
                self._lease.report(done, total)
            if progress and done != last_done:
                progress(done, total)
            last_done = done

        return report

    def _compute(self, run: RunInfo, progress: ProgressCallback) -> None:
        if local_metrics := self._plan.local:
            local_runner.compute(
                self._workspace,
                run,
                local_metrics,
                self._options,
                progress,
                self._case_at,
                self._only,
            )
        # The judge is always called from this process, so that its budget and limits hold overall.
        if self._plan.judged:
            self._ask_the_judge(run, progress)
        # The composite and the blends come last, because they read the other metrics' scores.
        for metric in self._plan.metrics:
            if metric.is_combination:
                local_runner.compute_combination(self._workspace, run, metric)

    def _ask_the_judge(self, run: RunInfo, progress: ProgressCallback) -> None:
        assert self._lease
        run_metrics = local_runner.unfinished_metrics(self._workspace, run, self._plan.judged)
        metric_ids = {metric.name: metric.id for metric in run_metrics}
        todo = self._cases_to_judge(run, retry_errors=False)

        def save(by_name: Mapping[str, Mapping[int, Score]], invalid_keys: Sequence[str]) -> None:
            by_id = {metric_ids[name]: new_scores for name, new_scores in by_name.items()}
            with self._workspace.write() as tx:
                local_runner.store_scores(tx, run, by_id)
                # Otherwise, retrying the errors would only find the same replies in the cache.
                judge_cache.forget(tx, invalid_keys)

        def report(judged_cases: int) -> None:
            total = len(self._only) if self._only else run.cases
            progress(total - len(todo) + judged_cases, total)

        is_within_budget = True
        try:
            if todo:
                is_within_budget = self._judge.run(
                    todo, self._load_cases, run.columns, save, self._lease.job_id, report
                )
        finally:
            self._save_usage()
        local_runner.save_aggregates(self._workspace, run, run_metrics)

        if not is_within_budget:
            self._lease.ending = JobEnding("over_budget")
            self._outcome.is_over_budget = True
        if todo:
            self._outcome.judge_usage = self._judge.usage_tracker.usage

    def _save_usage(self) -> None:
        if self._lease:
            with self._workspace.write() as tx:
                jobs.add_usage(tx, self._lease.job_id, self._judge.usage_tracker.take_unsaved())
