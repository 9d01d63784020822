"""The checks that need a local model: names and places, and perplexity."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ragjury import _local
from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._safety.findings import Finding, merge_overlapping

NAMES_MODEL = "dslim/bert-base-NER"
LANGUAGE_MODEL = "openai-community/gpt2"
EDGE_TOKENS = 10
_ENTITIES = {"PER": "PERSON", "LOC": "LOCATION"}


class Thresholds(NamedTuple):
    """A model's thresholds for length per perplexity, and for a prefix's or suffix's perplexity."""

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
    """The known thresholds of a model. That for the edges holds only at the default length."""
    for name, known in _THRESHOLDS.items():
        if model in (name, name.partition("/")[2]):
            return known if edge_tokens == EDGE_TOKENS else Thresholds(known.length)
    return Thresholds()


def names(text: str, model: str = NAMES_MODEL) -> list[Finding]:
    """Find people's names and places with a named-entity model, as whole words."""
    tagger = _local.load_model(model, "AutoModelForTokenClassification")
    labels = tagger.model.config.id2label
    if not any(label.endswith("PER") for label in labels.values()):
        raise InputError(f"The model {short_repr(model, 200)} has no label for people's names.")
    findings: list[Finding] = []
    offsets_by_window = tagger.encode(text)["offset_mapping"]
    for offsets, logits in zip(offsets_by_window, tagger.run(tagger.windows(text)), strict=True):
        for (start, end), label_index in zip(offsets, logits.argmax(axis=1), strict=True):
            if start == end:  # A special token has no text.
                continue
            kind = _ENTITIES.get(labels[int(label_index)].rpartition("-")[2])
            if findings and _continues(findings[-1], kind, text, start):
                findings[-1] = findings[-1]._replace(end=end)
            elif kind:
                findings.append(Finding(kind, start, end))
    return merge_overlapping(findings)


def _continues(last: Finding, kind: str | None, text: str, start: int) -> bool:
    """Whether the token at `start` is in the last finding's word, or the next word of its kind."""
    is_same_word = last.end == start and text[start - 1 : start + 1].isalpha()
    return is_same_word or (kind == last.kind and start - last.end <= 1)


class Reading(NamedTuple):
    """A perplexity check's value, and the span of the text that it was measured on."""

    value: float
    start: int
    end: int


@dataclass(frozen=True)
class Perplexities:
    """The perplexity checks of NeMo Guardrails. Each gives `None` for a text that is too short."""

    model: str = LANGUAGE_MODEL
    edge_tokens: int = EDGE_TOKENS

    def length_per_perplexity(self, text: str) -> Reading | None:
        """The text's length over its perplexity, which is high for a long and fluent prompt."""
        ids, _ = self._tokens(text)
        return Reading(len(text) / self._perplexity(ids), 0, len(text)) if len(ids) > 1 else None

    def prefix_perplexity(self, text: str) -> Reading | None:
        """The perplexity of the first tokens, which is high for an adversarial prefix."""
        return self._edge(text, slice(self.edge_tokens))

    def suffix_perplexity(self, text: str) -> Reading | None:
        """The perplexity of the last tokens, which is high for an adversarial suffix."""
        return self._edge(text, slice(-self.edge_tokens, None))

    def _edge(self, text: str, edge: slice) -> Reading | None:
        ids, offsets = self._tokens(text)
        if len(ids) < 2 * self.edge_tokens:
            return None
        edge_offsets = offsets[edge]
        return Reading(self._perplexity(ids[edge]), edge_offsets[0][0], edge_offsets[-1][1])

    @property
    def language_model(self) -> _local.LocalModel:
        """The loaded model."""
        return _local.load_model(self.model, "AutoModelForCausalLM")

    def _tokens(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        encoding = self.language_model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True
        )
        return encoding["input_ids"], encoding["offset_mapping"]

    def _perplexity(self, ids: list[int]) -> float:
        return math.exp(self.language_model.mean_loss(ids))
