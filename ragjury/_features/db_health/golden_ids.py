"""The relevant ids of a golden set, for a diagnosis to look up in the vector stores."""

import os
from collections.abc import Iterable

from ragjury._core.workspace import Workspace
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._diagnostics.rag.golden import GoldenIds
from ragjury._errors import InputError
from ragjury._features.datasets import load_golden, version_named
from ragjury._records.case import GoldenRow
from ragjury._store import datasets


def golden_ids(
    workspace: Workspace, file: ChecksFile, source: str | os.PathLike[str] | None
) -> GoldenIds | None:
    """The ids of `source`, a dataset or a file; or else those of the checks file's dataset.

    A wrong `source` is an error. A checks file can outlive its dataset, so there only the check
    is unavailable.
    """
    if source is not None:
        golden, _ = load_golden(workspace, source)
        return _relevant_ids(os.fspath(source), golden.cases)
    if file.golden_set is None:
        return None
    try:
        with workspace.read() as tx:
            cases = datasets.members(tx, version_named(tx, file.golden_set).id)
    except InputError as error:
        return GoldenIds(file.golden_set, problem=str(error))
    return _relevant_ids(file.golden_set, cases)


def _relevant_ids(name: str, cases: Iterable[GoldenRow]) -> GoldenIds:
    by_id: dict[str, list[str]] = {}
    for case in cases:
        for relevant_id, grade in case.get("relevant_ids", {}).items():
            if grade > 0:
                by_id.setdefault(relevant_id, []).append(case["id"])
    return GoldenIds(name, by_id)
