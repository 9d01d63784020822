"""`ragjury.import_ratings`: storing the ratings that people gave elsewhere."""

import os
from collections.abc import Mapping
from typing import Any

from ragjury._api.run import Run
from ragjury._api.run_lookup import workspace_of
from ragjury._core.workspace import Address
from ragjury._features.review import (
    RatingsOptions,
    find_rubric,
    plan_ratings,
    preview_ratings,
    store_ratings,
)
from ragjury._readers.files import Source
from ragjury._readers.table_file import with_layout
from ragjury._render.console import Document, plain
from ragjury._render.ratings import describe_import, import_to_dict, plan_tables, plan_to_dict


def import_ratings(
    ratings: Source,
    queue: str,
    *,
    run: Run | str | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    scale: str | None = None,
    rubric: str | os.PathLike[str] | None = None,
    reviewer: str | None = None,
    criterion: str | None = None,
    keep_last: bool = False,
    only_matched: bool = False,
    dry_run: bool = False,
    database: Address = None,
) -> dict[str, Any]:
    """Store people's ratings of a run's answers in a queue: all of them, or none.

    Args:
        ratings: A file's path, a DataFrame or a list of dicts.
        queue: The queue's name. It is created if it is new.
        run: The only run to import ratings of. The default is the one that the table names, or
            else the one that has its cases.
        columns: What each column holds, as in `{"Ann": "reviewers.Ann", "item": "id"}`.
        scale: The ends of the numeric criteria, as in "1-5". The default is from the values.
        rubric: A template's name, a stored rubric's name, or a rubric's file.
        reviewer: Whose ratings they are, if the table does not say.
        criterion: What they rate, if the table does not say.
        keep_last: Where a reviewer rated an answer twice, keep the later rating.
        only_matched: Leave out the ratings of answers that are not stored.
        dry_run: Store nothing. If the import would be refused, the result's `error` says why.

    Returns:
        The JSON document of `ragjury review import`. Its `columns`, `notes` and `warnings` say how
        the table was read.
    """
    workspace = workspace_of(database, run)
    options = RatingsOptions(
        columns=[(str(column), use) for column, use in (columns or {}).items()],
        scale=scale,
        rubric=find_rubric(workspace, os.fspath(rubric)) if rubric else None,
        run=run.name if isinstance(run, Run) else run,
        reviewer=reviewer,
        criterion=criterion,
        keep_last=keep_last,
        only_matched=only_matched,
    )
    plan = plan_ratings(workspace, with_layout(ratings, sheet, header_row), queue, options)
    if dry_run:
        preview = preview_ratings(workspace, plan)
        return Document(plan_to_dict(preview), plan_tables(preview))
    imported = store_ratings(workspace, plan)
    return Document(import_to_dict(imported), [plain(describe_import(imported))])
