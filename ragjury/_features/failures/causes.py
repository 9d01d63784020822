"""The causes of failure."""

from enum import StrEnum


class FailureCause(StrEnum):
    """Why a case fails. A case that several causes fit gets the earliest."""

    SYSTEM_ERROR = "system_error"
    LOOP = "loop"
    WRONG_ARGUMENT = "wrong_argument"
    WRONG_TOOL = "wrong_tool"
    TOOL_ERROR = "tool_error"
    MISSING_CALL = "missing_call"
    WRONG_ORDER = "wrong_order"
    EXTRA_CALL = "extra_call"
    WRONG_TOOL_OR_LABEL = "wrong_tool_or_label"
    MISSED_REFUSAL = "missed_refusal"
    RETRIEVAL_MISS = "retrieval_miss"
    RANKED_TOO_LOW = "ranked_too_low"
    NEEDLESS_REFUSAL = "needless_refusal"
    UNSUPPORTED_ANSWER = "unsupported_answer"
    WRONG_DESPITE_GOOD_PASSAGES = "wrong_despite_good_passages"
    WRONG_OUTCOME = "wrong_outcome"
    WRONG_ANSWER = "wrong_answer"


# The causes that only a run with an agent's calls or outcomes can have.
AGENT_CAUSES = frozenset(
    {
        FailureCause.LOOP,
        FailureCause.WRONG_ARGUMENT,
        FailureCause.WRONG_TOOL,
        FailureCause.TOOL_ERROR,
        FailureCause.MISSING_CALL,
        FailureCause.WRONG_ORDER,
        FailureCause.EXTRA_CALL,
        FailureCause.WRONG_OUTCOME,
    }
)
