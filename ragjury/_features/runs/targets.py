"""Finding the target, the system under test, and the corpus that it is given."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeAlias

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.datasets import name_from_source
from ragjury._readers.corpus import read_corpus
from ragjury._readers.documents import validated
from ragjury._readers.files import Source, is_file
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of
from ragjury._records.storable import storable
from ragjury._targets import functions, secrets
from ragjury._targets.settings import TargetSettings
from ragjury._targets.system import System

CorpusSource: TypeAlias = Source | Mapping[str, str] | None

# A function may not be safe to call from two threads.
_DEFAULT_FUNCTION_CONCURRENCY = 1
_DEFAULT_HTTP_CONCURRENCY = 4
# The overrides that add to a target's own setting, instead of replacing it.
_MERGED_SETTINGS = ("parameters", "headers", "response")


@dataclass(frozen=True)
class Target:
    """A system under test: a Python callable or an HTTP endpoint."""

    # The default name of its runs.
    name: str
    settings: TargetSettings

    @property
    def display_name(self) -> str:
        """Its `module:function`, or its URL without the password and query, where keys are."""
        if self.settings.url:
            return str(secrets.recordable(self.settings.url))
        return storable(functions.display_name(self.settings.function))

    @property
    def concurrency(self) -> int:
        """The number of questions that it is asked at once."""
        default = _DEFAULT_HTTP_CONCURRENCY if self.settings.url else _DEFAULT_FUNCTION_CONCURRENCY
        return self.settings.concurrency or default

    @cached_property
    def _callable(self) -> Any:
        return functions.load(self.settings.function)

    def takes_corpus(self) -> bool:
        """Tell whether it can be given documents. This imports a Python target."""
        if self.settings.url:
            return self.settings.request_has_corpus
        return functions.takes_corpus(self._callable)

    def start(self, corpus: Mapping[str, str] | None) -> System:
        """Set the system up for one round of questions. The caller closes it."""
        settings = self.settings
        if settings.url:
            # The import is here because it loads httpx, which only an HTTP target needs.
            from ragjury._targets.http import HttpSystem

            return HttpSystem(settings, corpus)
        return functions.start(self._callable, settings, corpus)


def find_target(workspace: Workspace, reference: Any, overrides: Mapping[str, Any]) -> Target:
    """Find the target that a user named, and apply the overrides that are not `None`.

    `reference` is a name from the settings, a URL, "module:function", a callable, or a dict with
    the keys of `TargetSettings`.
    """
    named_targets = workspace.settings.targets
    name = ""
    if isinstance(reference, Mapping):
        description = dict(reference)
    elif not isinstance(reference, str):
        description = {"function": reference}
    elif reference in named_targets:
        name = reference
        description = {f.name: getattr(named_targets[name], f.name) for f in fields(TargetSettings)}
    elif "://" in reference:
        description = {"url": reference}
    elif ":" in reference or reference == functions.DEMO:
        description = {"function": reference}
    else:
        hint = "Give module:function, a URL or a name from ragjury.toml."
        raise not_found_error("target", reference, named_targets, hint)

    for key, value in overrides.items():
        if value is None or value == {}:
            continue
        if key in _MERGED_SETTINGS:
            description[key] = {**description.get(key, {}), **value}
        else:
            description[key] = value
    target = Target(name, validated(description, TargetSettings, "The target"))
    return target if name else replace(target, name=_default_name(target))


def _default_name(target: Target) -> str:
    """Name a target after its host, or after its function."""
    address = target.display_name.partition("://")[2] or target.display_name
    parts = re.split(r"[:/]", address)
    name = parts[0] if target.settings.url else parts[-1]
    # The suffix is there to be cut off, in place of the last part of a host's name.
    return name_from_source(f"{name}.x", "run")


def corpus_for(
    target: Target, corpus: CorpusSource, golden: GoldenSource, golden_set: GoldenSet
) -> Mapping[str, str] | None:
    """Read the documents for a target that takes them.

    They are `corpus`, or else the target's own setting, or else those of the golden files.
    """
    # A DataFrame has no truth value.
    if corpus is None or (isinstance(corpus, str | Mapping) and not corpus):
        corpus = target.settings.corpus or None
    if not target.takes_corpus():
        if corpus is not None:
            raise InputError("The target takes no corpus. Give it a parameter named corpus.")
        return None
    if corpus is not None:
        return corpus if isinstance(corpus, Mapping) else read_corpus(corpus)
    first_source = parts_of(golden)[0]
    # A BEIR folder holds its corpus beside its questions.
    if isinstance(first_source, str | os.PathLike) and is_file(f"{first_source}/corpus.jsonl"):
        return read_corpus(first_source)
    documents: dict[str, str] = {}
    for sheet in golden_set.sheets:
        documents |= sheet.table.corpus
    return documents or None
