"""No regular expression of the project backtracks for ever.

For each loop in a pattern, a text is made that leads to the loop, goes round it forty times and
then fails to match. If the loop can split that text in many ways, the search never ends.
"""

import ast
import importlib
import pkgutil
import re
from contextlib import suppress
from pathlib import Path
from re import _constants as op
from re import _parser

import pytest

import evaluators
import ragjury
from ragjury.text import is_refusal
from tests.support.fuzzing import no_hang

pytestmark = pytest.mark.slow
_LOOPS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
_CHARACTERS = "a1 A.-_,\n가"


def project_patterns():
    """The patterns that modules hold, and those that are written in a call of `re`."""
    patterns = set()
    for package in (ragjury, evaluators):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            source = Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8")
            if "\nimport re\n" not in source:
                continue
            for value in vars(importlib.import_module(found.name)).values():
                held = value if isinstance(value, tuple | list) else [value]
                patterns |= {item for item in held if isinstance(item, re.Pattern)}
            for node in ast.walk(ast.parse(source)):
                match node:
                    case ast.Call(ast.Attribute(ast.Name("re")), [ast.Constant(str(text)), *_]):
                        with suppress(re.error):
                            patterns.add(re.compile(text))
    return [pattern for pattern in patterns if isinstance(pattern.pattern, str)]


def _parts(kind, value):
    """The sequences inside a node of a parsed pattern."""
    if kind is op.BRANCH:
        return value[1]
    if kind is op.ATOMIC_GROUP:
        return [value]
    return [value[-1]] if kind in (*_LOOPS, op.SUBPATTERN) else []


def _characters(kind, value):
    """Some characters that a node for one character takes."""
    if kind is op.LITERAL:
        return chr(value)
    named = [chr(item if part is op.LITERAL else item[0]) for part, item in _named(kind, value)]
    one = re._compiler.compile(_parser.SubPattern(_parser.State(), [(kind, value)]))
    return "".join(filter(one.match, dict.fromkeys([*_CHARACTERS, *named[:3]])))


def _named(kind, value):
    return [item for item in value if item[0] in (op.LITERAL, op.RANGE)] if kind is op.IN else []


def _example(nodes, choice):
    """A text that the nodes are likely to match. `choice` picks among branches and characters."""
    text = ""
    for kind, value in nodes:
        if parts := _parts(kind, value):
            count = max(value[0], choice % 2) if kind in _LOOPS else 1
            text += _example(parts[choice % len(parts)], choice) * count
        elif kind in (op.LITERAL, op.NOT_LITERAL, op.IN, op.ANY):
            characters = _characters(kind, value) or "a"
            text += characters[choice % len(characters)]
    return text


def loops(nodes, before=""):
    """For each long loop, the text that leads to it and several that go round it once."""
    for position, (kind, value) in enumerate(nodes):
        for part in _parts(kind, value):
            lead = before + _example(nodes[:position], 0) if _has_loop(kind, value) else ""
            if kind in _LOOPS and value[1] > 20:
                yield from {(lead, _example(part, choice)) for choice in range(6)}
            yield from loops(part, lead)


def _has_loop(kind, value):
    return kind in _LOOPS or any(_has_loop(*node) for part in _parts(kind, value) for node in part)


def stumbling_texts(pattern, rounds):
    found = set(loops(_parser.parse(pattern.pattern, pattern.flags)))
    return [lead + round_ * rounds + end for lead, round_ in found for end in ("\0", '"\n!')]


def test_the_texts_go_round_a_loop_and_then_fail():
    assert "id=aaa\0" in stumbling_texts(re.compile(r"id=(\w+\s?)+$"), 3)


def test_no_pattern_backtracks_for_ever():
    patterns = project_patterns()
    assert len(patterns) > 300
    for pattern in patterns:
        for text in stumbling_texts(pattern, 40):
            with no_hang(f"{pattern.pattern!r} on {text!r}"):
                pattern.search(text)
                pattern.fullmatch(text)


@pytest.mark.parametrize("piece", [".", "?", "문서에"])
def test_a_model_that_repeats_itself_does_not_stall_the_search_for_a_refusal(piece):
    with no_hang():
        assert not is_refusal(f"It is {piece * 100_000}x")
