"""Whether an answer's citations point at passages that support their sentences."""

import re
from collections.abc import Iterator

from ragjury._grounding.claim_features import align
from ragjury._grounding.detector import fast_claims, shipped
from ragjury._grounding.segmentation import LAYOUT, POINTER, claims_of
from ragjury._records.case import Case
from ragjury._records.metric import Claim, Score, Span

_BRACKETS = re.compile(r"[\[【]([^\[\]【】\n]{1,200})[\]】]")
_CODE = re.compile(r"`[^`\n]+`")
_NUMBERED = re.compile(
    r"(?i)\^?(?:(?:passage|doc|document|source)\s+)?(\d{1,2})(?:[-–](\d{1,2}))?\^?"
)


def validity(case: Case) -> Score:
    answer = case.answer or ""
    claims = claims_of(answer)
    # A citation belongs to the last sentence that starts before it.
    cited: dict[int, list[tuple[str, int | None, Span]]] = {}
    passed_over = [found.span() for part in (LAYOUT, _CODE) for found in part.finditer(answer)]
    for brackets in _BRACKETS.finditer(answer) if claims else ():
        place = max(sum(claim.start <= brackets.start() for claim in claims) - 1, 0)
        span, between = (
            Span("answer", *brackets.span()),
            answer[claims[place].end : brackets.start()],
        )
        # Words between the claim and it are a sentence that claims nothing, such as a refusal.
        if any(a <= span.start < b for a, b in passed_over) or re.search(
            r"\w", POINTER.sub("", between)
        ):
            continue
        for name, passage in _cited(brackets[1], case):
            cited.setdefault(place, []).append((name, passage, span))
    if not cited:
        return Score.skipped("The answer cites nothing.")
    verdicts, spans = [], []
    for place, citations in cited.items():
        text = claims[place].text
        together = sorted({passage for _, passage, _ in citations if passage is not None})
        jointly = _supporting(case, text, together)
        for name, passage, span in citations:
            if passage is None:
                verdict = "no such passage"
            else:
                holds = passage in jointly or _supporting(case, text, [passage])
                verdict = "supports it" if holds else "does not support it"
            verdicts.append(Claim(text, f"[{name}]: {verdict}", verdict == "supports it"))
            spans += [span] * (not verdicts[-1].holds and span not in spans)
    return Score.share(verdicts, "citations hold")._replace(spans=spans)


def _cited(inside: str, case: Case) -> Iterator[tuple[str, int | None]]:
    """Each name, and its passage's index. Brackets around plain words cite nothing."""
    ids, size = list(case.context_ids or ()), len(case.contexts or ())
    # Where the ids are numbers too, they are meant only if every cited number is one of them.
    cited = [
        n.strip() for own in _BRACKETS.findall(case.answer or "") for n in re.split("[,;]", own)
    ]
    goes_by_id = all(name in ids for name in cited if name.isdecimal())
    for name in [inside] if inside in ids else map(str.strip, re.split("[,;]", inside)):
        numbered = _NUMBERED.fullmatch(name)
        if name in ids and (goes_by_id or not numbered):
            yield name, ids.index(name) if ids.index(name) < size else None
        elif numbered:
            first = int(numbered[1])
            for number in range(first, max(int(numbered[2] or 0), first) + 1):
                yield str(number), number - 1 if 1 <= number <= size else None
        elif re.fullmatch(r"[^\W\d]\S*[\d_]\S*", name):
            yield name, None


def _supporting(case: Case, claim: str, passages: list[int]) -> set[int]:
    """Those of the passages that the claim rests on, if together they support it."""
    found = align(case.question or "", claim, [(case.contexts or ())[n] for n in passages])
    if not found.claims or (fast_claims(shipped(), found) >= 0).any():
        return set()
    return {
        passages[source.passage]
        for aligned in found.claims
        for source, share in zip(aligned.sources, aligned.shares, strict=True)
        if share >= 0.2
    }
