"""Parts of the Tuning page: a running study's progress, and the table of rounds."""

from ragjury._core.workspace import Workspace
from ragjury._features.tuning import StudyStatus, round_loss, study_status
from ragjury._render.tuning import diagnosis_text, reason_text, short_value
from ragjury._ui.widgets import job_progress, routes
from ragjury._ui.widgets.markup import show

_ROUNDS_PER_PAGE = 25


def live_progress(workspace: Workspace, shown: StudyStatus) -> None:
    """Draw a progress bar that updates itself, and redraw the page when a round changes."""

    def draw() -> bool:
        current = study_status(workspace, shown.study.name)
        show("tuning/study_progress", status=current)
        return current.state == "running" and current.study.rounds == shown.study.rounds

    job_progress.follow(draw)


def rounds_table(status: StudyStatus) -> None:
    """Draw a page of the study's rounds, each with its change, scores, decision and reason."""
    rounds, page, pages = routes.paged(status.study.rounds, _ROUNDS_PER_PAGE)
    show(
        "tuning/study_rounds",
        status=status,
        rounds=rounds,
        page=page,
        pages=pages,
        short_value=short_value,
        reason_text=reason_text,
        round_loss=round_loss,
        diagnosis_text=diagnosis_text,
    )
