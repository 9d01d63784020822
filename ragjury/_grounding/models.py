"""The model tier's neural models: a cross-encoder for inference (NLI), and a reranker."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._grounding.claim_features import FloatArray
from ragjury._local import LocalModel, load_model
from ragjury.text import is_english

ENGLISH_NLI = "cross-encoder/nli-deberta-v3-small"
MULTILINGUAL_NLI = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_CLASSIFIER = "AutoModelForSequenceClassification"

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class CrossEncoders:
    """The NLI model and the reranker, by name. This implements `detector.Models`.

    Without an `nli` model, each case gets the English or the multilingual one.
    """

    nli: str | None = None
    reranker: str = RERANKER

    def infer(self, pairs: Sequence[Pairs]) -> list[FloatArray]:
        """For each case's (premise, claim) pairs, the log-odds of entailment and contradiction."""
        cases_by_model: dict[str, list[int]] = {}
        for index, case_pairs in enumerate(pairs):
            if case_pairs:
                name = self.nli or (ENGLISH_NLI if _is_english(case_pairs) else MULTILINGUAL_NLI)
                cases_by_model.setdefault(name, []).append(index)

        results: list[FloatArray] = [np.zeros((0, 2))] * len(pairs)
        for name, indices in cases_by_model.items():
            model = load_model(name, _CLASSIFIER, quantised=True)
            outputs = _classify(model, [pairs[index] for index in indices])
            for index, case_outputs in zip(indices, outputs, strict=True):
                by_pair = [_inference_logits(name, model, logits) for logits in case_outputs]
                # Of a long premise, the window that entails the claim most strongly counts.
                results[index] = np.array([windows[windows[:, 0].argmax()] for windows in by_pair])
        return results

    def rank(self, pairs: Sequence[Pairs]) -> list[FloatArray | None]:
        """For each case's (question, sentence) pairs, their scores, or `None` if unreadable."""
        # The default reranker reads only English. A user's is trusted with any language.
        indices = [
            index
            for index, case_pairs in enumerate(pairs)
            if case_pairs and (self.reranker != RERANKER or _is_english(case_pairs))
        ]
        results: list[FloatArray | None] = [None] * len(pairs)
        if not indices:
            return results
        model = load_model(self.reranker, _CLASSIFIER, quantised=True)
        outputs = _classify(model, [pairs[index] for index in indices], first_is_long=False)
        for index, case_outputs in zip(indices, outputs, strict=True):
            results[index] = np.array([windows[:, -1].max() for windows in case_outputs])
        return results


def _is_english(pairs: Pairs) -> bool:
    return is_english(" ".join(chain.from_iterable(pairs)), if_unsure=True)


def _classify(
    model: LocalModel, cases: Sequence[Pairs], first_is_long: bool = True
) -> list[list[FloatArray]]:
    """For each case and each of its pairs, a row of logits per window of the pair's long text."""
    # Quantised layers scale by their whole batch, so a case's batch must hold nothing else.
    if model.is_quantised and len(cases) > 1:
        return [_classify(model, [pairs], first_is_long)[0] for pairs in cases]
    windows_by_pair = []
    for first, second in chain.from_iterable(cases):
        long_text, short_text = (first, second) if first_is_long else (second, first)
        windows = []
        for part in model.split_text(short_text, model.max_tokens // 2):
            windows += model.windows(long_text, part, first=first_is_long)
        windows_by_pair.append(windows)

    # All the windows are run together, and the rows are then dealt back to their pairs and cases.
    rows = iter(model.run(list(chain.from_iterable(windows_by_pair))))
    logits_by_pair = iter(
        [
            np.array(list(islice(rows, len(windows))), dtype=np.float64)
            for windows in windows_by_pair
        ]
    )
    return [list(islice(logits_by_pair, len(pairs))) for pairs in cases]


def _inference_logits(name: str, model: LocalModel, logits: FloatArray) -> FloatArray:
    """For each window, the log-odds of entailment and of contradiction against the other labels."""
    labels = [label.lower() for _, label in sorted(model.model.config.id2label.items())]
    if not {"entailment", "contradiction"} <= set(labels):
        raise InputError(
            f"The model {short_repr(name, 200)} has no labels entailment and contradiction."
        )
    columns = []
    for label in ("entailment", "contradiction"):
        index = labels.index(label)
        others = np.logaddexp.reduce(np.delete(logits, index, axis=1), axis=1)
        columns.append(logits[:, index] - others)
    return np.column_stack(columns).clip(-10, 10)
