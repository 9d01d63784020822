"""Collecting a target's outputs: one round of questions, with each answer stored as it comes."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.runs.details import git_commit, unrecorded_notes
from ragjury._features.runs.targets import Target
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers import joining
from ragjury._readers.golden_files import GoldenSet
from ragjury._readers.sheet import read_single_row
from ragjury._records.case import OUTPUT_FIELDS, OutputRow
from ragjury._records.job import ProgressCallback
from ragjury._records.storable import storable
from ragjury._store import pending
from ragjury._store.bulk import digest
from ragjury._targets import functions, perturbations, secrets
from ragjury._targets.concurrency import UNREACHABLE, ask_all
from ragjury._targets.outputs import Question, Row, System

# The variation that changes nothing.
CLEAN = ""

_FAILURES_BEFORE_GIVING_UP = 3
_MAX_ERROR_LENGTH = 2_000
_MAX_FINGERPRINT_LENGTH = 200
_MAX_RECORDED_FINGERPRINTS = 5
# An output that has none of these is a failure.
_RESULT_FIELDS = {"answer", "contexts", "context_ids", "predicted", "error"}


@dataclass(frozen=True)
class CollectedOutputs:
    """The outputs of one round of questions, and how they were got."""

    variation: str
    pairing: joining.Pairing
    provenance: dict[str, Any]
    # The key under which the outputs wait in the database until their run is stored.
    pending_key: str
    # The number of answers that were taken over from an interrupted attempt.
    resumed_answers: int
    # The fields whose response path matched nothing in any reply.
    unmatched_fields: list[str]


@dataclass(frozen=True)
class OutputCollector:
    """Puts a golden set's questions to a target, as they are or perturbed."""

    workspace: Workspace
    golden_set: GoldenSet
    target: Target
    corpus: Mapping[str, str] | None
    # Whether to forget the answers of an interrupted attempt, instead of resuming it.
    fresh: bool
    mask_pii: bool
    progress: ProgressCallback | None

    def collect(self, variation: str, run_name: str | None) -> CollectedOutputs:
        """Ask the questions of one variation that have no stored answer yet."""
        settings = self.target.settings
        corpus = self.corpus
        if corpus and variation in perturbations.OF_CORPORA:
            corpus = perturbations.OF_CORPORA[variation](corpus)
        questions = self._questions(variation)
        with closing(self.target.start(corpus)) as system:
            provenance = {
                "target": self.target.display_name,
                "parameters": secrets.recordable(settings.parameters),
                "corpus_fingerprint": corpus and digest(json.dumps(dict(corpus)))[:16],
                "index_fingerprint": system.index_fingerprint,
            }
            if variation != CLEAN:
                provenance["variation"] = variation
            key = self._pending_key(provenance, run_name, questions)
            outputs = self._resumed_outputs(key, questions)
            resumed_answers = len(outputs)
            self._ask_the_rest(system, questions, key, outputs)

        unmatched_fields = self._unmatched_fields(outputs)
        fingerprints = _pop_index_fingerprints(outputs)
        provenance["index_fingerprint"] = (
            system.index_fingerprint or ", ".join(fingerprints[:_MAX_RECORDED_FINGERPRINTS]) or None
        )
        provenance["concurrency"] = self.target.concurrency
        provenance["timeout_s"] = settings.timeout_s
        provenance |= git_commit() or {"commit": None}
        self._account_for_variation(variation, outputs)

        # These are stored with the run, and only ever shown.
        notes = [
            *self.golden_set.notes,
            *unrecorded_notes(settings.parameters),
            *map(str, self.golden_set.warnings),
            *_failure_notes(outputs),
        ]
        if len(fingerprints) > 1:
            notes.append("The index changed while the questions were being put.")
        pairing = joining.Pairing(self.golden_set.cases, _with_empty_results(outputs), notes)
        return CollectedOutputs(
            variation, joining.checked(pairing), provenance, key, resumed_answers, unmatched_fields
        )

    def _questions(self, variation: str) -> list[Question]:
        perturb = perturbations.OF_QUESTIONS.get(variation, str)
        return [
            Question(
                id=case["id"], question=perturb(case["question"]), history=case.get("history", [])
            )
            for case in self.golden_set.cases
        ]

    def _pending_key(
        self, provenance: Mapping[str, Any], run_name: str | None, questions: list[Question]
    ) -> str:
        """Identify an attempt, so that one with another address or lambda does not resume it."""
        settings = self.target.settings
        identity = [
            settings.url,
            settings.headers,
            settings.request,
            settings.response,
            functions.identity(settings.function),
        ]
        if self.mask_pii:
            identity.append("masked")
        # Two attempts may differ in just what the provenance leaves out.
        if unrecorded := secrets.unrecorded(settings.parameters):
            identity.append(unrecorded)
        return digest(json.dumps([provenance, identity, run_name, questions], default=str))

    def _resumed_outputs(self, key: str, questions: list[Question]) -> dict[str, OutputRow]:
        """Load the outputs of an interrupted attempt, by case id."""
        with self.workspace.write() as tx:
            if self.fresh:
                pending.forget(tx, key)
            waiting = pending.load(tx, key)
        outputs = {}
        for question in questions:
            stored_id = self._stored_id(question["id"])
            if stored_id in waiting:
                outputs[question["id"]] = waiting[stored_id]
        return outputs

    def _ask_the_rest(
        self, system: System, questions: list[Question], key: str, outputs: dict[str, OutputRow]
    ) -> None:
        """Ask the questions that `outputs` lacks, and add their outputs to it."""
        settings = self.target.settings
        secret_values = list(secrets.values_in(settings.parameters))
        unanswered = [question for question in questions if question["id"] not in outputs]
        # Until the system has answered once it may not be there at all, so failures are held back.
        held_back: dict[str, Row] = {}
        is_reachable = False
        for replies in ask_all(system, unanswered, self.target.concurrency, settings.timeout_s):
            held_back |= replies
            if any(not reply.get(UNREACHABLE) for reply in replies.values()):
                is_reachable = True
            has_failed_enough = len(held_back) >= min(_FAILURES_BEFORE_GIVING_UP, len(questions))
            if has_failed_enough and not is_reachable:
                first_reply = next(iter(held_back.values()))
                cause = secrets.redacted(first_reply["error"], secret_values)
                raise ServiceError(f"{self.target.display_name} cannot be asked. {cause}")
            if held_back and (is_reachable or len(held_back) == len(unanswered)):
                outputs |= self._store_pending(key, held_back, secret_values)
                held_back = {}
            if self.progress:
                self.progress(len(outputs), len(questions))

    def _store_pending(
        self, key: str, replies: Mapping[str, Row], secret_values: Sequence[str]
    ) -> dict[str, OutputRow]:
        """Read replies as output rows, and store those, so that a crash does not lose them."""
        outputs = {case_id: _output_row(reply, secret_values) for case_id, reply in replies.items()}
        if self.mask_pii:
            from ragjury._safety.masking import masked_row

            outputs = {case_id: masked_row(row) for case_id, row in outputs.items()}
        by_stored_id = {self._stored_id(case_id): row for case_id, row in outputs.items()}
        with self.workspace.write() as tx:
            pending.keep(tx, key, by_stored_id)
        return outputs

    def _stored_id(self, case_id: str) -> str:
        if not self.mask_pii:
            return case_id
        # Masking is imported only where it is used, because it loads phonenumbers, which is large.
        from ragjury._safety.masking import masked_id

        return masked_id(case_id)

    def _unmatched_fields(self, outputs: Mapping[str, OutputRow]) -> list[str]:
        # It is no fault if no reply had an error.
        matched = {"error"}.union(*outputs.values())
        return [
            name
            for name in self.target.settings.response
            if name in OUTPUT_FIELDS and name not in matched
        ]

    def _account_for_variation(self, variation: str, outputs: Mapping[str, OutputRow]) -> None:
        """Tag outputs with their perturbed question, and credit a copied document as its source."""
        if perturb := perturbations.OF_QUESTIONS.get(variation):
            for case in self.golden_set.cases:
                question = case["question"]
                # It is masked first, since a typo would hide personal data from the detector.
                if self.mask_pii:
                    from ragjury._safety.masking import masked

                    question = masked(question)
                outputs[case["id"]].setdefault("tags", {})["asked_as"] = perturb(question)
        if variation == perturbations.DUPLICATES:
            for row in outputs.values():
                if "context_ids" in row:
                    row["context_ids"] = list(map(perturbations.original_id, row["context_ids"]))


def _output_row(reply: Row, secret_values: Sequence[str]) -> OutputRow:
    """Read a reply as a file's row is read. A field that cannot be read is left out."""
    fields = {
        name: value for name, value in reply.items() if value is not None and name != UNREACHABLE
    }
    index_fingerprint = fields.pop("index_fingerprint", None)
    problem = "The reply holds no answer, passages or prediction."
    try:
        row = _read_fields(fields)
        if "answer" in fields:
            row.setdefault("answer", "")
    except InputError as error:
        problem = storable(str(error))
        row = _read_readable_fields(fields)
    if not row.keys() & _RESULT_FIELDS:
        row["error"] = problem
    if "error" in row:
        row["error"] = secrets.redacted(row["error"], secret_values)[:_MAX_ERROR_LENGTH]
    if index_fingerprint:
        row["index_fingerprint"] = storable(str(index_fingerprint))[:_MAX_FINGERPRINT_LENGTH]
    return row


def _read_fields(fields: Row) -> OutputRow:
    return dict(read_single_row({"id": "reply", **fields}, "The reply").rows[0].output)


def _read_readable_fields(fields: Row) -> OutputRow:
    """Try each field by itself, so that a bad cost does not take the answer with it."""
    unreadable = []
    for name, value in fields.items():
        try:
            _read_fields({name: value})
        except InputError:
            unreadable.append(name)
    try:
        row = _read_fields({name: fields[name] for name in fields if name not in unreadable})
    except InputError:
        row = {}  # The fields that are left contradict each other.
    row["tags"] = {"unreadable": unreadable}
    return row


def _pop_index_fingerprints(outputs: Mapping[str, OutputRow]) -> list[str]:
    """Take the index's fingerprint out of each output, and list the distinct ones."""
    fingerprints = set()
    for row in outputs.values():
        if fingerprint := row.pop("index_fingerprint", None):
            fingerprints.add(str(fingerprint))
    return sorted(fingerprints)


def _with_empty_results(outputs: Mapping[str, OutputRow]) -> dict[str, Mapping[str, Any]]:
    """Fill in empty answers and passages.

    Where the system gives answers or passages at all, giving none is a real, empty result.
    """
    fields = {name for row in outputs.values() for name in row}
    filled: dict[str, Mapping[str, Any]] = {}
    for case_id, row in outputs.items():
        empty: OutputRow = {}
        if "answer" in fields:
            empty["answer"] = ""
        if not (row.get("contexts") or row.get("context_ids")):
            empty |= {name: [] for name in ("contexts", "context_ids") if name in fields}
        filled[case_id] = empty | row
    return filled


def _failure_notes(outputs: Mapping[str, OutputRow]) -> list[str]:
    notes = []
    unreadable = {
        name for row in outputs.values() for name in row.get("tags", {}).get("unreadable", ())
    }
    if unreadable:
        notes.append(f"Left out {format_list(sorted(unreadable))} where that could not be read.")
    if errors := Counter(row["error"] for row in outputs.values() if "error" in row):
        commonest, _ = errors.most_common(1)[0]
        notes.append(
            f"The system failed on {pluralize(errors.total(), 'case')}, "
            f"most often with {short_repr(commonest, 300)}."
        )
    return notes
