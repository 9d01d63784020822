"""Drift in the Python API, with its map as a file."""

import os
from pathlib import Path
from typing import Any

from ragjury._api.analysis import locate
from ragjury._api.run import Run
from ragjury._core.workspace import Address
from ragjury._features.monitoring import detect_drift
from ragjury._render import monitoring_tables
from ragjury._render.console import Document
from ragjury._render.html import standalone
from ragjury._writers import write_text


def drift(
    base: Run | str,
    current: Run | str,
    *,
    embeddings: str | None = None,
    plot: str | os.PathLike[str] | None = None,
    database: Address = None,
) -> dict[str, Any]:
    """Whether two runs' or windows' questions differ beyond chance, and which topics are new.

    Args:
        embeddings: "endpoint", "local" or "words". The default is the first that is set up.
        plot: An HTML file to draw both sets of questions in.
    """
    workspace, runs = locate(database, base, current)
    found = detect_drift(workspace, runs[0], runs[1], embeddings)
    if plot is not None:
        page = standalone("monitoring/drift_file", drift=found, dots=found.dots())
        write_text(page, Path(plot).expanduser())
    return Document(found.to_dict(), monitoring_tables.of_drift(found))
