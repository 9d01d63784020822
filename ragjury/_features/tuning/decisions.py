"""The rules that accept a round or roll it back, and that give a study its outcome."""

from dataclasses import replace
from typing import Any

from ragjury._errors import InputError
from ragjury._features.compare import MetricDifference, compare_runs
from ragjury._features.gate import GateOutcome, check_gate
from ragjury._features.results import load_results
from ragjury._features.scoring import commonest_skip
from ragjury._features.tuning.config import StudyConfig
from ragjury._features.tuning.evidence import gate_failure, metric_change
from ragjury._features.tuning.trials import Trials
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo
from ragjury._records.study import (
    FINAL,
    TUNING,
    VALIDATION,
    Outcome,
    Reason,
    ReasonKind,
    Round,
    Study,
    StudyVerdict,
)
from ragjury._targets.functions import CannotStart

# Two runs are timed at different moments, so their times differ with the machine's load alone.
# A change of a time counts only if it exceeds both of these.
_TIMING_NOISE_SHARE = 0.1
_MIN_TIMING_NOISE_MS = 50


def measure_start(trials: Trials, study: Study) -> Round:
    """Score the starting parameters, which must give every objective a value."""
    start = study.start
    for split in (TUNING, VALIDATION):
        start = trials.measure(study, start, split)
        if not start.objective_values(split):
            raise _no_value_error(trials, start, split)
    return replace(start, decision="start", reason=Reason(ReasonKind.START))


def _no_value_error(trials: Trials, start: Round, split: str) -> InputError:
    run = trials.workspace.run(start.runs[split])
    name = next(name for name, score in start.scores[split].items() if score["value"] is None)
    sentences = [f"{name} has no value on the {split} split."]
    skipped = commonest_skip(trials.workspace, load_results(trials.workspace, run)[name])
    if skipped and skipped.reason:
        sentences.append(skipped.reason)
    return InputError(" ".join([*sentences, *run.notes]))


def decide_round(trials: Trials, study: Study, candidate: Round) -> Round:
    """Try a candidate against the best round so far, and return it with its decision."""
    try:
        measured = trials.measure(study, candidate, TUNING)
        reason = _reason_to_stop_on_tuning(trials, study, measured)
        # Each look at the validation split overfits it a little, so only the hopeful get one.
        if reason is None:
            measured = trials.measure(study, measured, VALIDATION)
            reason = _reason_on_validation(trials, study, measured)
    except CannotStart as error:
        reason = Reason(ReasonKind.TARGET_FAILED, error=str(error))
        return replace(candidate, decision="rolled back", reason=reason)
    is_accepted = reason.kind == ReasonKind.GAINED
    return replace(measured, decision="accepted" if is_accepted else "rolled back", reason=reason)


def _reason_to_stop_on_tuning(trials: Trials, study: Study, candidate: Round) -> Reason | None:
    best_values = study.best.objective_values(TUNING)
    candidate_values = candidate.objective_values(TUNING)
    if not best_values or not candidate_values:
        return Reason(ReasonKind.NO_VALUE)
    moves = zip(trials.objectives(study), best_values, candidate_values, strict=True)
    if any(_exceeds_min_delta(trials.config, *move) for move in moves):
        return None
    return Reason(ReasonKind.NO_GAIN_ON_TUNING)


def _reason_on_validation(trials: Trials, study: Study, candidate: Round) -> Reason:
    """A candidate must gain significantly on an objective, and pass the gate against the best."""
    best_run = trials.run(study, study.best, VALIDATION)
    candidate_run = trials.run(study, candidate, VALIDATION)
    differences = _compare_objectives(trials, best_run, candidate_run)
    gains = [metric_change(change) for change in differences if _is_gain(trials.config, change)]
    if not gains:
        changes = [metric_change(difference) for difference in differences]
        return Reason(ReasonKind.NO_GAIN_ON_VALIDATION, changes)
    gate = check_gate(trials.workspace, candidate_run, _gate_criteria(trials, best_run), best_run)
    if not gate.passed:
        return Reason(ReasonKind.FAILED_GATE, gains, gate_failure(gate))
    return Reason(ReasonKind.GAINED, gains)


def conclude_study(trials: Trials, study: Study) -> Outcome:
    """Compare the best round with the start on the final split. This is that split's only use."""
    if study.best.number == 0:
        return Outcome("unchanged")
    start_run = trials.run(study, study.start, FINAL)
    best_run = trials.run(study, study.best, FINAL)
    differences = _compare_objectives(trials, start_run, best_run)
    criteria = _gate_criteria(trials, start_run)
    gate = check_gate(trials.workspace, best_run, criteria, start_run)
    start_gate = check_gate(trials.workspace, start_run, criteria)

    verdict: StudyVerdict
    # A loss within the gate's tolerance is no regression, but a trade that the study may make.
    if gate.regressions or _newly_misses_a_criterion(start_gate, gate):
        verdict = "worse"
    elif any(_is_gain(trials.config, difference) for difference in differences):
        verdict = "gain"
    else:
        verdict = "inconclusive"
    return Outcome(
        verdict,
        metrics={difference.metric.name: metric_change(difference) for difference in differences},
        runs=[start_run.name, best_run.name],
        gate_failure=None if gate.passed else gate_failure(gate),
        rolled_back=verdict == "worse",
    )


def _newly_misses_a_criterion(before: GateOutcome, after: GateOutcome) -> bool:
    met_before = {(check.title, check.slice) for check in before.measured if check.status == "met"}
    unmet_after = {(check.title, check.slice) for check in after.measured if check.status != "met"}
    return bool(met_before & unmet_after)


def _compare_objectives(trials: Trials, base: RunInfo, run: RunInfo) -> list[MetricDifference]:
    objectives = trials.config.objectives
    comparison = compare_runs(trials.workspace, base, run, metrics=objectives)
    return [comparison.metrics[name] for name in objectives]


def _is_gain(config: StudyConfig, difference: MetricDifference) -> bool:
    """Whether an objective is significantly better, and by enough to count."""
    delta = difference.delta
    if delta is None or difference.verdict != "better":
        return False
    return _exceeds_min_delta(config, difference.metric, delta.base, delta.candidate)


def _exceeds_min_delta(config: StudyConfig, metric: Metric, before: float, after: float) -> bool:
    default = timing_noise(before) if metric.unit == "ms" else 0
    gain = after - before if metric.higher_is_better else before - after
    return gain > config.min_delta.get(metric.name, default)


def timing_noise(time_ms: float) -> float:
    """The largest change of a time that the load on the machine may explain."""
    return max(_TIMING_NOISE_SHARE * time_ms, _MIN_TIMING_NOISE_MS)


def _gate_criteria(trials: Trials, baseline_run: RunInfo) -> dict[str, Any]:
    """Return the study's criteria, made to tolerate timing noise and to watch the error rate."""
    rules = trials.criteria.baseline.model_dump()
    noise_tolerance = {}
    for name, result in load_results(trials.workspace, baseline_run).items():
        if result.metric.unit == "ms":
            time_ms = result.aggregate.value or 0
            allowed_anyway = rules["resource_tolerance"] * time_ms if result.metric.is_price else 0
            noise_tolerance[name] = max(timing_noise(time_ms), allowed_anyway)
    rules["tolerance"] = noise_tolerance | rules["tolerance"]
    # An empty list stands for every metric, which includes the error rate already.
    if rules["metrics"]:
        rules["metrics"] = list(dict.fromkeys([*rules["metrics"], "error_rate"]))
    return trials.criteria.model_dump(exclude_defaults=True) | {"baseline": rules}
