"""A study's file: which parameters may change, who proposes values, and what is to improve."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from ragjury._core.settings import Settings
from ragjury._core.workspace import checked_name
from ragjury._features.datasets import is_golden_file, name_from_source
from ragjury._features.gate import GateCriteria, load_criteria
from ragjury._formatting import format_list, short_repr
from ragjury._readers.documents import StrictModel, read_document
from ragjury._store.bulk import digest

_MAX_NAME_LENGTH = 60
_Bound = Annotated[int | float, Field(ge=-1e15, le=1e15)]
_SplitWeight = Annotated[float, Field(gt=0, le=1000)]
# The keys of an inline gate that have been renamed, each with its original spelling.
_ORIGINAL_GATE_KEYS = {"max_error_rate": "most_errors", "min_coverage": "least_scored"}


class Parameter(StrictModel):
    """A parameter of the target that the study may change.

    Optuna works on one with a range or `choices`, the LLM on one with a `kind`, and a function on
    any.
    """

    start: Any
    low: _Bound | None = None
    high: _Bound | None = None
    log: bool = False
    choices: tuple[bool | int | float | str, ...] = ()
    kind: Literal["prompt", "rules"] | None = None

    @model_validator(mode="after")
    def _has_one_valid_domain(self) -> Self:
        has_range = self.low is not None or self.high is not None
        if [has_range, bool(self.choices), bool(self.kind)].count(True) > 1:
            raise ValueError("give only one of low and high, choices, or kind")
        if has_range and (self.low is None or self.high is None or self.low >= self.high):
            raise ValueError("a range needs a low, and a high above it")
        if self.log and not (self.low and self.low > 0):
            raise ValueError("log needs a range above 0")
        self.check(self.start)
        return self

    @property
    def is_integer(self) -> bool:
        """Whether its values are whole numbers, which they are if its range and start are."""
        return all(type(number) is int for number in (self.low, self.high, self.start))

    @property
    def is_searchable(self) -> bool:
        """Whether Optuna can work on it."""
        return self.low is not None or bool(self.choices)

    def check(self, value: Any) -> None:
        """Raise a `ValueError` unless the parameter can have this value."""
        try:
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError):
            raise ValueError(f"{short_repr(value)} cannot be written as JSON") from None
        if self.low is not None and self.high is not None:
            allowed_types = (int,) if self.is_integer else (int, float)
            if type(value) not in allowed_types or not self.low <= value <= self.high:
                noun = "whole number" if self.is_integer else "number"
                raise ValueError(
                    f"{short_repr(value)} is not a {noun} from {self.low} to {self.high}"
                )
        elif self.choices and value not in self.choices:
            raise ValueError(f"{short_repr(value)} is not one of {format_list(self.choices)}")
        elif self.kind == "prompt" and not (isinstance(value, str) and value.strip()):
            raise ValueError("a prompt must be a text that is not empty")
        elif self.kind == "rules" and not _are_rules(value):
            raise ValueError("rules must be a table with a list of keywords for each label")


def _are_rules(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(keywords, list) and all(isinstance(keyword, str) for keyword in keywords)
        for keywords in value.values()
    )


class Proposer(StrictModel):
    """A source of candidates, and the number of rounds that it gets."""

    kind: Literal["optuna", "llm", "function"]
    rounds: int = Field(default=1, ge=1, le=1_000)
    # The parameters that it may change. The default is all that it can work on.
    parameters: tuple[str, ...] = ()
    function: str | None = None

    @model_validator(mode="after")
    def _has_its_function(self) -> Self:
        names_a_function = self.function is not None and ":" in self.function
        if (self.kind == "function") != names_a_function:
            raise ValueError('the kind "function", and no other, has function = "module:name"')
        return self

    def can_work_on(self, parameter: Parameter) -> bool:
        """Whether this kind of proposer can suggest values for the parameter."""
        if self.kind == "optuna":
            return parameter.is_searchable
        if self.kind == "llm":
            return parameter.kind is not None
        return True


class StudyConfig(StrictModel):
    """All that a study's file says. The fields' names and their order enter the fingerprint."""

    name: str = ""
    golden: str
    # A target as `ragjury run` takes it, or a table like those of `ragjury.toml`.
    target: str | dict[str, Any]
    corpus: str | None = None
    apply_to: str
    objectives: tuple[str, ...] = Field(min_length=1, max_length=3)
    # For each objective, the size that a gain must exceed to count.
    min_delta: dict[str, Annotated[float, Field(ge=0)]] = Field(
        default_factory=dict,
        validation_alias=AliasChoices("min_delta", "least_gain"),
        serialization_alias="least_gain",
    )
    # These are scored beside the objectives, for the gate. Without any, the default metrics are.
    metrics: tuple[str, ...] = ()
    gate: str | dict[str, Any] | None = None
    # The proportions of the tuning, validation and final splits.
    split: tuple[_SplitWeight, _SplitWeight, _SplitWeight] = (50, 25, 25)
    # A tag whose cases stay together in one split.
    group_by: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**31)
    budget: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    parameters: dict[str, Parameter] = Field(min_length=1)
    proposers: tuple[Proposer, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.apply_to.lower().endswith(".json"):
            raise ValueError("apply_to must name a JSON file, ending in .json")
        if len(set(self.objectives)) < len(self.objectives):
            raise ValueError("an objective is named twice")
        if unknown := self.min_delta.keys() - set(self.objectives):
            raise ValueError(
                f"min_delta (or least_gain) names {format_list(unknown)}, which is not an objective"
            )
        for number, proposer in enumerate(self.proposers, 1):
            usable = self._usable_by(proposer)
            if unusable := [name for name in proposer.parameters if name not in usable]:
                raise ValueError(f"proposer {number} cannot work on {format_list(unusable)}")
            if not usable:
                needs = "a range or choices" if proposer.kind == "optuna" else "a kind"
                raise ValueError(f"proposer {number} needs a parameter with {needs}")
        return self

    def _usable_by(self, proposer: Proposer) -> list[str]:
        return [
            name for name, parameter in self.parameters.items() if proposer.can_work_on(parameter)
        ]

    def parameters_of(self, proposer: Proposer) -> dict[str, Parameter]:
        """Return the parameters that a proposer may change."""
        names = proposer.parameters or self._usable_by(proposer)
        return {name: self.parameters[name] for name in names}

    @property
    def schedule(self) -> list[int]:
        """The position in `proposers` of each round's proposer, from round 1 on."""
        return [
            position
            for position, proposer in enumerate(self.proposers)
            for _ in range(proposer.rounds)
        ]

    @property
    def fingerprint(self) -> str:
        """A hash of the settings that must stay the same while the study runs.

        Renamed keys are hashed in their original spelling, so that a study resumes under either.
        The target is left out, since its table may hold a secret.
        """
        gate = self.gate
        if isinstance(gate, dict):
            gate = {_ORIGINAL_GATE_KEYS.get(key, key): value for key, value in gate.items()}
        settings = self.model_copy(update={"gate": gate})
        return digest(
            settings.model_dump_json(by_alias=True, exclude={"budget", "golden", "target"})
        )

    def criteria(self, settings: Settings) -> GateCriteria:
        """Return the study's gate, or else the settings' criteria, or else only the baseline rule.

        The built-in criteria are left out: a system that needs tuning may never meet them.
        """
        if self.gate:
            source = self.gate
        elif settings.criteria:
            source = str(settings.criteria)
        else:
            source = {"baseline": {}}
        criteria, _ = load_criteria(settings, source)
        return criteria


def read_study_config(path: Path, golden: str | None = None) -> StudyConfig:
    """Read a study's file, and resolve the paths in it from the file's own folder.

    Args:
        golden: A file or a dataset to use in place of the one that the study names.
    """
    config = read_document(path, StudyConfig)
    folder = path.parent

    if not golden:
        golden_path = _resolve(folder, config.golden)
        golden = golden_path if is_golden_file(golden_path) else config.golden
    target = _resolve_code(folder, config.target)
    if isinstance(target, dict) and "function" in target:
        target = target | {"function": _resolve_code(folder, target["function"])}
    proposers = tuple(
        proposer.model_copy(update={"function": _resolve_code(folder, proposer.function)})
        for proposer in config.proposers
    )
    name = checked_name("study", config.name or _default_name(path))
    resolved = {
        "name": name[:_MAX_NAME_LENGTH].strip(),
        "golden": golden,
        "target": target,
        "corpus": config.corpus and _resolve(folder, config.corpus),
        "apply_to": _resolve(folder, config.apply_to),
        "gate": _resolve(folder, config.gate) if isinstance(config.gate, str) else config.gate,
        "proposers": proposers,
    }
    return config.model_copy(update=resolved)


def _default_name(path: Path) -> str:
    # A file that is just called "study" goes by its folder's name.
    source = path.resolve().parent if path.stem == "study" else path
    return name_from_source(source, "study")


def _resolve(folder: Path, name: str) -> str:
    return str((folder / Path(name).expanduser()).resolve())


def _resolve_code(folder: Path, reference: Any) -> Any:
    """Resolve the file in a reference like `app.py:answer`. Anything else stays as it is."""
    if not isinstance(reference, str) or "://" in reference:
        return reference
    match = re.fullmatch(r"(?P<file>.+\.py):(?P<name>[\w.]+)", reference)
    return f"{_resolve(folder, match['file'])}:{match['name']}" if match else reference
