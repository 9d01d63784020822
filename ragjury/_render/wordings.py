"""The wordings of a criterion, and which metric is which, in words."""

from collections.abc import Iterable

from ragjury._features.review import Renaming, RewordedCriterion, Wording
from ragjury._formatting import short_repr


def rewording_title(reworded: RewordedCriterion) -> str:
    """Say why one criterion has several metrics."""
    return (
        f"The criterion {short_repr(reworded.name, 100)} has {len(reworded.wordings)} wordings. "
        "Their labels are not pooled, so each has its own metric."
    )


def describe_wording(wording: Wording) -> str:
    """What reviewers were asked: the question, with the answers that it offered."""
    criterion = wording.criterion
    if criterion.type == "scale":
        answers = "; ".join(f"{point}: {text}".strip(": ") for point, text in criterion.choices)
    elif criterion.type == "yes_no":
        answers = "yes or no"
    else:
        amount = "one" if criterion.type == "category" else "any"
        answers = f"{amount} of {', '.join(criterion.options)}"
    if not criterion.higher_is_better:
        answers += "; lower is better"
    return f"“{criterion.question or criterion.name}” ({answers})"


def rewording_notes(reworded: Iterable[RewordedCriterion]) -> list[str]:
    """The lines that tell the wordings apart in a terminal."""
    notes = []
    for criterion in reworded:
        notes.append(rewording_title(criterion))
        notes += [
            f"  {', '.join(wording.metrics)}: {describe_wording(wording)}, "
            f"from version {wording.version} of {wording.rubric}"
            for wording in criterion.wordings
        ]
    return notes


def renaming_warning(renaming: Renaming) -> str:
    """Warn, before a rubric is saved, that a criterion's labels will start a new metric."""
    name = short_repr(renaming.criterion, 100)
    if not renaming.is_certain:
        return (
            f"A queue asks {name} in other words. The wording that is labelled first will be "
            f"{renaming.taken_metric}, and the other {renaming.new_metric}. They are not pooled."
        )
    return (
        f"{name} has been labelled in other words, as {renaming.taken_metric}. Labels under this "
        f"wording will not join those: they become {renaming.new_metric}. A threshold or a primary "
        f"metric that names {renaming.taken_metric} will not count them."
    )
