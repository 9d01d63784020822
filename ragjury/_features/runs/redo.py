"""Redoing a run under its name.

The new run is stored as an archived one and scored. Only then does one transaction give it the name
and delete the old run, so the name always means a whole run.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError, RagJuryError, ServiceError
from ragjury._features.runs import lifecycle
from ragjury._features.runs.drafts import RunDraft
from ragjury._features.runs.lifecycle import Fate, Removal
from ragjury._features.scoring import ScoringFailed
from ragjury._formatting import short_repr
from ragjury._records.run import RunInfo
from ragjury._store import pending, run_edits, runs, scores
from ragjury._store.database import LockName, Transaction, advisory_lock

# The key of a stand-in's provenance that holds the name that it is to take.
_REDOES = "redoes"


@dataclass
class Naming:
    """How a new run gets its name: at once, or in place of another run once it is complete.

    Attributes:
        name: The name to store the run under. With `None`, it is the draft's default.
        redone: The name of the run to replace, if there is one.
        removal: What was replaced, once it has been.
    """

    name: str | None
    redone: str | None = None
    removal: Removal | None = None
    _stored: list[RunInfo] = field(default_factory=list)
    _pending_keys: list[str] = field(default_factory=list)

    def prepared(self, draft: RunDraft) -> RunDraft:
        """The draft to store: for a redo, that of a hidden stand-in."""
        if self.redone is None:
            return draft
        # A target's answers are kept until the end, so that an interrupted redo can be resumed.
        self._pending_keys += filter(None, [draft.pending_key])
        variation = draft.provenance.get("variation")
        return replace(
            draft,
            default_name=f"{self.redone[:65]}{f'~{variation}' if variation else ''} (being redone)",
            provenance=draft.provenance | {_REDOES: self.redone},
            final_name=self.redone,
            pending_key=None,
        )

    def record(self, run: RunInfo) -> None:
        """Take note of a run that was stored. Its perturbed variants come after it."""
        self._stored.append(run)

    def swap(self, tx: Transaction, name: str) -> None:
        """Put the stand-in, with any variants, in the place of the run that has the name now."""
        advisory_lock(tx, LockName.IMPORTS)
        new, *variants = (_still_stored(tx, run) for run in self._stored)
        if old := _replaceable(tx, name):
            stored_metrics = (m for run in self._stored for m in scores.list_metrics(tx, run.id))
            if any(metric.aggregate is None for metric in stored_metrics):
                raise InputError(
                    f"The budget ran out, so {short_repr(name, 100)} stays as it was. Repeat this "
                    "with a larger budget; the replies that were paid for are not paid for again."
                )
            run_edits.hand_over_former_names(tx, old.id, new.id)
            for variant in runs.variants_of(tx, old):
                lifecycle.remove_run(tx, variant, Fate.REPLACED)
            self.removal = lifecycle.remove_run(tx, old, Fate.REPLACED)
            if old.is_baseline and old.dataset == new.dataset:
                run_edits.pin_baseline(tx, new.dataset, new.id)
        _reveal(tx, new, name)
        for variant in variants:
            _reveal(tx, variant, lifecycle.free_variant_name(tx, variant, name))
        for key in self._pending_keys:
            pending.forget(tx, key)

    def discard(self, tx: Transaction) -> None:
        """Delete the stand-ins."""
        for run in self._stored:
            current = runs.with_id(tx, run.id)
            # The swap may have been committed after all, with only its reply lost.
            if current and _REDOES in current.provenance:
                lifecycle.remove_run(tx, current, Fate.DELETED)


@contextmanager
def naming_of(
    workspace: Workspace, name: str | None, default_name: str, *, replaces: bool
) -> Iterator[Naming]:
    """Check early that a new run may have its name. On leaving, it replaces any run of that name.

    If anything fails or is interrupted, the old run stays as it was.
    """
    if isinstance(replaces, str):  # Any text would count as yes, "no" too.
        raise InputError(f"replace is True or False, not {short_repr(replaces)}.")
    if name is not None or replaces:
        name = checked_name("run", default_name if name is None else name)
    with workspace.read("manage") as tx:
        old = _replaceable(tx, name) if name and replaces else None
        if name and not replaces:
            advice = "Choose another name, or replace that run (--replace)."
            lifecycle.require_unused(tx, name, advice)
    if old is None:
        yield Naming(name)
        return
    naming = Naming(None, old.name)
    try:
        yield naming
        with workspace.write() as tx:
            naming.swap(tx, old.name)
    except BaseException as error:
        with suppress(RagJuryError), workspace.write() as tx:
            naming.discard(tx)
        if isinstance(error, ScoringFailed):
            raise ServiceError(
                f"{error.cause} {short_repr(old.name, 100)} stays as it was."
            ) from None
        raise


def _replaceable(tx: Transaction, name: str) -> RunInfo | None:
    """The run of this name, if there is one. Raises an `InputError` if it must not be replaced."""
    run = lifecycle.holder_of(tx, name)
    if run is None:
        return None
    if run.is_stream:
        raise InputError(f"{short_repr(name, 100)} is a stream, so it cannot be replaced.")
    if study := run.provenance.get("study"):
        raise InputError(
            f"The study {short_repr(study)} rests on {short_repr(name, 100)}, "
            "so it cannot be replaced."
        )
    for doomed in [run, *runs.variants_of(tx, run)]:
        lifecycle.require_unlabelled(tx, doomed, Fate.REPLACED)
    return run


def _still_stored(tx: Transaction, run: RunInfo) -> RunInfo:
    if current := runs.with_id(tx, run.id):
        return current
    raise InputError(f"{short_repr(run.name, 100)} was deleted, so nothing was replaced.")


def _reveal(tx: Transaction, run: RunInfo, name: str) -> None:
    provenance = {key: value for key, value in run.provenance.items() if key != _REDOES}
    run_edits.set_provenance(tx, run.id, provenance)
    run_edits.set_name(tx, run.id, name)
    run_edits.set_archived(tx, [run.id], is_archived=False)
