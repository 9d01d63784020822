"""Runs' parameters as values to show, sort and tell apart."""

import json
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, TypeGuard

from ragjury._records.names import numbered
from ragjury._records.run import RunInfo


def is_number(value: Any) -> TypeGuard[float]:
    """Whether a parameter's value has a place on an axis. True and false have none."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def parameter_text(run: RunInfo, name: str) -> str:
    """A run's value of a parameter, as it would be typed. It is empty if the run has none."""
    if name not in run.parameters:
        return ""
    value = run.parameters[name]
    if isinstance(value, str):
        return value or '""'
    # A DataFrame of settings turns 5 into 5.0.
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)


def distinct_labels(texts: Iterable[str], width: int) -> dict[str, str]:
    """By text, a label of about this width that no other of the texts has.

    Prompts often differ only near their ends, so the beginning that they share is left out.
    """
    by_beginning: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        by_beginning.setdefault(_on_one_line(text)[: width - 1], []).append(text)
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for alike in by_beginning.values():
        lines = list(map(_on_one_line, alike))
        is_cut = len(alike) > 1 and any(len(line) > width for line in lines)
        start = max(_shared_length(lines) - width // 3, 0) if is_cut else 0
        for text, line in zip(alike, lines, strict=True):
            shown = f"…{line[start:]}" if start else line
            shown = shown if len(shown) <= width else f"{shown[: width - 1]}…"
            labels[text] = next(label for label in numbered(shown) if label not in taken)
            taken.add(labels[text])
    return labels


def _shared_length(lines: Sequence[str]) -> int:
    """The length of the beginning that all the lines share."""
    columns = zip(*lines, strict=False)
    return len(list(takewhile(lambda characters: len(set(characters)) == 1, columns)))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def sort_key(run: RunInfo, name: str) -> tuple[bool, float, str]:
    """Orders runs by a parameter: numbers by their size, and then the other values as texts."""
    value = run.parameters.get(name)
    if is_number(value):
        return False, value, ""
    return True, 0, parameter_text(run, name).casefold()


def parameter_names(runs: Sequence[RunInfo]) -> list[str]:
    """The parameters that any of the runs has, in the order in which they first occur."""
    return list(dict.fromkeys(name for run in runs for name in run.parameters))


def varying_parameters(runs: Sequence[RunInfo]) -> list[str]:
    """The parameters in which the runs differ. Lacking one counts as differing."""
    return [
        name
        for name in parameter_names(runs)
        if len({parameter_text(run, name) for run in runs}) > 1
    ]
