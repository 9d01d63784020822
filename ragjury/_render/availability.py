"""Why a metric is absent from a run, or skipped or failed on some of its cases, in words."""

from ragjury._features.results import JudgeErrors
from ragjury._features.scoring import HOW_TO_WEIGH, Absence, MetricAvailability, Skips
from ragjury._formatting import pluralize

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
