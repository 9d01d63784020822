"""The cases that a cheap trial of a metric is limited to."""

import random

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results import load_grouping, rows_by_unit
from ragjury._features.scoring.options import ScoringOptions
from ragjury._formatting import short_repr
from ragjury._records.run import RunInfo
from ragjury._store import runs


def chosen_outputs(workspace: Workspace, run: RunInfo, options: ScoringOptions) -> list[int]:
    """The ids of the outputs to score: those labelled in the queue, a random sample, or all.

    A sample is of whole cases and conversations.
    """
    with workspace.read() as tx:
        output_ids = runs.output_ids(tx, run)
        grouping = load_grouping(tx, run)
    if options.sample is not None:
        units = rows_by_unit(grouping, output_ids)
        # A larger sample holds every smaller one, so nothing is paid for twice.
        random.Random(0).shuffle(units)
        return sorted(output_id for unit in units[: options.sample] for output_id in unit)
    if options.queue is None:
        return output_ids
    # The import is here because it loads all of the review feature, which few scorings need.
    from ragjury._features.review import labelled_outputs

    chosen = sorted(labelled_outputs(workspace, options.queue) & set(output_ids))
    if not chosen:
        raise InputError(
            f"The queue {short_repr(options.queue)} has no label on {short_repr(run.name, 100)}."
        )
    return chosen
