"""Creating streams, and configuring what is scored and tracked on them."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ragjury._core.access import hash_secret
from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.runs import free_run_name
from ragjury._features.scoring import PlanRequest, ScoringOptions, checked_budget, plan_scoring
from ragjury._formatting import short_repr
from ragjury._judge.options import check_budget
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS
from ragjury._records.metric import Metric
from ragjury._records.stream import QUICK, StreamInfo
from ragjury._records.window import parse_window
from ragjury._store import datasets, new_runs, streams, windows
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import queues
from ragjury._store.schema import now

# This leaves room for the names of its queues, which are longer than its own.
_MAX_NAME_LENGTH = 60
_MAX_TRACKED = 4
# METRIC, METRIC>=NUMBER or METRIC<=NUMBER.
_TRACKED = re.compile(
    r"\s*+(?P<name>[^<>=]++)(?:(?P<sign>[<>])=\s*(?P<limit>-?\d++\.?\d*|\.\d+)\s*)?"
)
# Which metrics people, rubrics and the application itself will score is not known in advance.
_OPEN_ENDED_PREFIXES = ("human.", "judge.", "imported.")


def list_streams(workspace: Workspace) -> list[StreamInfo]:
    """List every stream, oldest first."""
    with workspace.read() as tx:
        return streams.list_streams(tx)


def stream_named(tx: Transaction, name: str) -> StreamInfo:
    """Return the stream of that name, or raise an `InputError` that suggests another."""
    if stream := streams.named(tx, tidy_name(name)):
        return stream
    names = [stream.name for stream in streams.list_streams(tx)]
    hint = "" if names else "`ragjury stream create` makes one."
    raise not_found_error("stream", name, names, hint)


def has_records_in(workspace: Workspace, stream: StreamInfo, period: str) -> bool:
    """Whether a stream has any record in a window such as "30d". This spares counting them."""
    with workspace.read() as tx:
        return windows.has_records(tx, stream.run_id, parse_window(period, now()))


def stream_for_token(workspace: Workspace, token: str) -> StreamInfo | None:
    """Return the stream that a token logs to, if the token is valid."""
    with workspace.read() as tx:
        return streams.with_token(tx, hash_secret(token))


def open_stream(tx: Transaction, name: str, author: str | None) -> StreamInfo:
    """Return the stream of that name, and create it if there is none."""
    name = checked_name("stream", name)
    if stream := streams.named(tx, name):
        return stream
    if "@" in name or len(name) > _MAX_NAME_LENGTH:
        raise InputError(f"A stream's name has no @, and at most {_MAX_NAME_LENGTH} characters.")
    advisory_lock(tx, LockName.IMPORTS)
    # Another process may have created it while this one waited for the lock.
    return streams.named(tx, name) or _add_stream(tx, name, author)


def _add_stream(tx: Transaction, name: str, author: str | None) -> StreamInfo:
    version_id = datasets.add_version(tx, f"the stream {name}", [], [], "", author)
    run_id = new_runs.stage(tx, free_run_name(tx, name, ""), version_id)
    new_runs.publish(tx, run_id, source="an application's log")
    streams.add(tx, run_id)
    stream = stream_named(tx, name)
    for queue_name in (stream.feedback_queue, stream.reports_queue):
        if queues.find_queue(tx, queue_name):
            raise InputError(
                f"The stream needs the queue {short_repr(queue_name)}, which exists already."
            )
    return stream


def create_stream(workspace: Workspace, name: str, **settings: Any) -> str:
    """Create a stream and return its token. `settings` are those of `configure_stream`."""
    changes = _checked_settings(workspace, (), **settings)
    with workspace.write() as tx:
        if streams.named(tx, tidy_name(name)):
            raise InputError(
                f"The stream {short_repr(name)} exists already. `ragjury stream set` changes it, "
                "and `ragjury stream token` gives it a new token."
            )
        stream = open_stream(tx, name, workspace.actor.name)
        streams.save_settings(tx, stream, replace(stream.settings, **changes))
    return new_stream_token(workspace, name)


def new_stream_token(workspace: Workspace, name: str) -> str:
    """Replace a stream's token and return the new one. Only its hash is stored."""
    token = f"rj_{secrets.token_urlsafe(32)}"
    with workspace.write() as tx:
        streams.save_token_hash(tx, stream_named(tx, name), hash_secret(token))
    return token


def configure_stream(workspace: Workspace, name: str, **settings: Any) -> None:
    """Change any of a stream's `metrics`, `track`, `budget` and `mask_pii`, and keep the rest."""
    with workspace.read() as tx:
        stream = stream_named(tx, name)
    columns = workspace.run(stream.name, may_be_empty=True).columns
    changes = _checked_settings(workspace, columns, **settings)
    if changes.keys() & {"budget", "metrics"}:
        # A budget that was set earlier must also be able to limit new metrics, and the reverse.
        changed = replace(stream.settings, **changes)
        if changed.budget is not None:
            _check_metrics(workspace, _possible_columns(columns), changed.metrics, changed.budget)
    with workspace.write() as tx:
        # Without it, this could put back a retention period that is being changed.
        advisory_lock(tx, LockName.IMPORTS)
        current_settings = stream_named(tx, name).settings
        streams.save_settings(tx, stream, replace(current_settings, **changes))
        # The worker then looks at the last record again, and so notices the change.
        before_last = max(stream.last_output - 1, 0)
        streams.save_progress(tx, stream, min(stream.scored_to, before_last))


def _checked_settings(
    workspace: Workspace,
    columns: Sequence[str],
    metrics: Sequence[str] = (),
    track: Sequence[str] = (),
    budget: float | None = None,
    mask_pii: bool | None = None,
) -> dict[str, Any]:
    """Validate the settings that were given, and return them as fields of `StreamSettings`."""
    possible_columns = _possible_columns(columns)
    changes: dict[str, Any] = {}
    check_budget(budget)
    if budget is not None:
        changes["budget"] = float(budget)
    if mask_pii is not None:
        changes["mask_pii"] = mask_pii
    if metrics:
        _check_metrics(workspace, possible_columns, metrics, budget)
        changes["metrics"] = list(metrics)
    if len(track) > _MAX_TRACKED:
        raise InputError(f"Track at most {_MAX_TRACKED} metrics; the other pages show the rest.")
    if track:
        changes["tracked"] = dict(
            _parse_tracked(workspace, possible_columns, text) for text in track
        )
    return changes


def _possible_columns(columns: Sequence[str]) -> set[str]:
    """Records that are logged later may have any of a case's fields."""
    return {*GOLDEN_FIELDS, *OUTPUT_FIELDS, *columns}


def _check_metrics(
    workspace: Workspace, columns: set[str], metrics: Sequence[str], budget: float | None
) -> None:
    """Refuse an unknown metric, or a budget for a judge without a price, before the worker does."""
    names = [name for name in metrics if name != QUICK]
    plan = plan_scoring(workspace, PlanRequest(columns, ScoringOptions(names)))
    if budget is not None:
        checked_budget(workspace, plan, budget)


def _parse_tracked(workspace: Workspace, columns: set[str], text: str) -> tuple[str, float | None]:
    """Read a value of `--track` as a metric's name and its threshold, if it has one."""
    match = _TRACKED.fullmatch(text)
    if not match:
        raise InputError(
            f"Track a METRIC, METRIC>=NUMBER or METRIC<=NUMBER, not {short_repr(text)}."
        )
    name = match["name"].rstrip()
    limit = None if match["limit"] is None else float(match["limit"])
    if name.startswith(_OPEN_ENDED_PREFIXES):
        return name, limit
    metric = _single_metric(workspace, columns, name)
    right_sign = ">" if metric.higher_is_better else "<"
    if match["sign"] and match["sign"] != right_sign:
        direction = "higher" if metric.higher_is_better else "lower"
        raise InputError(
            f"A {direction} {name} is better, so its threshold is written with {right_sign}=."
        )
    return metric.name, limit


def _single_metric(workspace: Workspace, columns: set[str], name: str) -> Metric:
    plan = plan_scoring(workspace, PlanRequest(columns, ScoringOptions([name])))
    for bound_metric in plan.metrics:
        if bound_metric.metric.name == name.lower():
            return bound_metric.metric
    raise InputError(f"{short_repr(name)} is a family. Track one of its metrics.")
