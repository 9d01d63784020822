"""Predicted labels against expected ones, equal to scikit-learn."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score

from . import _label_normalisation

# Metrics that start so are ratings.
_KEPT = re.compile(r"(?:human|judge|model_labelled)(?:\.|$)")
OVER_CLASSES = {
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
        # The agent family has the tools' order, and tool.accuracy.
        for label in (label for label in labels if label != "tools" and not _KEPT.match(label)):
            needs = _label_normalisation.needs(label, columns)
            if label != "tool":
                meaning = f"Whether the predicted {label} is exactly the expected one."
                yield Metric(f"{label}.accuracy", meaning, needs, stage="agent", headline=False)
            for reducer, meaning in OVER_CLASSES.items():
                yield Metric(
                    f"{label}.{reducer}",
                    meaning.format(label=label),
                    needs,
                    reducer=reducer,
                    stage="agent",
                    headline=reducer == "macro_f1" and label != "tool",
                )

    def score_failure(self, name: str, case: Case) -> Score | None:
        label, _, kind = name.rpartition(".")
        expected, _ = _label_normalisation.comparable(
            case.expected[label], case.predicted.get(label)
        )
        return Score.classes(expected, None) if kind in OVER_CLASSES else None

    def score(self, case: Case) -> dict[str, Score]:
        scores = {}
        for label, expected in case.expected.items():
            score = Score.classes(
                *_label_normalisation.comparable(expected, case.predicted.get(label))
            )
            scores[f"{label}.accuracy"] = Score(float(score.value == 1), score.reason)
            scores |= {f"{label}.{reducer}": score for reducer in OVER_CLASSES}
        return scores
