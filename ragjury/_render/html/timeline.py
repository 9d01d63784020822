"""The words and the layout of a case's timeline, for the templates in `steps/`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ragjury._features.results import Entry, Timeline
from ragjury._formatting import pluralize
from ragjury._records.steps import Step
from ragjury._render.html.outline import DIFFERS, Outline, value_outline
from ragjury.tool_calls import Difference

# A page shows about this many characters of a case's steps. Beyond that, the longest texts are cut.
_MAX_CHARACTERS = 300_000
_MIN_TEXT_LIMIT = 200
_SUMMARY_VALUE_LENGTH = 80

# The tone, the sign and the words of each outcome.
OUTCOMES = {
    "matched": ("good", "✓", "as expected"),
    "wrong_arguments": ("bad", "≠", "wrong arguments"),
    "wrong_tool": ("bad", "≠", "wrong tool"),
    "out_of_order": ("warn", "⇅", "out of order"),
    "missing": ("bad", "✕", "missing"),
    "extra": ("plain", "+", "not expected"),
}


class ArgumentRow(NamedTuple):
    """An argument as it was sent and as it was expected. It is `None` where a call lacks it."""

    name: str
    actual: Outline | None
    expected: Outline | None
    differs: bool


def text_limit(timeline: Timeline) -> int:
    """The length at which a timeline's texts are cut, so that they all fit in a page."""
    lengths = sorted(len(str(value)) for entry in timeline.entries for value in entry.step.values())
    left = _MAX_CHARACTERS
    for position, length in enumerate(lengths):
        share = left // (len(lengths) - position)
        if length > share:
            return max(share, _MIN_TEXT_LIMIT)
        left -= length
    return _MAX_CHARACTERS


def is_cut(timeline: Timeline) -> bool:
    """Whether any of a timeline's texts is too long for the page."""
    return text_limit(timeline) < _MAX_CHARACTERS


def counts(timeline: Timeline) -> str:
    """Count a timeline's steps and calls, and say how the calls compare with the expected ones."""
    steps = timeline.steps
    parts = [pluralize(len(steps), "step")]
    if timeline.has_calls or timeline.is_compared:
        parts.append(pluralize(sum(step["type"] == "tool_call" for step in steps), "tool call"))
    if expected := sum(entry.expected is not None for entry in timeline.entries):
        parts.append(
            f"{timeline.count('matched'):,} of {pluralize(expected, 'expected call')} right"
        )
    if extra := timeline.count("extra"):
        parts.append(f"{extra:,} not expected")
    return " · ".join(parts)


def extra_tools(timeline: Timeline) -> list[tuple[int, Entry, int]]:
    """Each tool's first unexpected call, with its position from 1 and the number of later ones.

    They are often harmless, so they are listed only if nothing else went wrong.
    """
    if any(entry.is_faulty for entry in timeline.entries):
        return []
    by_tool = defaultdict(list)
    for position, entry in enumerate(timeline.entries, 1):
        if entry.outcome == "extra":
            by_tool[entry.step["name"]].append((position, entry))
    return [(*first, len(later)) for first, *later in by_tool.values()]


def measures(step: Step) -> str:
    """A step's model, times and tokens, as far as they are known."""
    parts = [step["model"]] if "model" in step else []
    if "start_ms" in step:
        parts.append(f"at {_duration(step['start_ms'])}")
    if "duration_ms" in step:
        parts.append(f"took {_duration(step['duration_ms'])}")
    if "input_tokens" in step:
        parts.append(f"{step['input_tokens']:,.0f} tokens in")
    if "output_tokens" in step:
        parts.append(f"{step['output_tokens']:,.0f} tokens out")
    return " · ".join(parts)


def _duration(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"


def argument_rows(entry: Entry, limit: int) -> Iterator[ArgumentRow]:
    """A call's arguments beside the expected ones, with the values that differ marked."""
    actual: Any = entry.step.get("arguments", {})
    expected: Any = entry.expected.get("arguments", {}) if entry.expected else {}
    if not (isinstance(actual, Mapping) and isinstance(expected, Mapping)):
        outlines = value_outline(actual, limit), value_outline(expected, limit)
        yield ArgumentRow("arguments", *outlines, differs=True)
        return
    marks: dict[Any, dict[Any, list[str]]] = {}
    for difference in entry.differences:
        for name in difference.keys[:1] or [*actual, *expected]:
            marks.setdefault(name, {})[difference.keys[1:]] = [DIFFERS]
    for name in {**actual, **expected}:
        sent, wanted = (
            value_outline(side[name], limit, marks.get(name)) if name in side else None
            for side in (actual, expected)
        )
        yield ArgumentRow(name, sent, wanted, name in marks)


def describe(difference: Difference) -> str:
    """Say how an argument differs, to follow its name: "was 1, expected 0"."""
    if difference.kind == "missing":
        return f"is missing, expected {_briefly(difference.expected)}"
    if difference.kind == "extra":
        return f"was {_briefly(difference.actual)}, and is not expected"
    return f"was {_briefly(difference.actual)}, expected {_briefly(difference.expected)}"


def _briefly(value: Any) -> str:
    outline = value_outline(value, _SUMMARY_VALUE_LENGTH, {(): [DIFFERS]})
    return outline.preview + ("…" if outline.is_cut else "")
