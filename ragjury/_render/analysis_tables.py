"""Failures as text tables."""

from collections.abc import Iterator

from rich.console import RenderableType

from ragjury._features.failures import FAILURE_CAUSES, FailureAnalysis
from ragjury._records.metric import Aggregate
from ragjury._render.console import note_lines, number, plain, table

Parts = Iterator[RenderableType]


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
