"""Making streams, and setting what is scored and tracked on them."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from ragjury._core.access import hashed
from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.runs import free_run_name
from ragjury._features.scoring import ScoringOptions, for_columns
from ragjury._formatting import short_repr
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS
from ragjury._records.llm import Usage
from ragjury._records.metric import Metric
from ragjury._records.stream import QUICK, StreamInfo
from ragjury._store import datasets, new_runs, queues, streams
from ragjury._store.database import LockName, Transaction, advisory_lock

# Its queues' names are longer than its own.
_LONGEST_NAME = 60
_MOST_TRACKED = 4


def list_streams(workspace: Workspace) -> list[StreamInfo]:
    with workspace.read() as tx:
        return streams.list_streams(tx)


def stream_named(tx: Transaction, name: str) -> StreamInfo:
    if found := streams.named(tx, tidy_name(name)):
        return found
    known = [stream.name for stream in streams.list_streams(tx)]
    raise not_found_error(
        "stream", name, known, "" if known else "`ragjury stream create` makes one."
    )


def open_stream(tx: Transaction, name: str, author: str | None) -> StreamInfo:
    """Find or make it."""
    if found := streams.named(tx, name := checked_name("stream", name)):
        return found
    if "@" in name or len(name) > _LONGEST_NAME:
        raise InputError(f"A stream's name has no @, and at most {_LONGEST_NAME} characters.")
    advisory_lock(tx, LockName.IMPORTS)
    if found := streams.named(tx, name):
        return found
    version_id = datasets.add_version(tx, f"the stream {name}", [], [], "", author)
    run_id = new_runs.stage(tx, free_run_name(tx, name, ""), version_id)
    new_runs.publish(tx, run_id, source="an application's log")
    streams.add(tx, run_id)
    stream = stream_named(tx, name)
    for queue in (stream.feedback_queue, stream.reports_queue):
        if queues.find_queue(tx, queue):
            raise InputError(
                f"The stream needs the queue {short_repr(queue)}, which exists already."
            )
    return stream


def create_stream(workspace: Workspace, name: str, **settings: Any) -> str:
    """`settings` are as in `configure`. Returns its token, which is shown this once."""
    changes = _checked(workspace, (), **settings)
    with workspace.write() as tx:
        if streams.named(tx, tidy_name(name)):
            raise InputError(
                f"The stream {short_repr(name)} exists already. `ragjury stream set` changes it, "
                "and `ragjury stream token` gives it a new token."
            )
        stream = open_stream(tx, name, workspace.actor.name)
        streams.change(tx, stream, settings=asdict(replace(stream.settings, **changes)))
    return new_stream_token(workspace, name)


def new_stream_token(workspace: Workspace, name: str) -> str:
    """The one before it stops working."""
    token = f"rj_{secrets.token_urlsafe(32)}"
    with workspace.write() as tx:
        streams.change(tx, stream_named(tx, name), token_hash=hashed(token))
    return token


def for_token(workspace: Workspace, token: str) -> StreamInfo | None:
    with workspace.read() as tx:
        return streams.with_token(tx, hashed(token))


def configure_stream(workspace: Workspace, name: str, **settings: Any) -> None:
    """Change those of `metrics`, `track`, `budget` and `mask_pii` that are given."""
    with workspace.read() as tx:
        stream = stream_named(tx, name)
    columns = workspace.run(stream.name, may_be_empty=True).columns
    changes = _checked(workspace, columns, **settings)
    with workspace.write() as tx:
        changed = replace(stream_named(tx, name).settings, **changes)
        # The worker then looks at the last record again, and so notices the change.
        again = min(stream.scored_to, max(stream.last_output - 1, 0))
        streams.change(tx, stream, settings=asdict(changed), problem="", scored_to=again)


def _checked(
    workspace: Workspace,
    columns: Sequence[str],
    metrics: Sequence[str] = (),
    track: Sequence[str] = (),
    budget: float | None = None,
    mask_pii: bool | None = None,
) -> dict[str, Any]:
    likely = {*GOLDEN_FIELDS, *OUTPUT_FIELDS, *columns}
    changes: dict[str, Any] = {"budget": budget, "mask_pii": mask_pii}
    if metrics:
        changes["metrics"] = list(metrics)
        named = [name for name in metrics if name != QUICK]
        judged = for_columns(workspace, likely, ScoringOptions(named)).judged
        if judged and budget is not None:  # a budget without a price is refused now
            from ragjury._features.scoring import JudgeRunner

            JudgeRunner(workspace, judged, budget, Usage())
    if len(track) > _MOST_TRACKED:
        raise InputError(f"Track at most {_MOST_TRACKED} metrics; the other pages show the rest.")
    if track:
        changes["tracked"] = dict(_tracked(workspace, likely, text) for text in track)
    return {name: value for name, value in changes.items() if value is not None}


def _tracked(workspace: Workspace, columns: set[str], text: str) -> tuple[str, float | None]:
    if not (parts := re.fullmatch(r"\s*([^<>=]+?)\s*(?:([<>])=\s*(-?\d+\.?\d*|\.\d+)\s*)?", text)):
        raise InputError(
            f"Track a METRIC, METRIC>=NUMBER or METRIC<=NUMBER, not {short_repr(text)}."
        )
    name, side, limit = parts.groups()
    metric: Metric | None = None
    # What people, rubrics and the application itself score is not known in advance.
    if not name.startswith(("human.", "judge.", "imported.")):
        offers = for_columns(workspace, columns, ScoringOptions([name])).offers
        if not (metric := next((o.metric for o in offers if o.metric.name == name.lower()), None)):
            raise InputError(f"{short_repr(name)} is a family. Track one of its metrics.")
    if metric and side and (side == ">") != metric.higher_is_better:
        way, sign = ("higher", ">=") if metric.higher_is_better else ("lower", "<=")
        raise InputError(f"A {way} {name} is better, so its threshold is written with {sign}.")
    return metric.name if metric else name, None if limit is None else float(limit)
