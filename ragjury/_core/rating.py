"""Rating one answer from 1 to 5, wherever it is met."""

from functools import cache

from ragjury._core.browsing import find_output
from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._paths import bundled
from ragjury._readers.documents import read_document
from ragjury._readers.table import storable
from ragjury._records.review import Verdict
from ragjury._records.rubric import Rubric
from ragjury._records.run import RunInfo
from ragjury._store import judgments, queues

QUEUE = "Quick ratings"


@cache
def quick_rubric() -> Rubric:
    return read_document(bundled("data", "rubrics", "quick_rating.toml"), Rubric)


def rate(
    workspace: Workspace, run: RunInfo, case_id: str, reviewer: str, rating: int, comment: str = ""
) -> None:
    """The rating is on disk when this returns. Rating again keeps the earlier one as history."""
    name = checked_name("reviewer", reviewer)
    rubric = quick_rubric()
    try:
        rubric.criteria[0].check(rating)
    except ValueError as error:
        raise InputError(str(error)) from None
    verdict = Verdict({rubric.criteria[0].name: rating}, storable(comment).strip())
    with workspace.db.write() as tx:
        output_id = find_output(tx, run, case_id)
        item_id = queues.chosen_item(tx, queues.standing_queue(tx, QUEUE, rubric), output_id)
        reviewer_id = queues.reviewer_named(tx, name).id
        judgments.add(tx, item_id, reviewer_id, verdict, rubric.measured(verdict.answers))
