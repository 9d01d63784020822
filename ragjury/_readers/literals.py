"""Parsing a list or an object that a cell holds as text: JSON, or what Python and NumPy print."""

import ast
import json
import re
import warnings
from typing import Any

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_ITEM = re.compile(rf"{_STRING}|-?\d[-+\d.e]*+", re.DOTALL)
_NUMPY_ARRAY = re.compile(rf"\[\s*(?:(?:{_NUMPY_ITEM.pattern})\s*)++\]", re.DOTALL)
# What Python prints but cannot parse: <ObjectType.TEXT: '1'>, and NumPy's missing commas.
_UNPARSABLE = re.compile(
    rf"{_STRING}|(?P<object><[\w.]+[: ][^<>]{{0,200}}>)|(?P<gap>(?<=[)\]}}])\s++(?=[\[{{]|\w+\())"
    # A quote that is never closed ends the search, which would otherwise begin anew at each one.
    r"""|['"].*""",
    re.DOTALL,
)
_LENIENT = json.JSONDecoder(strict=False)
_NUMBERS_AS_TEXT = json.JSONDecoder(parse_float=str, strict=False)
_WRAPPING_CALLS = ("array", "list", "tuple")
_STRUCTURE_START = re.compile(r"""\s*(?:[\[{]|\(['"]|[A-Z]\w*\(\w+=)""")

# What the parsers raise for a text that is not a literal.
NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def may_be_structure(cell: object) -> bool:
    """Whether a cell is a text that begins as a list or an object does."""
    return isinstance(cell, str) and bool(_STRUCTURE_START.match(cell))


def structure_in(cell: Any) -> Any:
    """The list or object that a text spells. Any other cell is returned as it is."""
    if not may_be_structure(cell):
        return cell
    try:
        parsed = parse_literal(cell.strip())
    except NOT_A_LITERAL:
        return cell
    return parsed if isinstance(parsed, list | dict) else cell


def parse_literal(text: str, *, numbers_as_text: bool = False) -> Any:
    """Parse JSON, a printed NumPy array or a Python literal, trying them in that order.

    A printed object such as `Document(page_content='a')` becomes a dict. Nothing is executed.
    """
    try:
        return (_NUMBERS_AS_TEXT if numbers_as_text else _LENIENT).decode(text)
    except json.JSONDecodeError:
        pass
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns of a stray backslash in a literal.
        # NumPy comes before Python's parser, which would join ['a' 'b'] into one item.
        if _NUMPY_ARRAY.fullmatch(text):
            return [
                item if numbers_as_text and item[0] not in "'\"" else ast.literal_eval(item)
                for item in _NUMPY_ITEM.findall(text)
            ]
        try:
            tree = ast.parse(text, mode="eval")
            if not isinstance(tree.body, ast.Subscript):
                return _value_of(tree.body)
        except SyntaxError:
            pass
        return _value_of(ast.parse(_UNPARSABLE.sub(_parsable, text), mode="eval").body)


def _parsable(match: re.Match[str]) -> str:
    if match["object"]:
        return "None"
    return "," if match["gap"] else match[0]


def _value_of(node: ast.expr) -> Any:
    """Evaluate a literal like `ast.literal_eval`, and also `nan`, `np.str_('a')` and objects."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_value_of(item) for item in items]
        case ast.Dict(keys, values):
            return {
                key and _value_of(key): _value_of(item)
                for key, item in zip(keys, values, strict=True)
            }
        case ast.Call(ast.Attribute(ast.Name("np")), [item]):
            return _value_of(item)
        case ast.Call(ast.Name(name), [item]) if name in _WRAPPING_CALLS:
            return _value_of(item)
        case ast.Call(ast.Name(name), [], [_, *_] as keywords):
            return {"type": name} | {keyword.arg: _value_of(keyword.value) for keyword in keywords}
        case ast.Call(ast.Attribute(ast.Name("datetime")) | ast.Name("UUID" | "Timestamp")):
            return ast.unparse(node)
        case ast.Name("nan"):
            return None
    value = ast.literal_eval(node)
    if not isinstance(value, str | int | float | None):
        raise ValueError("not a value that JSON has")
    return value
