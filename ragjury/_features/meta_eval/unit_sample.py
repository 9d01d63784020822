"""A sample of labels, and a run's scores, with one value for each independent unit.

A unit is a case with all its repeats, or a conversation with all its turns. In most runs, each row
is a unit, and nothing is averaged.
"""

import numpy as np

from ragjury._features.meta_eval.sample import Sample
from ragjury._features.results import Grouping, ScoreVector
from ragjury._statistics.clusters import Clusters
from ragjury._statistics.intervals import Values


class UnitSample:
    """The labelled units of a run.

    Attributes:
        labels: The mean label of each labelled unit.
        weights: How many of the run's cases each of them stands for.
        sizes: The number of cases in every unit of the run, unless each row is a unit.
        units: The number of units in the run.
    """

    def __init__(self, sample: Sample, grouping: Grouping | None, rows: int) -> None:
        self.rows = sample
        self.labels, self.weights = sample.labels, sample.weights
        self.sizes: Values | None = None
        self.units = rows
        self._grouping = grouping
        if grouping is None:
            return
        self._of_run = grouping.clusters(grouping.output_ids)
        places = grouping.places(sample.output_ids)
        weights = sample.weights * self._of_run.shares[places]
        labelled = Clusters.of(self._of_run.numbers[places], weights)
        self._labelled_units = np.unique(self._of_run.numbers[places])
        self.labels, self.weights = labelled.means(sample.labels), labelled.weights
        self.sizes = self._of_run.weights
        self.units = self._of_run.count

    def scores(self, vector: ScoreVector) -> tuple[Values, Values]:
        """A metric on the labelled units, and on all of the run's.

        The mean stands in for a missing score. Any stand-in leaves the estimate unbiased, so long
        as the labelled cases get the same one.
        """
        mean = float(np.mean(vector.numbers))
        if self._grouping is None:
            of_sample, _ = vector.at(self.rows.output_ids)
            stand_ins = np.full(vector.cases - len(vector.numbers), mean)
            return np.nan_to_num(of_sample, nan=mean), np.append(vector.numbers, stand_ins)
        of_rows, _ = vector.at(self._grouping.output_ids)
        of_run = self._of_run.means(np.nan_to_num(of_rows, nan=mean))
        return of_run[self._labelled_units], of_run
