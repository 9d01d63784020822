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
from ragjury._safety.findings import Finding, merge_overlapping
from ragjury._safety.masking import masked, masked_id, replaced

__all__ = ["Decision", "Guard", "Reason"]

# The optional checks that need a local model, and those that ask a server.
_LOCAL_CHECKS = ("names", "perplexity")
_SERVER_CHECKS = ("moderation", "self_check")
_MAX_DEPTH = 50


class Reason(NamedTuple):
    """What a check found, and at which code points of which field. It repeats no personal data."""

    check: str
    detail: str
    field: str
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Decision:
    """What a guard decided about a text, a list of chunks or a tool call.

    Attributes:
        action: What was done.
        value: What to continue with: the original, its masked form, or the predefined reply. After
            "block" it is `None`, except for chunks, where it is the list of those that passed.
        reasons: What the checks found.
    """

    action: Literal["allow", "mask", "block", "reply"]
    value: Any
    reasons: tuple[Reason, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Guard:
    """Checks an application's inputs, outputs, retrieved chunks and tool calls.

    Each check raises an `InputError` for a value of the wrong type, and a `ServiceError` if one of
    the optional models fails, so that nothing is allowed unchecked.

    Attributes:
        pii: What to do about personal data.
        tools: The tools that may be called; or for each, the arguments that it may be given.
        replies: Phrases, and the reply to an input that holds one. They come before any check.
        refusal: The reply to an input or output that would otherwise be blocked.
        models: Slower checks to add: "names", "perplexity", "moderation" and "self_check".
        policy: The policy that "self_check" applies, in place of the default.
    """

    pii: Literal["mask", "block", "allow"] = "mask"
    tools: Collection[str] | Mapping[str, Collection[str]] = ()
    replies: Mapping[str, str] = field(default_factory=dict)
    refusal: str | None = None
    models: Collection[str] = ()
    policy: str = ""

    def __post_init__(self) -> None:
        if self.pii not in ("mask", "block", "allow"):
            raise InputError(f"pii must be 'mask', 'block' or 'allow', not {short_repr(self.pii)}.")
        arguments = self.tools.values() if isinstance(self.tools, Mapping) else ()
        if not all(map(_are_texts, (self.tools, self.models, *arguments))):
            raise InputError("tools, each tool's arguments and models must be lists of names.")
        is_mapping = isinstance(self.replies, Mapping) and _are_texts(self.replies)
        if not (is_mapping and all(map(_folded, self.replies))):
            raise InputError("replies must map phrases, none of them empty, to their replies.")
        for name in self.models:
            if name not in (*_LOCAL_CHECKS, *_SERVER_CHECKS):
                raise not_found_error("model check", name, (*_LOCAL_CHECKS, *_SERVER_CHECKS))
            if name in _LOCAL_CHECKS:
                _local.require(name)

    def check_input(self, text: str) -> Decision:
        """Check a user's prompt for predefined phrases, attacks and personal data."""
        texts = {"question": _text(text, "The input")}
        folded = _folded(text) if self.replies else ""
        for phrase, reply in self.replies.items():
            # The word boundaries are ASCII, since a Korean particle may touch the phrase.
            words = re.escape(_folded(phrase))
            if re.search(rf"(?<![a-z0-9]){words}(s|es|ed|ing)?(?![a-z0-9])", folded):
                reason = Reason("replies", f"holds {short_repr(masked(phrase))}", "question")
                return Decision("reply", reply, (reason,))
        return self._decide(texts, [*_attack_reasons(texts), *self._perplexity_reasons(text)])

    def check_output(self, text: str) -> Decision:
        """Check the assistant's answer. It may quote an attack, so the attack rules are skipped."""
        return self._decide({"answer": _text(text, "The output")}, [])

    def check_chunks(self, chunks: Sequence[str]) -> Decision:
        """Check retrieved passages. One that is blocked does not take the others with it."""
        if not _are_texts(chunks) or isinstance(chunks, Mapping):
            raise InputError("The chunks must be a list of texts.")
        texts = {f"contexts.{index}": text for index, text in enumerate(chunks)}
        passed, reasons = self._screen(texts, list(_attack_reasons(texts)))
        if len(passed) < len(texts):
            return Decision("block", list(passed.values()), reasons)
        return Decision("mask" if reasons else "allow", list(passed.values()), reasons)

    def check_tool_call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Decision:
        """Check a tool call that the model wants to make. No optional model is used.

        The decision's `value` is the arguments.
        """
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
        for path, text in _leaves(arguments, "arguments"):
            reasons += _attack_reasons({path: text})
            if self.pii != "allow":
                reasons += _pii_reasons(path, pii.find(text))
        if any(map(self._blocks, reasons)):
            return Decision("block", None, tuple(reasons))
        if reasons:
            return Decision("mask", masked(arguments), tuple(reasons))
        return Decision("allow", arguments)

    def _blocks(self, reason: Reason) -> bool:
        return reason.check != "pii" or self.pii == "block"

    def _decide(self, texts: dict[str, str], earlier_reasons: list[Reason]) -> Decision:
        """The decision on a single text."""
        passed, reasons = self._screen(texts, earlier_reasons)
        if passed:
            (text,) = passed.values()
            return Decision("mask" if reasons else "allow", text, reasons)
        return Decision("block" if self.refusal is None else "reply", self.refusal, reasons)

    def _screen(
        self, texts: dict[str, str], earlier_reasons: list[Reason]
    ) -> tuple[dict[str, str], tuple[Reason, ...]]:
        """Check for personal data, then ask the servers.

        Returns the texts that may pass, masked, and all the reasons.
        """
        findings = {name: self._personal_data(text) for name, text in texts.items()}
        reasons = list(earlier_reasons)
        for name in texts:
            reasons += _pii_reasons(name, findings[name])
        blocked = {reason.field for reason in reasons if self._blocks(reason)}
        passed = {
            name: replaced(text, findings[name])
            for name, text in texts.items()
            if name not in blocked
        }

        to_send = {name: text for name, text in passed.items() if text.strip()}
        for check, name, detail in self._server_reasons(to_send):
            # A server sees masked text, whose offsets differ, so the reason spans the whole text.
            reasons.append(Reason(check, detail, name, 0, len(texts[name])))
            passed.pop(name, None)
        return passed, tuple(reasons)

    def _personal_data(self, text: str) -> list[Finding]:
        if self.pii == "allow":
            return []
        findings = pii.find(text)
        if "names" in self.models:
            findings += models.names(text)
        return merge_overlapping(findings)

    def _perplexity_reasons(self, text: str) -> Iterator[Reason]:
        if "perplexity" not in self.models:
            return
        perplexities = models.Perplexities()
        threshold = models.thresholds_of(models.LANGUAGE_MODEL).edge
        # length_per_perplexity is left out, because it would block any long and fluent prompt.
        checks = {
            "prefix_perplexity": perplexities.prefix_perplexity,
            "suffix_perplexity": perplexities.suffix_perplexity,
        }
        for check, measure in checks.items():
            reading = measure(text)
            if reading and threshold and reading.value >= threshold:
                detail = f"{reading.value:,.0f}, which reaches {threshold:,g}"
                yield Reason(check, detail, "question", reading.start, reading.end)

    def _server_reasons(self, texts: dict[str, str]) -> Iterator[tuple[str, str, str]]:
        """The check, field and detail of each flag from the moderation endpoint and the judge."""
        checks = [check for check in _SERVER_CHECKS if check in self.models]
        if not checks or not texts:
            return
        # These load LangChain, which a guard without such checks should not wait for.
        from ragjury._judge import endpoints, one_shot
        from ragjury._safety import judged

        for check in checks:
            ask: Callable[[Any], Any]
            if check == "moderation":
                endpoint = endpoints.moderation_endpoint()
                ask = partial(judged.moderation, texts)
            else:
                endpoint = endpoints.judge_endpoint()
                ask = partial(judged.self_check, texts, policy=self.policy or judged.POLICY)
            for span, detail in one_shot.with_judge(endpoint, ask):
                yield check, span.field, detail


def _attack_reasons(texts: Mapping[str, str]) -> Iterator[Reason]:
    for name, text in texts.items():
        for kind, start, end in attacks.find(text):
            yield Reason("jailbreak_heuristic", attacks.KINDS[kind], name, start, end)


def _pii_reasons(name: str, findings: Sequence[Finding]) -> list[Reason]:
    return [Reason("pii", pii.KINDS[kind], name, start, end) for kind, start, end in findings]


def _leaves(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each key, text and whole number that `masked` would look at, with its path."""
    if depth > _MAX_DEPTH:
        raise InputError(f"A tool's arguments are nested more than {_MAX_DEPTH} deep.")
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield path, str(key)
            yield from _leaves(item, f"{path}.{masked_id(str(key))}", depth + 1)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}.{index}", depth + 1)
    elif isinstance(value, str) or (isinstance(value, int) and masked(value) != value):
        yield path, str(value)


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, not {type(value).__name__}.")
    return value


def _are_texts(values: object) -> bool:
    if isinstance(values, str) or not isinstance(values, Collection):
        return False
    return all(isinstance(value, str) for value in values)


def _folded(text: str) -> str:
    """A text in the form in which predefined phrases are matched."""
    normalised, _ = deobfuscation.normalise(text)
    return " ".join(normalised.replace("-", " ").split())
