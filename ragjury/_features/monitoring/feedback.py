"""Users' feedback in review queues: a thumb is a label, and a problem report waits for one."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.monitoring.streams import stream_named
from ragjury._features.review import (
    acting_reviewer,
    answer_item,
    check_and_store_label,
    open_queue,
    queue_named,
    rubric_templates,
    store_label,
)
from ragjury._formatting import short_repr
from ragjury._records.case import is_erased_id
from ragjury._records.review import Item, Label, Queue, StoredLabel
from ragjury._records.run import RunInfo
from ragjury._records.stream import REPORT_KEY, UP, Feedback, StreamInfo
from ragjury._store import feedback, streams
from ragjury._store.database import Transaction
from ragjury._store.review import judgments, people, queues, slots

# The criterion of the rubric "problem_report" that says whether the problem is real.
_UPHELD = "report_upheld"


@dataclass(frozen=True)
class ProblemReport:
    """A user's complaint about an answer. It is open until a reviewer has labelled it."""

    number: int
    output_id: int
    record_id: str
    text: str
    created_at: datetime
    resolution: StoredLabel | None

    @property
    def is_open(self) -> bool:
        """Whether it waits for a reviewer, which one that was erased does not."""
        return self.resolution is None and not is_erased_id(self.record_id)

    @property
    def upheld(self) -> bool | None:
        """Whether the reviewer found the problem real. It is `None` while the report is open."""
        if self.resolution is None:
            return None
        return bool(self.resolution.label.answers.get(_UPHELD))


def queue_feedback(
    tx: Transaction, stream: StreamInfo, feedback_by_id: Mapping[int, Feedback]
) -> None:
    """Put thumbs and problem reports into the stream's review queues.

    Feedback on a record that has not arrived is skipped. It is queued when the record is stored.
    """
    keys = {entry.key for entry in feedback_by_id.values()}
    output_ids = streams.outputs_by_key(tx, stream.run_id, keys)
    thumbs: list[tuple[Item, bool]] = []
    reports: list[Item] = []
    for feedback_id, entry in feedback_by_id.items():
        if entry.key not in output_ids:
            continue
        if entry.kind == "thumbs":
            thumbs.append((answer_item(output_ids[entry.key]), entry.value == UP))
        elif entry.kind == "report":
            reports.append(Item(_report_key(feedback_id), output_ids[entry.key]))
    if thumbs:
        _store_thumbs(tx, stream, thumbs)
    if reports:
        _queue_reports(tx, stream, reports)


def _store_thumbs(tx: Transaction, stream: StreamInfo, thumbs: list[tuple[Item, bool]]) -> None:
    queue = _queue_with_rubric(tx, stream.feedback_queue, "thumbs")
    # The items count as hand-picked: users decide what to rate, so this is no random sample.
    item_ids, _ = queues.add_items(tx, queue, [item for item, _ in thumbs])
    users = people.find_or_add(tx, f"users of {stream.name}")
    criterion = queue.rubric.criteria[0].name
    for item, is_up in thumbs:
        store_label(tx, queue, item_ids[item.key], users, Label({criterion: is_up}))


def _queue_reports(tx: Transaction, stream: StreamInfo, reports: list[Item]) -> None:
    queue = _queue_with_rubric(tx, stream.reports_queue, "problem_report")
    item_ids, _ = queues.add_items(tx, queue, reports)
    slots.provide(tx, queue, dict.fromkeys(item_ids.values(), 1))


def _queue_with_rubric(tx: Transaction, name: str, template: str) -> Queue:
    rubric = rubric_templates()[template]
    queue = open_queue(tx, name, "answers", None, rubric)
    if queue.rubric.criteria[0].name != rubric.criteria[0].name:
        raise InputError(
            f"The stream needs the queue {short_repr(name)}, which has another rubric."
        )
    return queue


def _report_key(number: int) -> str:
    return f"{REPORT_KEY}{number}"


def list_problem_reports(workspace: Workspace, run: RunInfo) -> list[ProblemReport]:
    """List the problem reports on the records of a stream or a window, newest first."""
    with workspace.read() as tx:
        stream = stream_named(tx, run.whole_name)
        queue = queues.find_queue(tx, stream.reports_queue)
        if queue is None:
            return []
        rows = feedback.of_run(tx, run, "report")
        item_ids = queues.item_ids(tx, queue, [_report_key(row.id) for row in rows])
        resolutions = _resolutions_by_item(tx, queue)
    reports = []
    for number, output_id, record_id, text, created_at in rows:
        item_id = item_ids.get(_report_key(number))
        resolution = None if item_id is None else resolutions.get(item_id)
        reports.append(ProblemReport(number, output_id, record_id, text, created_at, resolution))
    return sorted(reports, key=lambda report: (report.created_at, report.number), reverse=True)


def _resolutions_by_item(tx: Transaction, queue: Queue) -> dict[int, StoredLabel]:
    labels = [stored for stored in judgments.of_queue(tx, queue) if stored.label.state == "given"]
    # An adjudication outranks a reviewer's label, so it is sorted last and overwrites it.
    labels.sort(key=lambda stored: stored.label.is_adjudication)
    return {stored.item_id: stored for stored in labels}


def resolve_problem_report(
    workspace: Workspace, stream_name: str, number: int, upheld: bool, comment: str = ""
) -> None:
    """Close a report with a label that says whether the problem is real."""
    with workspace.write("annotate") as tx:
        queue, item_id = _lock_report_item(tx, stream_name, number)
        check_and_store_label(tx, workspace, queue, item_id, Label({_UPHELD: upheld}, comment))


def reopen_problem_report(workspace: Workspace, stream_name: str, number: int) -> None:
    """Withdraw one's own resolution of a report. It stays on record, as every label does."""
    with workspace.write("annotate") as tx:
        queue, item_id = _lock_report_item(tx, stream_name, number)
        reviewer = acting_reviewer(tx, workspace)
        if not slots.is_done_by(tx, item_id, reviewer.id):
            raise InputError(f"{reviewer.name} has not resolved report {number}.")
        store_label(tx, queue, item_id, reviewer, Label(state="withdrawn"))
        slots.release(tx, reviewer.id, [item_id])


def _lock_report_item(tx: Transaction, stream_name: str, number: int) -> tuple[Queue, int]:
    """Lock the stream's queue of reports, and return it with the id of this report's item."""
    stream = stream_named(tx, stream_name)
    if queues.find_queue(tx, stream.reports_queue):
        queue = queue_named(tx, stream.reports_queue)
        queues.lock(tx, queue)
        key = _report_key(number)
        item_ids = queues.item_ids(tx, queue, [key])
        if key in item_ids:
            return queue, item_ids[key]
    raise InputError(f"The stream {short_repr(stream_name)} has no report {number}.")
