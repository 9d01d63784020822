"""Collecting a target's outputs: one round of questions, with each answer stored as it comes."""

import json
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import ServiceError
from ragjury._features.runs import replies
from ragjury._features.runs.details import git_commit, unrecorded_notes
from ragjury._features.runs.plays import Play, scripts_of
from ragjury._features.runs.sent_tags import merged_case_notes, tags_to_send
from ragjury._features.runs.targets import Target
from ragjury._formatting import pluralize
from ragjury._readers import joining
from ragjury._readers.golden_files import GoldenSet
from ragjury._records.case import OUTPUT_FIELDS, GoldenRow, OutputRow
from ragjury._records.corpus import is_random_id
from ragjury._records.job import ProgressCallback
from ragjury._store import pending
from ragjury._store.bulk import digest
from ragjury._targets import functions, perturbations, secrets
from ragjury._targets.concurrency import UNREACHABLE, ask_all
from ragjury._targets.system import Call, Question, Row, System

# The variation that changes nothing.
CLEAN = ""

_FAILURES_BEFORE_GIVING_UP = 3
_MAX_RECORDED_FINGERPRINTS = 5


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
        worded = perturbations.OF_QUESTIONS.get(variation, str)
        tags = tags_to_send(self.golden_set.cases, settings.send_tags)
        with closing(self.target.start(corpus)) as system:
            provenance = {
                "target": self.target.display_name,
                "parameters": secrets.recordable(settings.parameters),
                "corpus_fingerprint": corpus and digest(json.dumps(dict(corpus)))[:16],
                "index_fingerprint": system.index_fingerprint,
                **settings.way_of_asking,
            }
            if variation != CLEAN:
                provenance["variation"] = variation
            plays = self._plays(system)
            key = self._pending_key(provenance, run_name, plays, worded, tags)
            self._resume(key, plays, system)
            resumed_answers = sum(len(play.asked_outputs) for play in plays)
            self._ask_the_rest(system, plays, key, worded, tags)

        outputs = [output for play in plays for output in play.outputs]
        unmatched_fields = self._unmatched_fields(outputs)
        fingerprints = replies.pop_index_fingerprints(outputs)
        provenance["index_fingerprint"] = (
            system.index_fingerprint or ", ".join(fingerprints[:_MAX_RECORDED_FINGERPRINTS]) or None
        )
        provenance["concurrency"] = self.target.concurrency
        provenance["timeout_s"] = settings.timeout_s
        provenance |= git_commit() or {"commit": None}
        replies.rename_clashing_tags(
            [pair for play in plays for pair in zip(play.turns, play.outputs, strict=True)]
        )
        self._account_for_variation(variation, plays)
        if not any({"tool", "tools"} & {*case.get("expected", ())} for case in self._cases):
            replies.drop_idle_steps(outputs)
        replies.fill_empty_results(outputs)

        asked = [output for play in plays for output in play.asked_outputs]
        # These are stored with the run, and only ever shown.
        notes = [
            *self.golden_set.notes,
            *unrecorded_notes(settings.parameters),
            *map(str, self.golden_set.warnings),
            *system.notes,
            *replies.failure_notes(asked, "attempt" if settings.repeats > 1 else "case"),
            *self._history_notes(system),
            *self._conversation_notes(plays),
            *merged_case_notes(self._cases, tags),
        ]
        if len(fingerprints) > 1:
            notes.append("The index changed while the questions were being put.")
        pairing = self._pairing(plays, variation, notes)
        return CollectedOutputs(
            variation, joining.checked(pairing), provenance, key, resumed_answers, unmatched_fields
        )

    @property
    def _cases(self) -> Sequence[GoldenRow]:
        return self.golden_set.cases

    @cached_property
    def _scripts(self) -> list[list[GoldenRow]]:
        return scripts_of(self._cases, own_history=self.target.settings.own_history)

    def _plays(self, system: System) -> list[Play]:
        """List the plays, with all first attempts before any second one."""
        can_converse = system.takes_history or system.has_memory
        scripts = self._scripts if can_converse else [[case] for case in self._cases]
        repeats = range(self.target.settings.repeats)
        return [Play(turns, repeat) for repeat in repeats for turns in scripts]

    def _pending_key(
        self,
        provenance: Mapping[str, Any],
        run_name: str | None,
        plays: Sequence[Play],
        worded: Callable[[str], str],
        tags: Mapping[str, Any],
    ) -> str:
        """Identify an attempt, so that one with another address or lambda does not resume it."""
        settings = self.target.settings
        identity: list[Any] = [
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
        conversations = [[turn["id"] for turn in play.turns] for play in plays if play.turns[1:]]
        if tags or conversations:
            identity.append([tags, conversations])
        questions = [
            {"id": c["id"], "question": worded(c["question"]), "history": c.get("history", [])}
            for c in self._cases
        ]
        return digest(json.dumps([provenance, identity, run_name, questions], default=str))

    def _resume(self, key: str, plays: Sequence[Play], system: System) -> None:
        """Give the plays the outputs of an interrupted attempt."""
        with self.workspace.write() as tx:
            if self.fresh:
                pending.forget(tx, key)
            waiting = pending.load(tx, key)
        for play in plays if waiting else ():
            while not play.is_over and (output := waiting.get(self._stored_id(play.next_call))):
                play.advance(output, output.get("answer"))
            # The system's memory of the earlier turns is gone, or else their real text is.
            if not play.is_over and (system.has_memory or self.mask_pii):
                play.rewind()

    def _ask_the_rest(
        self,
        system: System,
        plays: Sequence[Play],
        key: str,
        worded: Callable[[str], str],
        tags: Mapping[str, dict[str, Any]],
    ) -> None:
        """Bring each play to its end."""
        settings = self.target.settings
        secret_values = list(secrets.values_in(settings.parameters))
        open_plays = {play.next_call: play for play in plays if not play.is_over}
        has_uuids = any(is_random_id(key) for c in self._cases for key in c.get("relevant_ids", ()))

        def next_question(play: Play) -> Question:
            return play.next_question(worded, tags)._replace(has_uuids=has_uuids)

        waiting = deque(map(next_question, open_plays.values()))
        done = sum(len(play.outputs) for play in plays)
        # Until the system has answered once it may not be there at all, so failures are held back.
        held_back: dict[Call, Row] = {}
        is_reachable = False
        for arrived in ask_all(system, waiting, self.target.concurrency, settings.timeout_s):
            held_back |= arrived
            if any(not reply.get(UNREACHABLE) for reply in arrived.values()):
                is_reachable = True
            has_failed_enough = len(held_back) >= min(_FAILURES_BEFORE_GIVING_UP, len(plays))
            if has_failed_enough and not is_reachable:
                first_reply = next(iter(held_back.values()))
                cause = secrets.redacted(first_reply["error"], secret_values)
                raise ServiceError(f"{self.target.display_name} cannot be asked. {cause}")
            if held_back and (is_reachable or len(held_back) == len(open_plays)):
                rows = {c: replies.output_row(row, secret_values) for c, row in held_back.items()}
                for call, output in self._store_pending(key, rows).items():
                    play = open_plays.pop(call)
                    done_before = len(play.outputs)
                    play.advance(output, rows[call].get("answer"))
                    done += len(play.outputs) - done_before
                    if not play.is_over:
                        # It goes first, so that few conversations are unfinished at any time.
                        open_plays[play.next_call] = play
                        waiting.appendleft(next_question(play))
                held_back = {}
            if self.progress:
                self.progress(done, len(self._cases) * settings.repeats)

    def _store_pending(self, key: str, outputs: dict[Call, OutputRow]) -> dict[Call, OutputRow]:
        """Store outputs, so that a crash does not lose them. Returns them as they are stored."""
        if self.mask_pii:
            from ragjury._safety.masking import masked_row

            outputs = {call: masked_row(row) for call, row in outputs.items()}
        by_stored_id = {self._stored_id(call): row for call, row in outputs.items()}
        with self.workspace.write() as tx:
            pending.keep(tx, key, by_stored_id)
        return outputs

    def _stored_id(self, call: Call) -> str:
        case_id = call.case_id
        if self.mask_pii:
            # Masking is imported only where it is used, because it loads phonenumbers.
            from ragjury._safety.masking import masked_id

            case_id = masked_id(case_id)
        return case_id if self.target.settings.repeats == 1 else f"{call.repeat} {case_id}"

    def _unmatched_fields(self, outputs: Sequence[OutputRow]) -> list[str]:
        # It is no fault if no reply had an error.
        matched = {"error"}.union(*outputs)
        return [
            name
            for name in self.target.settings.response
            if name in OUTPUT_FIELDS and name not in matched
        ]

    def _as_stored(self, variation: str, question: str) -> str:
        """A question as it was asked in a variation, in the form in which that may be stored."""
        perturb = perturbations.OF_QUESTIONS.get(variation)
        # It is masked first, since a typo would hide personal data from the detector.
        if perturb and self.mask_pii:
            from ragjury._safety.masking import masked

            question = masked(question)
        return perturb(question) if perturb else question

    def _account_for_variation(self, variation: str, plays: Sequence[Play]) -> None:
        """Tag outputs with their perturbed question, and credit a copied document as its source."""
        for play in plays:
            for case, row in zip(play.turns, play.outputs, strict=True):
                if variation in perturbations.OF_QUESTIONS:
                    asked_as = self._as_stored(variation, case["question"])
                    row.setdefault("tags", {})["asked_as"] = asked_as
                if variation == perturbations.DUPLICATES and "context_ids" in row:
                    row["context_ids"] = list(map(perturbations.original_id, row["context_ids"]))

    def _history_notes(self, system: System) -> list[str]:
        unheard = 0 if system.takes_history else sum(bool(c.get("history")) for c in self._cases)
        cases = pluralize(unheard, "case")
        return [f"The target takes no history, so that of {cases} was not sent."] if unheard else []

    def _conversation_notes(self, plays: Sequence[Play]) -> list[str]:
        conversations = sum(len(turns) > 1 for turns in self._scripts)
        if not conversations:
            return []
        if all(len(play.turns) == 1 for play in plays):
            return ["The target takes no history, so each turn was asked by itself."]
        notes = [
            f"Played {pluralize(conversations, 'conversation')} turn by turn, "
            "with the system's own answers as history."
        ]
        if unasked := sum(len(play.turns) - len(play.asked_outputs) for play in plays):
            notes.append(f"Counted as failed: {pluralize(unasked, 'turn')} after a failed one.")
        return notes

    def _pairing(self, plays: Sequence[Play], variation: str, notes: list[str]) -> joining.Pairing:
        """Pair each attempt's output with its case, as that was asked."""
        attempts: dict[str, list[tuple[GoldenRow, Mapping[str, Any]]]] = {
            case["id"]: [] for case in self._cases
        }
        for play in plays:
            cases = play.cases_as_asked(lambda question: self._as_stored(variation, question))
            for case, output in zip(cases, play.outputs, strict=True):
                if self.target.settings.repeats > 1:
                    output["repeat"] = play.repeat
                attempts[case["id"]].append((case, output))
        golden = [rows[0][0] for rows in attempts.values()]
        return joining.Pairing(
            golden,
            joining.Attempts.of(row for rows in attempts.values() for row in rows),
            notes,
            golden_as_given=None if golden == self._cases else self._cases,
        )
