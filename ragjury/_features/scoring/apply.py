"""Applying an evaluator to cases: the one place where skips, failures and errors become scores."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ragjury._errors import RagJuryError, describe_error
from ragjury._features.scoring.registry import BoundMetric
from ragjury._formatting import short_repr
from ragjury._judge.requests import CaseError
from ragjury._records.case import Case, is_golden
from ragjury._records.evaluator import Evaluator
from ragjury._records.llm import Judge, LLMEvaluator
from ragjury._records.metric import FAILED, FALSE_ALARM, FOUND, MISSED, Claim, Metric, Score, Span
from ragjury._records.storable import storable

_ROUNDING_SLACK = 1e-9
# The limit of a metric that declares no bound. It keeps out infinity, and sums from overflowing.
_MAX_MAGNITUDE = 1e100


def apply(
    evaluator: Evaluator, metrics: Sequence[Metric], cases: Sequence[Case], columns: Collection[str]
) -> list[dict[str, Score]]:
    """Score every case on every metric. `columns` are those that the run has on any case."""
    required_sets = {metric.requires for metric in metrics}
    results: list[dict[str, Score]] = []
    for case in cases:
        missing = {
            required: [column for column in required if _lacks(case, column)]
            for required in required_sets
        }
        case_scores = {}
        if case.error or any(missing.values()):
            for metric in metrics:
                if score := _fixed_score(
                    evaluator, metric, case, missing[metric.requires], columns
                ):
                    case_scores[metric.name] = score
        results.append(case_scores)

    unscored = [index for index, scores in enumerate(results) if len(scores) < len(metrics)]
    if not unscored:
        return results
    replies = _call_evaluator(evaluator, [cases[index] for index in unscored])
    for index, reply in zip(unscored, replies, strict=True):
        case_scores = results[index]
        for metric in metrics:
            if metric.name in case_scores:
                continue
            if isinstance(reply, Score):
                case_scores[metric.name] = reply
            else:
                case_scores[metric.name] = _validated(reply.get(metric.name), metric)
    return results


async def apply_judged(
    bound_metric: BoundMetric, case: Case, columns: Collection[str], judge: Judge
) -> Score:
    """Score one case on one judged metric."""
    metric = bound_metric.metric
    evaluator = bound_metric.evaluator
    assert isinstance(evaluator, LLMEvaluator)
    missing = [column for column in metric.requires if _lacks(case, column)]
    if score := _fixed_score(evaluator, metric, case, missing, columns):
        return score
    try:
        return _validated(await evaluator.judge(metric.name, case, judge), metric)
    except CaseError as error:
        return Score.error(storable(str(error)))
    except RagJuryError:
        raise
    except Exception as error:
        return Score.error(storable(describe_error(error)))


def _lacks(case: Case, column: str) -> bool:
    value = case.get(column)
    if value is None:
        return True
    # Grades of 0 say only which passages are not gold.
    return column == "relevant_ids" and max(value.values(), default=0) <= 0


def _fixed_score(
    evaluator: Evaluator, metric: Metric, case: Case, missing: list[str], columns: Collection[str]
) -> Score | None:
    """Score a case that the evaluator need not see: the system failed on it, or data is missing."""
    minimum, maximum = metric.bounds
    could_have_scored = all(column in columns and not is_golden(column) for column in missing)
    if case.error and could_have_scored and minimum is not None and maximum is not None:
        try:
            failure_score = evaluator.score_failure(metric.name, case)
            if failure_score is not None:
                return _validated(failure_score, metric)
        except Exception as error:
            return Score.error(storable(describe_error(error)))
        if metric.counts_classes:
            return Score.error("The system failed, and the evaluator has no score_failure.")
        # It gets the worst value, so that crashing on hard cases cannot improve a run.
        worst = minimum if metric.higher_is_better else maximum
        return Score(float(worst), "The system failed on this case, so it gets the worst value.")
    if missing:
        return Score.skipped(f"The case has no {' and no '.join(missing)}.")
    return None


def _call_evaluator(
    evaluator: Evaluator, cases: Sequence[Case]
) -> Sequence[Mapping[str, Any] | Score]:
    """Get the evaluator's values by metric for each case, or an error score where it raised."""
    try:
        replies = list(evaluator.score_batch(cases))
        if len(replies) != len(cases):
            raise ValueError(f"score_batch gave {len(replies)} results for {len(cases)} cases")
        if not all(isinstance(reply, Mapping) for reply in replies):
            raise TypeError("an evaluator must return {metric name: score}")
    except RagJuryError:
        raise  # The evaluator asks for the whole scoring to stop.
    except Exception as error:
        if len(cases) == 1:
            return [Score.error(storable(describe_error(error)))]
        # Bisection finds the bad cases, so that they do not take their batch with them.
        middle = len(cases) // 2
        return [
            *_call_evaluator(evaluator, cases[:middle]),
            *_call_evaluator(evaluator, cases[middle:]),
        ]
    return replies


def _validated(result: Any, metric: Metric) -> Score:
    """Turn what an evaluator gave into a score that can be stored, or into an error."""
    score = result if isinstance(result, Score) else Score(result)
    reason = storable(str(score.reason))
    # Most scores are a plain share with a reason, and need no more than this quick check.
    is_plain = type(score.spans) is tuple and score[1:] == (reason, (), "ok", ())
    is_share = type(score.value) is float and metric.bounds == (0, 1) and 0 <= score.value <= 1
    if is_plain and is_share and not metric.counts_classes:
        return score
    if score.status in ("skipped", "error"):
        return Score(None, reason, (), score.status)
    if score.value is None:
        return Score.error(f"The evaluator gave no value for {metric.name}.")
    try:
        value = float(score.value)
        spans = [Span(storable(field), int(start), int(end)) for field, start, end in score.spans]
        claims = [_storable_claim(claim) for claim in score.claims]
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = describe_error(error)
        return Score.error(storable(f"The evaluator's result is malformed. {cause}"))
    if metric.counts_classes and not _names_classes(value, claims):
        return Score.error(f"The reducer {metric.reducer} needs a score from Score.classes.")

    minimum = -_MAX_MAGNITUDE if metric.bounds[0] is None else metric.bounds[0]
    maximum = _MAX_MAGNITUDE if metric.bounds[1] is None else metric.bounds[1]
    if not minimum - _ROUNDING_SLACK <= value <= maximum + _ROUNDING_SLACK:
        return Score.error(
            f"The evaluator gave {short_repr(value)}, "
            f"which is not a number within the bounds {metric.bounds}."
        )
    return Score(float(min(max(value, minimum), maximum)), reason, spans, claims=claims)


def _storable_claim(claim: Claim) -> Claim:
    """A claim with plain values. An evaluator may give any tuple of four."""
    text, verdict, holds, reason = claim
    passage = getattr(claim, "passage", None)
    return Claim(
        storable(text),
        storable(verdict),
        None if holds is None else bool(holds),
        storable(reason),
        passage=None if passage is None else int(passage),
    )


def _names_classes(value: float, claims: Sequence[Claim]) -> bool:
    """Tell whether a score has the form that `Score.classes` gives it."""
    if not claims:
        return value == 1
    return all(
        claim.verdict == FAILED or (claim.text and claim.verdict in (FOUND, MISSED, FALSE_ALARM))
        for claim in claims
    )
