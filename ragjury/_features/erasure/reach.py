"""Following a batch of records to all that holds their text."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ragjury._features.safety import prompt_key
from ragjury._records.case import Case, GoldenRow
from ragjury._records.llm import Quoted
from ragjury._records.stream import SAMPLED_FROM
from ragjury._store import judge_cache, runs
from ragjury._store.database import Transaction
from ragjury._store.erasure import golden, reviews
from ragjury._store.erasure.records import StoredRecord

RECORDS_PER_BATCH = 250
# A record's time may lie this far after its arrival.
_MAX_CLOCK_SKEW = timedelta(days=1)


@dataclass(frozen=True)
class Reach:
    """Some records, and where their text went.

    Attributes:
        cases: The stored cases to erase, by their rows' ids: the records' own, and their copies.
        datasets: For each of those that is a golden case, the datasets that have had it.
        outputs: By a run's id, its outputs to erase as they now are, by their ids.
        item_ids: The items of queues that show any of those.
    """

    records: Sequence[StoredRecord]
    cases: dict[int, GoldenRow]
    datasets: dict[int, set[str]]
    outputs: dict[int, dict[int, Case]]
    item_ids: set[int]

    @property
    def output_ids(self) -> list[int]:
        return [output_id for of_run in self.outputs.values() for output_id in of_run]

    @property
    def subjects(self) -> set[str]:
        """What the judge's replies about the records and their copies are filed under."""
        asked = {(case.id, case.question) for run in self.outputs.values() for case in run.values()}
        asked |= {(case["id"], case.get("question")) for case in self.cases.values()}
        return {
            subject
            for case_id, question in asked
            if question
            for subject in judge_cache.subjects_of(case_id, question)
        }

    @property
    def since(self) -> datetime:
        """The earliest time at which any of the records can have been stored."""
        # A record that was sent in afterwards may be much older than its stream.
        return min(
            max(record.logged_at - _MAX_CLOCK_SKEW, record.stream_created_at)
            for record in self.records
        )

    @property
    def keys_by_stream(self) -> dict[int, list[str]]:
        """The records' ids, by their stream's run id."""
        keys = defaultdict(list)
        for record in self.records:
            keys[record.run_id].append(record.key)
        return keys


def reach_of(tx: Transaction, records: Sequence[StoredRecord]) -> Reach:
    """Find all that holds the text of a batch of records."""
    logged = runs.load_cases(tx, [record.output_id for record in records])
    finder = _CopyFinder(tx, records, logged)
    case_ids = {case_id for record in records for case_id in finder.copies_of(record)}

    run_by_output = {record.output_id: record.run_id for record in records}
    run_by_output |= {use.output_id: use.run_id for each in case_ids for use in finder.uses[each]}
    outputs: dict[int, dict[int, Case]] = defaultdict(dict)
    loaded = logged | runs.load_cases(tx, list(run_by_output.keys() - logged.keys()))
    for output_id, case in loaded.items():
        outputs[run_by_output[output_id]][output_id] = case
    return Reach(
        records,
        cases={case_id: finder.cases[case_id] for case_id in case_ids},
        datasets={each: set(finder.holders[each]) for each in case_ids if finder.holders[each]},
        outputs=outputs,
        item_ids=reviews.items_showing(tx, run_by_output, case_ids),
    )


def quoted_as(*, labels: int, comments: int, golden_cases: int) -> frozenset[Quoted]:
    """What records with so many of each may be quoted as, in requests that name no question."""
    counts = {
        Quoted.LABELLED_CASES: labels,
        Quoted.COMMENTS: comments,
        Quoted.GOLDEN_CASES: golden_cases,
    }
    return frozenset(kind for kind, count in counts.items() if count)


class _CopyFinder:
    """Tells the stored cases that came from a record from those that only share its id.

    Cases are numbered in the order in which they were stored, so a copy never precedes its record.
    """

    def __init__(
        self, tx: Transaction, records: Sequence[StoredRecord], logged: Mapping[int, Case]
    ) -> None:
        self._logged = logged
        self._attack_keys = {output_id: prompt_key(case) for output_id, case in logged.items()}
        keys = {*(record.key for record in records), *self._attack_keys.values()}
        self.cases = golden.with_keys(tx, keys)
        self.uses = golden.uses(tx, self.cases)
        self.holders = golden.holders(tx, self.cases)
        self._ids_by_key: dict[str, list[int]] = defaultdict(list)
        for case_id, case in self.cases.items():
            self._ids_by_key[case["id"]].append(case_id)

    def copies_of(self, record: StoredRecord) -> set[int]:
        """The rows to erase with a record. Its own is among them, unless others need it."""
        question = self._logged[record.output_id].question
        namesakes = self._ids_by_key[record.key]
        later = [each for each in namesakes if each >= record.case_id]
        copies = {each for each in later if self._origin(each) == record.stream}
        alike = [
            each
            for each in namesakes
            if self.cases[each].get("question") == question
            and (each == record.case_id or not self._origin(each))
        ]
        if not any(self._was_golden_before(each, record) for each in alike):
            # These were exported and read in again, or have had their tag removed.
            copies.update(each for each in alike if each >= record.case_id)
        elif not (self.holders[record.case_id] or self._runs_on(record.case_id)):
            copies.add(record.case_id)
        copies |= self._edits_of(copies, later)
        attacks = self._ids_by_key[self._attack_keys[record.output_id]]
        # An attack that the team knew before is theirs, whoever tries it again.
        if all(each > record.case_id for each in attacks):
            copies.update(attacks)
        return {each for each in copies if not self._is_another_record(each)}

    def _origin(self, case_id: int) -> object:
        return self.cases[case_id].get("tags", {}).get(SAMPLED_FROM)

    def _runs_on(self, case_id: int) -> list[int]:
        """The ids of a case's outputs that are no stream's records."""
        return [use.output_id for use in self.uses[case_id] if not use.is_record]

    def _was_golden_before(self, case_id: int, record: StoredRecord) -> bool:
        """Whether the team had the case first, and the application was only asked its question."""
        if case_id < record.case_id:
            return bool(self.holders[case_id] or self._runs_on(case_id))
        is_held = any(since < record.logged_at for since in self.holders[case_id].values())
        is_run = any(output_id < record.output_id for output_id in self._runs_on(case_id))
        return case_id == record.case_id and (is_held or is_run)

    def _edits_of(self, copies: Collection[int], namesakes: Collection[int]) -> set[int]:
        """The later cases with the same id in the copies' datasets, however they were reworded."""
        datasets = {name for each in copies for name in self.holders[each]}
        return {
            each
            for each in namesakes
            if not datasets.isdisjoint(self.holders[each]) and each > min(copies)
        }

    def _is_another_record(self, case_id: int) -> bool:
        return any(
            use.is_record and use.output_id not in self._logged for use in self.uses[case_id]
        )
