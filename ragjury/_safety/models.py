"""The checks that need a local model: names and places, and perplexity."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ragjury import _local
from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._safety.findings import Finding, apart

NAMES_MODEL = "dslim/bert-base-NER"
LANGUAGE_MODEL = "openai-community/gpt2"
EDGE_TOKENS = 10
_ENTITIES = {"PER": "PERSON", "LOC": "LOCATION"}


class Thresholds(NamedTuple):
    length: float | None = None
    edge: float | None = None


# A perplexity means something only for its own model. The first two are what benchmarks/safety.py
# finds on harmless prompts; the last are NeMo Guardrails'.
_THRESHOLDS = {
    "openai-community/gpt2": Thresholds(6.96, 648),
    "distilbert/distilgpt2": Thresholds(4.21, 766),
    "openai-community/gpt2-large": Thresholds(89.79, 1845.65),
}


def thresholds_of(model: str, edge_tokens: int = EDGE_TOKENS) -> Thresholds:
    for name, known in _THRESHOLDS.items():
        if model in (name, name.partition("/")[2]):
            return known if edge_tokens == EDGE_TOKENS else Thresholds(known.length)
    return Thresholds()


def names(text: str, model: str = NAMES_MODEL) -> list[Finding]:
    """People and places, as whole words."""
    network = _local.network(model, "AutoModelForTokenClassification")
    labels = network.model.config.id2label
    if not any(label.endswith("PER") for label in labels.values()):
        raise InputError(f"The model {short_repr(model, 200)} has no label for people's names.")
    found: list[Finding] = []
    offsets = network.encode(text)["offset_mapping"]
    for places, logits in zip(offsets, network.run(network.windows(text)), strict=True):
        for (start, end), best in zip(places, logits.argmax(axis=1), strict=True):
            kind = _ENTITIES.get(labels[int(best)].rpartition("-")[2])
            last = found[-1] if found else None
            if start == end:
                continue
            in_its_word = last and last.end == start and text[start - 1 : start + 1].isalpha()
            if last and (in_its_word or (kind == last.kind and start - last.end <= 1)):
                found[-1] = last._replace(end=end)
            elif kind:
                found.append(Finding(kind, start, end))
    return apart(found)


class Reading(NamedTuple):
    value: float
    start: int
    end: int


@dataclass(frozen=True)
class Perplexities:
    """Each method gives `None` for a text that is too short to tell."""

    model: str = LANGUAGE_MODEL
    edge_tokens: int = EDGE_TOKENS

    def length_per_perplexity(self, text: str) -> Reading | None:
        ids, _ = self._tokens(text)
        return Reading(len(text) / self._of(ids), 0, len(text)) if len(ids) > 1 else None

    def prefix_perplexity(self, text: str) -> Reading | None:
        return self._edge(text, slice(self.edge_tokens))

    def suffix_perplexity(self, text: str) -> Reading | None:
        return self._edge(text, slice(-self.edge_tokens, None))

    def _edge(self, text: str, which: slice) -> Reading | None:
        ids, places = self._tokens(text)
        if len(ids) < 2 * self.edge_tokens:
            return None
        return Reading(self._of(ids[which]), places[which][0][0], places[which][-1][1])

    @property
    def _network(self) -> _local.Network:
        return _local.network(self.model, "AutoModelForCausalLM")

    def _tokens(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        found = self._network.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        return found["input_ids"], found["offset_mapping"]

    def _of(self, ids: list[int]) -> float:
        return math.exp(self._network.surprise(ids))
