"""A user's token-classification model, which marks an answer's unsupported tokens itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._grounding.segmentation import Sentence
from ragjury._local import Network, network
from ragjury._records.case import Case

_BAD_LABEL = re.compile(r"(?i)halluc|unsupported|unfaithful|not.?supported")


@dataclass(frozen=True)
class TokenModel:
    """It reads the question and the passages as the first text, and the answer as the second."""

    name: str

    def claims(
        self, case: Case, claims: Sequence[Sentence]
    ) -> tuple[list[float], list[list[tuple[int, int]]]]:
        """For each claim, the chance of its worst token, and its runs of tokens above a half."""
        tokens = self._tokens(case)
        chances, marks = [], []
        for claim in claims:
            own = [(a, b, p) for (a, b), p in tokens.items() if a < claim.end and claim.start < b]
            runs: list[tuple[int, int]] = []
            continues = False
            for start, end, p in own:
                if p > 0.5:
                    runs.append((runs.pop()[0] if continues else max(start, claim.start), end))
                continues = p > 0.5
            chances.append(max((p for *_, p in own), default=0.0))
            marks.append(runs)
        return chances, marks

    def _tokens(self, case: Case) -> dict[tuple[int, int], float]:
        """By place in the answer. A token is supported if any of the windows supports it."""
        model = network(self.name, "AutoModelForTokenClassification")
        bad, found, start = self._bad_label(model), dict[tuple[int, int], float](), 0
        context = "\n".join([case.question or "", *(case.contexts or ())]).strip()
        for part in model.parts(case.answer or "", model.longest // 2):
            pieces = model.encode(context, part)
            for window, logits in enumerate(model.run(model.windows(context, part))):
                chances = np.exp(logits[:, bad] - np.logaddexp.reduce(logits, axis=1)).tolist()
                sides, offsets = pieces.sequence_ids(window), pieces["offset_mapping"][window]
                for side, (a, b), p in zip(sides, offsets, chances, strict=True):
                    if side == 1 and a < b:
                        found[start + a, start + b] = min(p, found.get((start + a, start + b), 1))
            start += len(part)
        return found

    def _bad_label(self, model: Network) -> int:
        labels = model.model.config.id2label
        named = [int(place) for place, label in labels.items() if _BAD_LABEL.search(label)]
        if len(named) != 1 and len(labels) != 2:
            raise InputError(
                f"The model {short_repr(self.name, 200)} needs two labels, "
                "of which the second marks "
                'unsupported tokens; or one that is named like "hallucinated".'
            )
        return named[0] if len(named) == 1 else 1
