"""Inputs for fuzzing: texts from awkward pieces, and valid documents with a few random faults."""

import copy
import json
import signal
from contextlib import contextmanager

from hypothesis import given, settings
from hypothesis import strategies as st

from ragjury import InputError

# Far more than any of these inputs needs, even on a busy machine.
_MAX_CPU_SECONDS = 10
_ODD_TEXTS = [
    *("", " ", "\n", "\0", "\ud800", "٣", "²", "İ", "😀", "수", "N/A", "nan", "inf", "1e999", "-1"),
    *("[", "{", "[]", "{}", "[1]", '{"a": 1}', "[{}]", "{[1]: 2}", '"', "'", "\\", "%", "=", "."),
    *("9" * 5_000, "[" * 300, "x" * 600, '"\\ud800"', '["\\u0000"]', '{"\\ud800": NaN}', "[NaN]"),
]
ODD_VALUES = st.sampled_from(
    [
        *(None, True, False, 0, -1, 2, 0.5, 1e308, 10**30, 10**400, float("nan"), float("inf")),
        *([], {}, [None], [[]], [{}], [1], ["a"], [["a"]], {"a": None}, {"": {}}, {"a": [1]}),
        *_ODD_TEXTS,
    ]
)


def fuzzed(*strategies):
    """Like `given`, with a quarter of the profile's examples, since the parsers are many."""
    fewer = settings(max_examples=settings().max_examples // 4)
    return lambda test: fewer(given(*strategies)(test))


def texts(pieces, max_pieces=8):
    """Texts that are made of a parser's own pieces, given with spaces between, and of odd ones."""
    own = st.sampled_from([*pieces.split(), " "])
    piece = st.one_of(own, own, own, own, st.sampled_from(_ODD_TEXTS))
    return st.lists(piece, max_size=max_pieces).map("".join)


def _places(node):
    """Each value inside a document, as its container and its key."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key])


@st.composite
def damaged(draw, documents):
    """One of the documents, with up to three values replaced, removed, moved or quoted."""
    holder = [copy.deepcopy(draw(st.sampled_from(documents)))]
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(holder[0])) or [(holder, 0)]
        container, key = draw(st.sampled_from(places))
        fault = draw(st.sampled_from(["odd", "odd", "odd", "removed", "moved", "listed", "quoted"]))
        if fault == "removed" and container is not holder:
            del container[key]
        elif fault == "moved":
            other, other_key = draw(st.sampled_from(places))
            container[key] = copy.deepcopy(other[other_key])
        elif fault == "listed":
            container[key] = [container[key]]
        elif fault == "quoted":
            container[key] = json.dumps(container[key])
        else:
            container[key] = copy.deepcopy(draw(ODD_VALUES))
    return holder[0]


@st.composite
def damaged_bytes(draw, contents):
    """One of the contents, with up to three stretches cut out or overwritten."""
    content = draw(st.sampled_from(contents))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, 999)) * len(content) // 1_000
        end = start + draw(st.sampled_from([0, 1, 1, 4, 40, len(content)]))
        noise = draw(st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b"<", b",", b"9" * 30]))
        content = content[:start] + noise + content[end:]
    return content


@contextmanager
def no_hang(what="The call"):
    """Fail instead of running for ever. The signal also interrupts a regular expression."""

    def give_up(*_):
        raise SystemExit(f"{what} seems to run for ever.")

    earlier = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MAX_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def read_or_refused(read, *arguments, refusal=InputError, **options):
    """What a parser returns, or `None` if it refuses the input with a message that can be shown."""
    try:
        with no_hang():
            return read(*arguments, **options)
    except refusal as error:
        message = str(error)
        assert message.strip()
        assert "Traceback" not in message
        assert "set_int_max_str_digits" not in message
        return None


def assert_storable(value):
    """Check that both databases can hold a value as JSON."""
    text = json.dumps(value, allow_nan=False, ensure_ascii=False)
    assert "\\u0000" not in text.replace("\\\\", "")
    text.encode()
