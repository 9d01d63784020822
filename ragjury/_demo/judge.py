"""A judge with two versions, for a demo that has no model: its replies were written in advance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features import judges
from ragjury._features.judges import Part
from ragjury._features.review import import_ratings, list_queues
from ragjury._records.judge import JudgeVerdict, Origin
from ragjury._records.rubric import Criterion, Rubric
from ragjury._records.run import RunInfo

NAME = "acceptable"
_QUEUE = "Acceptable answers (model-labelled)"
_MODEL = "a recorded model"
_RUBRIC = Rubric(
    name="Acceptable",
    guidelines="Go by the reference, where there is one.",
    criteria=(Criterion(name=NAME, type="yes_no", question="Would you send this answer?"),),
)
_LEARNT = (
    "An honest “the papers do not say” is acceptable, even where an answer exists.\n"
    "An answer that covers only a part of what was asked is not acceptable."
)


def add(workspace: Workspace, run: RunInfo, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add a model's labels of a run, and both versions' verdicts on them, unless they are there."""
    if _QUEUE in (queue.name for queue, _ in list_queues(workspace, with_archived=True)):
        return
    ratings = [
        {"run": run.name, "id": row["id"], "criterion": NAME, "value": row["label"]}
        | {"reviewer": "one reading", "labelled_by": "model", "comment": row.get("comment")}
        for row in rows
    ]
    import_ratings(workspace, ratings, _QUEUE, rubric=_RUBRIC)
    judge = judges.create_judge(workspace, NAME, queue=_QUEUE, model=_MODEL, origin=Origin.RECORDED)
    labels = judges.load_labels(workspace, judge)
    first = judge.in_force
    learnt = replace(first.definition, instructions=f"{_RUBRIC.guidelines}\n{_LEARNT}")
    second = judges.add_version(workspace, judge, learnt, Origin.RECORDED, first.number)
    by_id = {row["id"]: row for row in rows}
    for index, version in enumerate((first, second)):
        verdicts = {
            labelled.item: JudgeVerdict(*by_id[labelled.content.case.id]["replies"][index])
            for part in Part
            for labelled in labels.parts[part]
        }
        judges.keep_verdicts(workspace, version, verdicts)
    judges.record_look(workspace, judge, labels)
