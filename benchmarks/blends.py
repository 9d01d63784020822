"""How well a blend of 50 labels follows people on MTRAG, and whether estimates with one cover.

Run: python -m benchmarks.blends [DATA_FOLDER]
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import ragjury
from benchmarks.measuring import print_table, scratch_folder
from ragjury._core.workspace import open_workspace
from ragjury._features.blends import question_key
from ragjury._features.meta_eval.blending import folds_of, usable_columns, why_declined
from ragjury._features.results import load_results
from ragjury._statistics import ranks, ridge
from ragjury._statistics.intervals import Values
from ragjury._statistics.ppi import correct
from ragjury._statistics.ranks import Groups

SYSTEMS = ("gpt-4o", "llama-3.1-405b")
CRITERIA = ("faithfulness", "completeness", "appropriateness", "naturalness")
LABELS = 50
DRAWS = 300
SAMPLES = 1_000
CASES = 2_000


class Fit(NamedTuple):
    """What `review blend` makes of some labels."""

    columns: list[int]
    fitted: ridge.CrossValidation
    is_offered: bool


def fit(
    scores: Values,
    labels: Values,
    signs: Values,
    bounds: tuple[float, float],
    units: Groups,
    keys: list[str],
) -> Fit:
    """Take the steps of `offer_blend` on scores that are already loaded."""
    columns = usable_columns(scores)
    folds = folds_of(units, keys)
    fitted = ridge.cross_validate(scores[:, columns], labels, signs[columns], bounds, folds)
    of_blend = ranks.spearman(fitted.blend_held_out, labels, units)
    of_single = ranks.rho(fitted.single_held_out, labels), None, None
    return Fit(columns, fitted, why_declined(fitted.blend, of_blend, of_single) is None)


def load_mtrag(folder: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    """Each answer with its default metrics and mean ratings, and each metric's direction."""
    frames = []
    with scratch_folder():
        for name in (*SYSTEMS, "reference"):
            run = ragjury.evaluate(folder / f"{name}.jsonl", folder / "golden.jsonl", name=name)
            frames.append(run.cases().reset_index().assign(run=name))
        workspace = open_workspace()
        results = load_results(workspace, workspace.run(name))
    signs = {name: 1 if each.metric.higher_is_better else -1 for name, each in results.items()}
    ratings = pd.read_csv(folder / "ratings.csv").pivot_table("value", ["run", "id"], "criterion")
    return pd.concat(frames).join(ratings.add_prefix("rated "), on=["run", "id"]), signs


def draws_on(answers: pd.DataFrame, signs: dict[str, int], criterion: str) -> list[object]:
    """Fit on the answers to some random questions, and score on those to all the others."""
    scores = answers[list(signs)].to_numpy(np.float64)
    labels = answers[f"rated {criterion}"].to_numpy(np.float64)
    directions = np.array(list(signs.values()), dtype=np.float64)
    keys = np.array([question_key("", question) for question in answers["question"]])
    questions = np.unique(keys, return_inverse=True)[1]
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(DRAWS):
        places = rng.permutation(questions.max() + 1)[questions]
        drawn = np.argsort(places + rng.random(len(places)))[:LABELS]
        others = ~np.isin(questions, questions[drawn])
        columns, fitted, is_offered = fit(
            scores[drawn], labels[drawn], directions, (1, 4), questions[drawn], list(keys[drawn])
        )
        unseen = scores[others][:, columns]
        single = unseen[:, fitted.best_column] * directions[columns][fitted.best_column]
        single = np.nan_to_num(single, nan=np.nanmean(single))
        of_blend = ranks.rho(fitted.blend.predict(unseen), labels[others]) or 0
        outcomes.append((of_blend, ranks.rho(single, labels[others]) or 0, is_offered))
    blend, single, offered = np.array(outcomes).T
    is_offered = offered > 0
    low, high = np.percentile(blend, [5, 95])
    return [
        criterion,
        f"{blend.mean():.3f} ({low:.2f} to {high:.2f})",
        f"{single.mean():.3f}",
        f"{offered.mean():.0%}",
        f"{blend[is_offered].mean():.3f}" if is_offered.any() else "–",
        f"{single[is_offered].mean():.3f}" if is_offered.any() else "–",
    ]


def coverage(
    title: str,
    informative: int,
    noise: float,
    size: int,
    *,
    yes_no: bool = False,
    tied: bool = False,
) -> list[object]:
    """Estimate a run of 20 metrics from the very labels that its blend was fitted on."""
    rng = np.random.default_rng(0)
    bounds = (0, 1) if yes_no else (1, 5)
    outcomes = []
    for sample in range(SAMPLES):
        quality = rng.normal(size=CASES)
        scores = rng.normal(0, noise, (CASES, 20))
        scores[:, :informative] += quality[:, None]
        if tied:  # Three metrics that pass most answers, so that most answers have the same blend.
            scores = (scores[:, :3] > -1).astype(np.float64)
        signs = np.ones(scores.shape[1])
        labels = (quality > -0.5) * 1.0 if yes_no else (3 + quality).round().clip(1, 5)
        keys = [question_key(f"{sample} {case}", None) for case in range(size)]
        _, fitted, is_offered = fit(
            scores[:size], labels[:size], signs, bounds, np.arange(size), keys
        )
        in_sample = fitted.blend.predict(scores)
        cross_fitted = np.append(fitted.blend_held_out, in_sample[size:])
        outcome = [float(is_offered)]
        for values in (cross_fitted, in_sample):
            result = correct(labels[:size], values[:size], np.ones(size), values, bounds)
            _, low, high = np.array(result.corrected)
            _, alone_low, alone_high = np.array(result.labels_only)
            outcome += [low <= labels.mean() <= high, (high - low) / (alone_high - alone_low)]
        outcomes.append(outcome)
    offered, covers, width, covers_in_sample, _ = np.array(outcomes).T
    is_offered = offered > 0
    return [
        title,
        size,
        f"{covers.mean():.1%}",
        f"{width.mean():.2f}",
        f"{offered.mean():.0%}",
        f"{covers[is_offered].mean():.1%}" if is_offered.sum() >= 100 else "–",
        f"{covers_in_sample.mean():.1%}",
    ]


def main(folder: Path | None) -> None:
    """Print the figures on MTRAG, if its folder is given, and those of the simulation."""
    if folder:
        answers, signs = load_mtrag(folder.resolve() / "mtrag")
        headers = ["Criterion", "Blend (5% to 95%)", "Best single", "Offered"]
        headers += ["Blend, when offered", "Single, when offered"]
        for title, part in (
            ("The two systems' answers", answers[answers["run"].isin(SYSTEMS)]),
            ("With the reference answers too", answers),
        ):
            print(f"{title}: {len(part)} answers, {len(signs)} metrics, {DRAWS} draws")
            print_table(headers, [draws_on(part, signs, criterion) for criterion in CRITERIA])
    rows = [
        coverage("1 to 5, five noisy metrics", 5, 1.0, 30),
        coverage("1 to 5, five noisy metrics", 5, 1.0, 50),
        coverage("1 to 5, five weak metrics", 5, 2.5, 50),
        coverage("1 to 5, no useful metric", 0, 1.0, 50),
        coverage("1 to 5, three pass/fail metrics", 3, 0.7, 50, tied=True),
        coverage("Yes/no, five noisy metrics", 5, 1.0, 50, yes_no=True),
        coverage("Yes/no, five noisy metrics", 5, 1.0, 100, yes_no=True),
    ]
    headers = ["Labels and metrics", "Labels", "Covers", "Width", "Offered"]
    print_table([*headers, "Covers, when offered", "Covers, not cross-fitted"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
