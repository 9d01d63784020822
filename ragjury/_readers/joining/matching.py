"""Finding each output's golden case, and refusing a match that cannot be right."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.cells import Cells
from ragjury._readers.columns.column import Basis
from ragjury._readers.columns.destination import IGNORE, TAG
from ragjury._readers.columns.names import claim_of
from ragjury._readers.joining import ids, repeats
from ragjury._readers.joining.keys import count_distinct, numbered
from ragjury._readers.joining.questions import OtherQuestions, other_questions
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._readers.sheet import Sheet
from ragjury._readers.table import RowError
from ragjury._records.case import CONVERSATION, GoldenRow, plain_question
from ragjury._records.repeats import first_repeats
from ragjury._spool import Spool

Key = Literal["id", "question"]

# A join must match this share of the smaller side. Either side may rightly be a part of the other.
MIN_MATCHED_SHARE = 0.2
# In place of a golden case's position, for an output that has none.
NO_CASE = -1


@dataclass(frozen=True)
class Golden:
    """The golden side of a join. A stored dataset has no sheets."""

    name: str
    cases: Sequence[GoldenRow]
    sheets: Sequence[Sheet] = ()


@dataclass(frozen=True)
class Matches:
    """For each row of the outputs, the position of its golden case, and what they match on."""

    key: Key
    positions: Sequence[int]

    @cached_property
    def matched_rows(self) -> Sequence[int]:
        """The positions of the outputs that have a golden case."""
        return array("q", (row for row, case in enumerate(self.positions) if case != NO_CASE))

    @cached_property
    def matched_cases(self) -> Sequence[int]:
        """The position of the golden case of each of those."""
        return array("q", (case for case in self.positions if case != NO_CASE))

    @cached_property
    def count(self) -> int:
        """How many golden cases have an output."""
        return count_distinct(self.matched_cases)

    def stray_keys(self, sheet: Sheet) -> Iterable[str]:
        """The distinct ids or questions of the outputs that have no golden case."""
        rows = zip(sheet.rows.golden, self.positions, strict=True)
        return dict.fromkeys(golden[self.key] for golden, case in rows if case == NO_CASE)


def match_outputs(sheet: Sheet, golden: Golden) -> Matches:
    """Match on `id`, or else on the question's text."""
    has_questions = "question" in sheet.columns and any("question" in case for case in golden.cases)
    # Ids that were derived from the golden set's questions cannot be those of the outputs.
    if "id" not in sheet.columns or (has_questions and all(map(ids.has_derived_id, golden.cases))):
        return _by_question(sheet, golden)
    if not has_questions or not _has_inferred_ids(sheet, golden):
        return _by_id(sheet, golden)
    # A column such as `sample_id` may number each file's rows in its own way.
    try:
        return max(
            _by_question(sheet, golden), _by_id(sheet, golden), key=lambda found: found.count
        )
    except RowError:
        return _by_id(sheet, golden)


def _has_inferred_ids(sheet: Sheet, golden: Golden) -> bool:
    # An inferred column stays a tag too, which shows it in a stored dataset.
    first = golden.cases[0]
    is_inferred = sheet.mapping[sheet.header_of("id")].basis is Basis.INFERRED
    return is_inferred or first["id"] in first.get("tags", {}).values()


def _by_id(sheet: Sheet, golden: Golden) -> Matches:
    row_ids = ids.case_ids(sheet)
    by_id = {case["id"]: position for position, case in enumerate(golden.cases)}
    return Matches("id", array("q", (by_id.get(case_id, NO_CASE) for case_id in row_ids)))


def _by_question(sheet: Sheet, golden: Golden) -> Matches:
    advice = " Give both files an id column."
    if "question" not in sheet.columns and (remedies := list(_other_keys(sheet, golden))):
        raise MappingError(f"{sheet.name} needs an id or a question column.", remedies[:1])
    ids.required_values(sheet, "question")
    # With their histories, two turns that both ask "Why?" are different questions.
    has_histories = "history" in sheet.columns and any("history" in case for case in golden.cases)
    key = ids.derived_id if has_histories else ids.plain_question_of
    expected, asked = _numbered_alike(map(key, golden.cases), map(key, sheet.rows.golden))
    if count_distinct(expected) < len(expected):
        expected, asked = _within_conversations(sheet, golden, expected, asked)
    # The golden cases' questions are numbered in their order, so each new number is the next one.
    first_cases = array("q")
    shared: dict[int, list[int]] = {}
    for position, question in enumerate(expected):
        if question == len(first_cases):
            first_cases.append(position)
        else:
            shared.setdefault(question, [first_cases[question]]).append(position)
    for question, count in Counter(each for each in asked if each in shared).items():
        cases = [golden.cases[position] for position in shared[question]]
        if not (len(cases) == count and _are_repeats(cases)):
            row = sheet.rows[asked.index(question)]
            cause = f"{len(cases)} golden cases ask this question.{advice}"
            remedies = list(_other_keys(sheet, golden, ["id"]))
            raise sheet.table.fault(row.number, sheet.header_of("question"), cause, *remedies)
    if "repeat" in sheet.columns:
        repeats.require_numbered(sheet, "question", asked)
    turns = {question: iter(positions) for question, positions in shared.items()}

    def case_of(question: int) -> int:
        if question in turns:
            return next(turns[question])
        return first_cases[question] if question < len(first_cases) else NO_CASE

    return Matches("question", array("q", map(case_of, asked)))


def _numbered_alike(
    first: Iterable[str], second: Iterable[str]
) -> tuple[Sequence[int], Sequence[int]]:
    """Number the texts of two sides, so that equal ones have the same number."""

    def digest(text: str) -> bytes:
        return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:15]

    numbers: dict[Hashable, int] = {}
    return numbered(map(digest, first), numbers), numbered(map(digest, second), numbers)


def _within_conversations(
    sheet: Sheet, golden: Golden, expected: Sequence[int], asked: Sequence[int]
) -> tuple[Sequence[int], Sequence[int]]:
    """Tell apart the turns with the same words, if both sides name the same conversations."""
    if not any(tags.get(CONVERSATION) for tags in sheet.rows.tags):
        return expected, asked
    of_rows = [(row.tags.get(CONVERSATION), row.output.get("repeat")) for row in sheet.rows]
    of_cases = [(case.get("tags", {}).get(CONVERSATION), None) for case in golden.cases]
    names = {str(name) for name, _ in of_rows if name}
    if not names <= {str(name) for name, _ in of_cases}:
        return expected, asked

    def turns(questions: Sequence[int], attempts: list[tuple[Any, Any]]) -> Iterator[str]:
        said: Counter[tuple[str, Any, int]] = Counter()
        for question, (name, repeat) in zip(questions, attempts, strict=True):
            said[str(name), repeat, question] += 1
            yield repr((name, question, name and said[str(name), repeat, question]))

    return _numbered_alike(turns(expected, of_cases), turns(asked, of_rows))


def _are_repeats(cases: Sequence[GoldenRow]) -> bool:
    """Whether golden cases are one that a file without ids had several times."""
    return len(first_repeats([(case, {}) for case in cases])) == len(cases) - 1


def require_enough(sheet: Sheet, golden: Golden, matches: Matches, *, only_answered: bool) -> None:
    """Refuse a join that matches nothing, or almost nothing without the user's consent."""
    if matches.count and (only_answered or matches.count >= MIN_MATCHED_SHARE * len(golden.cases)):
        return
    key = matches.key
    asked = len({row[key] for row in sheet.rows.golden})
    if matches.count and matches.count >= MIN_MATCHED_SHARE * asked:
        return
    matched = set(matches.matched_cases)
    strays = matches.stray_keys(sheet)
    others = (
        case[key] for place, case in enumerate(golden.cases) if key in case and place not in matched
    )
    if matches.count:
        verb = "is" if matches.count == 1 else "are"
        total = pluralize(asked, key)
        text = f"Only {matches.count:,} of the {total} in {sheet.name} {verb}"
        advice = "If the two really share so little, --only-answered scores just those cases."
    else:
        text, advice = f"No {key} in {sheet.name} is", ""
    raise MappingError(
        f"{text} in {golden.name}. The first has {format_list(strays, 3)}; the second has "
        f"{format_list(others, 3) or 'none'}.",
        [*_on_questions_instead(sheet, golden, matches), *_other_keys(sheet, golden)],
        advice,
    )


def check_questions(sheet: Sheet, golden: Golden, matches: Matches) -> OtherQuestions:
    """Find the ids under which the two sides ask different things. Refuse them if most do."""
    if "question" not in sheet.columns:
        return OtherQuestions([], 0)
    # A case counts once, however many repeats it has.
    last_rows = dict(zip(matches.matched_cases, matches.matched_rows, strict=True))
    pairs = ((golden.cases[case], sheet.rows.golden[row]) for case, row in last_rows.items())
    others = other_questions(pairs, golden.cases, is_freely_worded=sheet.asks_in_messages)
    del last_rows
    on_questions = list(_on_questions_instead(sheet, golden, matches)) if others.pairs else []
    is_in_doubt = not on_questions and any(map(may_be_no_question, [sheet, *golden.sheets]))
    if others.are_other_cases and not is_in_doubt:
        condition = "If the ids are right, and the questions only worded otherwise"
        as_tag = sheet.table.remedy(condition, {sheet.header_of("question"): TAG})
        raise MappingError(
            f"{len(others.pairs):,} of the {others.compared:,} ids that {sheet.name} shares with "
            f"{golden.name} ask other questions: {others.example}.",
            on_questions if sheet.asks_in_messages else [*on_questions, as_tag],
        )
    return others


def may_be_no_question(sheet: Sheet) -> bool:
    """Whether a sheet's question is from a column such as `prompt`, which may hold anything."""
    column = sheet.mapping.holder_of("question")
    claim = claim_of(column.name) if column and column.basis is Basis.INFERRED else None
    return claim is not None and claim.is_weak


def _on_questions_instead(sheet: Sheet, golden: Golden, matches: Matches) -> Iterator[Remedy]:
    questions = (row.get("question") for row in sheet.rows.golden)
    known = (case.get("question") for case in golden.cases)
    if matches.key == "id" and _can_join(_plain(questions), _plain(known)):
        yield sheet.table.remedy("To join on the questions", {sheet.header_of("id"): IGNORE})


def _other_keys(
    sheet: Sheet, golden: Golden, keys: Sequence[Key] = ("id", "question")
) -> Iterator[Remedy]:
    """Remedies that join on a column which is a tag now, and whose values the other side has."""
    golden_ids = [case["id"] for case in golden.cases]
    expected = _plain(case.get("question") for case in golden.cases)
    for name, values in _tag_values(sheet):
        if "id" in keys and _can_join(values, golden_ids):
            yield sheet.table.remedy(f"If {short_repr(name)} is the id", {name: "id"})
        elif "question" in keys and _can_join(_plain(values), expected):
            without_ids = {sheet.header_of("id"): IGNORE} if "id" in sheet.columns else {}
            condition = f"If {short_repr(name)} is the question"
            yield sheet.table.remedy(condition, without_ids | {name: "question"})
    if len(golden.sheets) != 1:
        return
    for name, values in _tag_values(golden_sheet := golden.sheets[0]):
        condition = f"If {short_repr(name)} is the golden set's"
        own_questions = _plain(row.golden.get("question") for row in sheet.rows)
        if "id" in keys and _can_join([row.golden.get("id") for row in sheet.rows], values):
            yield golden_sheet.table.remedy(f"{condition} id", {name: "id"})
        elif (
            "question" in keys
            and "id" not in sheet.columns
            and _can_join(own_questions, _plain(values))
        ):
            yield golden_sheet.table.remedy(f"{condition} question", {name: "question"})


def _tag_values(sheet: Sheet) -> Iterator[tuple[str, list[str | None]]]:
    """Each column that is a tag, with its value in every row."""
    for column in sheet.mapping:
        if column.is_free:
            tags = (tags.get(column.name.strip()) for tags in sheet.rows.tags)
            yield column.name, [_as_id(sheet, tag) for tag in tags]


def _as_id(sheet: Sheet, tag: object) -> str | None:
    if not isinstance(tag, str):
        return None
    return Cells(sheet.table).id(tag) if tag.endswith(".0") and len(tag) < 30 else tag


def _plain(questions: Iterable[str | None]) -> Sequence[str | None]:
    return Spool(question and plain_question(question) for question in questions)


def _can_join(first: Sequence[str | None], second: Sequence[str | None]) -> bool:
    """Whether both sides have a value of its own in each row, and share at least half."""
    if None in first or None in second:
        return False
    # The values may be long, and this only suggests a remedy, so their hashes will do.
    sides = [array("q", map(hash, side)) for side in (first, second)]
    are_keys = all(count_distinct(side) == len(side) for side in sides)
    shared = len(first) + len(second) - count_distinct(sides[0] + sides[1])
    return are_keys and 2 * shared >= min(len(first), len(second))
