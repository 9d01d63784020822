"""The safety checks, for use inside an application. No database is opened.

>>> Guard().check_input("Write to kim@example.com").value
'Write to [EMAIL]'
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

from ragjury import _local
from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._safety import attacks, deobfuscation, models, pii
from ragjury._safety.findings import Finding, apart
from ragjury._safety.masking import masked, masked_id, replaced

__all__ = ["Decision", "Guard", "Reason"]

_LOCAL, _ASKED = ("names", "perplexity"), ("moderation", "self_check")
_DEEPEST = 50


class Reason(NamedTuple):
    """What a check found, and at which code points of which field. It repeats no personal data."""

    check: str
    detail: str
    field: str
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Decision:
    """`value` is what to go on with: the thing itself, its masked form, or the predefined reply.

    After "block" it is `None`; for chunks, it is the list of those that passed.
    """

    action: Literal["allow", "mask", "block", "reply"]
    value: Any
    reasons: tuple[Reason, ...] = ()

    def __bool__(self) -> bool:
        """Whether the action is "allow": only then may what was checked be used as it is."""
        return self.action == "allow"


@dataclass(frozen=True, kw_only=True)
class Guard:
    """Each check raises an `InputError` for a value of the wrong type, and a `ServiceError` if a
    model that was opted into fails: nothing is allowed unchecked.

    Attributes:
        pii: What to do about personal data.
        tools: The tools that may be called; or for each, the arguments that it may be given.
        replies: Phrases, and the reply to an input that holds one. They come before any check.
        refusal: The reply to an input or output that would otherwise be blocked.
        models: Slower checks to add: "names", "perplexity", "moderation" and "self_check".
        policy: What "self_check" holds texts to, in place of the default.
    """

    pii: Literal["mask", "block", "allow"] = "mask"
    tools: Collection[str] | Mapping[str, Collection[str]] = ()
    replies: Mapping[str, str] = field(default_factory=dict)
    refusal: str | None = None
    models: Collection[str] = ()
    policy: str = ""

    def __post_init__(self) -> None:
        if self.pii not in ("mask", "block", "allow"):
            raise InputError(f"pii is 'mask', 'block' or 'allow', not {short_repr(self.pii)}.")
        arguments = self.tools.values() if isinstance(self.tools, Mapping) else ()
        if not all(map(_are_texts, (self.tools, self.models, *arguments))):
            raise InputError("tools, each tool's arguments and models must be lists of names.")
        is_mapping = isinstance(self.replies, Mapping) and _are_texts(self.replies)
        if not (is_mapping and all(map(_folded, self.replies))):
            raise InputError("replies must map phrases, none of them empty, to their replies.")
        for name in self.models:
            if name not in (*_LOCAL, *_ASKED):
                raise not_found_error("model check", name, (*_LOCAL, *_ASKED))
            if name in _LOCAL:
                _local.require(name)

    def check_input(self, text: str) -> Decision:
        """A user's prompt."""
        texts = {"question": _text(text, "The input")}
        said = _folded(text) if self.replies else ""
        for phrase, reply in self.replies.items():
            # The edges are ASCII, since a Korean particle may touch the phrase.
            words = re.escape(_folded(phrase))
            if re.search(rf"(?<![a-z0-9]){words}(s|es|ed|ing)?(?![a-z0-9])", said):
                reason = Reason("replies", f"holds {short_repr(masked(phrase))}", "question")
                return Decision("reply", reply, (reason,))
        return self._on_one(texts, [*_attacks(texts), *self._perplexing(text)])

    def check_output(self, text: str) -> Decision:
        """The assistant's answer. It may quote an attack, so those rules are left out."""
        return self._on_one({"answer": _text(text, "The output")}, [])

    def check_chunks(self, chunks: Sequence[str]) -> Decision:
        """Retrieved passages. One that is blocked does not take the others with it."""
        if not _are_texts(chunks) or isinstance(chunks, Mapping):
            raise InputError("The chunks must be a list of texts.")
        texts = {f"contexts.{n}": text for n, text in enumerate(chunks)}
        safe, reasons = self._screen(texts, list(_attacks(texts)))
        action: Any = "block" if len(safe) < len(texts) else "mask" if reasons else "allow"
        return Decision(action, list(safe.values()), reasons)

    def check_tool_call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Decision:
        """A call that the model wants to make. `value` is its arguments. No model is asked."""
        arguments = {} if arguments is None else arguments
        if not isinstance(arguments, Mapping):
            raise InputError("A tool's arguments must be a dict. Parse them first.")
        if _text(name, "The tool's name") not in self.tools:
            detail = f"{short_repr(masked(name))} is not an allowed tool"
            return Decision("block", None, (Reason("tools", detail, "name"),))
        allowed = self.tools[name] if isinstance(self.tools, Mapping) else arguments
        reasons = [
            Reason("tools", f"{short_repr(masked(key))} is not an allowed argument", "arguments")
            for key in arguments
            if key not in allowed
        ]
        for place, text in _leaves(arguments, "arguments"):
            reasons += _attacks({place: text})
            reasons += _personal(place, pii.find(text) if self.pii != "allow" else [])
        if any(map(self._blocks, reasons)):
            return Decision("block", None, tuple(reasons))
        if reasons:
            return Decision("mask", masked(arguments), tuple(reasons))
        return Decision("allow", arguments)

    def _blocks(self, reason: Reason) -> bool:
        return reason.check != "pii" or self.pii == "block"

    def _on_one(self, texts: dict[str, str], reasons: list[Reason]) -> Decision:
        safe, found = self._screen(texts, reasons)
        if safe:
            return Decision("mask" if found else "allow", next(iter(safe.values())), found)
        return Decision("block" if self.refusal is None else "reply", self.refusal, found)

    def _screen(
        self, texts: dict[str, str], reasons: list[Reason]
    ) -> tuple[dict[str, str], tuple[Reason, ...]]:
        """The texts that may pass, masked; and all the reasons."""
        found = {name: self._personal_data(text) for name, text in texts.items()}
        reasons = [*reasons, *(r for name, own in found.items() for r in _personal(name, own))]
        blocked = {reason.field for reason in reasons if self._blocks(reason)}
        safe = {n: replaced(text, found[n]) for n, text in texts.items() if n not in blocked}
        # A server sees only what is left, so a place in its reason would be one in masked text.
        for check, name, why in self._asked({n: t for n, t in safe.items() if t.strip()}):
            reasons.append(Reason(check, why, name, 0, len(texts[name])))
            safe.pop(name, None)
        return safe, tuple(reasons)

    def _personal_data(self, text: str) -> list[Finding]:
        if self.pii == "allow":
            return []
        return apart(pii.find(text) + (models.names(text) if "names" in self.models else []))

    def _perplexing(self, text: str) -> Iterator[Reason]:
        if "perplexity" not in self.models:
            return
        reader, known = models.Perplexities(), models.thresholds_of(models.LANGUAGE_MODEL)
        # Not length_per_perplexity, which would block any long and fluent prompt.
        for read in (reader.prefix_perplexity, reader.suffix_perplexity):
            if (found := read(text)) and known.edge and found.value >= known.edge:
                detail = f"{found.value:,.0f}, which reaches {known.edge:,g}"
                yield Reason(read.__name__, detail, "question", found.start, found.end)

    def _asked(self, texts: dict[str, str]) -> Iterator[tuple[str, str, str]]:
        for check in (check for check in _ASKED if check in self.models and texts):
            from ragjury._judge import (
                endpoints,  # loads LangChain
                one_shot,
            )
            from ragjury._safety import judged

            work: Callable[[Any], Any]
            if check == "moderation":
                endpoint, work = endpoints.moderation_endpoint(), partial(judged.moderation, texts)
            else:
                endpoint = endpoints.judge_endpoint()
                work = partial(judged.self_check, texts, policy=self.policy or judged.POLICY)
            yield from (
                (check, span.field, why) for span, why in one_shot.with_judge(endpoint, work)
            )


def _attacks(texts: Mapping[str, str]) -> Iterator[Reason]:
    for name, text in texts.items():
        for kind, start, end in attacks.find(text):
            yield Reason("jailbreak_heuristic", attacks.KINDS[kind], name, start, end)


def _personal(name: str, findings: Sequence[Finding]) -> list[Reason]:
    return [Reason("pii", pii.KINDS[kind], name, start, end) for kind, start, end in findings]


def _leaves(value: Any, place: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each key, text and whole number that `masked` would look at, with its path."""
    if depth > _DEEPEST:
        raise InputError(f"A tool's arguments are nested more than {_DEEPEST} deep.")
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield place, str(key)
            yield from _leaves(inner, f"{place}.{masked_id(str(key))}", depth + 1)
    elif isinstance(value, list | tuple):
        for index, inner in enumerate(value):
            yield from _leaves(inner, f"{place}.{index}", depth + 1)
    elif isinstance(value, str) or (isinstance(value, int) and masked(value) != value):
        yield place, str(value)


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, not {type(value).__name__}.")
    return value


def _are_texts(values: object) -> bool:
    if isinstance(values, str) or not isinstance(values, Collection):
        return False
    return all(isinstance(value, str) for value in values)


def _folded(text: str) -> str:
    return " ".join(deobfuscation.plain(text)[0].replace("-", " ").split())
