"""The model tier's networks: a cross-encoder for inference, and a reranker."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._grounding.claim_features import Table
from ragjury._local import Network, network
from ragjury.text import is_english

ENGLISH_NLI = "cross-encoder/nli-deberta-v3-small"
MULTILINGUAL_NLI = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_CLASSIFIER = "AutoModelForSequenceClassification"

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Networks:
    """Without an `nli` model, each case gets the English or the multilingual one."""

    nli: str | None = None
    reranker: str = RERANKER

    def infer(self, pairs: Sequence[Pairs]) -> list[Table]:
        names = [
            self.nli or (ENGLISH_NLI if _is_english(own) else MULTILINGUAL_NLI) for own in pairs
        ]
        found: list[Table] = [np.zeros((0, 2))] * len(pairs)
        for name in dict.fromkeys(n for n, own in zip(names, pairs, strict=True) if own):
            model = network(name, _CLASSIFIER, quantised=True)
            places = [place for place, own in enumerate(pairs) if own and names[place] == name]
            said = _classify(model, [pairs[place] for place in places])
            for place, windows in zip(places, said, strict=True):
                odds = [_inference_odds(name, model, logits) for logits in windows]
                found[place] = np.array([own[own[:, 0].argmax()] for own in odds])
        return found

    def rank(self, pairs: Sequence[Pairs]) -> list[Table | None]:
        can_read = [bool(own) and (self.reranker != RERANKER or _is_english(own)) for own in pairs]
        if not any(can_read):
            return [None] * len(pairs)
        model = network(self.reranker, _CLASSIFIER, quantised=True)
        readable = [own for own, can in zip(pairs, can_read, strict=True) if can]
        said = iter(_classify(model, readable, cuts_first=False))
        return [np.array([w[:, -1].max() for w in next(said)]) if can else None for can in can_read]


def _is_english(pairs: Pairs) -> bool:
    return is_english(" ".join(chain.from_iterable(pairs)), if_unsure=True)


def _classify(model: Network, cases: Sequence[Pairs], cuts_first: bool = True) -> list[list[Table]]:
    """For each pair, a row of logits for each window of its one long side."""
    # Quantised layers scale by their whole batch, so a case's batch must hold nothing else.
    if model.is_quantised and cases[1:]:
        return [_classify(model, [own], cuts_first)[0] for own in cases]
    windows = []
    for first, second in chain.from_iterable(cases):
        long, short = (first, second) if cuts_first else (second, first)
        parts = model.parts(short, model.longest // 2)
        windows.append([w for part in parts for w in model.windows(long, part, first=cuts_first)])
    rows = iter(model.run(list(chain.from_iterable(windows))))
    tables = iter([np.array(list(islice(rows, len(own))), dtype=np.float64) for own in windows])
    return [list(islice(tables, len(own))) for own in cases]


def _inference_odds(name: str, model: Network, logits: Table) -> Table:
    labels = [label.lower() for _, label in sorted(model.model.config.id2label.items())]
    if not {"entailment", "contradiction"} <= set(labels):
        raise InputError(
            f"The model {short_repr(name, 200)} has no labels entailment and contradiction."
        )
    places = labels.index("entailment"), labels.index("contradiction")
    odds = [
        logits[:, n] - np.logaddexp.reduce(np.delete(logits, n, axis=1), axis=1) for n in places
    ]
    return np.column_stack(odds).clip(-10, 10)
