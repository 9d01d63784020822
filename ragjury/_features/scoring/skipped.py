"""The metrics that a plan leaves out, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from ragjury._errors import InputError
from ragjury._formatting import format_list
from ragjury._judge.endpoints import JudgeNotConfigured

_MAX_LISTED_METRICS = 12


class SkipReason(Enum):
    """Why a metric is left out of a plan."""

    JUDGE_NOT_CONFIGURED = auto()
    # The environment names a judge, but a model, a key or an address is missing or malformed.
    JUDGE_MISCONFIGURED = auto()
    # The run has the metric from an evaluator that was passed in from Python.
    NO_EVALUATOR = auto()
    # The name is unknown, or its evaluator refuses, for example because a package is missing.
    UNAVAILABLE = auto()
    # The metric was begun with other settings, so it cannot be resumed.
    JUDGE_CHANGED = auto()
    COMPOSITE_CHANGED = auto()


@dataclass(frozen=True)
class SkippedMetric:
    """A metric, or a family, that cannot be scored here and now."""

    name: str
    reason: SkipReason
    # The error that says what is missing, if one does.
    error: InputError | None = None
    # With JUDGE_CHANGED: the model that judged the stored scores.
    earlier_judge: str | None = None

    @classmethod
    def for_lack_of_judge(cls, name: str, error: InputError) -> "SkippedMetric":
        """Skip a metric whose model could not be found in the environment."""
        if isinstance(error, JudgeNotConfigured):
            return cls(name, SkipReason.JUDGE_NOT_CONFIGURED, error)
        return cls(name, SkipReason.JUDGE_MISCONFIGURED, error)


class MetricUnavailable(InputError):
    """A metric that was asked for by name cannot be scored."""

    def __init__(self, skipped: SkippedMetric) -> None:
        super().__init__(f"{skipped.name} cannot be scored. {skipped.error}")
        self.skipped = skipped

    def __reduce__(self) -> tuple[type["MetricUnavailable"], tuple[SkippedMetric]]:
        return type(self), (self.skipped,)


def explain_skipped(skipped: Iterable[SkippedMetric]) -> list[str]:
    """Say why the metrics were left out, in one message per cause.

    The wording is here, and not in `_render`, because it goes into errors and into a job's log.
    """
    names_by_cause: dict[str, list[str]] = {}
    not_resumable = []
    for metric in skipped:
        advice = f"Set them back to resume, or start afresh with --metrics {metric.name}."
        if metric.reason is SkipReason.JUDGE_CHANGED:
            not_resumable.append(
                f"{metric.name} was judged by {metric.earlier_judge}, "
                f"and the model (--judge) or settings differ now. {advice}"
            )
        elif metric.reason is SkipReason.COMPOSITE_CHANGED:
            not_resumable.append(
                f"The weights or parts of {metric.name} differ from those that it was begun with. "
                f"{advice}"
            )
        elif metric.reason is SkipReason.NO_EVALUATOR:
            cause = "No evaluator here offers that. Pass its evaluator to `Run.score`."
            names_by_cause.setdefault(cause, []).append(metric.name)
        else:
            names_by_cause.setdefault(str(metric.error), []).append(metric.name)
    left_out = [
        f"Left out {format_list(names, _MAX_LISTED_METRICS)}. {cause}"
        for cause, names in names_by_cause.items()
    ]
    return left_out + not_resumable
