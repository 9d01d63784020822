"""`ragjury.themes`: sorting reviewers' comments into themes, and acting on those."""

import os
from collections.abc import Iterable

from ragjury._api.arguments import Confirm, confirm_usage
from ragjury._api.progress import shown_progress
from ragjury._api.project import Database, Group
from ragjury._api.results.comments import Comments, ThemeChange, ThemeCriterion, ThemeList
from ragjury._api.run import Run, look_up, workspace_of
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features import comments as feature
from ragjury._features.judges import Spending
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Usage
from ragjury._records.review import CommentScope
from ragjury._render.labels import comments as wording


def _scope(
    database: Database, queue: str | None, run: Run | str | None
) -> tuple[Workspace, CommentScope]:
    workspace = workspace_of(database, run)
    return workspace, CommentScope(queue, None if run is None else look_up(workspace, run).name)


def list_comments(
    database: Database,
    queue: str | None,
    run: Run | str | None,
    search: str | None,
    theme: str | None,
) -> Comments:
    """Do the work of `ragjury.review.comments`."""
    workspace, scope = _scope(database, queue, run)
    found = feature.list_comments(workspace, scope)
    if search is not None:
        found = feature.search_comments(found, search)
    if theme is not None:
        wanted = feature.find_theme(workspace, theme)
        found = [comment for comment in found if comment.theme == wanted]
    return Comments(wording.comments_document(found, feature.comment_cases(workspace, found)))


class Themes(Group):
    """The functions on the themes of reviewers' comments. All queues share one set of themes.

    A theme that one of these functions has corrected or acted on is kept: no later grouping renames
    it, or takes out a comment that it had then.
    """

    def list(self, queue: str | None = None, *, run: Run | str | None = None) -> ThemeList:
        """Count the themes of a queue's comments, of those on a run's answers, or else of all."""
        workspace, scope = _scope(self._database, queue, run)
        return ThemeList(wording.themes_document(feature.list_comments(workspace, scope)))

    def group(
        self,
        queue: str | None = None,
        *,
        run: Run | str | None = None,
        judge: bool = False,
        anew: bool = False,
        budget: float | None = None,
        confirm: Confirm | None = None,
        progress: ProgressCallback | None = None,
    ) -> ThemeList:
        """Sort the comments that have no theme into the themes there are, or into new ones.

        Args:
            judge: Whether the judge sorts them by meaning, instead of by their wording. It also
                takes those that wording has sorted. `budget`, `confirm` and `progress` are then as
                in `evaluate`.
            anew: Whether to regroup all the comments, but for people's corrections.
        """
        workspace, scope = _scope(self._database, queue, run)
        if judge:
            with shown_progress(progress, "Grouping comments") as report:
                spending = Spending(budget, confirm_usage(confirm), report)
                grouped = feature.group_by_judge(workspace, scope, spending, anew=anew)
        elif budget is not None:
            raise InputError("Grouping by wording costs nothing. A budget goes with the judge.")
        else:
            if show_estimate := confirm_usage(confirm):
                show_estimate(Usage())
            grouped = feature.group_by_wording(workspace, scope, anew=anew)
        return ThemeList(wording.themes_document(feature.list_comments(workspace, scope), grouped))

    def rename(self, theme: str, new_name: str) -> ThemeChange:
        """Give a theme another name."""
        renamed = feature.rename_theme(self._workspace, theme, new_name)
        return ThemeChange(wording.change_document(renamed, wording.describe_renaming(renamed)))

    def merge(self, theme: str, into: str) -> ThemeChange:
        """Move all of a theme's comments into another theme."""
        merged = feature.merge_themes(self._workspace, theme, into)
        return ThemeChange(wording.change_document(merged, wording.describe_merge(theme, merged)))

    def move(self, comments: str | int | Iterable[str | int], to: str | None) -> ThemeChange:
        """Put comments into a theme, which is made if it is new, or with `None` into no theme.

        Args:
            comments: Their numbers, as `review.comments` lists them.
        """
        if isinstance(comments, str) or not isinstance(comments, Iterable):
            comments = [comments]
        numbers = {str(number) for number in comments}
        theme = feature.move_comments(self._workspace, sorted(numbers), to)
        summary = wording.describe_move(len(numbers), theme)
        return ThemeChange(wording.change_document(theme, summary))

    def set(self, theme: str, *, complaint: bool) -> ThemeChange:
        """Say whether a theme is a complaint. Failures lists the others, such as praise, apart."""
        marked = feature.mark_complaint(self._workspace, theme, is_complaint=bool(complaint))
        return ThemeChange(wording.change_document(marked, wording.describe_marking(marked)))

    def criterion(
        self,
        theme: str,
        *,
        name: str | None = None,
        question: str | None = None,
        rubric: str | os.PathLike[str] | None = None,
    ) -> ThemeCriterion:
        """Add a criterion that asks about a theme to a rubric, as its new version.

        Args:
            name: The criterion's name. The default is from the theme's first words.
            question: What it asks. The default is whether the theme applies.
            rubric: The default is that of the queue which has most of the theme's comments.
        """
        made = feature.criterion_from_theme(
            self._workspace, theme, name=name, question=question, rubric=_reference(rubric)
        )
        return ThemeCriterion(wording.criterion_document(made))

    def judge(
        self,
        theme: str,
        *,
        name: str | None = None,
        question: str | None = None,
        rubric: str | os.PathLike[str] | None = None,
        model: str | None = None,
    ) -> ThemeCriterion:
        """Do as `criterion` does, and make a judge of that name which quotes the theme's comments.

        No model is called.
        """
        made = feature.judge_from_theme(
            self._workspace,
            theme,
            name=name,
            question=question,
            rubric=_reference(rubric),
            model=model,
        )
        return ThemeCriterion(wording.criterion_document(made))


def _reference(rubric: str | os.PathLike[str] | None) -> str | None:
    return None if rubric is None else os.fspath(rubric)


themes = Themes()
