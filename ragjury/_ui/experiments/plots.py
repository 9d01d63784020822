"""The Runs page's two plots: a metric against a parameter, and quality against cost."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.compare import Leaderboard
from ragjury._features.experiments import (
    Effect,
    Pareto,
    cost_metrics,
    parameter_effect,
    parameter_names,
    pareto_front,
    quality_metrics,
    varying_parameters,
)
from ragjury._records.metric import Metric
from ragjury._records.run import Result, RunInfo
from ragjury._render import experiments as wording
from ragjury._render.compare import leaderboard_warnings
from ragjury._render.html import COLOURS
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.charts import GREY, escaped
from ragjury._ui.widgets.markup import heading, notice, show

_HEIGHT = 430
_HOW_TO_READ = ", with 95% intervals. A point leads to its run."
_MAX_NAMED_POINTS = 10
# Beyond this ratio of the largest value to the smallest, an axis is logarithmic.
_LOG_RATIO = 30


def effect_tab(workspace: Workspace, leaderboard: Leaderboard, words: DeltaGenerator) -> None:
    """Plot a metric against a parameter. `words` is the place of the heading."""
    varying = varying_parameters(leaderboard.runs)
    names = list(dict.fromkeys([*varying, *parameter_names(leaderboard.runs)]))
    if not (names and leaderboard.metrics):
        with words:
            lead = 'Give each run its settings under "One run", or as you import it.'
            heading("These runs have no parameters and scores to plot", lead)
        return
    metric_column, parameter_column, _ = st.columns([1, 1, 3])
    with metric_column:
        options = leaderboard.primary.lead(leaderboard.metrics)
        metric = routes.choice("Metric", "metric", options, leaderboard.default_metric)
    with parameter_column:
        parameter = routes.choice("Parameter", "parameter", names)
    effect = parameter_effect(workspace, leaderboard, metric, parameter)
    with words:
        if effect is None:
            heading(f"No run has both {parameter} and a finished {metric}")
            return
        heading(*wording.effect_heading(effect))
    _draw_effect(effect)
    for warning in [*leaderboard_warnings(leaderboard), *wording.small_runs_warnings(leaderboard)]:
        notice(warning, "warn")
    show("experiments/effect", effect=effect)


def _draw_effect(effect: Effect) -> None:
    def place(run: RunInfo) -> Any:
        if effect.is_numeric:
            return run.parameters[effect.parameter]
        return escaped(wording.value_label(run, effect.parameter, effect.runs))

    # With more lines than colours, the points are drawn as one cloud.
    is_cloud = len(effect.series) > len(COLOURS)
    figure = go.Figure()
    for number, points in enumerate([effect.points] if is_cloud else effect.series.values()):
        runs = [run for run, _ in points]
        results = [result for _, result in points]
        figure.add_scatter(
            x=list(map(place, runs)),
            y=[result.aggregate.value for result in results],
            error_y=_error_bars(results, COLOURS[number]),
            mode="lines+markers" if effect.is_numeric and not is_cloud else "markers",
            marker={"color": COLOURS[number], "symbol": number, "size": 7 if is_cloud else 11},
            name=escaped(wording.settings(runs[0], effect.others, effect.runs)),
            offsetgroup=str(number),
            **_linked(runs, [[result] for result in results], [effect.parameter, *effect.others]),
        )
    places = list(dict.fromkeys(place(run) for run, _ in effect.points))
    x_axis = (
        _number_axis(places) if effect.is_numeric else {"type": "category", "categoryarray": places}
    )
    if effect.is_numeric and len(places) <= _MAX_NAMED_POINTS:
        x_axis["tickvals"] = places
    figure.update_xaxes(x_axis, title=escaped(effect.parameter))
    figure.update_yaxes(title=_axis_title(effect.metric))
    figure.update_layout(showlegend=1 < len(effect.series) <= len(COLOURS))
    # Below the plot, since long names beside it would leave it no room.
    figure.update_layout(legend={"orientation": "h", "x": 0, "y": -0.2, "yanchor": "top"})
    if not effect.is_numeric:
        # Side by side, so that the intervals at one value do not hide each other.
        figure.update_layout(scattermode="group", scattergap=0.7)
    title = f"{effect.metric.name} by {effect.parameter}{_HOW_TO_READ}"
    charts.draw(figure, title, "effect", _HEIGHT)


def pareto_tab(workspace: Workspace, leaderboard: Leaderboard, words: DeltaGenerator) -> None:
    """Plot quality against cost, with the Pareto front marked. `words` is as for `effect_tab`."""
    qualities, costs = quality_metrics(leaderboard), cost_metrics(leaderboard)
    quality = cost = None
    if qualities and costs:
        quality_column, cost_column, _ = st.columns([1, 1, 3])
        with quality_column:
            quality = routes.choice("Quality", "metric", qualities)
        with cost_column:
            cost = routes.choice("Cost", "cost", costs)
    with words:
        try:
            pareto = pareto_front(workspace, leaderboard, quality, cost)
        except InputError as error:
            heading("There is nothing to plot", str(error))
            return
        heading(*wording.pareto_heading(pareto))
    varying = varying_parameters([point.run for point in pareto.points])
    _draw_pareto(pareto, varying)
    for warning in wording.pareto_warnings(pareto):
        notice(warning, "warn")
    show("experiments/pareto", pareto=pareto, varying=varying[:6])


def _draw_pareto(pareto: Pareto, varying: Sequence[str]) -> None:
    on_front = {point.run.id for point in pareto.front}
    beaten = [point for point in pareto.points if point.run.id not in on_front]
    figure = go.Figure()
    for name, points, colour in (
        ("Other runs", beaten, GREY),
        ("Pareto front", pareto.front, COLOURS[0]),
    ):
        figure.add_scatter(
            x=[point.price for point in points],
            y=[point.quality.aggregate.value for point in points],
            error_x=_error_bars([point.cost for point in points], colour),
            error_y=_error_bars([point.quality for point in points], colour),
            mode="markers",
            marker={"color": colour, "size": 9, "symbol": "circle-open"},
            name=name,
            **_linked([p.run for p in points], [[p.quality, p.cost] for p in points], varying),
        )
    named = pareto.front if len(pareto.front) <= _MAX_NAMED_POINTS else [pareto.best, pareto.choice]
    figure.data[-1].update(
        mode="lines+markers+text",
        # Until the next run on the front can be afforded, the quality stays what it was.
        line={"shape": "hv", "color": COLOURS[0], "width": 1.5},
        marker={"size": 13, "symbol": "diamond"},
        text=[escaped(wording.clipped(p.run.name, 24)) if p in named else "" for p in pareto.front],
        textposition="top left",
        cliponaxis=False,
    )
    prices = [point.price for point in pareto.points]
    figure.update_xaxes(_number_axis(prices), title=_axis_title(pareto.cost))
    figure.update_yaxes(title=_axis_title(pareto.quality))
    figure.update_layout(showlegend=True)
    title = f"{pareto.quality.name} against {pareto.cost.name}{_HOW_TO_READ}"
    charts.draw(figure, title, "pareto", _HEIGHT)


def _error_bars(results: Sequence[Result], colour: str) -> dict[str, Any]:
    ends = [(r.aggregate.low, r.aggregate.value or 0, r.aggregate.high) for r in results]
    red, green, blue = bytes.fromhex(colour[1:])
    return {
        "array": [None if high is None else high - value for _, value, high in ends],
        "arrayminus": [None if low is None else value - low for low, value, _ in ends],
        "color": f"rgba({red},{green},{blue},0.45)",
        "thickness": 1.2,
        "width": 3,
    }


def _linked(
    runs: Sequence[RunInfo], results: Sequence[Sequence[Result]], parameters: Sequence[str]
) -> dict[str, Any]:
    """What makes each point of a trace tell of its run, and lead to it."""
    hover = [
        [run.name, wording.settings(run, parameters)]
        + [f"{result.metric.name}: {wording.estimate_text(result)}" for result in of_run]
        for run, of_run in zip(runs, results, strict=True)
    ]
    return {
        "customdata": [routes.link("runs", view="run", run=run.name) for run in runs],
        "hovertext": ["<br>".join(map(escaped, filter(None, lines))) for lines in hover],
        "hoverinfo": "text",
    }


def _number_axis(values: Sequence[float]) -> dict[str, Any]:
    is_wide = min(values) > 0 and max(values) >= _LOG_RATIO * min(values)
    return {
        "type": "log" if is_wide else "linear",
        "exponentformat": "none",
        "dtick": "D2" if is_wide else None,
        "tickformat": "~g" if is_wide else None,
    }


def _axis_title(metric: Metric) -> str:
    unit = f"{metric.unit}; " if metric.unit else ""
    return escaped(
        f"{metric.name} ({unit}{'higher' if metric.higher_is_better else 'lower'} is better)"
    )
