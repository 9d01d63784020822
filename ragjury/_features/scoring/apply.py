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
    by_name = apply_by_metric(evaluator, metrics, cases, columns)
    return [{name: by_name[name][index] for name in by_name} for index in range(len(cases))]


def apply_by_metric(
    evaluator: Evaluator, metrics: Sequence[Metric], cases: Sequence[Case], columns: Collection[str]
) -> dict[str, list[Score]]:
    """Do as `apply`, but return each metric's scores in the order of the cases."""
    fixed = _fixed_scores(evaluator, metrics, cases, columns)
    unscored = [index for index in range(len(cases)) if len(fixed.get(index, ())) < len(metrics)]
    replies: list[Mapping[str, Any]] = [{}] * len(cases)
    if unscored:
        given = _call_evaluator(evaluator, [cases[index] for index in unscored])
        for index, reply in zip(unscored, given, strict=True):
            if isinstance(reply, Score):
                fixed[index] = {metric.name: reply for metric in metrics} | fixed.get(index, {})
            else:
                replies[index] = reply

    by_name = {}
    for metric in metrics:
        name = metric.name
        by_index = {index: scores[name] for index, scores in fixed.items() if name in scores}
        results = [reply.get(name) for index, reply in enumerate(replies) if index not in by_index]
        validated = iter(_all_validated(results, metric))
        by_name[name] = [by_index.get(index) or next(validated) for index in range(len(cases))]
    return by_name


def _fixed_scores(
    evaluator: Evaluator, metrics: Sequence[Metric], cases: Sequence[Case], columns: Collection[str]
) -> dict[int, dict[str, Score]]:
    """The `_fixed_score`s by metric name, for the position of each case that may have any."""
    required = {column for metric in metrics for column in metric.requires}
    fixed: dict[int, dict[str, Score]] = {}
    for index, case in enumerate(cases):
        lacking = [column for column in required if _lacks(case, column)]
        if not (case.error or lacking):
            continue
        fixed[index] = {}
        for metric in metrics:
            missing = [column for column in metric.requires if column in lacking]
            if score := _fixed_score(evaluator, metric, case, missing, columns):
                fixed[index][metric.name] = score
    return fixed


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


def _all_validated(results: list[Any], metric: Metric) -> list[Score]:
    """Validate a metric's results. Most are a plain share with a reason, which is quick to see."""
    if metric.bounds == (0, 1) and not metric.counts_classes and _are_all(Score, results):
        values, reasons, spans, statuses, claims = zip(*results, strict=True)
        if (
            _are_all(float, values)
            and all(0 <= value <= 1 for value in values)
            and _are_all(tuple, evidence := spans + claims)
            and not any(evidence)
            and _are_all(str, reasons + statuses)
            and set(statuses) == {"ok"}
            and storable(joined := "".join(reasons)) == joined
        ):
            return results
    return [_validated(result, metric) for result in results]


def _are_all(kind: type, values: Sequence[object]) -> bool:
    return set(map(type, values)) == {kind}


def _validated(result: Any, metric: Metric) -> Score:
    """Turn what an evaluator gave into a score that can be stored, or into an error."""
    score = result if isinstance(result, Score) else Score(result)
    reason = storable(str(score.reason))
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
    return Score(float(min(max(value, minimum), maximum)), reason, spans or (), "ok", claims or ())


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
