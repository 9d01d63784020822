"""Blends in words: the offer, the weights and the saved versions, as sentences, JSON and tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from ragjury._features.blends import PREFIX, Blend, Definition
from ragjury._features.meta_eval import (
    FAIR_CORRELATION,
    MIN_ANSWERS_TO_BLEND,
    MIN_QUESTIONS_TO_BLEND,
    BlendOffer,
    NoBlend,
    SavedBlend,
)
from ragjury._formatting import format_list, pluralize
from ragjury._render.console import number, plain, table, with_interval
from ragjury._render.meta_eval import raters
from ragjury._statistics.intervals import Estimate

METHOD = (
    "The blend is a non-negative ridge regression: a better score never makes it worse, so a "
    "metric that runs the other way than the ratings, as a lower-is-better one usually does, "
    "counts against and has a negative slope. Each answer is scored by a blend that was "
    "fitted, and by a single metric that was chosen, without its question."
)


def offer_title(offer: BlendOffer) -> str:
    """Say whether a blend is offered."""
    if offer.declined:
        return f"No blend is offered for {offer.labels.name}"
    who = raters(offer.is_model_labelled)
    return f"A blend follows {who} better than the best single metric, on {offer.labels.name}"


def offer_reason(offer: BlendOffer) -> str:
    """Give the evidence for a blend, or say why it is declined."""
    size = _size(len(offer.labels.final), offer.questions, offer.units)
    if offer.declined is NoBlend.TOO_FEW_LABELS:
        return (
            f"There are labels on {size}. A blend needs {MIN_ANSWERS_TO_BLEND} answers to "
            f"{MIN_QUESTIONS_TO_BLEND} or more separate questions, and does better with 50."
        )
    if offer.declined is NoBlend.EQUAL_LABELS:
        return f"All {size} have the same label, so there is nothing to fit."
    if offer.definition is None:
        return f"Fewer than two metrics have values that vary on the {size}."
    fitted = offer.definition
    evidence = (
        f"Cross-validated on {size}, a blend reaches a Spearman of {with_interval(fitted.spearman)}"
    )
    if offer.declined is NoBlend.TOO_WEAK:
        return (
            f"{evidence}. To stand in for the labels it needs {FAIR_CORRELATION}, with an interval "
            "above 0. A judge that asks this criterion's question may do better."
        )
    evidence += f", and the best single metric {with_interval(fitted.single_spearman)}."
    if offer.declined is NoBlend.NO_GAIN:
        return f"{evidence} Blending adds too little to {fitted.best_single}."
    return evidence


def _size(answers: int, questions: int, units: int) -> str:
    size = f"{pluralize(answers, 'answer')} to {pluralize(questions, 'question')}"
    return f"{size} in {pluralize(units, 'conversation')}" if units < questions else size


def offer_notes(offer: BlendOffer) -> list[str]:
    """Name the metrics that could not take part, and the inputs that a run must bring along."""
    notes = []
    if offer.uneven_metrics:
        notes.append(
            f"The blend leaves out {format_list(offer.uneven_metrics)}: not every run that counts "
            "has finished scores with the same settings."
        )
    if offer.definition and not offer.declined:
        notes += _imported_notes(offer.definition)
    return notes


def version_notes(definition: Definition) -> list[str]:
    """List what to keep in mind about a saved version."""
    picked = (
        "Some of the cases that it was fitted on were picked, not drawn at random, which can skew "
        "its weights and its agreement."
    )
    return [*([picked] if definition.has_picked_cases else []), *_imported_notes(definition)]


def _imported_notes(definition: Definition) -> list[str]:
    imported = [each.name for each in definition.inputs if each.name.startswith("imported.")]
    if not imported:
        return []
    return [
        f"The blend needs {format_list(imported)}, which RagJury cannot compute, so it scores only "
        "runs that bring those scores. To score others, fit a blend of other metrics."
    ]


def cross_fitting_note(metrics: Iterable[str]) -> str:
    """Say that a blend's figures are cross-fitted, if one is among the metrics."""
    if not any(name.startswith(PREFIX) for name in metrics):
        return ""
    return "A blend's scores are cross-fitted here, so they differ a little from those of a run."


def fitted_on(definition: Definition) -> str:
    """Say which labels a blend was fitted to."""
    kind = "model-labelled" if definition.is_model_labelled else "people's"
    size = _size(definition.answers, definition.questions, definition.units)
    return f"Fitted to {kind} ratings of {definition.criterion} in {definition.queue}, on {size}."


def saved_text(saved: SavedBlend) -> str:
    """Say what was saved, and which runs have it."""
    name = f"{saved.blend.metric_name}, version {saved.blend.version}"
    text = f"Saved {name}." if saved.is_new else f"This is already saved as {name}."
    return f"{text} It has scored {format_list(saved.scored_runs)}." if saved.scored_runs else text


def unscored_notes(saved: SavedBlend) -> list[str]:
    """Say why a saved blend did not score the other runs of its datasets."""
    runs_by_cause: dict[str, list[str]] = {}
    for run, error in saved.refusals.items():
        runs_by_cause.setdefault(str(error), []).append(run)
    notes = [f"On {format_list(runs)}: {cause}" for cause, runs in runs_by_cause.items()]
    if saved.awaiting_judge:
        notes.append(
            f"The judge must first score an input on {format_list(saved.awaiting_judge)}. "
            f"Add {saved.blend.metric_name} to each when you want to pay for that."
        )
    return notes


def deleted_text(blend: Blend, runs: int) -> str:
    """Say what was deleted."""
    return f"Deleted {blend.metric_name} and its scores on {pluralize(runs, 'run')}."


def weight_rows(definition: Definition) -> list[dict[str, Any]]:
    """List each input with its share of the weights and its slope."""
    model = definition.model
    return [
        {"metric": blended.name, "share": share, "slope": term.slope}
        for blended, share, term in zip(definition.inputs, model.shares, model.terms, strict=True)
    ]


def _estimate(estimate: Estimate) -> dict[str, float | None]:
    return dict(zip(("value", "low", "high"), estimate, strict=True))


def _fit_document(definition: Definition | None) -> dict[str, Any]:
    if definition is None:
        return {"weights": [], "spearman": None, "single_spearman": None, "best_single": None}
    return {
        "weights": weight_rows(definition),
        "spearman": _estimate(definition.spearman),
        "single_spearman": _estimate(definition.single_spearman),
        "best_single": definition.best_single,
    }


def offer_document(offer: BlendOffer, saved: SavedBlend | None) -> dict[str, Any]:
    """Build the JSON of `ragjury review blend`."""
    return {
        "queue": offer.queue,
        "criterion": offer.labels.name,
        "offered": offer.declined is None,
        "declined": offer.declined.name.lower() if offer.declined else None,
        "metric": saved.blend.metric_name if saved else None,
        "version": saved.blend.version if saved else None,
        "answers": len(offer.labels.final),
        "questions": offer.questions,
        **_fit_document(offer.definition),
        "scored_runs": saved.scored_runs if saved else [],
        "summary": f"{offer_title(offer)}. {offer_reason(offer)}",
    }


def blend_document(blend: Blend) -> dict[str, Any]:
    """Build the JSON of one version in `ragjury review blends`."""
    definition = blend.definition
    return {
        "metric": blend.metric_name,
        "version": blend.version,
        "queue": definition.queue,
        "criterion": definition.criterion,
        "model_labelled": definition.is_model_labelled,
        "answers": definition.answers,
        "questions": definition.questions,
        **_fit_document(definition),
        "notes": version_notes(definition),
        "author": blend.author,
        "created_at": blend.created_at.isoformat(),
    }


def _weights_table(definition: Definition) -> RenderableType:
    rows = [
        [row["metric"], f"{row['share']:.0%}", number(row["slope"], "+.3g")]
        for row in weight_rows(definition)
    ]
    return table(["Metric"], ["Weight", "Slope"], rows)


def offer_tables(offer: BlendOffer, saved: SavedBlend | None) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury review blend`."""
    yield plain(offer_title(offer), "bold")
    yield plain(offer_reason(offer))
    if offer.definition and not offer.declined:
        yield _weights_table(offer.definition)
        yield plain(METHOD)
        yield plain(saved_text(saved) if saved else "Nothing was saved.")


def blend_tables(versions: Sequence[Blend]) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury review blends`."""
    if not versions:
        yield plain("No blend is saved.")
    for blend in versions:
        definition = blend.definition
        yield plain(f"{blend.metric_name}, version {blend.version}", "bold")
        yield plain(
            f"{fitted_on(definition)} Cross-validated Spearman "
            f"{with_interval(definition.spearman)}; the best single metric "
            f"{with_interval(definition.single_spearman)}."
        )
        yield _weights_table(definition)
        for note in version_notes(definition):
            yield plain(f"Note: {note}")
