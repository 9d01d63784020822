"""A study's file: what may be changed, by whom, and towards what."""

import json
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ragjury._core.settings import Settings
from ragjury._core.workspace import checked_name
from ragjury._features.datasets import is_golden_file, name_from_source
from ragjury._features.gate import GateCriteria, load_criteria
from ragjury._formatting import format_list, short_repr
from ragjury._readers.documents import StrictModel, read_document
from ragjury._store.bulk import digest

_LONGEST_NAME = 60
_End = Annotated[int | float, Field(ge=-1e15, le=1e15)]
_Share = Annotated[float, Field(gt=0, le=1000)]


class Parameter(StrictModel):
    """A range or `choices` is for Optuna, and a `kind` for the LLM. A function may set any."""

    start: Any
    low: _End | None = None
    high: _End | None = None
    log: bool = False
    choices: tuple[bool | int | float | str, ...] = ()
    kind: Literal["prompt", "rules"] | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        has_range = (self.low, self.high) != (None, None)
        if has_range + bool(self.choices) + bool(self.kind) > 1:
            raise ValueError("give only one of low and high, choices, or kind")
        if has_range and (self.low is None or self.high is None or self.low >= self.high):
            raise ValueError("a range needs a low, and a high above it")
        if self.log and not (self.low and self.low > 0):
            raise ValueError("log needs a range above 0")
        self.check(self.start)
        return self

    @property
    def is_whole(self) -> bool:
        return all(type(end) is int for end in (self.low, self.high, self.start))

    @property
    def is_searchable(self) -> bool:
        return self.low is not None or bool(self.choices)

    def check(self, value: Any) -> None:
        """Raises a `ValueError` unless the parameter can have this value."""
        try:
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError):
            raise ValueError(f"{short_repr(value)} cannot be written as JSON") from None
        if self.low is not None and self.high is not None:
            kinds = (int,) if self.is_whole else (int, float)
            if type(value) not in kinds or not self.low <= value <= self.high:
                what = "whole number" if self.is_whole else "number"
                raise ValueError(f"{short_repr(value)} is no {what} from {self.low} to {self.high}")
        elif self.choices and value not in self.choices:
            raise ValueError(f"{short_repr(value)} is none of {format_list(self.choices)}")
        elif self.kind == "prompt" and not (isinstance(value, str) and value.strip()):
            raise ValueError("a prompt is a text")
        elif self.kind == "rules" and not _are_rules(value):
            raise ValueError("rules are a table with a list of keywords for each label")


def _are_rules(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(words, list) and all(isinstance(word, str) for word in words)
        for words in value.values()
    )


class Proposer(StrictModel):
    kind: Literal["optuna", "llm", "function"]
    rounds: int = Field(default=1, ge=1, le=1_000)
    # The default is all that it can work on.
    parameters: tuple[str, ...] = ()
    function: str | None = None

    @model_validator(mode="after")
    def _has_its_function(self) -> Self:
        if (self.kind == "function") != bool(self.function and ":" in self.function):
            raise ValueError('the kind "function", and no other, has function = "module:name"')
        return self


class StudyConfig(StrictModel):
    name: str = ""
    golden: str
    # As `ragjury run` takes it, or a table like those of `ragjury.toml`.
    target: str | dict[str, Any]
    corpus: str | None = None
    apply_to: str
    objectives: tuple[str, ...] = Field(min_length=1, max_length=3)
    # By objective, a gain that is too small to count.
    least_gain: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    # Scored beside the objectives, for the gate. The default is the quick ones.
    metrics: tuple[str, ...] = ()
    gate: str | dict[str, Any] | None = None
    split: tuple[_Share, _Share, _Share] = (50, 25, 25)
    # A tag whose cases stay together in one part.
    group_by: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**31)
    budget: float | None = Field(default=None, ge=0)
    parameters: dict[str, Parameter] = Field(min_length=1)
    proposers: tuple[Proposer, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.apply_to.lower().endswith(".json"):
            raise ValueError("apply_to names a JSON file, ending in .json")
        if len(set(self.objectives)) < len(self.objectives):
            raise ValueError("an objective is named twice")
        if strays := self.least_gain.keys() - set(self.objectives):
            raise ValueError(f"least_gain names {format_list(strays)}, which is no objective")
        for number, proposer in enumerate(self.proposers, 1):
            usable = self._usable_by(proposer)
            if wrong := [name for name in proposer.parameters if name not in usable]:
                raise ValueError(f"proposer {number} cannot work on {format_list(wrong)}")
            if not usable:
                needs = "a range or choices" if proposer.kind == "optuna" else "a kind"
                raise ValueError(f"proposer {number} needs a parameter with {needs}")
        return self

    def _usable_by(self, proposer: Proposer) -> list[str]:
        return [
            name
            for name, one in self.parameters.items()
            if {"optuna": one.is_searchable, "llm": one.kind}.get(proposer.kind, True)
        ]

    def open_to(self, proposer: Proposer) -> dict[str, Parameter]:
        names = proposer.parameters or self._usable_by(proposer)
        return {name: self.parameters[name] for name in names}

    @property
    def schedule(self) -> list[int]:
        """The place of each round's proposer, from round 1."""
        return [place for place, one in enumerate(self.proposers) for _ in range(one.rounds)]

    @property
    def fingerprint(self) -> str:
        """Of what must stay the same while the study runs. A target's table may hold a secret."""
        return digest(self.model_dump_json(exclude={"budget", "golden", "target"}))

    def criteria(self, settings: Settings) -> GateCriteria:
        """The built-in criteria are left out: a system that needs tuning may never meet them."""
        own = self.gate or (settings.criteria and str(settings.criteria))
        return load_criteria(settings, own or {"baseline": {}})[0]


def read_study_config(path: Path, golden: str | None = None) -> StudyConfig:
    """Files are found from the study's own folder."""
    plan = read_document(path, StudyConfig)

    def beside(name: str) -> str:
        return str((path.parent / Path(name).expanduser()).resolve())

    def code(reference: Any) -> Any:
        is_file = isinstance(reference, str) and re.fullmatch(r"(.+\.py):([\w.]+)", reference)
        return (
            f"{beside(is_file[1])}:{is_file[2]}"
            if is_file and "://" not in reference
            else reference
        )

    target = plan.target
    if isinstance(target, dict) and "function" in target:
        target = target | {"function": code(target["function"])}
    is_dataset = not is_golden_file(beside(plan.golden))
    # A file that is just called "study" goes by its folder.
    usual = name_from_source(path.resolve().parent if path.stem == "study" else path, "study")
    name = checked_name("study", plan.name or usual)
    changes = {
        "name": name[:_LONGEST_NAME].strip(),
        "golden": golden or (plan.golden if is_dataset else beside(plan.golden)),
        "target": code(target),
        "corpus": plan.corpus and beside(plan.corpus),
        "apply_to": beside(plan.apply_to),
        "gate": beside(plan.gate) if isinstance(plan.gate, str) else plan.gate,
        "proposers": tuple(
            one.model_copy(update={"function": code(one.function)}) for one in plan.proposers
        ),
    }
    return plan.model_copy(update=changes)


def rounded(value: float) -> float:
    """To three digits, which is all that a person reading the applied file can use."""
    return round(value, 2 - math.floor(math.log10(abs(value)))) if value else 0.0
