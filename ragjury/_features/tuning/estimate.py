"""Estimating what a study will take from the judge, before its target is asked anything."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from ragjury._core.judge_session import JudgeSession
from ragjury._features.runs import plan_live_scoring
from ragjury._features.scoring import ScoringOptions, estimate_on_stand_ins
from ragjury._features.tuning import llm_proposer, params_file
from ragjury._features.tuning.splits import split_cases
from ragjury._features.tuning.trials import Trials
from ragjury._readers.golden_files import GoldenSet
from ragjury._records.case import Case, GoldenRow
from ragjury._records.llm import Judge, Usage
from ragjury._records.study import FINAL, TUNING, VALIDATION, Study

# What a system is assumed to retrieve, where the study has no corpus to take passages from.
ASSUMED_PASSAGES = 5
_ASSUMED_PASSAGE = "This sentence stands in for the text of a passage. " * 16
_MAX_PASSAGE_LENGTH = 2_000


@dataclass(frozen=True)
class StudyEstimate:
    """The judge's usage if every round is tried on both splits, and no reply is in the cache."""

    usage: Usage
    # Whether it rests on stand-ins for the system's answers and passages.
    has_judged_metrics: bool


def estimate_study(trials: Trials, golden: GoldenSet, begun: Study | None) -> StudyEstimate:
    """Estimate the rounds that are left. No call is made, to the judge or to the target."""
    config = trials.config
    # The start is measured like a round of its own.
    decided = sum(bool(round_.decision) for round_ in begun.rounds) if begun else 0
    rounds_left = len(config.schedule) + 1 - decided
    splits = split_cases(golden.cases, config)
    cases_per_round = len(splits[TUNING]) + len(splits[VALIDATION])
    # The final split is run with the start's parameters and with the best.
    cases = rounds_left * cases_per_round + 2 * len(splits[FINAL])
    total = cases * trials.target.settings.repeats

    names = [*trials.required_metrics, *config.metrics]
    options = ScoringOptions([name for name in names if not name.startswith("imported")])
    plan = plan_live_scoring(trials.workspace, golden, options)
    stand_ins = [_stand_in(row, trials.corpus) for row in splits[TUNING]]
    usage = estimate_on_stand_ins(trials.workspace, plan, stand_ins, total, config.budget)

    proposers_left = [config.proposers[at] for at in config.schedule[max(decided - 1, 0) :]]
    if rounds_with_model := sum(proposer.kind == "llm" for proposer in proposers_left):
        usage += _proposals(trials, stand_ins, rounds_with_model)
    return StudyEstimate(usage, has_judged_metrics=bool(plan.judged))


def _stand_in(row: GoldenRow, corpus: Mapping[str, str] | None) -> Case:
    """A golden case as if the system had answered with its reference."""
    case = Case(**row)
    texts = [
        text[:_MAX_PASSAGE_LENGTH] for text in islice((corpus or {}).values(), ASSUMED_PASSAGES)
    ]
    passages = texts or [f"{rank}. {_ASSUMED_PASSAGE}" for rank in range(ASSUMED_PASSAGES)]
    answer = case.reference[0] if case.reference else case.question
    return Case(**row, answer=answer, contexts=passages)


def _proposals(trials: Trials, cases: list[Case], rounds: int) -> Usage:
    """Estimate the model's proposals, as rewrites of all the parameters that every case fails."""
    current = str(params_file.starting_parameters(trials.config))
    request = llm_proposer.EditRequest(current, [], {"": cases}, turn=0)

    async def propose(request: llm_proposer.EditRequest, judge: Judge) -> None:
        await llm_proposer.propose_prompt(judge, request)

    return JudgeSession(trials.workspace, trials.config.budget).estimate([request], rounds, propose)
