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


class Router:
    def __init__(self, rules: dict[str, list[str]], examples: list[str], threshold: float) -> None:
        lines = [line for name in examples for line in (HERE / name).read_text().splitlines()]
        rows = [json.loads(line) for line in lines]
        self.rules, self.threshold = rules, threshold
        # Every intent is as likely, however many examples it has.
        self.model = make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.05, fit_prior=False))
        self.model.fit([row["question"] for row in rows], [row["expected_intent"] for row in rows])

    def __call__(self, question: str) -> dict[str, str]:
        text = f" {' '.join(words(question))} "
        for intent, keywords in self.rules.items():
            if any(f" {keyword.lower()} " in text for keyword in keywords):
                return {"predicted_intent": intent}
        chances = self.model.predict_proba([question])[0]
        is_sure = chances.max() >= self.threshold
        intent = str(self.model.classes_[chances.argmax()]) if is_sure else OUT_OF_SCOPE
        return {"predicted_intent": intent}


def words(text: str | None) -> list[str]:
    return re.findall(r"[\w']+", (text or "").lower())


def mine_rules(parameters: dict[str, Any], cases: list[Case], failed: list[Case]) -> dict[str, Any]:
    """Add the pairs of words that belong to one intent alone, and would mend two failures."""

    def pairs(case: Case) -> set[str]:
        return {" ".join(pair) for pair in pairwise(words(case.question))}

    intents = defaultdict(list)
    for case in cases:
        for pair in pairs(case):
            intents[pair].append(case.expected["intent"])
    rules = parameters["rules"]
    for pair, mended in sorted(Counter(pair for case in failed for pair in pairs(case)).items()):
        own = intents[pair]
        if mended >= 2 and len(own) >= 4 and len(set(own)) == 1 and own[0] != OUT_OF_SCOPE:
            rules.setdefault(own[0], []).append(pair)
    return {"rules": rules}


def retrain(parameters: dict[str, Any], failed: list[Case], round: int) -> dict[str, Any] | None:
    """Add the failed cases to the examples. Each round has its own file, so a rollback is whole."""
    name = f"learnt-{round}.jsonl"
    rows = [
        {"question": case.question, "expected_intent": case.expected["intent"]}
        for case in failed
        if case.expected["intent"] != OUT_OF_SCOPE
    ]
    (HERE / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {"examples": [*parameters["examples"], name]} if rows else None
