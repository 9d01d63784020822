"""Alignments, PPI estimates and calibrations in words: sentences, JSON and terminal tables."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from ragjury._features.meta_eval import (
    MIN_ITEMS_TO_RECOMMEND,
    MIN_RELIABLE_LABELS,
    Alignment,
    CalibrationOutcome,
    ChoiceReason,
    CriterionAlignment,
    DetectorAgreement,
    MetricFit,
    NoRecommendation,
    PpiEstimate,
)
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import Aggregate, format_interval, format_value
from ragjury._records.run import RunInfo
from ragjury._render.console import note_lines, number, plain, table, with_interval
from ragjury._render.repeats import run_size
from ragjury._statistics.intervals import Estimate
from ragjury._statistics.ppi import MIN_LABELS_TO_TUNE

_MAX_FITS = 8
_MAX_DISAGREEMENTS = 20
_MODEL_LABELLED = "These ratings are model-labelled, so this says nothing about people."


def raters(is_model_labelled: bool) -> str:
    """Name whoever gave a queue's labels."""
    return "the labelling model" if is_model_labelled else "people"


def _estimate_fields(name: str, estimate: Estimate) -> dict[str, float | None]:
    value, low, high = estimate
    return {name: value, f"{name}_low": low, f"{name}_high": high}


# Alignment


def alignment_title(alignment: Alignment, criterion: CriterionAlignment) -> str:
    """Name the one metric that follows a criterion's ratings best."""
    who = raters(alignment.is_model_labelled)
    if criterion.best is None:
        return f"No metric clearly follows {who} on {criterion.name} yet"
    title = f"{criterion.best.metric.name} follows {who} best, on {criterion.name}"
    return f"{title}, but not by a clear margin" if criterion.is_close else title


def recommendation(criterion: CriterionAlignment) -> str:
    """Say which metric to track for a criterion and how sure that is, or else why none."""
    best = criterion.best
    if best is None:
        return _why_no_recommendation(criterion)
    text = f"Track {best.metric.name} for {criterion.name} ({_evidence(best)})"
    _, lowest_kappa, _ = best.kappa
    if (lowest_kappa or 0) > 0:
        text += f", and call an answer good {threshold_rule(best)}"
    sentences = [f"{text}."]
    if runner_up := criterion.runner_up:
        outcome = "too close to call" if criterion.is_close else "clearly behind"
        sentences.append(
            f"The runner-up, {runner_up.metric.name} ({runner_up.spearman[0]:.2f}), is {outcome}."
        )
    if criterion.is_weak:
        sentences.append("The correlation is too weak for the metric to replace the ratings.")
    return " ".join(sentences)


def _evidence(fit: MetricFit) -> str:
    return f"Spearman {fit.spearman[0]:.2f} on {pluralize(fit.items, 'answer')}"


def _why_no_recommendation(criterion: CriterionAlignment) -> str:
    answers = pluralize(len(criterion.labels.final), "answer")
    match criterion.why_no_best:
        case NoRecommendation.TOO_FEW_RATINGS:
            return (
                f"The runs that count have ratings of {criterion.name} on {answers}. A "
                f"recommendation needs {MIN_ITEMS_TO_RECOMMEND}, and 50 or more tell metrics apart."
            )
        case NoRecommendation.EQUAL_RATINGS:
            return f"All {answers} have the same rating of {criterion.name}, so none can be ranked."
        case NoRecommendation.NOTHING_TO_CHECK:
            return (
                f"No metric could be checked against {criterion.name}: none has values that vary "
                f"on {MIN_ITEMS_TO_RECOMMEND} or more of the {answers} rated."
            )
        case NoRecommendation.NONE_GOOD_ENOUGH:
            closest = criterion.candidates[0]
            return (
                f"Of {pluralize(len(criterion.candidates), 'metric')}, none follows "
                f"{criterion.name} clearly, and better than the answer's length does. The closest "
                f"is {closest.metric.name} ({_evidence(closest)}). More ratings or a judged "
                "metric may find one."
            )


def runs_that_count(alignment: Alignment) -> str:
    """Say whose answers an alignment rests on, and whose it leaves out."""
    answers = pluralize(len(alignment.answers), "rated answer")
    sentences = [f"This goes by {answers} of {format_list(alignment.counted_runs)}."]
    left_out = [run for run in alignment.runs if not run.counts]
    if references := [run.name for run in left_out if run.is_reference]:
        sentences.append(
            f"It leaves out {format_list(references)}, whose answers are the references themselves."
        )
    if others := [run.name for run in left_out if not run.is_reference]:
        sentences.append(f"It leaves out {format_list(others)}, which you did not choose.")
    return " ".join(sentences)


def unchecked_metrics(criterion: CriterionAlignment) -> str:
    """Say how many metrics were checked against a criterion, and name those that could not be."""
    text = f"Checked {pluralize(len(criterion.defined_fits), 'metric')} against {criterion.name}."
    if unchecked := [name for name, fit in criterion.fits.items() if not fit.is_defined]:
        names = format_list(unchecked, 4)
        text += f" Could not check {names}, for lack of scores or ratings that vary."
    return text


def disagreement_heading(fit: MetricFit, disagreements: int, who: str) -> tuple[str, str]:
    """Say on how many answers a metric and the raters disagree, and what that leaves out."""
    count = f"{disagreements:,}" if disagreements else "none"
    title = f"{fit.metric.name} and {who} disagree on {count} of {pluralize(fit.items, 'answer')}"
    if fit.threshold is None:
        sentences = ["They disagree where their rankings put an answer over half the list apart."]
    else:
        sentences = [
            f"The metric calls an answer good {threshold_rule(fit)}, a threshold that was fitted "
            "to these same ratings."
        ]
        if fit.middling_items:
            middling = pluralize(fit.middling_items, "rating")
            sentences.append(f"It is not checked on {middling} in the very middle of the scale.")
    if unscored := len(fit.labels.final) - fit.items:
        sentences.append(f"It has no value on {pluralize(unscored, 'other rated answer')}.")
    if disagreements:
        sentences.append("The widest disagreements come first. Either side may be wrong.")
    return title, " ".join(sentences)


def threshold_rule(fit: MetricFit) -> str:
    """Say which values of a metric mean a good answer, as in "above 0.5". It may be empty."""
    if fit.threshold is None:
        return ""
    side = "above" if fit.metric.higher_is_better else "below"
    return f"{side} {fit.threshold:,.4g}"


def alignment_notes(alignment: Alignment) -> list[str]:
    """List the reasons to doubt an alignment."""
    notes = []
    if alignment.is_model_labelled:
        notes.append(_MODEL_LABELLED)
    if references := [run.name for run in alignment.runs if run.counts and run.is_reference]:
        notes.append(
            f"The answers of {format_list(references)} are the references themselves. Metrics "
            "that compare with the reference call them all perfect, which distorts their figures."
        )
    if alignment.has_non_random_items:
        notes.append("Some of these cases were picked, not drawn at random, which can skew this.")
    if alignment.inconsistent_metrics:
        names = format_list(alignment.inconsistent_metrics)
        notes.append(f"The version or settings of {names} differ between these runs.")
    return notes


def alignment_document(alignment: Alignment) -> dict[str, Any]:
    """Build the JSON of `ragjury review align`."""
    first = alignment.best_followed_first[0]
    title = alignment_title(alignment, first)
    return {
        "queue": alignment.queue,
        "criteria": {
            name: {metric: _fit_document(fit) for metric, fit in criterion.fits.items()}
            for name, criterion in alignment.criteria.items()
        },
        "yardsticks": {
            name: {
                "answer_length": _fit_document(criterion.answer_length),
                "people": _fit_document(criterion.one_reviewer),
            }
            for name, criterion in alignment.criteria.items()
        },
        "recommended": [
            _recommendation_document(alignment, criterion, criterion.best)
            for criterion in alignment.best_followed_first
            if criterion.best
        ],
        "runs": alignment.counted_runs,
        "reference_runs": [run.name for run in alignment.runs if run.is_reference],
        "summary": f"{title}. {recommendation(first)} {runs_that_count(alignment)}",
        "notes": alignment_notes(alignment),
    }


def _fit_document(fit: MetricFit) -> dict[str, Any]:
    return {
        "items": fit.items,
        "threshold": fit.threshold,
        **_estimate_fields("spearman", fit.spearman),
        **_estimate_fields("auroc", fit.auroc),
        **_estimate_fields("kappa", fit.kappa),
    }


def _recommendation_document(
    alignment: Alignment, criterion: CriterionAlignment, fit: MetricFit
) -> dict[str, Any]:
    disagreements = [scored for scored in fit.scored_answers() if scored.disagrees]
    return {
        "metric": fit.metric.name,
        "criterion": criterion.name,
        "spearman": fit.spearman[0],
        "threshold": fit.threshold,
        "runner_up": criterion.runner_up.metric.name if criterion.runner_up else None,
        "too_close_to_call": criterion.is_close,
        "summary": recommendation(criterion),
        "disagreements": [
            {
                "run": alignment.answers[disagreement.item_id].run,
                "id": alignment.answers[disagreement.item_id].id,
                "score": disagreement.score,
                "rating": disagreement.rating,
            }
            for disagreement in disagreements[:_MAX_DISAGREEMENTS]
        ],
    }


def alignment_tables(alignment: Alignment) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury review align`."""
    criteria = alignment.best_followed_first
    yield plain(alignment_title(alignment, criteria[0]), "bold")
    yield plain(runs_that_count(alignment))
    for criterion in criteria:
        fits = criterion.defined_fits
        rows = [[fit.metric.name, *_fit_cells(fit)] for fit in fits[:_MAX_FITS]]
        for yardstick in (criterion.answer_length, criterion.one_reviewer):
            rows.append([f"Yardstick: {yardstick.metric.name}", *_fit_cells(yardstick)])
        checked = unchecked_metrics(criterion)
        if len(fits) > _MAX_FITS:
            checked += f" The table has the best {_MAX_FITS}; --json has all."
        yield plain(f"\n{criterion.name}", "bold")
        yield plain(recommendation(criterion))
        yield table(["Metric"], ["Spearman", "AUROC", "Kappa", "Good if", "Items"], rows)
        yield plain(checked)
    yield from note_lines(alignment_notes(alignment))


def _fit_cells(fit: MetricFit) -> list[str]:
    return [
        with_interval(fit.spearman),
        with_interval(fit.auroc),
        with_interval(fit.kappa),
        threshold_rule(fit) or "–",
        f"{fit.items:,}",
    ]


# The PPI estimate


def estimate_title(*, is_model_labelled: bool = False, is_exact: bool = False) -> str:
    """Title an estimate, which is no estimate if every case is labelled."""
    return (
        f"What {raters(is_model_labelled)} {'said' if is_exact else 'would say'} of the whole run"
    )


def why_unrated_has_no_estimate(run: RunInfo) -> str:
    """Say that nobody has rated a run's answers."""
    return (
        f"No answer of {run.name} has a rating, so there is no estimate. "
        f"A random sample of {MIN_RELIABLE_LABELS} or more would give one."
    )


def estimate_summary(estimate: PpiEstimate) -> str:
    """Say what the raters would give the whole run."""

    def figure(aggregate: Aggregate) -> str:
        value = format_value(aggregate.value, estimate.rating)
        return f"{value} (95% interval {format_interval(aggregate, estimate.rating)})"

    labels = pluralize(estimate.labels, "label")
    cases = run_size(estimate.run)
    who = raters(estimate.is_model_labelled)
    if estimate.is_exact:
        return f"On all {cases}, {who} gave {estimate.rating.name} {figure(estimate.labels_only)}."
    start = f"On all {cases}, {who} would give {estimate.rating.name}"
    if not estimate.metric_helps:
        return f"{start} {figure(estimate.labels_only)}, going by the {labels} alone."
    return (
        f"{start} {figure(estimate.corrected)}, going by {labels} and {estimate.metric}. "
        f"The labels alone say {figure(estimate.labels_only)}."
    )


def why_this_metric(estimate: PpiEstimate) -> str:
    """Say how an estimate's metric was chosen. It is empty if no choice had to be made."""
    choice = estimate.choice
    if estimate.is_exact or choice.reason is ChoiceReason.NAMED:
        return ""
    unusable = f"Alignment recommends {choice.recommended}, but this run lacks usable values of it."
    if choice.reason is ChoiceReason.NO_METRIC:
        text = f"No metric of this run follows the ratings of {estimate.criterion}."
        return f"{unusable} {text}" if choice.recommended else text
    openings = {
        ChoiceReason.RECOMMENDED: f"{choice.metric} follows {estimate.criterion} best",
        ChoiceReason.NEXT_BEST: f"{unusable} {choice.metric} is the next best",
        ChoiceReason.CLOSEST: (
            f"No metric clearly follows {estimate.criterion} yet, and {choice.metric} comes closest"
        ),
    }
    answers = pluralize(choice.answers, "answer")
    evidence = f"Spearman {choice.spearman:.2f} on {answers} of {format_list(choice.runs, 3)}"
    text = f"{openings[choice.reason]} ({evidence})."
    if estimate.metric_helps:
        text += " The interval allows for its having been chosen on these labels."
    return text


def estimate_advice(estimate: PpiEstimate) -> str:
    """Say how many more labels the precision needs."""
    if estimate.is_exact:
        return "Every case is labelled, so no estimate is needed."
    precision = f"±{estimate.precision:g}"
    more = estimate.more_labels()
    if more is None:
        return f"A precision of {precision} needs more cases than the run has."
    if more == 0:
        labelled = f"{estimate.labels:,} of {run_size(estimate.run)} labelled"
        return f"The estimate is within {precision} already, with {labelled}."
    text = f"A precision of {precision} needs about {pluralize(more, 'more label')}"
    without_metric = estimate.more_labels(with_metric=False)
    if estimate.metric_helps and without_metric is not None:
        text += f", or {without_metric:,} without the metric"
    if estimate.waiting:
        text += f". The queue already holds {pluralize(estimate.waiting, 'unlabelled case')}"
    return f"{text}."


def estimate_notes(estimate: PpiEstimate) -> list[str]:
    """List what an estimate assumes, and what it left out."""
    if estimate.is_exact:
        note = "The interval treats the run's cases as a sample of the questions to come."
        return [note, _MODEL_LABELLED] if estimate.is_model_labelled else [note]
    notes = []
    if estimate.uses_imported_labels:
        notes.append(
            "The imported ratings are treated as a random sample. Make sure that they are."
        )
    if estimate.has_non_random_items:
        notes.append("As the queue has picked cases too, any that are added must all be labelled.")
    if estimate.skipped:
        notes.append(
            f"Reviewers skipped {pluralize(estimate.skipped, 'sampled case')}, which the estimate "
            "takes to be missing at random. If they skipped hard or bad answers, it is biased."
        )
    if estimate.reused_labels:
        notes.append(
            f"Of the labels, {estimate.reused_labels:,} carried over. They stand only for the "
            "unchanged answers, and the others for the changed ones."
        )
    if estimate.unused_labels:
        unused = pluralize(estimate.unused_labels, "label")
        notes.append(f"Left out {unused} that a random sample did not draw.")
    if estimate.unscored_cases:
        unscored = pluralize(estimate.unscored_cases, "case")
        notes.append(f"{estimate.metric} has no value on {unscored}; its mean stands in.")
    if estimate.metric_favours_sample:
        notes.append(
            f"{estimate.metric} was computed mainly for the labelled cases, so it is not used."
        )
    if estimate.metric_was_tried and not estimate.metric_helps:
        notes.append(
            f"{estimate.metric} does not narrow the interval here, so the labels are used alone."
        )
    elif estimate.metric and estimate.units < MIN_LABELS_TO_TUNE:
        notes.append(f"With under {MIN_LABELS_TO_TUNE} labels, no metric is used.")
    if estimate.mean_of_all_queues is not None:
        mean = format_value(estimate.mean_of_all_queues, estimate.rating)
        notes.append(
            f"With the labels of other queues, every case has one. Their mean is {mean}, and needs "
            "no estimate."
        )
    if estimate.units < MIN_RELIABLE_LABELS:
        notes.append(f"With under {MIN_RELIABLE_LABELS} labels, the interval may be too narrow.")
    if estimate.is_model_labelled:
        notes.append(_MODEL_LABELLED)
    return notes


def estimate_document(estimate: PpiEstimate) -> dict[str, Any]:
    """Build the JSON of `ragjury review estimate`."""

    def figures(aggregate: Aggregate) -> dict[str, float | None]:
        return {"value": aggregate.value, "low": aggregate.low, "high": aggregate.high}

    family = estimate.rating.name.partition(".")[0]
    sentences = (estimate_summary(estimate), why_this_metric(estimate), estimate_advice(estimate))
    return {
        **figures(estimate.corrected),
        "labelled": estimate.labels,
        "human_only": figures(estimate.labels_only),
        "queue": estimate.queue.name,
        "run": estimate.run.name,
        "cases": estimate.run.cases,
        # The two differ for a reworded criterion, whose metric's name ends in a number.
        "criterion": f"{family}.{estimate.criterion}",
        "rating": estimate.rating.name,
        "metric": estimate.metric,
        "weight": estimate.correction.weight,
        "precision": estimate.precision,
        "more_labels": estimate.more_labels(),
        "more_labels_human_only": estimate.more_labels(with_metric=False),
        "summary": " ".join(filter(None, sentences)),
        "notes": estimate_notes(estimate),
    }


def estimate_tables(estimate: PpiEstimate, queued: int | None) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury review estimate`, after it `queued` cases if asked."""

    def row(title: str, aggregate: Aggregate) -> list[str]:
        rating = estimate.rating
        return [title, format_value(aggregate.value, rating), format_interval(aggregate, rating)]

    yield plain(estimate_summary(estimate), "bold")
    if reason := why_this_metric(estimate):
        yield plain(reason)
    if estimate.metric and not estimate.is_exact:
        rows = [
            row(f"With {estimate.metric}", estimate.corrected),
            row("Labels alone", estimate.labels_only),
        ]
        yield table(["Estimate"], ["Value", "95% interval"], rows)
    yield plain(estimate_advice(estimate))
    yield from note_lines(estimate_notes(estimate))
    if queued is not None:
        yield plain(f"Added {pluralize(queued, 'random case')} to the queue.")


# Calibration


def calibration_summary(outcome: CalibrationOutcome) -> str:
    """Say whether the refitted detector was kept."""
    if not outcome.saved:
        return f"The refitted detector is not clearly better, so version {outcome.version} stays."
    return (
        f"The refitted detector is better, and is saved as version {outcome.version}. "
        "Stored runs keep their scores until their grounding metrics are scored again."
    )


def calibration_document(outcome: CalibrationOutcome) -> dict[str, Any]:
    """Build the JSON of `ragjury calibrate`."""

    def figures(agreement: DetectorAgreement) -> dict[str, float | None]:
        return {
            **_estimate_fields("spearman", agreement.spearman),
            **_estimate_fields("auroc", agreement.auroc),
            "brier": agreement.brier,
        }

    return {
        "answers": outcome.answers,
        "with_spans": outcome.with_spans,
        "before": figures(outcome.before),
        "after": figures(outcome.after),
        "saved": outcome.saved,
        "version": outcome.version,
        "summary": calibration_summary(outcome),
    }


def calibration_tables(outcome: CalibrationOutcome) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury calibrate`."""

    def row(title: str, agreement: DetectorAgreement) -> list[str]:
        spearman = with_interval(agreement.spearman)
        return [title, spearman, with_interval(agreement.auroc), number(agreement.brier)]

    answers = f"{outcome.answers:,} answers, {outcome.with_spans:,} with marked text"
    yield plain(f"context_adherence on {answers}", "bold")
    rows = [row("As it was", outcome.before), row("Refitted, cross-validated", outcome.after)]
    yield table(["Detector"], ["Spearman", "AUROC", "Squared error"], rows)
    yield plain(calibration_summary(outcome))
