"""The public grounding sets, split by source; and plain faults made from their passages."""

import json
import random
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ragjury._grounding.claim_features import Alignment, Table
from ragjury._grounding.models import ENGLISH_NLI, Networks, Pairs
from ragjury.text import sentences

Row = dict[str, Any]
_NAME = r"(?<=[a-z,] )[A-Z][a-z]{3,}"


def rows_of(folder: Path, name: str, *, held_out: bool) -> list[Row]:
    """A quarter of the sources is held out, by their hash. CLAPNQ's source is the article."""
    lines = (folder / "grounding" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [{"source": row.get("title"), **row} for row in map(json.loads, filter(None, lines))]
    return [r for r in rows if (sha256(r["source"].encode()).digest()[0] % 4 == 0) == held_out]


def made_up(rows: list[Row]) -> Iterator[Row]:
    """A passage's sentence as an answer: as it is, with one thing changed, or from elsewhere.

    Models' own faults are seldom this plain, so people's labels alone would leave them unlearnt.
    """
    rng = random.Random(0)
    prose = {r["source"]: r for r in rows if not r["contexts"][0].startswith("{")}
    pool = {
        source: [s for text in row["contexts"] for s in sentences(text) if 30 < len(s) < 160]
        for source, row in prose.items()
    }
    everything = [sentence for own in pool.values() for sentence in own]
    names = [name for sentence in everything for name in re.findall(_NAME, sentence)]
    changes: dict[str, tuple[str, Callable[[re.Match[str]], str]]] = {
        "number": (r"\b\d{2,4}\b", lambda found: str(int(found[0]) + rng.randint(3, 40))),
        "name": (_NAME, lambda found: rng.choice(names)),
        "roles": (rf"({_NAME})(\b.* [a-z]+ )({_NAME})", lambda m: m[3] + m[2] + m[1]),
        "negation": (
            r"\b(is|are|was|were|will|can|has)( not)?\b",
            lambda m: m[1] + " not" * (not m[2]),
        ),
    }
    for source, own in pool.items():
        answers = [("copy", sentence) for sentence in rng.sample(own, min(len(own), 4))]
        answers.append(("stray", rng.choice(everything)))
        for kind, (pattern, change) in changes.items():
            changed = [re.sub(pattern, change, sentence, count=1) for sentence in own]
            if fitting := [sentence for sentence in changed if sentence not in own]:
                answers.append((kind, rng.choice(fitting)))
        for kind, answer in answers:
            said = {"answer": answer, "spans": [[0, len(answer)]] * (kind != "copy")}
            yield prose[source] | said | {"hallucinated": kind != "copy", "made_up": kind}


def overlaps(row: Row, found: Alignment) -> Table:
    """The characters that each of CLAPNQ's sentences (rows) shares with each of ours."""
    text, theirs, end = row["contexts"][0], [], 0
    for sentence in row["context_sentences"]:
        start = text.index(sentence, end)
        theirs.append((start, end := start + len(sentence)))
    ours = found.passages[0]
    return np.array(
        [[max(min(b, s.end) - max(a, s.start), 0) for s in ours] for a, b in theirs], float
    )


def sentence_labels(row: Row, found: Alignment) -> Table:
    """For each of our sentences, the share of it that people selected."""
    shared = overlaps(row, found)
    selected = np.array(row["sentence_selected"] or [0] * len(shared))
    return np.asarray(selected @ shared / np.maximum(shared.sum(axis=0), 1))


class Remembering:
    """The networks, with the slow one's outputs kept in the temporary folder for the next run."""

    def __init__(self) -> None:
        self._networks = Networks()
        self._folder = Path(tempfile.gettempdir(), "ragjury-grounding")
        self._folder.mkdir(exist_ok=True)

    def _path(self, *key: object) -> Path:
        return self._folder / sha256(json.dumps(key).encode()).hexdigest()

    def infer(self, pairs: Sequence[Pairs]) -> list[Table]:
        found = []
        for own in pairs:
            if new := [pair for pair in own if not self._path(ENGLISH_NLI, pair).exists()]:
                for pair, said in zip(new, self._networks.infer([new])[0].tolist(), strict=True):
                    self._path(ENGLISH_NLI, pair).write_text(json.dumps(said))
            found.append(
                np.array([json.loads(self._path(ENGLISH_NLI, p).read_text()) for p in own])
            )
        return found

    def rank(self, pairs: Sequence[Pairs]) -> list[Table | None]:
        return self._networks.rank(pairs)
