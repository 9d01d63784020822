"""Why one case failed, going by its scores."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ragjury._core.samples import Sample


class Cause(NamedTuple):
    title: str
    meaning: str
    remedy: str


# In the order in which they are tried: a case gets the first that fits.
CAUSES = {
    "system_error": Cause(
        "System error",
        "The system failed, or gave no output.",
        "Read the errors; look at time-outs and retries.",
    ),
    "wrong_tool_or_label": Cause(
        "Wrong tool or label",
        "It chose another tool, or predicted another label, than expected.",
        "Start with the commonest mistake in the confusion matrix.",
    ),
    "missed_refusal": Cause(
        "Missed refusal",
        "It answered a question that it should have refused.",
        "Tell it when to decline, or refuse below a retrieval score.",
    ),
    "retrieval_miss": Cause(
        "Retrieval miss",
        "No gold passage was retrieved.",
        "Check the chunking and the index; try hybrid search or rewriting the query.",
    ),
    "ranked_too_low": Cause(
        "Ranked too low",
        "A gold passage was retrieved, but not among the first few.",
        "Add a reranker, or pass on more passages.",
    ),
    "needless_refusal": Cause(
        "Needless refusal",
        "It refused a question that has an answer.",
        "Loosen the instruction or the threshold for declining.",
    ),
    "unsupported_answer": Cause(
        "Unsupported answer",
        "The passages do not support what it said.",
        "Have it keep to the passages and cite them.",
    ),
    "wrong_despite_good_passages": Cause(
        "Wrong despite good passages",
        "A gold passage was near the top, yet the answer is wrong.",
        "Work on the prompt or the model that writes the answer.",
    ),
    "wrong_answer": Cause(
        "Wrong, passages unchecked",
        "The answer is wrong, and there is no telling whether retrieval was to blame.",
        "Add relevant_ids or reference_contexts, to tell retrieval from writing.",
    ),
}

# For each question about a case, patterns for the metrics that answer it, the most trusted first.
_SIGNS = {
    "correctness": (
        *(r"human\.correct(ness)?", r"judge\.correct(ness)?", "answer_correctness", "answer_match"),
        *(r"imported\..*correctness", "token_f1", "exact_match"),
    ),
    "support": (
        *(
            r"human\.faithful(ness)?",
            "faithfulness",
            r"judge\.faithful(ness)?",
            "context_adherence",
        ),
        *("groundedness", "factscore", "qa_consistency", r"imported\..*(faithful|grounded)ness"),
    ),
    "rank": ("fuzzy_mrr", "mrr"),
    "cuts": (r"(hit|recall)@\d+",),
    "retrieval": ("fuzzy_chunk_recall", "chunk_recall", r"(imported\.)?context_recall"),
    "refusals": ("refusal_recall", "false_refusal_rate"),
    "choices": (r"(?!imported\.|human\.|judge\.|model_labelled\.).+\.(accuracy|sequence_match)",),
}
# These are shares of an answer's claims, where one false claim in a few is a failure.
_SHARES_OF_CLAIMS = re.compile(r"(imported\..*)?faithfulness|factscore|qa_consistency", re.I)
_ENOUGH_CLAIMS = 0.9


def signs(names: Collection[str]) -> dict[str, list[str]]:
    """For each question, those of the metrics that answer it."""
    found = {
        sign: [name for pattern in patterns for name in names if re.fullmatch(pattern, name, re.I)]
        for sign, patterns in _SIGNS.items()
    }
    return found | {"cuts": []} if found["rank"] else found


@dataclass(frozen=True)
class Triage:
    """A gold passage below the first `top` is ranked too low."""

    samples: Mapping[str, Sample]
    crashed: set[int]
    top: int

    def cause(self, case: int) -> str | None:
        """A key of `CAUSES`; "" for a case that passes; `None` where nothing tells."""
        if case in self.crashed:
            return "system_error"
        choices = [self._value(name, case) for name in self._signs["choices"]]
        if 0 in choices:
            return "wrong_tool_or_label"
        if (declined := self._value("refusal_recall", case)) is not None:
            return "" if declined else "missed_refusal"
        refused = self._value("false_refusal_rate", case)
        is_right, is_supported = self._holds("correctness", case), self._holds("support", case)
        retrieval = self._retrieval(case)
        # A right answer passes however it was found; an unsupported one is at fault by itself.
        if retrieval and (refused or not is_right):
            return retrieval
        if refused:
            return "needless_refusal"
        if is_supported is False:
            return "unsupported_answer"
        if is_right is False:
            return "wrong_answer" if retrieval is None else "wrong_despite_good_passages"
        is_known = 1 in choices or (is_right, is_supported, retrieval) != (None, None, None)
        return "" if is_known else None

    @cached_property
    def _signs(self) -> dict[str, list[str]]:
        return signs(self.samples)

    def _value(self, name: str, case: int) -> float | None:
        return self.samples[name].values.get(case) if name in self.samples else None

    def _first(self, sign: str, case: int) -> tuple[str, float] | None:
        values = ((name, self._value(name, case)) for name in self._signs[sign])
        return next(((name, value) for name, value in values if value is not None), None)

    def _holds(self, sign: str, case: int) -> bool | None:
        if not (found := self._first(sign, case)):
            return None
        name, value = found
        sample = self.samples[name]
        least, greatest = sample.bounds
        if least is None or greatest is None:
            return None
        share = (value - least) / (greatest - least)
        share = share if sample.source.metric.higher_is_better else 1 - share
        return share >= _ENOUGH_CLAIMS if _SHARES_OF_CLAIMS.fullmatch(name) else share >= 0.5

    def _retrieval(self, case: int) -> str | None:
        """Its fault; "" for none; `None` where nothing tells."""
        if found := self._first("rank", case):
            rank = round(1 / found[1]) if found[1] else None
            return "retrieval_miss" if rank is None else "ranked_too_low" * (rank > self.top)
        cuts = ((int(name.split("@")[1]), self._value(name, case)) for name in self._signs["cuts"])
        if known := [(cut, value) for cut, value in cuts if value is not None]:
            if not (hits := [cut for cut, value in known if value]):
                return "retrieval_miss"
            return "ranked_too_low" * any(self.top <= cut < min(hits) for cut, _ in known)
        found = self._first("retrieval", case)
        return found and "retrieval_miss" * (found[1] == 0)
