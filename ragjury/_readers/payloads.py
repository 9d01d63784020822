"""Finding the text in what applications log: a wrapped answer, passages, or a conversation."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ragjury._formatting import short_repr
from ragjury._readers.literals import structure_in


class TextKind(NamedTuple):
    """Where a payload keeps one kind of text: under which keys, and in whose message."""

    keys: tuple[str, ...]
    role: str


_CONTENT_KEYS = ("content", "text", "message", "messages")
# The types of a message's parts that are text, rather than a picture or a tool's call.
_TEXT_PARTS = ("text", "input_text", "output_text")
_ANSWER_KEYS = (
    *("answer", "final_answer", "output", "output_text", "response", "result", "reply"),
    *("completion", "generated_text", "generation", "choices", *_CONTENT_KEYS),
)
QUESTION = TextKind(
    ("question", "query", "input", "user_input", "query_str", "prompt", *_CONTENT_KEYS), "user"
)
ANSWER = TextKind(_ANSWER_KEYS, "assistant")
REFERENCE = TextKind(
    ("reference", "ground_truth", "expected_output", "expected_response", *_ANSWER_KEYS),
    "assistant",
)

_PASSAGE_KEYS = (
    *("page_content", "pageContent", "content", "text", "chunk", "chunk_text", "passage"),
    *("context", "snippet", "body", "document.content", "document", "node", "kwargs"),
    *("payload", "_source", "documents", "docs", "chunks", "passages", "contexts", "results"),
)
_ID_KEYS = ("id", "doc_id", "document_id", "chunk_id", "passage_id", "doc_uri", "document.id")
# What `str()` gives for one of LangChain's documents.
_PRINTED_DOCUMENT = re.compile(
    r"page_content=(['\"])(?P<text>.*?)\1(?: metadata=\{.*+(?<=\}))?", re.DOTALL
)

_ROLES = {
    "user": ("user", "human", "customer", "question", "query", "input", "q", "사용자", "고객"),
    "assistant": (
        *("assistant", "ai", "bot", "chatbot", "agent", "gpt", "model"),
        *("answer", "response", "output", "a", "어시스턴트", "상담원"),
    ),
    "system": ("system",),
}
_ROLE_OF_SPEAKER = {speaker: role for role, speakers in _ROLES.items() for speaker in speakers}
_SPEAKER = re.compile(
    rf"(?:^|\n|\s\|\s)[ \t]*(?P<speaker>{'|'.join(_ROLE_OF_SPEAKER)})[ \t]*[:：]", re.IGNORECASE
)
# These also begin lines inside a turn, so they are speakers only in a text that begins with one.
_HEADINGS = frozenset(
    {"q", "a", "question", "answer", "query", "response", "input", "output", "model"}
)
# On one line, only the two plainest words are safe to take for speakers.
_INLINE_SPEAKER = re.compile(r"(?:^|\s)(?P<speaker>User|Assistant):")


def text_in(value: Any, kind: TextKind) -> str | None:
    """The text of an object or a list of messages, if it has one under a usual key."""
    if isinstance(value, str):
        inner = structure_in(value)
        return (text_in(inner, kind) if isinstance(inner, dict) else None) or value
    if isinstance(value, Mapping):
        found = (text_in(value[key], kind) for key in kind.keys if value.get(key) is not None)
        return next((text for text in found if text is not None), None)
    if not isinstance(value, list):
        return None
    objects = [item for item in value if isinstance(item, Mapping)]
    if messages := [item for item in objects if role_of(item) == kind.role]:
        return text_in(messages[-1], kind)
    if parts := [str(item.get("text", "")) for item in objects if item.get("type") in _TEXT_PARTS]:
        return "\n".join(parts)
    return text_in(value[0], kind) if len(value) == 1 else None


def passages_in(value: Any) -> Iterator[Any]:
    """The passages in objects and in lists of lists, in their order."""
    if isinstance(value, Mapping):
        key = next((key for key in _PASSAGE_KEYS if value.get(key) is not None), None)
        if key is None:
            raise ValueError(f"no usual key holds the text of the passage {short_repr(value)}.")
        yield from passages_in(value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _passages_in_item(item)
    elif isinstance(value, str) and (printed := _PRINTED_DOCUMENT.fullmatch(value)):
        yield printed["text"]
    else:
        yield value


def _passages_in_item(item: Any) -> Iterator[Any]:
    match item:
        case [str() | {} as passage, float()]:  # A vector store's hit and its score.
            yield from passages_in(passage)
        case [str(title), [*sentences]] if all(isinstance(part, str) for part in sentences):
            yield f"{title}\n{' '.join(part.strip() for part in sentences)}"
        case _:
            yield from passages_in(item)


def ids_in(value: Sequence[Any]) -> Iterator[Any]:
    """The ids in objects and in lists of lists, in their order."""
    for item in value:
        match item:
            case [str(doc_id), float()]:  # An id and its score.
                yield doc_id
            case list():
                yield from ids_in(item)
            case {}:
                yield next((item[key] for key in _ID_KEYS if key in item), item)
            case _:
                yield item


def turns_in(value: Any) -> list[tuple[Any, Any]] | None:
    """The (role, content) of each turn of a conversation, or `None` if it is not one."""
    if isinstance(value, str):
        return _turns_in_text(value.strip())
    if not isinstance(value, list):
        return None
    turns = []
    for item in value:
        item_turns = _turns_in_item(item)
        if item_turns is None:
            return None
        turns += item_turns
    return turns


def _turns_in_item(item: Any) -> list[tuple[Any, Any]] | None:
    match item:
        case {"role": role, "content": str() | int() | float() | None as content}:
            return [(role, content)]
        case {} if role := role_of(item):
            text = text_in(item, TextKind((*_CONTENT_KEYS, "value", "data"), role))
            return None if text is None else [(role, text)]
        case {}:
            turns = [(_role_named(key), text) for key, text in item.items() if _role_named(key)]
            return turns if turns and all(isinstance(text, str) for _, text in turns) else None
        case [str(speaker), str(text)] if len(speaker) > 1 and (role := _role_named(speaker)):
            return [(role, text)]
        case [str(question), str(answer)]:
            return [("user", question), ("assistant", answer)]
        case str():
            return _turns_in_text(item.strip())
    return None


def _turns_in_text(text: str) -> list[tuple[Any, Any]] | None:
    """The turns of a transcript in which each begins with its speaker, as in "User: Hello"."""
    speakers = list(_SPEAKER.finditer(text))
    if not speakers or speakers[0].start() > 0:
        return None
    if speakers[0]["speaker"].casefold() not in _HEADINGS:
        speakers = [match for match in speakers if match["speaker"].casefold() not in _HEADINGS]
    if len(speakers) == 1 and (inline := list(_INLINE_SPEAKER.finditer(text))):
        speakers = inline if inline[0].start() == 0 else speakers
    ends = [match.start() for match in speakers[1:]] + [len(text)]
    return [
        (_role_named(match["speaker"]), text[match.end() : end])
        for match, end in zip(speakers, ends, strict=True)
    ]


def role_of(message: Mapping[str, Any]) -> str | None:
    """Whether a message is of the `user`, the `assistant` or the `system`, if it says so."""
    speakers = (message.get(key) for key in ("role", "speaker", "from", "sender", "type"))
    return next(filter(None, map(_role_named, speakers)), None)


def _role_named(speaker: object) -> str | None:
    """The role of a speaker such as "Human", or of a class such as LangChain's `AIMessage`."""
    return _ROLE_OF_SPEAKER.get(str(speaker).casefold().removesuffix("message"))
