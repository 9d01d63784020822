"""The demo's controls: a model's adjudications, and a model's hasty labels to compare with them."""

from contextlib import suppress
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.review import (
    ControlRequest,
    import_ratings,
    item_contents,
    queue_with_progress,
    set_controls,
)
from ragjury._records.review import ADJUDICATION, Label
from ragjury._store.review import controls, people

_ADJUDICATOR = "adjudicating reading"
_REVIEWER = "hasty reading"


def add(workspace: Workspace, name: str, source: str, run: str, rows: list[dict[str, Any]]) -> None:
    """Adjudicate some items of the queue `source`, and mix them into the queue `name`, once."""
    with workspace.read() as tx:
        if people.named(tx, _ADJUDICATOR):
            return
    # A visitor may have finished, closed or deleted either queue of an earlier demo.
    with suppress(InputError):
        queue, _ = queue_with_progress(workspace, name)
        names = [criterion.name for criterion in queue.rubric.criteria]
        adjudications = [
            {"run": run, "id": row["id"], "criterion": criterion, "value": value}
            | {"reviewer": _ADJUDICATOR, "labelled_by": "model", "kind": ADJUDICATION}
            for row in rows
            for criterion, value in zip(names, row["adjudicated"], strict=True)
        ]
        import_ratings(workspace, adjudications, source)
        set_controls(workspace, name, ControlRequest(len(rows), source))

        with workspace.read() as tx:
            item_ids = [item_id for unit in controls.units_of(tx, queue) for item_id in unit]
        contents = item_contents(workspace, queue_with_progress(workspace, source)[0], item_ids)
        hasty = {row["id"]: dict(zip(names, row["hasty"], strict=True)) for row in rows}
        labels = {
            item_id: Label(hasty[content.case.id])
            for item_id, content in contents.items()
            if content.case.id in hasty
        }
        # No page sends a model's labels, so they are stored directly.
        with workspace.write() as tx:
            reviewer = people.find_or_add(tx, _REVIEWER, is_model=True)
            handed = controls.add_handouts(tx, queue, reviewer.id, labels, is_control=True)
            for item_id, label in labels.items():
                controls.add_label(tx, handed[item_id], label)
