"""What the worker does for a job of the judge workbench."""

from ragjury._core.workspace import Workspace
from ragjury._features import judges
from ragjury._features.judges import Part, Spending
from ragjury._records.job import JudgeRequest
from ragjury._render.judges import lesson_notes, lesson_text, work_note


def work_with_judge(workspace: Workspace, request: JudgeRequest, spending: Spending) -> str:
    """Do the work, and return the message that tells how it ended."""
    judge = judges.find_judge(workspace, request.judge)
    version = request.version
    match request.work:
        case "learn":
            lesson = judges.learn(workspace, judge, version, spending)
            return " ".join([lesson_text(lesson), *lesson_notes(lesson)])
        case "bias":
            spent = judges.check_bias(workspace, judge, version, spending)
        case "pairwise":
            base, candidate = map(workspace.run, request.runs)
            pair = base, candidate
            spent = judges.judge_two_runs(workspace, judge, version, pair, request.sample, spending)
        case part:
            spent = judges.measure_version(workspace, judge, version, Part(part), spending)
    return work_note(spent)
