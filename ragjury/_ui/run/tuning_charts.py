"""A study's rounds, drawn. A mark's shape, as well as its colour, tells the decision."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from ragjury._features.tuning import StudyStatus
from ragjury._records.study import TUNING, Round
from ragjury._render.html import COLOURS
from ragjury._ui.widgets.charts import GREY, draw, escaped

_MARKS = {
    "start": {"symbol": "square", "color": COLOURS[0], "size": 10},
    "accepted": {"symbol": "star", "color": COLOURS[2], "size": 15},
    "rolled back": {"symbol": "circle-open", "color": GREY, "size": 8},
}


def _marks(points: Sequence[tuple[Round, float, float]]) -> list[Any]:
    return [
        go.Scatter(
            x=[x for _, x, _ in own],
            y=[y for *_, y in own],
            text=[f"Round {one.number}" for one, *_ in own],
            name=decision,
            mode="markers",
            marker=mark,
            hovertemplate="%{text}: %{y:.3f}<extra></extra>",
        )
        for decision, mark in _MARKS.items()
        if (own := [point for point in points if point[0].decision == decision])
    ]


def _finish(figure: Any, title: str) -> None:
    figure.update_layout(showlegend=True, legend={"orientation": "h", "y": -0.25})
    draw(figure, title, "study", 290)


def rounds(found: StudyStatus, part: str) -> None:
    name = found.objectives[0].name
    points = [(r, r.number, values[0]) for r in found.study.rounds if (values := r.values(part))]
    figure = go.Figure(_marks(points))
    for trace in figure.data:
        ends = [found.study.rounds[number].scores[part][name] for number in trace.x]
        above, below = (
            [abs((end[side] or 0) - (end["value"] or 0)) * (end[side] is not None) for end in ends]
            for side in ("high", "low")
        )
        trace.error_y = {"array": above, "arrayminus": below, "color": GREY, "thickness": 0.7}
        trace.error_y.width = 0
    last = found.study.setup.rounds
    figure.update_xaxes(title="round", range=[-0.5, last + 0.5], dtick=last // 12 + 1)
    _finish(figure, f"{name} on the {part} part, with 95% intervals")


def front(found: StudyStatus) -> None:
    first, second, *_ = found.objectives
    points = [(r, v[1], v[0]) for r in found.study.rounds if (v := r.values(TUNING))]
    edge = sorted((x, y) for one, x, y in points if one.number in found.front)
    line = go.Scatter(x=[x for x, _ in edge], y=[y for _, y in edge], name="Pareto front")
    line.update(mode="lines+markers", line={"color": COLOURS[1], "width": 1.5}, marker_size=4)
    figure = go.Figure([line, *_marks(points)])
    for update, metric in ((figure.update_yaxes, first), (figure.update_xaxes, second)):
        way = "higher" if metric.higher_is_better else "lower"
        update(title=escaped(f"{metric.name} ({way} is better)"))
    _finish(figure, "The trade-off, on the tuning part")
