"""A user's token-classification model, which marks an answer's unsupported tokens itself."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._grounding.segmentation import Sentence
from ragjury._local import LocalModel, load_model
from ragjury._records.case import Case

_UNSUPPORTED_LABEL = re.compile(r"(?i)halluc|unsupported|unfaithful|not.?supported")


@dataclass(frozen=True)
class TokenModel:
    """A token-classification model, by name.

    It reads the question and the passages as its first text, and the answer as its second.
    """

    name: str

    def check_claims(
        self, case: Case, claims: Sequence[Sentence]
    ) -> tuple[list[float], list[list[tuple[int, int]]]]:
        """Each claim's probability of being unsupported, and the parts of it to mark.

        The probability is that of its worst token. The parts are its runs of tokens above 0.5.
        """
        token_probabilities = self._token_probabilities(case)
        tokens = sorted(token_probabilities)
        probabilities = []
        marks = []
        for claim in claims:
            first = bisect_right(tokens, claim.start, key=itemgetter(1))
            after_last = bisect_left(tokens, claim.end, key=itemgetter(0))
            worst = 0.0
            runs: list[tuple[int, int]] = []
            is_in_run = False
            for start, end in tokens[first:after_last]:
                probability = token_probabilities[start, end]
                worst = max(worst, probability)
                if probability > 0.5:
                    run_start = runs.pop()[0] if is_in_run else max(start, claim.start)
                    runs.append((run_start, end))
                is_in_run = probability > 0.5
            probabilities.append(worst)
            marks.append(runs)
        return probabilities, marks

    def _token_probabilities(self, case: Case) -> dict[tuple[int, int], float]:
        """Each token's probability of being unsupported, by its start and end in the answer.

        A token is supported if any window of the passages supports it.
        """
        model = load_model(self.name, "AutoModelForTokenClassification")
        label = self._unsupported_label(model)
        context = "\n".join([case.question or "", *case.sources.values()]).strip()
        lowest: dict[tuple[int, int], float] = {}
        part_start = 0
        for part in model.split_text(case.answer or "", model.max_tokens // 2):
            encoding = model.encode(context, part)
            for window, logits in enumerate(model.run(model.windows(context, part))):
                softmax = np.exp(logits[:, label] - np.logaddexp.reduce(logits, axis=1)).tolist()
                sides = encoding.sequence_ids(window)
                offsets = encoding["offset_mapping"][window]
                for side, (start, end), probability in zip(sides, offsets, softmax, strict=True):
                    is_in_answer = side == 1 and start < end
                    if is_in_answer:
                        token = (part_start + start, part_start + end)
                        lowest[token] = min(probability, lowest.get(token, 1))
            part_start += len(part)
        return lowest

    def _unsupported_label(self, model: LocalModel) -> int:
        """The index of the label that the model gives to unsupported tokens."""
        labels = model.model.config.id2label
        named = [int(index) for index, label in labels.items() if _UNSUPPORTED_LABEL.search(label)]
        if len(named) != 1 and len(labels) != 2:
            raise InputError(
                f"The model {short_repr(self.name, 200)} needs two labels, "
                "of which the second marks unsupported tokens; "
                'or one that is named like "hallucinated".'
            )
        return named[0] if len(named) == 1 else 1
