"""The cases that a cheap trial of a metric is limited to."""

import random

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.scoring.options import ScoringOptions
from ragjury._formatting import short_repr
from ragjury._records.run import RunInfo
from ragjury._store import runs


def chosen_outputs(workspace: Workspace, run: RunInfo, options: ScoringOptions) -> list[int]:
    """The ids of the outputs to score: those labelled in the queue, a random sample, or all."""
    with workspace.read() as tx:
        output_ids = runs.output_ids(tx, run)
    if options.sample is not None:
        # A larger sample holds every smaller one, so nothing is paid for twice.
        random.Random(0).shuffle(output_ids)
        return sorted(output_ids[: options.sample])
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
