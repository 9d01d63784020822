"""Failures, alignments and estimates as text tables."""

from collections.abc import Iterator

from rich.console import RenderableType

from ragjury._features.failures import FAILURE_CAUSES, FailureAnalysis
from ragjury._features.meta_eval import Alignment, CalibrationOutcome, PpiEstimate
from ragjury._records.metric import Aggregate, format_interval, format_value
from ragjury._render.console import note_lines, number, plain, table
from ragjury._statistics.intervals import Estimate

Parts = Iterator[RenderableType]

_MOST_FITS = 8


def _percent(rate: Aggregate) -> list[str]:
    return [number(rate.value, ".1%"), f"{number(rate.low, '.1%')} to {number(rate.high, '.1%')}"]


def of_failures(found: FailureAnalysis) -> Parts:
    yield plain(found.title, "bold")
    if found.outputs:
        rows = (
            [
                FAILURE_CAUSES[key].title,
                FAILURE_CAUSES[key].meaning,
                f"{len(ids):,}",
                *_percent(found.share(key)),
            ]
            for key, ids in found.outputs.items()
        )
        yield table(["Cause", "Meaning"], ["Cases", "Share", "95% interval"], rows)
        yield plain(found.advice)
    if found.weak:
        rows = (
            [
                *(f"{w.tag} = {w.value}", FAILURE_CAUSES[w.commonest].title, f"{w.rate.scored:,}"),
                *(*_percent(w.rate), f"{w.rest:.1%}"),
            ]
            for w in found.weak[:15]
        )
        numbers = ["Cases", "Failing", "95% interval", "The rest"]
        yield table(["Slice that is clearly worse", "Commonest cause"], numbers, rows)
    elif found.outputs:
        yield plain("No slice is clearly worse than the rest.")
    yield from note_lines(found.notes)


def _ranged(found: Estimate) -> str:
    value, low, high = (number(end, ".2f") for end in found)
    return value if found[1] is None else f"{value} ({low} to {high})"


def of_alignment(found: Alignment) -> Parts:
    yield plain(found.title, "bold")
    yield from (plain(recommendation.summary) for recommendation in found.recommended)
    if not found.recommended:
        yield plain(found.why_none)
    for name, aligned in found.criteria.items():
        fits = [fit for fit in aligned.fits.values() if fit.spearman[0] is not None]
        more = f" (the best of {len(fits)}; --json has all)" * (len(fits) > _MOST_FITS)
        rows = (
            [
                fit.metric.name if fit in fits else f"Yardstick: {fit.metric.name}",
                *map(_ranged, (fit.spearman, fit.auroc, fit.kappa)),
                *(fit.rule or "–", f"{fit.items:,}"),
            ]
            for fit in [*fits[:_MOST_FITS], aligned.length, aligned.people]
        )
        yield plain(f"\n{name}{more}", "bold")
        yield table(["Metric"], ["Spearman", "AUROC", "Kappa", "Good if", "Items"], rows)
    yield from note_lines(found.notes)


def of_estimate(found: PpiEstimate) -> Parts:
    yield plain(found, "bold")
    rows = (
        [title, format_value(side.value, found.rating), format_interval(side, found.rating)]
        for title, side in (
            (f"With {found.metric}", found.corrected),
            ("Labels alone", found.alone),
        )
    )
    yield table(["Estimate"], ["Value", "95% interval"], rows)
    yield plain(found.advice)
    yield from note_lines(found.notes)


def of_calibration(found: CalibrationOutcome) -> Parts:
    yield plain(
        f"context_adherence on {found.answers:,} answers, {found.with_spans:,} with marks",
        "bold",
    )
    rows = (
        [title, _ranged(side.spearman), _ranged(side.auroc), number(side.brier)]
        for title, side in (("As it was", found.before), ("Refitted, cross-validated", found.after))
    )
    yield table(["Detector"], ["Spearman", "AUROC", "Squared error"], rows)
    yield plain(found)
