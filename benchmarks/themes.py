"""How well grouping by wording finds known groups, with public texts as stand-ins for comments.

Run: python -m benchmarks.themes DATA_FOLDER [--tune]

A simulated queue has eight true themes, whose sizes fall as 1, 1/2, 1/3 and so on, and a fifth of
its texts are one-offs. The themes are CLINC150's intents, or the articles of KorQuAD's questions.
`--tune` tries thresholds on every other intent. The figures are from the remaining ones.
"""

import json
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks.measuring import print_table
from ragjury._statistics import topics
from ragjury._statistics.themes import group_texts

THEMES = 8
ONE_OFF_SHARE = 0.2
QUEUES = 100
Pool = dict[str, list[str]]
Grouper = Callable[[Sequence[str]], list[list[int]]]


class Quality(NamedTuple):
    """BCubed precision and recall, in which a text that is left out is a group by itself."""

    precision: float
    recall: float
    f1: float
    finds_commonest: float


def intents(folder: Path, *, for_tuning: bool) -> Pool:
    data = json.loads((folder / "labels" / "clinc150.json").read_text(encoding="utf-8"))
    pool = defaultdict(list)
    for text, intent in data["train"] + data["val"] + data["test"]:
        pool[intent].append(text)
    return {intent: pool[intent] for intent in sorted(pool)[0 if for_tuning else 1 :: 2]}


def korean_articles(folder: Path) -> Pool:
    (file,) = (path for path in (folder / "qa").iterdir() if "korquad" in path.name.lower())
    return {
        article["title"]: [qa["question"] for part in article["paragraphs"] for qa in part["qas"]]
        for article in json.loads(file.read_text(encoding="utf-8"))["data"]
    }


def simulated_queue(pool: Pool, size: int, seed: int) -> tuple[list[str], list[str]]:
    """Texts in random order, and their true themes."""
    rng = random.Random(seed)
    weights = [1 / rank for rank in range(1, THEMES + 1)]
    sizes = [round(size * (1 - ONE_OFF_SHARE) * weight / sum(weights)) for weight in weights]
    themes = rng.sample([name for name in pool if len(pool[name]) >= sizes[0]], THEMES)
    rows = [
        (text, theme)
        for theme, count in zip(themes, sizes, strict=True)
        for text in rng.sample(pool[theme], count)
    ]
    others = [name for name in pool if name not in themes]
    rows += [(rng.choice(pool[name]), name) for name in rng.sample(others, size - len(rows))]
    rng.shuffle(rows)
    return [text for text, _ in rows], [theme for _, theme in rows]


def quality(groups: list[list[int]], truth: list[str]) -> Quality:
    true_sizes = Counter(truth)
    alone = set(range(len(truth))).difference(*groups)
    precisions, recalls = [], []
    for group in [*groups, *([row] for row in alone)]:
        counts = Counter(truth[row] for row in group)
        precisions += [counts[truth[row]] / len(group) for row in group]
        recalls += [counts[truth[row]] / true_sizes[truth[row]] for row in group]
    precision, recall = fmean(precisions), fmean(recalls)
    largest = max(groups, key=len, default=[])
    commonest = true_sizes.most_common(1)[0][0]
    is_found = sum(truth[row] == commonest for row in largest) > len(largest) / 2
    return Quality(precision, recall, 2 * precision * recall / (precision + recall), is_found)


def by_wording(texts: Sequence[str], **thresholds: float) -> list[list[int]]:
    return group_texts(texts, {}, **thresholds).new


def in_two_halves(texts: Sequence[str], **thresholds: float) -> list[list[int]]:
    """Group the first half, and then the rest with what that left out, as a second visit does."""
    groups = by_wording(texts[: len(texts) // 2], **thresholds)
    rest = sorted(set(range(len(texts))).difference(*groups))
    known = {number: [texts[row] for row in group] for number, group in enumerate(groups)}
    later = group_texts([texts[row] for row in rest], known, **thresholds)
    for place, number in later.joined.items():
        groups[number].append(rest[place])
    return groups + [[rest[place] for place in group] for group in later.new]


def by_k_means(texts: Sequence[str]) -> list[list[int]]:
    """The topics of the drift report, as a baseline."""
    numbers = topics.clusters(topics.compact(topics.word_vectors(texts))).tolist()
    return [[row for row, its in enumerate(numbers) if its == number] for number in set(numbers)]


def measure(grouper: Grouper, pool: Pool, size: int, queues: int = QUEUES) -> list[Quality]:
    simulated = (simulated_queue(pool, size, seed) for seed in range(queues))
    return [quality(grouper(texts), truth) for texts, truth in simulated]


def tune(pool: Pool) -> None:
    """Print the mean F1 of each pair of thresholds, grouping at once and in two halves."""
    rows = []
    for min_mean, min_nearest in product((0.03, 0.05, 0.07, 0.1, 0.15), (0.2, 0.3, 0.4)):
        cells = []
        for grouper in (by_wording, in_two_halves):
            tried = partial(grouper, min_mean=min_mean, min_nearest=min_nearest)
            found = [each for size in (30, 100, 300) for each in measure(tried, pool, size, 15)]
            cells.append(f"{fmean(each.f1 for each in found):.3f}")
        rows.append([min_mean, min_nearest, *cells])
    print_table(["Mean similarity", "Nearest similarity", "At once", "In two halves"], rows)


def main(folder: Path) -> None:
    """Print the quality on the intents that tuning never saw and on Korean, and the time."""
    english, korean = intents(folder, for_tuning=False), korean_articles(folder)
    settings: list[tuple[str, Pool, int, str, Grouper]] = [
        ("CLINC150", english, 30, "by wording", by_wording),
        ("CLINC150", english, 30, "k-means", by_k_means),
        ("CLINC150", english, 100, "by wording", by_wording),
        ("CLINC150", english, 100, "by wording, in two halves", in_two_halves),
        ("CLINC150", english, 100, "k-means", by_k_means),
        ("CLINC150", english, 300, "by wording", by_wording),
        ("CLINC150", english, 300, "k-means", by_k_means),
        ("KorQuAD", korean, 100, "by wording", by_wording),
        ("KorQuAD", korean, 100, "k-means", by_k_means),
    ]
    rows = []
    for name, pool, size, method, grouper in settings:
        found = measure(grouper, pool, size)
        mean = Quality(*map(fmean, zip(*found, strict=True)))
        margin = 1.96 * stdev(each.f1 for each in found) / len(found) ** 0.5
        numbers = [f"{mean.precision:.2f}", f"{mean.recall:.2f}", f"{mean.f1:.2f} ± {margin:.2f}"]
        rows.append([name, size, method, *numbers, f"{mean.finds_commonest:.0%}"])
    header = ["Texts", "Per queue", "Method", "Precision", "Recall", "F1", "Finds the commonest"]
    print_table(header, rows)

    texts = [text for of_intent in english.values() for text in of_intent]
    started = time.process_time()
    by_wording(texts)
    print(f"\nGrouping {len(texts):,} texts took {time.process_time() - started:.1f} CPU seconds.")


if __name__ == "__main__":
    if "--tune" in sys.argv:
        tune(intents(Path(sys.argv[1]), for_tuning=True))
    else:
        main(Path(sys.argv[1]))
