"""Why a run has no value for a metric."""

import ragjury
from ragjury._features.scoring.availability import metric_availability
from ragjury._render.scoring import explain_availability
from tests.support.samples import TWO_ROWS


def test_the_inventory_says_why_a_metric_has_no_value(workspace):
    run = workspace.run(ragjury.evaluate(TWO_ROWS).name)
    why = {
        entry.metric.name: explain_availability(entry)
        for entry in metric_availability(workspace, run)
    }
    assert why["mrr"] == "The case has no relevant_ids."
    assert why["pass@1"] == "The data has no test_results."
    assert why["bleu"] == "It was not asked for."
    assert why["exact_match"] == ""
