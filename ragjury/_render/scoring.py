"""The sentences about a scoring: its warnings, progress and notes, and why a metric is missing."""

from collections.abc import Sequence
from typing import NamedTuple

from ragjury._features.results import JudgeErrors
from ragjury._features.scoring import (
    HOW_TO_WEIGH,
    Absence,
    MetricAvailability,
    ReplacesScores,
    ScoringOutcome,
    ScoringWarning,
    Skips,
)
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.job import Job
from ragjury._records.llm import dollars
from ragjury._records.run import Result, RunInfo


class Badge(NamedTuple):
    """How a job's state is shown. The tone is a CSS class."""

    tone: str
    text: str


JOB_STATE_BADGES = {
    "queued": Badge("plain", "Waiting for a worker"),
    "ready": Badge("warn", "Waiting to be started"),
    "running": Badge("plain", "Running"),
    "done": Badge("good", "✓ Done"),
    "over_budget": Badge("warn", "Stopped at the budget"),
    "cancelled": Badge("warn", "Cancelled"),
    "interrupted": Badge("warn", "Interrupted"),
    "failed": Badge("bad", "✕ Failed"),
}


def warning_text(warning: ScoringWarning) -> str:
    """Word a warning that is shown with the judge's estimated cost."""
    if isinstance(warning, ReplacesScores):
        return f"This replaces the scores of {format_list(warning.metrics)}, judged differently."
    return f"The budget of {dollars(warning.budget)} will not be enough."


def scoring_notes(outcome: ScoringOutcome) -> list[str]:
    """Say what a scoring left out or replaced, and what the judge took."""
    notes = outcome.plan.explain()
    if outcome.replaced_metrics:
        names = format_list(outcome.replaced_metrics)
        notes.append(f"Scored again, with a changed version or settings: {names}.")
    if outcome.removed_composite:
        notes.append("Removed composite, since a part of it changed. Score it again.")
    if stop := outcome.budget_stop:
        notes.append(
            f"Stopped at the budget of {dollars(stop.budget)}, "
            f"with {pluralize(stop.unfinished_cases, 'case')} unfinished. "
            f"`ragjury score {short_repr(stop.run_name, 100)} --budget USD` resumes "
            "with a new budget."
        )
    if outcome.judge_usage is not None:
        notes.append(f"The judge: {outcome.judge_usage}.")
    return notes


def scoring_headline(run: RunInfo, open_job: Job | None, results: Sequence[Result]) -> str:
    """Say how far a run's scoring has got."""
    if open_job and open_job.state == "ready":
        return f"Scoring {run.name} is ready to start"
    if open_job:
        return f"{run.name} is being scored"
    if pending := sum(result.aggregate.pending for result in results):
        return f"{run.name} has {pluralize(pending, 'score')} still to work out"
    headline = f"{run.name} is scored on {pluralize(len(results), 'computed metric')}"
    if errors := sum(result.aggregate.errors for result in results):
        headline += f", with {pluralize(errors, 'error')}"
    return headline


def judge_lead(judge: str | None) -> str:
    """Say which judge is connected, if any."""
    if judge:
        return f"The judge is {judge}. Its replies are cached, so nothing is paid for twice."
    return "No judge is connected, so only the metrics that need none can be added."


def time_left(seconds: float | None) -> str:
    """Word a job's remaining time, in the largest unit that it holds at least twice."""
    if seconds is None:
        return ""
    for unit, unit_seconds in (("hour", 3600), ("minute", 60)):
        if seconds >= 2 * unit_seconds:
            return f"about {pluralize(round(seconds / unit_seconds), unit)} left"
    return f"about {pluralize(max(round(seconds), 1), 'second')} left"


_ABSENCES = {
    Absence.NO_WEIGHTS: HOW_TO_WEIGH,
    Absence.NEEDS_JUDGE: "It needs a judge, and was not asked for.",
    Absence.NOT_ASKED_FOR: "It was not asked for.",
}


def explain_availability(availability: MetricAvailability) -> str:
    """Why the metric is absent; or, if it is there, why it skipped cases."""
    if availability.absence is None:
        return explain_skips(availability.skips)
    if availability.absence is Absence.MISSING_COLUMNS:
        return f"The data has no {' and no '.join(availability.missing_columns)}."
    return _ABSENCES[availability.absence]


def explain_skips(skips: Skips | None) -> str:
    """The commonest reason for a metric's skips, or nothing if it skipped no case."""
    if skips is None:
        return ""
    if skips.reason is None:
        return "Nobody has labelled the others."
    if skips.with_reason == skips.total:
        return skips.reason
    return f"On {skips.with_reason:,} of them: {skips.reason}"


def explain_errors(errors: JudgeErrors) -> str:
    """The commonest cause of a judged metric's errors."""
    return f"{errors.metric} has errors. On {pluralize(errors.cases, 'case')}: {errors.reason}"
