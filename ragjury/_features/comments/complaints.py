"""The themes of the comments on a run's answers, counted for Failures."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._features.comments.listing import count_themes
from ragjury._features.results import Grouping, load_grouping, share_of_rows
from ragjury._records.metric import Aggregate
from ragjury._records.review import Comment, Theme
from ragjury._records.run import RunInfo
from ragjury._store import listing
from ragjury._store.review import comments


@dataclass(frozen=True)
class Complaint:
    """A theme among the comments on a run's answers.

    Attributes:
        output_ids: The answers that have such a comment.
        case_ids: The id of each one's case, in the run's order.
        distinct_cases: The number of cases among those, each once however often it was repeated.
        share: Their share of the answers that were reviewed.
    """

    theme: Theme
    comments: list[Comment]
    output_ids: list[int]
    case_ids: list[str]
    distinct_cases: int
    share: Aggregate

    @property
    def answers(self) -> int:
        return len(self.case_ids)


@dataclass(frozen=True)
class Complaints:
    """What reviewers wrote about a run's answers.

    Attributes:
        reviewed: The number of answers that have a label or a comment, in queues with comments.
        themes: The themes that are complaints, the one at the most cases first.
        other_themes: The themes that are no complaints, such as praise.
        close_second: The second commonest complaint, if chance could explain its being second.
        has_chosen_answers: Whether some of the reviewed answers were not left to chance.
    """

    run: RunInfo
    reviewed: int
    comments: list[Comment]
    themes: list[Complaint]
    other_themes: list[Complaint]
    close_second: Theme | None
    has_chosen_answers: bool

    @property
    def ungrouped(self) -> int:
        """The number of comments that have not been through a grouping."""
        return sum(comment.placement is None for comment in self.comments)

    @property
    def alone(self) -> int:
        """The number of comments that have, and are in no theme."""
        return sum(comment.theme is None for comment in self.comments) - self.ungrouped

    @property
    def by_models(self) -> int:
        """The number of comments that a model wrote."""
        return sum(comment.by_model for comment in self.comments)


def complaints_about(workspace: Workspace, run: RunInfo) -> Complaints:
    """Count the run's answers by the themes of their comments. An answer counts once in each."""
    with workspace.read() as tx:
        reviewed = comments.reviewed_answers(tx, run)
        found = comments.of_items(tx, (each.item_id for each in reviewed))
        if found:
            reviewed = _in_queues_with_comments(reviewed, found)
        outputs_by_item = defaultdict(list)
        for each in reviewed:
            outputs_by_item[each.item_id].append(each.output_id)
        reviewed_ids = sorted({each.output_id for each in reviewed})
        grouping = load_grouping(tx, run) if found else None
        counted = []
        for theme, of_theme in count_themes(found):
            output_ids = sorted(
                {each for comment in of_theme for each in outputs_by_item[comment.item_id]}
            )
            counted.append(
                Complaint(
                    theme=theme,
                    comments=of_theme,
                    output_ids=output_ids,
                    case_ids=listing.case_ids_of(tx, output_ids),
                    distinct_cases=_count_cases(grouping, output_ids),
                    share=share_of_rows(grouping, output_ids, reviewed_ids),
                )
            )
    counted.sort(key=lambda complaint: -complaint.distinct_cases)
    themes = [each for each in counted if each.theme.is_complaint]
    return Complaints(
        run=run,
        reviewed=len(reviewed_ids),
        comments=found,
        themes=themes,
        other_themes=[each for each in counted if not each.theme.is_complaint],
        close_second=_close_second(themes, grouping),
        has_chosen_answers=any(each.is_picked for each in reviewed),
    )


def _in_queues_with_comments(
    reviewed: list[comments.ReviewedAnswer], found: list[Comment]
) -> list[comments.ReviewedAnswer]:
    """Ratings that were collected without comments would only dilute the shares."""
    commented_items = {comment.item_id for comment in found}
    queue_ids = {each.queue_id for each in reviewed if each.item_id in commented_items}
    return [each for each in reviewed if each.queue_id in queue_ids]


def _count_cases(grouping: Grouping | None, output_ids: list[int]) -> int:
    return len(output_ids) if grouping is None else grouping.count_cases(np.array(output_ids))


def _close_second(themes: list[Complaint], grouping: Grouping | None) -> Theme | None:
    """The second complaint, unless a sign test on the independent units puts the first ahead."""
    if len(themes) < 2:
        return None
    first, second, *_ = themes
    output_ids = np.array(first.output_ids + second.output_ids)
    signs = np.repeat([1, -1], [first.answers, second.answers])
    units = output_ids if grouping is None else grouping.units_of(output_ids)
    leads = np.sign(np.bincount(np.unique(units, return_inverse=True)[1], signs))
    return second.theme if leads.sum() <= 2 * np.sqrt(leads @ leads) else None
