"""The sentences about a scoring: its warnings beforehand, and its notes afterwards."""

from ragjury._features.scoring import ReplacesScores, ScoringOutcome, ScoringWarning
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.llm import dollars


def warning_text(warning: ScoringWarning) -> str:
    """Word a warning that is shown with the judge's estimated cost."""
    if isinstance(warning, ReplacesScores):
        return f"This replaces the scores of {format_list(warning.metrics)}, judged differently."
    return f"The budget of {dollars(warning.budget)} will not be enough."


def scoring_notes(outcome: ScoringOutcome) -> list[str]:
    """Say what a scoring left out or replaced, and what the judge took."""
    notes = outcome.plan.explain()
    if outcome.replaced_metrics:
        names = format_list(outcome.replaced_metrics)
        notes.append(f"Scored again, with a changed version or settings: {names}.")
    if outcome.removed_composite:
        notes.append("Removed composite, since a part of it changed. Score it again.")
    if stop := outcome.budget_stop:
        notes.append(
            f"Stopped at the budget of {dollars(stop.budget)}, "
            f"with {pluralize(stop.unfinished_cases, 'case')} unfinished. "
            f"`ragjury score {short_repr(stop.run_name, 100)} --budget USD` resumes "
            "with a new budget."
        )
    if outcome.judge_usage is not None:
        notes.append(f"The judge: {outcome.judge_usage}.")
    return notes
