"""Feedback in review queues: a thumb is a label, and a report an item that waits for one."""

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
from ragjury._records.review import Item, Label, Queue, StoredLabel
from ragjury._records.run import RunInfo
from ragjury._records.stream import REPORT_KEY, UP, Feedback, StreamInfo
from ragjury._store import feedback, judgments, people, queues, slots, streams
from ragjury._store.database import Transaction

UPHELD = "report_upheld"


def attach(tx: Transaction, stream: StreamInfo, said: Mapping[int, Feedback]) -> None:
    """`said` is by id. That whose record has not come is passed over."""
    outputs = streams.outputs_by_key(tx, stream.run_id, {one.key for one in said.values()})
    known = {number: one for number, one in said.items() if one.key in outputs}
    thumbs = [(answer_item(outputs[o.key]), o.value) for o in known.values() if o.kind == "thumbs"]
    if thumbs:
        queue = _queue(tx, stream.feedback_queue, "thumbs")
        # They count as chosen: users decide what to rate, so theirs are no random sample.
        ids, _ = queues.add_items(tx, queue, [item for item, _ in thumbs])
        users = people.find_or_add(tx, f"users of {stream.name}")
        for item, value in thumbs:
            verdict = Label({queue.rubric.criteria[0].name: value == UP})
            store_label(tx, queue, ids[item.key], users, verdict)
    if reports := [
        Item(f"{REPORT_KEY}{number}", outputs[one.key])
        for number, one in known.items()
        if one.kind == "report"
    ]:
        queue = _queue(tx, stream.reports_queue, "problem_report")
        ids, _ = queues.add_items(tx, queue, reports)
        slots.provide(tx, queue, dict.fromkeys(ids.values(), 1))


def _queue(tx: Transaction, name: str, template: str) -> Queue:
    rubric = rubric_templates()[template]
    queue = open_queue(tx, name, "answers", None, rubric)
    if queue.rubric.criteria[0].name != rubric.criteria[0].name:
        raise InputError(
            f"The stream needs the queue {short_repr(name)}, which has another rubric."
        )
    return queue


@dataclass(frozen=True)
class ProblemReport:
    """It is open until a reviewer has judged it."""

    number: int
    output_id: int
    id: str
    text: str
    created_at: datetime
    resolution: StoredLabel | None

    @property
    def upheld(self) -> bool | None:
        return bool(self.resolution.label.answers.get(UPHELD)) if self.resolution else None

    def to_dict(self) -> dict[str, object]:
        resolution = self.resolution
        return {
            "report": self.number,
            "id": self.id,
            "text": self.text,
            "time": self.created_at.isoformat(timespec="seconds"),
            "state": "resolved" if resolution else "open",
            "upheld": self.upheld,
            "resolved_by": resolution and resolution.reviewer,
            "comment": resolution and resolution.label.comment,
        }


def list_problem_reports(workspace: Workspace, run: RunInfo) -> list[ProblemReport]:
    """On a stream's or a window's records, newest first."""
    with workspace.read() as tx:
        if not (queue := queues.find_queue(tx, stream_named(tx, run.whole_name).reports_queue)):
            return []
        rows = feedback.of_run(tx, run, "report")
        items = queues.item_ids(tx, queue, [f"{REPORT_KEY}{row.id}" for row in rows])
        given = (j for j in judgments.of_queue(tx, queue) if j.label.state == "given")
        # A ruling outranks a label.
        said = {j.item_id: j for j in sorted(given, key=lambda j: j.label.is_adjudication)}
    return [
        ProblemReport(
            number, output_id, key, text, time, said.get(items.get(f"{REPORT_KEY}{number}", 0))
        )
        for number, output_id, key, text, time in sorted(rows, key=lambda r: r.created_at)[::-1]
    ]


def resolve_problem_report(
    workspace: Workspace, name: str, number: int, upheld: bool, comment: str = ""
) -> None:
    with workspace.write("annotate") as tx:
        queue, item_id = _report_item(tx, name, number)
        check_and_store_label(tx, workspace, queue, item_id, Label({UPHELD: upheld}, comment))


def reopen_problem_report(workspace: Workspace, name: str, number: int) -> None:
    """Take back one's own resolution. It stays on record, as every judgment does."""
    with workspace.write("annotate") as tx:
        queue, item_id = _report_item(tx, name, number)
        reviewer = acting_reviewer(tx, workspace)
        if not slots.is_done_by(tx, item_id, reviewer.id):
            raise InputError(f"{reviewer.name} has not resolved report {number}.")
        store_label(tx, queue, item_id, reviewer, Label(state="withdrawn"))
        slots.release(tx, reviewer.id, [item_id])


def _report_item(tx: Transaction, name: str, number: int) -> tuple[Queue, int]:
    stream = stream_named(tx, name)
    if queues.find_queue(tx, stream.reports_queue):
        queues.lock(tx, queue := queue_named(tx, stream.reports_queue))
        for item_id in queues.item_ids(tx, queue, [f"{REPORT_KEY}{number}"]).values():
            return queue, item_id
    raise InputError(f"The stream {short_repr(name)} has no report {number}.")
