"""Runs' parameters as values to show, sort and tell apart."""

import json
from collections.abc import Sequence
from typing import Any, TypeGuard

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
