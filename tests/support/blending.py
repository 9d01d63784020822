"""Runs whose ratings follow the sum of two imported scores, so that a blend beats either."""

import numpy as np

import ragjury

SIZE = 120
LABELLED = 60
_RNG = np.random.default_rng(1)
SCORES = {name: _RNG.random(SIZE) for name in ("facts", "style", "noise")}
RATINGS = (1 + 2 * SCORES["facts"] + 2 * SCORES["style"] + _RNG.normal(0, 0.2, SIZE)).round()
RATINGS = RATINGS.clip(1, 5).astype(int)


def rows(prefix="", without=()):
    return [
        {"id": f"{prefix}{n}", "question": f"Question {n}?", "answer": "Yes."}
        | {"scores": {name: values[n] for name, values in SCORES.items() if name not in without}}
        for n in range(SIZE)
    ]


def rate(ratings=RATINGS, cases=range(LABELLED), queue="q", run="run"):
    labels = [
        {"run": run, "id": n, "reviewer": "One", "criterion": "overall", "value": ratings[n]}
        for n in cases
    ]
    ragjury.import_ratings(labels, queue=queue, scale="1-5")


def rated_run():
    run = ragjury.evaluate(rows(), name="run", metrics="imported")
    rate()
    return run
