"""The Python API's entry points."""

from ragjury._core import importing
from ragjury._core.catalog import Wanted
from ragjury._core.computing import Progress
from ragjury._core.ordering import Order
from ragjury._core.run import Run
from ragjury._core.workspace import Address, open_workspace
from ragjury._readers.files import Source


def evaluate(
    outputs: Source,
    golden: "Source | None" = None,
    *,
    name: str | None = None,
    metrics: Wanted = None,
    rubric: str | None = None,
    budget: float | None = None,
    only_answered: bool = False,
    database: Address = None,
    progress: Progress | None = None,
) -> Run:
    """Store a system's outputs as a run, and score it.

    Args:
        outputs: A file, a DataFrame or a list of dicts, with a row a case.
        golden: The same, or a stored dataset as `NAME` or `NAME@VERSION`. Without it, `outputs`
            holds both halves.
        name: The run's name. The default is the file's, numbered if that is taken.
        metrics: Metric names, family names, "all" or evaluators. The default is the quick metrics
            that the data allows.
        rubric: The name or file of the rubric whose criteria the judge answers.
        budget: US dollars at which the judge stops, leaving the other cases pending.
        only_answered: Leave out golden cases that have no output, instead of failing them.
        database: A URL or a SQLite file. The default is `RAGJURY_DATABASE_URL`.
        progress: Called with the number of cases scored and their total.

    Raises:
        InputError: The input cannot be used. Nothing was stored.
        ServiceError: The database or the judge failed.
    """
    workspace = open_workspace(database)
    draft = importing.read_draft(workspace, outputs, golden, only_answered=only_answered)
    order = Order(metrics, rubric, budget)
    run, notes = importing.store_and_score(
        workspace, draft, name=name, order=order, progress=progress
    )
    return Run(workspace, run.name, notes)


def load_run(name: str, *, database: Address = None) -> Run:
    """Open a stored run."""
    return Run(open_workspace(database), name)
