"""Asking people whether a change helped, and their verdict."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from ragjury._features.meta_eval import MIN_RELIABLE_LABELS, PeoplesVerdict, Question
from ragjury._formatting import pluralize
from ragjury._render.console import note_lines, plain, table
from ragjury._render.meta_eval import raters
from ragjury._statistics.intervals import Estimate

_NO_ESTIMATE = (None, None, None)


def question_summary(question: Question) -> str:
    """Say how many labels a verdict is likely to need, and how many the sample asks for."""
    if question.guide is None:
        need = "No metric tells the runs apart, so nothing says how many labels a verdict needs."
    elif question.labels_needed is None:
        need = (
            f"If people see the change as {question.guide} does, it is too small for a verdict to "
            "be likely, even with every case labelled."
        )
    else:
        need = (
            f"If people see the change as {question.guide} does, about "
            f"{pluralize(question.labels_needed, 'label')} give a verdict at least "
            "four times in five."
        )
    cases = f"{question.size:,} random cases of the {question.shared:,}"
    if question.size == question.shared:
        cases = f"all {pluralize(question.shared, 'case')}"
    labels = pluralize(question.labels, "label")
    if question.queue:
        text = f"{need} The queue {question.queue.name} asks for {labels}, on {cases}."
    else:
        text = f"{need} Asking about {cases} takes {labels}."
    if question.labels < 2 * question.size:
        text += " A case needs none if both runs answer it alike."
    if question.labels < (question.labels_needed or 0):
        text += " With so few, a verdict is less likely."
    return text


def question_document(question: Question) -> dict[str, Any]:
    """Build the JSON of `ragjury review ask`."""
    queue = question.queue
    return {
        "queue": queue and queue.name,
        "run": question.run.name,
        "baseline": question.base.name,
        "criterion": queue and queue.planned_criterion,
        "cases": question.size,
        "labels": question.labels,
        "labels_needed": question.labels_needed,
        "looks": list(queue.planned_looks) if queue else [],
        "summary": question_summary(question),
    }


def signed(value: float | None) -> str:
    """A difference with its sign, as in "+0.12"."""
    return "–" if value is None else f"{value:+z.3f}".replace("-", "−")


def interval(estimate: Estimate) -> str:
    """The interval of a difference."""
    _, low, high = estimate
    return "–" if low is None else f"{signed(low)} to {signed(high)}"


def title(verdict: PeoplesVerdict) -> str:
    """Give the verdict, or say that there is none yet."""
    who, run, base = raters(verdict.is_model_labelled), verdict.run.name, verdict.base.name
    if verdict.verdict != "inconclusive" and verdict.is_of_an_option:
        often = "more often" if verdict.rises else "less often"
        return f"To {who}, {verdict.criterion} holds {often} for {run} than for {base}"
    if verdict.verdict != "inconclusive":
        return f"To {who}, {run} is {verdict.verdict} than {base}"
    if verdict.next_look or (verdict.waiting and not verdict.looks):
        return f"No verdict yet from {who} on {run} against {base}"
    return f"To {who}, there is no clear difference between {run} and {base}"


def summary(verdict: PeoplesVerdict) -> str:
    """Give the difference that the raters would find, with the metric's help and without it."""
    correction = verdict.correction
    if correction is None:
        return "There is no estimate until a case that changed has a label in both runs."

    def figure(estimate: Estimate) -> str:
        return f"{signed(estimate[0])} (95% interval {interval(estimate)})"

    if verdict.unchanged == verdict.cases:
        return "Both runs give the same answer to every case."
    name = verdict.rating.name + (
        "" if verdict.rating.higher_is_better else ", where lower is better,"
    )
    start = f"Over all {pluralize(verdict.cases, 'case')}, {name} changes by"
    pairs = pluralize(verdict.pairs, "pair")
    if not correction.weight:
        return f"{start} {figure(correction.labels_only)}, going by the labels of {pairs} alone."
    return (
        f"{start} {figure(correction.corrected)}, going by {pairs} and {verdict.metric}. "
        f"The labels alone say {figure(correction.labels_only)}."
    )


def advice(verdict: PeoplesVerdict) -> str:
    """Say when the verdict fell or may fall; or, with no planned looks, what more labels buy."""
    if look := verdict.next_look:
        number = verdict.looks.index(look) + 1
        return (
            f"Look {number} of {len(verdict.looks)} comes after "
            f"{pluralize(look.awaited_labels, 'more label')}. A verdict falls only at a planned "
            "look, so that watching the interval cannot cause a false one."
        )
    if verdict.looks and verdict.verdict == "inconclusive":
        text = "All the planned looks are made."
        if verdict.excludes_zero:
            return f"{text} The interval just excludes 0, but four looks ask for a little more."
        return text
    if verdict.looks:
        number = [look.verdict for look in verdict.looks].index(verdict.verdict) + 1
        text = f"The verdict fell at look {number} of {len(verdict.looks)}."
        if verdict.is_contradicted:
            return f"{text} The later labels point the other way, so do not rely on it."
        return f"{text} More labels only narrow the interval." if verdict.waiting else text
    if verdict.verdict == "inconclusive" and verdict.excludes_zero:
        return "So few pairs differ that all could point the same way by chance."
    more = verdict.more_pairs()
    if verdict.correction is None or verdict.pairs == verdict.cases:
        return ""
    precision = f"±{verdict.precision:g}"
    if more is None:
        return f"A precision of {precision} needs more cases than the runs share."
    if more == 0:
        return f"The estimate is within {precision} already."
    return f"A precision of {precision} needs about {pluralize(more, 'more pair')}."


def notes(verdict: PeoplesVerdict) -> list[str]:
    """List what the verdict assumes, and what it left out."""
    found = []
    planned = verdict.queue.planned_criterion
    if planned and planned != verdict.criterion:
        found.append(
            f"The queue was made to ask about {planned}. With each other criterion that you try, "
            "a false verdict becomes likelier."
        )
    if not verdict.looks and verdict.waiting:
        found.append(
            "This queue has no planned looks, so trust its verdict only once all its labels are in."
        )
    if verdict.uses_imported_labels:
        found.append(
            "The imported ratings are treated as a random sample. Make sure that they are."
        )
    if verdict.unchanged:
        cases = pluralize(verdict.unchanged, "sampled case")
        found.append(f"Both runs answer {cases} alike, so there the difference is 0.")
    if verdict.skipped:
        found.append(
            f"Left out {pluralize(verdict.skipped, 'sampled case')} that reviewers skipped, as if "
            "at random. If they skipped hard or bad answers, the estimate is biased."
        )
    if verdict.unpaired_labels:
        labels = pluralize(verdict.unpaired_labels, "label")
        found.append(
            f"Left out {labels} that a random sample did not draw from both runs. Reusing the "
            "queue's labels on each run adds the answers that are missing."
        )
    if correction := verdict.correction:
        if verdict.metric and not correction.weight:
            found.append(f"{verdict.metric} does not narrow the interval here, so it is not used.")
        elif verdict.metric and verdict.is_metric_chosen:
            found.append(f"These labels chose {verdict.metric}, and the interval allows for that.")
        if correction.labels < MIN_RELIABLE_LABELS:
            found.append(f"With under {MIN_RELIABLE_LABELS} pairs, the interval may be too narrow.")
    if verdict.is_model_labelled:
        found.append("These labels are a model's, and not people's.")
    return found


def verdict_document(verdict: PeoplesVerdict) -> dict[str, Any]:
    """Build the JSON of `ragjury review estimate --baseline`."""

    def figures(estimate: Estimate) -> dict[str, float | None]:
        return dict(zip(("value", "low", "high"), estimate, strict=True))

    def labels(pairs: int | None) -> int | None:
        return None if pairs is None else 2 * pairs

    correction = verdict.correction
    sentences = (f"{title(verdict)}.", summary(verdict), advice(verdict))
    return {
        **figures(correction.corrected if correction else _NO_ESTIMATE),
        "verdict": verdict.verdict,
        "labelled": verdict.pairs,
        "human_only": figures(correction.labels_only if correction else _NO_ESTIMATE),
        "queue": verdict.queue.name,
        "run": verdict.run.name,
        "baseline": verdict.base.name,
        "cases": verdict.cases,
        "criterion": f"{verdict.rating.name.partition('.')[0]}.{verdict.criterion}",
        "rating": verdict.rating.name,
        "metric": verdict.metric,
        "weight": correction.weight if correction else 0.0,
        "precision": verdict.precision,
        "more_labels": labels(verdict.more_pairs()),
        "more_labels_human_only": labels(verdict.more_pairs(with_metric=False)),
        "looks": [{"cases": look.cases, "verdict": look.verdict} for look in verdict.looks],
        "summary": " ".join(filter(None, sentences)),
        "notes": notes(verdict),
    }


def verdict_tables(verdict: PeoplesVerdict, queued: int | None) -> Iterator[RenderableType]:
    """Build the terminal output of `review estimate --baseline`, after it `queued` cases."""
    yield plain(title(verdict), "bold")
    yield plain(summary(verdict))
    if (correction := verdict.correction) and correction.weight:
        estimates = {
            f"With {verdict.metric}": correction.corrected,
            "Labels alone": correction.labels_only,
        }
        rows = [[name, signed(each[0]), interval(each)] for name, each in estimates.items()]
        yield table(["Estimate"], ["Difference", "95% interval"], rows)
    if text := advice(verdict):
        yield plain(text)
    yield from note_lines(notes(verdict))
    if queued is not None:
        yield plain(f"Added {pluralize(queued, 'random case')} from both runs to the queue.")
