"""What a column can be read as: a field, with options such as a unit, or a tag, or nothing."""

import re
from dataclasses import dataclass

from ragjury._readers.cells import MILLISECONDS_PER_UNIT, TIME_UNITS
from ragjury._readers.table import plain_name
from ragjury._records.case import CONVERSATION, GOLDEN_FIELDS, OUTPUT_FIELDS

TAG = "tag"
IGNORE = "ignore"

TIME_FIELDS = ("latency_ms", "routing_ms", "first_token_ms")
TEXT_FIELDS = ("question", "answer", "reference")
PASSAGE_FIELDS = ("contexts", "reference_contexts")
ID_LIST_FIELDS = ("context_ids", "relevant_ids")
# A whole conversation. It is not stored as such, but gives the steps and other fields.
MESSAGES = "messages"
# A column with one of these names may well hold something else, so its content decides.
AGENT_FIELDS = (MESSAGES, "steps", "tool_calls", "reference_tool_calls", "repeat")

# The text is taken as it is written, even if it looks like JSON or holds escapes.
AS_IS = "as_is"
# A text is one passage, whatever separators it holds.
ONE = "one"
# A placeholder such as "TODO" counts as an empty cell.
NO_PLACEHOLDERS = "no_placeholders"
# A row in which the cell is empty is left out.
SKIP_EMPTY = "skip_empty"
# A closing row that reads "Total" or the like is left out.
NO_TOTALS = "no_totals"
# A conversation's question is its first request, or else its last, with the rest as the history.
WHOLE = "whole"
LAST_TURN = "last_turn"
# Less of this score is better.
LOWER = "lower"
# The options that split a text into a list, each with its pattern.
SEPARATORS = {
    "pipe": r"\|+",
    "semicolon": ";",
    "comma": ",",
    "slash": "/",
    "line": r"\n",
    "blank_line": r"\n\s*\n(?:-{3,}\s*\n)?|\n-{3,}\s*\n",
}


def is_field(name: str) -> bool:
    """Whether a plain column name is one of RagJury's own field names."""
    return (
        name in GOLDEN_FIELDS
        or name in OUTPUT_FIELDS
        or name == MESSAGES
        or bool(re.fullmatch(r"scores|(scores\.|expected_|predicted_).+", name))
    )


def options_of(field: str) -> tuple[str, ...]:
    """The options that may follow a field's name, each after a colon."""
    if field in TIME_FIELDS:
        return tuple(MILLISECONDS_PER_UNIT)
    if field in PASSAGE_FIELDS:
        return (ONE, *SEPARATORS, AS_IS, NO_PLACEHOLDERS)
    if field in ID_LIST_FIELDS:
        return (*SEPARATORS, AS_IS)
    if field == "reference":
        return (*SEPARATORS, AS_IS, NO_PLACEHOLDERS, SKIP_EMPTY)
    if field == "question":
        return (AS_IS, NO_PLACEHOLDERS, SKIP_EMPTY, NO_TOTALS)
    if field in TEXT_FIELDS:
        return (AS_IS, NO_PLACEHOLDERS, SKIP_EMPTY)
    if field == MESSAGES:
        return (WHOLE, LAST_TURN, SKIP_EMPTY)
    if field == "id":
        return (AS_IS, SKIP_EMPTY, NO_TOTALS)
    return (LOWER,) if field.startswith("scores.") else ()


@dataclass(frozen=True)
class Destination:
    """The right-hand side of `--map`, such as `answer`, `latency_ms:s` or `tag`."""

    field: str
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ":".join((self.field, *self.options))

    @classmethod
    def parse(cls, text: str) -> "Destination | None":
        """The destination that a text spells, if it spells one."""
        if plain_name(text).startswith("scores."):
            # A score's name keeps its letter case, and may hold a colon.
            field = f"scores.{text.partition('.')[2].strip()}"
            name = field.removesuffix(f":{LOWER}")
            return cls(name, (LOWER,) if name != field else ()) if is_field(name) else None
        field, *options = map(plain_name, text.split(":"))
        stem, _, unit = field.rpartition("_")
        if f"{stem}_ms" in TIME_FIELDS and unit in TIME_UNITS and unit != "ms":
            field, options = f"{stem}_ms", [unit, *options]
        if field in TIME_FIELDS:
            options = [TIME_UNITS.get(option, option) for option in options]
        if not (is_field(field) or field in (TAG, IGNORE, CONVERSATION)):
            return None
        if field.startswith(("expected_", "predicted_")):
            return cls(plain_name(text))
        return cls(field, tuple(options)) if set(options) <= set(options_of(field)) else None

    def with_option(self, option: str) -> "Destination":
        """The same field with one more option, in place of any that it contradicts."""
        groups = (MILLISECONDS_PER_UNIT, (ONE, *SEPARATORS), (WHOLE, LAST_TURN))
        rivals = next((group for group in groups if option in group), (option,))
        kept = (other for other in self.options if other not in rivals)
        return Destination(self.field, (*kept, option))
