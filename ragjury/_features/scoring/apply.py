"""Applying an evaluator to cases: the one place where skips, failures and errors become scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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


def apply(
    evaluator: Evaluator, metrics: Sequence[Metric], cases: Sequence[Case], columns: Collection[str]
) -> list[dict[str, Score]]:
    """Every metric's score on every case. `columns` are those that the run has anywhere."""
    needs = {metric.needs for metric in metrics}
    results: list[dict[str, Score]] = []
    for case in cases:
        missing = {key: [name for name in key if _lacks(case, name)] for key in needs}
        is_plain = not case.error and not any(missing.values())
        results.append(
            {
                metric.name: score
                for metric in (() if is_plain else metrics)
                if (score := _foregone(evaluator, metric, case, missing[metric.needs], columns))
            }
        )
    open_cases = [index for index, scores in enumerate(results) if len(scores) < len(metrics)]
    answers = _ask(evaluator, [cases[index] for index in open_cases]) if open_cases else []
    for index, answer in zip(open_cases, answers, strict=True):
        scores = results[index]
        for metric in metrics:
            if metric.name not in scores:
                is_failure = isinstance(answer, str)
                scores[metric.name] = (
                    Score.error(answer) if is_failure else _checked(answer, metric)
                )
    return results


async def apply_judged(
    offer: BoundMetric, case: Case, columns: Collection[str], judge: Judge
) -> Score:
    metric, evaluator = offer.metric, offer.evaluator
    assert isinstance(evaluator, LLMEvaluator)
    missing = [name for name in metric.needs if _lacks(case, name)]
    if score := _foregone(evaluator, metric, case, missing, columns):
        return score
    try:
        return _checked({metric.name: await evaluator.judge(metric.name, case, judge)}, metric)
    except CaseError as error:
        return Score.error(storable(str(error)))
    except RagJuryError:
        raise
    except Exception as error:
        return Score.error(storable(describe_error(error)))


def _lacks(case: Case, column: str) -> bool:
    value = case.get(column)
    # Grades of 0 say only which passages are not gold.
    return value is None or (column == "relevant_ids" and max(value.values(), default=0) <= 0)


def _foregone(
    evaluator: Evaluator, metric: Metric, case: Case, missing: list[str], columns: Collection[str]
) -> Score | None:
    """The score of a case that the evaluator need not see."""
    least, greatest = metric.bounds
    could_have_scored = all(name in columns and not is_golden(name) for name in missing)
    # The worst value, so that crashing on hard cases cannot improve a run.
    if case.error and least is not None and greatest is not None and could_have_scored:
        try:
            if (own := evaluator.score_failure(metric.name, case)) is not None:
                return _checked({metric.name: own}, metric)
        except Exception as error:
            return Score.error(storable(describe_error(error)))
        if metric.counts_classes:
            return Score.error("The system failed, and the evaluator has no score_failure.")
        worst = least if metric.higher_is_better else greatest
        return Score(float(worst), "The system failed on this case, so it gets the worst value.")
    return Score.skipped(f"The case has no {' and no '.join(missing)}.") if missing else None


def _ask(evaluator: Evaluator, cases: Sequence[Case]) -> list[Any]:
    """For each case, the evaluator's mapping, or the text of its failure."""
    try:
        answers = list(evaluator.score_batch(cases))
        if len(answers) != len(cases):
            raise ValueError(f"score_batch gave {len(answers)} results for {len(cases)} cases")
        if not all(isinstance(answer, Mapping) for answer in answers):
            raise TypeError("an evaluator must return {metric name: score}")
    except RagJuryError:
        raise  # the evaluator asks for the whole scoring to stop
    except Exception as error:
        if len(cases) == 1:
            return [storable(describe_error(error))]
        # Halving finds the bad cases, so that they do not take their batch with them.
        half = len(cases) // 2
        return _ask(evaluator, cases[:half]) + _ask(evaluator, cases[half:])
    return answers


def _checked(answer: Mapping[str, Any], metric: Metric) -> Score:
    given = answer.get(metric.name)
    score = given if isinstance(given, Score) else Score(given)
    reason = storable(str(score.reason))
    # Most scores are a plain share with a reason, and need no more than this.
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
        return Score.error(
            storable(f"The evaluator's result is malformed. {describe_error(error)}")
        )
    if metric.counts_classes and not _names_classes(value, claims):
        return Score.error(f"The reducer {metric.reducer} needs a score from Score.classes.")
    least = -1e100 if metric.bounds[0] is None else metric.bounds[0]
    greatest = 1e100 if metric.bounds[1] is None else metric.bounds[1]
    if not least - _ROUNDING_SLACK <= value <= greatest + _ROUNDING_SLACK:
        cause = f"not a number within the bounds {metric.bounds}"
        return Score.error(f"The evaluator gave {short_repr(value)}, which is {cause}.")
    return Score(float(min(max(value, least), greatest)), reason, spans, claims=claims)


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
    return (bool(claims) or value == 1) and all(
        claim.verdict == FAILED or (claim.text and claim.verdict in (FOUND, MISSED, FALSE_ALARM))
        for claim in claims
    )


class Task(NamedTuple):
    """A batch of cases by output id; and by metric id, those of them that are scored already."""

    cases: dict[int, Case]
    done: dict[int, set[int]]


# Scores by metric id and output id.
Worked = dict[int, dict[int, Score]]


@dataclass(frozen=True)
class Work:
    """Each evaluator with its metrics, by their ids. It needs no database, so can run anywhere."""

    groups: list[tuple[Evaluator, dict[int, Metric]]]
    columns: Collection[str]

    def on(self, task: Task) -> Worked:
        worked = {}
        for evaluator, metrics in self.groups:
            finished = set.intersection(*(task.done[metric_id] for metric_id in metrics))
            todo = {o: case for o, case in task.cases.items() if o not in finished}
            results = apply(evaluator, list(metrics.values()), list(todo.values()), self.columns)
            for metric_id, metric in metrics.items():
                worked[metric_id] = {o: r[metric.name] for o, r in zip(todo, results, strict=True)}
        return worked
