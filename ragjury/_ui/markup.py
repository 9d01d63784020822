"""HTML from templates that escape everything. Users' text never goes through Markdown."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import jinja2
import streamlit as st

from ragjury._errors import count
from ragjury._records.diagnosis import amount
from ragjury._records.llm import dollars
from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._records.rubric import in_words
from ragjury._records.run import RunInfo
from ragjury._ui import links

_HERE = Path(__file__).parent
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


@cache
def static(name: str) -> str:
    return (_HERE / "static" / name).read_text(encoding="utf-8")


def counts(found: Aggregate) -> str:
    text = f"{found.scored:,} scored · {found.skipped:,} skipped · {count(found.errors, 'error')}"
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


def place(value: float, on: tuple[float, float]) -> str:
    return f"{min(max((value - on[0]) / (on[1] - on[0]), 0), 1):.1%}"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    link=links.link,
    here=links.here,
    number=format_value,
    interval=format_interval,
    count=count,
    counts=counts,
    colour=run_colour,
    axis=axis,
    place=place,
    in_words=in_words,
    dollars=dollars,
    amount=amount,
)


def show(template: str, **values: Any) -> None:
    st.html(_templates.get_template(f"{template}.html").render(values))


def heading(title: str, lead: str = "", level: int = 1) -> None:
    show("heading", title=title, lead=lead, level=level)


def notice(text: str, kind: Literal["good", "bad", "warn", "plain"] = "plain") -> None:
    show("notice", text=text, kind=kind)
