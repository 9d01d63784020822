"""The system that the demo evaluates: BM25, an optional rerank and an extractive answerer."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any

import bm25s

from ragjury._paths import bundled
from ragjury.text import overlap_tokens

_CANDIDATES = 20
# Below this share of the question's words, no sentence counts as an answer.
_MIN_COVERAGE = 0.25
_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS) | {"many", "much"}
_TOOL_CUES = {
    "save_file": r"\b(save|export)\b|저장",
    "web_search": r"\b(web|latest|news)\b|최신|웹",
    "summary": r"\bsummar|요약",
    "glossary": r"\b(define|mean|meaning)\b|뜻",
}


@dataclass(frozen=True)
class Document:
    """A passage of the demo's corpus, with the title of its paper."""

    id: str
    title: str
    text: str


class Assistant:
    """A small RAG agent: it picks a tool by keyword, retrieves, and answers with a quotation."""

    def __init__(
        self,
        corpus: Sequence[Document],
        glossary: Mapping[str, str],
        *,
        tools: bool = True,
        rerank: bool = True,
        k1: float = 1.5,
        b: float = 0.75,
        prefix: int = 0,
        top_k: int = 5,
        threshold: float = 0,
    ) -> None:
        """Index the corpus.

        `k1` and `b` are BM25's. With a `prefix`, only that many letters of a word are matched. At
        most `top_k` passages are returned, each scoring over the `threshold` share of the best.
        """
        self._corpus = corpus
        self._glossary = glossary
        self._tools = tools
        self._rerank = rerank
        self._prefix = prefix
        self._top_k = top_k
        self._threshold = threshold
        self._index = bm25s.BM25(k1=k1, b=b)
        self._index.index([self._terms(document.text) for document in corpus], show_progress=False)

    def _terms(self, text: str) -> list[str]:
        return [word[: self._prefix or None] for word in _words(text)] or [" "]

    def __call__(self, question: str) -> dict[str, Any]:
        started = time.perf_counter()
        cued = (tool for tool, cue in _TOOL_CUES.items() if re.search(cue, question.lower()))
        tool = next(cued, "paper_search") if self._tools else "paper_search"
        routed = time.perf_counter()
        documents = self._retrieve(question) if tool in ("paper_search", "summary") else []
        answer = self._answer(tool, question, documents)
        if tool not in ("paper_search", "summary"):  # then the tool's own output is the source
            documents = [Document(f"tool:{tool}", tool, answer)]
        return {
            "answer": answer,
            "contexts": [document.text for document in documents],
            "context_ids": [document.id for document in documents],
            "predicted_tool": tool,
            "routing_ms": (routed - started) * 1000,
            "latency_ms": (time.perf_counter() - started) * 1000,
        }

    def _retrieve(self, question: str) -> list[Document]:
        relevance = self._index.get_scores(self._terms(question))
        best = sorted(range(len(self._corpus)), key=lambda index: -relevance[index])[:_CANDIDATES]
        min_relevance = self._threshold * relevance[best[0]]
        documents = [self._corpus[index] for index in best if relevance[index] > min_relevance]
        if self._rerank:
            # Unlike BM25, this sees the title, word forms, and whether the words share a sentence.
            documents.sort(key=lambda document: -_best_sentence(question, [document])[0])
        return documents[: self._top_k]

    def _answer(self, tool: str, question: str, documents: list[Document]) -> str:
        if tool == "glossary":
            entries = (
                text for term, text in self._glossary.items() if term.lower() in question.lower()
            )
            return next(entries, "The glossary has no such term.")
        if tool == "web_search":
            return "That needs a web search, which this demo does not carry out."
        if tool == "save_file":
            return "That would be saved to a file, which this demo does not carry out."
        if tool == "summary" and documents:
            paper = [document for document in self._corpus if document.title == documents[0].title]
            return " ".join(_sentences(document.text)[0] for document in paper[:2])
        coverage, sentence = _best_sentence(question, documents[:1])
        if coverage >= _MIN_COVERAGE:
            return sentence
        is_korean = re.search("[가-힣]", question)
        return "논문에서 근거를 찾지 못했습니다." if is_korean else "The papers do not say."


class System:
    """The assistant as a target, over any corpus: `ragjury run --target demo`."""

    def __init__(self, corpus: Mapping[str, str], **options: Any) -> None:
        documents = [Document(doc, doc.partition("#")[0], text) for doc, text in corpus.items()]
        lines = bundled("data", "demo", "glossary.jsonl").read_text(encoding="utf-8").splitlines()
        glossary = {row["term"]: row["definition"] for row in map(json.loads, lines)}
        self._assistant = Assistant(documents, glossary, **options)
        self.index_fingerprint = sha256(json.dumps(dict(corpus)).encode()).hexdigest()[:16]

    def __call__(self, question: str) -> dict[str, Any]:
        return self._assistant(question)


def _words(text: str) -> list[str]:
    return [word for word in overlap_tokens(text) if word not in _STOP_WORDS]


@lru_cache(maxsize=50_000)
def _roots(text: str) -> frozenset[str]:
    return frozenset(word[:5] if word.isascii() else word[:2] for word in _words(text))


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", text)


def _best_sentence(question: str, documents: list[Document]) -> tuple[float, str]:
    """The sentence that, with its paper's title, covers most of the question; and how much."""
    question_roots = _roots(question)
    covering = (
        (
            len(question_roots & _roots(f"{document.title} {sentence}"))
            / max(len(question_roots), 1),
            sentence,
        )
        for document in documents
        for sentence in _sentences(document.text)
    )
    return max(covering, key=lambda pair: pair[0], default=(0.0, ""))
