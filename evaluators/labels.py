"""Predicted labels against expected ones, equal to scikit-learn."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score

from ._label_normalisation import comparable_labels, required_columns

# Metric names that start with these words are reserved for rubrics.
_RESERVED = re.compile(r"(?:human|judge|model_labelled)(?:\.|$)")
CLASS_METRICS = {
    "macro_f1": "F1 of each class of {label}, averaged, so that a rare class counts in full.",
    "micro_f1": "F1 of all the {label} labels together.",
    "precision": "How often a predicted {label} is right, averaged over the classes.",
    "recall": "How often an expected {label} is found, averaged over the classes.",
}


@dataclass(frozen=True)
class Labels(Evaluator):
    """For each pair `expected_X` and `predicted_X`: one class, a yes or no, or a set (a list, or
    text split by `;` or `|`). Letter case does not count. No prediction is a miss, and a failure of
    the system both a miss and a false alarm. For a yes or no, precision and recall are those of
    yes, and undefined where none was predicted or expected. X cannot be `human` or `judge`."""

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        labels = dict.fromkeys(
            column.partition("_")[2]
            for column in columns
            if column.startswith(("expected_", "predicted_"))
        )
        for label in labels:
            # The agent family scores the order of the tools.
            if label != "tools" and not _RESERVED.match(label):
                yield from _label_metrics(label, required_columns(label, columns))

    def score_failure(self, name: str, case: Case) -> Score | None:
        label, _, reducer = name.rpartition(".")
        if reducer not in CLASS_METRICS:
            return None
        expected, _ = comparable_labels(case.expected[label], case.predicted.get(label))
        return Score.classes(expected, None)

    def score(self, case: Case) -> dict[str, Score]:
        scores = {}
        for label, expected in case.expected.items():
            score = Score.classes(*comparable_labels(expected, case.predicted.get(label)))
            scores[f"{label}.accuracy"] = Score(float(score.value == 1), score.reason)
            scores |= {f"{label}.{reducer}": score for reducer in CLASS_METRICS}
        return scores


def _label_metrics(label: str, requires: tuple[str, ...]) -> Iterator[Metric]:
    # The agent family has tool.accuracy.
    if label != "tool":
        yield Metric(
            f"{label}.accuracy",
            f"Whether the predicted {label} is exactly the expected one.",
            requires,
            stage="agent",
            headline=False,
            role="task",
            priority=-10,
        )
    for reducer, description in CLASS_METRICS.items():
        yield Metric(
            f"{label}.{reducer}",
            description.format(label=label),
            requires,
            reducer=reducer,
            stage="agent",
            headline=reducer == "macro_f1" and label != "tool",
            role="task",
            priority=-100,
            pass_mark=None,
        )
