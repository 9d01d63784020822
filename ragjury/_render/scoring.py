"""The sentences about a scoring: its warnings, progress and notes, and why a metric is missing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ragjury._features.results import JudgeErrors
from ragjury._features.scoring import (
    HOW_TO_WEIGH,
    Absence,
    MetricAvailability,
    ReplacesScores,
    ScoringOutcome,
    ScoringWarning,
    Skips,
    UnfinishedCause,
    UnfinishedScoring,
)
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.job import Job
from ragjury._records.llm import dollars
from ragjury._records.metric import Aggregate
from ragjury._records.run import Result, RunInfo
from ragjury._render.repeats import count_rows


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
UNFINISHED_CAUSES = {
    UnfinishedCause.UNDER_WAY: "Still being scored",
    UnfinishedCause.OVER_BUDGET: "Stopped at the budget",
    UnfinishedCause.CANCELLED: "Scoring was cancelled",
    UnfinishedCause.INTERRUPTED: "Scoring was interrupted",
    UnfinishedCause.FAILED: "Scoring failed",
    UnfinishedCause.SAMPLE: "Scored on a random sample only",
    UnfinishedCause.QUEUE: "Scored on a queue's labelled cases only",
    UnfinishedCause.NOT_SCORED: "Only partly scored",
}
_MAX_PENDING_METRICS = 3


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
    for name in outcome.removed_metrics:
        notes.append(f"Removed {name}, since a part of it changed. Score it again.")
    if outcome.judge_usage is not None:
        notes.append(f"The judge: {outcome.judge_usage}.")
    return notes


def explain_unfinished(unfinished: UnfinishedScoring) -> str:
    """Say what stopped a scoring, and how much it has left."""
    cause = UNFINISHED_CAUSES[unfinished.cause]
    if unfinished.budget is not None:
        cause += f" of {dollars(unfinished.budget)}"
    run = unfinished.run
    most, fewest = max(unfinished.pending.values()), min(unfinished.pending.values())
    pending = f"{most:,}" if most == fewest else f"up to {most:,}"
    return (
        f"{cause}, with {pending} of the {count_rows(run.cases, run)} of {run.name} "
        f"unscored on {format_list(unfinished.pending, _MAX_PENDING_METRICS)}."
    )


def unfinished_note(unfinished: UnfinishedScoring) -> str:
    """Explain an unfinished scoring at the terminal, with the command that resumes it."""
    text = explain_unfinished(unfinished)
    command = f"ragjury score {short_repr(unfinished.run.name, 100)}"
    if unfinished.queue:
        command += f" --queue {short_repr(unfinished.queue, 100)}"
    if unfinished.sample:
        command += f" --sample {unfinished.sample}"
    if unfinished.cause is UnfinishedCause.UNDER_WAY:
        return text
    if unfinished.cause is UnfinishedCause.OVER_BUDGET:
        return f"{text} `{command} --budget USD` resumes with a new budget."
    return f"{text} `{command}` scores the rest."


def unfinished_json(unfinished: UnfinishedScoring | None) -> dict[str, Any] | None:
    """Build the value of "unfinished" in `--json`."""
    if unfinished is None:
        return None
    return {
        "cause": unfinished.cause.value,
        "budget": unfinished.budget,
        "pending": unfinished.pending,
    }


def scoring_headline(run: RunInfo, open_job: Job | None, results: Sequence[Result]) -> str:
    """Say how far a run's scoring has got."""
    if open_job and open_job.state == "ready":
        return f"Scoring {run.name} is ready to start"
    if open_job:
        return f"{run.name} is being scored"
    if pending := sum(result.aggregate.pending for result in results):
        return f"{run.name} has {pluralize(pending, 'score')} still to work out"
    scored = [result for result in results if result.aggregate.scored]
    metrics = pluralize(len(results), "computed metric")
    if len(scored) < len(results):
        metrics = f"{len(scored):,} of its {metrics}"
    headline = f"{run.name} is scored on {metrics}"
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


def unscored(aggregate: Aggregate) -> str:
    """Count the cases that have no value, by cause. It is empty if all have one."""
    counts = [
        (aggregate.errors, pluralize(aggregate.errors, "error")),
        (aggregate.pending, f"{aggregate.pending:,} pending"),
        (aggregate.skipped, f"{aggregate.skipped:,} skipped"),
    ]
    return ", ".join(text for count, text in counts if count)


def explain_errors(errors: JudgeErrors) -> str:
    """The commonest cause of a judged metric's errors."""
    return f"{errors.metric} has errors. On {pluralize(errors.cases, 'case')}: {errors.reason}"
