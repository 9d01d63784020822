"""Which cases a link to the Cases page asks for, and how to say so."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import streamlit as st
from pydantic import TypeAdapter, ValidationError

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.failures import FailureCause
from ragjury._features.results import CaseListing, tag_named, tag_value_counts
from ragjury._formatting import short_repr
from ragjury._records.metric import FAILED, FALSE_ALARM, FOUND, MISSED
from ragjury._records.run import UNTAGGED, CaseFilter, RunInfo
from ragjury._render.failures import CAUSE_TEXTS
from ragjury._ui.results import failures
from ragjury._ui.results.drift_report import cached_drift
from ragjury._ui.results.safety_report import cached_report
from ragjury._ui.widgets import routes

ONLY = {
    "": "All cases",
    "failed": "System failed",
    "scored": "Metric scored",
    "skipped": "Metric skipped",
    "error": "Metric errored",
    "pending": "Metric pending",
    "rated": "Rated",
    "unrated": "Not rated",
    "marked": "Step marked",
}
ORDERS = {"": "Worst first", "best": "Best first"}
# A confusion matrix links to its cases with these parameters.
_VERDICTS = {"found": FOUND, "missed": MISSED, "false_alarm": FALSE_ALARM, "failed": FAILED}
# The parameters that lose their meaning with another metric. A histogram's bar gives the range.
METRIC_PARAMETERS = (*_VERDICTS, "min", "below")
_TOPIC_PARAMETERS = ("topic", "before", "now")
# The parameters that name a `Group`.
GROUP_PARAMETERS = (
    *("cause", "top", "except_tag", "except_value"),
    *("flagged", "screened", "unscreened"),
    *_TOPIC_PARAMETERS,
    "within",
)
_ANY_CAUSE = "any"
_CAUSE_NAMES = {
    "": "all cases",
    _ANY_CAUSE: "failing for any cause",
    **{cause.value: text.title.lower() for cause, text in CAUSE_TEXTS.items()},
}


class Group(NamedTuple):
    """Cases that another page has picked out: by a cause, a check, a topic or several tags."""

    name: str
    output_ids: frozenset[int]
    # The order in which that page lists them, if it has one of its own.
    order: Sequence[int] = ()


def linked_group(workspace: Workspace, run: RunInfo) -> Group | None:
    """The group that the URL names, if it names one."""
    if group := _failing_group(workspace, run):
        return _without_slice(workspace, run, group)
    return (
        _flagged_group(workspace, run)
        or _screening_group(workspace, run)
        or _topic_group(workspace, run)
        or _outer_slice(workspace, run)
    )


def _failing_group(workspace: Workspace, run: RunInfo) -> Group | None:
    cause = routes.one_of("Cause", "cause", list(_CAUSE_NAMES), describe=_CAUSE_NAMES.__getitem__)
    if not cause:
        return None
    by_cause = failures.cached_analysis(workspace, run, failures.linked_top()).outputs
    if cause == _ANY_CAUSE:
        return Group(_CAUSE_NAMES[cause], frozenset(chain(*by_cause.values())))
    worst_first = by_cause.get(FailureCause(cause), [])
    return Group(_CAUSE_NAMES[cause], frozenset(worst_first), worst_first)


def _without_slice(workspace: Workspace, run: RunInfo, group: Group) -> Group:
    """Leave out the slice that the URL excepts, if there is one."""
    tag, value = routes.value_of("except_tag"), routes.value_of("except_value")
    if not (tag and value):
        return group
    in_slice = _slice_outputs(workspace, run, tag, value)
    return Group(f"{group.name}, except {tag} = {value}", group.output_ids - in_slice, group.order)


def _slice_outputs(workspace: Workspace, run: RunInfo, tag: str, value: str) -> frozenset[int]:
    tag = tag_named(tag, list(tag_value_counts(workspace, run)))
    return frozenset(
        CaseListing(workspace, run, None, CaseFilter(tag=tag, value=value)).output_ids()
    )


def _outer_slice(workspace: Workspace, run: RunInfo) -> Group | None:
    """The cases that have every tag in `within`, since the page's drop-downs hold only one."""
    text = routes.value_of("within")
    try:
        tags = TypeAdapter(dict[str, str]).validate_json(text) if text else {}
    except ValidationError:
        raise InputError(
            f"The link's within must be a JSON object of tags and values, not {short_repr(text)}."
        ) from None
    if not tags:
        return None
    slices = [_slice_outputs(workspace, run, tag, value) for tag, value in tags.items()]
    name = " and ".join(f"{tag} = {value}" for tag, value in tags.items())
    return Group(name, frozenset.intersection(*slices))


def _flagged_group(workspace: Workspace, run: RunInfo) -> Group | None:
    if not routes.value_of("flagged"):
        return None
    report = cached_report(workspace, run)
    check = routes.one_of(
        "Flagged by", "flagged", ["", *report.checks], describe=lambda name: name or "all cases"
    )
    flagged_ids = frozenset(
        output_id
        for output_id, flags in report.flagged.items()
        if any(metric.name == check for metric, _ in flags)
    )
    return Group(f"flagged by {check}", flagged_ids) if check else None


def _screening_group(workspace: Workspace, run: RunInfo) -> Group | None:
    """The cases that a safety check has a value on but never saw, or else all the others."""
    param = "unscreened" if routes.value_of("unscreened") else "screened"
    if not routes.value_of(param):
        return None
    unseen = cached_report(workspace, run).unseen
    check = routes.one_of("Check", param, ["", *unseen], describe=lambda name: name or "all cases")
    if not check:
        return None
    if param == "unscreened":
        return Group(f"not screened by {check}, since the system failed", unseen[check])
    every_output = frozenset(CaseListing(workspace, run, None, CaseFilter()).output_ids())
    return Group(f"screened by {check}", every_output - unseen[check])


def _topic_group(workspace: Workspace, run: RunInfo) -> Group | None:
    """A topic's questions in this run, which is one side of a test of drift."""
    if not all(map(routes.value_of, _TOPIC_PARAMETERS)):
        return None
    base, current = (workspace.run(routes.value_of(side)) for side in ("before", "now"))
    drift, _ = cached_drift(workspace, base, current)
    topics = {topic.key: topic for topic in drift.topics}
    key = routes.one_of("Topic", "topic", ["", *topics], describe=lambda key: key or "all cases")
    if not key:
        return None
    topic = topics[key]
    output_ids = topic.base_outputs if run.name == base.name else topic.current_outputs
    return Group(f"sampled for the test of drift, in the topic “{topic.name}”", output_ids)


def linked_filter(workspace: Workspace, run: RunInfo, group: Group | None) -> CaseFilter:
    """The filter that the URL describes, within a group."""
    params = st.query_params
    tag = params.get("tag")
    if tag:
        tag = tag_named(tag, list(tag_value_counts(workspace, run)))
        routes.settle("tag", tag)
    order = routes.one_of("Order", "order", list(ORDERS), describe=ORDERS.__getitem__)
    return CaseFilter(
        search=params.get("search", ""),
        tag=tag or None,
        value=params.get("value"),
        only=routes.one_of("Show", "only", list(ONLY), describe=ONLY.__getitem__) or None,
        best_first=order == "best",
        verdicts=tuple(
            ("" if params[name] == UNTAGGED else params[name], verdict)
            for name, verdict in _VERDICTS.items()
            if name in params
        ),
        at_least=_linked_number("min"),
        below=_linked_number("below"),
        among=group.output_ids if group else None,
    )


def _linked_number(param: str) -> float | None:
    if not (text := routes.value_of(param)):
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"The link's {param} must be a number, not {short_repr(text)}.")
    return number


def linked_repeat() -> int | None:
    """Which repeat of its case the URL asks for."""
    if not (text := routes.value_of("repeat")):
        return None
    try:
        return int(text)
    except ValueError:
        raise InputError(
            f"The link's repeat must be a whole number, not {short_repr(text)}."
        ) from None


def describe_range(case_filter: CaseFilter) -> str:
    """Say what range a filter keeps the scores to, as in "at least 0.2 and below 0.25"."""
    limits = {"at least": case_filter.at_least, "below": case_filter.below}
    return " and ".join(
        f"{words} {limit:g}" for words, limit in limits.items() if limit is not None
    )
