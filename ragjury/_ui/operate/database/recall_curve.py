"""A vector index's recall against its latency, with a point for each value of its setting."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ragjury._records.diagnosis import Check, Diagnosis, amount
from ragjury._render.db_health import curve_interval, curve_marks
from ragjury._render.html import COLOURS
from ragjury._ui.widgets import charts
from ragjury._ui.widgets.markup import heading, show

_CURRENT = COLOURS[1]
_RECOMMENDED = COLOURS[2]


def draw_passing(diagnosis: Diagnosis) -> None:
    """Draw the curves of the indexes that pass. Each of the others is in its finding."""
    checks = [check for check in diagnosis.having("pass") if check.curve]
    if checks:
        heading("Vector search", "How much each index finds, and at what cost in time.", 2)
    for start in range(0, len(checks), 2):
        for check, column in zip(checks[start:], st.columns(2), strict=False):
            with column, st.container(border=True):
                show("db_health/finding", check=check)
                draw(check, check.subject)


def draw(check: Check, key: str) -> None:
    """Plot one check's curve, with the 95% intervals and the threshold."""
    points = check.curve
    setting = points[0]["setting"]
    figure = go.Figure(
        go.Scatter(
            x=[point["p50"] for point in points],
            y=[point["recall"] for point in points],
            error_y={
                "array": [point["high"] - point["recall"] for point in points],
                "arrayminus": [point["recall"] - point["low"] for point in points],
                "color": charts.GREY,
                "thickness": 1,
                "width": 0,
            },
            mode="lines+markers+text",
            line={"color": COLOURS[0]},
            text=[str(point["value"]) for point in points],
            showlegend=False,
            textposition="bottom right",
            cliponaxis=False,
            hovertext=[_hover(point) for point in points],
            hoverinfo="text",
        )
    )
    # In the legend, since neighbouring points leave no room for words.
    for point in (point for point in points if curve_marks(point)):
        figure.add_scatter(
            x=[point["p50"]],
            y=[point["recall"]],
            name=f"{curve_marks(point)}: {point['value']}",
            mode="markers",
            marker={"color": _RECOMMENDED if point["is_recommended"] else _CURRENT, "size": 13},
            cliponaxis=False,
            hoverinfo="skip",
        )
    figure.update_layout(showlegend=True, legend={"orientation": "h", "y": -0.3})
    if check.limit is not None:
        figure.add_hline(
            check.limit,
            line={"color": charts.GREY, "dash": "dot", "width": 1},
            annotation={"text": "threshold", "font": {"color": charts.GREY}},
            annotation_position="top left",
        )
    figure.update_xaxes(title="p50 latency", ticksuffix=" ms", rangemode="tozero")
    figure.update_yaxes(title="recall", tickformat=".0%")
    charts.draw(figure, f"Recall against latency, by {setting}", key, 300)


def _hover(point: dict[str, Any]) -> str:
    return (
        f"{point['setting']} = {point['value']}<br>"
        f"recall {amount(point['recall'], 'share')} ({curve_interval(point)})<br>"
        f"p50 {amount(point['p50'], 'ms')}, p95 {amount(point['p95'], 'ms')}"
    )
