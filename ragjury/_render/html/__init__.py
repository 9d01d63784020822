"""HTML for the pages and the report: the Jinja environment, and the helpers that templates call.

The templates escape every value. They get a feature's sentences from its module in `_render`,
which they know as `FEATURE_text`.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ragjury._features.compare import MetricDifference
from ragjury._features.datasets import expected_call_lines, write_call
from ragjury._features.judges import Check
from ragjury._features.results import against_whole_run
from ragjury._formatting import pluralize
from ragjury._records.case import Case, is_erased_id
from ragjury._records.diagnosis import amount
from ragjury._records.llm import dollars
from ragjury._records.metric import Aggregate, Metric, format_against, format_interval, format_value
from ragjury._records.rubric import in_words
from ragjury._records.run import Result, RunInfo
from ragjury._render import compare, experiments, failures, gate, judges, meta_eval, repeats, runs
from ragjury._render.database import plans, setups, trials, verdicts
from ragjury._render.html import outline, timeline
from ragjury._render.labels import blends, comments

JudgeCheck = Callable[[RunInfo, str], Check | None]

_HERE = Path(__file__).parent
STYLES = (_HERE / "templates" / "pages.css").read_text(encoding="utf-8")
# The runs' colours. They can be told apart in both themes, and with common colour blindness.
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
# The room that an axis without an upper bound leaves above its largest number.
_AXIS_HEADROOM = 0.15
# A slice gets the deepest shade when it differs from the whole run by this share of the axis.
_FULL_SHADE = 0.3


def run_colour(run: RunInfo) -> str:
    """Give a run its colour, which is the same on every page."""
    return COLOURS[(run.id - 1) % len(COLOURS)]


def counts(aggregate: Aggregate) -> str:
    """Say how many cases a metric scored, skipped and failed on."""
    parts = [
        f"{aggregate.scored:,} scored{repeats.basis(aggregate)}",
        f"{aggregate.skipped:,} skipped",
        pluralize(aggregate.errors, "error"),
    ]
    if aggregate.pending:
        parts.append(f"{aggregate.pending:,} pending")
    return " · ".join(parts)


def unfinished(aggregate: Aggregate) -> str:
    """The errors and the pending scores to add after a count, if there are any."""
    text = f" · {pluralize(aggregate.errors, 'error')}" if aggregate.errors else ""
    return f"{text} · {aggregate.pending:,} pending" if aggregate.pending else text


def axis(metric: Metric, *numbers: float | None) -> tuple[float, float]:
    """Choose the range to draw a metric on: its bounds, or else a range that holds the numbers."""
    known = [number for number in numbers if number is not None] or [0]
    lowest, highest = metric.bounds
    low = min(0, *known) if lowest is None else lowest
    if highest is not None:
        high = highest
    elif lowest is None and low == 0 and max(known) <= 1:
        high = 1  # scores of unknown range that lie within 0 to 1 are shares
    else:
        high = max(known) + (max(known) - low) * _AXIS_HEADROOM
    return low, high if high > low else low + 1


def shade(in_slice: Aggregate, whole_run: Result) -> float:
    """Rate a slice for a heat map: from -1, much worse than the whole run, to 1, much better."""
    metric, overall = whole_run.metric, whole_run.aggregate.value
    if in_slice.value is None or overall is None:
        return 0
    low, high = axis(metric, overall, 2 * overall if metric.unit else None)
    deviation = (in_slice.value - overall) / (_FULL_SHADE * (high - low))
    return max(-1, min(1, deviation if metric.higher_is_better else -deviation))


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
    """Give a value's position on an axis, as a CSS percentage from 0% to 100%."""
    start, end = on
    position = (value - start) / (end - start)
    return f"{min(max(position, 0), 1):.1%}"


def question_of(case: Case, if_missing: str | None = None) -> str:
    """A case's question, or else what stands in its place."""
    if is_erased_id(case.id):
        return "This case was erased."
    return case.question or if_missing or f"Case {case.id}"


def _breakable(name: str) -> Markup:
    """Let a browser break a long name after any of its dots."""
    return Markup(".<wbr>").join(name.split("."))


def templates_with(
    *,
    link: Callable[..., str],
    here: Callable[..., dict[str, object]],
    is_report: bool,
    judge_check: JudgeCheck,
) -> jinja2.Environment:
    """Build the Jinja environment for the dashboard, or for a file.

    Args:
        link: Makes the URL of a page with some parameters.
        here: Gives the current view's parameters, with some of them changed.
        judge_check: Finds how well a run's metric agrees with people, if it is a judged one.
        is_report: Whether the HTML goes into a file, where nothing is interactive.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

    def case_link(case: Case, /, **params: object) -> str:
        """The URL of a case's page. Its id alone would lead to the first of its repeats."""
        return link("cases", **params | {"case": case.id, "repeat": case.repeat})

    templates.globals.update(
        link=link,
        case_link=case_link,
        is_erased_id=is_erased_id,
        question_of=question_of,
        here=here,
        is_report=is_report,
        blends_text=blends,
        comments_text=comments,
        compare_text=compare,
        experiments_text=experiments,
        gate_text=gate,
        judges_text=judges,
        judge_check=judge_check,
        meta_eval_text=meta_eval,
        failures_text=failures,
        shade_of=shade,
        against_whole_run=against_whole_run,
        forest_axis=forest_axis,
        plans_text=plans,
        trials_text=trials,
        repeats_text=repeats,
        runs_text=runs,
        timeline_text=timeline,
        setups_text=setups,
        verdicts_text=verdicts,
        outline=outline,
        number=format_value,
        number_against=format_against,
        unfinished=unfinished,
        interval=format_interval,
        pluralize=pluralize,
        counts=counts,
        colour=run_colour,
        axis=axis,
        place=place,
        in_words=in_words,
        write_call=write_call,
        dollars=dollars,
        amount=amount,
    )
    templates.filters["breakable"] = _breakable
    templates.filters["expected_call_lines"] = expected_call_lines
    return templates


def standalone(template: str, checks: Mapping[str, Check] | None = None, **values: Any) -> str:
    """Render a page for a file, without links into a dashboard that its reader may not have.

    `checks` are those of the judged metrics that it shows.
    """
    templates = templates_with(
        link=lambda *_, **__: "",
        here=lambda **_: {},
        is_report=True,
        judge_check=lambda _, name: (checks or {}).get(name),
    )
    page = templates.get_template(f"{template}.html").render(styles=STYLES, **values)
    return page.replace(' href=""', "")
