"""Scoring a run: check and estimate, plan, then work. Resuming scores whatever has no row."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ragjury._core import job_lease
from ragjury._core.job_lease import JobLease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.scoring import local_runner, plan
from ragjury._features.scoring.composite import NAME as COMPOSITE
from ragjury._features.scoring.composite import PARTS
from ragjury._features.scoring.plan import ScoringOptions, ScoringPlan
from ragjury._features.scoring.registry import BoundMetric
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.case import Case
from ragjury._records.job import JobEnding, ProgressCallback, ScoreRequest
from ragjury._records.llm import Usage, dollars
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import jobs, judge_cache, runs, scores
from ragjury._store.database import Transaction

if TYPE_CHECKING:
    from ragjury._features.scoring.cluster import Cluster
    from ragjury._features.scoring.judge_runner import JudgeRunner, Load, Todo


def score_run(
    workspace: Workspace,
    run: RunInfo,
    order: ScoringOptions,
    progress: ProgressCallback | None = None,
) -> list[str]:
    """In this process. Returns notes for the user."""
    choice = plan.for_run(workspace, run, order)
    notes = score_chosen(workspace, run, order, choice, progress).notes
    local_runner.pack_older(workspace, run)
    return notes


def score_chosen(
    workspace: Workspace,
    run: RunInfo,
    order: ScoringOptions,
    choice: ScoringPlan,
    progress: ProgressCallback | None = None,
) -> "ScoringRunner":
    scoring = ScoringRunner(workspace, order, choice)
    if scoring.choice.judged:
        job_lease.wait_until_free(workspace, run)
    scoring.estimate_run(run)
    with workspace.write() as tx:
        if scoring.choice.judged:
            job_lease.require_free(tx, run)
        scoring.plan(tx, run.id)
    scoring.finish(run, progress)
    return scoring


class ScoringRunner:
    """A worker brings its `hold`. Otherwise work for the judge makes a job of its own."""

    def __init__(
        self,
        workspace: Workspace,
        order: ScoringOptions,
        choice: ScoringPlan,
        hold: JobLease | None = None,
        spent: Usage | None = None,
    ) -> None:
        self.workspace, self.order, self.choice = workspace, order, choice
        self.notes = list(choice.notes)
        self.estimate = Usage()
        # Whether the budget did.
        self.sufficed = True
        self._at_hand: Callable[[int], Case] | None = None
        self._hold, self._spent, self._owns_job = hold, spent or Usage(), hold is None

    @cached_property
    def _judge(self) -> "JudgeRunner":
        from ragjury._features.scoring.judge_runner import JudgeRunner

        return JudgeRunner(self.workspace, self.choice.judged, self.order.budget, self._spent)

    def estimate_cases(
        self, cases: Callable[[int], Case], total: int, columns: Collection[str]
    ) -> None:
        """For cases that are not stored yet. They are given by their place in the run."""
        self._at_hand = cases
        todo = dict.fromkeys(range(total), self.choice.judged) if self.choice.judged else {}
        self._estimate(todo, lambda keys: {key: cases(key) for key in keys}, columns)

    def estimate_run(self, run: RunInfo) -> None:
        with self.workspace.read() as tx:
            stored = {metric.name: metric for metric in scores.list_metrics(tx, run.id)}
        changed = [
            offer
            for offer in self.choice.offers
            if (old := stored.get(offer.metric.name)) and old.fingerprint != offer.fingerprint
        ]
        if changed and run.window:
            raise InputError(
                f"The stream has {format_list(o.metric.name for o in changed)} with other "
                "settings, and "
                f"a change would remove them outside this window too. Score all of "
                f"{short_repr(run.whole_name)} to change them."
            )
        replaced = [offer.metric.name for offer in changed if offer.is_judged]
        self._estimate(self._todo(run, self.choice.retries), self._load, run.columns, replaced)

    def _estimate(
        self, todo: "Todo", load: "Load", columns: Collection[str], replaced: Sequence[str] = ()
    ) -> None:
        # Before the plan, so that a wrong key or model replaces no scores.
        if todo:
            self.estimate = self._judge.estimate(
                todo, load, columns, self._hold.check if self._hold else lambda: None
            )
            self._save_usage()
        warnings = []
        if replaced:
            warnings.append(
                f"This replaces the scores of {format_list(replaced)}, judged differently."
            )
        if (
            todo
            and (budget := self._judge.usage_tracker.budget) is not None
            and (self.estimate.cost or 0) > budget
        ):
            warnings.append(f"The budget of {dollars(budget)} will not be enough.")
            if replaced:
                raise InputError(f"{' '.join(warnings)} Nothing was changed.")
        if self.order.review:
            self.order.review(self.estimate, warnings)

    def _todo(self, run: RunInfo, retries: bool) -> "Todo":
        if not self.choice.judged:
            return {}
        with self.workspace.read() as tx:
            stored = {(m.name, m.fingerprint): m for m in scores.list_metrics(tx, run.id)}
            todo: dict[int, list[BoundMetric]] = {key: [] for key in runs.output_ids(tx, run)}
            for offer in self.choice.judged:
                metric = stored.get((offer.metric.name, offer.fingerprint))
                done = scores.values(tx, run, metric) if metric else {}
                for key, offers in todo.items():
                    if key not in done or (retries and done[key] == "error"):
                        offers.append(offer)
        return {key: offers for key, offers in todo.items() if offers}

    def _load(self, output_ids: list[int]) -> dict[int, Case]:
        with self.workspace.read() as tx:
            return runs.load_cases(tx, output_ids)

    def plan(self, tx: Transaction, run_id: int) -> None:
        """Record what is to be scored."""
        runs.touch(tx, run_id)
        stored = {metric.name: metric for metric in scores.list_metrics(tx, run_id)}
        replaced = []
        for offer in self.choice.offers:
            old = stored.get(offer.metric.name)
            if old is None or old.fingerprint != offer.fingerprint:
                scores.add_metric(tx, run_id, offer.metric, offer.fingerprint, offer.settings)
                replaced += [old.name] if old else []
            elif self.choice.retries and (old.aggregate is None or old.aggregate.errors):
                scores.forget_errors(tx, old.id)
        if replaced:
            self.notes.append(
                f"Scored again, with a changed version or settings: {format_list(replaced)}."
            )
        parts = scores.settings_of(tx, run_id).get(COMPOSITE, {}).get(PARTS, {})
        if any(parts.get(o.metric.name) not in (None, o.fingerprint) for o in self.choice.offers):
            scores.remove_metric(tx, run_id, COMPOSITE)
            self.notes.append(f"Removed {COMPOSITE}, since a part of it changed. Score it again.")
        if self._owns_job and self.choice.judged:
            request = ScoreRequest(
                metrics=[offer.metric.name for offer in self.choice.judged],
                budget=self._judge.usage_tracker.budget,
            )
            self._hold = job_lease.start_job(
                self.workspace, tx, request, run_id=run_id, estimate=self.estimate
            )
            jobs.add_usage(tx, self._hold.job_id, self._judge.usage_tracker.take_unsaved())

    def finish(self, run: RunInfo, progress: ProgressCallback | None = None) -> None:
        try:
            with self._hold.working() if self._hold and self._owns_job else nullcontext():
                self._work(run, progress)
        except ServiceError as error:
            advice = (
                f"What was scored is kept: `ragjury score {short_repr(run.name, 100)}` goes on."
            )
            raise ServiceError(f"{error} {advice}") from None

    def _work(self, run: RunInfo, progress: ProgressCallback | None) -> None:
        told: list[int] = []

        def tell(done: int, total: int) -> None:
            if self._hold:
                self._hold.report(done, total)
            if progress and told[-1:] != [done]:
                progress(done, total)
            told[:] = [done]

        computed = [o for o in self.choice.offers if not (o.is_judged or o.is_composite)]
        with self._cluster(run) if computed else nullcontext() as cluster:
            local_runner.compute(self.workspace, run, computed, tell, self._at_hand, cluster)
        if self.choice.judged:
            self._ask_the_judge(run, tell)
        for offer in self.choice.offers:
            if offer.is_composite:
                local_runner.combine(self.workspace, run, offer)

    @contextmanager
    def _cluster(self, run: RunInfo) -> Iterator["Cluster | None"]:
        """The judge is always asked from this process, so its budget and its limits hold in all."""
        order = self.order
        # A stream's few new records are not worth the trip.
        if not (order.workers or order.scheduler or run.is_stream):
            order = replace(order, scheduler=self.workspace.settings.scheduler)
        if not (order.workers or order.scheduler):
            yield None
            return
        from ragjury._features.scoring import cluster

        with cluster.connected(order.workers, order.scheduler) as connection:
            yield connection

    def _ask_the_judge(self, run: RunInfo, tell: ProgressCallback) -> None:
        assert self._hold
        pending = local_runner.unfinished(self.workspace, run, self.choice.judged)
        ids = {metric.name: metric.id for metric in pending}
        todo = self._todo(run, retries=False)

        def save(by_metric: Mapping[str, Mapping[int, Score]], spoiled: Sequence[str]) -> None:
            with self.workspace.write() as tx:
                local_runner.store(tx, run, {ids[name]: found for name, found in by_metric.items()})
                # Or trying the errors again would only find the same replies.
                judge_cache.forget(tx, spoiled)

        try:
            self.sufficed = not todo or self._judge.run(
                todo,
                self._load,
                run.columns,
                save,
                self._hold.job_id,
                lambda done: tell(run.cases - len(todo) + done, run.cases),
            )
        finally:
            self._save_usage()
        local_runner.close(self.workspace, run, pending)
        meter = self._judge.usage_tracker
        if not self.sufficed:
            self._hold.ending = JobEnding("over_budget")
            left = pluralize(len(self._todo(run, retries=False)), "case")
            self.notes.append(
                f"Stopped at the budget of {dollars(meter.budget or 0)}, with {left} unfinished. "
                f"`ragjury score {short_repr(run.name, 100)} --budget USD` goes on with a new "
                "budget."
            )
        if todo:
            self.notes.append(f"The judge: {meter.usage}.")

    def _save_usage(self) -> None:
        if self._hold:
            with self.workspace.write() as tx:
                jobs.add_usage(tx, self._hold.job_id, self._judge.usage_tracker.take_unsaved())
