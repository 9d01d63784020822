"""A case: one question, what was expected of the system, and what the system did."""

import hashlib
import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from ragjury._records.metric import Span
from ragjury._records.steps import Step, ToolCall, has_results, text_of, transcript_of
from ragjury._refusals import is_refusal
from ragjury.text import overlaps

GOLDEN_FIELDS = (
    "id",
    "question",
    "history",
    "reference",
    "relevant_ids",
    "reference_contexts",
    "answerable",
    "reference_tool_calls",
)
OUTPUT_FIELDS = (
    "answer",
    "contexts",
    "context_ids",
    "latency_ms",
    "routing_ms",
    "first_token_ms",
    "input_tokens",
    "output_tokens",
    "cost",
    "model",
    "error",
    "logprobs",
    "samples",
    "test_results",
    "tool_calls",
    "steps",
    "repeat",
)
# How a case is asked. A simulated user words these anew in each repeat.
WORDING_FIELDS = ("question", "history")
# The tag that the turns of one conversation share.
CONVERSATION = "conversation_id"
_FIELDS = frozenset(GOLDEN_FIELDS + OUTPUT_FIELDS)
# A column with one of these names is a tag if it holds something else.
_MAY_BE_TAGS = ("steps", "tool_calls", "reference_tool_calls", "repeat")
# Fields of `Case` that gather several columns, and the prefix of those columns.
GROUPS = {"expected": "expected_", "predicted": "predicted_", "scores": "scores."}

# Some of `Case`'s fields, ready for JSON. Use one of the two names below where the kind is known.
CaseRow = dict[str, Any]
# What was asked and what is expected: `GOLDEN_FIELDS`, `expected` and `tags`.
GoldenRow = CaseRow
# What the system did: `OUTPUT_FIELDS`, `predicted`, `scores` and `tags`.
OutputRow = CaseRow


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """What an evaluator scores. `None` means that the field was not recorded."""

    id: str
    question: str | None = None
    history: Sequence[Mapping[str, str]] | None = None
    reference: Sequence[str] | None = None
    relevant_ids: Mapping[str, float] | None = None
    reference_contexts: Sequence[str] | None = None
    answerable: bool | None = None
    # `expected_tools` with their arguments, where any has some. `expected` has only their names.
    reference_tool_calls: Sequence[ToolCall] | None = None
    expected: Mapping[str, Any] = field(default_factory=dict)

    answer: str | None = None
    contexts: Sequence[str] | None = None
    context_ids: Sequence[str] | None = None
    latency_ms: float | None = None
    routing_ms: float | None = None
    first_token_ms: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    cost: float | None = None
    model: str | None = None
    error: str | None = None
    logprobs: Sequence[Any] | None = None
    samples: Sequence[str] | None = None
    test_results: Sequence[Any] | None = None
    tool_calls: Sequence[ToolCall] | None = None
    steps: Sequence[Step] | None = None
    # Which attempt at the case this is, as the file or the live run numbered it.
    repeat: int | None = None
    predicted: Mapping[str, Any] = field(default_factory=dict)
    scores: Mapping[str, float] = field(default_factory=dict)

    tags: Mapping[str, str | Sequence[str]] = field(default_factory=dict)

    @property
    def conversation_id(self) -> str | None:
        """The conversation that the case is a turn of."""
        value = self.tags.get(CONVERSATION)
        return value if isinstance(value, str) else None

    @property
    def expected_calls(self) -> Sequence[ToolCall] | None:
        """The tool calls that were expected. One without `arguments` is expected by name alone."""
        if self.reference_tool_calls is not None:
            return self.reference_tool_calls
        names = self.expected.get("tools")
        if names is None:
            return None
        # As in the metrics, one cell may hold several names, or say that there is none.
        listed = names if isinstance(names, list) else re.split("[;|]", str(names))
        stripped = (str(name).strip() for name in listed)
        return [ToolCall(name=name) for name in stripped if name.casefold() not in ("", "(none)")]

    @property
    def sources(self) -> dict[str, str]:
        """The texts that may support the answer, by the field that a span knows each by.

        They are the passages, and then an agent's tool results with its system prompt.
        """
        sources = {f"contexts.{index}": text for index, text in enumerate(self.contexts or ())}
        if not self.steps or not has_results(self.steps):
            return sources
        passages = set(sources.values())
        for index, step in enumerate(self.steps):
            if step["type"] == "retrieval":
                is_source = not passages.issuperset(step.get("contexts", ()))
            elif step["type"] == "tool_call":
                is_source = "result" in step and step["result"] not in passages
            else:
                is_source = step.get("role") == "system"
            if is_source:
                sources[f"steps.{index}"] = text_of(step)
        return sources

    @property
    def transcript(self) -> list[dict[str, Any]]:
        """The steps as a judge reads them, cut to a limit. It is empty if they add nothing."""
        said = {self.question, self.answer, *(turn["content"] for turn in self.history or ())}
        steps = self.steps or ()
        if all(step["type"] == "message" and step.get("content") in said for step in steps):
            return []
        return transcript_of(steps)

    def get(self, name: str) -> Any:
        """A value by its column's name: `answer`, `expected_tool`, `scores.judge` or a tag."""
        if name in _FIELDS:
            value = getattr(self, name)
            return self.tags.get(name) if value is None and name in _MAY_BE_TAGS else value
        for group, prefix in GROUPS.items():
            if name.startswith(prefix):
                return getattr(self, group).get(name.removeprefix(prefix))
        return self.tags.get(name)


def join_rows(golden: GoldenRow, output: Mapping[str, Any]) -> Case:
    """Make a case from its golden row and its output row. The golden row's tags win."""
    fields = dict(golden)
    fields.update(output.items())
    fields["tags"] = output.get("tags", {}) | golden.get("tags", {})
    return Case(**fields)


ERASED_PREFIX = "erased-"
ERASED_ID_LENGTH = len(ERASED_PREFIX) + 32


def erased_id(case_id: str) -> str:
    """The id that a case has once it is erased. Its own may name a person, so it goes too."""
    return ERASED_PREFIX + hashlib.sha256(case_id.encode()).hexdigest()[:32]


def is_erased_id(case_id: str) -> bool:
    """Whether this is the id of an erased case, which has numbers and labels but no text."""
    return len(case_id) == ERASED_ID_LENGTH and case_id.startswith(ERASED_PREFIX)


def is_golden(column: str) -> bool:
    """Whether a column belongs to the golden set, rather than to a system's output."""
    return column in GOLDEN_FIELDS or column.startswith(GROUPS["expected"])


def columns_of(case: Case) -> dict[str, Any]:
    """The recorded values under the names that files use for them."""
    columns = {
        name: value
        for name in GOLDEN_FIELDS + OUTPUT_FIELDS
        if (value := getattr(case, name)) is not None
    }
    for group, prefix in GROUPS.items():
        columns |= {prefix + name: value for name, value in getattr(case, group).items()}
    return columns | {name: value for name, value in case.tags.items() if name not in columns}


def fields_of(rows: Iterable[Mapping[str, Any]]) -> set[str]:
    """The fields that any of these rows has."""
    return set(chain.from_iterable(rows))


def implied_columns(golden: Iterable[GoldenRow]) -> list[str]:
    """The columns that a run has without any row stating them.

    A case whose references are all refusals says as much as `answerable` false does.
    """
    references = (row["reference"] for row in golden if row.get("reference"))
    has_refusal = any(all(map(is_refusal, texts)) for texts in references)
    return ["answerable"] if has_refusal else []


def implied_agent_columns(
    columns: Collection[str], outputs: Sequence[Mapping[str, Any]]
) -> list[str]:
    """The columns that tell what a run's `steps` and `tool_calls` hold.

    They are `tool_results` if any step has one, and `tags.steps` or `tags.tool_calls` if that
    column is only a tag, such as a count.
    """
    named = [name for name in ("steps", "tool_calls") if name in columns]
    implied = [f"tags.{name}" for name in named if not any(name in row for row in outputs)]
    if named and any(has_results(row.get("steps") or ()) for row in outputs):
        implied.append("tool_results")
    return implied


def file_form(case: Case) -> dict[str, Any]:
    """`columns_of` as people write them: one reference as text, ungraded ids as a list.

    Expected calls are written once, as `expected_tools`.
    """
    columns = columns_of(case)
    # A text that looks like a list stays inside one, or a spreadsheet could not tell them apart.
    if case.reference and len(case.reference) == 1 and not case.reference[0].startswith("["):
        columns["reference"] = case.reference[0]
    if case.relevant_ids and set(case.relevant_ids.values()) == {1}:
        columns["relevant_ids"] = list(case.relevant_ids)
    if case.reference_tool_calls is not None:
        columns["expected_tools"] = columns.pop("reference_tool_calls")
    return columns


MAX_SLICE_NAME_LENGTH = 200
_MIN_REPEATED_LENGTH = 4


# What a row must have for its case to be in any slice.
SLICED_BY = frozenset({"tags", "answerable", "model", "expected", "repeat", "tool_calls"})


def slices_of(case: Case) -> list[tuple[str, str]]:
    """The (tag, value) pairs that a case can be sliced by. A list puts it in several slices."""
    return _slices({name: getattr(case, name) for name in SLICED_BY})


def slices_in(golden: GoldenRow, output: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The slices of the case that these rows make, without building it."""
    if SLICED_BY.isdisjoint(golden) and SLICED_BY.isdisjoint(output):
        return []
    return _slices({**golden, **output, "tags": output.get("tags", {}) | golden.get("tags", {})})


def _slices(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    tags = {**fields["tags"], "answerable": fields.get("answerable"), "model": fields.get("model")}
    if fields.get("repeat") is not None:
        tags["repeat"] = fields["repeat"]
    if fields.get("tool_calls"):
        tags["tool_calls"] = [call["name"] for call in fields["tool_calls"]]
    for name, value in fields.get("expected", {}).items():
        tags[f"expected_{name}"] = value
    pairs: dict[tuple[str, str], None] = {}
    for tag, values in tags.items():
        for value in values if isinstance(values, list) else (values,):
            if value is not None:
                text = str(value).lower() if isinstance(value, bool) else str(value)
                # Longer values are prose, not categories.
                if len(text) <= MAX_SLICE_NAME_LENGTH:
                    pairs[tag, text] = None
    return list(pairs)


def rare_names(rows_by_name: Mapping[str, int], rows: int) -> set[str]:
    """Among more than a hundred tags or keys, those that under 1% of the rows have, or under five.

    An object that maps ids to values gives each row new ones. To go through all the rows for each
    of those would take quadratic time, and they are too rare to tell anything.
    """
    if len(rows_by_name) <= 100:
        return set()
    min_rows = min(max(rows / 100, 5), rows / 2)
    return {name for name, count in rows_by_name.items() if count < min_rows}


def distinct_slices(case: Case) -> list[tuple[str, str]]:
    """The slices to show beside a case, without those that only repeat one of its fields.

    A column such as `truth` is the reference, and stays a tag so that it can be sliced by.
    """
    texts = {case.id, case.question, case.answer, *(case.reference or ()), *(case.contexts or ())}
    texts |= {
        *(case.reference_contexts or ()),
        *(case.context_ids or ()),
        *(case.relevant_ids or ()),
    }
    columns = columns_of(case)
    return [
        (tag, value)
        for tag, value in slices_of(case)
        # A tag such as `level` may equal a short answer by chance.
        if value not in texts or len(value) < _MIN_REPEATED_LENGTH
        if not is_read_as_field(tag, columns)
    ]


def is_read_as_field(tag: str, columns: Collection[str]) -> bool:
    """Whether a tag is also an imported score or an expected label among these columns."""
    leaf = tag.rpartition(".")[2]
    return not {f"scores.{tag}", f"scores.{leaf}", f"expected_{tag}"}.isdisjoint(columns)


@dataclass(frozen=True)
class Passage:
    """A retrieved passage. `grade` is its gold relevance, if it has one."""

    rank: int
    id: str | None
    text: str | None
    grade: float | None
    is_gold: bool


def passages_of(case: Case, *, by_overlap: bool = False) -> list[Passage]:
    """The case's retrieved passages in their order, each with its gold relevance.

    `by_overlap` is for a system with chunks of its own, which are gold if they overlap gold text.
    """
    ids, texts = case.context_ids or [], case.contexts or []
    passages = []
    for index in range(max(len(ids), len(texts))):
        passage_id = ids[index] if index < len(ids) else None
        text = texts[index] if index < len(texts) else None
        grade = (case.relevant_ids or {}).get(passage_id or "")
        is_gold = (grade or 0) > 0 or text in (case.reference_contexts or [])
        if by_overlap and text:
            is_gold = any(overlaps(text, gold) for gold in case.reference_contexts or ())
        passages.append(Passage(index + 1, passage_id, text, grade, is_gold))
    return passages


def missed_gold_ids(case: Case) -> list[str]:
    """The ids of the relevant passages that the system did not retrieve."""
    if case.context_ids is None:
        return []
    gold = (case.relevant_ids or {}).items()
    return [doc for doc, grade in gold if grade > 0 and doc not in case.context_ids]


def missed_gold_texts(case: Case, *, by_overlap: bool = False) -> list[str]:
    """The gold passages that no retrieved one equals, or with `by_overlap` overlaps."""
    matches = overlaps if by_overlap else operator.eq
    return [
        gold
        for gold in case.reference_contexts or ()
        if not any(matches(text, gold) for text in case.contexts or ())
    ]


def quoted(case: Case, span: Span) -> str:
    """The text that a span points at. `contexts.0` is the first passage, and `steps.0` a step."""
    name, _, index = span.field.partition(".")
    text = case.get(name)
    if isinstance(text, list) and index.isdecimal() and int(index) < len(text):
        text = text_of(text[int(index)]) if name == "steps" else text[int(index)]
    return text[span.start : span.end] if isinstance(text, str) else ""


def plain_question(text: str) -> str:
    """A question without its case and spacing. Questions that are equal in this form are one.

    Stored ids and splits derive from this form, so it must not change.
    """
    return " ".join(text.casefold().split())
