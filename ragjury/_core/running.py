"""Putting a golden set to a live system, and storing what it answers as a run."""

import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ragjury._core import importing, ordering
from ragjury._core.computing import Progress
from ragjury._core.golden import name_from
from ragjury._core.ordering import Order
from ragjury._core.results import tag_named
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError, count, quote, some, unknown
from ragjury._readers import joining
from ragjury._readers.corpus import read_corpus
from ragjury._readers.documents import validated
from ragjury._readers.files import is_file
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of
from ragjury._readers.naming import ColumnMap
from ragjury._readers.rows import read_sheet
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS, Case, Half, columns_of, slices_of
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._store import pending
from ragjury._store.bulk import digest
from ragjury._targets import endpoints, functions, variations
from ragjury._targets.asking import ask_all
from ragjury._targets.replies import Failed, Row, System, Unreachable
from ragjury._targets.settings import TargetSettings

_SECRET = re.compile(r"(^|[_-]|api)(key|token|secret|password|authorization)$", re.IGNORECASE)
# A function may not be safe to call from two threads.
_AT_ONCE = {"function": 1, "url": 4}


@dataclass(frozen=True)
class Target:
    name: str
    settings: TargetSettings

    @property
    def label(self) -> str:
        url = self.settings.url
        return endpoints.label(url) if url else functions.label(self.settings.function)


def find_target(workspace: Workspace, reference: Any, options: Mapping[str, Any]) -> Target:
    """`options` override the target's own settings, where they are given."""
    known, name = workspace.settings.targets, ""
    if isinstance(reference, Mapping):
        described = dict(reference)
    elif isinstance(reference, str) and reference in known:
        name, described = (
            reference,
            {f.name: getattr(known[reference], f.name) for f in fields(TargetSettings)},
        )
    elif isinstance(reference, str) and "://" in reference:
        described = {"url": reference}
    elif isinstance(reference, str) and ":" not in reference and reference != "demo":
        raise unknown(
            "target", reference, known, "Give module:function, a URL or a name from ragjury.toml."
        )
    else:
        described = {"function": reference}
    for key, value in options.items():
        if value is not None and value != {}:
            is_added = key in ("parameters", "headers", "response")
            described[key] = {**described.get(key, {}), **value} if is_added else value
    target = Target(name, validated(described, TargetSettings, "The target"))
    usual = re.split(r"[:/]", target.label.partition("://")[2] or target.label)
    return replace(
        target, name=name or name_from(usual[0 if target.settings.url else -1] + ".x", "run")
    )


def run(
    workspace: Workspace,
    golden: GoldenSource,
    target: Target,
    *,
    name: str | None = None,
    corpus: str | os.PathLike[str] | Mapping[str, str] | None = None,
    robustness: bool = False,
    fresh: bool = False,
    order: Order | None = None,
    columns: Sequence[tuple[str, str]] = (),
    by: Sequence[str] = (),
    progress: Progress | None = None,
) -> tuple[RunInfo, list[str]]:
    """What can be checked is checked before the first question is put."""
    gold, version_id = importing.load_golden(workspace, golden, chosen := ColumnMap(list(columns)))
    chosen.require_all_used()
    if unasked := [case["id"] for case in gold.cases if not case.get("question")]:
        raise InputError(f"{gold.name} has no question to put for {some(unasked)}.")
    with workspace.read("manage") as tx:
        importing.free_name(tx, name, target.name)
    cases = [Case(**case) for case in gold.cases]
    for tag in by:
        tag_named(tag, ["model", *{tag for case in cases for tag, _ in slices_of(case)}])
    likely = {
        *GOLDEN_FIELDS,
        *OUTPUT_FIELDS,
        "predicted_tool",
        *(c for case in cases for c in columns_of(case)),
    }
    ordering.for_columns(workspace, likely, order or Order())

    thing = None if target.settings.url else functions.load(target.settings.function)
    takes_corpus = (
        endpoints.takes_corpus(target.settings) if thing is None else functions.takes_corpus(thing)
    )
    documents = _corpus(corpus or target.settings.corpus, golden, gold, takes_corpus)
    asking = _Asking(workspace, gold, target, thing, documents, fresh, progress)
    varied = [*variations.OF_QUESTIONS, *(variations.OF_CORPORA if documents else ())] * robustness
    # All are asked before any is stored, so that one command resumes them all.
    drafts = {variation: asking.draft(variation, name) for variation in ["", *varied]}

    def store(
        variation: str, run_name: str | None, default: str, **more: Any
    ) -> tuple[RunInfo, list[str]]:
        draft = drafts[variation]
        draft = replace(
            draft,
            name=default,
            dataset=name_from(parts_of(golden)[0], "golden"),
            version_id=version_id,
            provenance=draft.provenance | more,
        )
        return importing.store_and_score(
            workspace, draft, name=run_name, order=order, progress=progress
        )

    clean, notes = store("", name, target.name)
    for variation in varied:
        store(variation, None, f"{clean.name[:80]}~{variation}", clean_run=clean.id)
    if robustness and not documents:
        notes.append("The target was given no corpus, so only the questions were varied.")
    return clean, asking.notes + notes


def _corpus(
    given: Any, golden: GoldenSource, gold: GoldenSet, is_taken: bool
) -> Mapping[str, str] | None:
    if given and not is_taken:
        raise InputError("The target takes no corpus. Give it a parameter named corpus.")
    if given:
        return given if isinstance(given, Mapping) else read_corpus(given)
    if not is_taken:
        return None
    if isinstance(first := parts_of(golden)[0], str | os.PathLike) and is_file(
        f"{first}/corpus.jsonl"
    ):
        return read_corpus(first)  # a BEIR folder
    return {doc: text for sheet in gold.sheets for doc, text in sheet.table.corpus.items()} or None


@dataclass
class _Asking:
    workspace: Workspace
    gold: GoldenSet
    target: Target
    thing: Any
    corpus: Mapping[str, str] | None
    fresh: bool
    progress: Progress | None
    notes: list[str] = field(default_factory=list)

    def draft(self, variation: str, name: str | None) -> importing.Draft:
        settings, corpus = self.target.settings, self.corpus
        if corpus and variation in variations.OF_CORPORA:
            corpus = variations.OF_CORPORA[variation](corpus)
        spoil = variations.OF_QUESTIONS.get(variation, str)
        questions = [
            {
                "id": case["id"],
                "question": spoil(case["question"]),
                "history": case.get("history", []),
            }
            for case in self.gold.cases
        ]
        system: System = (
            endpoints.HttpSystem(settings, corpus)
            if self.thing is None
            else functions.FunctionSystem(
                self.thing, settings.parameters, corpus, settings.timeout_s
            )
        )
        with closing(system):
            provenance = {
                "target": self.target.label,
                "parameters": _recordable(settings.parameters),
                "corpus_fingerprint": corpus and digest(json.dumps(dict(corpus)))[:16],
                "index_fingerprint": system.fingerprint,
                **({"variation": variation} if variation else {}),
            }
            shape = _recordable([settings.request, settings.response])
            key = digest(json.dumps([provenance, shape, name, questions]))
            outputs = self._ask(system, questions, key)
        told = sorted(
            {
                str(mark)
                for half in outputs.values()
                if (mark := half.pop("index_fingerprint", None))
            }
        )
        provenance["index_fingerprint"] = system.fingerprint or ", ".join(told[:5]) or None
        if variation in variations.OF_QUESTIONS:
            for question in questions:
                outputs[question["id"]]["tags"] = {"asked_as": question["question"]}
        notes = [*self.gold.notes, *_failures(outputs)]
        notes += ["The index changed while the questions were being put."] * (len(told) > 1)
        pairing = joining.checked(joining.Pairing(self.gold.cases, _alike(outputs), notes))
        at_once = {"concurrency": self._concurrency, "timeout_s": settings.timeout_s}
        provenance |= at_once | _commit()
        return importing.Draft(
            "", self.target.label, pairing, "", provenance=provenance, asking=key
        )

    @property
    def _concurrency(self) -> int:
        return (
            self.target.settings.concurrency
            or _AT_ONCE["url" if self.thing is None else "function"]
        )

    def _ask(self, system: System, questions: list[dict[str, Any]], key: str) -> dict[str, Half]:
        with self.workspace.write() as tx:
            if self.fresh:
                pending.forget(tx, key)
            outputs = pending.load(tx, key)
        if outputs:
            self.notes.append(
                f"Went on from {count(len(outputs), 'answer')} of an interrupted attempt; "
                "--fresh would have asked them again."
            )
        has_answered = False
        left = [question for question in questions if question["id"] not in outputs]
        for arrived in ask_all(system, left, self._concurrency, self.target.settings.timeout_s):
            has_answered |= any(not isinstance(reply, Unreachable) for reply in arrived.values())
            if arrived and not has_answered:
                raise ServiceError(
                    f"{self.target.label} cannot be asked. {next(iter(arrived.values()))}"
                )
            if halves := {case_id: _half(reply) for case_id, reply in arrived.items()}:
                with self.workspace.write() as tx:
                    pending.keep(tx, key, halves)
                outputs |= halves
            if self.progress:
                self.progress(len(outputs), len(questions))
        return outputs


def _half(reply: Row | Failed) -> Half:
    """Through the same reading as a file's row."""
    if isinstance(reply, Failed):
        return {"error": storable(str(reply))[:2_000]}
    row = dict(reply)
    mark = row.pop("index_fingerprint", None)
    if not any(row.get(name) is not None for name in row.keys() - {"latency_ms"}):
        return {"error": "The reply holds no answer, passages or prediction."}
    try:
        half = dict(read_sheet([row], "The reply").rows[0].output)
    except InputError as error:
        return {"error": storable(str(error).replace(", row 1", "", 1))}
    if "context_ids" in half:  # a copy is as relevant as its original
        half["context_ids"] = [doc.removesuffix(variations.COPY) for doc in half["context_ids"]]
    half |= {"answer": ""} if "answer" in row and "answer" not in half else {}
    return half | ({"index_fingerprint": storable(str(mark))[:200]} if mark else {})


def _alike(outputs: dict[str, Half]) -> dict[str, Mapping[str, Any]]:
    """Where the system gives answers or passages at all, giving none is a real, empty result."""
    given = {name for half in outputs.values() for name in half}
    nothing: Half = {"answer": "", "contexts": [], "context_ids": []}
    return {
        case_id: {
            name: empty
            for name, empty in nothing.items()
            if name in given
            and (name == "answer" or not (half.get("contexts") or half.get("context_ids")))
        }
        | half
        for case_id, half in outputs.items()
    }


def _failures(outputs: Mapping[str, Half]) -> list[str]:
    causes = Counter(half["error"] for half in outputs.values() if "error" in half)
    return [
        f"The system failed on {count(causes.total(), 'case')}, "
        f"most often with {quote(cause, 300)}."
        for cause, _ in causes.most_common(1)
    ]


def _recordable(value: Any) -> Any:
    """As JSON, and without anything that is named like a secret."""
    if isinstance(value, Mapping):
        return {
            str(k): "[secret]" if _SECRET.search(str(k)) else _recordable(v)
            for k, v in value.items()
        }
    if isinstance(value, list | tuple):
        return [_recordable(item) for item in value]
    if isinstance(value, str):
        return storable(re.sub(r"(?<=://)[^/\s]*@", "", value))
    if value is None or isinstance(value, int) or (isinstance(value, float) and abs(value) < 1e300):
        return value
    # An object's own text may hold a key, or an address that differs every time.
    return str(value) if isinstance(value, float | os.PathLike) else type(value).__name__


def _commit() -> dict[str, Any]:
    """Of the working folder, if that is in a git repository."""

    def git(*arguments: str) -> str:
        return (
            subprocess.run(["git", *arguments], capture_output=True, check=True, timeout=20)
            .stdout.decode(errors="replace")
            .strip()
        )

    with suppress(OSError, subprocess.SubprocessError):
        return {
            "commit": git("rev-parse", "HEAD"),
            "uncommitted_changes": bool(git("status", "--porcelain", "-uno")),
        }
    return {"commit": None}
