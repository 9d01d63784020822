"""The charts of a study's rounds. A marker's shape, as well as its colour, shows the decision."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import plotly.graph_objects as go

from ragjury._features.tuning import StudyStatus
from ragjury._records.metric import Metric
from ragjury._records.study import TUNING, Round
from ragjury._render.html import COLOURS
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.charts import GREY, draw, escaped

_MARKERS = {
    "start": {"symbol": "square", "color": COLOURS[0], "size": 10},
    "accepted": {"symbol": "star", "color": COLOURS[2], "size": 15},
    "rolled back": {"symbol": "circle-open", "color": GREY, "size": 8},
}
_HEIGHT = 290
_MAX_ROUND_TICKS = 12


class _Point(NamedTuple):
    round: Round
    x: float
    y: float


def objective_by_round(status: StudyStatus, split: str) -> None:
    """Draw the first objective's value on a split in each round, with its interval."""
    study = status.study
    objective = status.objectives[0].name
    points = [
        _Point(round_, x=round_.number, y=values[0])
        for round_ in study.rounds
        if (values := round_.objective_values(split))
    ]
    figure = go.Figure(_traces_by_decision(points, split, objective))
    for trace in figure.data:
        scores = [study.rounds[number].scores[split][objective] for number in trace.x]
        trace.error_y = {
            "array": [_distance(score["value"], score["high"]) for score in scores],
            "arrayminus": [_distance(score["value"], score["low"]) for score in scores],
            "color": GREY,
            "thickness": 0.7,
            "width": 0,
        }
    last_round = study.setup.rounds
    tick_step = last_round // _MAX_ROUND_TICKS + 1
    figure.update_xaxes(title="round", range=[-0.5, last_round + 0.5], dtick=tick_step)
    _draw_with_legend(figure, f"{objective} on the {split} split, with 95% intervals")


def _distance(value: float | None, interval_end: float | None) -> float:
    if value is None or interval_end is None:
        return 0
    return abs(interval_end - value)


def pareto_front(status: StudyStatus) -> None:
    """Draw the first objective against the second, with a line through the Pareto front."""
    points = [
        _Point(round_, x=values[1], y=values[0])
        for round_ in status.study.rounds
        if (values := round_.objective_values(TUNING))
    ]
    front_rounds = status.pareto_front
    front = sorted((point.x, point.y) for point in points if point.round.number in front_rounds)
    front_line = go.Scatter(
        x=[x for x, _ in front],
        y=[y for _, y in front],
        name="Pareto front",
        mode="lines+markers",
        line={"color": COLOURS[1], "width": 1.5},
        marker_size=4,
        hoverinfo="skip",
    )
    markers = _traces_by_decision(points, TUNING, status.objectives[0].name)
    figure = go.Figure([front_line, *markers])
    figure.update_yaxes(title=_axis_title(status.objectives[0]))
    figure.update_xaxes(title=_axis_title(status.objectives[1]))
    _draw_with_legend(figure, "The trade-off, on the tuning split")


def _axis_title(metric: Metric) -> str:
    direction = "higher" if metric.higher_is_better else "lower"
    return escaped(f"{metric.name} ({direction} is better)")


def _traces_by_decision(points: Sequence[_Point], split: str, metric_name: str) -> list[Any]:
    traces = []
    for decision, marker in _MARKERS.items():
        decided = [point for point in points if point.round.decision == decision]
        if decided:
            trace = go.Scatter(
                x=[point.x for point in decided],
                y=[point.y for point in decided],
                text=[f"Round {point.round.number}" for point in decided],
                customdata=[
                    routes.link("cases", run=point.round.runs[split], metric=metric_name)
                    for point in decided
                ],
                name=decision,
                mode="markers",
                marker=marker,
                hovertemplate="%{text}: %{y:.3f}<extra></extra>",
            )
            traces.append(trace)
    return traces


def _draw_with_legend(figure: Any, title: str) -> None:
    figure.update_layout(showlegend=True, legend={"orientation": "h", "y": -0.25})
    draw(figure, title, "study", _HEIGHT)
