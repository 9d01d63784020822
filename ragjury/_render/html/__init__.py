"""HTML for the pages and the report, from templates that escape everything."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ragjury._features.compare import MetricDifference
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import amount
from ragjury._records.llm import dollars
from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._records.rubric import in_words
from ragjury._records.run import Result, RunInfo
from ragjury._render import compare, failures, gate, meta_eval

_HERE = Path(__file__).parent
STYLES = (_HERE / "templates" / "pages.css").read_text(encoding="utf-8")
# Told apart in both themes, and with the common kinds of colour blindness.
COLOURS = (
    "#4c72e8",
    "#e08a1e",
    "#1aa187",
    "#c75fa5",
    "#8a6fe0",
    "#3aa7d9",
    "#d4593c",
    "#8c9440",
)


def run_colour(run: RunInfo) -> str:
    return COLOURS[(run.id - 1) % len(COLOURS)]


def counts(found: Aggregate) -> str:
    text = (
        f"{found.scored:,} scored · {found.skipped:,} skipped · {pluralize(found.errors, 'error')}"
    )
    return text + (f" · {found.pending:,} pending" if found.pending else "")


def axis(metric: Metric, *numbers: float | None) -> tuple[float, float]:
    """The range to draw a metric on: its bounds, or what the numbers need where it has none."""
    known = [number for number in numbers if number is not None] or [0]
    least, greatest = metric.bounds
    low = min(0, *known) if least is None else least
    if greatest is None:
        are_shares = least is None and low == 0 and max(known) <= 1
        greatest = 1 if are_shares else max(known) + (max(known) - low) * 0.15
    return low, greatest if greatest > low else low + 1


def shade(part: Aggregate, whole: Result) -> float:
    """From -1, much worse than the whole run, to 1, much better."""
    overall = whole.aggregate.value
    if part.value is None or overall is None:
        return 0
    low, high = axis(whole.metric, overall, 2 * overall if whole.metric.unit else None)
    gap = (part.value - overall) / (0.3 * (high - low))
    return max(-1, min(1, gap if whole.metric.higher_is_better else -gap))


def forest_axis(
    difference: MetricDifference, among: Iterable[MetricDifference]
) -> tuple[float, float]:
    """Choose the range of one row of a forest plot: from worse to better, with 0 in the middle.

    The rows share one scale, relative to each metric's bounds, or else to its value in the base.
    """
    widest_share = 0.0
    for other in among:
        if scale := _scale_width(other.metric):
            widest_share = max(widest_share, _reach(other) / scale)
    if scale := _scale_width(difference.metric):
        reach = scale * widest_share
    else:
        base = abs(difference.delta.base) if difference.delta else 0
        reach = max(_reach(difference), base * widest_share)
    end = 1.08 * reach or 1
    return (-end, end) if difference.metric.higher_is_better else (end, -end)


def _reach(difference: MetricDifference) -> float:
    """How far from 0 a difference or its interval gets."""
    delta = difference.delta
    if delta is None:
        return 0
    return max(abs(delta.low or 0), abs(delta.difference), abs(delta.high or 0))


def _scale_width(metric: Metric) -> float | None:
    lowest, highest = metric.bounds
    return None if lowest is None or highest is None else highest - lowest


def place(value: float, on: tuple[float, float]) -> str:
    return f"{min(max((value - on[0]) / (on[1] - on[0]), 0), 1):.1%}"


def templates_with(**given: Any) -> jinja2.Environment:
    """`given` are `link`, `here` and `is_report`, which differ between a page and the report."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        **given,
        compare_text=compare,
        gate_text=gate,
        meta_eval_text=meta_eval,
        shade_of=shade,
        forest_axis=forest_axis,
        failures_text=failures,
        number=format_value,
        interval=format_interval,
        pluralize=pluralize,
        counts=counts,
        colour=run_colour,
        axis=axis,
        place=place,
        in_words=in_words,
        dollars=dollars,
        amount=amount,
    )
    templates.filters["breakable"] = lambda name: Markup(".<wbr>").join(name.split("."))
    return templates


def standalone(template: str, **values: Any) -> str:
    """A page for a file, without the links into a dashboard that its reader may not have."""
    templates = templates_with(link=lambda *_, **__: "", here=lambda **_: {}, is_report=True)
    page = templates.get_template(f"{template}.html").render(styles=STYLES, **values)
    return page.replace(' href=""', "")
