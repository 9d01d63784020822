"""Finding the stored answer that each rating is about: by its run, its id or question, its text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ragjury._core.workspace import tidy_name
from ragjury._errors import not_found_error
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.joining.questions import other_questions
from ragjury._readers.ratings import IGNORED, Rating, RatingSheet, Use
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction

_MAX_REMEDIES = 5
_MAX_LISTED_REPEATS = 8
# A spreadsheet may hold only the beginning of a long answer.
_MIN_BEGINNING = 40


class _Subject(NamedTuple):
    """What a file says of a rated answer."""

    run: str | None
    id: str | None
    repeat: int | None
    question: str | None
    answer: str | None

    @classmethod
    def of(cls, rating: Rating) -> "_Subject":
        run = tidy_name(rating.run or "") or None
        return cls(run, rating.id, rating.repeat, rating.question, rating.answer)


class _Miss(NamedTuple):
    """Why an answer was not found. If only its text differs, `output_id` is what its key found."""

    field: str
    cause: str
    output_id: int | None = None


class RatedAnswer(NamedTuple):
    output_id: int
    run: str
    case_id: str
    repeat: int | None
    run_id: int


@dataclass
class Matching:
    """The answer of each rating, and how it was found.

    Attributes:
        answers: One for each rating. `None` is for a rating that is left out.
        found_runs: The runs that were found for ratings that named none.
        key: The column that the answers were found by, unless that is the id.
    """

    answers: list[RatedAnswer | None] = field(default_factory=list)
    found_runs: list[str] = field(default_factory=list)
    key: str | None = None


@dataclass
class _Fit:
    """How some subjects fit one run."""

    run: str
    key: str
    found: dict[_Subject, RatedAnswer] = field(default_factory=dict)
    missed: dict[_Subject, _Miss] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, int]:
        """How many were found, and then how many have their case but not their answer."""
        near = sum(miss.field in ("answer", "repeat") for miss in self.missed.values())
        return len(self.found), near


def _letters(text: str | None) -> str:
    """A text without what a spreadsheet or a form changes: case, spacing and punctuation."""
    folded = (text or "").casefold()
    return " ".join(re.findall(r"\w+|[+#<>=%]", folded)) or folded.strip()


def _is_same_answer(given: str | None, stored: str | None) -> bool:
    ours, theirs = _letters(given), _letters(stored)
    return not ours or ours == theirs or (len(ours) >= _MIN_BEGINNING and theirs.startswith(ours))


class _RunAnswers:
    """One run's answers, by their cases' ids and questions."""

    def __init__(self, tx: Transaction, run: RunInfo) -> None:
        self.tx = tx
        self.id = run.id
        self.name = run.name
        self.cases = {
            output_id: (case_id, question)
            for output_id, case_id, question in runs.output_cases(tx, run)
        }
        self._has_repeats = "repeat" in run.columns
        # Those of the outputs that some rating may be about.
        self._repeats: dict[int, int | None] = {}

    @cached_property
    def _by_question(self) -> dict[str, list[int]]:
        outputs = defaultdict(list)
        for output_id, (_, question) in self.cases.items():
            if question:
                outputs[_letters(question)].append(output_id)
        return dict(outputs)

    def fit(self, subjects: Sequence[_Subject], key: str) -> _Fit:
        if key == "id":
            by_id = defaultdict(list)
            for output_id, (case_id, _) in self.cases.items():
                by_id[case_id].append(output_id)
            candidates = {one: by_id.get(one.id or "", []) for one in subjects}
        else:
            candidates = {
                one: self._by_question.get(_letters(one.question), []) for one in subjects
            }
        compared = {
            output_id
            for subject, output_ids in candidates.items()
            if subject.answer or self._has_repeats
            for output_id in output_ids
        }
        texts = {}
        for batch in batches(sorted(compared)):
            for output_id, (_, output) in runs.load_case_rows(self.tx, batch).items():
                texts[output_id] = output.get("answer")
                self._repeats[output_id] = output.get("repeat")

        fit = _Fit(self.name, key)
        for subject, output_ids in candidates.items():
            result = self._choose(subject, key, output_ids, texts)
            if isinstance(result, _Miss):
                fit.missed[subject] = result
            else:
                fit.found[subject] = self.answer(result)
        return fit

    def answer(self, output_id: int) -> RatedAnswer:
        case_id, _ = self.cases[output_id]
        return RatedAnswer(output_id, self.name, case_id, self._repeats.get(output_id), self.id)

    def _choose(
        self, subject: _Subject, key: str, output_ids: list[int], texts: Mapping[int, str | None]
    ) -> int | _Miss:
        name = short_repr(self.name)
        given = subject.id if key == "id" else subject.question
        if given is None:
            return _Miss(key, "it is empty.")
        if not output_ids:
            asks = "" if key == "id" else " that asks"
            return _Miss(key, f"{name} has no case{asks} {short_repr(given)}.")
        if subject.repeat is not None:
            numbered = [
                id_ for id_ in output_ids if self._repeats.get(id_) in (subject.repeat, None)
            ]
            if not numbered:
                cause = f"{name} has no repeat {subject.repeat} of {short_repr(given)}"
                return _Miss("repeat", f"{cause}, only {self._repeats_among(output_ids)}.")
            output_ids = numbered
        if key == "id" and output_ids[1:]:
            return self._choose_repeat(subject, output_ids, texts)
        case_id, question = self.cases[output_ids[0]]
        if key == "id" and question and subject.question:
            pair = {"id": case_id, "question": question}, {"question": subject.question}
            # A question that another case asks is no rewording of this one, however alike they are.
            askers = self._by_question.get(_letters(subject.question), output_ids)
            if output_ids[0] not in askers or other_questions([pair], []).pairs:
                cause = (
                    f"in {name}, the case {short_repr(case_id)} asks {short_repr(question)}, "
                    f"and not {short_repr(subject.question)}."
                )
                return _Miss("question", cause, output_ids[0])
        same = [id_ for id_ in output_ids if _is_same_answer(subject.answer, texts.get(id_))]
        if not same:
            cause = (
                f"in {name}, the answer to {short_repr(case_id)} is "
                f"{short_repr(texts[output_ids[0]] or '')}, and not {short_repr(subject.answer)}."
            )
            return _Miss("answer", cause, output_ids[0])
        if same[1:] and len({self.cases[output_id][0] for output_id in same}) == 1:
            return self._choose_repeat(subject, same, texts)
        if same[1:]:
            ids = format_list(self.cases[output_id][0] for output_id in same)
            return _Miss(
                key, f"{name} asks this in the cases {ids}. Only an id can tell them apart."
            )
        return same[0]

    def _choose_repeat(
        self, subject: _Subject, output_ids: list[int], texts: Mapping[int, str | None]
    ) -> int | _Miss:
        """Without its number, only the text of its answer can tell a repeat from the others."""
        same = [id_ for id_ in output_ids if _is_same_answer(subject.answer, texts.get(id_))]
        if len(same) == 1:
            return same[0]
        case_id, _ = self.cases[output_ids[0]]
        return _Miss(
            "repeat",
            f"in {short_repr(self.name)}, the case {short_repr(case_id)} has the repeats "
            f"{self._repeats_among(output_ids)}. Say which one is rated, in a column named repeat.",
        )

    def _repeats_among(self, output_ids: Iterable[int]) -> str:
        numbers = [str(self._repeats.get(output_id)) for output_id in output_ids]
        return ", ".join(numbers[:_MAX_LISTED_REPEATS]) + (
            ", …" if numbers[_MAX_LISTED_REPEATS:] else ""
        )


def match_answers(
    tx: Transaction, sheet: RatingSheet, ratings: Sequence[Rating], *, only_matched: bool
) -> Matching:
    """Find each rating's answer. Raises for one that has none, unless `only_matched`."""
    stored = {run.name: run for run in runs.list_runs(tx)}
    in_use = [run for run in stored.values() if not run.is_archived]
    by_run = defaultdict(list)
    for subject in dict.fromkeys(map(_Subject.of, ratings)):
        by_run[subject.run].append(subject)

    matching = Matching()
    found: dict[_Subject, RatedAnswer] = {}
    missed: dict[_Subject, _Miss] = {}
    for name, subjects in by_run.items():
        if name is None and len(by_run) > 1:
            missed |= dict.fromkeys(subjects, _Miss("run", "it is empty."))
            continue
        if name is None:
            fits = _fits_of_unnamed(tx, sheet, subjects, in_use or stored.values())
            matching.found_runs = [fit.run for fit in fits]
        elif name in stored:
            fits = [_best_fit(sheet, _RunAnswers(tx, stored[name]), subjects)]
        else:
            cause = f"{not_found_error('run', name, stored)} Evaluate it first, under that name."
            missed |= dict.fromkeys(subjects, _Miss("run", cause))
            continue
        for fit in fits:
            found |= fit.found
            missed |= fit.missed
            if fit.key != "id":
                matching.key = sheet.holder_of(fit.key)

    matching.answers = [found.get(_Subject.of(rating)) for rating in ratings]
    lost = [rating for rating in ratings if _Subject.of(rating) not in found]
    if lost and not (only_matched and found):
        raise _miss_error(sheet, lost, missed[_Subject.of(lost[0])], has_others=bool(found))
    return matching


def _best_fit(sheet: RatingSheet, run: _RunAnswers, subjects: Sequence[_Subject]) -> _Fit:
    """The fit by id, unless the questions find more. A tool may number its tasks in its own way."""
    id_column = sheet.holder_of("id")
    if id_column is None:
        return run.fit(subjects, "question")
    fit = run.fit(subjects, "id")
    if sheet.has_own_columns and subjects[0].run:
        _accept_other_texts(sheet, run, fit)
    elif fit.missed and sheet.holder_of("question") and id_column not in sheet.mapped:
        return max(fit, run.fit(subjects, "question"), key=lambda other: other.size)
    return fit


def _accept_other_texts(sheet: RatingSheet, run: _RunAnswers, fit: _Fit) -> None:
    """In RagJury's own table, the run and the id alone say which answer is meant."""
    others = {subject: miss for subject, miss in fit.missed.items() if miss.output_id}
    for subject, miss in others.items():
        fit.found[subject] = run.answer(fit.missed.pop(subject).output_id or 0)
        if subject == next(iter(others)):
            count = pluralize(len(others), "rated answer")
            sheet.table.warn(f"The run has another text for {count}: {miss.cause}")


def _fits_of_unnamed(
    tx: Transaction, sheet: RatingSheet, subjects: Sequence[_Subject], stored: Iterable[RunInfo]
) -> list[_Fit]:
    """The one run that ratings with no run are about, or those that their answers' texts show."""
    candidates = [run for run in stored if not run.is_stream]
    fits = [_best_fit(sheet, _RunAnswers(tx, run), subjects) for run in reversed(candidates)]
    fits = sorted((fit for fit in fits if any(fit.size)), key=lambda fit: fit.size, reverse=True)
    if not fits:
        raise _no_run_error(sheet, subjects, [run.name for run in candidates])

    best = fits[0]
    if best.size[1]:
        # A blind sheet mixes several systems' answers.
        givers = [[fit for fit in fits if subject in fit.found] for subject in subjects]
        if all(len(fits_of_one) == 1 for fits_of_one in givers):
            return [fit for fit in fits if fit.found]
    if len(equals := [fit.run for fit in fits if fit.size == best.size]) > 1:
        remedies = [
            sheet.setting(f"If they rate the answers of {short_repr(name)}", run=name)
            for name in equals[:_MAX_REMEDIES]
        ]
        text = f"{sheet.table.name} names no run, and {format_list(equals)} have its cases."
        raise MappingError(text, remedies)
    return [best]


def _no_run_error(
    sheet: RatingSheet, subjects: Sequence[_Subject], names: Sequence[str]
) -> MappingError:
    key = "id" if sheet.holder_of("id") else "question"
    examples = format_list(dict.fromkeys(filter(None, (getattr(one, key) for one in subjects))), 3)
    if names:
        cause = f"no stored run ({format_list(names, 3)}) has its cases, {examples}"
    else:
        cause = "no run is stored yet"
    text = (
        f"{sheet.table.name} rates the answers of a run, but {cause}. Store the rated answers "
        f"first, as a run with the same {key}s."
    )
    if sheet.holder_of("answer"):
        text += " This file holds the answers too."
    advice = "`ragjury evaluate FILE` stores a file of answers as a run."
    return MappingError(text, _other_ids(sheet) if names else (), advice)


def _other_ids(sheet: RatingSheet) -> list[Remedy]:
    unused = [name for name, use in sheet.uses.items() if use == IGNORED]
    return [
        sheet.remedy(f"If {short_repr(name)} has the run's ids", {name: Use("id")})
        for name in unused
        if re.search(r"(?<![a-z])id$", name, re.IGNORECASE)
        and name not in sheet.table.format_fields
    ][:_MAX_REMEDIES]


def _miss_error(
    sheet: RatingSheet, lost: Sequence[Rating], miss: _Miss, *, has_others: bool
) -> MappingError:
    column = sheet.holder_of(miss.field)
    remedies = []
    if column and miss.output_id:
        condition = f"If these are the rated {miss.field}s all the same"
        remedies.append(sheet.remedy(condition, {column: IGNORED}))
    elif column and getattr(lost[0], miss.field) is None and has_others:
        use = Use(miss.field, fills_down=True)
        remedies.append(sheet.remedy("If it repeats the cell above", {column: use}))
    elif column and miss.field == "run" and not has_others:
        remedies.append(sheet.remedy("If this column names no run", {column: IGNORED}))
    elif miss.field == "id" and not has_others:
        remedies += _other_ids(sheet)
    if has_others:
        rows = pluralize(len({rating.row for rating in lost}), "row")
        remedies.append(sheet.setting(f"To leave out the {rows} with no match", only_matched=True))
    if miss.field == "repeat":
        column = column or sheet.holder_of("id")
    return sheet.table.fault(lost[0].row, column or lost[0].column, miss.cause, *remedies)
