"""Searching for a judge's definition that agrees better with the development part.

Each round, a model reflects on the disagreements and rewrites the instructions, as in the library
gepa, and some disagreements are tried as examples. That library evolves texts alone, and counts its
budget in calls, so it would neither choose examples nor keep money back for the test.

Nothing here is given the test part.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any

from pydantic import BaseModel

from ragjury._features.judges.agreement import (
    Disagreement,
    Verdicts,
    comparable,
    differing,
    kappa_difference,
    texts_of,
    without_examples,
)
from ragjury._features.judges.asking import Asker
from ragjury._features.judges.labels import Labelled
from ragjury._features.judges.versions import MAX_INSTRUCTIONS_LENGTH
from ragjury._features.scoring import VersionedJudge
from ragjury._records.judge import Definition, Example, JudgeVerdict, NamedJudge
from ragjury._records.llm import Judge, Quoted, Subject, Usage
from ragjury._records.rubric import Criterion
from ragjury._records.storable import storable

# These keep a request within the context window of a small model.
_MAX_EXAMPLES = 4
_MAX_EXAMPLES_LENGTH = 10_000
_MAX_EVIDENCE_LENGTH = 16_000
_MAX_EVIDENCE_TEXT_LENGTH = 600
_AGREEMENTS_SHOWN = 3
# A search adds at most so many characters to the instructions, which every later call repeats.
_MAX_ADDED_LENGTH = 2_500

_TASK = (
    "A model judges cases on a criterion, following `instructions`. People have labelled the same "
    "cases. `disagreements` shows where the model differs from them, with its reasoning and their "
    "comments, and `agreements` where it does not. Work out which standard the people apply that "
    "the instructions miss. Then rewrite the instructions so that the model would apply it to new "
    "cases too. Keep what works. Write general rules, and never the verdict on a particular case. "
    "Use at most `max_characters`. Try something other than `already_tried`."
)


# A docstring would be sent to the model, as part of the schema.
class Rewrite(BaseModel):
    reasoning: str
    instructions: str


@dataclass(frozen=True)
class Candidate:
    """A definition, with its verdicts on the development part."""

    definition: Definition
    verdicts: Verdicts


@dataclass
class Optimiser:
    """One search, on the development part.

    Attributes:
        tried: The number of candidates that were judged.
        failed_rewrites: The causes, where the model gave no usable instructions.
    """

    judge: NamedJudge
    development: Sequence[Labelled]
    asker: Asker
    start: Definition
    tried: int = 0
    failed_rewrites: tuple[str, ...] = ()
    was_cut_short: bool = False

    def search(
        self, verdicts: Verdicts, rounds: int, can_afford: Callable[[Definition], bool]
    ) -> Candidate:
        """Return the best candidate: the start, with its `verdicts`, unless another beats it."""
        best = Candidate(self.start, verdicts)
        seen = [self.start]
        for round_number in range(rounds):
            members = without_examples(self.development, best.definition)
            found = differing(self.judge.criterion, members, best.verdicts)
            if not found:
                break
            if not can_afford(best.definition):
                self.was_cut_short = True
                break
            for definition in self._proposals(best, found, seen, round_number):
                if definition in seen:
                    continue
                seen.append(definition)
                candidate = self._judged(definition) if can_afford(definition) else None
                if candidate is None:
                    self.was_cut_short = True
                    return best
                if self._beats(candidate, best):
                    best = candidate
        return best

    @property
    def _max_length(self) -> int:
        return min(len(self.start.instructions) + _MAX_ADDED_LENGTH, MAX_INSTRUCTIONS_LENGTH)

    def estimate(self, rounds: int) -> tuple[Usage, Definition]:
        """Estimate a whole search. Also returns a definition as large as the one it may find."""
        start = self.start
        failure = JudgeVerdict(None, "~" * _MAX_EVIDENCE_TEXT_LENGTH)
        found = [Disagreement(labelled, failure) for labelled in self.development]
        rewritten = replace(start, instructions=start.instructions.ljust(self._max_length, "~"))
        largest = self._with_examples(rewritten, found, 0)
        evidence = self._evidence(Candidate(start, {}), found, [], 0)
        per_round = self.asker.session.estimate_each([evidence], _rewrite)
        for definition in (rewritten, largest):
            evaluator = VersionedJudge.defined_by(self.judge, definition)
            per_round += self.asker.estimate(evaluator, texts_of(self.development))
        return sum([per_round] * rounds, Usage()), largest

    def _proposals(
        self, best: Candidate, found: list[Disagreement], seen: list[Definition], turn: int
    ) -> list[Definition]:
        """Rewritten instructions alone, and the same with examples."""
        (reply,) = self.asker.each(
            [self._evidence(best, found, seen, turn)],
            _rewrite,
            lambda _: Subject(any_of=Quoted.LABELLED_CASES),
        )
        rewritten = best.definition
        if isinstance(reply, Rewrite):
            rewritten = replace(rewritten, instructions=storable(reply.instructions).strip())
        elif reply is not None:
            self.failed_rewrites += (str(reply),)
        return [rewritten, self._with_examples(rewritten, found, turn)]

    def _judged(self, definition: Definition) -> Candidate | None:
        """Have a definition judge the development part, unless the budget ends first."""
        shown = texts_of(without_examples(self.development, definition))
        verdicts = self.asker.verdicts(VersionedJudge.defined_by(self.judge, definition), shown)
        if len(verdicts) < len(shown):
            return None
        self.tried += 1
        return Candidate(definition, verdicts)

    def _beats(self, candidate: Candidate, best: Candidate) -> bool:
        members = without_examples(self.development, candidate.definition, best.definition)
        members = comparable(members, best.verdicts, candidate.verdicts)
        if not members:
            return False
        kappas = kappa_difference(self.judge.criterion, members, best.verdicts, candidate.verdicts)
        return kappas.candidate > kappas.base

    def _with_examples(
        self, definition: Definition, found: list[Disagreement], turn: int
    ) -> Definition:
        """Add disagreements as examples, as long as there is room. Each turn begins elsewhere."""
        examples = list(definition.examples)
        # The disagreements that stay are needed to show whether the examples help.
        room = min(_MAX_EXAMPLES - len(examples), (len(found) + 1) // 2)
        for disagreement in _rotated(_most_telling_first(found, self.judge.criterion), turn * room):
            example = disagreement.labelled.as_example(self.judge.criterion)
            is_new = all(example.question != other.question for other in examples)
            if room > 0 and is_new and _length([*examples, example]) <= _MAX_EXAMPLES_LENGTH:
                examples.append(example)
                room -= 1
        return replace(definition, examples=tuple(examples))

    def _evidence(
        self, best: Candidate, found: list[Disagreement], seen: list[Definition], turn: int
    ) -> dict[str, Any]:
        """What the model that rewrites the instructions is shown."""
        criterion = self.judge.criterion
        disputed = {disagreement.labelled.item for disagreement in found}
        agreed = [
            each
            for each in self.development
            if each.item in best.verdicts and each.item not in disputed
        ]
        agreements = [
            {"case": _shortened(labelled.shown), "people_said": labelled.label}
            for labelled in _rotated(agreed, turn * _AGREEMENTS_SHOWN)[:_AGREEMENTS_SHOWN]
        ]
        shown: list[dict[str, Any]] = []
        for disagreement in _rotated(_most_telling_first(found, criterion), turn * _MAX_EXAMPLES):
            shown.append(_shortened(_described(disagreement, criterion)))
            if len(json.dumps([shown, agreements], ensure_ascii=False)) > _MAX_EVIDENCE_LENGTH:
                break
        earlier = dict.fromkeys(definition.instructions for definition in seen)
        return {
            "criterion": best.definition.question or criterion.name,
            "possible_verdicts": [
                {"verdict": v, "meaning": words} for v, words in criterion.choices
            ],
            "instructions": best.definition.instructions,
            "max_characters": self._max_length,
            "already_tried": [text for text in earlier if text != best.definition.instructions][
                -2:
            ],
            "disagreements": shown,
            "agreements": agreements,
        }


async def _rewrite(evidence: dict[str, Any], judge: Judge) -> Rewrite:
    def check(reply: Rewrite) -> None:
        if not 0 < len(reply.instructions.strip()) <= evidence["max_characters"]:
            raise ValueError(f"the instructions need 1 to {evidence['max_characters']} characters")

    return await judge.ask(_TASK, Rewrite, evidence, check=check)


def _described(disagreement: Disagreement, criterion: Criterion) -> dict[str, Any]:
    labelled, verdict = disagreement.labelled, disagreement.verdict
    return {
        "case": labelled.shown,
        "model_said": verdict.answer,
        "model_reasoning": verdict.reasoning,
        "people_said": labelled.label,
        "people_commented": labelled.comments(criterion),
    }


def _most_telling_first(found: list[Disagreement], criterion: Criterion) -> list[Disagreement]:
    """Take the labels in turn, so that no verdict seems the usual one, and comments first."""
    by_label: dict[object, list[Disagreement]] = {}
    for disagreement in sorted(found, key=lambda each: not each.labelled.comments(criterion)):
        by_label.setdefault(disagreement.labelled.label, []).append(disagreement)
    return list(filter(None, chain.from_iterable(zip_longest(*by_label.values()))))


def _rotated(items: list[Any], steps: int) -> list[Any]:
    start = steps % len(items) if items else 0
    return items[start:] + items[:start]


def _length(examples: Sequence[Example]) -> int:
    return sum(len(json.dumps(example.shown, ensure_ascii=False)) for example in examples)


def _shortened(value: Any) -> Any:
    """A JSON value with each long text cut. The comments and the reasoning say what matters."""
    if isinstance(value, str):
        is_long = len(value) > _MAX_EVIDENCE_TEXT_LENGTH
        return f"{value[:_MAX_EVIDENCE_TEXT_LENGTH]}…" if is_long else value
    if isinstance(value, Mapping):
        return {key: _shortened(item) for key, item in value.items()}
    return list(map(_shortened, value)) if isinstance(value, list | tuple) else value
