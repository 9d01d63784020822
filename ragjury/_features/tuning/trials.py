"""Trials: running a round's parameters on one split, and scoring that within the study's budget."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TypeVar

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.gate import GateCriteria
from ragjury._features.results import load_results
from ragjury._features.runs import Target, run_live
from ragjury._features.scoring import ScoringOptions, score_run
from ragjury._features.tuning.config import StudyConfig
from ragjury._formatting import short_repr
from ragjury._judge.requests import CaseError
from ragjury._judge.usage_tracker import OverBudget
from ragjury._records.job import ProgressCallback, TuneRequest
from ragjury._records.llm import Judge, Quoted, Subject, dollars
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo
from ragjury._records.study import TUNING, Round, Study
from ragjury._store import jobs, runs, scores

T = TypeVar("T")


@dataclass(frozen=True)
class Trials:
    """Runs the trials of one study. Each trial is stored as a run, so none is made twice."""

    workspace: Workspace
    config: StudyConfig
    target: Target
    corpus: Mapping[str, str] | None
    criteria: GateCriteria
    # It is told how far the current run is, and may raise to stop it.
    progress: ProgressCallback | None = None

    @property
    def required_metrics(self) -> list[str]:
        """The metrics that every trial needs: the objectives and those that the gate checks.

        The error rate is among them, or else crashing on the hard cases could pass for a gain.
        """
        gated = [name for criterion in self.criteria.criteria for name in criterion.metrics]
        names = [*self.config.objectives, *gated, *self.criteria.baseline.metrics, "error_rate"]
        return [name for name in dict.fromkeys(names) if not name.startswith("human.")]

    def run(self, study: Study, round_: Round, split: str) -> RunInfo:
        """Return a round's scored run on a split. Only what is missing of it is made now."""
        name = _run_name(study, round_, split)
        with self.workspace.read() as tx:
            run = runs.named(tx, name)
        if run is None:
            run = self._run_target(study, round_, split, name)
        elif run.provenance.get("study") != study.name:
            raise InputError(
                f"The study needs the run name {short_repr(name, 100)}, which is taken."
            )
        self._finish_scoring(study, run)
        return run

    def _run_target(self, study: Study, round_: Round, split: str, name: str) -> RunInfo:
        # The target gets a copy, in case it changes a list or a table.
        parameters = self.target.settings.parameters | deepcopy(round_.parameters)
        target = replace(self.target, settings=replace(self.target.settings, parameters=parameters))
        return run_live(
            self.workspace,
            study.setup.splits[split],
            target,
            name=name,
            corpus=self.corpus,
            options=self._options(study, self.config.metrics),
            progress=self.progress,
            study=study.name,
        ).run

    def _options(self, study: Study, names: Sequence[str]) -> ScoringOptions:
        """Score with the versions of judges and blends that scored the start, not the newest."""
        with self.workspace.read() as tx:
            first = runs.named(tx, _run_name(study, study.start, TUNING))
            stored = scores.list_metrics(tx, first.id) if first else []
        pinned: dict[str, str] = {}
        for metric in stored:
            if metric.judge_version:
                judge, version = metric.judge_version
                pinned |= dict.fromkeys([metric.name, f"judge.{judge}"], f"judge.{judge}@{version}")
            elif metric.is_blend:
                pinned[metric.name] = f"{metric.name}@{metric.metric.version}"
        pinned_names = [pinned.get(name, name) for name in names]
        return ScoringOptions(pinned_names, budget=self._remaining_budget(study))

    def _finish_scoring(self, study: Study, run: RunInfo) -> None:
        results = load_results(self.workspace, run)
        pending = [name for name, result in results.items() if result.aggregate.pending]
        missing = [name for name in self.required_metrics if name not in results]
        if not pending and not missing:
            return
        options = self._options(study, pending + missing)
        score_run(self.workspace, run, options)
        if any(result.aggregate.pending for result in load_results(self.workspace, run).values()):
            raise self._budget_error()

    def measure(self, study: Study, round_: Round, split: str) -> Round:
        """Run a round on a split, and return the round with that run and its objectives' scores."""
        run = self.run(study, round_, split)
        results = load_results(self.workspace, run)
        measured = {}
        for name in self.config.objectives:
            if name not in results:
                error = not_found_error("metric of this target", name, results)
                raise InputError(f"objectives: {error}")
            aggregate = results[name].aggregate
            measured[name] = {
                "value": aggregate.value,
                "low": aggregate.low,
                "high": aggregate.high,
            }
        return replace(
            round_, runs=round_.runs | {split: run.name}, scores=round_.scores | {split: measured}
        )

    def objectives(self, study: Study) -> list[Metric]:
        """Return the objectives' declarations, as the start's run has them."""
        results = load_results(self.workspace, self.run(study, study.start, TUNING))
        return [results[name].metric for name in self.config.objectives]

    def ask_judge(self, study: Study, ask: Callable[[Judge], Awaitable[T]]) -> T | CaseError:
        """Let a proposer call the judge's model, out of the study's budget."""
        from ragjury._core.judge_session import JudgeSession

        session = JudgeSession(self.workspace, self._remaining_budget(study))
        (reply,) = session.each(
            [None],
            lambda _, judge: ask(judge),
            self.progress,
            study.job_id,
            lambda _: Subject(any_of=Quoted.GOLDEN_CASES),
        )
        if isinstance(reply, OverBudget):
            raise self._budget_error()
        return reply

    def _remaining_budget(self, study: Study) -> float | None:
        """Return the budget less what the study's proposers and the scoring of its runs cost."""
        if self.config.budget is None:
            return None
        stored = self.workspace.runs(with_archived=True)
        run_names = {run.name for run in stored if run.provenance.get("study") == study.name}
        with self.workspace.read() as tx:
            spent = sum(
                job.usage.cost or 0
                for job in jobs.list_jobs(tx)
                if job.run in run_names or job.request == TuneRequest(study.name)
            )
        return max(self.config.budget - spent, 0)

    def _budget_error(self) -> InputError:
        return InputError(f"The judge's budget of {dollars(self.config.budget or 0)} is used up.")


def _run_name(study: Study, round_: Round, split: str) -> str:
    """The name that a round's run on a split has, or will be given."""
    return round_.runs.get(split) or f"{study.name} {round_.number} {split}"
