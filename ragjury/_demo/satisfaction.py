"""Simulated readers' ratings of the assistant, which no one metric explains, but a blend does."""

import random
from collections.abc import Mapping

from ragjury._core.workspace import Workspace
from ragjury._features.results import scored_cases
from ragjury._features.review import import_ratings, list_queues
from ragjury._records.metric import Score
from ragjury._records.rubric import Criterion, Rubric

QUEUE = "Reader satisfaction (model-labelled)"
_RUN = "rerank-top-3"
_CRITERION = Criterion(
    name="satisfaction",
    type="scale",
    question="How satisfied would the reader be?",
    anchors={1: "Not at all", 2: "Hardly", 3: "Partly", 4: "Mostly", 5: "Fully"},
)
# What a reader cares for, in points: the answer, how much of the passages is to the point, and
# whether the answer says more than was asked.
_TASTE = {"answer_match": 1.2, "chunk_relevance": 3.0, "token_f1": 1.0}


def add(workspace: Workspace) -> None:
    """Rate each answer of one run, unless that has been done."""
    if QUEUE in (queue.name for queue, _ in list_queues(workspace, with_archived=True)):
        return
    rng = random.Random(0)
    run = workspace.run(_RUN)
    ratings = [
        {
            "run": run.name,
            "id": case.id,
            "criterion": _CRITERION.name,
            "value": _rating(scores, rng),
        }
        | {"reviewer": "simulated reader", "labelled_by": "model"}
        for case, scores in scored_cases(workspace, run)
    ]
    rubric = Rubric(name="Reader satisfaction", criteria=(_CRITERION,))
    import_ratings(workspace, ratings, QUEUE, rubric=rubric)


def _rating(scores: Mapping[str, Score], rng: random.Random) -> int:
    rating = 1 + rng.gauss(0, 0.4)
    for name, points in _TASTE.items():
        value = scores[name].value
        rating += points * (0.5 if value is None else value)
    return min(max(round(rating), 1), 5)
