"""What `ragjury.review.blend` and `ragjury.review.blends` do."""

from collections.abc import Iterable

from ragjury._api.results.review import BlendFit, BlendList
from ragjury._api.run import Run, look_up, runs_in
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.blends import blend_name, delete_blend, list_versions
from ragjury._features.judges import JudgeChecks
from ragjury._features.meta_eval import align_metrics, offer_blend, save_blend
from ragjury._features.review import load_queue_labels
from ragjury._render.console import Document, plain
from ragjury._render.judges import in_sample_notes
from ragjury._render.labels import blends as wording
from ragjury._render.meta_eval import alignment_notes


def fit(
    workspace: Workspace,
    queue: str,
    criterion: str | None,
    name: str | None,
    runs: Iterable[Run | str] | Run | str | None,
    metrics: Iterable[str] | str | None,
    *,
    dry_run: bool,
) -> BlendFit:
    """Fit a blend, and save it if it is offered and this is no dry run."""
    if name is not None:
        name = blend_name(name)
    chosen_runs = [] if runs is None else [look_up(workspace, run) for run in runs_in(runs)]
    alignment = align_metrics(load_queue_labels(workspace, queue), chosen_runs)
    if criterion is None:
        criterion = alignment.best_followed_first[0].name
    listed = metrics.split(",") if isinstance(metrics, str) else metrics or ()
    names = [text for metric in listed if (text := str(metric).strip())]
    offer = offer_blend(workspace, alignment, criterion, names)
    saved = None if dry_run or offer.declined else save_blend(workspace, offer, name)

    checks = JudgeChecks(workspace)
    notes = [
        *alignment_notes(alignment),
        *in_sample_notes(checks.of(workspace.run(run)) for run in offer.runs),
        *wording.offer_notes(offer),
        *(wording.unscored_notes(saved) if saved else []),
    ]
    content = wording.offer_document(offer, saved) | {"notes": notes}
    return BlendFit(Document(content, wording.offer_tables(offer, saved), notes))


def listing(workspace: Workspace, name: str | None, *, delete: bool) -> BlendList:
    """List the versions of blends, after deleting one if that is asked for."""
    outcome = []
    if delete:
        if name is None:
            raise InputError("Name the blend to delete.")
        outcome = [plain(wording.deleted_text(*delete_blend(workspace, name)))]
    versions = list_versions(workspace, None if delete else name)
    content = {"blends": [wording.blend_document(blend) for blend in versions]}
    return BlendList(Document(content, [*outcome, *wording.blend_tables(versions)]))
