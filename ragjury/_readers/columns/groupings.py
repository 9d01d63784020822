"""Noticing the columns that may tell a case's repeats, or a conversation's turns, by other names.

Left as tags, they would let the rows pass for independent cases.
"""

import re
from collections.abc import Iterator

from ragjury._formatting import short_repr
from ragjury._readers.columns.agents import holds_repeats
from ragjury._readers.columns.column import Columns
from ragjury._readers.columns.names import words_of
from ragjury._readers.remedies import ReadWarning
from ragjury._records.case import CONVERSATION

_OF_REPEATS = re.compile(r"(trial|attempt|epoch|rep|repetition|rollout)(_(id|no|number|index))?")
_OF_CASES = re.compile(r"(task|case|sample|question|instance|problem|item|example|test)_id")
_OF_CONVERSATIONS = re.compile(r"(session|thread|chat|conv|dialog|dialogue)_id")


def grouping_warnings(columns: Columns) -> Iterator[ReadWarning]:
    """Warn of the tags that look like a number of repeats, or like a conversation's id."""
    survey, table = columns.survey, columns.survey.table

    def shared_by_rows(pattern: re.Pattern[str]) -> list[str]:
        named = [c.name for c in columns if c.is_free and pattern.fullmatch(words_of(c.name))]
        return [name for name in named if survey.values(name) and not survey.is_unique(name)]

    numbers = [name for name in shared_by_rows(_OF_REPEATS) if holds_repeats(survey, name)]
    if numbers and not columns.holder_of("repeat"):
        mapping = dict.fromkeys(shared_by_rows(_OF_CASES)[:1], "id") | {numbers[0]: "repeat"}
        if len(mapping) > 1 or columns.holder_of("id"):
            yield table.warning(
                f"{short_repr(numbers[0])} is kept as a tag, so its rows may count as separate "
                "cases.",
                table.remedy("If it numbers the repeats of a case", mapping),
            )
    has_conversations = columns.holder_of(CONVERSATION) or CONVERSATION in survey.headers
    for name in () if has_conversations else shared_by_rows(_OF_CONVERSATIONS)[:1]:
        yield table.warning(
            f"Rows share {short_repr(name)}, but count as independent cases.",
            table.remedy("If they are turns of a conversation", {name: CONVERSATION}),
        )
