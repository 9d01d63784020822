"""The sentences, terminal tables and JSON of a tuning study."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from rich.console import RenderableType

from ragjury._features.compare import MetricDifference
from ragjury._features.failures import FailureCause
from ragjury._features.gate import Threshold, checks
from ragjury._features.scoring import MetricAvailability, Skips
from ragjury._features.tuning import ASSUMED_PASSAGES, Loss, StudyEstimate, StudyStatus, round_loss
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import Metric, digits_against, format_apart, format_value
from ragjury._records.study import (
    FINAL,
    TUNING,
    VALIDATION,
    GateFailure,
    MetricChange,
    MissedThreshold,
    Outcome,
    ReasonKind,
    Round,
    Study,
    Unchecked,
    UncheckedCause,
)
from ragjury._render.compare import difference_document, difference_interval
from ragjury._render.console import Document, note_lines, plain, table
from ragjury._render.failures import CAUSE_TEXTS
from ragjury._render.gate import explain_check
from ragjury._statistics.paired import LEVEL, Delta

_MAX_VALUE_LENGTH_IN_TABLE = 30
# The reasons that need no numbers.
_PLAIN_REASONS = {
    ReasonKind.START: "The parameters that the study began with.",
    ReasonKind.NO_VALUE: "An objective has no value on the tuning split.",
    ReasonKind.SEARCH_EXHAUSTED: "Every combination has been tried.",
    ReasonKind.NO_FAILING_CASE: "No metric points at a failing case of the tuning split.",
    ReasonKind.NOTHING_PROPOSED: "The proposer had nothing to propose.",
}


# The study as a whole


def study_title(status: StudyStatus) -> str:
    """Say how far a study is, or how it ended."""
    study = status.study
    outcome = study.outcome
    if outcome is None:
        verb = "has done" if status.state == "running" else "stopped after"
        planned = pluralize(study.setup.rounds, "round")
        return f"{study.name} {verb} {status.decided_rounds} of {planned}"
    if outcome.verdict == "worse":
        return f"{study.name} was rolled back: it did worse on untouched cases"
    if outcome.rolled_back:
        return f"{study.name} was rolled back"
    if outcome.verdict == "unchanged":
        tried = sum(TUNING in round_.runs for round_ in study.rounds[1:])
        return f"{study.name} found nothing better in {pluralize(tried, 'trial')}"

    cases = "cases that the tuning never saw"
    if study.setup.reuses_final_split:
        cases = "a final split that was used before"
    if outcome.verdict == "inconclusive":
        title = f"{study.name} shows no clear gain on {cases}"
    else:
        title = f"{study.name} gained {_names_with_verdict(outcome, 'better')} on {cases}"
    if lost := _names_with_verdict(outcome, "worse"):
        title += f", and lost some {lost}"
    return title


def _names_with_verdict(outcome: Outcome, verdict: str) -> str:
    return " and ".join(
        name for name, change in outcome.metrics.items() if change.verdict == verdict
    )


def study_summary(status: StudyStatus) -> str:
    """Give the numbers behind a study's title."""
    study = status.study
    outcome = study.outcome
    if outcome and not outcome.runs:
        return _outcome_summary(study, outcome)
    sentences = []
    if outcome:
        noun = "case" if study.setup.reuses_final_split else "untouched case"
        cases = pluralize(study.setup.sizes[FINAL], noun)
        sentences.append(f"On {cases}: {_outcome_summary(study, outcome)}")
    if status.decided_rounds:
        decided = pluralize(status.decided_rounds, "round")
        sentences.append(f"{status.accepted_rounds} of {decided} accepted.")
    if status.state == "interrupted":
        if status.job.message:
            sentences.append(status.job.message)
        sentences.append("The same command with --resume continues the study.")
    return " ".join(sentences)


def _outcome_summary(study: Study, outcome: Outcome) -> str:
    if outcome.summary:
        return outcome.summary
    if not outcome.runs:
        if study.best.number == 0:
            return "No candidate was accepted, so the final split is unused."
        return "The study was ended before the final split was used."
    summary = _changes_text(outcome.metrics.values())
    if outcome.gate_failure:
        summary += f" {_gate_failure_text(outcome.gate_failure)}"
    return summary


def study_notes(study: Study) -> list[str]:
    """List the warnings about a study's cases."""
    setup = study.setup
    notes = list(setup.notes)
    if setup.silver_cases:
        silver = pluralize(setup.silver_cases, "silver case")
        notes.append(f"The golden set has {silver}, which nobody has approved.")
    if setup.earlier_studies:
        notes.append(
            f"Cases of the final split were used by {format_list(setup.earlier_studies)}. "
            "If that shaped this study, its final figure is too optimistic."
        )
    return notes


# A round


def last_decision_line(status: StudyStatus) -> str:
    """Report the round that has just been decided."""
    round_ = status.study.rounds[-1]
    heading = f"Round {round_.number} of {status.study.setup.rounds}, {round_.decision}."
    return f"{heading} {reason_text(status, round_)}"


def reason_text(status: StudyStatus, round_: Round) -> str:
    """Say why a round was decided as it was. It is empty while the round is under way."""
    reason = round_.reason
    if reason is None or isinstance(reason, str):
        return reason or ""
    loss = round_loss(status, round_)
    match reason.kind:
        case ReasonKind.GAINED:
            cases = pluralize(status.study.setup.sizes[VALIDATION], "validation case")
            return f"{_changes_text(reason.changes)} It passes the gate on the {cases}."
        case ReasonKind.FAILED_GATE if reason.gate_failure:
            return f"{_changes_text(reason.changes)} {_gate_failure_text(reason.gate_failure)}"
        case ReasonKind.NO_GAIN_ON_VALIDATION:
            heading = "No clear gain on the validation split"
            if loss:
                heading = _loss_text(status, loss)
            elif any(change.verdict == "better" for change in reason.changes):
                heading = "Too small a gain on the validation split"
            return f"{heading}: {_changes_text(reason.changes)}"
        case ReasonKind.NO_GAIN_ON_TUNING:
            heading = _loss_text(status, loss) if loss else "No better on the tuning split"
            best = status.study.rounds[round_.against or 0]
            scores = (_against_best(round_, best, metric) for metric in status.objectives)
            return f"{heading}: {'; '.join(scores)}."
        case ReasonKind.ALREADY_TRIED:
            return f"Round {reason.earlier_round} has tried these parameters already."
        case ReasonKind.INVALID_VALUE:
            return f"The proposed {reason.parameter} cannot be used: {reason.error}."
        case ReasonKind.TARGET_FAILED | ReasonKind.UNUSABLE_REPLY:
            return reason.error
    return _PLAIN_REASONS[reason.kind]


def _loss_text(status: StudyStatus, loss: Loss) -> str:
    where = f"on the {loss.split} split"
    if len(status.objectives) > 1:
        where = f"in {' and '.join(loss.objectives)} {where}"
    if loss.is_significant is None:
        return f"Worse {where} (not tested for significance)"
    if loss.is_significant:
        return f"Significantly worse {where}"
    return f"Worse {where}, though not significantly"


def _against_best(round_: Round, best: Round, metric: Metric) -> str:
    """Write two rounds' values on the tuning split, with enough digits to tell them apart."""
    value, best_value = (each.scores[TUNING][metric.name]["value"] or 0 for each in (round_, best))
    if math.isclose(value, best_value):
        return f"{metric.name} {format_value(value, metric)} in both"
    text, best_text = format_apart(value, best_value, metric)
    return f"{metric.name} {text} against {best_text} {metric.unit}".rstrip()


def diagnosis_text(round_: Round) -> str:
    """Say what was failing on the tuning split when a round began, if anything was."""
    diagnosis = round_.diagnosis
    if diagnosis is None or isinstance(diagnosis, str):
        return diagnosis or ""
    cause = CAUSE_TEXTS[FailureCause(diagnosis.commonest_cause)].title.lower()
    checked = pluralize(diagnosis.checked, "case")
    return f"{diagnosis.failing:,} of {checked} fail, most often by “{cause}”."


def short_value(value: Any, max_length: int) -> str:
    """Write a parameter's value, cut to a maximum length."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def _score(round_: Round, split: str, metric: Metric) -> str:
    score = round_.scores.get(split, {}).get(metric.name, {})
    return format_value(score.get("value"), metric)


# The evidence of a comparison or of the gate


def _as_difference(change: MetricChange) -> MetricDifference:
    """Rebuild the comparison's result, so that it is worded as `ragjury compare` words it."""
    if change.base is None or change.candidate is None or change.p is None:
        return MetricDifference(change.metric, None, change.wins, change.ties, change.losses)
    return MetricDifference(
        change.metric,
        Delta(change.base, change.candidate, change.low, change.high, change.p, change.changed),
        wins=change.wins,
        ties=change.ties,
        losses=change.losses,
        adjusted_p=change.p if change.adjusted_p is None else change.adjusted_p,
        tests=change.tests,
    )


def _changes_text(changes: Iterable[MetricChange]) -> str:
    return "; ".join(_change_text(change) for change in changes) + "."


def _change_text(change: MetricChange) -> str:
    metric = change.metric
    if change.base is None:
        return f"{metric.name} has no value"
    evidence = f"95% interval of the change {difference_interval(_as_difference(change))}"
    if change.verdict == "inconclusive":
        # The interval may exclude zero though too few cases changed, or several were compared.
        p = change.adjusted_p or 0
        evidence += f"; p = {digits_against(p, LEVEL, f'{p:.2f}')}"
    before = format_value(change.base, metric)
    after = format_value(change.candidate, metric)
    return f"{metric.name} {before} → {after} ({evidence})"


def _gate_failure_text(failure: GateFailure) -> str:
    """Explain the first check that failed as `ragjury gate` does, and name the others' metrics."""
    failed = [([missed.metric.name], _missed_check(missed)) for missed in failure.missed]
    failed += [(unchecked.names, _unchecked_check(unchecked)) for unchecked in failure.unchecked]
    failed += [
        ([change.metric.name], checks.Regression(difference=_as_difference(change)))
        for change in failure.regressions
    ]
    (_, first_check), *others = failed
    where = ""
    if failure.missed and failure.missed[0].slice:
        conditions = (f"{tag} is {value}" for tag, value in failure.missed[0].slice.items())
        where = f" where {' and '.join(conditions)}"
    explanation = explain_check(first_check, failure.run, failure.max_error_rate)
    sentences = [f"It fails the gate{where}: {explanation}"]
    if other_names := dict.fromkeys(name for names, _ in others for name in names):
        sentences.append(f"It also fails on {format_list(other_names)}.")
    if failure.regressions:
        sentences.append("gate.baseline.tolerance can allow a loss.")
    return " ".join(sentences)


def _missed_check(missed: MissedThreshold) -> checks.GateCheck:
    """Rebuild the gate's check of a threshold."""
    name = missed.metric.name
    if missed.is_minimum:
        threshold = Threshold(metric=name, at_least=missed.limit)
    else:
        threshold = Threshold(metric=name, at_most=missed.limit)
    return checks.MeasuredCriterion(
        status="incomplete" if missed.is_incomplete else "missed",
        title=name,
        slice=tuple(missed.slice.items()),
        threshold=threshold,
        metric=missed.metric,
        aggregate=missed.aggregate,
    )


def _unchecked_check(unchecked: Unchecked) -> checks.GateCheck:
    """Rebuild a check that the gate could not carry out."""
    names = unchecked.names
    reason: checks.UnmeasuredReason
    match unchecked.cause:
        case UncheckedCause.UNFINISHED:
            return checks.UnfinishedScoring(metrics=names)
        case UncheckedCause.NOTHING_MEASURED:
            return checks.NothingMeasured()
        case UncheckedCause.NOT_COMPARED:
            return checks.NotCompared(metrics=names)
        case UncheckedCause.UNFINISHED_BASELINE:
            return checks.UnusableBaseline(unfinished=names, lost=[])
        case UncheckedCause.LOST_CASES:
            return checks.UnusableBaseline(unfinished=[], lost=names)
        case UncheckedCause.UNKNOWN_NAME:
            # An unknown metric, like an unknown slice, is stored with its error's message.
            reason = checks.UnknownSlice(unchecked.message)
        case UncheckedCause.NO_VALUE:
            reason = checks.NoValue(names[0])
        case UncheckedCause.ALL_SKIPPED:
            skips = Skips(unchecked.cases, unchecked.message, with_reason=unchecked.count)
            reason = checks.MetricUnavailable(MetricAvailability(Metric(names[0]), skips=skips))
        case UncheckedCause.LOW_COVERAGE:
            reason = checks.LowCoverage(names[0], unchecked.count, unchecked.cases)
        case UncheckedCause.NOT_RATED:
            reason = checks.NotRated(names[0], rated=[])
        case UncheckedCause.TOO_FEW_LABELS:
            reason = checks.TooFewLabels(names[0], unchecked.count)
        case UncheckedCause.NON_RANDOM_LABELS:
            reason = checks.NonRandomLabels(names[0])
    return checks.UnmeasuredCriterion(title=names[0], reason=reason, is_required=True)


# JSON and the terminal


def study_document(status: StudyStatus) -> Document:
    """Build the result of `ragjury tune`."""
    return Document(study_json(status), _tables(status))


def study_json(status: StudyStatus) -> dict[str, Any]:
    """Build what `--json` prints, which is also the log beside the parameter file."""
    study = status.study
    outcome = study.outcome
    return {
        "study": study.name,
        "state": status.state,
        "summary": f"{study_title(status)}. {study_summary(status)}",
        "gain": outcome is not None and outcome.verdict == "gain",
        "final": _outcome_json(study, outcome) if outcome else None,
        "parameters": study.in_force.parameters,
        "applied_to": study.setup.apply_to if study.best.number else None,
        "cases": study.setup.sizes,
        "pareto_front": status.pareto_front,
        "worse_rounds": [round_.number for round_ in study.rounds if round_loss(status, round_)],
        "rounds": [_round_json(status, round_) for round_ in study.rounds],
        "notes": study_notes(study),
    }


def _outcome_json(study: Study, outcome: Outcome) -> dict[str, Any]:
    return {
        "verdict": outcome.verdict,
        "summary": _outcome_summary(study, outcome),
        "metrics": {name: _change_json(change) for name, change in outcome.metrics.items()},
        "runs": outcome.runs,
        "rolled_back": outcome.rolled_back,
    }


def _change_json(change: MetricChange) -> dict[str, Any]:
    document = difference_document(_as_difference(change))
    # These are taken as they were stored, since an older study lacks what they derive from.
    document["verdict"] = change.verdict
    document["detectable"] = change.detectable
    document["units"] = change.units
    if change.units is None:
        del document["units"]
    if change.summary:
        document["summary"] = change.summary
    return document


def _round_json(status: StudyStatus, round_: Round) -> dict[str, Any]:
    return {
        "number": round_.number,
        "proposer": round_.proposer,
        "parameters": round_.parameters,
        "against": round_.against,
        "idea": round_.idea,
        "diagnosis": diagnosis_text(round_),
        "decision": round_.decision,
        "reason": reason_text(status, round_),
        "runs": round_.runs,
        "scores": round_.scores,
    }


def _tables(status: StudyStatus) -> Iterator[RenderableType]:
    study = status.study
    yield plain(study_title(status), "bold")
    yield plain(study_summary(status))
    yield from note_lines(study_notes(study))

    columns = [(metric, split) for metric in status.objectives for split in (TUNING, VALIDATION)]
    rows = []
    for round_ in study.rounds:
        changed = ", ".join(
            f"{name} = {short_value(value, _MAX_VALUE_LENGTH_IN_TABLE)}"
            for name, (_, value) in status.changes(round_).items()
        )
        scores = [_score(round_, split, metric) for metric, split in columns]
        decision: str = round_.decision or "under way"
        if round_loss(status, round_):
            decision += ": worse"
        rows.append([round_.number, round_.proposer, decision, changed, *scores])
    score_headers = [f"{metric.name}\n{split}" for metric, split in columns]
    yield table(["Round", "Proposer", "Decision", "Changed"], score_headers, rows)
    if study.best.number:
        yield plain(f"{study.setup.apply_to} has the parameters of round {study.in_force.number}.")


def estimate_notes(estimate: StudyEstimate) -> list[str]:
    """Say what the estimate of a study assumes."""
    if not estimate.has_judged_metrics:
        return []
    return [
        "The estimate assumes that every round reaches the validation split, and that the system "
        f"gives answers as long as the references, with {ASSUMED_PASSAGES} passages."
    ]
