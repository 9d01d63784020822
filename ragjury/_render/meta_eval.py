"""Alignments, PPI estimates and calibrations in words: sentences, JSON and terminal tables."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from ragjury._features.meta_eval import (
    MIN_RELIABLE_LABELS,
    Alignment,
    CalibrationOutcome,
    DetectorAgreement,
    MetricFit,
    PpiEstimate,
    Recommendation,
)
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import Aggregate, format_interval, format_value
from ragjury._render.console import note_lines, number, plain, table, with_interval
from ragjury._statistics.intervals import Estimate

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


def alignment_title(alignment: Alignment) -> str:
    """Name the metric that follows the ratings best."""
    who = raters(alignment.is_model_labelled)
    if not alignment.recommended:
        return f"No metric clearly follows {who} yet"
    best = alignment.recommended[0]
    return f"{best.fit.metric.name} follows {who} best, on {best.criterion}"


def why_no_recommendation(alignment: Alignment) -> str:
    """Say why no metric is recommended, and what to try."""
    if alignment.has_few_ratings:
        return "There are few ratings so far. Fifty or more would tell the metrics apart."
    return "No metric does clearly better than the answer's length. Try a judged metric."


def threshold_rule(fit: MetricFit) -> str:
    """Say which values of a metric mean a good answer, as in "above 0.5". It may be empty."""
    if fit.threshold is None:
        return ""
    side = "above" if fit.metric.higher_is_better else "below"
    return f"{side} {fit.threshold:,.4g}"


def _recommendation_summary(recommendation: Recommendation) -> str:
    fit = recommendation.fit
    text = f"Track {fit.metric.name} for {recommendation.criterion} "
    text += f"(Spearman {fit.spearman[0]:.2f})"
    if rule := threshold_rule(fit):
        text += f", and call an answer good {rule}"
    return f"{text}."


def alignment_notes(alignment: Alignment) -> list[str]:
    """List the reasons to doubt an alignment."""
    notes = []
    if alignment.is_model_labelled:
        notes.append(_MODEL_LABELLED)
    if alignment.has_non_random_items:
        notes.append("Some of these cases were picked, not drawn at random, which can skew this.")
    if alignment.inconsistent_metrics:
        names = format_list(alignment.inconsistent_metrics)
        notes.append(f"The version or settings of {names} differ between the rated runs.")
    return notes


def alignment_document(alignment: Alignment) -> dict[str, Any]:
    """Build the JSON of `ragjury review align`."""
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
            _recommendation_document(alignment, recommendation)
            for recommendation in alignment.recommended
        ],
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
    alignment: Alignment, recommendation: Recommendation
) -> dict[str, Any]:
    fit = recommendation.fit
    disagreements = alignment.disagreements(recommendation.criterion, fit.metric.name)
    return {
        "metric": fit.metric.name,
        "criterion": recommendation.criterion,
        "spearman": fit.spearman[0],
        "threshold": fit.threshold,
        "summary": _recommendation_summary(recommendation),
        "disagreements": [
            {
                "run": disagreement.answer.run,
                "id": disagreement.answer.id,
                "score": disagreement.score,
                "rating": disagreement.rating,
            }
            for disagreement in disagreements[:_MAX_DISAGREEMENTS]
        ],
    }


def alignment_tables(alignment: Alignment) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury review align`."""
    yield plain(alignment_title(alignment), "bold")
    for recommendation in alignment.recommended:
        yield plain(_recommendation_summary(recommendation))
    if not alignment.recommended:
        yield plain(why_no_recommendation(alignment))
    for name, criterion in alignment.criteria.items():
        fits = criterion.defined_fits
        title = name
        if len(fits) > _MAX_FITS:
            title += f" (the best of {len(fits)}; --json has all)"
        rows = [[fit.metric.name, *_fit_cells(fit)] for fit in fits[:_MAX_FITS]]
        for yardstick in (criterion.answer_length, criterion.one_reviewer):
            rows.append([f"Yardstick: {yardstick.metric.name}", *_fit_cells(yardstick)])
        yield plain(f"\n{title}", "bold")
        yield table(["Metric"], ["Spearman", "AUROC", "Kappa", "Good if", "Items"], rows)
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


def estimate_summary(estimate: PpiEstimate) -> str:
    """Say what the raters would give the whole run."""

    def figure(aggregate: Aggregate) -> str:
        value = format_value(aggregate.value, estimate.rating)
        return f"{value} (95% interval {format_interval(aggregate, estimate.rating)})"

    labels = pluralize(estimate.labels, "label")
    start = (
        f"On all {pluralize(estimate.run.cases, 'case')}, {raters(estimate.is_model_labelled)} "
        f"would give {estimate.rating.name}"
    )
    if not estimate.metric_helps:
        return f"{start} {figure(estimate.labels_only)}, going by the {labels} alone."
    return (
        f"{start} {figure(estimate.corrected)}, going by {labels} and {estimate.metric}. "
        f"The labels alone say {figure(estimate.labels_only)}."
    )


def estimate_advice(estimate: PpiEstimate) -> str:
    """Say how many more labels the precision needs."""
    precision = f"±{estimate.precision:g}"
    more = estimate.more_labels()
    if more is None:
        return f"A precision of {precision} needs more cases than the run has."
    if more == 0:
        return f"The estimate is within {precision} already."
    text = f"A precision of {precision} needs about {pluralize(more, 'more label')}"
    without_metric = estimate.more_labels(with_metric=False)
    if estimate.metric_helps and without_metric is not None:
        text += f", or {without_metric:,} without the metric"
    if estimate.waiting:
        text += f". The queue already holds {pluralize(estimate.waiting, 'unlabelled case')}"
    return f"{text}."


def estimate_notes(estimate: PpiEstimate) -> list[str]:
    """List what an estimate assumes, and what it left out."""
    notes = []
    if estimate.uses_imported_labels:
        notes.append(
            "The imported ratings are treated as a random sample. Make sure that they are."
        )
    if estimate.has_non_random_items:
        notes.append("As the queue has picked cases too, any that are added must all be labelled.")
    if estimate.unused_labels:
        unused = pluralize(estimate.unused_labels, "label")
        notes.append(f"Left out {unused} that a random sample did not draw.")
    if estimate.unscored_cases:
        unscored = pluralize(estimate.unscored_cases, "case")
        notes.append(f"{estimate.metric} has no value on {unscored}; its mean stands in.")
    if estimate.labels == estimate.run.cases:
        notes.append("Every case is labelled, so there is nothing for the metric to add.")
    elif estimate.metric_was_tried and not estimate.metric_helps:
        notes.append(f"{estimate.metric} does not follow these labels well enough to help.")
    if estimate.labels < MIN_RELIABLE_LABELS:
        notes.append(f"With under {MIN_RELIABLE_LABELS} labels, the interval may be too narrow.")
    if estimate.is_model_labelled:
        notes.append(_MODEL_LABELLED)
    return notes


def estimate_document(estimate: PpiEstimate) -> dict[str, Any]:
    """Build the JSON of `ragjury review estimate`."""

    def figures(aggregate: Aggregate) -> dict[str, float | None]:
        return {"value": aggregate.value, "low": aggregate.low, "high": aggregate.high}

    return {
        **figures(estimate.corrected),
        "labelled": estimate.labels,
        "human_only": figures(estimate.labels_only),
        "queue": estimate.queue.name,
        "run": estimate.run.name,
        "cases": estimate.run.cases,
        "criterion": estimate.rating.name,
        "metric": estimate.metric,
        "weight": estimate.correction.weight,
        "precision": estimate.precision,
        "more_labels": estimate.more_labels(),
        "more_labels_human_only": estimate.more_labels(with_metric=False),
        "summary": f"{estimate_summary(estimate)} {estimate_advice(estimate)}",
        "notes": estimate_notes(estimate),
    }


def estimate_tables(estimate: PpiEstimate, queued: int | None) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury review estimate`, after it `queued` cases if asked."""

    def row(title: str, aggregate: Aggregate) -> list[str]:
        rating = estimate.rating
        return [title, format_value(aggregate.value, rating), format_interval(aggregate, rating)]

    yield plain(estimate_summary(estimate), "bold")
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
        "Stored runs keep their scores until `ragjury score RUN --metrics grounding`."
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
