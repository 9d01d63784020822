"""Each claim of an answer against the passages' sentences, and the features that this gives."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from ragjury._grounding.segmentation import POINTER, Sentence, claims_of, sentences_of
from ragjury._grounding.words import FRAMING, NOT, UNITS, roots

Table = NDArray[np.float64]

FEATURES = {
    "new_share": "the share of its words that are in no passage and not in the question",
    "new_in_fields": "that share, where the passages are structured data",
    "new_words": "log of 1 + the number of those words",
    "new_run": "log of 1 + the most of them in a row",
    "new_numbers": "its numbers that no passage has, up to 2",
    "misplaced_numbers": "its numbers that the passages have, but not where its words are, up to 2",
    "new_names": "its capitalised words that no passage has, up to 2",
    "new_pairs": "the share of its pairs of neighbouring words that no passage has",
    "best_sentence": "the share of its words in the passages' best sentence",
    "best_three": "the same in the best three",
    "reordered": "the share of its words in the best sentence that come in another order there",
    "replaced": "1 if a new word stands between two that the best sentence has around another",
    "ends_new": "1 if its last word is new",
    "negates": "1 if it has a negation",
    "speculates": "1 if it guesses or infers (may, likely, suggests) and its sources do not",
    "is_last": "1 for the last of several claims",
    "flag_contradicted": "1 if it names a true or false field and says the opposite",
    "flag_unknown": "1 if it names a field that is null",
    "flag_disputed": "1 if it does either, but another field's text has the same word",
    "length": "log of its number of words",
    "from_question": "the share of its words that only the question has",
    "others_new_share": "the new share of the answer's other claims",
    "claims": "log of the answer's number of claims",
    "fact_swapped": "if a number, unit or name differs: how nearly one sentence has the rest",
    "negation_differs": "if just one of the two negates: how nearly one sentence has all its words",
    "off_topic": "how far its new share is above a half, over the answer's number of claims",
}
# The plain faults, which models seldom make and people's labels therefore say little about.
PLAIN_FAULTS = ("fact_swapped", "negation_differs", "off_topic")
_NAME = re.compile(r"(?<=[\w,;] )[A-Z][^\W_]+")
_GUESS = re.compile(
    r"\b(?:may|might|could|likely|probably|possibl[ey]|suggests?|typically|usually)\b"
)
_UNSAID = re.compile(r"inform|specif|mention|known|clear|listed")
_CLAUSE_END = re.compile(r"[.;]|\b(?:but|while|although|however|though)\b")


@dataclass(frozen=True)
class Source:
    """A sentence of the passage with this index."""

    passage: int
    sentence: Sentence


@dataclass(frozen=True)
class Aligned:
    """`sources` are what covers the claim best, each adding to those before it."""

    claim: Sentence
    sources: list[Source]
    # The share of the claim's words that each of them adds.
    shares: list[float]
    new: frozenset[str]
    # Its numbers and names, and whether the passages have each.
    facts: dict[str, bool]


@dataclass(frozen=True)
class Alignment:
    """`features` has a row a claim."""

    passages: list[list[Sentence]]
    claims: list[Aligned]
    features: Table
    is_structured: bool


class _Context:
    def __init__(self, passages: list[list[Sentence]], wanted: set[str]) -> None:
        self.sources = [Source(n, s) for n, sentences in enumerate(passages) for s in sentences]
        self.flags = [source.sentence for source in self.sources if source.sentence.flag]
        self.is_structured = any(source.sentence.is_field for source in self.sources)
        # For each of the answer's roots, the sentences that have it.
        self.places: dict[str, list[int]] = {}
        self.pairs: set[tuple[str, str]] = set()
        for place, source in enumerate(self.sources):
            own = source.sentence.roots
            if shared := wanted.intersection(own):
                self.pairs.update(pairwise(own))
                for root in shared:
                    self.places.setdefault(root, []).append(place)

    def cover(self, words: set[str]) -> list[tuple[int, set[str]]]:
        """Up to three sentences, each with the most words that those before it lack."""
        found: list[tuple[int, set[str]]] = []
        left = words & self.places.keys()
        while left and len(found) < 3:
            counts = Counter(chain.from_iterable(map(self.places.__getitem__, left)))
            place = max(sorted(counts), key=counts.__getitem__)
            found.append((place, left.intersection(self.sources[place].sentence.roots)))
            left = left - found[-1][1]
        return found


def align(question: str, answer: str, contexts: Sequence[str]) -> Alignment:
    claims, passages = claims_of(answer), [sentences_of(text) for text in contexts]
    context = _Context(passages, {root for claim in claims for root in claim.roots})
    asked = {root for word in question.split() for root in roots(word)}
    aligned, rows = [], []
    for claim in claims:
        found, row = _one(claim, context, asked)
        aligned.append(found)
        rows.append(row)
    shares = [row["new_share"] for row in rows]
    for row in rows:
        others = (
            (sum(shares) - row["new_share"]) / (len(rows) - 1) if rows[1:] else row["new_share"]
        )
        row |= {"others_new_share": others, "claims": math.log(len(rows))}
        row["off_topic"] = min(max(row["new_share"] - 0.5, 0) / 0.4, 1) / len(rows)
        row["is_last"] = row is rows[-1] and len(rows) > 1
    table = np.array([[row[name] for name in FEATURES] for row in rows], dtype=np.float64)
    return Alignment(
        passages, aligned, table.reshape(len(rows), len(FEATURES)), context.is_structured
    )


def _one(claim: Sentence, context: _Context, asked: set[str]) -> tuple[Aligned, dict[str, float]]:
    ordered = [root for root in claim.roots if root not in FRAMING and root != NOT]
    words = set(ordered)
    absent = words - context.places.keys()
    new, size = absent - asked, len(words)
    cover = context.cover(words)
    best = context.sources[cover[0][0]].sentence.roots if cover else []
    in_best = cover[0][1] if cover else set()
    numbers = {root for root in words if root[0] == "#"}
    names = {root for name in _NAME.findall(POINTER.sub(" ", claim.text)) for root in roots(name)}
    names &= words
    near = {p + step for p, shared in cover if len(shared) > 1 or size < 3 for step in (-1, 0, 1)}
    pairs = list(pairwise(claim.roots))
    kept = [root for root in dict.fromkeys(ordered) if root in in_best]
    sources = [context.sources[place] for place, _ in cover]
    swapped = (numbers | names) & new | (_miscounted(claim.roots, best) if numbers else set())
    row = {
        "new_share": len(new) / size,
        "new_in_fields": len(new) / size * context.is_structured,
        "new_words": math.log1p(len(new)),
        "new_run": math.log1p(
            max(
                (len(list(run)) for is_new, run in groupby(ordered, new.__contains__) if is_new),
                default=0,
            )
        ),
        "new_numbers": min(len(numbers & new), 2),
        "misplaced_numbers": min(
            sum(near.isdisjoint(context.places[n]) for n in numbers - absent), 2
        ),
        "new_names": min(len(names & new), 2),
        "new_pairs": sum(pair not in context.pairs for pair in pairs) / len(pairs)
        if pairs
        else len(new),
        "best_sentence": len(in_best) / size,
        "best_three": sum(len(shared) for _, shared in cover) / size,
        "reordered": 1 - LCSseq.similarity(kept, best) / len(kept) if kept else 0,
        "replaced": _is_replaced(claim.roots, best, new),
        "fact_swapped": _nearly_all(len(in_best - swapped), size - len(swapped)) if swapped else 0,
        "negation_differs": _nearly_all(len(in_best), size)
        * (_denies(claim.roots, in_best) != _denies(best, in_best)),
        "ends_new": ordered[-1] in new,
        "negates": NOT in claim.roots,
        "speculates": bool(_GUESS.search(claim.text))
        and not any(_GUESS.search(s.sentence.text) for s in sources),
        **_flags(claim, context),
        "length": math.log(size),
        "from_question": len(absent & asked) / size,
    }
    facts = {
        root: root not in absent for root in sorted(numbers | names | _opening_name(claim, words))
    }
    return Aligned(
        claim, sources, [len(shared) / size for _, shared in cover], frozenset(new), facts
    ), row


def _opening_name(claim: Sentence, words: set[str]) -> set[str]:
    """A capital at the start shows nothing, unless another follows or the word stands alone."""
    found = re.match(r"[A-Z][^\W_]+(?= [A-Z]|\W*$)", claim.text)
    return words.intersection(roots(found[0])) if found else set()


def _miscounted(own: list[str], source: list[str]) -> set[str]:
    """Numbers with their units, where the source has one of the two with another partner."""
    counted = {pair for pair in pairwise(source) if pair[0][0] == "#" and pair[1] in UNITS}
    return {
        root
        for number, unit in pairwise(own)
        if number[0] == "#" and unit in UNITS and (number, unit) not in counted
        if any(number == n or unit == u for n, u in counted)
        for root in (number, unit)
    }


def _nearly_all(part: int, whole: int) -> float:
    """From 0 at three quarters to 1 at all."""
    return max(4 * part / whole - 3, 0) if whole else 0


def _denies(said: list[str], words: set[str]) -> bool:
    """Whether a negation stands just before one of the words, or as in Korean just after."""
    return NOT in said and any(
        root == NOT and not words.isdisjoint(said[at + 1 : at + 3] or said[max(at - 2, 0) : at])
        for at, root in enumerate(said)
    )


def _is_replaced(own: list[str], source: list[str], new: set[str]) -> bool:
    around = set(zip(["", *source], [*source[1:], ""], strict=False))
    return any(
        root in new and (before, after) in around
        for before, root, after in zip(["", *own], own, [*own[1:], ""], strict=False)
    )


def _flags(claim: Sentence, context: _Context) -> dict[str, bool]:
    found = dict.fromkeys(("flag_contradicted", "flag_unknown", "flag_disputed"), False)
    # The last word of a key is what it is about; those before it only narrow it.
    named = [field for field in context.flags if field.key and field.key[-1] in claim.roots]
    for clause in _CLAUSE_END.split(claim.text) if named else ():
        said = [root for word in clause.split() for root in roots(word)]
        for field in (field for field in named if field.key[-1] in said):
            is_denied = NOT in said[: said.index(word := field.key[-1]) + 3]
            is_unknown = field.flag == "null" and not (is_denied and _UNSAID.search(clause))
            if is_unknown or field.flag == ("true" if is_denied else "false"):
                others = (context.sources[place].sentence for place in context.places.get(word, ()))
                is_said = not is_denied and any(not other.is_field for other in others)
                kind = "disputed" if is_said else "unknown" if is_unknown else "contradicted"
                found[f"flag_{kind}"] = True
    return found
