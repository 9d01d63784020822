"""The public grounding sets, split by source, and synthetic errors made from their passages."""

import json
import random
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ragjury._grounding.claim_features import Alignment, FloatArray
from ragjury._grounding.models import ENGLISH_NLI, CrossEncoders, Pairs
from ragjury.text import sentences

Row = dict[str, Any]
_NAME = r"(?<=[a-z,] )[A-Z][a-z]{3,}"


def rows_of(folder: Path, name: str, *, held_out: bool) -> list[Row]:
    """The held-out or the development rows of one set.

    A quarter of the sources is held out, by their hash. CLAPNQ's source is the article.
    """
    lines = (folder / "grounding" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [{"source": row.get("title"), **row} for row in map(json.loads, filter(None, lines))]
    return [row for row in rows if _is_held_out(row["source"]) == held_out]


def _is_held_out(source: str) -> bool:
    return sha256(source.encode()).digest()[0] % 4 == 0


def synthetic_rows(rows: list[Row]) -> Iterator[Row]:
    """Answers made of a passage's sentence: copied, with one thing changed, or from elsewhere.

    Models' own errors are seldom this blatant, so human labels alone would leave them unlearnt.
    """
    rng = random.Random(0)
    prose_rows = {row["source"]: row for row in rows if not row["contexts"][0].startswith("{")}
    sentences_by_source = {
        source: [
            sentence
            for text in row["contexts"]
            for sentence in sentences(text)
            if 30 < len(sentence) < 160
        ]
        for source, row in prose_rows.items()
    }
    all_sentences = [sentence for pool in sentences_by_source.values() for sentence in pool]
    names = [name for sentence in all_sentences for name in re.findall(_NAME, sentence)]
    changes: dict[str, tuple[str, Callable[[re.Match[str]], str]]] = {
        "number": (r"\b\d{2,4}\b", lambda match: str(int(match[0]) + rng.randint(3, 40))),
        "name": (_NAME, lambda match: rng.choice(names)),
        "roles": (
            rf"({_NAME})(\b.* [a-z]+ )({_NAME})",
            lambda match: match[3] + match[2] + match[1],
        ),
        "negation": (
            r"\b(is|are|was|were|will|can|has)( not)?\b",
            lambda match: match[1] if match[2] else f"{match[1]} not",
        ),
    }
    for source, pool in sentences_by_source.items():
        answers = [("copy", sentence) for sentence in rng.sample(pool, min(len(pool), 4))]
        answers.append(("stray", rng.choice(all_sentences)))
        for kind, (pattern, change) in changes.items():
            rewritten = [re.sub(pattern, change, sentence, count=1) for sentence in pool]
            if changed := [sentence for sentence in rewritten if sentence not in pool]:
                answers.append((kind, rng.choice(changed)))
        for kind, answer in answers:
            is_unsupported = kind != "copy"
            yield prose_rows[source] | {
                "answer": answer,
                "spans": [[0, len(answer)]] if is_unsupported else [],
                "hallucinated": is_unsupported,
                "synthetic": kind,
            }


def overlaps(row: Row, alignment: Alignment) -> FloatArray:
    """The characters that each of CLAPNQ's sentences (rows) shares with each of ours (columns)."""
    text = row["contexts"][0]
    ours = alignment.passages[0]
    shared = []
    end = 0
    for sentence in row["context_sentences"]:
        start = text.index(sentence, end)
        end = start + len(sentence)
        shared.append([max(min(end, other.end) - max(start, other.start), 0) for other in ours])
    return np.array(shared, float)


def sentence_labels(row: Row, alignment: Alignment) -> FloatArray:
    """For each of our sentences, the share of it that people selected."""
    shared = overlaps(row, alignment)
    selected = np.array(row["sentence_selected"] or [0] * len(shared))
    return np.asarray(selected @ shared / np.maximum(shared.sum(axis=0), 1))


class CachedModels:
    """The model tier's models, with the NLI outputs cached in the temporary folder."""

    def __init__(self) -> None:
        self._models = CrossEncoders()
        self._folder = Path(tempfile.gettempdir(), "ragjury-grounding")
        self._folder.mkdir(exist_ok=True)

    def _path(self, *key: object) -> Path:
        return self._folder / sha256(json.dumps(key).encode()).hexdigest()

    def infer(self, pairs: Sequence[Pairs]) -> list[FloatArray]:
        results = []
        for case_pairs in pairs:
            if uncached := [
                pair for pair in case_pairs if not self._path(ENGLISH_NLI, pair).exists()
            ]:
                outputs = self._models.infer([uncached])[0].tolist()
                for pair, logits in zip(uncached, outputs, strict=True):
                    self._path(ENGLISH_NLI, pair).write_text(json.dumps(logits))
            cached = [json.loads(self._path(ENGLISH_NLI, pair).read_text()) for pair in case_pairs]
            results.append(np.array(cached))
        return results

    def rank(self, pairs: Sequence[Pairs]) -> list[FloatArray | None]:
        return self._models.rank(pairs)
