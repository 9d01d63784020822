"""The checking of golden cases, in words."""

from ragjury._features.authoring import CheckingProgress
from ragjury._features.review import QueueAddition
from ragjury._formatting import pluralize, short_repr


def describe_queued(addition: QueueAddition) -> str:
    """Which cases were sent to be checked."""
    waiting = f" {addition.present_items:,} were waiting already." if addition.present_items else ""
    return (
        f"Sent {pluralize(addition.new_items, 'case')} to the queue "
        f"{short_repr(addition.queue.name, 100)}, which is on everyone's Review page.{waiting}"
    )


def checking_title(progress: CheckingProgress) -> str:
    """How many of a dataset's cases are approved."""
    total = progress.approved + progress.waiting + progress.unsent
    if not total:
        return "There is no case to check yet"
    return f"{progress.approved:,} of {pluralize(total, 'case')} approved"


def checking_lead(progress: CheckingProgress) -> str:
    """Where the others are, and what a check is."""
    sentences = []
    if progress.waiting:
        sentences.append(f"Waiting in a queue: {progress.waiting:,}.")
    if progress.unsent:
        sentences.append(f"Not sent yet: {progress.unsent:,}.")
    sentences.append("Someone other than its writer approves, corrects or rejects each case.")
    return " ".join(sentences)
