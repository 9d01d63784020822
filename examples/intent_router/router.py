"""An intent router: keyword rules first, then a small classifier with an out-of-scope threshold."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from ragjury import Case

HERE = Path(__file__).parent
OUT_OF_SCOPE = "oos"
# A word pair becomes a rule if it occurs in at least this many cases, and this many failed ones.
MIN_CASES_PER_RULE = 4
MIN_FAILURES_PER_RULE = 2


class Router:
    """The system under test. The study's parameters are the arguments of its constructor."""

    def __init__(self, rules: dict[str, list[str]], examples: list[str], threshold: float) -> None:
        lines = [line for name in examples for line in (HERE / name).read_text().splitlines()]
        rows = [json.loads(line) for line in lines]
        self.rules = rules
        self.threshold = threshold
        # Every intent has the same prior, however many examples it has.
        self.model = make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.05, fit_prior=False))
        self.model.fit([row["question"] for row in rows], [row["expected_intent"] for row in rows])

    def __call__(self, question: str) -> dict[str, str]:
        text = f" {' '.join(words(question))} "
        for intent, keywords in self.rules.items():
            if any(f" {keyword.lower()} " in text for keyword in keywords):
                return {"predicted_intent": intent}
        probabilities = self.model.predict_proba([question])[0]
        is_sure = probabilities.max() >= self.threshold
        intent = str(self.model.classes_[probabilities.argmax()]) if is_sure else OUT_OF_SCOPE
        return {"predicted_intent": intent}


def words(text: str | None) -> list[str]:
    """Split a text into lower-case words."""
    return re.findall(r"[\w']+", (text or "").lower())


def word_pairs(case: Case) -> set[str]:
    """Return the pairs of adjacent words in a case's question."""
    return {" ".join(pair) for pair in pairwise(words(case.question))}


def mine_rules(parameters: dict[str, Any], cases: list[Case], failed: list[Case]) -> dict[str, Any]:
    """Add a rule for each word pair that belongs to one intent alone, and would fix failures."""
    intents_by_pair = defaultdict(list)
    for case in cases:
        for pair in word_pairs(case):
            intents_by_pair[pair].append(case.expected["intent"])
    failures_by_pair = Counter(pair for case in failed for pair in word_pairs(case))

    rules = parameters["rules"]
    for pair, failures in sorted(failures_by_pair.items()):
        intents = intents_by_pair[pair]
        is_frequent = failures >= MIN_FAILURES_PER_RULE and len(intents) >= MIN_CASES_PER_RULE
        if is_frequent and len(set(intents)) == 1 and intents[0] != OUT_OF_SCOPE:
            rules.setdefault(intents[0], []).append(pair)
    return {"rules": rules}


def retrain(parameters: dict[str, Any], failed: list[Case], round: int) -> dict[str, Any] | None:
    """Add the failed cases to the examples, in a file per round so that a rollback drops them."""
    name = f"learnt-{round}.jsonl"
    rows = [
        {"question": case.question, "expected_intent": case.expected["intent"]}
        for case in failed
        if case.expected["intent"] != OUT_OF_SCOPE
    ]
    (HERE / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {"examples": [*parameters["examples"], name]} if rows else None
