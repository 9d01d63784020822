"""Queues, imports of ratings, agreement and promotions, in words and as terminal tables."""

from ragjury._formatting import pluralize
from ragjury._records.review import Draw


def describe_draw(draw: Draw) -> str:
    """How one batch of items came into a queue."""
    if draw.description:
        return draw.description
    if draw.method == "imported":
        return f"Imported from {draw.file}."

    if draw.lowest:
        amount = f"The worst {draw.size} by {draw.lowest}"
    elif draw.stratify_by:
        amount = f"A random {draw.size} (seed {draw.seed}, stratified by {draw.stratify_by})"
    elif draw.size:
        amount = f"A random {draw.size} (seed {draw.seed})"
    else:
        amount = "All"
    cases = "the filtered cases" if draw.is_filtered else "the cases"
    reviewers = pluralize(draw.overlap, "reviewer")
    if draw.overlap > 1 and draw.overlap_share < 1:
        reviewers += f" on {draw.overlap_share:.0%} of the items"
    return f"{amount} of {cases} of {', '.join(draw.runs)}, for {reviewers}."
