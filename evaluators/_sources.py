"""What an answer is checked against: the retrieved passages, and an agent's steps."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace

from ragjury import Case, Metric, Score

NO_SOURCES = Score.skipped("The case has no contexts and no tool results.")


def with_tool_results(metric: Metric, columns: Collection[str]) -> Metric:
    """The metric without its need of `contexts`, if tool results can stand in for them."""
    if "tool_results" not in columns:
        return metric
    return replace(metric, needs=tuple(name for name in metric.requires if name != "contexts"))


def has_sources(case: Case) -> bool:
    """Whether the case records what its answer rests on, even if that is nothing."""
    return case.contexts is not None or bool(case.sources)


def judged_sources(case: Case) -> list[str]:
    """The sources as a judge reads them. A result such as "[]" means nothing without its call."""
    texts = []
    for field, text in case.sources.items():
        name, _, index = field.partition(".")
        step = (case.steps or ())[int(index)] if name == "steps" else None
        if step and step["type"] == "tool_call":
            arguments = json.dumps(step.get("arguments", {}), ensure_ascii=False)
            texts.append(f"{step['name']}({arguments}) returned: {text}")
        elif text.strip():
            texts.append(text)
    return texts


def records(field: str, columns: Collection[str]) -> bool:
    """Whether a run has `steps` or `tool_calls`, and not just a tag of that name."""
    return field in columns and f"tags.{field}" not in columns


def without_those_on_tags(metrics: Iterable[Metric], columns: Collection[str]) -> list[Metric]:
    """Leave out the metrics for which a tag would pass as a field that they need."""
    return [
        metric
        for metric in metrics
        if not any(f"tags.{field}" in columns for field in metric.requires)
    ]
