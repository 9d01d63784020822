"""What became of a run's answers when a queue's labels carried over to it."""

from typing import Any

from ragjury._features.reuse import Reuse
from ragjury._formatting import pluralize, short_repr


def reuse_summary(reuse: Reuse) -> str:
    """Say how many labels carry over, and how many are still needed."""
    is_done = reuse.new_labels is not None or reuse.was_done_before
    answers = f"Of {pluralize(reuse.answers, 'answer')} of {reuse.run.name}"
    verb = "kept" if is_done else "would keep"
    text = f"{answers}, {reuse.reused:,} {verb} a label, and {reuse.changed:,} changed or are new."
    if reuse.awaited:
        text += f" Another {reuse.awaited:,} are the same as an answer that has no label yet."
    if reuse.new_labels is None:
        return text
    return f"{text} {reuse.queue.name} asks for {pluralize(reuse.new_labels, 'more label')}."


def reuse_notes(reuse: Reuse, *, for_page: bool = False) -> list[str]:
    """Point out the answers that count as changed only because of what stands beside them."""
    notes = []
    if reuse.was_done_before:
        notes.append("Its labels were reused on this run before. To ignore less, undo that first.")
    for parts, count in reuse.only_differ_in.items():
        note = f"The text is the same in {count:,} of the changed, which differ in their "
        note += f"{' and '.join(parts)}."
        if not for_page:
            note += f" If no criterion depends on that, add --ignore {','.join(parts)}."
        notes.append(note)
    return notes


def undo_summary(run: str, queue: str, items: int) -> str:
    """Say that a run was taken out of a queue again."""
    return f"Took {pluralize(items, 'answer')} of {run} out of {short_repr(queue, 100)}."


def reuse_document(reuse: Reuse) -> dict[str, Any]:
    """Build the JSON of `ragjury review reuse`."""
    return {
        "queue": reuse.queue.name,
        "run": reuse.run.name,
        "reused": reuse.reused,
        "awaited": reuse.awaited,
        "changed": reuse.changed,
        "queued": reuse.new_labels or 0,
        "summary": reuse_summary(reuse),
        "notes": reuse_notes(reuse),
    }
