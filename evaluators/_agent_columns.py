"""Telling an agent's `steps` and `tool_calls` from a tag of that name, such as a count."""

from collections.abc import Collection, Iterable

from ragjury import Metric


def records(field: str, columns: Collection[str]) -> bool:
    """Whether a run has this field itself."""
    return field in columns and f"tags.{field}" not in columns


def without_those_on_tags(metrics: Iterable[Metric], columns: Collection[str]) -> list[Metric]:
    """Leave out the metrics for which a tag would pass as a field that they need."""
    return [
        metric
        for metric in metrics
        if not any(f"tags.{field}" in columns for field in metric.requires)
    ]
