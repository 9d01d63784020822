"""Labels that carry over: an answer that reviewers have seen before is not shown again."""

from ragjury._features.reuse.carry_over import Reuse, plan_reuse, reuse_labels, undo_reuse
from ragjury._features.reuse.sameness import Part, appearances, parts_named
from ragjury._features.reuse.shared_items import Likeness, add_answers, ask_for_labels

__all__ = [
    "Likeness",
    "Part",
    "Reuse",
    "add_answers",
    "appearances",
    "ask_for_labels",
    "parts_named",
    "plan_reuse",
    "reuse_labels",
    "undo_reuse",
]
