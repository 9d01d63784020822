"""Why each case failed, going by its scores."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjury._features.results import ScoreVector
from ragjury._statistics.intervals import Values
from ragjury._store.bulk import Ids

# Beside the causes: a case that passes, and one of which no score tells.
PASSES, UNTOLD = -1, -2


class Cause(NamedTuple):
    title: str
    meaning: str
    remedy: str


# In the order in which they are tried: a case gets the first that fits.
FAILURE_CAUSES = {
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
class FailureClassifier:
    """Of the outputs in `ids`. A gold passage below the first `top` is ranked too low.

    What a score says of a case is 1 or 0, or NaN where it does not tell.
    """

    samples: Mapping[str, ScoreVector]
    ids: Ids
    crashed: Ids
    top: int

    def causes(self) -> Ids:
        """For each case, the place of its cause in `CAUSES`; or `PASSES`; or `UNTOLD`."""
        choices = np.array([self._nothing, *map(self._numbers, self._signs["choices"])])
        declined, refused = map(self._numbers, ("refusal_recall", "false_refusal_rate"))
        right, supported = self._holds("correctness"), self._holds("support")
        missed, low = self._retrieval()
        # A right answer passes however it was found; an unsupported one is at fault by itself.
        may_blame = (refused > 0) | (right != 1)
        is_known = (choices == 1).any(axis=0) | ~np.isnan([right, supported, missed]).all(axis=0)
        rules = [
            (np.isin(self.ids, self.crashed), "system_error"),
            ((choices == 0).any(axis=0), "wrong_tool_or_label"),
            (declined == 0, "missed_refusal"),
            (declined > 0, ""),
            ((missed == 1) & may_blame, "retrieval_miss"),
            ((low == 1) & may_blame, "ranked_too_low"),
            (refused > 0, "needless_refusal"),
            (supported == 0, "unsupported_answer"),
            ((right == 0) & np.isnan(missed), "wrong_answer"),
            (right == 0, "wrong_despite_good_passages"),
            (is_known, ""),
        ]
        places = [list(FAILURE_CAUSES).index(key) if key else PASSES for _, key in rules]
        return np.select([applies for applies, _ in rules], places, UNTOLD)

    @cached_property
    def _signs(self) -> dict[str, list[str]]:
        return signs(self.samples)

    @cached_property
    def _nothing(self) -> Values:
        return np.full(len(self.ids), np.nan)

    def _numbers(self, name: str) -> Values:
        return self.samples[name].at(self.ids)[0] if name in self.samples else self._nothing

    def _first(self, candidates: Iterable[Values]) -> Values:
        return reduce(lambda a, b: np.where(np.isnan(a), b, a), candidates, self._nothing)

    def _holds(self, sign: str) -> Values:
        def verdicts(name: str) -> Values:
            least, greatest = self.samples[name].bounds
            if least is None or greatest is None:
                return self._numbers(name) * 0 - 1  # it has the say, but cannot tell
            share = (self._numbers(name) - least) / (greatest - least)
            share = share if self.samples[name].source.metric.higher_is_better else 1 - share
            enough = _ENOUGH_CLAIMS if _SHARES_OF_CLAIMS.fullmatch(name) else 0.5
            return _where_known(share, share >= enough)

        found = self._first(map(verdicts, self._signs[sign]))
        return np.where(found < 0, np.nan, found)

    def _retrieval(self) -> tuple[Values, Values]:
        """Whether no gold passage was retrieved, and whether the first came too late."""
        inverse = self._first(map(self._numbers, self._signs["rank"]))
        cuts = {name: int(name.split("@")[1]) for name in self._signs["cuts"]}
        hits = [(cuts[name], self._numbers(name)) for name in sorted(cuts, key=cuts.__getitem__)]
        deepest = self._first(found for _, found in reversed(hits))
        at_top = self._first(found for cut, found in hits if cut >= self.top)
        by_text = self._first(map(self._numbers, self._signs["retrieval"]))
        found = self._first([inverse, deepest, by_text])
        is_late = (inverse < 1 / (self.top + 0.5)) | (at_top == 0)
        return _where_known(found, found == 0), _where_known(found, (found > 0) & is_late)


def _where_known(numbers: Values, verdicts: NDArray[np.bool]) -> Values:
    return np.where(np.isnan(numbers), np.nan, verdicts)
