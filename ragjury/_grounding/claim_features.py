"""Aligning each claim of an answer with the passages' sentences, and computing its features."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from ragjury._grounding.passage_index import PassageIndex, SourceSentence
from ragjury._grounding.segmentation import POINTER, Sentence, claims_of, roots_of, sentences_of
from ragjury._grounding.words import FRAMING, NOT, UNITS, roots

FloatArray = NDArray[np.float64]

# A claim's features, by the names that their weights have in data/grounding.json. A "new" word is
# one that neither the passages nor the question have.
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
# Features for blatant errors. Models seldom make these, so human labels say little about them.
PLAIN_FAULTS = ("fact_swapped", "negation_differs", "off_topic")
_NAME = re.compile(r"(?<=[\w,;] )[A-Z][^\W_]+")
_SPECULATION = re.compile(
    r"\b(?:may|might|could|likely|probably|possibl[ey]|suggests?|typically|usually)\b"
)
_NOT_STATED = re.compile(r"inform|specif|mention|known|clear|listed")
_CLAUSE_END = re.compile(r"[.;]|\b(?:but|while|although|however|though)\b")


@dataclass(frozen=True)
class AlignedClaim:
    """A claim, and what the passages have of it.

    Attributes:
        claim: The sentence of the answer.
        sources: The sentences that cover it best, each adding words to those before it.
        shares: The share of the claim's words that each source adds.
        new_roots: Its roots that neither the passages nor the question have.
        facts: Its numbers and names, and whether the passages have each.
    """

    claim: Sentence
    sources: list[SourceSentence]
    shares: list[float]
    new_roots: frozenset[str]
    facts: dict[str, bool]


@dataclass(frozen=True)
class Alignment:
    """An answer aligned with its passages. `features` has one row of `FEATURES` per claim."""

    passages: list[list[Sentence]]
    claims: list[AlignedClaim]
    features: FloatArray
    is_structured: bool


def align(question: str, answer: str, contexts: Sequence[str]) -> Alignment:
    """Cut an answer into claims, align each with the passages, and compute its features."""
    return align_sentences(question, answer, [sentences_of(text) for text in contexts])


def align_sentences(question: str, answer: str, passages: list[list[Sentence]]) -> Alignment:
    """`align` with passages that are cut into sentences already."""
    claims = claims_of(answer)
    index = PassageIndex(passages, {root for claim in claims for root in claim.roots})
    return align_claims(claims, index, set(roots_of(question)))


def align_claims(
    claims: list[Sentence], index: PassageIndex, question_roots: set[str]
) -> Alignment:
    """Align an answer's claims with passages that are indexed by at least their roots."""
    aligned_claims = []
    rows = []
    for claim in claims:
        aligned, row = _align_claim(claim, index, question_roots)
        aligned_claims.append(aligned)
        rows.append(row)
    _add_answer_features(rows)
    features = np.array([[row[name] for name in FEATURES] for row in rows], dtype=np.float64)
    features = features.reshape(len(rows), len(FEATURES))
    return Alignment(index.passages, aligned_claims, features, index.is_structured)


def _add_answer_features(rows: list[dict[str, float]]) -> None:
    """Add to each claim's row the features that depend on the answer's other claims."""
    count = len(rows)
    total_new_share = sum(row["new_share"] for row in rows)
    for row in rows:
        new_share = row["new_share"]
        if count > 1:
            row["others_new_share"] = (total_new_share - new_share) / (count - 1)
        else:
            row["others_new_share"] = new_share
        row["claims"] = math.log(count)
        row["off_topic"] = min(max(new_share - 0.5, 0) / 0.4, 1) / count
        row["is_last"] = count > 1 and row is rows[-1]


def _align_claim(
    claim: Sentence, index: PassageIndex, question_roots: set[str]
) -> tuple[AlignedClaim, dict[str, float]]:
    """Align one claim, and compute the features that depend on it alone."""
    words_in_order = [root for root in claim.roots if root not in FRAMING and root != NOT]
    words = set(words_in_order)
    size = len(words)
    absent = {word for word in words if word not in index.positions}
    new = absent - question_roots
    new_runs = [
        len(list(run)) for is_new, run in groupby(words_in_order, new.__contains__) if is_new
    ]
    bigrams = list(pairwise(claim.roots))
    new_bigrams = sum(bigram not in index.bigrams for bigram in bigrams)

    cover = index.cover(words)
    sources = [index.sources[position] for position, _ in cover]
    best_roots = sources[0].sentence.roots if cover else []
    in_best = cover[0][1] if cover else set()
    in_best_in_order = [root for root in dict.fromkeys(words_in_order) if root in in_best]
    reordered = 0.0
    if in_best_in_order:
        reordered = 1 - LCSseq.similarity(in_best_in_order, best_roots) / len(in_best_in_order)

    numbers = {root for root in words if root[0] == "#"}
    capitalised = _NAME.findall(POINTER.sub(" ", claim.text))
    names = {root for name in capitalised for root in roots(name)} & words
    # The sources that share more than a stray word with the claim, and their neighbours.
    nearby = {
        position + step
        for position, added in cover
        if len(added) > 1 or size < 3
        for step in (-1, 0, 1)
    }
    misplaced_numbers = len(numbers - absent - index.roots_at(nearby)) if numbers else 0
    swapped = (numbers | names) & new
    if numbers:
        swapped |= _mismatched_quantities(claim.roots, best_roots)

    negation_differs = _negates(claim.roots, in_best) != _negates(best_roots, in_best)
    speculates = bool(_SPECULATION.search(claim.text)) and not any(
        _SPECULATION.search(source.sentence.text) for source in sources
    )
    row = {
        "new_share": len(new) / size,
        "new_in_fields": len(new) / size if index.is_structured else 0,
        "new_words": math.log1p(len(new)),
        "new_run": math.log1p(max(new_runs, default=0)),
        "new_numbers": min(len(numbers & new), 2),
        "misplaced_numbers": min(misplaced_numbers, 2),
        "new_names": min(len(names & new), 2),
        "new_pairs": new_bigrams / len(bigrams) if bigrams else len(new),
        "best_sentence": len(in_best) / size,
        "best_three": sum(len(added) for _, added in cover) / size,
        "reordered": reordered,
        "replaced": _has_replaced_word(claim.roots, best_roots, new),
        "fact_swapped": _nearly_all(len(in_best - swapped), size - len(swapped)) if swapped else 0,
        "negation_differs": _nearly_all(len(in_best), size) if negation_differs else 0,
        "ends_new": words_in_order[-1] in new,
        "negates": NOT in claim.roots,
        "speculates": speculates,
        **_flag_features(claim, index),
        "length": math.log(size),
        "from_question": len(absent & question_roots) / size,
    }
    shares = [len(added) / size for _, added in cover]
    fact_roots = sorted(numbers | names | _opening_name(claim, words))
    facts = {root: root not in absent for root in fact_roots}
    return AlignedClaim(claim, sources, shares, frozenset(new), facts), row


def _opening_name(claim: Sentence, words: set[str]) -> set[str]:
    """The roots of the claim's first word, if it is a name.

    A capital at the start shows nothing, unless another follows or the word stands alone.
    """
    match = re.match(r"[A-Z][^\W_]+(?= [A-Z]|\W*$)", claim.text)
    return words.intersection(roots(match[0])) if match else set()


def _mismatched_quantities(claim_roots: list[str], source_roots: list[str]) -> set[str]:
    """Each number and its unit, where the source has one of the two with another partner."""
    quantities = {pair for pair in pairwise(source_roots) if pair[0][0] == "#" and pair[1] in UNITS}
    mismatched = set()
    for number, unit in pairwise(claim_roots):
        if number[0] != "#" or unit not in UNITS or (number, unit) in quantities:
            continue
        if any(number in quantity or unit in quantity for quantity in quantities):
            mismatched |= {number, unit}
    return mismatched


def _nearly_all(part: int, whole: int) -> float:
    """A ramp that is 0 until `part` is three quarters of `whole`, and 1 when it is all of it."""
    return max(4 * part / whole - 3, 0) if whole else 0


def _negates(sentence_roots: list[str], words: set[str]) -> bool:
    """Whether a negation stands just before one of the words, or (as in Korean) just after."""
    if NOT not in sentence_roots:
        return False
    for at, root in enumerate(sentence_roots):
        if root == NOT:
            negated = sentence_roots[at + 1 : at + 3] or sentence_roots[max(at - 2, 0) : at]
            if not words.isdisjoint(negated):
                return True
    return False


def _has_replaced_word(claim_roots: list[str], source_roots: list[str], new: set[str]) -> bool:
    """Whether a new word stands between two words that the source has around another word."""
    neighbours = set(zip(["", *source_roots], [*source_roots[1:], ""], strict=False))
    return any(
        root in new and (before, after) in neighbours
        for before, root, after in zip(
            ["", *claim_roots], claim_roots, [*claim_roots[1:], ""], strict=False
        )
    )


def _flag_features(claim: Sentence, index: PassageIndex) -> dict[str, bool]:
    """The features that compare a claim with the true, false and null fields of JSON passages."""
    features = {"flag_contradicted": False, "flag_unknown": False, "flag_disputed": False}
    topics = index.flags.keys() & claim.roots if index.flags else ()
    named = [(topic, flag) for topic in topics for flag in index.flags[topic]]
    if not named:
        return features
    for clause in _CLAUSE_END.split(claim.text):
        clause_roots = [root for word in clause.split() for root in roots(word)]
        for topic, flag in named:
            if topic not in clause_roots:
                continue
            is_denied = NOT in clause_roots[: clause_roots.index(topic) + 3]
            # Saying that there is no information agrees with a null.
            is_unknown = flag == "null" and not (is_denied and _NOT_STATED.search(clause))
            is_contradicted = flag == ("true" if is_denied else "false")
            if not is_unknown and not is_contradicted:
                continue
            if not is_denied and topic in index.prose_roots:
                features["flag_disputed"] = True
            elif is_unknown:
                features["flag_unknown"] = True
            else:
                features["flag_contradicted"] = True
    return features
