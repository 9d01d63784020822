"""What reviewers' comments say: listing and searching them, and sorting them into themes.

`listing` finds the comments. `grouping` sorts them, by their wording or through `judged`, and
`corrections` has what people then change, and `undoing` takes it back. `complaints` counts a run's
themes for Failures, and `criteria` turns a theme into a criterion or a judge.
"""

from ragjury._features.comments.complaints import Complaint, Complaints, complaints_about
from ragjury._features.comments.corrections import (
    mark_complaint,
    merge_themes,
    move_comments,
    rename_theme,
)
from ragjury._features.comments.criteria import (
    ThemeCriterion,
    as_quote,
    criterion_from_theme,
    judge_from_theme,
)
from ragjury._features.comments.grouping import (
    Grouped,
    NewTheme,
    group_by_wording,
    store_grouping,
    theme_name,
)
from ragjury._features.comments.judged import group_by_judge, submit_grouping
from ragjury._features.comments.listing import (
    ThemeCount,
    comment_cases,
    count_themes,
    find_theme,
    list_comments,
    list_themes,
    search_comments,
)
from ragjury._features.comments.undoing import Arrangement, current_arrangement, undo_correction

__all__ = [
    "Arrangement",
    "Complaint",
    "Complaints",
    "Grouped",
    "NewTheme",
    "ThemeCount",
    "ThemeCriterion",
    "as_quote",
    "comment_cases",
    "complaints_about",
    "count_themes",
    "criterion_from_theme",
    "current_arrangement",
    "find_theme",
    "group_by_judge",
    "group_by_wording",
    "judge_from_theme",
    "list_comments",
    "list_themes",
    "mark_complaint",
    "merge_themes",
    "move_comments",
    "rename_theme",
    "search_comments",
    "store_grouping",
    "submit_grouping",
    "theme_name",
    "undo_correction",
]
