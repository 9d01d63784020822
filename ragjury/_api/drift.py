"""`ragjury.drift`: testing two runs' questions for drift, and drawing them in a file."""

import os
from pathlib import Path

from ragjury._api.arguments import Confirm, confirm_usage
from ragjury._api.project import Database
from ragjury._api.results.operations import Drift
from ragjury._api.results.replacing import Overwriting
from ragjury._api.run import Run, look_up, workspace_of
from ragjury._features.monitoring import detect_drift
from ragjury._render.html import standalone
from ragjury._render.monitoring import drift_document, drift_notes, drift_summary, drift_title
from ragjury._writers import write_text


def drift(
    base: Run | str,
    current: Run | str,
    *,
    embeddings: str | None = None,
    plot: str | os.PathLike[str] | None = None,
    confirm: Confirm | None = None,
    database: Database = None,
) -> Drift:
    """Test whether two runs' or windows' questions differ beyond chance, and name the new topics.

    Args:
        base: The earlier run or window, or its name.
        current: The run or window to compare with it.
        embeddings: "endpoint", "local" or "words". The default is the first that is set up.
        plot: An HTML file to draw both sets of questions in.
        confirm: As in `evaluate`. It is asked before an endpoint is called.
    """
    workspace = workspace_of(database, base, current)
    result = detect_drift(
        workspace,
        look_up(workspace, base),
        look_up(workspace, current),
        embeddings,
        confirm_usage(confirm),
    )
    overwriting = Overwriting(plot)
    if plot is not None:
        page = standalone(
            "monitoring/drift_file",
            title=drift_title(result),
            summary=drift_summary(result),
            notes=drift_notes(result),
            drift=result,
            points=result.map_points(),
        )
        write_text(page, Path(plot).expanduser())
    return Drift(overwriting.told_in(drift_document(result)))
