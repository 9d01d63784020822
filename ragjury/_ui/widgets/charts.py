"""Plotly charts. Plotly renders tags in its text, so every name is escaped.

A point or a bar whose `customdata` is a URL is a link, which `static/clicks.js` follows.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._records.run import Result, RunInfo
from ragjury._render.html import COLOURS, axis, counts, run_colour
from ragjury._statistics.intervals import Values
from ragjury._ui.widgets import routes

GREY = "#8a91a3"
_MISSED = "#e5484d"
_MAX_NAMED_TICKS = 6


def escaped(name: str) -> str:
    """A user's text, with no tag left for Plotly to render."""
    return escape(name, quote=False)


def draw(figure: Any, title: str, key: str, height: int) -> None:
    """Show a figure in the dashboard's style. `key` tells apart charts of the same title."""
    figure.update_layout(
        title={"text": escaped(title), "font": {"size": 14}},
        height=height,
        margin={"l": 0, "r": 8, "t": 34, "b": 0},
        showlegend=bool(figure.layout.showlegend),
        dragmode=False,
    )
    st.plotly_chart(figure, key=f"{key} {title}", config={"displayModeBar": False}, alt=title)


def _with_intervals(
    x: Sequence[float],
    names: Sequence[str],
    aggregates: Sequence[Aggregate],
    metric: Metric,
    colour: Any,
    links: Sequence[str],
) -> Any:
    values = np.array([[a.value, a.low, a.high] for a in aggregates], dtype=float).reshape(-1, 3)
    return go.Scatter(
        x=list(x),
        y=values[:, 0],
        customdata=list(links),
        mode="lines+markers",
        line={"color": GREY, "width": 1.2},
        marker={"color": colour, "size": 11},
        error_y={
            "array": values[:, 2] - values[:, 0],
            "arrayminus": values[:, 0] - values[:, 1],
            "color": GREY,
            "thickness": 1.2,
        },
        hoverinfo="text",
        hovertext=[
            f"{escaped(name)}: <b>{escaped(format_value(a.value, metric))}</b><br>"
            f"95% interval {format_interval(a, metric)}<br>{counts(a)}"
            for name, a in zip(names, aggregates, strict=True)
        ],
    )


def _links_to_bins(run: RunInfo, metric: Metric, starts: Values) -> list[str]:
    """Links to the cases in each bin of a histogram. A bin reaches up to the next one's start."""
    ends = [*starts[1:].tolist(), None]
    return [
        routes.link("cases", run=run.name, metric=metric.name, min=start, below=end)
        for start, end in zip(starts.tolist(), ends, strict=True)
    ]


def _value_axis(metric: Metric, aggregates: Sequence[Aggregate]) -> dict[str, Any]:
    low, high = axis(metric, *(end for a in aggregates for end in (a.low, a.value, a.high)))
    margin = (high - low) * 0.04
    return {
        "range": [low - margin, high + margin],
        "ticksuffix": escaped(f" {metric.unit}".rstrip()),
    }


def trend(
    metric: Metric, measured: Sequence[tuple[RunInfo, Result]], threshold: float | None
) -> None:
    """Draw a metric across runs, with its intervals and a dotted line at its threshold."""
    runs = [run for run, _ in measured]
    aggregates = [result.aggregate for _, result in measured]
    names = [run.name for run in runs]
    x = range(len(runs))
    colours = [run_colour(run) for run in runs]
    links = [routes.link("cases", run=name, metric=metric.name) for name in names]
    figure = go.Figure(_with_intervals(x, names, aggregates, metric, colours, links))
    y_axis = _value_axis(metric, aggregates)
    bottom, top = y_axis["range"]
    if threshold is not None and bottom <= threshold <= top:
        figure.add_hline(threshold, line={"dash": "dot", "color": GREY, "width": 1})
    ticks = [escaped(name if len(name) <= 20 else name[:19] + "…") for name in names]
    figure.update_xaxes(
        tickvals=list(x),
        ticktext=ticks,
        ticklabeloverflow="allow",
        showticklabels=len(runs) <= _MAX_NAMED_TICKS,
        range=[-0.5, len(runs) - 0.5],
    )
    draw(figure.update_yaxes(y_axis), metric.name, "trend", 240)


def distribution(metric: Metric, values: Values, run: RunInfo) -> None:
    """Draw a histogram of a metric's scores.

    The scores are binned here, so the browser gets twenty bars however many cases there are.
    """
    low, high = axis(metric, float(values.min()), float(values.max()))
    distinct, sizes = np.unique(values, return_counts=True)
    if high - low <= 10 and metric.bounds[1] is not None and all(distinct % 1 == 0):
        # A short scale of whole numbers, such as a rating, gets a bar for each point.
        starts = centres = distinct
        width = 0.6
        labels = [f"{value:g}" for value in distinct]
        x_axis: dict[str, Any] = {"dtick": 1, "range": [low - 0.5, high + 0.5]}
    else:
        sizes, edges = np.histogram(values, bins=20, range=(low, high))
        starts = edges[:-1]
        centres = (starts + edges[1:]) / 2
        width = (edges[1] - edges[0]) * 0.9
        labels = [f"{edges[i]:.3g} to {edges[i + 1]:.3g}" for i in range(len(sizes))]
        # Plotly hides the label of a tick that would reach beyond the chart's edge.
        margin = (high - low) * 0.05
        x_axis = {"range": [low - margin, high + margin], "ticklabeloverflow": "allow"}
    hover = [f"{label}: {size:,} cases" for label, size in zip(labels, sizes, strict=True)]
    figure = go.Figure(go.Bar(x=centres, y=sizes, width=width, marker_color=run_colour(run)))
    links = _links_to_bins(run, metric, starts)
    figure.update_traces(hovertext=hover, hoverinfo="text", customdata=links)
    # The whole column above a bar answers the pointer, so that a low bar can be chosen too.
    figure.update_layout(hovermode="x")
    figure.update_xaxes(x_axis, ticksuffix=escaped(f" {metric.unit}".rstrip()))
    title = metric.name if metric.reducer == "mean" else f"The cases behind {metric.name}"
    draw(figure.update_yaxes(title="cases"), title, "distribution", 200)


def times(column: str, values: Values, marked_results: Sequence[Result], run: RunInfo) -> None:
    """Draw a histogram of a column of milliseconds, with its percentiles marked.

    A long tail gets a logarithmic axis, or it would squeeze the rest into one bar.
    """
    shortest, longest = values.min(), values.max()
    has_long_tail = shortest > 0 and longest > 20 * np.median(values)
    edges = (
        np.geomspace(shortest, longest, 41) if has_long_tail else np.linspace(0, longest or 1, 41)
    )
    sizes, _ = np.histogram(np.clip(values, edges[0], edges[-1]), edges)
    figure = go.Figure(
        go.Scatter(x=edges, y=[*sizes, 0], fill="tozeroy", line_shape="hv", mode="lines")
    )
    hover = [
        f"{a:,.4g} to {b:,.4g} ms: {n:,} cases"
        for a, b, n in zip(edges, edges[1:], sizes, strict=False)
    ]
    figure.update_traces(line_color=run_colour(run), hovertext=hover, hoverinfo="text")
    figure.update_traces(customdata=_links_to_bins(run, marked_results[0].metric, edges[:-1]))
    for mark in marked_results:
        if (at := mark.aggregate.value) and (
            mark.metric.reducer != "mean" or len(marked_results) == 1
        ):
            figure.add_vline(at, line={"dash": "dot", "color": GREY, "width": 1.5})
            x = np.log10(at) if has_long_tail else at
            figure.add_annotation(
                x=x, y=1, yref="paper", text=mark.metric.reducer, showarrow=False, xanchor="left"
            )
    figure.update_xaxes(type="log" if has_long_tail else "linear", ticksuffix=" ms")
    draw(figure.update_yaxes(title="cases"), f"How {column} spreads", "times", 260)


def hit_curve(by_k: dict[int, Result], run: RunInfo) -> None:
    """Draw hit@k against k."""
    aggregates = [result.aggregate for result in by_k.values()]
    metric = next(iter(by_k.values())).metric
    names = [f"hit@{k}" for k in by_k]
    links = [routes.link("cases", run=run.name, metric=name) for name in names]
    line = _with_intervals(list(by_k), names, aggregates, metric, run_colour(run), links)
    figure = go.Figure(line)
    figure.update_xaxes(tickvals=list(by_k), title="k passages")
    figure.update_yaxes(_value_axis(metric, aggregates))
    draw(figure, "hit@k: gold in the top k", "hits", 200)


def over_time(
    title: str, series: Mapping[str, Sequence[tuple[datetime, float]]], unit: str
) -> None:
    """Draw named series of measurements against time."""
    figure = go.Figure(
        [
            go.Scatter(
                x=[at for at, _ in points],
                y=[value for _, value in points],
                name=escaped(name),
                mode="lines+markers",
                marker={"color": COLOURS[n % len(COLOURS)], "symbol": n, "size": 8},
                hovertemplate=f"%{{y:,.2f}} {unit}",
            )
            for n, (name, points) in enumerate(series.items())
        ]
    )
    figure.update_layout(showlegend=len(series) > 1)
    figure.update_yaxes(ticksuffix=f" {unit}", rangemode="tozero")
    draw(figure, title, "over time", 240)


def series(
    metric: Metric,
    starts: Sequence[datetime],
    aggregates: Sequence[Aggregate],
    links: Sequence[str],
    threshold: float | None = None,
    missed: Sequence[bool] = (),
) -> None:
    """Draw a metric by period, in the band of its interval. A missed threshold is a cross."""
    known = [n for n, aggregate in enumerate(aggregates) if aggregate.value is not None]
    x = [starts[n] for n in known]
    shown = [aggregates[n] for n in known]
    names = [f"{at:%d %b, %H:%M}" for at in x]
    line = _with_intervals([], names, shown, metric, COLOURS[0], [links[n] for n in known])
    misses = [bool(missed and missed[n]) for n in known]
    line.update(x=x, line_color=COLOURS[0], error_y_visible=len(x) == 1)
    line.marker.update(
        size=[9 if miss else 5 for miss in misses],
        symbol=["x" if miss else "circle" for miss in misses],
        color=[_MISSED if miss else COLOURS[0] for miss in misses],
    )
    lows = [point.value if point.low is None else point.low for point in shown]
    highs = [point.value if point.high is None else point.high for point in shown]
    band = go.Scatter(x=x + x[::-1], y=highs + lows[::-1], fill="toself", mode="none")
    figure = go.Figure([band.update(fillcolor="rgba(76,114,232,0.16)", hoverinfo="skip"), line])
    if threshold is not None:
        figure.add_hline(threshold, line={"dash": "dot", "color": GREY, "width": 1.5})
    figure.update_yaxes(_value_axis(metric, [*shown, Aggregate(threshold, None, None, 0, 0, 0)]))
    figure.update_xaxes(type="date", nticks=4, visible=bool(x))
    draw(figure, metric.name if x else f"{metric.name} (none yet)", "series", 200)


def volume(
    title: str, starts: Sequence[datetime], sizes: Sequence[int | None], links: Sequence[str]
) -> None:
    """Draw a count for each period as bars."""
    figure = go.Figure(go.Bar(x=list(starts), y=list(sizes), marker_color=COLOURS[0]))
    figure.update_traces(hovertemplate="%{x}: %{y:,}<extra></extra>", customdata=list(links))
    draw(figure.update_xaxes(type="date", nticks=4), title, "volume", 200)
