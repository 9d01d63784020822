"""One round of questions to a live system: each answer kept as it comes, and how it was got."""

import json
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.runs import create
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers import joining
from ragjury._readers.golden_files import GoldenSet
from ragjury._readers.rows import read_sheet
from ragjury._records.case import OUTPUT_FIELDS, CaseRow
from ragjury._records.job import ProgressCallback
from ragjury._records.storable import storable
from ragjury._safety.masking import masked, masked_id, masked_row
from ragjury._store import pending
from ragjury._store.bulk import digest
from ragjury._targets import functions, http, perturbations, secrets
from ragjury._targets.concurrency import UNREACHABLE, ask_all
from ragjury._targets.outputs import Row, System
from ragjury._targets.settings import TargetSettings

_TRIED_BEFORE_GIVING_UP = 3
# A function may not be safe to call from two threads.
_AT_ONCE = {"function": 1, "url": 4}


@dataclass(frozen=True)
class Target:
    name: str
    settings: TargetSettings

    @property
    def label(self) -> str:
        url = self.settings.url
        return http.label(url) if url else functions.label(self.settings.function)


@dataclass
class OutputCollector:
    workspace: Workspace
    gold: GoldenSet
    target: Target
    thing: Any
    corpus: Mapping[str, str] | None
    fresh: bool
    progress: ProgressCallback | None
    mask_pii: bool = False
    notes: list[str] = field(default_factory=list)

    def draft(self, variation: str, name: str | None) -> create.RunDraft:
        settings, corpus = self.target.settings, self.corpus
        if corpus and variation in perturbations.OF_CORPORA:
            corpus = perturbations.OF_CORPORA[variation](corpus)
        spoil = perturbations.OF_QUESTIONS.get(variation, str)
        questions = [
            {
                "id": case["id"],
                "question": spoil(case["question"]),
                "history": case.get("history", []),
            }
            for case in self.gold.cases
        ]
        system: System = (
            http.HttpSystem(settings, corpus)
            if self.thing is None
            else functions.FunctionSystem(
                self.thing, settings.parameters, corpus, settings.timeout_s
            )
        )
        with closing(system):
            provenance = {
                "target": self.target.label,
                "parameters": secrets.recordable(settings.parameters),
                "corpus_fingerprint": corpus and digest(json.dumps(dict(corpus)))[:16],
                "index_fingerprint": system.fingerprint,
                **({"variation": variation} if variation else {}),
            }
            # Of another address or another lambda, an interrupted attempt must not be taken up.
            which = [settings.url, settings.headers, settings.request, settings.response]
            which.append(functions.identity(settings.function))
            which += ["masked"] * self.mask_pii
            key = digest(json.dumps([provenance, which, name, questions], default=str))
            outputs = self._ask(system, questions, key)
        found = {name for half in outputs.values() for name in half}
        if missed := [
            name
            for name in settings.response
            if name in OUTPUT_FIELDS and name not in {*found, "error"}
        ]:
            self.notes.append(f"The path for {format_list(missed)} matched nothing in any reply.")
        told = sorted(
            {
                str(mark)
                for half in outputs.values()
                if (mark := half.pop("index_fingerprint", None))
            }
        )
        provenance["index_fingerprint"] = system.fingerprint or ", ".join(told[:5]) or None
        if variation in perturbations.OF_QUESTIONS:
            for case in self.gold.cases:
                # Masked first, since a typo would hide personal data from the finder.
                asked = spoil(masked(case["question"]) if self.mask_pii else case["question"])
                outputs[case["id"]].setdefault("tags", {})["asked_as"] = asked
        if variation == "duplicates":  # a copy is as relevant as its original
            for ids in (half.get("context_ids", []) for half in outputs.values()):
                ids[:] = [doc.removesuffix(perturbations.COPY) for doc in ids]
        notes = [*self.gold.notes, *_failures(outputs)]
        notes += ["The index changed while the questions were being put."] * (len(told) > 1)
        pairing = joining.checked(joining.Pairing(self.gold.cases, _alike(outputs), notes))
        at_once = {"concurrency": self._concurrency, "timeout_s": settings.timeout_s}
        provenance |= at_once | _commit()
        return create.RunDraft(
            "", self.target.label, pairing, "", provenance=provenance, asking=key
        )

    @property
    def _concurrency(self) -> int:
        return (
            self.target.settings.concurrency
            or _AT_ONCE["url" if self.thing is None else "function"]
        )

    def _ask(self, system: System, questions: list[dict[str, Any]], key: str) -> dict[str, CaseRow]:
        with self.workspace.write() as tx:
            if self.fresh:
                pending.forget(tx, key)
            waiting = pending.load(tx, key)
        ids = (question["id"] for question in questions)
        stored_as = {case_id: masked_id(case_id) if self.mask_pii else case_id for case_id in ids}
        outputs = {case_id: waiting[own] for case_id, own in stored_as.items() if own in waiting}
        if outputs:
            self.notes.append(
                f"Went on from {pluralize(len(outputs), 'answer')} of an interrupted attempt; "
                "if the system has changed since, run it again."
            )
        hidden = list(secrets.values_in(self.target.settings.parameters))

        def keep(replies: Mapping[str, Row]) -> None:
            if halves := {case_id: _half(reply, hidden) for case_id, reply in replies.items()}:
                if self.mask_pii:
                    halves = {case_id: masked_row(half) for case_id, half in halves.items()}
                with self.workspace.write() as tx:
                    pending.keep(tx, key, {stored_as[c]: half for c, half in halves.items()})
                outputs.update(halves)

        # Until the system has answered once, it may not be there at all.
        held: dict[str, Row] = {}
        is_there = False
        left = [question for question in questions if question["id"] not in outputs]
        for arrived in ask_all(system, left, self._concurrency, self.target.settings.timeout_s):
            held |= arrived
            is_there |= any(not reply.get(UNREACHABLE) for reply in arrived.values())
            if not is_there and len(held) >= min(_TRIED_BEFORE_GIVING_UP, len(questions)):
                cause = secrets.redacted(next(iter(held.values()))["error"], hidden)
                raise ServiceError(f"{self.target.label} cannot be asked. {cause}")
            if is_there or len(held) == len(left):
                keep(held)
                held = {}
            if self.progress:
                self.progress(len(outputs), len(questions))
        return outputs


def _half(reply: Row, hidden: Sequence[str]) -> CaseRow:
    """Through the same reading as a file's row. A field that cannot be read is left out."""
    row = {
        name: value for name, value in reply.items() if value is not None and name != UNREACHABLE
    }
    mark = row.pop("index_fingerprint", None)
    half, faults = _read(row)
    if faults:  # field by field, so that a bad cost does not take the answer with it
        parts = {name: _read({name: value}) for name, value in row.items()}
        half = _read({name: row[name] for name, (_, fault) in parts.items() if not fault})[0]
        half["tags"] = {"unreadable": [name for name, (_, fault) in parts.items() if fault]}
    if "answer" in row and not faults:
        half.setdefault("answer", "")
    if not half.keys() & {"answer", "contexts", "context_ids", "predicted", "error"}:
        half["error"] = faults or "The reply holds no answer, passages or prediction."
    if "error" in half:
        half["error"] = secrets.redacted(half["error"], hidden)[:2_000]
    return half | ({"index_fingerprint": storable(str(mark))[:200]} if mark else {})


def _read(row: Row) -> tuple[CaseRow, str]:
    try:
        return dict(read_sheet([{"id": "reply", **row}], "The reply").rows[0].output), ""
    except InputError as error:
        return {}, storable(str(error).replace(", row 1", "", 1))


def _alike(outputs: dict[str, CaseRow]) -> dict[str, Mapping[str, Any]]:
    """Where the system gives answers or passages at all, giving none is a real, empty result."""
    given = {name for half in outputs.values() for name in half}
    nothing: CaseRow = {"answer": "", "contexts": [], "context_ids": []}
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


def _failures(outputs: Mapping[str, CaseRow]) -> list[str]:
    unread = {
        name for half in outputs.values() for name in half.get("tags", {}).get("unreadable", ())
    }
    notes = (
        [f"Left out {format_list(sorted(unread))} where that could not be read."] if unread else []
    )
    causes = Counter(half["error"] for half in outputs.values() if "error" in half)
    return notes + [
        f"The system failed on {pluralize(causes.total(), 'case')}, "
        f"most often with {short_repr(cause, 300)}."
        for cause, _ in causes.most_common(1)
    ]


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
