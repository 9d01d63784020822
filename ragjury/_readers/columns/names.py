"""The names under which other tools, and people, keep each field."""

import re
from typing import NamedTuple

from ragjury._readers.cells import TIME_UNITS
from ragjury._readers.columns.destination import Destination, is_field

# Other tools' names for each field, the likeliest first. They count whatever the column holds.
ALIASES = {
    "id": ("case_id", "_id"),
    "question": ("original_text", "user_input", "query", "input"),
    "reference": ("ground_truth_answer", "ground_truth", "ground_truths", "expected_output"),
    "relevant_ids": (
        "ground_truth_docs",
        "reference_context_ids",
        "relevant_doc_ids",
        "expected_relevant_doc_ids",
    ),
    "answer": ("response", "actual_output", "output"),
    "contexts": ("retrieved_contexts", "retrieval_context", "context"),
    "context_ids": ("retrieved_context_ids", "retrieved_doc_ids", "retrieved_ids"),
    "predicted_tool": ("tool_used",),
    "predicted_tools": ("tools_called",),
}
FIELD_OF_ALIAS = {alias: field for field, aliases in ALIASES.items() for alias in aliases}

_GOLD = "(reference|ref|gold|golden|ground_?truth|gt|expected|correct|true|ideal|target)"
_GOLD_SOURCE = f"({_GOLD}|relevant|positive|supporting)"
_SYSTEM = (
    "(generated|gen|model|llm|rag|bot|chatbot|assistant|ai|agent|system|actual|predicted|pred"
    "|final)"
)
_PASSAGES = "(contexts?|contents|passages?|chunks?|documents?|docs?|texts|sources?|nodes?)"
# Names that are usual for a field. They count only if the column's content fits that field.
_USUAL_NAMES = {
    "id": r"qid|(question|query|test|test_case|example|sample|item|task|ticket)_id",
    "question": r"questions|queries|(input|query|question|ticket)_text|query_str|utterance"
    r"|user_(query|question|message|prompt)|질문|问题|質問",
    "history": r"(chat|conversation|message|dialog|dialogue)_history",
    "reference": rf"{_GOLD}_(answers?|responses?|outputs?|reply|text)|truths?|ground_?truths?|gt"
    r"|gold|ideal|(right|best)_answer|generation_gt|(answer|response)_(gt|gold|ref|reference|orig|original)"
    r"|정답",
    "relevant_ids": rf"{_GOLD_SOURCE}_(({_PASSAGES}|articles?)_)?ids?|retrieval_gt",
    "reference_contexts": rf"{_GOLD_SOURCE}_{_PASSAGES}",
    "reference_tool_calls": rf"{_GOLD}_tool_calls",
    "answerable": rf"(is|should_be|{_GOLD})_answerable",
    "answer": rf"{_SYSTEM}_(answers?|responses?|outputs?|reply)|generated_texts?|generation"
    r"|responses|completion|predictions?|reply|(answer|response|output)_text|답변|回答"
    rf"|(answer|response)_{_SYSTEM}",
    "contexts": rf"(retrieved|retrieval)_{_PASSAGES}|source_(documents|nodes)|passages|chunks|ctxs"
    r"|context_(texts?|list)",
    "context_ids": rf"(retrieved|retrieval|ranked|top_?(k|\d+))_({_PASSAGES}|articles?)_ids",
    "input_tokens": r"prompt_tokens",
    "output_tokens": r"completion_tokens",
    "cost": r"total_cost|cost_usd",
    "model": r"model_name",
}
# Names that often mean something else. They count only for a column of sentences, and last.
_WEAK_NAMES = {
    "question": r"prompt|inputs|request|instruction|(model|llm)_input",
    "reference": r"expected|targets?|answers",
    "answer": r"outputs|result",
    "contexts": r"documents|docs",
}
_TIME_NAMES = {
    "latency_ms": r"((total|e2e|response)_)?latency|((total|response|execution|elapsed)_)?time"
    r"|(execution_)?duration|elapsed|time_taken|took|latencia|latenz|latence|dauer",
    "first_token_ms": r"ttft|(time_to_)?first_token(_latency)?",
    "routing_ms": r"routing(_time|_latency)?",
}
# A column that has only a unit for its name holds the time that an answer took.
_BARE_UNITS = ("seconds", "secs", "milliseconds")

# The keys under which a row may keep its fields, as in `inputs.query`.
_EXPECTED_WRAPPERS = frozenset(
    {"expected", "expectations", "expected_output", "reference", "reference_output"}
    | {"reference_outputs", "ground_truth", "gold", "golden"}
)
_OUTPUT_WRAPPERS = frozenset({"output", "outputs"})
WRAPPERS = (
    _EXPECTED_WRAPPERS
    | _OUTPUT_WRAPPERS
    | {"input", "inputs", "data", "vars", "item", "sample", "example", "row", "request"}
    | {"response", "result", "prediction", "answer", "usage", "token_usage"}
)
# The golden field that says what an output field should have been.
GOLDEN_COUNTERPARTS = {
    "answer": "reference",
    "contexts": "reference_contexts",
    "context_ids": "relevant_ids",
    "tool_calls": "reference_tool_calls",
}
_MAIN_FIELDS = ("question", "answer", "reference", "contexts")


class Claim(NamedTuple):
    """The field that a column's name suggests. Of two claims, the one with the lower rank wins."""

    destination: Destination
    rank: int
    is_weak: bool = False


def is_known(name: str) -> bool:
    """Whether a plain column name is a field's name, or another tool's name for one."""
    return is_field(name) or name in FIELD_OF_ALIAS


def is_column_name(name: str) -> bool:
    """Whether a plain name is known or usual, and so is a sign of a header."""
    return is_known(name) or claim_of(name) is not None


def words_of(name: str) -> str:
    """A name as lower-case words between underscores: `groundTruth (ms)` is `ground_truth_ms`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def claim_of(column: str, *, is_golden: bool = False) -> Claim | None:
    """The field that the name of a column or a path suggests, if any.

    In a golden file, what stands under `outputs` is what is expected.
    """
    *wrappers, leaf = map(words_of, column.split("."))
    if not set(wrappers) <= WRAPPERS:
        return None
    claim = _claim_of_words(leaf)
    # LangSmith's tables have input_question and output_answer.
    prefixed = re.fullmatch(r"(inputs?|outputs?)_(.+)", leaf)
    if claim is None and prefixed and (claim := _claim_of_words(prefixed[2])):
        if claim.destination.field not in _MAIN_FIELDS or claim.is_weak:
            return None
        wrappers.append(prefixed[1])
    if claim is None or not wrappers:
        return claim

    field = claim.destination.field
    is_output = not _OUTPUT_WRAPPERS.isdisjoint(wrappers)
    if (is_golden and is_output) or not _EXPECTED_WRAPPERS.isdisjoint(wrappers):
        field = GOLDEN_COUNTERPARTS.get(field, field)
    # A tool may log the same name among the inputs and the outputs.
    is_on_its_side = is_output == (field in GOLDEN_COUNTERPARTS)
    rank = claim.rank + (2 if is_on_its_side else 3)
    return Claim(Destination(field, claim.destination.options), rank, claim.is_weak)


def _claim_of_words(words: str) -> Claim | None:
    if words in FIELD_OF_ALIAS:
        return Claim(Destination(FIELD_OF_ALIAS[words]), 0)
    for field, pattern in _USUAL_NAMES.items():
        if re.fullmatch(pattern, words):
            return Claim(Destination(field), 1)
    if is_field(words):
        return Claim(Destination(words), 0)
    if time_field := time_field_of(words):
        return Claim(time_field, 1) if time_field.options else None
    for field, pattern in _WEAK_NAMES.items():
        if re.fullmatch(pattern, words):
            return Claim(Destination(field), 10, is_weak=True)
    return None


def time_field_of(column: str) -> Destination | None:
    """The time that a name such as `Latency (s)` suggests, with its unit if it states one."""
    words = words_of(column.rpartition(".")[2])
    if words in _BARE_UNITS:
        return Destination("latency_ms", (TIME_UNITS[words],))
    unit = unit_in_name(words)
    stem = words.rpartition("_")[0].removesuffix("_in") if unit else words
    for field, pattern in _TIME_NAMES.items():
        if re.fullmatch(pattern, stem):
            return Destination(field, (unit,) if unit else ())
    return None


def unit_in_name(column: str) -> str | None:
    """The unit of time that a column's name ends in. `min` is more often a minimum."""
    *stem, last_word = words_of(column).split("_")
    return TIME_UNITS.get(last_word) if stem and last_word != "min" else None
