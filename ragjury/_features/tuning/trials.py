"""Running a round's parameters on a part of the golden set, and deciding what that shows."""

from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import MetricDifference, compare_runs
from ragjury._features.gate import GateCriteria, GateOutcome, check_gate
from ragjury._features.results import load_results
from ragjury._features.runs import Target, run_live
from ragjury._features.scoring import ScoringOptions, commonest_skip, score_run
from ragjury._features.tuning.config import StudyConfig
from ragjury._formatting import short_repr
from ragjury._judge.requests import CaseError
from ragjury._judge.usage_tracker import OverBudget
from ragjury._records.job import ProgressCallback, TuneRequest
from ragjury._records.llm import Judge, dollars
from ragjury._records.metric import Metric, format_value
from ragjury._records.run import RunInfo
from ragjury._records.study import FINAL, TUNING, VALIDATION, Outcome, Round, Study
from ragjury._store import jobs

T = TypeVar("T")

# Two runs are timed at different moments, so their times differ with the machine's load alone.
_TIME_SHARE, _LEAST_MS = 0.1, 50


class EvidenceWording(Protocol):
    """Words comparisons and gates for a study's log, whose lines are stored and only ever shown.

    A feature cannot import `_render`, so whoever starts a study passes this in.
    """

    def changes(self, differences: list[MetricDifference]) -> str:
        """Say how each objective changed."""

    def gate_failure(self, outcome: GateOutcome) -> str:
        """Say why a run fails the gate."""

    def difference_document(self, difference: MetricDifference) -> dict[str, Any]:
        """Build one metric's difference as `ragjury compare --json` has it."""


@dataclass(frozen=True)
class Trials:
    workspace: Workspace
    plan: StudyConfig
    target: Target
    corpus: Mapping[str, str] | None
    criteria: GateCriteria
    wording: EvidenceWording
    # Told how far the current run is. It may raise, to stop.
    progress: ProgressCallback

    def run(self, study: Study, one: Round, part: str) -> RunInfo:
        """Begun, or finished, only if an earlier attempt has not done so."""
        name, workspace = f"{study.name} {one.number} {part}", self.workspace
        stored = next((run for run in workspace.runs() if run.name == name), None)
        if stored is None:
            settings = self.target.settings
            settings = replace(settings, parameters=settings.parameters | deepcopy(one.parameters))
            stored = run_live(
                workspace,
                study.setup.parts[part],
                replace(self.target, settings=settings),
                name=name,
                corpus=self.corpus,
                options=ScoringOptions(self.plan.metrics, budget=self._budget_left(study)),
                progress=self.progress,
                study=study.name,
            ).run
        elif stored.provenance.get("study") != study.name:
            raise InputError(f"The study needs the name {short_repr(name, 100)}, which a run has.")
        found = load_results(workspace, stored)
        todo = [n for n, result in found.items() if result.aggregate.pending]
        if todo := todo + [name for name in wanted(self.plan, self.criteria) if name not in found]:
            order = ScoringOptions(todo, budget=self._budget_left(study))
            score_run(workspace, stored, order)
            if any(r.aggregate.pending for r in load_results(workspace, stored).values()):
                raise self._out_of_budget()
        return stored

    def _budget_left(self, study: Study) -> float | None:
        if self.plan.budget is None:
            return None
        own = {r.name for r in self.workspace.runs() if r.provenance.get("study") == study.name}
        with self.workspace.read() as tx:
            spent = sum(
                job.usage.cost or 0
                for job in jobs.list_jobs(tx)
                if job.run in own or job.request == TuneRequest(study.name)
            )
        return max(self.plan.budget - spent, 0)

    def _out_of_budget(self) -> InputError:
        return InputError(f"The judge's budget of {dollars(self.plan.budget or 0)} is used up.")

    def ask_the_judge(
        self, study: Study, ask: Callable[[None, Judge], Awaitable[T]]
    ) -> T | CaseError:
        from ragjury._core.judge_session import JudgeSession

        session = JudgeSession(self.workspace, self._budget_left(study))
        (said,) = session.each([None], ask, self.progress, study.job_id)
        if isinstance(said, OverBudget):
            raise self._out_of_budget()
        return said

    def objectives(self, study: Study) -> list[Metric]:
        found = load_results(self.workspace, self.run(study, study.rounds[0], TUNING))
        return [found[name].metric for name in self.plan.objectives]

    def measured(self, study: Study, one: Round, part: str) -> Round:
        run = self.run(study, one, part)
        found = load_results(self.workspace, run)
        for name in (name for name in self.plan.objectives if name not in found):
            raise InputError(f"objectives: {not_found_error('metric of this target', name, found)}")
        scores = {
            name: {end: getattr(found[name].aggregate, end) for end in ("value", "low", "high")}
            for name in self.plan.objectives
        }
        return replace(one, runs=one.runs | {part: run.name}, scores=one.scores | {part: scores})

    def started(self, study: Study) -> Round:
        start = study.rounds[0]
        for part in (TUNING, VALIDATION):
            if not (start := self.measured(study, start, part)).values(part):
                run = self.workspace.run(start.runs[part])
                name = next(n for n, score in start.scores[part].items() if score["value"] is None)
                skips = commonest_skip(self.workspace, load_results(self.workspace, run)[name])
                why = skips.reason if skips and skips.reason else ""
                raise InputError(
                    " ".join([f"{name} has no value on the {part} part.", why, *run.notes])
                )
        return replace(start, decision="start", reason="The parameters that the study began with.")

    def decided(self, study: Study, one: Round) -> Round:
        def rolled_back(reason: str) -> Round:
            return replace(one, decision="rolled back", reason=reason)

        best, objectives = study.best, self.objectives(study)
        one = self.measured(study, one, TUNING)
        before, after = best.values(TUNING), one.values(TUNING)
        if not (before and after):
            return rolled_back("An objective has no value on the tuning part.")
        # Each look at the validation part wears it out a little, so only the hopeful get one.
        moves = list(zip(objectives, before, after, strict=True))
        if not any(self._is_enough(metric, a, b) for metric, a, b in moves):
            said = (
                f"{m.name} {format_value(b, m)} against {format_value(a, m)}" for m, a, b in moves
            )
            return rolled_back(f"No better on the tuning part: {'; '.join(said)}.")

        one = self.measured(study, one, VALIDATION)
        base, run = (self.run(study, side, VALIDATION) for side in (best, one))
        found = self._differences(base, run)
        if not (gains := [d for d in found if self._is_gain(d)]):
            changes = self.wording.changes(found)
            return rolled_back(f"No clear gain on the validation part: {changes}")
        gate = check_gate(self.workspace, run, self._gate(base), base)
        gained = self.wording.changes(gains)
        if not gate.passed:
            return rolled_back(f"{gained} {self.wording.gate_failure(gate)}")
        return replace(one, decision="accepted", reason=f"{gained} It passes the gate.")

    def concluded(self, study: Study) -> Outcome:
        """The only use of the final part: the start against the best."""
        if not study.best.number:
            return Outcome("unchanged", "No candidate was accepted, so the final part is unused.")
        base, run = (self.run(study, side, FINAL) for side in (study.rounds[0], study.best))
        found = self._differences(base, run)
        criteria = self._gate(base)
        # A loss within the gate's tolerance is a trade that the study was allowed to make.
        gate = check_gate(self.workspace, run, criteria, base)
        verdict: Any = "gain" if any(map(self._is_gain, found)) else "inconclusive"
        before = check_gate(self.workspace, base, criteria)
        met_before = {(c.title, c.slice) for c in before.measured if c.status == "met"}
        unmet_now = {(c.title, c.slice) for c in gate.measured if c.status != "met"}
        if gate.regressions or met_before & unmet_now:
            verdict = "worse"
        summary = self.wording.changes(found)
        if not gate.passed:
            summary += f" {self.wording.gate_failure(gate)}"
        metrics = {d.metric.name: self.wording.difference_document(d) for d in found}
        return Outcome(verdict, summary, metrics, [base.name, run.name], verdict == "worse")

    def _differences(self, base: RunInfo, run: RunInfo) -> list[MetricDifference]:
        found = compare_runs(self.workspace, base, run, metrics=self.plan.objectives).metrics
        return [found[name] for name in self.plan.objectives]

    def _is_enough(self, metric: Metric, before: float, after: float) -> bool:
        least = self.plan.least_gain.get(metric.name, _noise(metric, before))
        return (after - before) * (1 if metric.higher_is_better else -1) > least

    def _is_gain(self, found: MetricDifference) -> bool:
        delta = found.delta
        return bool(
            delta
            and found.verdict == "better"
            and self._is_enough(found.metric, delta.base, delta.candidate)
        )

    def _gate(self, base: RunInfo) -> dict[str, Any]:
        noise = {
            name: _noise(result.metric, result.aggregate.value or 0)
            for name, result in load_results(self.workspace, base).items()
            if result.metric.unit == "ms"
        }
        baseline = self.criteria.baseline.model_dump()
        baseline["tolerance"] = noise | baseline["tolerance"]
        if baseline["metrics"]:
            baseline["metrics"] = list(dict.fromkeys([*baseline["metrics"], "error_rate"]))
        return self.criteria.model_dump(exclude_defaults=True) | {"baseline": baseline}


def wanted(plan: StudyConfig, criteria: GateCriteria) -> list[str]:
    """The error rate is among them, or crashing on the hard cases could pass for a gain."""
    gated = (name for criterion in criteria.criteria for name in criterion.metrics)
    names = [*plan.objectives, *gated, *criteria.baseline.metrics, "error_rate"]
    return [name for name in dict.fromkeys(names) if not name.startswith("human.")]


def _noise(metric: Metric, value: float) -> float:
    return max(_TIME_SHARE * value, _LEAST_MS) if metric.unit == "ms" else 0
